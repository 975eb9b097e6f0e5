// What a search found: a row for each hit, and what there is to say when it is little or nothing.

import { button, el, part, show, swatch } from "./dom.js";
import { isNarrowed, query, saved, withoutFilters } from "./filters.js";
import { counted, day, origin, shortName, title, written } from "./format.js";
import { styleOf } from "./layout.js";
import { marked, passage } from "./matches.js";

/** The marks of Markdown and of quotation, which only get in the way on one line. */
const MARKS = /\*\*|`+|!?\[\[([^\]|]*\|)?|\]\]|\]\([^\s)]*\)?|(?<=^|[\s…])(#{1,6}|>+|- \[.\]|\|( ?:?-+:? ?\|)+) /g;

/** @param {import("./api.js").Hit} hit @param {RegExp | null} words */
export function row(hit, words) {
  const date =
    hit.createdAt && el("time", { datetime: hit.createdAt, title: written(hit.createdAt) }, day(hit.createdAt));
  const badges = [
    hit.matchedBy === "meaning" && "by meaning",
    hit.threadSize > 1 && counted(hit.threadSize, "message"),
  ];
  const tags = badges.map((badge) => badge && el("small", { class: "badge" }, badge));
  const name = el("b", { dir: "auto" }, ...marked(title(hit), words));
  const isCode = styleOf(hit, hit.location) === "code";
  // The word joiner keeps the leading ellipsis from getting a line to itself.
  const tidy = (/** @type {string} */ piece) => (isCode ? piece : piece.replace(MARKS, "")).replace(/^…/, "…\u2060");
  const text = passage(hit).map((piece) => (typeof piece === "string" ? tidy(piece) : piece));
  const sender = hit.authors[0] && el("span", { class: "sender" }, shortName(hit.authors[0]));
  const { file, label = "" } = hit.location ?? {};
  const where = file === hit.title ? label.slice(file.length + 2) : label;
  const place = where && el("span", {}, where);
  return el(
    "button",
    { type: "button", class: "hit", tabindex: -1 },
    el("span", { class: "line" }, name, date),
    el("span", { class: "passage", dir: "auto" }, ...text),
    el("span", { class: "origin" }, swatch(hit), sender, el("span", {}, origin(hit)), place, ...tags),
  );
}

/** @param {import("./api.js").Found} found @param {string} asked The query as it was sent, after the filters. */
export function explain({ total, results, suggestion }, asked) {
  const link = (/** @type {URLSearchParams} */ search, /** @type {string} */ label) =>
    el("a", { href: `#search?${search}` }, label);
  const corrected = suggestion?.slice(Math.max(asked.lastIndexOf(query.value.trim()), 0)).trim();
  const respelt = saved();
  respelt.set("q", corrected ?? "");
  const offer = corrected && el("p", {}, "Did you mean ", link(respelt, corrected), "?");
  if (total > 0) return show(part("nothing"), offer);

  const hasWords = query.value.split(/\s+/).some((word) => word && !/^-|^\w+:/.test(word));
  let [headline, advice] = ["Nothing here yet", "Documents appear as their sources are refreshed."];
  if (hasWords) [headline, advice] = ["No document has these words", "Try other words, or fewer."];
  else if (query.value.trim() || isNarrowed()) [headline, advice] = ["No document matches", "Try fewer conditions."];
  if (results.length) advice = "The results below are only near in meaning.";
  const widen = isNarrowed() && el("p", {}, "Filters are on. ", link(withoutFilters(), "Search without them"));
  show(
    part("nothing"),
    el("h2", {}, headline),
    offer,
    widen,
    (results.length > 0 || !(offer || widen)) && el("p", {}, advice),
  );
}

/** @param {(() => void) | null} update What brings the results up to date, if they are not. */
export function offerUpdate(update) {
  const words = update && el("span", {}, "Your sources have changed. ", button("link", update, "Update the results"));
  show(part("stale"), words && el("p", { class: "notice busy" }, words));
}
