// Every mark is written to the browser's storage first. It leaves only when Relevue has taken it, or when
// its maker discards it. Each carries a key of its own, so sending one twice, or from two tabs, stores it once.
import { post, randomId } from "./requests.js";
import { showSaveState } from "./save-state.js";

const PREFIX = `relevue:outbox:${document.body.dataset.user}:`;
const MARKS_PER_REQUEST = 200;
const RETRY_MILLISECONDS = 1500;

// Holds what storage would not take, for as long as the page is open.
const overflow = new Map();
// Why Relevue refused a mark, by its name. Only this page remembers, so the next one tries again.
const refusals = new Map();
const madeHere = new Map();
// Marks that were delivered and do not count, since this page last made one.
let unused = { overtaken: 0, outdated: 0 };
let clock = 0;
let sending = false;
let trouble = null;

const read = (name) => overflow.get(name) ?? JSON.parse(localStorage.getItem(name));
const serial = (name) => Number(name.split(":")[3]);

function write(name, entry) {
  try {
    localStorage.setItem(name, JSON.stringify(entry));
  } catch {
    overflow.set(name, entry);
  }
}

export function forget(entries) {
  for (const { name } of entries) {
    localStorage.removeItem(name);
    for (const memory of [overflow, refusals, madeHere]) memory.delete(name);
  }
  show();
}

/** The marks that Relevue does not have, oldest first, as { name, url, mark, refusal }. */
export function unsaved() {
  const stored = Object.keys(localStorage).filter((name) => name.startsWith(PREFIX));
  return [...new Set([...stored, ...overflow.keys()])].sort().flatMap((name) => {
    const entry = read(name);
    return entry ? [{ name, ...entry, refusal: refusals.get(name) }] : [];
  });
}

/** Those of them that are still on their way. */
export const pending = () => unsaved().filter(({ refusal }) => !refusal);

/** Posts { user, marks } to `url`. judging/judgments/marks.py describes the answer. */
export function send(url, marks) {
  const made = Date.now();
  clock = Math.max(clock, made * 1000, ...unsaved().slice(-1).map(({ name }) => serial(name)));
  for (const fields of marks) {
    const mark = { key: randomId(), ...fields };
    const name = `${PREFIX}${++clock}:${mark.key}`;
    write(name, { url, mark, made });
    madeHere.set(name, performance.now());
  }
  unused = { overtaken: 0, outdated: 0 };
  show();
  flush();
}

let timer;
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
  clearTimeout(timer);
  if (trouble) timer = setTimeout(flush, RETRY_MILLISECONDS);
}

/** Seconds since the mark was made: a length of time is right even on a clock that is set wrong. */
function waited({ name, made }) {
  // Marks that release 1.0.0 left behind have their time only in their name.
  const passed = Date.now() - (made ?? serial(name) / 1000);
  if (madeHere.has(name)) return Math.max(passed, performance.now() - madeHere.get(name)) / 1000;
  // A clock that has been put back cannot say, and then the mark must yield to any other.
  return passed < 0 ? Number.MAX_VALUE : passed / 1000;
}

async function deliver(url, batch) {
  const marks = batch.map((entry) => ({ ...entry.mark, waited: waited(entry) }));
  let answer;
  try {
    answer = await post(url, { user: Number(document.body.dataset.user), marks });
  } catch (error) {
    if (!error.considered) throw error;
    // One faulty mark must not take the others with it.
    if (error.status === 400 && batch.length > 1) return deliver(url, batch.slice(0, batch.length >> 1));
    answer = { refused: Object.fromEntries(marks.map(({ key }) => [key, error.message])) };
  }
  if (!answer.refused) throw new Error("The server cannot be reached.");
  settle(url, batch, answer);
  document.dispatchEvent(new CustomEvent("outbox:saved", { detail: { url, marks, answer } }));
}

function settle(url, batch, { refused, overtaken = {}, outdated = [] }) {
  for (const { name, mark } of batch) if (refused[mark.key]) refusals.set(name, refused[mark.key]);
  const taken = batch.filter(({ mark }) => !refused[mark.key]);
  // A mark that was made while an earlier one on its image waited must not yield to that one.
  const subject = (mark) => mark.tile ?? mark.image;
  const latest = new Map(taken.filter(({ mark }) => subject(mark)).map((entry) => [subject(entry.mark), entry]));
  for (const { name, refusal, ...entry } of unsaved()) {
    const earlier = entry.url === url && latest.get(subject(entry.mark));
    if (earlier && earlier.name < name) write(name, { ...entry, mark: { ...entry.mark, follows: earlier.mark.key } });
  }
  for (const { mark } of inherited) mark.verdict = outdated.includes(mark.key) ? "undone" : (overtaken[mark.key] ?? mark.verdict);
  unused.overtaken += [...latest.values()].filter(({ mark }) => (overtaken[mark.key] ?? mark.verdict) !== mark.verdict).length;
  unused.outdated += outdated.length;
  forget(taken);
}

const actions = {
  retry() {
    refusals.clear();
    show();
    flush();
  },
  discard() {
    forget(unsaved().filter(({ refusal }) => refusal));
    // The page still shows what was discarded.
    if (document.querySelector("[data-save-state], [data-marks]")) location.reload();
  },
  dismiss() {
    unused = { overtaken: 0, outdated: 0 };
    show();
  },
};

function show() {
  const entries = unsaved();
  const reasons = entries.flatMap(({ refusal }) => refusal ?? []);
  showSaveState({ waiting: entries.length - reasons.length, trouble, reasons, fragile: overflow.size > 0, ...unused }, actions);
  document.dispatchEvent(new Event("outbox:changed"));
}

if (document.body.dataset.user) {
  addEventListener("online", flush);
  // Another tab's marks are unsaved work too, and that tab may be closed before it has sent them.
  addEventListener("storage", ({ key }) => {
    if (!key?.startsWith(PREFIX)) return;
    clearTimeout(timer);
    timer = setTimeout(flush, RETRY_MILLISECONDS);
  });
  addEventListener("beforeunload", (event) => overflow.size && event.preventDefault());
}

/** What earlier pages left unsent, and this page's HTML may therefore lack. Once delivered, with the verdict that stands. */
export const inherited = pending();
/** Resolves once those marks have been tried. */
export const caughtUp = document.body.dataset.user && flush();
