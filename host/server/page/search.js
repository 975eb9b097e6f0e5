// The search view: running a search, paging through it, and keeping it and the open document in the address.

import { search, wasDropped } from "./api.js";
import { el, failure, notice, part, show } from "./dom.js";
import { allowFeedback } from "./feedback.js";
import { choose, offerFacets, offerSources, query, request, restore, saved } from "./filters.js";
import { counted, duration } from "./format.js";
import { matcher } from "./matches.js";
import { completePeople } from "./people.js";
import { closeReader, read } from "./reader.js";
import { explain, offerUpdate, row } from "./results.js";

/** @typedef {import("./api.js").Hit} Hit */

const PAGE = 20;
const TYPING_PAUSE_MS = 90;

/** Below this width the reader covers the results; the style sheets have the same figure. */
const isWide = matchMedia("(min-width: 900px)");
const [view, list, reader, more] = ["search", "results", "reader", "more"].map(part);

/**
 * The search on show: its form, its request, and where its next page starts.
 * @type {{form: string, request: import("./api.js").Request, cursor: string | null} | null}
 */
let current = null;
/** @type {Hit[]} */
let hits = [];
let selected = -1;
/** The source of the document that was chosen to be read. The first hit's preview is not. */
let opened = "";
let [pause, previewPause] = [0, 0];
let pending = new AbortController();
let caller = { maxTopK: PAGE, mayGiveFeedback: false };
/** Changes when a source's documents do. */
let holdings = "";
let isStale = false;
/** All that is typed in one go is one step for the Back button. */
let isTyping = false;

/** @param {URLSearchParams} address Shows what it holds. */
export async function enterSearch(address) {
  isTyping = false;
  restore(address);
  opened = address.get("doc") ?? "";
  part("search-tab").setAttribute("href", location.hash || "#search");
  if (!opened) cover(false);
  if (current?.form === String(saved()) && !isStale) return showOpened();
  if (isWide.matches) query.focus();
  await run(Number(address.get("shown")) || PAGE);
}

/** @param {import("./api.js").Status} status */
export function updateSearch(status) {
  caller = status.caller;
  offerSources(status.datasources);
  const before = holdings;
  const lastChange = (/** @type {import("./api.js").Source} */ { runs, lastSuccessAt }) =>
    runs ? runs.find((run) => run.added || run.updated || run.deleted)?.startedAt : lastSuccessAt;
  holdings = status.datasources.map((source) => [source.documents, source.chunks, lastChange(source)]).join();
  if (!before || before === holdings) return;
  isStale = true;
  if (view.hidden) return;
  // Results stay put under someone who is reading them, but an empty list fills as the first refresh goes.
  if (hits.length || opened) offerUpdate(() => void run(hits.length));
  else void run();
}

/** Leaves nothing of the last person's on the page. */
export function clearSearch() {
  pending.abort();
  clearTimeout(pause);
  holdings = opened = "";
  restore(new URLSearchParams());
  offerSources([]);
  clearResults();
  offerFacets(null);
  select(-1);
  cover(false);
  part("search-tab").setAttribute("href", "#search");
}

function clearResults() {
  current = null;
  hits = [];
  more.hidden = true;
  for (const id of ["results", "tally", "stale", "nothing", "search-notices", "end"]) show(part(id));
}

/** @param {boolean} isStep Whether Back undoes it. */
function writeAddress(isStep) {
  const parameters = saved();
  if (opened) parameters.set("doc", opened);
  if (opened && hits.length > PAGE) parameters.set("shown", String(hits.length));
  const address = `#search?${String(parameters).replaceAll("%2F", "/")}`.replace(/\?$/, "");
  part("search-tab").setAttribute("href", address);
  if (view.hidden || address === location.hash) return;
  // On a phone the reader is a page of its own, and its button can go back if the results came just before it.
  if (isStep) history.pushState({ followsResults: Boolean(opened) && !isWide.matches }, "", address);
  else history.replaceState(history.state, "", address);
}

/** @param {number} wanted How many results. @returns {Promise<boolean>} Whether they are now on show. */
async function run(wanted = PAGE) {
  clearTimeout(pause);
  pending.abort();
  const { signal } = (pending = new AbortController());
  current = null;
  isStale = false;
  list.setAttribute("aria-busy", "true");
  try {
    const asked = request();
    const topK = Math.min(Math.max(Math.ceil(wanted), PAGE), caller.maxTopK);
    const found = await search({ ...asked, topK, facets: true }, signal);
    clearResults();
    current = { form: String(saved()), request: asked, cursor: null };
    show(part("tally"), counted(found.total, "document"));
    part("tally").title = `Found in ${duration(found.tookMs)}`;
    show(part("search-notices"), ...found.diagnostics.map(notice));
    offerFacets(found.facets);
    explain(found, asked.query);
    append(found);
    part("found").scrollTop = 0;
    void completePeople(hits);
    await extend(wanted);
  } catch (error) {
    if (wasDropped(error)) return false;
    clearResults();
    show(
      part("search-notices"),
      failure(error, () => void run(wanted)),
    );
  }
  if (signal.aborted) return false;
  list.removeAttribute("aria-busy");
  await showOpened();
  return !signal.aborted;
}

