// Originals and attachments. Their bytes are a stranger's, so nothing but a PDF is ever shown, and only as a PDF.

import { original, wasDropped } from "./api.js";
import { button, el, failure, icon } from "./dom.js";

/** @typedef {import("./api.js").Hit} Hit */
/** @typedef {import("./api.js").Location | null | undefined} Location */

/** Time enough for a person to say where a download goes. */
const KEEP_MS = 600_000;

/** @param {Hit} whole @param {Location} location Of the match. @param {Element} trouble @param {string} style */
export function originalButton(whole, location, trouble, style = "") {
  if (!whole.hasOriginal) return null;
  const own = [
    ...(whole.locations ?? []).map(({ file }) => file),
    ...(whole.unreadFiles ?? []).map(({ name }) => name),
  ];
  const isPdf = !whole.attachments.length && navigator.pdfViewerEnabled && own.some((name) => /\.pdf$/i.test(name));
  const label = el("span", { class: "label" }, isPdf ? "Open PDF" : "Download");
  return button(
    style,
    () => deliver(whole.source, undefined, location?.page, trouble),
    icon(isPdf ? "file" : "save"),
    label,
  );
}

/** @param {Hit} whole @param {Location} location Of the match. */
export function attachments({ source, attachments: names, hasOriginal }, location) {
  if (!names.length) return null;
  const trouble = el("div");
  const chip = (/** @type {string} */ name) => {
    const page = location?.file === name ? location.page : undefined;
    return hasOriginal
      ? button("", () => deliver(source, name, page, trouble), icon("file"), name)
      : el("span", {}, name);
  };
  return el(
    "div",
    {},
    el("div", { class: "files", role: "group", "aria-label": "Attachments" }, ...names.map(chip)),
    trouble,
  );
}

/**
 * @param {string} source @param {string | undefined} attachment @param {number | undefined} page
 * @param {Element} trouble Where to say why it failed.
 */
async function deliver(source, attachment, page, trouble) {
  trouble.replaceChildren();
  try {
    const { name, bytes } = await original(source, attachment);
    const isPdf = (await bytes.slice(0, 5).text()) === "%PDF-";
    // A blob has our origin, so its type is never left to the file.
    const address = (/** @type {string} */ type) => {
      const url = URL.createObjectURL(new File([bytes], name, { type }));
      setTimeout(() => URL.revokeObjectURL(url), KEEP_MS);
      return url;
    };
    if (isPdf && navigator.pdfViewerEnabled && open(`${address("application/pdf")}#page=${page ?? 1}`)) return;
    el("a", { href: address("application/octet-stream"), download: name }).click();
  } catch (error) {
    if (wasDropped(error)) return;
    trouble.replaceChildren(failure(error));
    trouble.scrollIntoView({ block: "center" });
  }
}
