// Judging on a page that shows names and labels: a ranking, or the adjudication grid.
import { inherited, send, unsaved } from "./outbox.js";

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

document.addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("[data-marks] [data-image] .actions button[type=button]");
  // The second half of a double click would take the mark back.
  if (!button || clicks > 1) return;
  const { marks: url, version } = button.closest("[data-marks]").dataset;
  const verdict = button.ariaPressed === "true" ? "undone" : button.value;
  send(url, [{ image: Number(button.closest("[data-image]").dataset.image), verdict, version: Number(version) }]);
  showUnsent();
});

document.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.target.closest("[data-marks]") && event.preventDefault());

document.addEventListener("outbox:saved", ({ detail: { url, marks, answer } }) => {
  for (const { key, image, verdict } of marks.filter(({ key }) => !answer.refused[key])) {
    const mark = { image, verdict: answer.outdated?.includes(key) ? "undone" : (answer.overtaken?.[key] ?? verdict) };
    saved = [...saved.filter((entry) => entry.url !== url || entry.mark.image !== image), { url, mark }];
  }
  showUnsent();
  for (const [image, label] of Object.entries(answer.labels ?? {})) {
    for (const tile of tilesOf(url, image)) label ? (tile.dataset.verdict = label) : delete tile.dataset.verdict;
  }
});
document.addEventListener("live:updated", () => {
  saved = saved.filter((entry) => !isShown(entry));
  showUnsent();
});
showUnsent();
