// Keeps a page current. [data-poll] names the URL of its revision; when that moves, the page is fetched
// again and each [data-live] element is replaced by its namesake. "live:updated" is then sent.
import { ask, element, signInLink } from "./requests.js";

const POLL_MILLISECONDS = 700;
const POLL_PATIENCE_MILLISECONDS = 8000;
const REFRESH_PATIENCE_MILLISECONDS = 120_000;
const RETRY_MILLISECONDS = 2000;

let asked = 0;
let shown = 0;

/** Resolves to false when the server did not answer with the page. */
export async function refresh({ unasked = false, signal } = {}) {
  const [address, turn] = [location.href, ++asked];
  const response = await fetch(address, { redirect: "manual", headers: { "X-Live": "1" }, signal });
  if (response.status !== 200) return response.ok;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  // A proxy may answer with a page of its own.
  if (!fresh.body.hasAttribute("data-user")) return false;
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

async function catchUp({ poll: url, revision }) {
  const options = { headers: { Accept: "application/json" }, signal: AbortSignal.timeout(POLL_PATIENCE_MILLISECONDS) };
  const response = await ask(`${url}?since=${encodeURIComponent(revision)}`, options);
  if (response.status === 204) return;
  const refreshed = await refresh({ unasked: true, signal: AbortSignal.timeout(REFRESH_PATIENCE_MILLISECONDS) }).catch(() => false);
  if (refreshed === false) throw new Error("What it shows cannot be fetched.");
}

const warning = element("p", { id: "stale", className: "notice warning", role: "status" });
let currentAt = new Date();
let failures = 0;

function warn(error) {
  const since = currentAt.toLocaleTimeString([], { timeStyle: "short" });
  const advice = error.signedOut ? signInLink() : error.considered ? "" : "Trying again…";
  const text = `This page has not been updated since ${since}. ${error.signedOut ? "You are signed out." : error.message} `;
  if (warning.firstChild?.textContent !== text) warning.replaceChildren(text, advice);
}

async function poll(marker) {
  if (!document.hidden) {
    try {
      await catchUp(marker.dataset);
      [currentAt, failures] = [new Date(), 0];
      warning.replaceChildren();
    } catch (error) {
      // One lost request is not worth a warning.
      if (++failures > 1) warn(error);
    }
  }
  setTimeout(poll, failures > 1 ? RETRY_MILLISECONDS : POLL_MILLISECONDS, marker);
}

const marker = document.querySelector("[data-poll]");
if (marker) {
  document.querySelector("main").before(warning);
  setTimeout(poll, POLL_MILLISECONDS, marker);
}
