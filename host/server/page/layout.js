// A document's text as paragraphs, headings, lists, tables and quotations. Its own HTML stays text.

import { el } from "./dom.js";
import { inline } from "./inline.js";
import { marked } from "./matches.js";

/**
 * `extracted` is the text of an office file or a web page, and `printed` that of a PDF, whose lines end at the margin.
 * @typedef {"markdown" | "mail" | "extracted" | "printed" | "code"} Style
 */

const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^(#{1,6}) +(\S.*)/;
const QUOTED = /^ {0,4}> ?/;
const ITEM = /^([ \t]*)([-*+•]|\d{1,3}[.)]) +(?:\[(.)\] )?/;
const RULE = /^ {0,3}(-{3,}|\*{3,}|_{3,}) *$/;
const TABLE_RULE = /^(?=.*\|)(?=.*-)[ |:-]+$/;

/** Deeper quotations keep their `>`. */
const MAX_DEPTH = 8;

/** @param {import("./api.js").Hit} hit @param {import("./api.js").Location | null | undefined} location @returns {Style} */
export function styleOf({ skill }, location) {
  if (!location) return ["mail-export", "gmail"].includes(skill) ? "mail" : "markdown";
  if (location.page) return "printed";
  if (/\.(md|markdown|mdx)$/i.test(location.file)) return "markdown";
  if (/\.(te?xt|eml)$/i.test(location.file)) return "mail";
  const isOffice = /^[^.]*$|\.(pdf|(doc|ppt|xls)[xm]?|od[tps]|rtf|epub|hwpx?|x?html?|[ct]sv)$/i.test(location.file);
  return isOffice || location.slide || location.sheet ? "extracted" : "code";
}

/** @param {string} before @returns {string} The line that opened a block of code which is still open after it. */
export function openFence(before) {
  let fence = "";
  for (const line of before.split("\n")) {
    if (!fence) fence = line.match(FENCE)?.[1] ?? "";
    else if (line.trim().startsWith(fence)) fence = "";
  }
  return fence && `${fence}\n`;
}

/** @param {string} text @param {Style} style @param {RegExp | null} words */
export function layOut(text, style, words, depth = 0) {
  const whole = document.createDocumentFragment();
  const preformatted = (/** @type {string} */ code) => filled(el("pre"), marked(code, words));
  if (style === "code") return filled(whole, [preformatted(text)]);
  const [isMarkdown, hasBlocks] = [style === "markdown", style !== "mail"];
  const spans = (/** @type {string} */ line) => inline(line, words, isMarkdown);
  const lines = text.split("\n");
  let at = 0;

  /** @param {(line: string) => unknown} belongs Takes this line, and those after it that belong. */
  function take(belongs) {
    const start = at++;
    while (at < lines.length && belongs(lines[at])) at++;
    return lines.slice(start, at);
  }

  /** @returns {(() => Node) | null} What reads the block that starts at this line, unless that is a paragraph. */
  function block() {
    const [line, next = ""] = [lines[at], lines[at + 1]];
    const fence = isMarkdown && line.match(FENCE)?.[1];
    const heading = hasBlocks && line.match(HEADING);
    const isTable = isMarkdown ? line.includes("|") && TABLE_RULE.test(next) : hasBlocks && line.includes(" | ");
    /** @param {Node} node */
    const oneLine = (node) => (take(() => false), node);
    if (fence) {
      return () => {
        const code = take((it) => !it.trim().startsWith(fence)).slice(1);
        return oneLine(preformatted(code.join("\n")));
      };
    }
    if (heading) return () => oneLine(el(heading[1].length < 3 ? "h3" : "h4", {}, spans(heading[2])));
    if (isTable)
      return () =>
        table(
          take((it) => it.includes("|")),
          isMarkdown,
          spans,
        );
    if (QUOTED.test(line) && depth < MAX_DEPTH) {
      return () => {
        const quoted = take((it) => QUOTED.test(it)).map((it) => it.replace(QUOTED, ""));
        if (isMarkdown)
          quoted[0] = quoted[0].replace(/^\[!([\w-]+)\][+-]? ?(.*)/, (_, kind, name) => `**${name.trim() || kind}**`);
        return el("blockquote", {}, layOut(quoted.join("\n"), style, words, depth + 1));
      };
    }
    if (!isMarkdown) return null;
    if (RULE.test(line)) return () => oneLine(el("hr"));
    if (/^<!--.*-->\s*$/.test(line)) return () => oneLine(el("p", { class: "aside" }, ...marked(line, words)));
    if (ITEM.test(line))
      return () =>
        list(
          take((it) => ITEM.test(it) || (/^\s+[^\s>|]/.test(it) && !FENCE.test(it))),
          spans,
        );
    return null;
  }

  while (at < lines.length) {
    if (!lines[at].trim()) at++;
    else
      whole.append(
        block()?.() ??
          el(
            "p",
            { dir: "auto" },
            spans(
              unwrap(
                take((it) => it.trim() && !block()),
                style,
              ),
            ),
          ),
      );
  }
  return whole;
}

