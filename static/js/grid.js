// The blind grid: tiles, marks, keys, zoom and undo. The judging page and the history page both use it.
import { send, unsaved } from "./outbox.js";
import "./question.js";
import { ask, element } from "./requests.js";
import { lap } from "./stopwatch.js";
import { showBadge, verdictOfKey } from "./verdicts.js";

/** `version` and `countsFrom` are those of the topic on the screen. */
export const settings = document.querySelector("#judging").dataset;
export const grid = document.querySelector("#grid");
const zoom = document.querySelector("#zoom");
const note = document.querySelector("#note");
const undoButton = document.querySelector("#undo");
const ACTING_KEYS = ["u", "z", " ", "enter"];
const PICTURE_POLL_MILLISECONDS = 2000;
const FAILED_PICTURE_ROUNDS = 5;

const steps = [];
export let current = null;
// Every tile of this visit by its token, on the page or not.
const known = new Map();

export const pictureUrl = (token, size) => `${settings.tiles}${token}/${size}.jpg`;
/** Whether single.js shows only the current tile. */
export const isSingle = () => grid.classList.contains("single");
/** False if a listener objects. */
export const announce = (type, detail) => grid.dispatchEvent(new CustomEvent(type, { detail, cancelable: true }));

/** Each tile's last verdict among the outbox's entries, by its token, unless a send-back has voided it. */
export function unsentVerdicts({ entries = unsaved(), countsFrom = settings.countsFrom } = {}) {
  const counting = entries.filter(({ mark }) => mark.version >= Number(countsFrom));
  return new Map(counting.map(({ mark }) => [mark.tile, mark.verdict]));
}

/** Takes one of judging/judgments/tiles.py's. A tile starts loading its picture at once, on the page or not. */
export function makeTile({ tile: token, verdict, fields = [], picture }, unsent) {
  const tile = document.importNode(document.querySelector("#tile").content.firstElementChild, true);
  tile.dataset.tile = token;
  if (picture) tile.dataset.picture = picture;
  tile.querySelector("img").src = pictureUrl(token, "thumb");
  for (const [name, value] of fields) {
    const row = element("div", { className: name === "title" ? "title" : "", title: value });
    row.append(element("dt", { textContent: name }), " ", element("dd", { textContent: value, dir: "auto" }));
    tile.querySelector(".fields").append(row);
  }
  for (const button of tile.querySelectorAll("button")) button.tabIndex = -1;
  paint(tile, unsent.get(token) ?? verdict);
  known.set(token, tile);
  return tile;
}

/** A catalogue's pictures arrive some time after they are pooled, and one that failed may be tried again. */
async function askForPictures(round = 1) {
  const wanted = round % FAILED_PICTURE_ROUNDS ? "[data-picture=awaited]" : "[data-picture=awaited], [data-picture=failed]";
  for (const tile of document.hidden ? [] : grid.querySelectorAll(wanted)) {
    const url = pictureUrl(tile.dataset.tile, "thumb");
    const answer = await ask(url, { method: "HEAD" }).catch(() => null);
    const state = answer?.headers.get("Relevue-Picture");
    if (!answer || state === tile.dataset.picture) continue;
    const picture = tile.querySelector("img");
    picture.src = `${url}?again=${round}`;
    await picture.decode().catch(() => {});
    tile.dataset.picture = state ?? "";
    announce("fetched");
  }
  setTimeout(askForPictures, PICTURE_POLL_MILLISECONDS, round + 1);
}

export function reloadPictures() {
  for (const picture of grid.querySelectorAll("img")) if (picture.complete && !picture.naturalWidth) picture.src += "";
}

// A finger has no use for the focus, whose outline would look like a mark.
const mayTakeFocus = () => grid.contains(document.activeElement) || (document.activeElement === document.body && !matchMedia("(pointer: coarse)").matches);

export function showTiles(tiles, { focus = mayTakeFocus(), first = tiles[0] } = {}) {
  grid.replaceChildren(...tiles);
  tiles.forEach((tile, at) => {
    tile.ariaLabel = `Picture ${at + 1} of ${tiles.length}`;
  });
  reloadPictures();
  setCurrent(null);
  moveTo(first, focus);
  lap();
  showUnsaved();
}

function paint(tile, verdict) {
  showBadge(tile, verdict);
  for (const button of tile.querySelectorAll("button:not([value=zoom])")) button.ariaPressed = button.value === verdict;
}

const verdictOf = (tile) => tile.dataset.verdict ?? "undone";

/** Takes [tile, verdict] pairs of one page. */
function repaint(changes) {
  const gained = changes.reduce((sum, [tile, verdict]) => sum + (verdict !== "undone") - Boolean(tile.dataset.verdict), 0);
  for (const [tile, verdict] of changes) paint(tile, verdict);
  announce("marked", { tile: changes[0][0], gained });
}

