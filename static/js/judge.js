// Moves through leased pages, and from one query to the next, always holding the next page ready.
import { firstTopic, prepare, showTopic } from "./briefing.js";
import { current, grid, isSingle, makeTile, mark, moveTo, reloadPictures, settings, showTiles, unsentVerdicts } from "./grid.js";
import { caughtUp, pending, unsaved } from "./outbox.js";
import { notify, post } from "./requests.js";
import { isLoaded, isMissing, look, wasSeen } from "./sight.js";
import { enlarge, toCome } from "./single.js";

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
// The grid stops at the end of a topic of several queries. One at a time, nothing stops.
const goesOnward = () => "onward" in grid.dataset || isSingle();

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
  const end = pages.at(-1);
  if (end?.id === null && !end.onward && goesOnward()) {
    pages.pop();
    if (pages.length === at) showPage();
  }
  if (fetching || pages.length > at + 1 || pages.at(-1)?.id === null) return;
  fetching = true;
  try {
    // Read before asking: a mark that is saved meanwhile leaves the outbox, and may yet be missing from the answer.
    const [entries, last, onward] = [unsaved(), topicAt(pages.length), goesOnward()];
    const answer = await post(last.page, { showing: showing(), onward });
    const topic = answer.topic ? prepare(answer.topic) : last;
    if (leaveIfRevised(topic, answer)) return;
    topic.judged ??= answer.judged;
    topic.total = answer.judged + answer.left;
    const unsent = unsentVerdicts({ entries: [...entries, ...unsaved()], countsFrom: topic.countsFrom });
    pages.push({ id: answer.page, topic, onward, tiles: answer.tiles.map((told) => makeTile(told, unsent)) });
    if (pages.length === at + 1) showPage();
    showProgress();
    preload();
  } catch (error) {
    if (error.considered) showClosed(true);
    await new Promise((resume) => setTimeout(resume, error.considered ? CHECK_MILLISECONDS : RETRY_MILLISECONDS));
  }
  fetching = false;
  fetchAhead();
}

function preload() {
  if (isSingle() && current) enlarge([...new Set([current, ...toCome(), ...(pages[at + 1]?.tiles ?? [])])]);
}

function showPage(first = isSingle() ? unmarked()[0] : undefined) {
  const finished = pages[at]?.id === null;
  showTopic(topicAt(at));
  // First, or the new tiles would count as seen where the old ones were scrolled to.
  scrollTo(0, 0);
  // After the first page the keys belong to the grid. On the button, Space would confirm a page unseen.
  showTiles(pages[at]?.tiles ?? [], { first, focus: at > 0 || undefined });
  if (at > 0) shownAt = performance.now();
  element("waiting").hidden = Boolean(pages[at]);
  element("finished").hidden = !finished;
  element("headline").querySelector("[data-left]")?.toggleAttribute("hidden", finished);
  for (const end of element("finished").querySelectorAll("[data-end]")) end.hidden = (end.dataset.end === "study") !== pages[at]?.onward;
  if (finished) element("finished").querySelector(":scope > :not([hidden]) a")?.focus({ preventScroll: true });
  showProgress();
}

function turnPage(by) {
  if (at + by < 0) return;
  at += by;
  element("notices").replaceChildren();
  showPage(by < 0 ? pages[at].tiles.at(-1) : undefined);
  fetchAhead();
}

/** The page's unmarked tiles: those that can be confirmed now, and the others. */
function bySight() {
  if (!isSingle()) look(unmarked());
  return [unmarked().filter(wasSeen), unmarked().filter((tile) => !wasSeen(tile))];
}

function confirmation() {
  const [seen, unseen] = bySight();
  const count = seen.filter((tile) => !isMissing(tile)).length;
  const { lowest } = element("rest").dataset;
  if (!unseen.length) return count ? `The rest are ${lowest} (${count})` : `Next ${topicAt(at + 1) === topicAt(at) ? "page" : grid.dataset.word}`;
  if (count) return `${count === 1 ? "This one is" : `These ${count} are`} ${lowest} ↓`;
  return unseen.some(isLoaded) ? "Next pictures ↓" : "Waiting for pictures";
}

function showProgress() {
  const { judged = 0, total = 0 } = topicAt(at);
  const whole = pages[at]?.id === null ? judged : Math.max(total, judged);
  Object.assign(element("progress"), { max: whole || 1, value: judged });
  element("counts").textContent = `${judged} of ${whole} judged`;
  element("rest").classList.toggle("idle", !pages[at]?.id);
  element("rest").textContent = confirmation();
  element("back").disabled = at === 0 && !current?.previousElementSibling;
  element("skip").disabled = !current;
}

// Sooner than this, a click or a key was meant for what was there before.
const isTooSoon = () => performance.now() - shownAt < GLANCE_MILLISECONDS;

/** Confirms what has been on the screen, and goes on to what has not, or else to the next page. */
function confirmRest() {
  if (!pages[at]?.id || isSingle() || isTooSoon()) return;
  const [seen, unseen] = bySight();
  // Another tab may have marked what looks unmarked here.
  const fields = { only_over: "undone" };
  // A picture that nobody could see is not thereby a bad result.
  const missing = ["cannot_judge", { ...fields, note: settings.noPicture }];
  mark(...seen.map((tile) => [tile, ...(isMissing(tile) ? missing : [settings.lowest, fields])]));
  if (!unseen.length) return turnPage(1);
  reloadPictures();
  const next = unseen.find(isLoaded);
  if (!next) return notify("Some pictures have not loaded yet. Wait for them, or mark them “Cannot judge”.", "warning");
  shownAt = performance.now();
  next.scrollIntoView();
  moveTo(next);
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
grid.addEventListener("turn", ({ detail: by }) => turnPage(by));
grid.addEventListener("switched", fetchAhead);
// The question has changed under somebody's hands.
grid.addEventListener("choosing", (event) => isSingle() && topicAt(at) !== topicAt(at - 1) && isTooSoon() && event.preventDefault());
for (const type of ["moved", "fetched"]) grid.addEventListener(type, preload);
for (const type of ["load", "moved", "fetched"]) grid.addEventListener(type, showProgress, { capture: true });
for (const type of ["scroll", "resize"]) for (const view of [window, visualViewport]) view.addEventListener(type, showProgress);
document.addEventListener("close", showProgress, { capture: true });
element("rest").addEventListener("click", ({ detail: clicks }) => {
  // A click that does nothing must not leave the keys on the button either.
  if (clicks) current?.querySelector(".picture").focus({ preventScroll: true });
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
