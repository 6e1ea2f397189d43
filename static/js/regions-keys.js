// The drawing page by keyboard.
import { boxThrough, moved } from "./regions-shapes.js";

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

// Returns which keys are being held.
export function listenToKeys(editor, polygon, actions, widenNib) {
  const { viewport } = editor;
  const stage = viewport.element;
  const held = { space: false };

  function addBox() {
    const [x, y, width, height] = viewport.view;
    const corner = (share) => viewport.inside([x + width * share, y + height * share]).map(Math.round);
    const shape = boxThrough(corner(0.4), corner(0.6));
    if (shape.box[2] && shape.box[3]) editor.put(shape, null);
  }

  function arrow([right, down], resize) {
    const { shape } = editor;
    const step = Math.max(1, Math.round(viewport.unit * (shape ? 2 : 60)));
    if (!shape) return viewport.pan(right * step, down * step);
    if (!resize || shape.mask) return editor.put(moved(shape, right * step, down * step, editor.size));
    const [x, y, width, height] = shape.box;
    editor.put(boxThrough([x, y], viewport.inside([x + Math.max(1, width + right * step), y + Math.max(1, height + down * step)])));
  }

  const KEYS = {
    a: addBox,
    f: () => viewport.fit(),
    h: () => stage.classList.toggle("bare"),
    "+": () => viewport.zoom(1.4),
    "=": () => viewport.zoom(1.4),
    "-": () => viewport.zoom(0.7),
    "[": () => widenNib(-4),
    "]": () => widenNib(4),
    "/": () => one("#find-class")?.focus(),
    escape: () => (polygon.busy ? polygon.extend([]) : editor.select(null)),
    backspace: () => (polygon.busy ? polygon.back() : editor.remove()),
  };

  function responseTo({ key: pressed, ctrlKey, metaKey, altKey, shiftKey, target }) {
    const key = pressed.toLowerCase();
    const click = (button) => button && (() => button.click());
    if (altKey || target.matches("input[type=search]")) return null;
    if (ctrlKey || metaKey) return { z: shiftKey ? actions.redo : actions.undo, y: actions.redo }[key];
    if (key === "enter") return shiftKey ? click(one("[data-action=done]")) : polygon.busy && (() => polygon.finish());
    if (key === " ") return (stage.matches(":hover") || target === document.body) && (() => (held.space = true));
    if (key in ARROWS) return !target.matches("input") && (() => arrow(ARROWS[key], shiftKey));
    if (/^[1-9]$/.test(key)) return click(all("[data-topic]")[key - 1]);
    return KEYS[key] ?? click(all("[data-key]").find((button) => button.dataset.key === key));
  }

  document.addEventListener("keydown", (event) => {
    const respond = responseTo(event);
    if (!respond) return;
    event.preventDefault();
    respond();
  });
  document.addEventListener("keyup", ({ key }) => key === " " && (held.space = false));
  addEventListener("blur", () => (held.space = false));

  return held;
}
