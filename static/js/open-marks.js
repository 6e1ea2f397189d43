// Judging on a page that shows names and labels: a ranking, or the adjudication grid.
import { inherited, send, unsaved } from "./outbox.js";
import { showBadge, verdictOfKey } from "./verdicts.js";

function press(tile, verdict) {
  for (const button of tile.querySelectorAll(".actions button")) button.ariaPressed = button.value === verdict;
}

function tilesOf(url, image) {
  return document.querySelectorAll(`[data-marks="${url}"] .tile[data-image="${image}"]`);
}

// Saved marks that a refresh has yet to show. One that set out before the save would take them back.
let saved = inherited;

function showUnsent() {
  for (const { url, mark } of [...saved, ...unsaved()]) for (const tile of tilesOf(url, mark.image)) press(tile, mark.verdict);
}

function isShown({ url, mark }) {
  const pressed = (tile) => tile.querySelector(".actions [aria-pressed=true]")?.value ?? "undone";
  return [...tilesOf(url, mark.image)].every((tile) => pressed(tile) === mark.verdict);
}

function mark(tile, verdict) {
  const { marks: url, version } = tile.closest("[data-marks]").dataset;
  send(url, [{ image: Number(tile.dataset.image), verdict, version: Number(version) }]);
  showUnsent();
}

document.addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("[data-marks] [data-image] .actions button[type=button]");
  // The second half of a double click would take the mark back.
  if (button && clicks < 2) mark(button.closest("[data-image]"), button.ariaPressed === "true" ? "undone" : button.value);
});

// As in the grid, a key marks the tile that has the focus, and moves on.
document.addEventListener("keydown", (event) => {
  const tile = event.target.closest("[data-marks] [data-image]");
  if (!tile || event.ctrlKey || event.metaKey || event.altKey) return;
  const verdict = verdictOfKey(tile, event);
  if (verdict || (event.repeat && event.key === "Enter")) event.preventDefault();
  if (!verdict || event.repeat) return;
  mark(tile, verdict);
  tile.nextElementSibling?.querySelector("a")?.focus();
});

document.addEventListener("outbox:saved", ({ detail: { url, marks, answer } }) => {
  for (const { key, image, verdict } of marks.filter(({ key }) => !answer.refused[key])) {
    const mark = { image, verdict: answer.outdated?.includes(key) ? "undone" : (answer.overtaken?.[key] ?? verdict) };
    saved = [...saved.filter((entry) => entry.url !== url || entry.mark.image !== image), { url, mark }];
  }
  showUnsent();
  for (const [image, label] of Object.entries(answer.labels ?? {})) {
    for (const tile of tilesOf(url, image)) showBadge(tile, label);
  }
  const chosen = document.querySelector(`[data-marks="${url}"]`) && document.querySelector("[data-counted]");
  if (chosen && "count" in answer) chosen.textContent = `${chosen.dataset.counted} (${answer.count})`;
});
document.addEventListener("live:updated", () => {
  saved = saved.filter((entry) => !isShown(entry));
  showUnsent();
});
showUnsent();
