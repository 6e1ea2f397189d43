// The drawing page: the editor's buttons, and when to save, catch up and leave.
import { Editor } from "./regions-editor.js";
import { listenToKeys } from "./regions-keys.js";
import { Saving } from "./regions-saving.js";
import { classColour, kind } from "./regions-shapes.js";
import { createTools } from "./regions-tools.js";
import { Viewport } from "./regions-viewport.js";
import { element, notify, post } from "./requests.js";

const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const [page, stage, nextForm] = ["#editor", "#stage", "#next"].map(one);
const saving = new Saving(page.dataset.drawings);

const ADVICE = {
  select: "Drag a region, a corner or an edge.",
  box: "Drag a box around each object.",
  polygon: "Click around the object, then on the first point.",
  brush: "Paints the selected outline, or a new mask if there is none.",
  eraser: "Erases from the selected region.",
};

const classButtons = all("[data-topic]");
const classes = new Map(
  classButtons.map((button, position) => {
    const colour = classColour(position);
    button.style.setProperty("--region", colour);
    return [Number(button.dataset.topic), { title: button.querySelector(".grow").textContent, colour, button }];
  }),
);
const viewport = new Viewport(stage, JSON.parse(one("#picture").textContent));
const editor = new Editor(viewport, classes, await saving.open());
const { tools, nib } = createTools(editor);
let toolName = "box";
let leaving = false;
let finished = "finished" in page.dataset;

function useTool(name) {
  tools.polygon.finish();
  toolName = stage.dataset.using = name;
  for (const button of all("[data-tool]")) button.ariaPressed = button.dataset.tool === name;
  one("#advice").textContent = ADVICE[name];
}

function findClass(text) {
  if (!one("#find-class")) return;
  one("#find-class").value = text;
  for (const { title, button } of classes.values()) button.hidden = !title.toLowerCase().includes(text.toLowerCase());
}

// Choosing the next object's class must not relabel the one just drawn.
function useClass(topic) {
  findClass("");
  classes.get(topic).button.scrollIntoView({ block: "nearest" });
  if (editor.shape && editor.picked) return editor.put({ topic: (editor.currentClass = topic) });
  editor.currentClass = topic;
  editor.select(null);
}

function shapeButton(shape, index) {
  const button = element("button", { type: "button", value: index });
  const textContent = `${editor.caption(shape)} (${kind(shape)})`;
  button.append(element("span", { className: "swatch" }), element("span", { className: "grow", textContent }));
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
  finished ||= drawing.done;
  action("skip").hidden = finished;
  one("#kept").hidden = !finished || drawing.done;
  action("nothing").disabled = shapes.length > 0;
  action("done").disabled = shapes.length === 0;
  one("#state").textContent = !drawing.done ? "Draft" : shapes.length ? "Done" : "Nothing here";
  one("#state").classList.toggle("done", drawing.done);
}

// The next image is chosen by the server, so it must first have heard that this one is finished.
function leave(skip) {
  nextForm.elements.skip.disabled = !skip;
  leaving = true;
  catchUp();
}

// Once the server has all that was drawn here, shows what another tab has added, or else leaves if asked to.
async function catchUp() {
  const refused = saving.unsaved.some(({ refusal }) => refusal);
  if (refused && leaving) notify("This drawing is not saved, so it stays open.");
  if (refused) leaving = false;
  if (saving.unsaved.length) return;
  const asked = editor.drawing;
  const latest = await saving.fetch().catch(() => null);
  if (asked !== editor.drawing) return;
  if (viewport.pressed) return stage.addEventListener("pointerup", catchUp, { once: true });
  if (latest && !saving.isFollowing(latest.key)) {
    leaving = false;
    editor.load(saving.follow(latest));
    notify("This drawing was also changed in another tab or browser. You now see all the changes.", "info");
  } else if (leaving) {
    leaving = false;
    nextForm.submit();
  }
}

function finish() {
  tools.polygon.finish();
  if (!editor.drawing.done) editor.commit(editor.shapes, true);
  leave(false);
}

async function restore(version) {
  try {
    const { shapes, done } = await saving.fetch(version);
    editor.select(null);
    editor.commit(shapes, done);
  } catch (error) {
    notify(error.message);
  }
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
  skip() {
    tools.polygon.finish();
    leave(true);
  },
  nothing: finish,
  done: finish,
};

function sizeNib(width) {
  one("#nib").value = width;
  nib.width = one("#nib").valueAsNumber;
}

const keys = listenToKeys(editor, tools.polygon, actions, (change) => sizeNib(nib.width + change));

page.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (!button) return;
  const { tool, topic, action, version } = button.dataset;
  if (tool) useTool(tool);
  if (topic) useClass(Number(topic));
  if (action) actions[action]();
  if (version) restore(version);
  if (button.closest("#shapes")) editor.select(Number(button.value));
});
one("#nib").addEventListener("input", ({ target }) => sizeNib(target.value));
one("#find-class")?.addEventListener("input", ({ target }) => findClass(target.value));
one("#find-class")?.addEventListener("keydown", (event) => {
  if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
  const wanted = event.target.value.toLowerCase();
  const found = [...classes.values()].filter(({ button }) => !button.hidden);
  if (event.key === "Escape") findClass("");
  else if (!found.length) return;
  else if (wanted) (found.find(({ title }) => title.toLowerCase() === wanted) ?? found[0]).button.click();
  event.target.blur();
});

viewport.listen((point, event) => {
  document.activeElement.blur();
  return keys.space ? null : tools[toolName].begin(point, event);
});
stage.addEventListener("pointermove", (event) => tools[toolName].hover?.(viewport.point(event)));
editor.addEventListener("view", show);
editor.addEventListener("edit", () => {
  leaving = false;
  one("#notices").replaceChildren();
  saving.save(editor.drawing);
});
document.addEventListener("outbox:saved", ({ detail: { url, answer } }) => {
  if (url === saving.url && (leaving || !saving.isFollowing(answer.latest))) catchUp();
});
// Another tab may have saved a drawing of its own, or sent this one's.
for (const type of ["focus", "pageshow"]) addEventListener(type, catchUp);
addEventListener("storage", ({ oldValue, newValue }) => !newValue && oldValue?.includes(saving.url) && catchUp());
addEventListener("beforeunload", (event) => tools.polygon.points.length > 2 && event.preventDefault());

one("#notices").replaceChildren();
sizeNib(nib.width);
useTool(toolName);
show();
page.inert = false;
