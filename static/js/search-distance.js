// The Search page's distance and tolerance, which become part of the method's spelling.
import { setMethod } from "./search.js";

document.addEventListener("change", ({ target }) => {
  const fields = target.closest("#distance-choice [data-descriptor]");
  if (!fields || !target.reportValidity()) return;
  const [distance, tolerance] = ["#distance", "#tolerance"].map((id) => fields.querySelector(id).value);
  target.blur();
  setMethod(fields.dataset.descriptor + (distance && `@${distance}${tolerance && `~${tolerance}`}`));
});
