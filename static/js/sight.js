// Which pictures somebody has had before their eyes. No other may be confirmed as not relevant.

// Parts of a picture's height. Each must have been in view, but not all at once: paging down cuts a row in two.
const PARTS = [0.2, 0.5, 0.8];
const sighted = new WeakMap();

const pictureOf = (tile) => tile.querySelector("img");
export const isMissing = (tile) => tile.dataset.picture === "failed";
/** It shows its picture, or says for good that there is none. */
export const isLoaded = (tile) => pictureOf(tile).naturalWidth > 0 && tile.dataset.picture !== "awaited";

// A stand-in that was seen says nothing of the picture that takes its place.
function partsSeen(tile) {
  const state = tile.dataset.picture ?? "";
  if (sighted.get(tile)?.state !== state) sighted.set(tile, { state, parts: new Set() });
  return sighted.get(tile).parts;
}

export const wasSeen = (tile) => partsSeen(tile).size === PARTS.length;

/** Notes what is now in view between the question and the toolbar. */
export function look(tiles) {
  if (document.hidden || document.querySelector("dialog[open]")) return;
  const { offsetTop, offsetLeft, width, height } = visualViewport;
  const from = Math.max(offsetTop, document.querySelector(".question").getBoundingClientRect().bottom);
  const to = Math.min(offsetTop + height, document.querySelector(".toolbar").getBoundingClientRect().top);
  for (const tile of tiles.filter((one) => isLoaded(one) && !wasSeen(one))) {
    const box = pictureOf(tile).getBoundingClientRect();
    const across = box.left + box.width / 2 - offsetLeft;
    if (!box.height || across < 0 || across > width) continue;
    const isInView = (part) => from <= box.top + part * box.height && box.top + part * box.height <= to;
    for (const part of PARTS.filter(isInView)) partsSeen(tile).add(part);
  }
}
