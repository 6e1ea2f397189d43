// Moves through leased pages, and from one query to the next, always holding the next page ready.
import { firstTopic, prepare, showTopic } from "./briefing.js";
import { grid, makeTile, mark, moveTo, settings, showTiles, unsentVerdicts } from "./grid.js";
import { caughtUp, pending, unsaved } from "./outbox.js";
import { notify, post } from "./requests.js";

const RETRY_MILLISECONDS = 1500;
const CHECK_MILLISECONDS = 5000;
const RENEW_MILLISECONDS = 5 * 60_000;
const GLANCE_MILLISECONDS = 400;
const element = (id) => document.getElementById(id);

// Every page of this visit, so that undo can go back. An empty one means that the queue has run dry.
const pages = [];
let at = 0;
let fetching = false;
let markedAt = 0;
let renewedAt = 0;
let shownAt = -Infinity;
let leaving = false;

const topicAt = (index) => (pages[index] ?? pages.at(-1))?.topic ?? firstTopic;
const unmarked = () => (pages[at]?.tiles ?? []).filter((tile) => !tile.dataset.verdict);

const isMissing = (tile) => tile.dataset.picture === "failed";

// A page is often taller than the window, and a picture that was never on screen must not be confirmed.
const seen = new WeakSet();
function unseen() {
  const fold = element("rest").parentElement.getBoundingClientRect().top;
  for (const tile of pages[at]?.tiles ?? []) {
    const { top, height } = tile.querySelector("img").getBoundingClientRect();
    if (top + 0.8 * height <= fold) seen.add(tile);
  }
  return unmarked().filter((tile) => !seen.has(tile));
}

/** Pages that the server may still think unfinished, and would otherwise hand out again. */
function showing() {
  const unsent = unsentVerdicts({ countsFrom: 0 });
  const open = pages.filter(({ tiles }, index) => index >= at - 1 || tiles.some((tile) => unsent.has(tile.dataset.tile)));
  return open.flatMap(({ id }) => id ?? []);
}

/** Marks made under the old criteria may no longer count, so nobody may go on without the new ones. */
function leaveIfRevised(topic, { version }) {
  if (leaving || version === topic.version || topic !== topicAt(at)) return leaving;
  leaving = true;
  alert("The criteria have changed, or the topic has been sent back for judging. Please read them before you go on.");
  location.reload();
  return true;
}

/** Hears of new criteria and of marks made elsewhere, and renews the leases of somebody who is at work. */
async function checkIn() {
  const [topic, asked, settled] = [topicAt(at), performance.now(), !pending().length];
  const renewing = markedAt > renewedAt && asked - renewedAt > RENEW_MILLISECONDS;
  if (document.hidden && !renewing) return;
  try {
    const answer = await post(topic.renew, { showing: renewing ? showing() : [] });
    if (renewing) renewedAt = asked;
    if (leaveIfRevised(topic, answer)) return;
    if (settled && markedAt < asked) topic.judged = answer.judged;
    showClosed(false);
    showProgress();
  } catch (error) {
    if (error.considered) showClosed(true);
  }
}

function showClosed(closed) {
  element("closed").hidden = !closed;
  element("counts").hidden = element("progress").hidden = closed;
}

async function fetchAhead() {
  if (fetching || pages.length > at + 1 || pages.at(-1)?.id === null) return;
  fetching = true;
  try {
    // Read before asking: a mark that is saved meanwhile leaves the outbox, and may yet be missing from the answer.
    const [entries, last] = [unsaved(), topicAt(pages.length)];
    const answer = await post(last.page, { showing: showing(), onward: "onward" in grid.dataset });
    const topic = answer.topic ? prepare(answer.topic) : last;
    if (leaveIfRevised(topic, answer)) return;
    topic.judged ??= answer.judged;
    topic.total = answer.judged + answer.left;
    const unsent = unsentVerdicts({ entries: [...entries, ...unsaved()], countsFrom: topic.countsFrom });
    pages.push({ id: answer.page, topic, tiles: answer.tiles.map((told) => makeTile(told, unsent)) });
    if (pages.length === at + 1) showPage();
    showProgress();
  } catch (error) {
    if (error.considered) showClosed(true);
    await new Promise((resume) => setTimeout(resume, error.considered ? CHECK_MILLISECONDS : RETRY_MILLISECONDS));
  }
  fetching = false;
  fetchAhead();
}

