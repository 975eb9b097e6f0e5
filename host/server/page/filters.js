// The search form: what it asks the server, and how it is kept in the address.

import { byId, el, part, swatch } from "./dom.js";
import { sourceName } from "./format.js";

export const query = byId("query", HTMLInputElement);
const when = byId("when", HTMLSelectElement);
const [from, to] = [byId("from", HTMLInputElement), byId("to", HTMLInputElement)];
const chips = part("chips");
const fields = { q: query, when, from, to };

let scope = "";
let offered = "";

chips.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement) scope = target.value;
});

/** @param {import("./api.js").Source[]} sources */
export function offerSources(sources) {
  const scopes = JSON.stringify(sources.map((source) => source.scope));
  if (scopes === offered) return;
  offered = scopes;
  const chip = (/** @type {string} */ value, /** @type {import("./dom.js").Child[]} */ ...label) =>
    el("label", {}, el("input", { type: "radio", name: "scope", value, checked: value === scope }), ...label);
  chips.replaceChildren(chip("", "All"), ...sources.map((it) => chip(it.scope, swatch(it), sourceName(it))));
}

/** @param {URLSearchParams} saved */
export function restore(saved) {
  for (const [name, field] of Object.entries(fields)) field.value = saved.get(name) ?? "";
  scope = saved.get("scope") ?? "";
  for (const radio of chips.querySelectorAll("input")) radio.checked = radio.value === scope;
}

export function saved() {
  const entries = [...Object.entries(fields).map(([name, field]) => [name, field.value]), ["scope", scope]];
  return new URLSearchParams(entries.filter(([, value]) => value));
}

export const isNarrowed = () => Boolean(scope || when.value);

/** What to ask the server. Without words, that is the newest documents. */
export function request() {
  part("range").hidden = when.value !== "range";
  const words = query.value.trim();
  // The dates go first, since the last word is the one that is still being typed.
  const narrowed = [...dates(), query.value].join(" ");
  const asked = words ? { query: narrowed, prefix: true } : { query: `after:1000 ${narrowed}` };
  return { ...asked, scope: scope || undefined };
}

/** As instants, because the server may be in another time zone. */
function dates() {
  if (!when.value) return [];
  if (when.value !== "range") return [`after:${new Date(Date.now() - Number(when.value) * 86_400_000).toISOString()}`];
  const bound = (/** @type {string} */ operator, /** @type {string} */ time) =>
    Number.isNaN(Date.parse(time)) ? [] : [`${operator}:${new Date(time).toISOString()}`];
  return [
    ...(from.value ? bound("after", `${from.value}T00:00`) : []),
    ...(to.value ? bound("before", `${to.value}T24:00`) : []),
  ];
}
