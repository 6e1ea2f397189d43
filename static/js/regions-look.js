// Regions over pictures: the tiles of a gallery, and one image with its sliders.
import { classColour, render } from "./regions-shapes.js";
import { Viewport } from "./regions-viewport.js";
import { notify } from "./requests.js";

const OUTCOMES = ["miss", "false alarm", "duplicate", "hit", "ignored", "unjudged"];
// With more captions than this they hide the picture, so each is shown only under the pointer.
const CAPTIONS = 14;

// Whether captions are too many, or lie on each other.
function crowded(captions) {
  if (captions.length > CAPTIONS) return true;
  const boxes = captions.map((caption) => caption.getBoundingClientRect());
  return boxes.some((a, at) => boxes.slice(0, at).some((b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom));
}

const styleOf = ({ outcome }) => `outcome ${outcome.replace(" ", "-")}`;
const judged = (shape, caption) => render(shape, `${shape.side} ${styleOf(shape)}`, caption);

function closeUp({ shapes: [{ box: [x, y, width, height] }] }) {
  const side = Math.max(width, height, 30) * 1.5;
  return [x + (width - side) / 2, y + (height - side) / 2, side, side];
}

function drawScenes() {
  for (const element of document.querySelectorAll("[data-scene]:empty")) {
    const scene = JSON.parse(element.dataset.scene);
    const { layer } = new Viewport(element, scene, "closeUp" in element.dataset ? closeUp(scene) : undefined);
    for (const shape of scene.shapes.toReversed()) {
      const caption = [shape.name, shape.flag].filter(Boolean).join(" · ");
      layer.append(shape.outcome ? judged(shape) : render(shape, shape.side ?? (shape.flag && "flagged"), caption, classColour(shape.position)));
    }
  }
}

function listed(shape, group) {
  const row = Object.assign(document.createElement("tr"), { className: styleOf(shape), tabIndex: 0 });
  const what = shape.side === "truth" ? { hit: "found", ignored: shape.flag, unjudged: "truth" }[shape.outcome] : null;
  row.insertCell().append(Object.assign(document.createElement("span"), { className: "swatch" }), `${shape.name}: ${what ?? shape.outcome}`);
  for (const value of [shape.side === "truth" ? null : shape.score, shape.iou]) {
    Object.assign(row.insertCell(), { className: "number", textContent: value?.toFixed(2) ?? "" });
  }
  for (const type of ["pointerenter", "focus", "pointerleave", "blur"]) {
    row.addEventListener(type, () => group.classList.toggle("spotlit", type === "pointerenter" || type === "focus"));
  }
  return row;
}

function inspect(stage) {
  const scene = JSON.parse(document.querySelector("#scene").textContent);
  const viewport = new Viewport(stage, scene);
  const sliders = document.querySelector("#sliders");
  let verdicts = null;
  let asking = new AbortController();

  function draw() {
    const side = (key, name) =>
      document.querySelector(`#show-${key}`).checked
        ? scene[key].map((shape, index) => ({ ...shape, side: name, outcome: "unjudged", ...verdicts?.[key][index] }))
        : [];
    const least = sliders?.elements.confidence.valueAsNumber;
    const hidden = [...document.querySelectorAll("[data-outcome]:not(:checked)")].map(({ dataset }) => dataset.outcome);
    const shapes = [...side("truth", "truth"), ...side("detections", "detection").filter(({ score }) => score >= least)]
      .filter(({ outcome }) => !hidden.includes(outcome))
      .sort((a, b) => OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome));
    const groups = shapes.map((shape) => {
      const caption = shape.iou === undefined ? shape.name : `${shape.name} ${shape.outcome} ${shape.iou.toFixed(2)}`;
      return judged(shape, shape.side === "truth" && shape.outcome === "hit" ? "" : caption);
    });
    const areas = new Map(groups.map((group, index) => [group, shapes[index].box[2] * shapes[index].box[3]]));
    viewport.layer.replaceChildren(...groups.toSorted((a, b) => areas.get(b) - areas.get(a)));
    stage.classList.remove("crowded"); // a hidden caption has no size
    stage.classList.toggle("crowded", crowded([...stage.querySelectorAll("text")]));
    document.querySelector("#listing").replaceChildren(...shapes.map((shape, index) => listed(shape, groups[index])));
  }

  async function ask() {
    const query = new URLSearchParams(location.search);
    for (const slider of sliders.querySelectorAll("[type=range]")) {
      query.set(slider.name, slider.value);
      sliders.querySelector(`output[for=${slider.id}]`).value = slider.valueAsNumber.toFixed(2);
    }
    if (!("judged" in sliders.dataset)) return draw();
    asking.abort();
    asking = new AbortController();
    try {
      verdicts = await (await fetch(`${sliders.dataset.outcomes}?${query}`, { signal: asking.signal })).json();
    } catch (error) {
      return error.name === "AbortError" || notify("The server cannot be reached, so the outcomes shown are not current.");
    }
    const ignored = verdicts.truth.filter(({ outcome }) => outcome === "ignored").length;
    document.querySelector("#caption").textContent = `${verdicts.caption}; ${ignored} ignored.`;
    draw();
  }

  // A threshold that was moved stays so for the next run, image or page.
  function keep({ name, value }) {
    const set = (address) => {
      const changed = new URL(address);
      changed.searchParams.set(name, value);
      return changed;
    };
    document.querySelector(".lens").elements[name].value = value;
    for (const link of document.querySelectorAll("[data-keeps-lens], main > .pills a")) link.href = set(link.href);
    history.replaceState(null, "", set(location.href));
  }

  viewport.listen();
  for (const toggle of document.querySelectorAll("#show-truth, #show-detections, [data-outcome]")) toggle.addEventListener("change", draw);
  sliders?.addEventListener("input", ({ target }) => target.type === "range" && ask());
  sliders?.addEventListener("change", ({ target }) => target.type === "range" && keep(target));
  if (sliders) ask();
  else draw();
}

drawScenes();
document.addEventListener("live:updated", drawScenes);
if (document.querySelector("#stage")) inspect(document.querySelector("#stage"));
