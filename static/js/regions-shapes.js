// A shape is {box: [left, top, width, height], mask}, in pixels of the upright, full-size picture.
// Its mask is null, COCO polygons or COCO run lengths. Shapes are never changed, only replaced.
import * as runs from "./regions-mask.js";

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const tidy = (value) => Math.round(value * 100) / 100;

export const kind = ({ mask }) => (!mask ? "box" : Array.isArray(mask) ? "polygon" : "mask");

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function around(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return [left, top, Math.max(...xs) - left, Math.max(...ys) - top].map(tidy);
}

export const boxThrough = (...points) => ({ box: around(points), mask: null });

export const polygonsOf = (rings) => ({
  box: around(rings.flat()),
  mask: rings.map((ring) => ring.flat().map(tidy)),
});

export const maskOf = (columns, size) => ({ box: runs.bounds(columns), mask: runs.toRunLengths(columns, size) });

// The corners of a box, or the points of each polygon.
export function rings({ box: [x, y, width, height], mask }) {
  if (!mask) return [[[x, y], [x + width, y], [x + width, y + height], [x, y + height]]];
  if (!Array.isArray(mask)) return [];
  return mask.map((flat) => Array.from({ length: flat.length / 2 }, (_, i) => flat.slice(2 * i, 2 * i + 2)));
}

export function columnsOf(shape, size) {
  if (kind(shape) === "mask") return runs.fromRunLengths(shape.mask);
  const columns = new Map();
  for (const ring of rings(shape)) runs.fill(columns, ring, size);
  return columns;
}

// Moved as far as it can go without leaving the picture.
export function moved(shape, wantedX, wantedY, size) {
  const [x, y, width, height] = shape.box;
  const dx = Math.trunc(clamp(wantedX, Math.min(-x, 0), Math.max(size.width - x - width, 0)));
  const dy = Math.trunc(clamp(wantedY, Math.min(-y, 0), Math.max(size.height - y - height, 0)));
  if (kind(shape) === "mask") return maskOf(runs.shifted(columnsOf(shape), dx, dy), size);
  const shifted = rings(shape).map((ring) => ring.map(([px, py]) => [px + dx, py + dy]));
  return shape.mask ? polygonsOf(shifted) : boxThrough(...shifted[0]);
}

const drawn = new WeakMap();

function paths(shape) {
  if (!drawn.has(shape)) {
    const outlines = rings(shape).map((ring) => `M${ring.join("L")}z`);
    const { inside, edge } = outlines.length ? { inside: outlines, edge: outlines.join("") } : runs.paths(columnsOf(shape));
    drawn.set(shape, { insides: [inside].flat(), edge });
  }
  return drawn.get(shape);
}

// Neighbouring classes are far apart on the colour wheel.
export const classColour = (position) => `oklch(0.8 0.2 ${(95 + position * 137.5) % 360})`;

export function render(shape, className, caption, colour) {
  const { insides, edge } = paths(shape);
  const group = svg(
    "g",
    { class: `region ${kind(shape)} ${className}` },
    // Filled as COCO fills them: each polygon by itself, with a hole wherever it covers itself twice.
    ...insides.map((d) => svg("path", { class: "inside", d, "fill-rule": "evenodd" })),
    svg("path", { class: "halo", d: edge }),
    svg("path", { class: "edge", d: edge }),
  );
  if (colour) group.style.setProperty("--region", colour);
  if (caption) {
    // The truth is named at its foot, so that its detection's caption does not cover it.
    const [x, y, , height] = shape.box;
    const low = className.includes("truth");
    group.append(svg("text", { x, y: low ? y + height : y, dx: "0.3em", dy: low ? "-0.35em" : "1.1em" }, caption));
  }
  return group;
}
