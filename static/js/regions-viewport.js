// A picture in an SVG whose units are its full-size pixels, with zoom and pan.
import { clamp, svg } from "./regions-shapes.js";

const MOST_SCREEN_PIXELS_PER_PIXEL = 40;

export class Viewport {
  layer = svg("g");
  #view;
  #pointers = new Map();

  // `focus` is the box to show at first: by default the whole picture.
  constructor(element, { url, width, height }, focus = [0, 0, width, height]) {
    this.element = element;
    this.size = { width, height };
    element.replaceChildren(svg("image", { href: url, width, height, preserveAspectRatio: "none" }), this.layer);
    this.#show(focus);
    new ResizeObserver(() => this.#show(this.#view)).observe(element);
  }

  // Picture pixels per screen pixel.
  get unit() {
    const { width, height } = this.element.getBoundingClientRect();
    return Math.max(this.#view[2] / (width || 1), this.#view[3] / (height || 1));
  }

  get pressed() {
    return this.#pointers.size > 0;
  }

  get view() {
    return [...this.#view];
  }

  point({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.element.getScreenCTM().inverse());
    return [x, y];
  }

  inside([x, y]) {
    return [clamp(x, 0, this.size.width), clamp(y, 0, this.size.height)];
  }

  fit() {
    this.#show([0, 0, this.size.width, this.size.height]);
  }

  zoom(wanted, about) {
    const [x, y, width, height] = this.#view;
    const [aboutX, aboutY] = about ?? [x + width / 2, y + height / 2];
    const factor = clamp(wanted, width / this.size.width / 1.5, Math.max(1, this.unit * MOST_SCREEN_PIXELS_PER_PIXEL));
    this.#show([aboutX + (x - aboutX) / factor, aboutY + (y - aboutY) / factor, width / factor, height / factor]);
  }

  pan(dx, dy) {
    const [x, y, width, height] = this.#view;
    const left = clamp(x + dx, -width / 2, this.size.width - width / 2);
    this.#show([left, clamp(y + dy, -height / 2, this.size.height - height / 2), width, height]);
  }

  // `begin(point, event)` returns a gesture {move, end, cancel}, or nothing to let the drag pan.
  // A second finger cancels the gesture and pinches.
  listen(begin = () => null) {
    const { element } = this;
    const pointers = this.#pointers;
    let gesture = null;
    const spread = () => {
      const [a, b] = pointers.values();
      return Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;
    };
    element.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-clamp(event.deltaY * (event.deltaMode ? 30 : 1), -120, 120) / 400), this.point(event));
    }, { passive: false });
    for (const button of document.querySelectorAll("[data-zoom]")) {
      button.addEventListener("click", () => (button.dataset.zoom ? this.zoom(Number(button.dataset.zoom)) : this.fit()));
    }
    element.addEventListener("contextmenu", (event) => event.preventDefault());
    element.addEventListener("pointerdown", (event) => {
      element.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, event);
      gesture?.cancel?.();
      gesture = pointers.size === 1 && event.button === 0 ? begin(this.point(event), event) : null;
    });
    element.addEventListener("pointermove", (event) => {
      const last = pointers.get(event.pointerId);
      if (!last) return;
      const before = pointers.size > 1 && spread();
      pointers.set(event.pointerId, event);
      if (gesture) return gesture.move?.(this.point(event));
      if (before) this.zoom(spread() / before, this.point(event));
      const step = this.unit / pointers.size;
      this.pan((last.clientX - event.clientX) * step, (last.clientY - event.clientY) * step);
    });
    for (const [type, finish] of [["pointerup", "end"], ["pointercancel", "cancel"]]) {
      element.addEventListener(type, (event) => {
        pointers.delete(event.pointerId);
        gesture?.[finish]?.();
        gesture = null;
      });
    }
  }

  #show(view) {
    this.#view = view;
    this.element.setAttribute("viewBox", view.join(" "));
    this.element.style.setProperty("--unit", `${this.unit}px`);
  }
}