/**
 * Unlike a call with spread arguments, this takes any number of children.
 * @template {ParentNode} P
 * @param {P} parent @param {(Node | string)[]} children
 */
function filled(parent, children) {
  for (const child of children) parent.append(child);
  return parent;
}

/** @param {string[]} lines @param {Style} style Joins the lines of prose that were broken only to fit a width. */
function unwrap(lines, style) {
  const width = lines.reduce((widest, line) => Math.max(widest, line.length), 0);
  const isProse = (/** @type {string} */ line) => line.replace(/[\p{L}\p{M} ,.'’]/gu, "").length < line.length / 5;
  const ending = (/** @type {string} */ line, /** @type {string | undefined} */ next) => {
    if (next === undefined) return "";
    if (ITEM.test(next)) return "\n";
    if (style === "printed") return line.length > Math.max(0.7 * width, 20) || /^\p{Ll}/u.test(next) ? " " : "\n";
    const isFull = style === "mail" && width < 100 && line.length + next.trim().split(" ")[0].length >= width - 4;
    const goesOn =
      /^ {0,2}\p{Ll}/u.test(next) || (isFull && /^ {0,2}[\p{L}\p{N}("]/u.test(next) && !/^\S+: /.test(next));
    return line.length >= 45 && isProse(line) && goesOn ? " " : "\n";
  };
  const endings = lines.map((line, index) => ending(line.trimEnd(), lines[index + 1]));
  return lines
    .map((line, index) => (endings[index - 1] === " " ? line.trim() : line.trimEnd()) + endings[index])
    .join("");
}

/** @param {string[]} lines @param {(text: string) => Node} spans */
function list(lines, spans) {
  /** @type {string[][]} */
  const items = [];
  for (const line of lines) {
    if (ITEM.test(line)) items.push([line]);
    else items.at(-1)?.push(line.trim());
  }
  const item = (/** @type {string[]} */ [first, ...rest]) => {
    const [start = "", indent = "", marker = "", box] = first.match(ITEM) ?? [];
    const tick = box && ({ " ": "☐", x: "☑", X: "☑" }[box] ?? `[${box}]`);
    const bullet = el("span", { class: "bullet" }, tick ?? (/\d/.test(marker) ? marker : "•"));
    const element = el(
      "li",
      {},
      bullet,
      el("span", {}, spans(unwrap([first.slice(start.length), ...rest], "markdown"))),
    );
    element.style.setProperty("--depth", String(Math.min(Math.ceil(indent.replaceAll("\t", "    ").length / 4), 5)));
    return element;
  };
  return filled(el("ul"), items.map(item));
}

/** @param {string[]} lines @param {boolean} isMarkdown @param {(text: string) => Node} spans */
function table(lines, isMarkdown, spans) {
  const cells = (/** @type {string} */ line) =>
    isMarkdown
      ? line
          .trim()
          .replace(/^\||(?<!\\)\|$/g, "")
          .split(/(?<!\\)\|(?![^[\]]{0,300}\]\])/)
      : line.split(/(?<=^| )\|(?= |$)/);
  const row = (/** @type {string} */ line, /** @type {number} */ index) => {
    const tag = isMarkdown && index === 0 ? "th" : "td";
    return filled(
      el("tr"),
      cells(line).map((cell) => el(tag, {}, spans(cell.trim().replaceAll("\\|", "|")))),
    );
  };
  const rows = lines.filter((_, index) => !isMarkdown || index !== 1).map(row);
  return el("div", { class: "grid", tabindex: 0 }, filled(el("table"), rows));
}
