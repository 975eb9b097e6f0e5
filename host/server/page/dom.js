// Building elements. A string only ever becomes a text node, so indexed text cannot become markup.

import { Interruption, session } from "./api.js";
import { sentence, sourceName } from "./format.js";

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * @template {Element} E
 * @param {E} element @param {Attributes} attributes @param {Child[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes} attributes @param {Child[]} children
 */
export const el = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

/** @param {string} name A symbol of icons.svg. */
export function icon(name) {
  const svg = (/** @type {string} */ tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const use = filled(svg("use"), { href: `page/icons.svg#${name}` }, []);
  return filled(svg("svg"), { class: "icon", "aria-hidden": "true" }, [use]);
}

/** @param {string} style @param {() => void} action @param {Child[]} children */
export function button(style, action, ...children) {
  const element = el("button", { type: "button", class: style }, ...children);
  element.addEventListener("click", action);
  return element;
}

/**
 * An element of index.html.
 * @template {HTMLElement} E
 * @param {string} id @param {new () => E} kind
 */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page has no #${id}`);
  return element;
}

/** @param {string} id */
export const part = (id) => byId(id, HTMLElement);

/**
 * Replaces an element's children unless they are the same, so that polling keeps selections and focus.
 * @param {Element} parent @param {Child[]} children
 */
export function show(parent, ...children) {
  const next = filled(el("div"), {}, children);
  const isSame = (/** @type {Node} */ child, /** @type {number} */ index) =>
    child.isEqualNode(parent.childNodes[index]);
  if (next.childNodes.length !== parent.childNodes.length || ![...next.childNodes].every(isSame)) {
    parent.replaceChildren(...next.childNodes);
  }
}

/** @param {Pick<import("./api.js").Diagnostic, "severity" | "message" | "skill" | "instanceId">} diagnostic */
export function notice({ severity, message, skill, instanceId }) {
  const about = skill && instanceId && el("b", {}, `${sourceName({ skill, instanceId })}: `);
  const words = sentence(message)
    .split("`")
    .map((text, index) => (index % 2 ? el("code", {}, text) : text));
  return el("p", { class: `notice ${severity}` }, icon("alert"), el("span", {}, about, ...words));
}

/**
 * The notice of a failed call. If the cause may pass, the notice goes when the server answers again.
 * @param {unknown} error @param {() => void} [retry] What to do then, if the notice is still on show.
 */
export function failure(error, retry) {
  const element = notice({ severity: "error", message: error instanceof Error ? error.message : "" });
  const recover = () => {
    if (!element.isConnected) return;
    element.remove();
    retry?.();
  };
  if (error instanceof Interruption) session.addEventListener("answered", recover, { once: true });
  element.setAttribute("role", "alert");
  return element;
}

/** @type {string[]} */
const hues = [];

/** @param {{skill: string, instanceId: string}} source A dot in the colour that it has everywhere on the page. */
export function swatch({ skill, instanceId }) {
  const name = `${skill}/${instanceId}`;
  if (!hues.includes(name)) hues.push(name);
  return el("span", { class: `swatch hue-${hues.indexOf(name) % 8}`, "aria-hidden": "true" });
}
