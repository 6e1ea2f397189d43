// While the server is busy with large pictures it answers 503, and a browser would never ask again by itself.
const PAUSE_MILLISECONDS = 2000;

document.addEventListener(
  "error",
  async ({ target }) => {
    const attribute = { img: "src", image: "href" }[target.localName];
    const address = attribute && target.getAttribute(attribute);
    if (!address?.startsWith("/") || "askedAgain" in target.dataset) return;
    target.dataset.askedAgain = "";
    let answer;
    do {
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
      if (!target.isConnected || target.getAttribute(attribute) !== address) break;
      answer = await fetch(address).catch(() => null);
    } while (answer?.status === 503);
    if (answer?.ok && target.getAttribute(attribute) === address) target.setAttribute(attribute, address);
    if (answer?.ok) target.addEventListener("load", () => delete target.dataset.askedAgain, { once: true });
  },
  true,
);
