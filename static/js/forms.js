// What every form does: it asks before a grave step, is sent once, and its choosers name what the page shows.

// Long enough for any answer. A form whose answer was a download, or was stopped, can then be sent again.
const SENDING_MILLISECONDS = 10_000;

const choosers = () => [...document.querySelectorAll("[data-submit-on-change]")].map((part) => part.closest("form"));

document.addEventListener("change", ({ target }) => {
  if (target.closest("[data-submit-on-change]")) target.form?.requestSubmit();
});

/** `{role}` in a question stands for what the form's list of that name has chosen. */
function confirmed({ target: form, submitter }) {
  const question = submitter?.dataset.confirm ?? form.dataset.confirm;
  const chosen = (whole, name) => form.elements[name]?.selectedOptions?.[0].text.toLowerCase() ?? whole;
  return !question || confirm(question.replace(/\{(\w+)\}/g, chosen));
}

// Before the page's own listeners, so that they never hear of a form that is held back.
addEventListener(
  "submit",
  (event) => {
    if (event.target.ariaBusy !== "true" && confirmed(event)) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

addEventListener("submit", ({ target: form, defaultPrevented }) => {
  if (defaultPrevented || !form.matches("[method=post]")) return;
  form.ariaBusy = "true";
  setTimeout(() => (form.ariaBusy = null), SENDING_MILLISECONDS);
});

// After Back, a browser shows the page with the choice that led away from it.
addEventListener("pageshow", ({ persisted }) => {
  for (const form of choosers()) {
    form.autocomplete = "off";
    if (persisted) form.reset();
  }
  for (const form of document.querySelectorAll("form[aria-busy]")) form.ariaBusy = null;
});
