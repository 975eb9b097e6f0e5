// What the views that change settings share: fields, forms and questions.

import { wasDropped } from "./api.js";
import { button, el, failure, notice } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

let fields = 0;

/** @param {string} name @param {HTMLElement} control @param {string} [help] */
export function labelled(name, control, help) {
  control.id = `field-${++fields}`;
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  const words = help?.split("`").map((text, index) => (index % 2 ? el("code", {}, text) : text)) ?? [];
  const hint = help && el("small", { id: `${control.id}-help` }, ...words);
  return el("div", { class: "setting" }, el("label", { for: control.id }, name), control, hint);
}

/** @param {[string, string][]} options Each value and its name. @param {string} chosen */
export const select = (options, chosen) =>
  el("select", {}, ...options.map(([value, name]) => el("option", { value, selected: value === chosen }, name)));

/** @param {HTMLInputElement} box @param {Child[]} words */
export const ticked = (box, ...words) => el("label", { class: "ticked" }, box, el("span", {}, ...words));

/** @param {string[]} notes */
export const notices = (notes) => notes.map((message) => notice({ severity: "info", message }));

/**
 * Runs something that calls the server, and shows its failure in `place`.
 * @param {Element} place @param {() => Promise<unknown>} work
 */
export async function attempt(place, work) {
  place.replaceChildren();
  try {
    await work();
  } catch (error) {
    if (!wasDropped(error)) place.replaceChildren(failure(error));
  }
}

/**
 * A form that shows its own failures, and cannot be sent twice at once.
 * @param {string} action The words on its button. @param {() => Promise<unknown>} submit @param {Child[]} children
 */
export function form(action, submit, ...children) {
  const [problem, send] = [el("div"), el("button", { class: "primary" }, action)];
  const busy = el("progress", { hidden: true, "aria-label": "Working" });
  const root = el("form", { class: "form" }, ...children, problem, el("div", { class: "actions" }, send, busy));
  root.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!busy.hidden) return;
    const setBusy = (/** @type {boolean} */ isBusy) => {
      busy.hidden = !isBusy;
      send.setAttribute("aria-disabled", String(isBusy));
    };
    setBusy(true);
    await attempt(problem, submit);
    setBusy(false);
  });
  return root;
}

/**
 * Asks before a change. It stays open until `act` has succeeded or the person declines.
 * @param {string} question @param {string} action @param {() => Promise<unknown>} act @param {Child[]} details
 */
export function ask(question, action, act, ...details) {
  const dialog = el("dialog", { "aria-label": question });
  const body = form(action, () => act().then(() => dialog.close()), el("h2", {}, question), ...details);
  body.querySelector(".actions")?.append(button("quiet", () => dialog.close(), "Cancel"));
  dialog.append(body);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {string} name @param {string} text Something to paste elsewhere. */
export function copyable(name, text) {
  const box = el("pre", { tabindex: 0, role: "region", "aria-label": name }, text);
  // Without TLS a browser has no clipboard, and the text is selected instead.
  const copy = async () => {
    getSelection()?.selectAllChildren(box);
    await navigator.clipboard?.writeText(text).catch(() => {});
  };
  return el("div", { class: "copyable" }, el("h3", {}, name), button("", copy, "Copy"), box);
}
