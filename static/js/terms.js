// Shows a term's explanation beside it. One popover serves all terms, and lies outside the parts that a live
// page swaps. The downloaded report holds this script too, so it imports nothing.
const MARGIN = 8;

const [box, heading, text, link] = ["div", "strong", "p", "a"].map((name) => document.createElement(name));
Object.assign(box, { id: "explanation", popover: "auto", role: "dialog", tabIndex: -1 });
link.textContent = "Glossary";
const { glossary } = document.body.dataset;
box.append(heading, text, ...(glossary ? [link] : []));
document.body.append(box);

let opener;

function explain(term) {
  opener = term;
  box.ariaLabel = heading.textContent = term.dataset.name;
  text.textContent = term.dataset.explanation;
  link.href = `${glossary}#${term.dataset.term}`;
  box.showPopover({ source: term });
  const word = term.getBoundingClientRect();
  const left = Math.min(word.left, document.documentElement.clientWidth - box.offsetWidth - MARGIN);
  const [above, below] = [word.top - MARGIN - box.offsetHeight, word.bottom + MARGIN];
  const top = below + box.offsetHeight > innerHeight && above > 0 ? above : below;
  box.style.inset = `${top + scrollY}px auto auto ${Math.max(left, MARGIN) + scrollX}px`;
  box.focus({ preventScroll: true });
}

document.addEventListener("click", (event) => {
  const term = event.target.closest(".term");
  if (!term) return;
  event.preventDefault();
  const again = term === opener && box.matches(":popover-open");
  box.togglePopover(false);
  if (!again) explain(term);
});
