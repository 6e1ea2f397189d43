// A brush mask as runs: a Map from each column x to its sorted edges [top, bottom, top, bottom, ...].
// Its size follows the outline and not the area, so a 100 MP picture paints as fast as a small one.

// COCO's compressed counts: five bits a character, each count relative to the one two places before.
function unpack(text) {
  const counts = [];
  let value = 0;
  let weight = 1;
  for (const character of text) {
    const bits = character.charCodeAt(0) - 48;
    value += (bits & 31) * weight;
    weight *= 32;
    if (bits & 32) continue;
    if (bits & 16) value -= weight;
    counts.push(value + (counts.length > 2 ? counts.at(-2) : 0));
    [value, weight] = [0, 1];
  }
  return counts;
}

function pack(counts) {
  let text = "";
  counts.forEach((count, index) => {
    let value = count - (index > 2 ? counts[index - 2] : 0);
    for (let more = true; more; ) {
      const bits = value & 31;
      value >>= 5;
      more = value !== (bits & 16 ? -1 : 0);
      text += String.fromCharCode(48 + bits + (more ? 32 : 0));
    }
  });
  return text;
}

function combine(first, second, keep) {
  const edges = [];
  let [i, j] = [0, 0];
  while (i < first.length || j < second.length) {
    const y = Math.min(first[i] ?? Infinity, second[j] ?? Infinity);
    while (first[i] === y) i++;
    while (second[j] === y) j++;
    if (keep(i % 2 === 1, j % 2 === 1) !== (edges.length % 2 === 1)) edges.push(y);
  }
  return edges;
}

function* spans(edges) {
  for (let i = 0; i < edges.length; i += 2) yield [edges[i], edges[i + 1]];
}

function apply(columns, x, [top, bottom], size, erase = false) {
  const run = [Math.max(0, Math.round(top)), Math.min(size.height, Math.round(bottom))];
  if (x < 0 || x >= size.width || run[0] >= run[1]) return;
  const edges = combine(columns.get(x) ?? [], run, (old, added) => (erase ? old && !added : old || added));
  if (edges.length) columns.set(x, edges);
  else columns.delete(x);
}

export function fromRunLengths({ size: [height], counts }) {
  const columns = new Map();
  let position = 0;
  (typeof counts === "string" ? unpack(counts) : counts).forEach((count, index) => {
    const end = position + count;
    for (let x = Math.floor(position / height); index % 2 && count && x * height < end; x++) {
      if (!columns.has(x)) columns.set(x, []);
      columns.get(x).push(Math.max(position - x * height, 0), Math.min(end - x * height, height));
    }
    position = end;
  });
  return columns;
}

export function toRunLengths(columns, { width, height }) {
  const edges = [...columns].sort(([a], [b]) => a - b).flatMap(([x, ys]) => ys.map((y) => x * height + y));
  const counts = [...edges, width * height].map((edge, index) => edge - (edges[index - 1] ?? 0));
  return { size: [height, width], counts: pack(counts) };
}

export function fill(columns, polygon, size, erase = false) {
  const xs = polygon.map(([x]) => x);
  const last = Math.min(Math.max(...xs), size.width);
  for (let x = Math.max(0, Math.floor(Math.min(...xs))); x < last; x++) {
    const crossings = polygon.flatMap(([x1, y1], index) => {
      const [x2, y2] = polygon.at(index - 1);
      return x1 <= x + 0.5 === x2 <= x + 0.5 ? [] : [y1 + ((x + 0.5 - x1) / (x2 - x1)) * (y2 - y1)];
    });
    for (const span of spans(crossings.sort((a, b) => a - b))) apply(columns, x, span, size, erase);
  }
}

// A disc at the end of a stroke, and the band that the brush swept to get there.
export function stroke(columns, [x1, y1], [x2, y2], radius, size, erase) {
  for (let x = Math.floor(x2 - radius); x <= x2 + radius; x++) {
    const half = Math.sqrt(Math.max(radius ** 2 - (x + 0.5 - x2) ** 2, 0));
    apply(columns, x, [y2 - half, y2 + half], size, erase);
  }
  const length = Math.hypot(x2 - x1, y2 - y1);
  if (!length) return;
  const [dx, dy] = [((y1 - y2) / length) * radius, ((x2 - x1) / length) * radius];
  const band = [[x1 + dx, y1 + dy], [x2 + dx, y2 + dy], [x2 - dx, y2 - dy], [x1 - dx, y1 - dy]];
  fill(columns, band, size, erase);
}

export function shifted(columns, dx, dy) {
  return new Map([...columns].map(([x, edges]) => [x + dx, edges.map((y) => y + dy)]));
}

export function bounds(columns) {
  let [left, top, right, bottom] = [Infinity, Infinity, 0, 0];
  for (const [x, edges] of columns) {
    [left, right] = [Math.min(left, x), Math.max(right, x + 1)];
    [top, bottom] = [Math.min(top, edges[0]), Math.max(bottom, edges.at(-1))];
  }
  return columns.size ? [left, top, right - left, bottom - top] : [0, 0, 0, 0];
}

// SVG path data for the inside and for the edge.
export function paths(columns) {
  let [inside, edge] = ["", ""];
  const upright = (x, edges) => [...spans(edges)].map(([top, bottom]) => `M${x} ${top}V${bottom}`).join("");
  for (const [x, edges] of columns) {
    for (const [top, bottom] of spans(edges)) {
      inside += `M${x} ${top}h1V${bottom}h-1z`;
      edge += `M${x} ${top}h1M${x} ${bottom}h1`;
    }
    edge += upright(x, combine(columns.get(x - 1) ?? [], edges, (a, b) => a !== b));
    if (!columns.has(x + 1)) edge += upright(x + 1, edges);
  }
  return { inside, edge };
}
