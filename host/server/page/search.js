// The search view: results as you type, beside the reader.

import { search, wasDropped } from "./api.js";
import { el, failure, notice, part, show, swatch } from "./dom.js";
import { judgeIn } from "./feedback.js";
import { isNarrowed, offerSources, query, request, restore, saved } from "./filters.js";
import { counted, day, duration, written } from "./format.js";
import { closeReader, origin, read, title } from "./reader.js";
import { marked, matcher, passage } from "./text.js";

/** @typedef {import("./api.js").Hit} Hit */

const PAGE = 20;
const TYPING_PAUSE_MS = 90;

/** Below this width the reader covers the results; search.css has the same figure. */
const isWide = matchMedia("(min-width: 900px)");
const [view, list, reader] = [part("search"), part("results"), part("reader")];

/** @type {Hit[]} */
let hits = [];
/** @type {RegExp | null} */
let words = null;
let [selected, topK, maxTopK] = [-1, PAGE, PAGE];
let [pause, previewPause] = [0, 0];
let pending = new AbortController();
let holdings = "";
let mayGiveFeedback = false;

/** @param {URLSearchParams} parameters */
export function enterSearch(parameters) {
  if (hits.length && String(parameters) === String(saved())) return cover(Boolean(history.state?.reading));
  restore(parameters);
  cover(false);
  if (isWide.matches) query.focus();
  void run(PAGE);
}

/** @param {import("./api.js").Status} status */
export function updateSearch({ caller, datasources }) {
  ({ maxTopK, mayGiveFeedback } = caller);
  offerSources(datasources);
  // Results stay put under someone who is reading them, but an empty list fills as the first refresh goes.
  const before = holdings;
  holdings = datasources.map((source) => source.documents).join();
  if (before && before !== holdings && !hits.length && !view.hidden) void run(PAGE);
}

/** Leaves nothing of the last person's on the page. */
export function clearSearch() {
  pending.abort();
  [pause, previewPause].forEach(clearTimeout);
  restore(new URLSearchParams());
  offerSources([]);
  show(part("search-notices"));
  holdings = "";
  display([]);
  cover(false);
}

/** @param {number} wanted How many results. */
async function run(wanted) {
  clearTimeout(pause);
  pending.abort();
  pending = new AbortController();
  topK = Math.min(wanted, maxTopK);
  const address = `#search?${saved()}`.replace(/\?$/, "");
  part("search-tab").setAttribute("href", address);
  if (!view.hidden) history.replaceState(null, "", address);
  list.setAttribute("aria-busy", "true");
  try {
    const { results, sessionId, diagnostics, tookMs } = await search({ ...request(), topK }, pending.signal);
    const amount = `${results.length === topK ? "Best " : ""}${counted(results.length, "result")}`;
    show(part("tally"), query.value.trim() ? `${amount} · ${duration(tookMs)}` : "Most recent");
    show(part("search-notices"), ...diagnostics.map(notice));
    judgeIn(mayGiveFeedback && query.value.trim() ? sessionId : null);
    display(results, wanted > PAGE);
    part("nothing").hidden = results.length > 0;
  } catch (error) {
    if (wasDropped(error)) return;
    show(part("tally"));
    show(part("search-notices"), failure(error));
    display([]);
  }
  list.removeAttribute("aria-busy");
}

/** @param {Hit[]} results @param {boolean} isContinued Whether they are the same search's, with more. */
function display(results, isContinued = false) {
  const firstNew = hits.length;
  hits = results;
  words = matcher(hits, query.value);
  list.replaceChildren(...hits.map(item));
  part("more").hidden = hits.length < topK || topK >= maxTopK;
  part("nothing").hidden = true;
  const advice = isNarrowed() ? "Try all sources, or any time." : "Try other words, or fewer.";
  const [headline, line] =
    query.value.trim() || isNarrowed()
      ? ["Nothing matches", advice]
      : ["Nothing recent", "Documents appear here as their sources are refreshed."];
  show(part("nothing"), el("b", {}, headline), line);
  if (isContinued) return move(firstNew);
  part("found").scrollTop = 0;
  select(isWide.matches && query.value.trim() ? 0 : -1);
}