/** @param {number} wanted Reads further pages until there are so many results, or no more. */
async function extend(wanted) {
  const { signal } = pending;
  try {
    while (current?.cursor && hits.length < wanted) {
      const { request, cursor } = current;
      const topK = Math.min(Math.ceil(wanted - hits.length), caller.maxTopK);
      const page = await search({ ...request, cursor, topK }, signal);
      // A second press may have asked for the same page.
      if (current.cursor !== cursor) return;
      append(page);
      part("end").prepend(...page.diagnostics.filter(({ severity }) => severity === "error").map(notice));
    }
  } catch (error) {
    if (!wasDropped(error)) part("end").replaceChildren(failure(error, () => void extend(wanted)));
  }
}

/** @param {import("./api.js").Found} page */
function append(page) {
  if (current) current.cursor = page.nextCursor;
  if (caller.mayGiveFeedback && query.value.trim()) allowFeedback(page);
  // A refresh between two pages may have moved a hit from one to the other.
  const known = new Set(hits.map((hit) => hit.source));
  const words = matcher(page.results, query.value);
  for (const hit of page.results.filter(({ source }) => !known.has(source))) {
    const [index, opener] = [hits.push(hit) - 1, row(hit, words)];
    // A click that a key made has no `detail`.
    opener.addEventListener("click", (event) => void open(index, event.detail === 0));
    list.append(el("li", {}, opener));
  }
  more.hidden = !page.nextCursor;
  show(part("end"), more.hidden && hits.length > PAGE && el("p", {}, "End of the results"));
}

async function showMore() {
  const [shown, { signal }] = [hits.length, pending];
  await extend(shown + 2 * PAGE);
  if (!signal.aborted && hits.length > shown) openers()[shown].focus();
}

const openers = () => [...list.querySelectorAll("button")];

/** @param {number} index Marks a result. With none marked, the reader closes. */
function select(index) {
  selected = index < hits.length ? index : -1;
  for (const [position, opener] of openers().entries()) {
    opener.setAttribute("aria-current", String(position === selected));
    opener.tabIndex = position === Math.max(selected, 0) ? 0 : -1;
  }
  clearTimeout(previewPause);
  if (selected < 0 && !opened) closeReader();
}

/** Shows the chosen document, which need not be among the results, or else the marked one. */
function showReader(source = opened || hits[selected].source) {
  const hit = hits.find((it) => it.source === source);
  return read(source, { hit, words: matcher(hits, query.value), query: query.value }, goBack);
}

async function showOpened() {
  if (opened) {
    select(hits.findIndex((hit) => hit.source === opened));
    openers()[selected]?.scrollIntoView({ block: "nearest" });
    if (await showReader()) cover(true);
  } else if (isWide.matches && hits.length && query.value.trim()) {
    select(0);
    previewPause = setTimeout(() => showReader(), TYPING_PAUSE_MS);
  } else {
    select(-1);
  }
}

/** @param {number} index Goes to a result, and on a wide screen shows it once the keys rest. */
function move(index) {
  if (index < 0 || !hits.length) return query.focus();
  if (index >= hits.length) return void showMore();
  openers()[index].focus();
}

/** @param {number} index @param {boolean} byKey */
async function open(index, byKey) {
  select(index);
  opened = hits[index].source;
  isTyping = false;
  writeAddress(true);
  if (!(await showReader())) return;
  cover(true);
  if (byKey) reader.focus({ preventScroll: true });
}

function goBack() {
  if (isWide.matches) return move(selected);
  if (history.state?.followsResults) return history.back();
  opened = "";
  writeAddress(false);
  cover(false);
}

/** @param {boolean} isReading Whether, on a narrow screen, the reader lies over the results. */
function cover(isReading) {
  const was = view.classList.contains("reading");
  view.classList.toggle("reading", isReading);
  if (isWide.matches) return;
  if (isReading) reader.focus({ preventScroll: true });
  else if (was) openers()[selected]?.focus();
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
  else if (key === "Enter" && target === query) void submit();
  else {
    // Typing goes on in the search field, which gets this very key.
    if (isSteering && key !== " " && (key.length === 1 || key === "Backspace")) query.focus();
    return;
  }
  event.preventDefault();
}

async function submit() {
  writeAddress(false);
  isTyping = false;
  if (!(await run())) return;
  if (!isWide.matches) query.blur();
  else if (hits.length) await open(0, true);
}

list.addEventListener("focusin", ({ target }) => {
  const index = openers().findIndex((opener) => opener === target);
  // A pointer's click follows, and opens it.
  if (index < 0 || index === selected || openers()[index].matches(":active")) return;
  select(index);
  if (!isWide.matches) return;
  previewPause = setTimeout(() => {
    opened = hits[index]?.source ?? "";
    writeAddress(false);
    if (opened) void showReader();
  }, TYPING_PAUSE_MS);
});
part("search-form").addEventListener("input", ({ target }) => {
  const isTyped = target instanceof HTMLInputElement && ["search", "date"].includes(target.type);
  choose(target);
  opened = "";
  pending.abort();
  [pause, previewPause].forEach(clearTimeout);
  if (!isTyped || !isTyping) writeAddress(true);
  isTyping = isTyped;
  // Browsers limit how often the address may change, so it too waits for the keys to rest.
  const settle = () => {
    writeAddress(false);
    void run();
  };
  pause = setTimeout(settle, isTyped ? TYPING_PAUSE_MS : 0);
});
part("search-form").addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", showMore);
