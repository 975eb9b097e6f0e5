// The reader: a whole document or its conversation, opened at the best match.

import { wasDropped, wholeDocument } from "./api.js";
import { conversation } from "./conversation.js";
import { byline, files, text } from "./document.js";
import { button, el, failure, icon, part, swatch } from "./dom.js";
import { verdictButtons } from "./feedback.js";
import { origin, title, written } from "./format.js";
import { safeLink } from "./inline.js";
import { bestPlace, marked, stepper } from "./matches.js";
import { originalButton } from "./original.js";

/** @typedef {import("./api.js").Hit} Hit */

const reader = part("reader");
const matches = stepper(reader);
let loading = new AbortController();

/**
 * @param {string} source @param {import("./document.js").Match} match @param {() => void} goBack
 * @returns {Promise<boolean>} False if something else has been asked for meanwhile.
 */
export async function read(source, match, goBack) {
  loading.abort();
  const { signal } = (loading = new AbortController());
  const { hit, words, query } = match;
  const toolbar = el("div", { class: "toolbar" }, button("quiet back", goBack, icon("back"), "Results"));
  const sheet = el("div", { class: "sheet" });
  try {
    const whole = await wholeDocument(source, signal);
    const thread = await conversation(whole, match, signal);
    const trouble = el("div");
    const link = safeLink(whole.url, "button", el("span", { class: "label" }, "Open"), icon("open"));
    const trail = el("span", { class: "origin" }, swatch(whole), el("span", {}, origin(whole)));
    const actions = [trail, matches.root, originalButton(whole, hit?.location, trouble), link];
    const facts = thread ? [el("p", { class: "byline" }, thread.summary)] : [...byline(whole), files(whole, match)];
    const heading = el(
      "div",
      { class: "heading" },
      el("h2", { dir: "auto" }, ...marked(title(whole), words)),
      ...facts,
    );
    const body = [
      trouble,
      heading,
      thread?.root ?? text(whole, match),
      hit && verdictButtons(hit),
      details(whole, hit),
    ];
    toolbar.append(...actions.filter((it) => it != null));
    sheet.append(...body.filter((it) => it != null));
  } catch (error) {
    if (wasDropped(error)) return false;
    sheet.append(failure(error, () => void read(source, match, goBack)));
  }
  reader.replaceChildren(toolbar, sheet);
  part("primer").hidden = true;
  reader.hidden = false;
  reader.scrollTop = 0;

  const message = reader.querySelector(".message[aria-current=true]");
  const best = bestPlace(message ?? sheet, hit?.passage ?? query, query);
  const below = message ? message.getBoundingClientRect().top - reader.getBoundingClientRect().top : 0;
  if (below > reader.clientHeight * 0.7) reader.scrollTop = below - reader.clientHeight / 4;
  // A listing's passage is just the start of the text.
  matches.goTo(best?.matches("mark") || hit?.matchedBy === "meaning" ? best : null, true);
  return true;
}

export function closeReader() {
  loading.abort();
  reader.hidden = true;
  reader.replaceChildren();
  part("primer").hidden = false;
}

/** @param {Hit} whole @param {Hit | undefined} hit */
function details(whole, hit) {
  /** @type {[string, unknown][]} */
  const facts = [
    ["source", whole.source],
    ["scopes", whole.scopes],
    ["also in", hit?.alsoIn?.map((copy) => copy.scopes[0] ?? copy.source)],
    ["address", whole.url],
    ["people", whole.people.map(({ role, name, address }) => [`${role}:`, name, address].filter(Boolean).join(" "))],
    ["edited", whole.updatedAt && written(whole.updatedAt)],
    ...Object.entries(whole.metadata),
  ];
  const list = el("dl");
  for (const [name, value] of facts) {
    const shown = [value ?? []]
      .flat()
      .map((item) => (typeof item === "string" ? item : JSON.stringify(item)))
      .join("\n");
    if (shown) list.append(el("dt", {}, name), el("dd", {}, shown));
  }
  const label = el("span", { "aria-live": "polite" }, "Copy source");
  const copySource = () =>
    navigator.clipboard.writeText(whole.source).then(
      () => "Copied",
      () => "Not allowed",
    );
  const copy = button("", async () => label.replaceChildren(await copySource()), icon("copy"), label);
  // There is no clipboard without HTTPS or localhost.
  return el("details", { class: "facts" }, el("summary", {}, "Details"), list, isSecureContext && copy);
}

// A button may have unfolded more text.
reader.addEventListener("click", matches.recount);