/** @param {Hit} hit @param {number} index */
function item(hit, index) {
  const date =
    hit.createdAt && el("time", { datetime: hit.createdAt, title: written(hit.createdAt) }, day(hit.createdAt));
  const extra = hit.location?.label ?? hit.authors[0]?.replace(/\s*<.*>$/, "");
  const opener = el(
    "button",
    { type: "button", class: "hit", tabindex: index ? -1 : 0 },
    el("span", { class: "line" }, el("b", { dir: "auto" }, ...marked(title(hit), words)), date),
    el("span", { class: "passage", dir: "auto" }, ...passage(hit)),
    el("span", { class: "origin" }, swatch(hit), origin(hit), extra && el("span", { class: "extra" }, extra)),
  );
  // A click that a key made has no `detail`.
  opener.addEventListener("click", (event) => void open(index, event.detail === 0));
  return el("li", {}, opener);
}

const openers = () => [...list.querySelectorAll("button")].filter((it) => it.classList.contains("hit"));

/** @param {number} index Marks a result, and on a wide screen shows it once the keys rest. */
function select(index) {
  selected = index < hits.length ? index : -1;
  for (const [position, opener] of openers().entries()) {
    opener.setAttribute("aria-current", String(position === selected));
    opener.tabIndex = position === Math.max(selected, 0) ? 0 : -1;
  }
  clearTimeout(previewPause);
  if (selected < 0) closeReader();
  else if (isWide.matches) previewPause = setTimeout(() => read(hits[selected], words, goBack), TYPING_PAUSE_MS);
}

/** @param {number} index */
function move(index) {
  if (index < 0 || !hits.length) return query.focus();
  select(Math.min(index, hits.length - 1));
  openers()[selected].focus();
}

/** @param {number} index @param {boolean} byKey */
async function open(index, byKey) {
  select(index);
  clearTimeout(previewPause);
  await read(hits[index], words, goBack);
  // On a phone the reader is a page of its own, which the back gesture leaves.
  if (!isWide.matches && !history.state?.reading) history.pushState({ reading: true }, "");
  cover(!isWide.matches);
  if (byKey || !isWide.matches) reader.focus({ preventScroll: true });
}

function goBack() {
  if (history.state?.reading) history.back();
  else move(selected);
}

/** @param {boolean} isCovered Whether the reader lies over the results. */
function cover(isCovered) {
  const was = view.classList.contains("reading");
  view.classList.toggle("reading", isCovered && !reader.hidden);
  if (was && !isCovered) openers()[selected]?.focus();
}

/** @param {KeyboardEvent} event */
export function searchKey(event) {
  const { key, target } = event;
  const isInList = target instanceof Node && list.contains(target);
  const isSteering = isInList || target === query || target === document.body;
  if (key === "ArrowDown" && isSteering) move(isInList ? selected + 1 : Math.max(selected, 0));
  else if (key === "ArrowUp" && isInList) move(selected - 1);
  else if (key === "Escape" && target instanceof Node && reader.contains(target)) goBack();
  else if (key === "Escape" && target !== query) query.focus();
  else {
    // Typing goes on in the search field, which gets this very key.
    if (isSteering && key !== " " && (key.length === 1 || key === "Backspace")) query.focus();
    return;
  }
  event.preventDefault();
}

list.addEventListener("focusin", ({ target }) => {
  const index = openers().findIndex((opener) => opener === target);
  if (index >= 0 && index !== selected) select(index);
});
part("search-form").addEventListener("input", ({ target }) => {
  clearTimeout(pause);
  pause = setTimeout(() => run(PAGE), target === query ? TYPING_PAUSE_MS : 0);
});
query.addEventListener("keydown", async ({ key, isComposing }) => {
  if (key !== "Enter" || isComposing) return;
  await run(PAGE);
  if (!isWide.matches) query.blur();
  else if (hits.length) await open(0, true);
});
part("search-form").addEventListener("submit", (event) => event.preventDefault());
part("more").addEventListener("click", () => run(topK + 2 * PAGE));
