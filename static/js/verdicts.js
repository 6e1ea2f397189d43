// What every tile that can be marked shares. Its buttons, from judgments/button.html, hold the study's scale.

const buttonsOf = (tile) => [...tile.querySelectorAll(".actions [data-key]")];

/** Shows a verdict on the picture, or none. */
export function showBadge(tile, verdict) {
  const button = buttonsOf(tile).find(({ value }) => value === verdict);
  if (button) Object.assign(tile.dataset, { verdict, badge: button.dataset.badge, relevant: button.dataset.relevant });
  else for (const name of ["verdict", "badge", "relevant"]) delete tile.dataset[name];
}

/** The verdict that a key gives. A number key counts by its place, because some layouts put digits on Shift. */
export function verdictOfKey(tile, { key, code }) {
  const wanted = code.match(/^Digit(\d)$/)?.[1] ?? key.toLowerCase();
  const buttons = buttonsOf(tile);
  const lowest = wanted === "n" ? "0" : null;
  return buttons.find(({ dataset }) => dataset.key === wanted || dataset.key === lowest)?.value;
}
