// Keeps a page current. [data-poll] names the URL of its revision; when that moves, the page is fetched
// again and each [data-live] element is replaced by its namesake. "live:updated" is then sent.

const POLL_MILLISECONDS = 700;

let asked = 0;
let shown = 0;

/** Resolves to false when the server did not answer with the page. */
export async function refresh({ unasked = false } = {}) {
  const [address, turn] = [location.href, ++asked];
  const response = await fetch(address, { redirect: "manual", headers: { "X-Live": "1" } });
  if (response.status !== 200) return response.ok;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (address !== location.href || turn < shown) return true;
  shown = turn;
  let complete = true;
  for (const part of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(part.id);
    // What nobody asked to see anew keeps its unsent choices and selected text.
    if (!next || (unasked && next.isEqualNode(part))) continue;
    if (isInUse(part)) complete = false;
    else replace(part, next);
  }
  const revision = fresh.querySelector("[data-poll]")?.dataset.revision;
  if (complete && revision) document.querySelector("[data-poll]").dataset.revision = revision;
  document.dispatchEvent(new Event("live:updated"));
}

function isInUse(part) {
  return part.querySelector(":is(input, textarea, select):focus, :is(a, button, input, label, summary):active, .menu[open]");
}

function replace(part, next) {
  const each = (selector, root) => [...root.querySelectorAll(selector)];
  const focused = each("a, button, summary", part).indexOf(document.activeElement);
  const opened = each("details", part).map((details) => details.open);
  const scrolled = each(".table", part).map((table) => table.scrollLeft);
  // A drawn chart is kept and given the new figure, so that it neither flickers nor loses its zoom.
  for (const chart of each(".chart[id]", part)) {
    const twin = next.querySelector(`#${CSS.escape(chart.id)}`);
    if (!twin) continue;
    chart.dataset.figure = twin.dataset.figure;
    twin.replaceWith(chart);
  }
  part.replaceWith(next);
  each("details", next).forEach((details, at) => (details.open = opened[at] ?? details.open));
  each(".table", next).forEach((table, at) => (table.scrollLeft = scrolled[at] ?? 0));
  each("a, button, summary", next)[focused]?.focus({ preventScroll: true });
}

async function poll(marker) {
  try {
    if (!document.hidden) {
      const since = encodeURIComponent(marker.dataset.revision);
      const response = await fetch(`${marker.dataset.poll}?since=${since}`, { redirect: "manual" });
      if (response.status === 200) await refresh({ unasked: true });
    }
  } catch {
    // The server is away for now; the next poll will tell.
  }
  setTimeout(poll, POLL_MILLISECONDS, marker);
}

const marker = document.querySelector("[data-poll]");
if (marker) setTimeout(poll, POLL_MILLISECONDS, marker);
