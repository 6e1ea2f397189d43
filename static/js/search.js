// The Search page. Its address is its whole state: a control changes a parameter, and the page follows.
import { refresh } from "./live.js";
import { notify, post, randomId } from "./requests.js";

const form = document.querySelector("#search");
const page = document.querySelector(".search");
const WEIGHT = "weight.";
const sliders = () => [...form.querySelectorAll(`[name^="${WEIGHT}"]`)];

let fetching = false;
// Rises whenever the query is replaced, so that an upload can tell that it has been overtaken.
let queryNumber = 0;
// The last address whose method the server took.
let accepted;

/** Stays the same while a query is edited, reloaded or returned to, and changes when another replaces it. */
export const queryId = () => history.state?.query;
if (!queryId()) history.replaceState({ query: randomId() }, "");

/** Edits the address's parameters and shows the outcome. A `passing` change is not a step in the history. */
export function update(edit, { passing = false, query = queryId() } = {}) {
  const params = new URLSearchParams(location.search);
  edit(params);
  go(`${location.pathname}?${params}`, query, passing);
}

/** Searches by other examples: `key` is "image", "picture" or "sketch". */
export function ask(key, values, { add = false } = {}) {
  if (!add) queryNumber += 1;
  // A part that holds the focused field is not redrawn, and would go on describing the old query.
  form.querySelector(":is(input, select):focus")?.blur();
  update((params) => {
    // A region was drawn on one picture, and means nothing on another.
    params.delete("region");
    if (!add) form.dataset.queryKeys.split(" ").forEach((name) => params.delete(name));
    for (const value of values) if (!params.has(key, value)) params.append(key, value);
    // A sketch has a method of its own, which goes when the sketch does.
    if (key === "sketch") dropMethod(params);
  }, add ? {} : { query: randomId() });
}

export async function askByFiles(files, { add = false, key = "picture" } = {}) {
  const number = add ? queryNumber : ++queryNumber;
  const body = new FormData();
  for (const file of files) body.append("files", file);
  page.ariaBusy = true;
  try {
    const { pictures } = await post(form.dataset.upload, body);
    if (number === queryNumber) ask(key, pictures, { add });
  } catch (error) {
    notify(error.message);
  } finally {
    page.ariaBusy = fetching;
  }
}

function go(address, query, passing = false) {
  history[passing ? "replaceState" : "pushState"]({ query }, "", address);
  document.querySelector("#notices").replaceChildren();
  show();
}

// One request at a time, so that dragging a slider never queues searches that nobody will see.
async function show() {
  if (fetching) return;
  fetching = page.ariaBusy = true;
  try {
    for (let shown; shown !== location.href; ) {
      shown = location.href;
      if ((await refresh()) === false) return location.reload();
    }
  } catch {
    notify("The server cannot be reached.");
  } finally {
    fetching = page.ariaBusy = false;
  }
  await dropRefusedMethod();
}

/** A mistyped method would spoil every later search. It goes back into its field, with the reason. */
async function dropRefusedMethod() {
  const refusal = document.querySelector("[data-method-refused]");
  if (!refusal) return void (accepted = location.href);
  const params = new URLSearchParams(location.search);
  const typed = [params.get("method"), params.get("rerank")].filter(Boolean).join("/");
  dropMethod(params);
  refusal.remove();
  history.replaceState(history.state, "", accepted ?? `${location.pathname}?${params}`);
  accepted = null;
  await show();
  form.elements.rerank.value = form.querySelector("[data-spelling]").value.split("/")[1] ?? "";
  form.querySelector("[data-spelling]").value = typed;
  form.querySelector("#spelling").open = true;
  notify(refusal.textContent);
}

function dropMethod(params) {
  dropWeights(params);
  for (const key of ["method", "rerank", "radius"]) params.delete(key);
  form.elements.rerank.value = "";
}

function dropWeights(params) {
  for (const key of [...params.keys()]) if (key.startsWith(WEIGHT)) params.delete(key);
}

function keepWeights(params) {
  for (const slider of sliders()) params.set(slider.name, slider.value);
}

export function setMethod(text) {
  const [blend, rerank] = text.split("/");
  if (rerank !== undefined) form.elements.rerank.value = rerank.trim();
  update((params) => {
    dropWeights(params);
    params.delete("radius");
    params.set("method", blend);
    if (rerank !== undefined) params.set("rerank", rerank);
  });
}

let settling;
let dragging = false;

function moveWeight(finished) {
  const total = sliders().reduce((sum, slider) => sum + slider.valueAsNumber, 0);
  for (const slider of sliders()) slider.nextElementSibling.textContent = `${Math.round((100 * slider.valueAsNumber) / (total || 1))}%`;
  clearTimeout(settling);
  settling = setTimeout(() => {
    update(keepWeights, { passing: dragging });
    dragging = !finished;
  }, finished ? 0 : 60);
}

function changed(control) {
  if (control.matches("[data-choose]")) {
    control.blur();
    if (control.files.length) askByFiles([...control.files], { add: control.dataset.choose === "add" });
    control.value = "";
  } else if (control.matches("[data-blend]")) {
    const mean = sliders().reduce((sum, slider) => sum + slider.valueAsNumber, 0) / sliders().length;
    control.blur();
    update((params) => {
      keepWeights(params);
      params.set(WEIGHT + control.value, Math.max(1, Math.round(mean)));
    });
  } else if (control.matches("[data-spelling]")) {
    control.blur();
    setMethod(control.value.includes("/") ? control.value : `${control.value}/`);
  } else if (control.name === "method") {
    setMethod(control.value);
  } else if (control.name.startsWith(WEIGHT)) {
    moveWeight(true);
  } else if (control.name && control.reportValidity()) {
    update((params) => {
      params.delete(control.name);
      for (const value of new FormData(form).getAll(control.name)) {
        if (value || control.name === "rerank") params.append(control.name, value);
      }
    });
  }
}

document.addEventListener("change", ({ target }) => target.form === form && changed(target));
form.addEventListener("input", ({ target }) => target.name?.startsWith(WEIGHT) && moveWeight(false));
form.addEventListener("submit", (event) => event.preventDefault());

page.addEventListener("click", (event) => {
  const control = event.target.closest("a[data-search], [data-add], [data-remove], [data-reset-weights]");
  if (!control || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const { add, remove } = control.dataset;
  if (add) ask("image", [add], { add: true });
  else if (remove) update((params) => params.delete(remove, control.value));
  else if (!control.href) update(dropWeights);
  else {
    queryNumber += 1;
    control.blur();
    go(control.href, control.closest(".tile") ? randomId() : queryId());
    scrollTo({ top: 0 });
  }
});

document.addEventListener("paste", ({ clipboardData: { files } }) => files.length && askByFiles([...files]));
document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
document.addEventListener("drop", (event) => {
  document.body.classList.remove("dropping");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  askByFiles([...event.dataTransfer.files]);
});
addEventListener("popstate", () => location.reload());
dropRefusedMethod();
