// Keeps what was typed into a form until the server has taken it: through a refusal, a reload, a link or Back.
// Drafts live as long as the tab. A field or form with autocomplete="off" keeps none.

const user = document.body.dataset.user;
const KEY = `relevue-drafts:${user}`;
const SENT = "relevue-sent-form";
const NEVER_KEPT = ["hidden", "password", "file", "submit", "button", "fieldset", "output"];

const read = () => JSON.parse(sessionStorage.getItem(KEY) ?? "{}");
const isTicked = (field) => ["checkbox", "radio"].includes(field.type);
const nameOf = (field) => (isTicked(field) ? `${field.name}=${field.value}` : field.name);
const valueOf = (field) => (isTicked(field) ? field.checked : field.value);

function servedValue(field) {
  if (field.options) return ([...field.options].find((option) => option.defaultSelected) ?? field.options[0])?.value;
  return isTicked(field) ? field.defaultChecked : field.defaultValue;
}

function fieldsOf(form) {
  if (!user || !form?.matches("[method=post]:not([autocomplete=off])")) return [];
  return [...form.elements].filter((field) => field.name && field.autocomplete !== "off" && !NEVER_KEPT.includes(field.type));
}

/** Forms of one address differ in their fields, or in the row that their hidden fields name. */
function idOf(form) {
  const hidden = form.querySelectorAll("[type=hidden]:not([name=csrfmiddlewaretoken], [name^=initial-])");
  const names = new Set(fieldsOf(form).map((field) => field.name));
  return JSON.stringify([form.getAttribute("action") ?? location.pathname, ...names, ...[...hidden].map((field) => field.value)]);
}

function store(id, draft) {
  sessionStorage.setItem(KEY, JSON.stringify({ ...read(), [id]: draft }));
}

function keep(form) {
  const changed = fieldsOf(form).filter((field) => valueOf(field) !== servedValue(field));
  store(idOf(form), changed.length ? Object.fromEntries(changed.map((field) => [nameOf(field), valueOf(field)])) : undefined);
}

function restore(form, draft) {
  const typed = fieldsOf(form).filter((field) => nameOf(field) in draft && draft[nameOf(field)] !== servedValue(field));
  for (const field of typed) {
    field[isTicked(field) ? "checked" : "value"] = draft[nameOf(field)];
    field.closest("details")?.toggleAttribute("open", true);
  }
  if (!typed.length || form.querySelector(".draft")) return;
  const note = Object.assign(document.createElement("p"), { className: "hint draft", textContent: "What you entered here is not saved yet. " });
  note.append(Object.assign(document.createElement("button"), { type: "reset", className: "small", textContent: "Discard it" }));
  form.append(note);
}

function restoreAll() {
  const drafts = read();
  for (const form of document.forms) if (fieldsOf(form).length && drafts[idOf(form)]) restore(form, drafts[idOf(form)]);
}

/** The page that follows a form tells whether it was taken. Back from a proxy's error page tells nothing. */
function settleSentForm() {
  const sent = sessionStorage.getItem(SENT);
  const cameBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
  if (sent && user && !cameBack && !document.querySelector("#notices .error, [data-refusal]")) store(sent, undefined);
  sessionStorage.removeItem(SENT);
}

document.addEventListener("input", ({ target }) => {
  if (!fieldsOf(target.form).length) return;
  sessionStorage.removeItem(SENT);
  keep(target.form);
});
document.addEventListener("submit", ({ target }) => sessionStorage.setItem(SENT, idOf(target)));
document.addEventListener("reset", ({ target }) => {
  store(idOf(target), undefined);
  target.querySelector(".draft")?.remove();
});
document.addEventListener("live:updated", restoreAll);
addEventListener("pageshow", ({ persisted }) => persisted && sessionStorage.removeItem(SENT));

settleSentForm();
restoreAll();
