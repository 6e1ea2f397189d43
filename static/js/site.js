// What every page does.
import "./drafts.js";
import "./forms.js";
import "./live.js";
import "./outbox.js";
import "./pictures.js";

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  const copier = target.closest("[data-copy]");
  if (copier) {
    const field = document.getElementById(copier.dataset.copy);
    field.select();
    navigator.clipboard?.writeText(field.value).then(() => (copier.textContent = "Copied"), () => {});
  }
});
