// Adding a sketch, or a region of a query, to a topic.
import { onRegion, onSketch } from "./asking-dialogs.js";
import { notify, post } from "./requests.js";

function add(fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  post(document.querySelector("#ask").action, body).then(() => location.reload(), (error) => notify(error.message));
}

onSketch((sketch) => add({ sketch }));
onRegion((region, button) => add({ region, query: button.dataset.query }));
