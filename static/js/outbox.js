// Every mark is written to the browser's storage first, and leaves it only when the server has answered.
// Each carries a key of its own, so sending one twice, or from two tabs, stores it once.
import { notify, post, randomId } from "./requests.js";

const PREFIX = `relevue:outbox:${document.body.dataset.user}:`;
const MARKS_PER_REQUEST = 200;
const RETRY_MILLISECONDS = 1500;

// Holds what storage would not take, for as long as the page is open.
const overflow = new Map();
let clock = 0;
let sending = false;
let trouble = null;

/** The unsent marks, oldest first, as { name, url, mark }. */
export function pending() {
  const stored = Object.keys(localStorage).filter((name) => name.startsWith(PREFIX));
  return [...stored, ...overflow.keys()].sort().flatMap((name) => {
    const entry = overflow.get(name) ?? JSON.parse(localStorage.getItem(name));
    return entry ? [{ name, ...entry }] : [];
  });
}

/** The last unsent verdict of each blind tile, by its token. */
export function unsentVerdicts(entries = pending()) {
  return new Map(entries.map(({ mark }) => [mark.tile, mark.verdict]));
}

/** Posts { user, marks } to `url`, which answers { refused: { key: reason } }. */
export function send(url, marks) {
  clock = Math.max(clock, Date.now() * 1000, Number(pending().at(-1)?.name.split(":")[3] ?? 0));
  for (const fields of marks) {
    const mark = { ...fields, key: randomId() };
    const name = `${PREFIX}${++clock}:${mark.key}`;
    try {
      localStorage.setItem(name, JSON.stringify({ url, mark }));
    } catch {
      overflow.set(name, { url, mark });
    }
  }
  show();
  flush();
}

/** For a mark that holds the whole state of `url`, and so makes its unsent forerunners needless. */
export function replace(url, mark) {
  const forerunners = pending().filter((entry) => entry.url === url);
  send(url, [mark]);
  forget(forerunners);
  show();
}

function forget(entries) {
  for (const { name } of entries) {
    localStorage.removeItem(name);
    overflow.delete(name);
  }
}

async function flush() {
  if (sending) return;
  sending = true;
  // A URL that keeps failing holds back its own marks, in order, and nobody else's.
  const failed = new Map();
  for (let first; (first = pending().find(({ url }) => !failed.has(url))); ) {
    const batch = pending().filter(({ url }) => url === first.url).slice(0, MARKS_PER_REQUEST);
    try {
      await deliver(first.url, batch);
    } catch (error) {
      failed.set(first.url, error);
    }
  }
  trouble = [...failed.values()][0] ?? null;
  sending = false;
  show();
  if (trouble) retry();
}

let timer;
function retry() {
  clearTimeout(timer);
  timer = setTimeout(flush, RETRY_MILLISECONDS);
}

async function deliver(url, batch) {
  const marks = batch.map(({ mark }) => mark);
  const gone = (reason) => ({ refused: Object.fromEntries(marks.map(({ key }) => [key, reason])) });
  const answer = await post(url, { user: Number(document.body.dataset.user), marks }).catch((error) => {
    if (error.status === 404) return gone("Their study or topic is no longer open to you.");
    throw error;
  });
  forget(batch);
  const reasons = Object.values(answer.refused ?? {});
  if (reasons.length) notify(`${count(reasons.length)} could not be saved. ${reasons[0]}`);
  document.dispatchEvent(new CustomEvent("outbox:saved", { detail: { url, marks, answer } }));
}

const count = (number) => `${number} mark${number === 1 ? "" : "s"}`;

function show() {
  const left = pending().length;
  const stalled = Boolean(trouble && left);
  document.body.toggleAttribute("data-stalled", stalled);
  const own = document.querySelector("[data-save-state]");
  const place = own ?? document.querySelector("#unsent");
  if (!stalled) place.textContent = !own ? "" : left ? "Saving…" : "✓ All saved";
  else {
    const signedOut = trouble.status === 401 || trouble.status === 403;
    const text = `${count(left)} not saved yet, and kept in this browser. `;
    if (place.firstChild?.textContent === text && signedOut === Boolean(place.querySelector("a"))) return;
    const link = Object.assign(document.createElement("a"), { href: "/sign-in/", target: "_blank", textContent: "Sign in again" });
    place.replaceChildren(text, signedOut ? link : trouble.message);
  }
  document.dispatchEvent(new Event("outbox:changed"));
}

if (document.body.dataset.user) {
  addEventListener("online", flush);
  addEventListener("beforeunload", (event) => overflow.size && event.preventDefault());
}

/** What earlier pages left unsent, and this page's HTML may therefore lack. */
export const inherited = pending();
/** Resolves once those marks have been tried. */
export const caughtUp = document.body.dataset.user && flush();
