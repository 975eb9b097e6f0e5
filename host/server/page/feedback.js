// The two buttons by which a reader says whether a result helped.

import { feedback, wasDropped } from "./api.js";
import { button, el, icon } from "./dom.js";

/** @typedef {import("./api.js").Hit} Hit */

/** @type {string | null} */
let session = null;
/** @type {Map<number, boolean>} */
const verdicts = new Map();

/** @param {string | null} id The session of the results on show, or null if they cannot be judged. */
export function judgeIn(id) {
  session = id;
  verdicts.clear();
}

/** @param {Hit} hit */
export function verdictButtons({ number }) {
  const sessionId = session;
  if (!sessionId) return null;
  const note = el("span", { class: "note", "aria-live": "polite" }, "Did this help?");
  const mark = () => choices.forEach((it, index) => it.setAttribute("aria-pressed", String(verdicts.get(number) === !index)));
  const give = async (/** @type {boolean} */ useful) => {
    try {
      await feedback({ sessionId, [useful ? "useful" : "notUseful"]: [number] });
      if (sessionId === session) verdicts.set(number, useful);
      note.replaceChildren(`It will rank ${useful ? "higher" : "lower"} in searches like this one.`);
      mark();
    } catch (error) {
      if (!wasDropped(error)) note.replaceChildren(`Not recorded: ${error instanceof Error ? error.message : ""}`);
    }
  };
  const choices = [
    button("quiet", () => give(true), icon("yes"), "Useful"),
    button("quiet", () => give(false), icon("no"), "Not useful"),
  ];
  mark();
  return el("div", { class: "feedback" }, ...choices, note);
}
