// A thread in the reader, oldest first, each message in its author's own words.

import { thread, wasDropped } from "./api.js";
import { byline, files, text } from "./document.js";
import { button, el, failure, notice, show } from "./dom.js";
import { counted } from "./format.js";
import { originalButton } from "./original.js";

/** @typedef {import("./api.js").Hit} Hit */
/** @typedef {import("./document.js").Match} Match */

/**
 * The conversation that a document is part of, as far as that document at least. Null if it stands alone.
 * @param {Hit} whole @param {Match} match @param {AbortSignal} signal
 */
export async function conversation(whole, match, signal) {
  // A chat's neighbours are not counted in `threadSize`, so only what nobody wrote is known to have none.
  if (whole.threadSize < 2 && !whole.people.length) return null;
  let page = await thread(whole.source, null, signal);
  if (page.total < 2) return null;

  const [messages, trouble] = [el("div"), el("div")];
  // Of a mail that is in two instances, the thread may have the other copy.
  const isOpened = (/** @type {Hit} */ it) =>
    it.documentId === whole.documentId || (it.createdAt === whole.createdAt && it.content === whole.content);
  const add = () => {
    messages.append(
      ...page.messages.map((it) =>
        isOpened(it) ? message(whole, match, true) : message(it, { ...match, hit: undefined }, false),
      ),
    );
    show(trouble, ...page.diagnostics.map(notice));
    more.hidden = !page.nextCursor;
  };
  const readOn = async () => {
    const { nextCursor } = page;
    const next = await thread(whole.source, nextCursor, signal);
    if (page.nextCursor !== nextCursor) return;
    page = next;
    add();
  };
  const showLater = () =>
    void readOn().catch((error) => wasDropped(error) || trouble.replaceChildren(failure(error, showLater)));
  const more = button("more", showLater, "Show later messages");
  add();
  while (page.nextCursor && !page.messages.some(isOpened)) await readOn();
  if (!page.messages.some(isOpened)) messages.append(message(whole, match, true));
  return {
    summary: page.total > whole.threadSize ? "With what was said before and after" : counted(page.total, "message"),
    root: el("div", { class: "conversation" }, messages, trouble, more),
  };
}

/** @param {Hit} whole @param {Match} match @param {boolean} isOpened */
function message(whole, match, isOpened) {
  const { hit } = match;
  const { ownText } = whole;
  // A hit has no own text if its passage is from a quotation or an attachment, which then has to show.
  let isWhole = !ownText || Boolean(hit && (hit.location || !hit.ownText));
  const [body, trouble] = [el("div"), el("div")];
  const fill = () => {
    body.replaceChildren(text(isWhole ? whole : { ...whole, content: ownText ?? "", locations: [] }, match));
    toggle.replaceChildren(isWhole ? "Hide quoted text" : "Show the whole message");
  };
  const flip = () => {
    isWhole = !isWhole;
    fill();
  };
  const toggle = button("quiet", flip);
  toggle.hidden = !ownText || whole.content.slice(whole.content.indexOf("\n\n")).trim() === ownText;
  fill();
  const footer = el("footer", {}, toggle, originalButton(whole, null, trouble, "quiet"));
  const parts = [el("header", {}, ...byline(whole)), body, files(whole, match), footer, trouble];
  return el("article", { class: "message", "aria-current": String(isOpened) }, ...parts);
}
