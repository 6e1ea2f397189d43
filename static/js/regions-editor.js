// One image's drawing: its shapes, the selection, undo, and their picture in a viewport.
import { render, rings, svg } from "./regions-shapes.js";

// Dispatches "edit" when the drawing has changed and should be saved, and "view" after anything shown has.
export class Editor extends EventTarget {
  selected = null;
  // Whether the selection was picked on purpose, and is not just the shape drawn last.
  picked = false;
  // Whether changes count at once. That outlasts deleting the last shape in order to draw it again.
  #finished;
  #past = [];
  #future = [];
  #shown = new WeakMap();
  #overlay = svg("g", { class: "overlay" });

  // `drawing` is {shapes, done}; `classes` maps an id to {title, colour}.
  constructor(viewport, classes, drawing) {
    super();
    Object.assign(this, { viewport, classes, size: viewport.size });
    [this.currentClass] = classes.keys();
    viewport.layer.after(this.#overlay);
    this.load(drawing);
  }

  // For a drawing that was made elsewhere. Undoing past it would delete that work.
  load(drawing) {
    [this.drawing, this.#finished, this.selected] = [drawing, drawing.done, null];
    [this.#past, this.#future] = [[], []];
    this.draw();
  }

  get shapes() {
    return this.drawing.shapes;
  }

  get shape() {
    return this.shapes[this.selected];
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  select(index) {
    this.selected = index;
    this.picked = true;
    this.currentClass = this.shape?.topic ?? this.currentClass;
    this.draw();
  }

  // An image whose last shape was deleted is not done until its assessor says "nothing here".
  commit(shapes, done = this.#finished && shapes.length > 0) {
    this.#past.push(this.drawing);
    this.#future = [];
    this.#adopt({ shapes, done });
  }

  // `change` alters the shape at `index`, or makes a new one if that is null.
  #with(change, index) {
    if (index === null) return [...this.shapes, { topic: this.currentClass, difficult: false, crowd: false, ...change }];
    // An imported area describes the old outline; the server measures the new one.
    const { area, ...old } = this.shapes[index];
    return this.shapes.with(index, { ...old, ...(change.box ? {} : { area }), ...change });
  }

  preview(change, index = this.selected) {
    this.draw(this.#with(change, index), index ?? this.shapes.length);
  }

  put(change, index = this.selected) {
    this.selected = index ?? this.shapes.length;
    this.picked &&= index !== null;
    this.commit(this.#with(change, index));
  }

  remove() {
    const shapes = this.shapes.filter((_, index) => index !== this.selected);
    this.selected = null;
    if (shapes.length < this.shapes.length) this.commit(shapes);
  }

  undo() {
    this.#travel(this.#past, this.#future);
  }

  redo() {
    this.#travel(this.#future, this.#past);
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.drawing);
    this.#adopt(from.pop());
  }

  #adopt(drawing) {
    this.drawing = drawing;
    if (drawing.done || drawing.shapes.length) this.#finished = drawing.done;
    if (!this.shape) this.selected = null;
    this.draw();
    this.dispatchEvent(new Event("edit"));
  }

  caption(shape) {
    const flags = ["difficult", "crowd"].filter((flag) => shape[flag]);
    return [this.classes.get(shape.topic)?.title ?? "deleted class", ...flags].join(" · ");
  }

  // What a tool shows while it works: a polygon so far, or the brush.
  hint(...elements) {
    this.#overlay.replaceChildren(...elements);
  }

  draw(shapes = this.shapes, selected = this.selected) {
    const groups = shapes.map((shape, index) => {
      if (!this.#shown.has(shape)) {
        const style = shape.difficult || shape.crowd ? "flagged" : "";
        this.#shown.set(shape, render(shape, style, this.caption(shape), this.classes.get(shape.topic)?.colour));
      }
      const group = this.#shown.get(shape);
      group.dataset.index = index;
      group.classList.toggle("selected", index === selected);
      return { group, area: shape.box[2] * shape.box[3] };
    });
    const points = shapes[selected] ? rings(shapes[selected]).flat() : [];
    this.viewport.layer.replaceChildren(
      // Small shapes lie on top, or one inside a larger one could never be picked.
      ...groups.sort((a, b) => b.area - a.area).map(({ group }) => group),
      ...points.map(([cx, cy]) => svg("circle", { class: "handle", cx, cy })),
    );
    if (shapes === this.shapes) this.dispatchEvent(new Event("view"));
  }
}
