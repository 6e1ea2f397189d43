// What the pointer does. A tool's `begin` returns a gesture for the viewport, or nothing to pan.
import { stroke } from "./regions-mask.js";
import { boxThrough, clamp, columnsOf, kind, maskOf, moved, polygonsOf, rings, svg } from "./regions-shapes.js";

// In screen pixels: how near counts as on a point, and how far a press must travel to be a drag.
const REACH = 9;
const DRAG = 3;

const distance = ([x1, y1], [x2, y2]) => Math.hypot(x2 - x1, y2 - y1);

function toSegment(point, [x1, y1], [x2, y2]) {
  const [dx, dy] = [x2 - x1, y2 - y1];
  const along = clamp(((point[0] - x1) * dx + (point[1] - y1) * dy) / (dx * dx + dy * dy || 1), 0, 1);
  return distance(point, [x1 + along * dx, y1 + along * dy]);
}

export function createTools(editor) {
  const { viewport, size } = editor;
  const near = (gap) => gap <= REACH * viewport.unit;
  const snapped = (point) => viewport.inside(point).map(Math.round);

  // Shows `shapeAt(point)` while dragging, and keeps the last one unless it has no area.
  function drag(start, index, shapeAt, onClick) {
    let change = null;
    return {
      move(point) {
        if (change || distance(start, point) > DRAG * viewport.unit) editor.preview((change = shapeAt(point)), index);
      },
      end() {
        if (change?.box[2] && change.box[3]) return editor.put(change, index);
        editor.draw();
        if (!change) onClick?.();
      },
      cancel: () => editor.draw(),
    };
  }

  // Dragging a point of the selected shape; with `edges`, also a box's side or a new point on a polygon's.
  function reshape(start, event, edges) {
    const { shape, selected } = editor;
    if (!shape) return null;
    const all = rings(shape);
    for (const [part, ring] of all.entries()) {
      const withRing = (points) => polygonsOf(all.with(part, points));
      const corner = ring.findIndex((point) => near(distance(point, start)));
      const side = edges ? ring.findIndex((point, i) => near(toSegment(start, ring.at(i - 1), point))) : -1;
      if (corner < 0 && side < 0) continue;
      if (kind(shape) === "polygon") {
        if (corner < 0) return drag(start, selected, (to) => withRing(ring.toSpliced(side, 0, viewport.inside(to))));
        const drop = () => event.shiftKey && ring.length > 3 && editor.put(withRing(ring.toSpliced(corner, 1)));
        return drag(start, selected, (to) => withRing(ring.with(corner, viewport.inside(to))), drop);
      }
      if (corner >= 0) return drag(start, selected, (to) => boxThrough(ring[(corner + 2) % 4], snapped(to)));
      const axis = side % 2;
      return drag(start, selected, (to) => boxThrough(ring[(side + 2) % 4], ring[side].with(axis, snapped(to)[axis])));
    }
    return null;
  }

  function pick(event) {
    const index = event.target.closest(".region")?.dataset.index;
    return index === undefined ? null : Number(index);
  }

  const select = {
    begin(start, event) {
      const reshaping = reshape(start, event, true);
      if (reshaping) return reshaping;
      editor.select(pick(event));
      const { shape, selected } = editor;
      return shape && drag(start, selected, ([x, y]) => moved(shape, x - start[0], y - start[1], size));
    },
  };

  const box = {
    begin(start, event) {
      const under = pick(event);
      const draw = (to) => boxThrough(snapped(start), snapped(to));
      return reshape(start, event, false) ?? drag(start, null, draw, () => editor.select(under));
    },
  };

  const polygon = {
    points: [],
    get busy() {
      return this.points.length > 0;
    },
    begin(start) {
      const { points } = this;
      // A click on the first point closes the polygon, and so does a second click on the last.
      const closes = points.length > 2 && [points[0], points.at(-1)].some((each) => near(2 * distance(each, start)));
      return { end: () => (closes ? this.finish() : this.extend([...points, viewport.inside(start)])) };
    },
    extend(points) {
      this.points = points;
      if (this.busy && editor.shape) editor.select(null);
      this.hover();
    },
    hover(point) {
      const line = svg("polyline", { points: [...this.points, ...(point && this.busy ? [point] : [])].join(" ") });
      editor.hint(line, ...this.points.map(([cx, cy]) => svg("circle", { class: "handle", cx, cy })));
    },
    back() {
      this.extend(this.points.slice(0, -1));
    },
    finish() {
      const { points } = this;
      this.extend([]);
      if (points.length > 2) editor.put(polygonsOf([points]), null);
    },
  };

  // The brush's width is in screen pixels, so zooming in makes it finer.
  const nib = { width: 24 };
  const radius = () => Math.max((nib.width / 2) * viewport.unit, 0.71);
  const painter = (erase) => ({
    hover([cx, cy]) {
      editor.hint(svg("circle", { class: "nib", cx, cy, r: radius() }));
    },
    begin(start) {
      // Painting corrects the selected outline. It leaves a selected box alone, and starts a new mask.
      const index = editor.shape && (erase || editor.shape.mask) ? editor.selected : null;
      if (erase && index === null) return null;
      const columns = index === null ? new Map() : columnsOf(editor.shape, size);
      let last = start;
      const move = (point) => {
        stroke(columns, last, point, radius(), size, erase);
        last = point;
        editor.preview(maskOf(columns, size), index);
      };
      move(start);
      const end = () => {
        if (columns.size) editor.put(maskOf(columns, size), index);
        else if (erase) editor.remove();
        else editor.draw();
      };
      return { move, end, cancel: () => editor.draw() };
    },
  });

  return { nib, tools: { select, box, polygon, brush: painter(false), eraser: painter(true) } };
}
