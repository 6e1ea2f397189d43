// What every page does.
import "./live.js";
import "./outbox.js";
import { csrfToken, notify } from "./requests.js";

document.addEventListener("htmx:configRequest", ({ detail }) => (detail.headers["X-CSRFToken"] = csrfToken()));
document.addEventListener("htmx:sendError", () => notify("The server cannot be reached."));
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const explained = xhr.getResponseHeader("Content-Type") === "application/json";
  notify(explained ? JSON.parse(xhr.responseText).error : `The server refused (${xhr.status}).`);
});

document.addEventListener("change", ({ target }) => {
  if (target.closest("[data-submit-on-change]")) target.form?.requestSubmit();
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  const copier = target.closest("[data-copy]");
  if (copier) {
    const field = document.getElementById(copier.dataset.copy);
    field.select();
    navigator.clipboard?.writeText(field.value).then(() => (copier.textContent = "Copied"), () => {});
  }
});