function showPage() {
  showTopic(topicAt(at));
  // After the first page the keys belong to the grid. On the button, Space would confirm a page unseen.
  showTiles(pages[at]?.tiles ?? [], at > 0);
  if (at > 0) shownAt = performance.now();
  element("waiting").hidden = Boolean(pages[at]);
  element("finished").hidden = pages[at]?.id !== null;
  scrollTo(0, 0);
  showProgress();
}

function showProgress() {
  const left = unmarked().filter((tile) => !isMissing(tile)).length;
  const { judged = 0, total = 0 } = topicAt(at);
  const whole = pages[at]?.id === null ? judged : Math.max(total, judged);
  Object.assign(element("progress"), { max: whole || 1, value: judged });
  element("counts").textContent = `${judged} of ${whole} judged`;
  element("rest").classList.toggle("idle", !pages[at]?.id);
  const below = unseen().length;
  const next = topicAt(at + 1) === topicAt(at) ? "Next page" : `Next ${grid.dataset.onward}`;
  const confirmation = left ? `${element("rest-words").textContent} (${left})` : next;
  element("rest").textContent = below ? `↓ Show ${below} more` : confirmation;
  element("rest").classList.toggle("primary", !below);
}

// Sooner than this, a click or a key was meant for what was there before.
const isTooSoon = () => performance.now() - shownAt < GLANCE_MILLISECONDS;

function confirmRest() {
  if (!pages[at]?.id || isTooSoon()) return;
  const [below] = unseen();
  if (below) {
    shownAt = performance.now();
    moveTo(below);
    return below.scrollIntoView();
  }
  const rest = unmarked();
  const isLoaded = (tile) => tile.querySelector("img").naturalWidth > 0 && tile.dataset.picture !== "awaited";
  if (!rest.every(isLoaded)) {
    showTiles(pages[at].tiles);
    return notify("Some pictures have not loaded yet. Look at them before you confirm the rest.", "warning");
  }
  // Another tab may have marked what looks unmarked here.
  const fields = { only_over: "undone" };
  // A picture that nobody could see is not thereby a bad result.
  const missing = ["cannot_judge", { ...fields, note: "The picture could not be fetched." }];
  mark(...rest.map((tile) => [tile, ...(isMissing(tile) ? missing : [settings.lowest, fields])]));
  at += 1;
  showPage();
  fetchAhead();
}

grid.addEventListener("marked", ({ detail: { tile, gained } }) => {
  pages.findLast(({ tiles }) => tiles.includes(tile)).topic.judged += gained;
  markedAt = performance.now();
  showProgress();
});
grid.addEventListener("reveal", ({ detail: tile }) => {
  if (tile.isConnected) return;
  at = pages.findIndex(({ tiles }) => tiles.includes(tile));
  showPage();
});
addEventListener("scroll", showProgress);
addEventListener("resize", showProgress);
element("rest").addEventListener("click", ({ detail: clicks }) => {
  // A click that does nothing must not leave the keys on the button either.
  if (clicks) grid.querySelector(".picture[tabindex='0']")?.focus({ preventScroll: true });
  if (clicks < 2) confirmRest();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || document.querySelector("dialog[open]")) return;
  if (event.shiftKey || isTooSoon()) event.preventDefault();
  if (event.shiftKey && !event.repeat) confirmRest();
});
document.addEventListener("outbox:saved", ({ detail: { answer } }) => (answer.outdated || answer.overtaken || Object.keys(answer.refused).length) && checkIn());
document.addEventListener("visibilitychange", checkIn);
setInterval(checkIn, CHECK_MILLISECONDS);

await caughtUp;
fetchAhead();
