// The two buttons by which a reader says whether a result helped.

import { feedback, wasDropped } from "./api.js";
import { button, el, failure, icon } from "./dom.js";

/** @typedef {import("./api.js").Hit} Hit */

/** Each page of results has its own session, in which its hits are numbered from 1. @type {WeakMap<Hit, string>} */
const sessions = new WeakMap();
/** @type {WeakMap<Hit, boolean>} */
const verdicts = new WeakMap();

/** @param {import("./api.js").Found} page */
export function allowFeedback({ results, sessionId }) {
  if (sessionId) for (const hit of results) sessions.set(hit, sessionId);
}

/** @param {Hit} hit */
export function verdictButtons(hit) {
  const sessionId = sessions.get(hit);
  if (!sessionId) return null;
  const note = el("div", { class: "note", "aria-live": "polite" }, "Did this help?");
  const mark = () =>
    choices.forEach((it, index) => it.setAttribute("aria-pressed", String(verdicts.get(hit) === !index)));
  const give = async (/** @type {boolean} */ useful) => {
    try {
      await feedback({ sessionId, [useful ? "useful" : "notUseful"]: [hit.number] });
      verdicts.set(hit, useful);
      note.replaceChildren(`It will rank ${useful ? "higher" : "lower"} in searches like this one.`);
      mark();
    } catch (error) {
      if (!wasDropped(error)) note.replaceChildren(failure(error));
    }
  };
  const choices = [
    button("quiet", () => give(true), icon("yes"), "Useful"),
    button("quiet", () => give(false), icon("no"), "Not useful"),
  ];
  mark();
  return el("div", { class: "feedback" }, ...choices, note);
}
