// Where the screen has no room for the criteria beside the pictures, they open over them.
const criteria = document.querySelector("main aside");
const sheet = document.querySelector("#sheet");
const home = criteria.parentElement;

document.addEventListener("click", ({ target }) => {
  if (target === sheet) sheet.close();
  if (!target.closest(".question button")) return;
  sheet.firstElementChild.prepend(criteria);
  sheet.showModal();
});
sheet.addEventListener("close", () => home.prepend(criteria));

// What is scrolled to must not end under the question or the toolbar, whose heights depend on their text.
new ResizeObserver(fitScrolling).observe(document.querySelector(".toolbar"));

export function fitScrolling() {
  const [top, bottom] = [".question", ".toolbar"].map((bar) => document.querySelector(bar).offsetHeight + 8);
  document.querySelector("#grid").style.setProperty("--bars", `${top}px 0 ${bottom}px`);
}
