// Marks on the Search page. They gather in the tab's storage until "Refine" makes them a round in the address.
import { queryId, update } from "./search.js";

const bar = document.querySelector("#refine");
const leftBehind = document.querySelector("#left-behind");
const tiles = () => [...document.querySelectorAll("#results .tile[data-image]:has([data-mark])")];

const STORED = `unrefined marks ${location.pathname}`;
/** For the other queries, by id and the latest last: the marks, and the address at which they were last seen. */
let kept;
let pending;
const elsewhere = () => [...kept.keys()].at(-1);

function load() {
  kept = new Map(JSON.parse(sessionStorage.getItem(STORED)));
  // The same search opened anew, as it is after a form was sent, has another id.
  const query = kept.has(queryId()) ? queryId() : [...kept.keys()].find((one) => kept.get(one).address === location.href);
  pending = new Map(kept.get(query)?.marks);
  kept.delete(query);
}

function store() {
  const current = pending.size ? [[queryId(), { address: location.href, marks: [...pending] }]] : [];
  sessionStorage.setItem(STORED, JSON.stringify([...kept, ...current]));
}

function show() {
  store();
  const waiting = kept.get(elsewhere())?.marks.length;
  leftBehind.hidden = !waiting || pending.size > 0;
  leftBehind.firstElementChild.textContent = `${waiting} ${waiting === 1 ? "mark is" : "marks are"} waiting in an earlier search`;
  for (const tile of tiles()) {
    const verdict = pending.get(tile.dataset.image);
    if (verdict) tile.dataset.verdict = verdict;
    else delete tile.dataset.verdict;
    for (const button of tile.querySelectorAll("[data-mark]")) button.ariaPressed = button.dataset.mark === verdict;
  }
  const relevant = [...pending.values()].filter((verdict) => verdict === "relevant").length;
  bar.hidden = !pending.size;
  bar.firstElementChild.textContent = `${relevant} relevant, ${pending.size - relevant} not`;
  bar.querySelector("[data-mark-rest]").hidden = !passedOver().length;
}

function passedOver() {
  const images = tiles().map((tile) => tile.dataset.image);
  return images.slice(0, images.findLastIndex((image) => pending.has(image)) + 1).filter((image) => !pending.has(image));
}

function refine() {
  const marks = [...pending].map(([image, verdict]) => (verdict === "relevant" ? image : `-${image}`));
  pending.clear();
  document.activeElement.blur();
  update((params) => params.append("round", marks.join(",")));
  scrollTo({ top: 0 });
}

function unmark(image) {
  update((params) => {
    const rounds = params.getAll("round").map((round) => round.split(",").filter((mark) => mark.replace("-", "") !== image));
    params.delete("round");
    for (const marks of rounds) if (marks.length) params.append("round", marks.join(","));
  });
}

document.addEventListener("click", ({ target }) => {
  const control = target.closest("[data-mark], [data-unmark], #refine button, #left-behind button");
  if (!control) return;
  load();
  const { mark, unmark: marked } = control.dataset;
  const image = control.closest(".tile")?.dataset.image;
  if (marked) unmark(marked);
  else if (mark && pending.get(image) === mark) pending.delete(image);
  else if (mark) pending.set(image, mark);
  else if (control.matches("[data-mark-rest]")) passedOver().forEach((other) => pending.set(other, "not_relevant"));
  else if (control.matches("[data-discard]")) pending.clear();
  else if (control.matches("[data-forget]")) kept.delete(elsewhere());
  else if (control.matches("[data-return]")) return location.assign(kept.get(elsewhere()).address);
  else refine();
  show();
});

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, select, textarea") || event.ctrlKey || event.metaKey || event.altKey;
  if (event.key.toLowerCase() === "r" && pending.size && !typing) bar.querySelector("[data-refine]").click();
});

// A part that holds the focused field is not redrawn, so the field gives up its focus until that is done.
let resting;
document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-blur-on-change]")) return;
  resting = `[name="${target.name}"][data-blur-on-change]`;
  target.blur();
});

document.addEventListener("live:updated", () => {
  if (resting) document.querySelector(resting)?.focus({ preventScroll: true });
  resting = null;
  load();
  show();
});

addEventListener("pageshow", () => {
  load();
  show();
});
