// The drawing page: buttons and keys for the editor, and saving each change through the outbox.
import { pending, replace } from "./outbox.js";
import { Editor } from "./regions-editor.js";
import { boxThrough, classColour, kind, moved } from "./regions-shapes.js";
import { createTools } from "./regions-tools.js";
import { Viewport } from "./regions-viewport.js";
import { notify, post } from "./requests.js";

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const [page, stage, nextForm] = ["#editor", "#stage", "#next"].map(one);
const url = page.dataset.drawings;
const unsent = () => pending().filter((entry) => entry.url === url);

const ADVICE = {
  select: "Drag a region, a corner or an edge.",
  box: "Drag a box around each object.",
  polygon: "Click around the object, then on the first point.",
  brush: "Paints the selected outline, or a new mask if there is none.",
  eraser: "Erases from the selected region.",
};

// The outbox is asked first: what has left it by then is already on the server.
async function latestDrawing() {
  for (;;) {
    try {
      const { shapes, done } = unsent().at(-1)?.mark ?? (await (await fetch(url)).json());
      return { shapes, done };
    } catch {
      notify("Your drawing cannot be fetched yet. Trying again…");
      await new Promise((resume) => setTimeout(resume, 1500));
    }
  }
}

const classButtons = all("[data-topic]");
const classes = new Map(
  classButtons.map((button, position) => {
    const colour = classColour(position);
    button.style.setProperty("--region", colour);
    return [Number(button.dataset.topic), { title: button.querySelector(".grow").textContent, colour, button }];
  }),
);
const viewport = new Viewport(stage, JSON.parse(one("#picture").textContent));
const editor = new Editor(viewport, classes, await latestDrawing());
const { tools, nib } = createTools(editor);
let toolName = "box";
let panning = false;
let leaving = false;

function useTool(name) {
  tools.polygon.finish();
  toolName = stage.dataset.using = name;
  for (const button of all("[data-tool]")) button.ariaPressed = button.dataset.tool === name;
  one("#advice").textContent = ADVICE[name];
}

// Choosing the next object's class must not relabel the one just drawn.
function useClass(topic) {
  if (editor.shape && editor.picked) return editor.put({ topic: (editor.currentClass = topic) });
  editor.currentClass = topic;
  editor.select(null);
}

function shapeButton(shape, index) {
  const button = Object.assign(document.createElement("button"), { type: "button", value: index });
  button.append(Object.assign(document.createElement("span"), { className: "swatch" }), `${editor.caption(shape)} (${kind(shape)})`);
  button.style.setProperty("--region", classes.get(shape.topic)?.colour);
  button.ariaPressed = index === editor.selected;
  return button;
}

function show() {
  const { shape, shapes, drawing } = editor;
  const action = (name) => one(`[data-action=${name}]`);
  const listHadFocus = one("#shapes").contains(document.activeElement);
  one("#shapes").replaceChildren(...shapes.map(shapeButton));
  if (listHadFocus) one("#shapes [aria-pressed=true]")?.focus();
  for (const [topic, { button }] of classes) button.ariaPressed = topic === editor.currentClass;
  one("#criteria").textContent = classes.get(editor.currentClass)?.button.dataset.criteria;
  for (const button of all("[data-needs-shape]")) button.disabled = !shape;
  for (const flag of ["difficult", "crowd"]) action(flag).ariaPressed = Boolean(shape?.[flag]);
  action("undo").disabled = !editor.canUndo;
  action("redo").disabled = !editor.canRedo;
  action("skip").hidden = drawing.done;
  action("nothing").disabled = shapes.length > 0;
  action("done").disabled = shapes.length === 0;
  one("#state").textContent = !drawing.done ? "Draft" : shapes.length ? "Done" : "Nothing here";
  one("#state").classList.toggle("done", drawing.done);
}

// The next image is chosen by the server, so it must first have heard that this one is finished.
function leave(skip) {
  nextForm.elements.skip.disabled = !skip;
  leaving = true;
  leaveIfSaved();
}

function leaveIfSaved() {
  if (!leaving || unsent().length) return;
  leaving = false;
  nextForm.submit();
}

