// Moves through leased pages, always holding the next one ready.
import { grid, makeTile, mark, showTiles } from "./grid.js";
import { caughtUp, unsentVerdicts } from "./outbox.js";
import { notify, post } from "./requests.js";

const RETRY_MILLISECONDS = 1500;
const RENEW_MILLISECONDS = 5 * 60_000;
const element = (id) => document.getElementById(id);

// Every page of this visit, so that undo can go back. An empty one means that the queue has run dry.
const pages = [];
let at = 0;
let fetching = false;
let judged = 0;
let total = 0;
let markedSinceRenewal = false;

const unmarked = () => (pages[at]?.tiles ?? []).filter((tile) => !tile.dataset.verdict);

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
  const unsent = unsentVerdicts();
  const open = pages.filter(({ tiles }, index) => index >= at - 1 || tiles.some((tile) => unsent.has(tile.dataset.tile)));
  return open.flatMap(({ id }) => id ?? []);
}

async function fetchAhead() {
  if (fetching || pages.length > at + 1 || pages.at(-1)?.id === null) return;
  fetching = true;
  try {
    // Read before asking: a mark that is saved meanwhile leaves the outbox, and may yet be missing from the answer.
    const unsent = unsentVerdicts();
    const answer = await post(grid.dataset.page, { showing: showing() });
    if (answer.version !== Number(element("judging").dataset.version)) {
      // Marks made under the old criteria may no longer count, so nobody may go on without the new ones.
      alert("The criteria have changed. Please read them before you go on.");
      return location.reload();
    }
    if (!pages.length) judged = answer.judged;
    total = answer.judged + answer.left;
    pages.push({ id: answer.page, tiles: answer.tiles.map(({ tile, verdict }) => makeTile(tile, unsent.get(tile) ?? verdict)) });
    if (pages.length === at + 1) showPage();
    showProgress();
  } catch (error) {
    if (error.status === 404) return notify("This topic is no longer open to you.");
    await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
  }
  fetching = false;
  fetchAhead();
}

function showPage() {
  showTiles(pages[at]?.tiles ?? []);
  element("waiting").hidden = Boolean(pages[at]);
  element("finished").hidden = pages[at]?.id !== null;
  scrollTo(0, 0);
  showProgress();
}

function showProgress() {
  const left = unmarked().length;
  const whole = pages[at]?.id === null ? judged : Math.max(total, judged);
  Object.assign(element("progress"), { max: whole || 1, value: judged });
  element("counts").textContent = `${judged} of ${whole} judged`;
  element("rest").hidden = !pages[at]?.id;
  const below = unseen().length;
  const confirmation = left ? `The rest are not relevant (${left})` : "Next page";
  element("rest").textContent = below ? `↓ Show ${below} more` : confirmation;
  element("rest").classList.toggle("primary", !below);
}

let shownAt = 0;
function confirmRest() {
  // A double click must not confirm a page that nobody has seen.
  if (!pages[at]?.id || performance.now() - shownAt < 400) return;
  const [below] = unseen();
  if (below) {
    shownAt = performance.now();
    return below.scrollIntoView();
  }
  const rest = unmarked();
  const isLoaded = (tile) => tile.querySelector("img").naturalWidth > 0;
  if (!rest.every(isLoaded)) {
    showTiles(pages[at].tiles);
    return notify("Some pictures have not loaded yet. Look at them before you confirm the rest.", "warning");
  }
  mark(rest, "not_relevant");
  at += 1;
  shownAt = performance.now();
  showPage();
  fetchAhead();
}

grid.addEventListener("marked", ({ detail: gained }) => {
  judged += gained;
  markedSinceRenewal = true;
  showProgress();
});
grid.addEventListener("reveal", ({ detail: tile }) => {
  if (tile.isConnected) return;
  at = pages.findIndex(({ tiles }) => tiles.includes(tile));
  showPage();
});
addEventListener("scroll", showProgress);
addEventListener("resize", showProgress);
element("rest").addEventListener("click", confirmRest);
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.shiftKey || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  if (!event.repeat) confirmRest();
});
setInterval(() => {
  if (markedSinceRenewal) post(grid.dataset.renew, { showing: showing() }).catch(() => {});
  markedSinceRenewal = false;
}, RENEW_MILLISECONDS);

await caughtUp;
fetchAhead();
