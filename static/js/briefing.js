// The topic on the screen: its headline, criteria and address. judging/judgments/views.py describes one.
import { settings } from "./grid.js";
import { fitScrolling } from "./question.js";

const element = (id) => document.getElementById(id);

export const firstTopic = { ...JSON.parse(element("topic").textContent), parts: [element("criteria"), element("headline")] };
let shown = firstTopic;

/** Builds its parts ahead of time, so that their pictures are there when it is shown. */
export function prepare(topic) {
  const parts = Object.entries(topic.parts).map(([id, innerHTML]) => Object.assign(document.createElement("div"), { id, innerHTML }));
  for (const part of parts) for (const picture of part.querySelectorAll("img")) picture.loading = "eager";
  return { ...topic, parts };
}

export function showTopic(topic) {
  if (topic === shown) return;
  shown = topic;
  for (const part of topic.parts) element(part.id).replaceWith(part);
  element("headline").classList.add("new");
  fitScrolling();
  Object.assign(settings, { version: topic.version, countsFrom: topic.countsFrom });
  document.title = `${topic.title} · Relevue`;
  element("announcement").textContent = document.querySelector("h1").textContent;
  history.replaceState(null, "", topic.url);
}