function finish() {
  tools.polygon.finish();
  if (!editor.drawing.done) editor.commit(editor.shapes, true);
  leave(false);
}

async function outline() {
  const { shape } = editor;
  notify("Looking for the outline…", "info");
  try {
    const { box, mask } = await post(page.dataset.boxToMask, { topic: shape.topic, box: shape.box });
    one("#notices").replaceChildren();
    if (editor.shapes.includes(shape)) editor.put({ box, mask }, editor.shapes.indexOf(shape));
  } catch (error) {
    notify(error.message);
  }
}

const actions = {
  outline,
  difficult: () => editor.put({ difficult: !editor.shape.difficult }),
  crowd: () => editor.put({ crowd: !editor.shape.crowd }),
  remove: () => editor.remove(),
  undo: () => (tools.polygon.busy ? tools.polygon.back() : editor.undo()),
  redo: () => editor.redo(),
  skip: () => leave(true),
  nothing: finish,
  done: finish,
};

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

function sizeNib(width) {
  one("#nib").value = width;
  nib.width = one("#nib").valueAsNumber;
}

const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const KEYS = {
  a: addBox,
  f: () => viewport.fit(),
  h: () => stage.classList.toggle("bare"),
  "+": () => viewport.zoom(1.4),
  "=": () => viewport.zoom(1.4),
  "-": () => viewport.zoom(0.7),
  "[": () => sizeNib(nib.width - 4),
  "]": () => sizeNib(nib.width + 4),
  "/": () => one("#find-class")?.focus(),
  escape: () => (tools.polygon.busy ? tools.polygon.extend([]) : editor.select(null)),
  backspace: () => (tools.polygon.busy ? tools.polygon.back() : editor.remove()),
};

function responseTo({ key: pressed, ctrlKey, metaKey, altKey, shiftKey, target }) {
  const key = pressed.toLowerCase();
  const click = (button) => button && (() => button.click());
  if (altKey || target.matches("input[type=search]")) return null;
  if (ctrlKey || metaKey) return { z: shiftKey ? actions.redo : actions.undo, y: actions.redo }[key];
  if (key === "enter") return shiftKey ? click(one("[data-action=done]")) : tools.polygon.busy && (() => tools.polygon.finish());
  if (key === " ") return (stage.matches(":hover") || target === document.body) && (() => (panning = true));
  if (key in ARROWS) return !target.matches("input") && (() => arrow(ARROWS[key], shiftKey));
  if (/^[1-9]$/.test(key)) return click(classButtons[key - 1]);
  return KEYS[key] ?? click(all("[data-key]").find((button) => button.dataset.key === key));
}

document.addEventListener("keydown", (event) => {
  const respond = responseTo(event);
  if (!respond) return;
  event.preventDefault();
  respond();
});
document.addEventListener("keyup", ({ key }) => key === " " && (panning = false));
addEventListener("blur", () => (panning = false));

page.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (!button) return;
  const { tool, topic, action } = button.dataset;
  if (tool) useTool(tool);
  if (topic) useClass(Number(topic));
  if (action) actions[action]();
  if (button.closest("#shapes")) editor.select(Number(button.value));
});
one("#nib").addEventListener("input", ({ target }) => sizeNib(target.value));
one("#find-class")?.addEventListener("keyup", ({ target, key }) => {
  const wanted = target.value.toLowerCase();
  for (const { title, button } of classes.values()) button.hidden = !title.toLowerCase().includes(wanted);
  if (key !== "Enter") return;
  classButtons.find((button) => !button.hidden)?.click();
  target.blur();
});

viewport.listen((point, event) => {
  document.activeElement.blur();
  return panning ? null : tools[toolName].begin(point, event);
});
stage.addEventListener("pointermove", (event) => tools[toolName].hover?.(viewport.point(event)));
editor.addEventListener("view", show);
editor.addEventListener("edit", () => {
  leaving = false;
  replace(url, editor.drawing);
});
document.addEventListener("outbox:saved", ({ detail: { answer } }) => {
  if (Object.keys(answer.refused).length) leaving = false;
  leaveIfSaved();
});

one("#notices").replaceChildren();
sizeNib(nib.width);
useTool(toolName);
show();
page.inert = false;
