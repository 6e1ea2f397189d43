// Adding a text, a sketch or a region of a query, to a topic.
import { onRegion, onSketch } from "./asking-dialogs.js";
import { notify, post } from "./requests.js";

const form = document.querySelector("#ask");

function add(fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  post(form.action, body).then(() => location.reload(), (error) => notify(error.message));
}

onSketch((sketch) => add({ sketch }));
onRegion((region, button) => add({ region, query: button.dataset.query }));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  add({ text: form.elements.text.value });
});
