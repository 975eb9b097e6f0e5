// The reader: one whole document, opened at the place that matched.

import { wasDropped, wholeDocument } from "./api.js";
import { button, el, failure, icon, part, swatch } from "./dom.js";
import { places, sourceName, written } from "./format.js";
import { verdictButtons } from "./feedback.js";
import { marked, prose, safeLink } from "./text.js";

/** @typedef {import("./api.js").Hit} Hit */

/** A browser stalls on megabytes of text, so a long document comes in parts of this many characters. */
const PART = 60_000;

const reader = part("reader");
let loading = new AbortController();

/** @param {Hit} hit @param {RegExp | null} words @param {() => void} goBack */
export async function read(hit, words, goBack) {
  loading.abort();
  loading = new AbortController();
  let body;
  try {
    body = text((await wholeDocument(hit, loading.signal)).content, hit.content, words);
  } catch (error) {
    if (wasDropped(error)) return;
    body = failure(error);
  }
  const back = button("quiet back", goBack, icon("back"), "Results");
  const trail = el("span", { class: "origin" }, swatch(hit), origin(hit));
  const toolbar = el("div", { class: "toolbar" }, back, trail, ...actions(hit));
  const sheet = el("div", { class: "sheet" }, heading(hit, words), verdictButtons(hit), body, details(hit));
  reader.replaceChildren(toolbar, sheet);
  part("primer").hidden = true;
  reader.hidden = false;
  reader.scrollTop = 0;
  const match = reader.querySelector(".matched mark") ?? reader.querySelector(".matched");
  if (match && match.getBoundingClientRect().bottom > reader.getBoundingClientRect().bottom - 80) {
    reader.scrollTop = match.getBoundingClientRect().top - reader.getBoundingClientRect().top - reader.clientHeight / 3;
  }
}

export function closeReader() {
  loading.abort();
  reader.hidden = true;
  reader.replaceChildren();
  part("primer").hidden = false;
}

/** @param {Hit} hit Where it lies: `obsidian › House`. */
export const origin = (hit) => el("span", {}, [sourceName(hit), ...places(hit.scopes[0] ?? "")].join(" › "));

/** @param {Hit} hit */
export const title = (hit) => hit.title.trim() || "Untitled";

/** @param {Hit} hit What can be done with a document. */
function actions(hit) {
  const label = el("span", { "aria-live": "polite" }, "Copy source");
  const copySource = () =>
    navigator.clipboard.writeText(hit.source).then(
      () => "Copied",
      () => "Not allowed",
    );
  const copy = button("quiet", async () => label.replaceChildren(await copySource()), icon("copy"), label);
  // There is no clipboard without HTTPS or localhost.
  return [isSecureContext && copy, safeLink(hit.url, "button", "Open", icon("open"))];
}

/** @param {Hit} hit @param {RegExp | null} words */
function heading(hit, words) {
  const facts = [hit.authors.join(", "), hit.createdAt && written(hit.createdAt), hit.location?.label].filter(Boolean);
  const name = el("h2", { dir: "auto" }, ...marked(title(hit), words));
  return el("div", { class: "heading" }, name, el("p", { class: "byline" }, facts.join(" · ")));
}

/** @param {string} whole @param {string} chunk The part of it that matched. @param {RegExp | null} words */
function text(whole, chunk, words) {
  const at = whole.indexOf(chunk);
  let [start, end] = at < 0 ? [0, 0] : [at, at + chunk.length];
  const body = el("div", { class: "prose", dir: "auto" });
  const matched = body.appendChild(prose(whole.slice(start, end), words));
  matched.className = "matched";

  /** The end of a line nearby, or at least no place inside a surrogate pair. */
  const cut = (/** @type {number} */ position) => {
    if (position <= 0 || position >= whole.length) return Math.min(Math.max(position, 0), whole.length);
    const lineEnd = whole.slice(position, position + 2000).indexOf("\n");
    return lineEnd >= 0 ? position + lineEnd + 1 : position + Number(/[\udc00-\udfff]/.test(whole[position]));
  };
  const showEarlier = () => {
    const from = cut(start - PART);
    body.prepend(prose(whole.slice(from, start), words));
    start = from;
    earlier.hidden = start === 0;
  };
  const showLater = () => {
    const to = cut(end + PART);
    body.append(prose(whole.slice(end, to), words));
    end = to;
    later.hidden = end === whole.length;
  };
  const earlier = button("more", showEarlier, "Show earlier text");
  const later = button("more", showLater, "Show more text");
  showEarlier();
  showLater();
  return el("div", {}, earlier, body, later);
}

/** @param {Hit} hit */
function details(hit) {
  /** @type {[string, unknown][]} */
  const facts = [
    ["source", hit.source],
    ["scopes", hit.scopes],
    ["also in", hit.alsoIn?.map((copy) => copy.scopes[0] ?? copy.source)],
    ["address", hit.url],
    ["edited", hit.updatedAt && written(hit.updatedAt)],
    ...Object.entries(hit.metadata),
  ];
  const list = el("dl");
  for (const [name, value] of facts) {
    const shown = [value ?? []]
      .flat()
      .map((item) => (typeof item === "string" ? item : JSON.stringify(item)))
      .join("\n");
    if (shown) list.append(el("dt", {}, name), el("dd", {}, shown));
  }
  return el("details", { class: "facts" }, el("summary", {}, "Details"), list);
}
