// What every page does.
import "./live.js";
import "./outbox.js";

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
