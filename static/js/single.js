// One picture at a time. It is the grid with all tiles but one hidden, so marks, undo and saving are the grid's.
import { announce, choose, current, grid, isSingle, moveTo, pictureUrl, settings } from "./grid.js";
import { isLoaded, isMissing } from "./sight.js";
import { onSwipe } from "./swipe.js";

const CHOICE = `relevue:view:${document.body.dataset.user}`;
const PRELOADED = 3;
// Sooner than this after a picture has come, a tap was the second half of a double one.
const DOUBLE_TAP_MILLISECONDS = 300;
const element = (id) => document.getElementById(id);

const enlarged = new WeakSet();
let movedAt = -Infinity;

const buttonOf = (verdict) => current.querySelector(`.actions [value=${verdict}]`);
const verdictOfSwipe = (direction) => (direction < 0 ? settings.lowest : current.querySelector(".picture").value);

/** The thumbnail stays until the large picture is there, and for good if that fails. */
export function enlarge(tiles) {
  for (const tile of tiles.slice(0, PRELOADED + 1)) {
    if (enlarged.has(tile) || tile.dataset.picture) continue;
    enlarged.add(tile);
    const large = Object.assign(new Image(), { src: pictureUrl(tile.dataset.tile, "large") });
    large.onload = () => (tile.querySelector("img").src = large.src);
    large.onerror = () => enlarged.delete(tile);
  }
}

/** The page's unmarked tiles, from the current one round to the one before it. */
export function toCome() {
  const tiles = [...grid.children];
  const at = tiles.indexOf(current);
  return [...tiles.slice(at), ...tiles.slice(0, at)].filter((tile) => !tile.dataset.verdict);
}

function goOn(tiles = toCome()) {
  if (tiles.length) moveTo(tiles[0]);
  else announce("turn", 1);
}

function step(direction) {
  const neighbour = direction < 0 ? current?.previousElementSibling : current?.nextElementSibling;
  if (neighbour) moveTo(neighbour);
  else if (direction < 0) announce("turn", -1);
  else if (current) goOn([...grid.children].filter((tile) => !tile.dataset.verdict));
}

function show(single) {
  grid.classList.toggle("single", single);
  element("view").textContent = element("view").dataset[single ? "grid" : "single"];
}

function switchView() {
  show(!isSingle());
  element("last").textContent = "";
  announce("switched");
  moveTo(isSingle() ? (toCome()[0] ?? current) : current);
  try {
    localStorage.setItem(CHOICE, isSingle() ? "single" : "grid");
  } catch {
    // Full storage forgets only this choice.
  }
}

grid.addEventListener("moved", () => (movedAt = performance.now()));
grid.addEventListener("reveal", () => (element("last").textContent = ""));
// Marks come in a rhythm here, which must not run over a picture that is not there.
grid.addEventListener("choosing", (event) => {
  const isBlank = !isLoaded(current) || (isMissing(current) && !current.querySelector(".fields > *"));
  if (isSingle() && isBlank && event.detail !== "cannot_judge") event.preventDefault();
});
grid.addEventListener("chosen", ({ detail: verdict }) => {
  if (!isSingle()) return;
  element("last").textContent = `Last: ${buttonOf(verdict).dataset.badge}`;
  element("zoom").close("");
  goOn();
});
grid.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!isSingle() || !button || button.value === "zoom") return;
  event.stopImmediatePropagation();
  // A finger on the picture is there to zoom or to scroll. A key's click counts no clicks.
  const isStray = event.detail && (button.matches(".picture") || performance.now() - movedAt < DOUBLE_TAP_MILLISECONDS);
  if (!isStray) choose(button.value);
}, { capture: true });

onSwipe(grid, {
  startsOn: (target) => isSingle() && target.closest("#grid .picture"),
  lean(distance, direction) {
    const picture = grid.querySelector(".leaning") ?? current?.querySelector(".picture");
    if (!picture) return;
    picture.classList.toggle("leaning", distance !== 0);
    picture.firstElementChild.style.translate = `${distance}px`;
    picture.dataset.leaning = direction ? buttonOf(verdictOfSwipe(direction)).dataset.badge : "";
  },
  swiped: (direction) => choose(verdictOfSwipe(direction)),
});

element("view").addEventListener("click", switchView);
for (const [id, direction] of [["back", -1], ["skip", 1]]) {
  element(id).addEventListener("click", ({ detail: clicks }) => {
    step(direction);
    // A second Enter is meant for this button. On the picture it would mark.
    if (!clicks) element(id).focus();
  });
}
document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || document.querySelector("dialog[open]")) return;
  const direction = isSingle() && { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (direction) step(direction);
  else if (event.key.toLowerCase() === "v" && !event.repeat) switchView();
  else return;
  event.preventDefault();
});

show(localStorage.getItem(CHOICE) === "single");
