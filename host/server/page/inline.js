// What stands within a line of a document: emphasis, code, and links to harmless addresses.

import { el } from "./dom.js";
import { marked } from "./matches.js";

/** @typedef {import("./dom.js").Child} Child */

/** Obsidian has other actions than `open`, and those write to the vault. */
const SAFE = /^(https?:\/\/|mailto:|obsidian:\/\/open\?)/;

/** Brackets belong to an address only in pairs. */
const ADDRESS =
  /(?<address>\bhttps?:\/\/(?:[^\s<>"()[\]]|\([^\s<>"()]{0,200}\)|\[[^\s<>"[\]]{0,200}\])+(?<!['.,;:!?*]))/;

/** Each part is bounded, so that no document can stall the page. */
const MARKDOWN = [
  /\\(?<escaped>[!-/:-@[-`{-~])/,
  /(?<!`)(?<ticks>`{1,3})(?!`)(?<code>[^\n]{1,500}?)(?<!`)\k<ticks>(?!`)/,
  /!?\[\[(?<note>[^[\]|\n]{1,300}?)(?:\\?\|(?<alias>[^[\]\n]{1,300}))?\]\]/,
  /!?\[(?<label>(?:[^[\]]|\[[^[\]]{0,300}\]){0,500})\]\(<?(?<target>(?:[^\s()<>]|\([^\s()]{0,200}\)){1,2000})>?(?: "[^"\n]{0,300}")?\)/,
  ADDRESS,
  /(?<pair>\*\*\*?|~~|==)(?![\s=])(?<paired>[^]{1,1000}?)(?<!\s)\k<pair>/,
  /(?<![\w*])(?<single>\*|__?)(?![\s*_])(?<emphasized>[^\n]{1,500}?)(?<!\s)\k<single>(?![\w*])/,
  /(?<lineBreak><br ?\/?>)/,
];

const [PLAIN_SPANS, MARKDOWN_SPANS] = [[ADDRESS], MARKDOWN].map(
  (patterns) => new RegExp(patterns.map((pattern) => pattern.source).join("|"), "g"),
);

/**
 * A link, if following the address is harmless.
 * @param {string | null} address @param {string | null} style @param {Child[]} children
 */
export function safeLink(address, style, ...children) {
  let href;
  try {
    href = new URL(address ?? "").href;
  } catch {
    return null;
  }
  const attributes = { href, title: href, target: href.startsWith("http") && "_blank", rel: "noopener noreferrer" };
  return SAFE.test(href) ? el("a", { ...attributes, class: style }, ...children) : null;
}

/** @param {string} query @param {Child[]} children A link to a search on this page. */
export const searchLink = (query, ...children) =>
  el("a", { href: `#search?${new URLSearchParams({ q: query })}` }, ...children);

/** @param {string} text @param {RegExp | null} words @param {boolean} isMarkdown */
export function inline(text, words, isMarkdown) {
  const whole = document.createDocumentFragment();
  const add = (/** @type {Child[]} */ children) => children.forEach((child) => child && whole.append(child));
  let done = 0;
  for (const match of text.matchAll(isMarkdown ? MARKDOWN_SPANS : PLAIN_SPANS)) {
    add(marked(text.slice(done, match.index), words));
    add([span(match.groups ?? {}, words) ?? match[0]]);
    done = match.index + match[0].length;
  }
  add(marked(text.slice(done), words));
  return whole;
}

/** @param {Record<string, string | undefined>} parts @param {RegExp | null} words @returns {Child} */
function span(
  { escaped, code, note, alias, label, target, address, pair, paired, single, emphasized, lineBreak },
  words,
) {
  if (code) return el("code", {}, ...marked(code, words));
  if (address) return safeLink(address, null, ...marked(address, words));
  if (note) {
    const name = note.split("#")[0].split("/").at(-1)?.replaceAll('"', " ").trim();
    const shown = marked(alias ?? note.replace(/^#/, "").replaceAll("#", " › "), words);
    return name ? searchLink(`"${name}"`, ...shown) : el("span", {}, ...shown);
  }
  if (target) {
    const shown = inline(label?.trim() || target, words, Boolean(label?.trim()));
    // A link within a link would lead elsewhere than the outer one says.
    for (const inner of shown.querySelectorAll("a")) inner.replaceWith(...inner.childNodes);
    return safeLink(target, null, shown) ?? el("span", { title: target }, shown);
  }
  const inner = paired ?? emphasized;
  if (inner) return el(pair === "~~" ? "s" : pair || single === "__" ? "strong" : "em", {}, inline(inner, words, true));
  return lineBreak ? "\n" : escaped;
}
