// Judging on a page that shows names and labels: a ranking, or the adjudication grid.
import { pending, send } from "./outbox.js";

function press(tile, verdict) {
  for (const button of tile.querySelectorAll(".actions button")) button.ariaPressed = button.value === verdict;
}

function tilesOf(url, image) {
  return document.querySelectorAll(`[data-marks="${url}"] .tile[data-image="${image}"]`);
}

function showUnsent() {
  for (const { url, mark } of pending()) for (const tile of tilesOf(url, mark.image)) press(tile, mark.verdict);
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-marks] [data-image] .actions button[type=button]");
  if (!button) return;
  const { marks: url, version } = button.closest("[data-marks]").dataset;
  const verdict = button.ariaPressed === "true" ? "undone" : button.value;
  send(url, [{ image: Number(button.closest("[data-image]").dataset.image), verdict, version: Number(version) }]);
  showUnsent();
});

document.addEventListener("outbox:saved", ({ detail: { url, answer } }) => {
  for (const [image, label] of Object.entries(answer.labels ?? {})) {
    for (const tile of tilesOf(url, image)) label ? (tile.dataset.verdict = label) : delete tile.dataset.verdict;
  }
});
document.addEventListener("live:updated", showUnsent);
showUnsent();
