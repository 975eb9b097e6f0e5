// Indexed text on the page: its matches marked, and only its harmless addresses linked.

import { el } from "./dom.js";

/** Obsidian has other actions than `open`, and those write to the vault. */
const SAFE = /^(https?:\/\/|mailto:|obsidian:\/\/open\?)/;

/** A heading, a table or fenced code. */
const BLOCK = /(^#{1,6} .*$|(?:^\|.*\|$\n?)+|^```.*\n[^]*?^```$)/m;

const ADDRESS_OR_BULLET = /(\bhttps?:\/\/[^\s<>"]*[^\s<>"'.,;:!?)\]]|^(?:#{1,6}|[ \t]*[-*](?: \[[ x]\])?|>+) )/m;

/** Scripts in which a match may lie inside a run of letters. */
const UNSPACED = /[\p{sc=Hangul}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;

/**
 * A link, if following the address is harmless.
 * @param {string | null} address @param {string | null} style @param {import("./dom.js").Child[]} children
 */
export function safeLink(address, style, ...children) {
  let href;
  try {
    href = new URL(address ?? "").href;
  } catch {
    return null;
  }
  const target = href.startsWith("http") ? "_blank" : null;
  return SAFE.test(href) ? el("a", { href, target, rel: "noopener noreferrer", class: style }, ...children) : null;
}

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
 * Finds, in any text, the words that the server marked in these hits or that were typed.
 * @param {import("./api.js").Hit[]} hits @param {string} query
 */
export function matcher(hits, query) {
  const marked = hits.flatMap((hit) => hit.highlights.map((span) => [...hit.passage].slice(...span).join("")));
  const typed = query.split(/\s+/).filter((word) => /^[\p{L}\p{N}]{4,}$/u.test(word));
  const words = [...new Set([...marked, ...typed].map((word) => word.toLowerCase()))].filter(Boolean);
  const patterns = words
    .sort((left, right) => right.length - left.length)
    .map((word) => {
      const literal = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
      return UNSPACED.test(word) ? literal : `(?<![\\p{L}\\p{N}])${literal}(?![\\p{sc=Latin}\\p{sc=Cyrillic}\\p{N}])`;
    });
  const word = `(?:${patterns.join("|")})`;
  return patterns.length ? new RegExp(`(${word}(?: ${word})*)`, "iu") : null;
}

/** @param {string} text @param {RegExp | null} words */
export function marked(text, words) {
  return words ? text.split(words).map((piece, index) => (index % 2 ? el("mark", {}, piece) : piece)) : [text];
}

/** @param {string} text @param {RegExp | null} words Every character stays; Markdown's blocks only look their part. */
export function prose(text, words) {
  const whole = el("div");
  for (const [index, block] of text.split(BLOCK).entries()) {
    const parent = whole.appendChild(el(index % 2 === 0 ? "span" : block.startsWith("#") ? "strong" : "code"));
    for (const [position, piece] of block.split(ADDRESS_OR_BULLET).entries()) {
      const holder = position % 2 ? (safeLink(piece, null) ?? el("span", { class: "bullet" })) : el("span");
      for (const child of marked(piece, words)) holder.append(child);
      parent.append(holder);
    }
  }
  return whole;
}
