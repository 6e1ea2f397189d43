// An engine's form is sent from here, so that the page stays, and the server never has to send a secret back.
import { element, post } from "./requests.js";

const form = document.querySelector("#engine");
const outcome = document.querySelector("#tried");

function say(text, className) {
  outcome.replaceChildren(element("p", { className, textContent: text }));
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  // The form's draft is kept until it is really saved.
  event.stopPropagation();
  form.ariaBusy = "true";
  say(event.submitter.value === "try" ? "Asking the engine…" : "Saving…", "muted");
  try {
    const { html, onward } = await post(location.pathname, new FormData(form, event.submitter));
    if (onward) {
      form.reset();
      return location.assign(onward);
    }
    outcome.innerHTML = html;
  } catch (error) {
    say(error.message, "notice error");
  }
  form.ariaBusy = null;
  outcome.scrollIntoView({ block: "nearest" });
});
