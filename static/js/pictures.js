// While the server is busy with large pictures it answers 503, and a browser would never ask again by itself.
const PAUSE_MILLISECONDS = 2000;

const asking = new WeakSet();

async function askAgain(picture) {
  const attribute = { img: "src", image: "href" }[picture.localName];
  const address = attribute && picture.getAttribute(attribute);
  if (!address?.startsWith("/") || asking.has(picture)) return;
  const isShown = () => picture.isConnected && picture.getAttribute(attribute) === address;
  asking.add(picture);
  picture.addEventListener("load", () => asking.delete(picture), { once: true });
  let answer;
  do {
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
    answer = isShown() && (await fetch(address).catch(() => null));
  } while (answer?.status === 503);
  if (answer?.ok && isShown()) picture.setAttribute(attribute, address);
}

document.addEventListener("error", ({ target }) => askAgain(target), true);
// Those that failed before this script arrived.
for (const picture of document.images) if (picture.complete && !picture.naturalWidth) askAgain(picture);
