// Asking the Search page by a sketch, a region or a web address.
import { onRegion, onSketch } from "./asking-dialogs.js";
import { post } from "./requests.js";
import { ask, askByFiles, update } from "./search.js";

onRegion((region) => update((params) => params.set("region", region)));

onSketch((file) => askByFiles([file], { key: "sketch" }));

const address = document.querySelector("#address");
address.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  event.preventDefault();
  submitter.disabled = true;
  let problem = "";
  try {
    ask("picture", [(await post(form.dataset.fetch, new FormData(form))).picture]);
    address.close();
  } catch (error) {
    problem = error.message;
  }
  form.querySelector(".error-text").textContent = problem;
  submitter.disabled = false;
});
