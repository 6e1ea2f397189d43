// The dialogs for painting a sketch and choosing a region. The Search page and a topic's page both use them.

const UNDO_STEPS = 30;
const KEY_STEP = 0.03;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const clamped = (share) => Math.min(1, Math.max(0, share));

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-open]")) document.getElementById(target.dataset.open).showModal();
  if (target.matches("[data-close]")) target.closest("dialog").close();
});

/** Calls `start` and `move` with the pointer's place, as shares of the element's width and height. */
function follow(element, start, move) {
  const place = ({ clientX, clientY }) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    return [clamped((clientX - left) / width), clamped((clientY - top) / height)];
  };
  element.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    element.setPointerCapture(event.pointerId);
    start(place(event));
  });
  element.addEventListener("pointermove", (event) => move(place(event), element.hasPointerCapture(event.pointerId)));
}

/** Calls `use` with a PNG file each time a sketch is accepted. The painting stays, to be improved on. */
export function onSketch(use) {
  const form = document.querySelector("#sketch form");
  const canvas = form.querySelector("canvas");
  const paper = canvas.getContext("2d", { willReadFrequently: true });
  const { colour, brush, fill, undo } = form.elements;
  const earlier = [];
  let at = [0.5, 0.5];

  function remember() {
    earlier.push(paper.getImageData(0, 0, canvas.width, canvas.height));
    if (earlier.length > UNDO_STEPS) earlier.shift();
  }

  function cover(paint) {
    paper.fillStyle = paint;
    paper.fillRect(0, 0, canvas.width, canvas.height);
  }

  function move(to, painting) {
    if (painting) {
      Object.assign(paper, { strokeStyle: colour.value, lineWidth: brush.valueAsNumber, lineCap: "round" });
      paper.beginPath();
      paper.moveTo(at[0] * canvas.width, at[1] * canvas.height);
      // A line of no length is not drawn, and a click must leave a dot.
      paper.lineTo(to[0] * canvas.width + 0.01, to[1] * canvas.height);
      paper.stroke();
    }
    at = to;
    const [left, top, width] = [...at, brush.value / canvas.width].map((share) => `${100 * share}%`);
    Object.assign(form.querySelector(".brush").style, { left, top, width });
  }

  function press(place) {
    remember();
    at = place;
    move(at, true);
  }

  cover("#fff");
  move(at, false);
  follow(canvas, press, move);
  canvas.addEventListener("keydown", (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    if (event.shiftKey && !event.repeat) remember();
    move(at.map((share, axis) => clamped(share + KEY_STEP * ARROWS[event.key][axis])), event.shiftKey);
  });
  for (const swatch of form.querySelectorAll(".palette button")) {
    swatch.style.background = swatch.value;
    swatch.addEventListener("click", () => (colour.value = swatch.value));
  }
  fill.addEventListener("click", () => {
    remember();
    cover(colour.value);
  });
  undo.addEventListener("click", () => earlier.length && paper.putImageData(earlier.pop(), 0, 0));
  form.addEventListener("submit", () => canvas.toBlob((blob) => use(new File([blob], "sketch.png"))));
}

/** A [data-crop] button names a picture. Calls `use` with "left,top,right,bottom" and that button. */
export function onRegion(use) {
  const dialog = document.querySelector("#crop");
  const picture = dialog.querySelector("img");
  const edges = [...dialog.querySelectorAll("input")];
  let button, corner;

  function outline() {
    const [left, top, right, bottom] = edges.map((edge) => edge.valueAsNumber);
    dialog.querySelector(".frame").style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
    edges[2].setCustomValidity(right > left && bottom > top ? "" : "The region needs a width and a height.");
  }

  function set(shares) {
    edges.forEach((edge, side) => (edge.value = Math.round(1000 * shares[side]) / 10));
    outline();
  }

  function drag([x, y], held) {
    if (held) set([Math.min(x, corner[0]), Math.min(y, corner[1]), Math.max(x, corner[0]), Math.max(y, corner[1])]);
  }

  follow(picture, (place) => (corner = place), drag);
  dialog.addEventListener("input", outline);
  dialog.addEventListener("submit", () => use(edges.map((edge) => +(edge.value / 100).toFixed(4)).join(), button));
  document.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-crop]")) return;
    button = target;
    picture.src = button.dataset.crop;
    set((button.value || "0.2,0.2,0.8,0.8").split(","));
    dialog.showModal();
  });
}
