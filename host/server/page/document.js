// One document in the reader: who wrote it, its files, and its text with a mark at each page.

import { button, el, notice } from "./dom.js";
import { capitalized, written } from "./format.js";
import { searchLink } from "./inline.js";
import { layOut, openFence, styleOf } from "./layout.js";
import { attachments } from "./original.js";
import { personValue } from "./people.js";

/** @typedef {import("./api.js").Hit} Hit */
/** @typedef {{hit?: Hit, words: RegExp | null, query: string}} Match What led to a document. */

/** A browser stalls on megabytes of text, so a long document comes in parts of this many characters. */
const PART = 60_000;

/** Of more people in one role, the rest are counted. The details list them all. */
const NAMED = 6;

/** The lines with which a mail's text starts. The byline and the files say the same. */
const MAIL_HEADERS = /^(?:(?:From|To|Cc|Bcc|Attachments?): .*(?:\n|$))+/;

const PROBLEMS = new Map([
  ["unsupported", "this kind of file cannot be read"],
  ["no-text", "it is blank, or a picture without words"],
  ["needs-ocr", "it is a scan or an image that waits for OCR"],
  ["encrypted", "it is locked with a password"],
  ["damaged", "it is cut off or damaged"],
  ["too-large", "it is over the size limit"],
  ["timed-out", "reading it took too long"],
  ["out-of-memory", "reading it took too much memory"],
  ["crashed", "the program that reads it failed"],
  ["personal", "it is mail or chat, which stays out of a folder's documents"],
  ["secret", "it holds a key or a token"],
]);

/** @param {Hit} whole Its authors and its date, and then its other people. Each name leads to a search. */
export function byline({ people, createdAt }) {
  const names = (/** @type {string} */ role) => {
    const all = people.filter((person) => person.role === role);
    const links = all.slice(0, NAMED).flatMap((person) => {
      const link = searchLink(
        `${role === "from" ? "from" : "with"}:${personValue(person)}`,
        person.name ?? person.address,
      );
      link.title = person.address ?? "";
      return [", ", link];
    });
    return all.length > NAMED ? [...links.slice(1), ` and ${all.length - NAMED} more`] : links.slice(1);
  };
  const line = (/** @type {(string | Node)[][]} */ groups) => {
    const pieces = groups.filter((group) => group.length).flatMap((group) => [" · ", ...group]);
    return pieces.length > 0 && el("p", { class: "byline" }, ...pieces.slice(1));
  };
  const roles = [...new Set(people.map((person) => person.role))].filter((role) => role !== "from");
  return [
    line([names("from"), createdAt ? [written(createdAt)] : []]),
    line(roles.map((role) => [`${role} `, ...names(role)])),
  ];
}

/** @param {Hit} whole @param {Match} match Its attachments, and why any of its files has no text. */
export function files(whole, { hit }) {
  const reasons = (whole.unreadFiles ?? []).map(({ name, problem }) => {
    const extent = whole.locations?.some(({ file }) => file === name)
      ? "some text is missing from"
      : "there is no text from";
    return notice({ severity: "info", message: `${extent} \`${name}\`: ${PROBLEMS.get(problem) ?? problem}` });
  });
  return el("div", {}, attachments(whole, hit?.location), ...reasons);
}

/** @param {Hit} whole @param {Match} match Its text, or of a long one the part round the match. */
export function text(whole, { hit, words }) {
  const { content } = whole;
  const sections = sectionsOf(whole);
  const first = styleOf(whole, sections[0].location) === "mail" ? (content.match(MAIL_HEADERS)?.[0].length ?? 0) : 0;
  if (!content.slice(first).trim()) return el("p", { class: "byline" }, !whole.unreadFiles && "There is no text.");

  /** The end of a paragraph or a line nearby, or at least no place inside a surrogate pair. */
  const cut = (/** @type {number} */ position) => {
    if (position <= first || position >= content.length) return Math.min(Math.max(position, first), content.length);
    const ends = ["\n\n", "\n"].map((end) => content.slice(position, position + 4000).indexOf(end));
    const end = ends.find((it) => it >= 0);
    return position + (end === undefined ? Number(/[\udc00-\udfff]/.test(content[position])) : end + 1);
  };
  const laidOut = (/** @type {number} */ from, /** @type {number} */ to) =>
    sections
      .filter((section) => section.start < to && section.end > from)
      .flatMap(({ start, end, location }) => {
        const [style, isAttached] = [styleOf(whole, location), whole.attachments.includes(location?.file ?? "")];
        const fence = style === "markdown" ? openFence(content.slice(start, Math.max(start, from))) : "";
        let piece = fence + content.slice(Math.max(start, from), Math.min(end, to));
        // The place's mark names an attachment, so its heading need not.
        if (isAttached && piece.startsWith(`# ${location?.file}\n`)) piece = piece.slice(piece.indexOf("\n") + 1);
        const place = isAttached ? location?.label : capitalized(location?.label.slice(location.file.length + 2) ?? "");
        const mark = place && start >= from ? [el("div", { class: "place" }, place)] : [];
        return [...mark, layOut(piece, style, words)];
      });

  const at = hit ? Math.max(content.indexOf(hit.content), 0) : 0;
  let [start, end] = [cut(at - PART), cut(at + (hit?.content.length ?? 0) + PART)];
  const body = el("div", { class: "prose", dir: "auto" }, ...laidOut(start, end));
  const update = () => {
    earlier.hidden = start === first;
    later.hidden = end === content.length;
    earlier.dataset.matches = words?.test(content.slice(first, start)) ? "earlier" : "";
    later.dataset.matches = words?.test(content.slice(end)) ? "later" : "";
  };
  const showEarlier = () => {
    const from = cut(start - PART);
    body.prepend(...laidOut(from, start));
    start = from;
    update();
  };
  const showLater = () => {
    const to = cut(end + PART);
    body.append(...laidOut(end, to));
    end = to;
    update();
  };
  const earlier = button("more", showEarlier, "Show earlier text");
  const later = button("more", showLater, "Show more text");
  update();
  return el("div", {}, earlier, body, later);
}

/** @param {Hit} whole The stretches of its text that come from one place. The server counts code points. */
function sectionsOf({ content, locations = [] }) {
  let [points, units] = [0, 0];
  const located = locations.map((location) => {
    for (; points < location.start; points++) units += (content.codePointAt(units) ?? 0) > 0xffff ? 2 : 1;
    return { start: units, location };
  });
  const starts = located[0]?.start === 0 ? located : [{ start: 0, location: null }, ...located];
  return starts.map((section, index) => ({ ...section, end: starts[index + 1]?.start ?? content.length }));
}