/** Takes [tile, verdict, the mark's other fields]. */
function save(changes) {
  const spent = lap();
  const shared = { version: Number(settings.version), seconds: spent === null ? null : spent / changes.length };
  send(settings.marks, changes.map(([tile, verdict, fields]) => ({ tile: tile.dataset.tile, verdict, ...shared, ...fields })));
  repaint(changes);
}

/** One step for Undo. Takes what `save` takes. */
export function mark(...changes) {
  if (!changes.length) return;
  // An undo takes back this verdict, and never one that was given elsewhere.
  steps.push(changes.map(([tile, verdict]) => [tile, verdictOf(tile), { only_over: verdict }]));
  undoButton.disabled = false;
  save(changes);
}

function undo() {
  const step = steps.pop();
  undoButton.disabled = !steps.length;
  if (!step) return;
  announce("reveal", step[0][0]);
  save(step);
  moveTo(step[0][0]);
}

/** Shows the verdicts that stood against marks from here, unless newer marks are on their way. */
function showOvertaken({ detail: { marks, answer } }) {
  const unsent = unsentVerdicts();
  const last = new Map(marks.map(({ tile, key }) => [tile, answer.overtaken?.[key]]));
  const changes = [...last].filter(([token, verdict]) => verdict && known.has(token) && !unsent.has(token));
  for (const [token, verdict] of changes) repaint([[known.get(token), verdict]]);
}

function setCurrent(tile) {
  for (const one of [current, tile].filter(Boolean)) {
    one.classList.toggle("current", one === tile);
    one.querySelector(".picture").tabIndex = one === tile ? 0 : -1;
  }
  current = tile;
}

export function moveTo(tile, focus = true) {
  if (!tile) return;
  setCurrent(tile);
  if (zoom.open) showZoomed();
  else if (focus) {
    tile.querySelector(".picture").focus({ preventScroll: true });
    tile.scrollIntoView({ block: "nearest" });
  }
  announce("moved");
}

function showZoomed() {
  zoom.querySelector("img").src = pictureUrl(current.dataset.tile, "large");
  zoom.querySelector(".fields").replaceWith(current.querySelector(".fields").cloneNode(true));
  zoom.querySelector("a").href = pictureUrl(current.dataset.tile, "full");
  for (const button of zoom.querySelectorAll("button:not([value=''])")) button.ariaPressed = button.value === current.dataset.verdict;
}

function give(verdict, fields) {
  if (fields || current.dataset.verdict !== verdict) mark([current, verdict, fields]);
  announce("chosen", verdict);
}

export function choose(verdict) {
  if (!announce("choosing", verdict)) return;
  if (verdict !== "cannot_judge") return give(verdict);
  // With this note it returns to the queue once its picture is there.
  if (current.dataset.picture) return give(verdict, { note: settings.noPicture });
  note.querySelector("input").value = "";
  note.showModal();
}

function toggleZoom() {
  if (zoom.open) return zoom.close("");
  showZoomed();
  zoom.showModal();
}

function showUnsaved() {
  const unsent = unsentVerdicts();
  for (const tile of grid.children) tile.toggleAttribute("data-unsaved", unsent.has(tile.dataset.tile));
}

function moveBy(key) {
  const tiles = [...grid.children];
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  moveTo(tiles[tiles.indexOf(current) + { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key]]);
}

grid.addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("button");
  // The second half of a double click would take the mark back.
  if (!button || clicks > 1) return;
  moveTo(button.closest(".tile"), false);
  current.querySelector(".picture").focus({ preventScroll: true });
  if (button.value === "zoom") toggleZoom();
  else if (current.dataset.verdict === button.value) mark([current, "undone"]);
  else choose(button.value);
});

zoom.addEventListener("submit", ({ submitter }) => submitter.value && choose(submitter.value));
note.addEventListener("submit", ({ submitter }) => {
  if (submitter.value) give("cannot_judge", { note: note.querySelector("input").value });
});
for (const dialog of [zoom, note]) dialog.addEventListener("close", () => note.open || moveTo(current));
undoButton.addEventListener("click", undo);
askForPictures();
document.addEventListener("outbox:changed", showUnsaved);
document.addEventListener("outbox:saved", showOvertaken);

document.addEventListener("keydown", (event) => {
  if (document.querySelector("dialog[open]:not(#zoom)") || event.altKey) return;
  const key = event.key.toLowerCase();
  const withCommand = event.ctrlKey || event.metaKey;
  const verdict = current && !withCommand && verdictOfKey(current, event);
  // A key that is held down moves, but marks and undoes only once.
  if (event.repeat && (verdict || ACTING_KEYS.includes(key))) return event.preventDefault();
  if (key === (withCommand ? "z" : "u")) undo();
  else if (withCommand || !current) return;
  else if (event.key.startsWith("Arrow")) {
    // Long criteria scroll by these keys.
    if (isSingle() || event.target.matches("aside")) return;
    moveBy(event.key);
  } else if (key === "z") toggleZoom();
  else if (verdict) {
    choose(verdict);
    if (!note.open && !isSingle()) moveTo(current.nextElementSibling ?? current);
  } else return;
  event.preventDefault();
});
