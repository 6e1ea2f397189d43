// Says what has become of a person's marks: in the page's [data-save-state], or else in a corner.
import { element, signInLink } from "./requests.js";

const count = (number) => `${number} mark${number === 1 ? "" : "s"}`;
const button = (textContent, onclick) => element("button", { type: "button", className: "small", textContent, onclick });

function problems({ waiting, trouble, reasons, fragile, overtaken, outdated }, actions) {
  const parts = [];
  if (waiting && trouble) {
    const kept = fragile ? "and the browser's storage is full: keep this page open" : "and kept in this browser";
    parts.push(`${count(waiting)} not saved yet, ${kept}. `, trouble.signedOut ? signInLink() : trouble.message, " ");
  }
  if (reasons.length) {
    const discard = () => confirm(`Discard ${count(reasons.length)} for good?`) && actions.discard();
    parts.push(`${count(reasons.length)} could not be saved. ${reasons[0]} `, button("Try again", actions.retry), " ", button("Discard", discard), " ");
  }
  if (overtaken) parts.push(`${count(overtaken)} not used: a verdict given in another tab or browser stands. `);
  if (outdated) parts.push(`${count(outdated)} not counted: the topic has been sent back for judging. Reload to read its criteria. `);
  if (overtaken || outdated) parts.push(button("OK", actions.dismiss));
  return parts;
}

export function showSaveState(state, actions) {
  const own = document.querySelector("[data-save-state]");
  const place = own ?? document.querySelector("#unsent");
  const parts = problems(state, actions);
  document.body.toggleAttribute("data-stalled", parts.length > 0);
  if (own && !parts.length) parts.push(state.waiting ? "Saving…" : "✓ All saved");
  // Left alone while it says the same, so that a button keeps the focus and nothing is read out twice.
  if (parts.map((part) => part.textContent ?? part).join("") !== place.textContent) place.replaceChildren(...parts);
}
