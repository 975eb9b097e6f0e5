// The operator's buttons on a source's card, and the sources that are paused.

import { button, el, part, show } from "./dom.js";
import { sourceName } from "./format.js";
import { ask, attempt, notices, ticked } from "./forms.js";
import * as api from "./settings-api.js";

/** Fires `changed` when the config has been changed. */
export const changes = new EventTarget();

/** @param {Promise<{notes: string[]}>} change */
async function apply(change) {
  show(part("change-notes"), ...notices((await change).notes));
  changes.dispatchEvent(new Event("changed"));
}

/** @param {api.Key} source @param {boolean} isPaused */
export function controls({ skill, instanceId }, isPaused) {
  const key = { skill, instanceId };
  const toggle = () => attempt(part("change-notes"), () => apply(api.pause(key, !isPaused)));
  const remove = () => {
    const purge = el("input", { type: "checkbox" });
    const about = el("p", {}, "Its grants and its stored secrets go too. Nothing changes at the source.");
    const choice = ticked(purge, "Also delete what is indexed. For feeds and chat that may be the only copy.");
    ask(`Remove ${sourceName(key)}?`, "Remove", () => apply(api.remove(key, purge.checked)), about, choice);
  };
  const edit = el(
    "a",
    { class: "button", href: `#add?${new URLSearchParams({ skill, instance: instanceId })}` },
    "Edit",
  );
  const pause = button("", toggle, isPaused ? "Resume" : "Pause");
  return el("div", { class: "actions" }, !isPaused && edit, pause, button("", remove, "Remove"));
}

/** @param {api.Key[]} sources */
export function showPaused(sources) {
  const card = (/** @type {api.Key} */ key) => {
    const top = el(
      "div",
      { class: "top" },
      el("h2", {}, sourceName(key)),
      el("span", { class: "verdict pill info" }, "Paused"),
    );
    return el("article", { class: "card", "aria-label": sourceName(key) }, top, controls(key, true));
  };
  show(part("paused"), ...sources.map(card));
}
