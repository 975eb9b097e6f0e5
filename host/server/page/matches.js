// The query's words in a text: marking them, finding the best place, and stepping from one to the next.

import { button, el, icon, show } from "./dom.js";

/** Scripts in which a match may lie inside a run of letters. */
const UNSPACED = /[\p{sc=Hangul}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;

/** Marked by themselves, these would drown the words that matter. */
const COMMON = /^(an?|and|are|as|at|be|by|do|for|from|i|in|is|it|my|of|on|or|that|the|this|to|was|with)$/;

const WORD = /[\p{L}\p{N}]+/gu;

/** How many characters on each side of a place are compared with the passage. */
const REACH = 160;

/** @param {string} text @returns {string[]} */
const wordsOf = (text) => text.toLowerCase().match(WORD) ?? [];

/** @param {string} query The words of each phrase that it asks for. */
const phrasesOf = (query) =>
  [...query.matchAll(/([-:]?)["“]([^"“”]+)["”]/g)].filter(([, sign]) => !sign).map(([, , phrase]) => wordsOf(phrase));

/** @param {import("./api.js").Hit} hit Its highlights count code points, not UTF-16 units. */
export function passage({ passage: text, highlights }) {
  const characters = [...text];
  const slice = (/** @type {number} */ start, end = Infinity) => characters.slice(start, end).join("");
  /** @type {(string | HTMLElement)[]} */
  const pieces = [];
  let done = 0;
  for (const [start, end] of highlights) {
    const [gap, last] = [slice(done, start), pieces.at(-1)];
    if (gap === " " && last instanceof HTMLElement) last.append(slice(done, end));
    else pieces.push(gap, el("mark", {}, slice(start, end)));
    done = end;
  }
  return [...pieces, slice(done)];
}

/**
 * Finds, in any text, the phrases and words that were typed, and those that the server marked in these hits.
 * @param {import("./api.js").Hit[]} hits @param {string} query
 */
export function matcher(hits, query) {
  const phrases = phrasesOf(query);
  const marked = hits.flatMap((hit) => hit.highlights.map((span) => [...hit.passage].slice(...span).join("")));
  const typed = query
    .replace(/["“][^"“”]*["”]/g, " ")
    .split(/\s+/)
    .filter((word) => /^[\p{L}\p{N}]{4,}$/u.test(word));
  const words = [...new Set([...marked, ...typed].flatMap(wordsOf))];
  const telling = words.filter((word) => !COMMON.test(word));
  const terms = [...phrases, ...(telling.length || phrases.length ? telling : words).map((word) => [word])];
  const patterns = terms
    .filter((term) => term.length)
    .map((term) => term.join("[^\\p{L}\\p{N}]{1,9}"))
    .sort((left, right) => right.length - left.length)
    .map((it) => (UNSPACED.test(it) ? it : `(?<![\\p{L}\\p{N}])${it}(?![\\p{sc=Latin}\\p{sc=Cyrillic}\\p{N}])`));
  const term = `(?:${patterns.join("|")})`;
  const between = words.filter((word) => COMMON.test(word)).map((word) => `${word} `);
  return patterns.length ? new RegExp(`(${term}(?: (?:${between.join("|")}){0,3}${term})*)`, "iu") : null;
}

/** @param {string} text @param {RegExp | null} words */
export function marked(text, words) {
  return words ? text.split(words).map((piece, index) => (index % 2 ? el("mark", {}, piece) : piece)) : [text];
}

/**
 * The mark, or without any the block, whose surroundings are most like the passage that the server chose.
 * @param {Element} root @param {string} passage @param {string} query A phrase of this comes first.
 */
export function bestPlace(root, passage, query) {
  const pairs = (/** @type {string} */ text) =>
    new Set(wordsOf(text).map((word, index, all) => `${all[index - 1]} ${word}`));
  const wanted = pairs(passage);
  const phrases = phrasesOf(query).map((phrase) => phrase.join(" "));
  const selector = root.querySelector(".prose mark") ? ".prose mark" : ".prose :is(p, li, tr, pre)";
  /** @type {Map<Element, number>} */
  const starts = new Map();
  let text = "";
  for (const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT); walker.nextNode();) {
    const place = walker.currentNode.parentElement?.closest(selector);
    if (place && !starts.has(place)) starts.set(place, text.length);
    text += `${walker.currentNode.textContent} `;
  }
  let [best, bestScore] = [/** @type {Element | null} */ (null), 0];
  for (const [place, start] of starts) {
    const isMark = place.matches("mark");
    const length = place.textContent?.length ?? 0;
    const around = isMark ? text.slice(Math.max(start - REACH, 0), start + length + REACH) : (place.textContent ?? "");
    // Each word of the mark itself counts too, so that a run of them wins over a single one nearby.
    const words = isMark ? wordsOf(place.textContent ?? "") : [];
    const own = 3 * words.length + (phrases.some((phrase) => words.join(" ").includes(phrase)) ? 1000 : 0);
    const score = own + [...pairs(around)].filter((pair) => wanted.has(pair)).length;
    if (score > bestScore) [best, bestScore] = [place, score];
  }
  return best;
}

/** @param {HTMLElement} reader Its buttons for the previous and the next match. */
export function stepper(reader) {
  const marks = () => [...reader.querySelectorAll(".prose mark")];
  /** Long texts come in parts, and the button for a part says whether there are matches behind it. */
  const unfolders = () => [...reader.querySelectorAll("button")].filter((it) => it.dataset.matches && !it.hidden);
  const position = () => marks().findIndex((mark) => mark.classList.contains("current"));
  const tally = el("span", { "aria-live": "polite" });

  function recount() {
    const total = `${marks().length}${unfolders().length ? "+" : ""}`;
    show(tally, position() < 0 ? total : `${position() + 1} of ${total}`);
    root.hidden = total === "0";
  }

  /** @param {Element | null | undefined} place @param {boolean} mayStay Whether to keep still if it is in view. */
  function goTo(place, mayStay) {
    reader.querySelector(".current")?.classList.remove("current");
    place?.classList.add("current");
    recount();
    if (!place) return;
    const below = () => place.getBoundingClientRect().top - reader.getBoundingClientRect().top;
    if (mayStay && below() > 64 && below() < reader.clientHeight - 120) return;
    place.scrollIntoView({ block: "nearest", inline: "nearest" });
    reader.scrollTop += below() - reader.clientHeight / 3;
  }

  /** @param {1 | -1} by */
  function step(by) {
    const unfolder = () => unfolders().find((it) => it.dataset.matches === (by > 0 ? "later" : "earlier"));
    while (!marks()[position() + by] && unfolder()) unfolder()?.click();
    goTo(marks().at(position() < 0 && by < 0 ? -1 : (position() + by) % marks().length), true);
  }

  const arrow = (/** @type {string} */ name, /** @type {1 | -1} */ by) =>
    button("quiet", () => step(by), icon(by > 0 ? "down" : "up"), el("span", { class: "unseen" }, name));
  const root = el(
    "div",
    { class: "matches", hidden: true },
    tally,
    arrow("Previous match", -1),
    arrow("Next match", 1),
  );
  return { root, goTo, recount };
}
