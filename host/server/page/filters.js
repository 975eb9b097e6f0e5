// The search form: what is chosen in it, what that asks the server, and the facets that it offers.

import { byId, el, part, show, swatch } from "./dom.js";
import { count, shortName, sourceName } from "./format.js";

/** @typedef {[value: string, label: string]} Choice */
/** @typedef {import("./api.js").FacetValue} FacetValue */

export const query = byId("query", HTMLInputElement);
const [from, to, group] = ["from", "to", "group"].map((id) => byId(id, HTMLInputElement));
const chips = part("chips");

/** As the address names them. */
const FILTERS = ["scope", "person", "when", "from", "to", "type"];
const FIELDS = ["q", ...FILTERS, "sort", "group"];

/** @type {Choice[]} */
const PAST_DAYS = [
  ["1", "Past 24 hours"],
  ["7", "Past week"],
  ["31", "Past month"],
  ["365", "Past year"],
];

/** The choice of sender that leads to the search field, where any name is completed. */
const SOMEONE = "?";

/** @type {Record<string, string>} */
let chosen = {};
let offered = "";

/** @param {URLSearchParams} parameters */
export function restore(parameters) {
  chosen = Object.fromEntries(FIELDS.map((name) => [name, parameters.get(name) ?? ""]));
  if (query.value !== chosen.q) query.value = chosen.q;
  from.value = chosen.from;
  to.value = chosen.to;
  group.checked = chosen.group !== "off";
  for (const radio of chips.querySelectorAll("input")) radio.checked = radio.value === chosen.scope;
  showChoices();
}

export const saved = () => new URLSearchParams(Object.entries(chosen).filter(([, value]) => value));

export const isNarrowed = () => FILTERS.some((name) => chosen[name]);

export const withoutFilters = () => new URLSearchParams([...saved()].filter(([name]) => !FILTERS.includes(name)));

/** @param {EventTarget | null} field Takes in a change to it. */
export function choose(field) {
  if (!(field instanceof HTMLInputElement || field instanceof HTMLSelectElement)) return;
  if (field.name === "person" && field.value === SOMEONE) {
    chosen.person = field.value = "";
    chosen.q = query.value = `${query.value.trim()} from:`.trim();
    query.focus();
  } else if (field === group) {
    chosen.group = group.checked ? "" : "off";
  } else {
    chosen[field.name] = field.value;
  }
  if (chosen.when !== "range") chosen.from = chosen.to = from.value = to.value = "";
  showChoices();
}

/** @returns {import("./api.js").Request} Without words, it lists all documents. */
export function request() {
  if (chosen.from && chosen.to && chosen.from > chosen.to) {
    throw new Error("the From date is after the To date; change one of them");
  }
  // The filters go first, since the last word is the one that is still being typed.
  const conditions = [chosen.person, chosen.type, ...dates()].filter(Boolean);
  // An operator that still lacks its name would be searched for as a word.
  const words = chosen.q.replace(/(^|\s)-?(from|to|cc|with):$/i, "$1");
  return {
    query: [...conditions, words].join(" "),
    prefix: true,
    scope: chosen.scope || undefined,
    sort: chosen.sort || (words.trim() ? undefined : "newest"),
    group: group.checked ? "thread" : undefined,
  };
}

function dates() {
  const { when } = chosen;
  // A year is the server's, as in its counts. The rest are instants, because it may be in another time zone.
  if (/^\d{4}$/.test(when)) return [`after:${when} before:${Number(when) + 1}`];
  const bound = (/** @type {string} */ operator, /** @type {number} */ time) =>
    Number.isNaN(time) ? "" : `${operator}:${new Date(time).toISOString()}`;
  if (PAST_DAYS.some(([days]) => days === when)) return [bound("after", Date.now() - Number(when) * 86_400_000)];
  return [
    from.value && bound("after", Date.parse(`${from.value}T00:00`)),
    to.value && bound("before", Date.parse(`${to.value}T24:00`)),
  ];
}

/** @param {import("./api.js").Source[]} sources */
export function offerSources(sources) {
  const scopes = JSON.stringify(sources.map((source) => source.scope));
  if (scopes === offered) return;
  offered = scopes;
  const radio = (/** @type {string} */ value) =>
    el("input", { type: "radio", name: "scope", value, checked: value === chosen.scope });
  const chip = (/** @type {import("./api.js").Source} */ it) =>
    el(
      "label",
      {},
      radio(it.scope),
      swatch(it),
      sourceName(it),
      el("small", { "data-source": `${it.skill}/${it.instanceId}` }),
    );
  chips.replaceChildren(el("label", {}, radio(""), "All"), ...sources.map(chip));
}

/** Each facet's field. */
const FACETS = /** @type {const} */ ([
  ["source", "scope"],
  ["person", "person"],
  ["year", "when"],
  ["type", "type"],
]);

/** Each facet's values, and the rest of the form when they came. @type {Map<string, {rest: string, values: FacetValue[]}>} */
const facets = new Map();

/** @param {import("./api.js").Facets | null} latest Those of the results on show, or null to forget all. */
export function offerFacets(latest) {
  for (const [facet, field] of FACETS) {
    const rest = JSON.stringify({ ...chosen, [field]: "", sort: "", group: "" });
    // Choosing one value narrows its own facet to it, but the others should stay a choice away.
    if (latest && chosen[field] && facets.get(facet)?.rest === rest) continue;
    facets.set(facet, { rest, values: latest?.[facet] ?? [] });
  }
  showChoices();
}

function showChoices() {
  const [source, person, year, type] = FACETS.map(([facet]) => facets.get(facet)?.values ?? []);
  for (const tally of chips.querySelectorAll("small")) {
    const found = source.find(({ value }) => value === tally.dataset.source);
    show(tally, found && count(found.count));
  }
  /** @type {(value: string, label: string, documents: number) => Choice} */
  const choice = (value, label, documents) => [value, `${label} (${count(documents)})`];
  const senders = person.map((it) => choice(it.filter, shortName(it.value), it.count));
  const years = year.map((it) => choice(it.value, it.value, it.count));
  const types = type.map((it) => choice(it.filter, it.value.toUpperCase(), it.count));
  offer("person", [["", "Anyone"], ...senders, [SOMEONE, "Someone else…"]]);
  offer("when", [["", "Any time"], ...PAST_DAYS, ["range", "Between…"], ...years]);
  offer("type", [["", "Any type"], ["has:attachment", "With attachment"], ...types]);
  offer("sort", [
    ["", chosen.q.trim() ? "Best match" : "Most recent"],
    ["newest", "Newest"],
    ["oldest", "Oldest"],
  ]);
  part("range").hidden = chosen.when !== "range";
}

/** @param {string} name @param {Choice[]} choices What is chosen stays among them, even if it finds nothing. */
function offer(name, choices) {
  const [select, value] = [byId(name, HTMLSelectElement), chosen[name]];
  if (!choices.some(([known]) => known === value)) choices.push([value, value.replace(/^\w+:|"/g, "")]);
  show(select, ...choices.map(([value, label]) => el("option", { value }, label)));
  select.value = value;
  select.classList.toggle("chosen", value !== "");
}

restore(new URLSearchParams());
