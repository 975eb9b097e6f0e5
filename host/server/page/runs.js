// A source's recent runs: a chart of how long each took, and their receipts.

import { el } from "./dom.js";
import { capitalized, count, counted, duration, moment, sentence } from "./format.js";

/** @typedef {import("./api.js").Run} Run */

const BARS = 30;
const RECEIPTS = 10;
const COUNTS = /** @type {const} */ (["added", "updated", "deleted", "unchanged", "skipped"]);

/** @param {{ok: boolean, complete: boolean}} run @returns {[string, string]} Its style and its name. */
export function outcome({ ok, complete }) {
  if (!ok) return ["error", "Failed"];
  return complete ? ["good", "Complete"] : ["warning", "Incomplete"];
}

/** @param {Run} run */
export function changes(run) {
  const named = COUNTS.filter((name) => name !== "unchanged" && run[name]).map((name) => `${count(run[name])} ${name}`);
  return named.join(", ") || "no changes";
}

/** @param {Run[]} runs Newest first. */
export function chart(runs) {
  const shown = runs.slice(0, BARS).reverse();
  const longest = Math.max(1, ...shown.map((run) => run.tookMs));
  const bars = shown.map((run) => {
    const [style, name] = outcome(run);
    const isQuiet = style === "good" && !(run.added || run.updated || run.deleted);
    const title = `${moment(run.startedAt)}\n${name}, ${changes(run)}, ${duration(run.tookMs)}`;
    const bar = el("i", { class: isQuiet ? "unchanged" : style, title });
    bar.style.height = `${(100 * run.tookMs) / longest}%`;
    return bar;
  });
  const slots = Array.from({ length: BARS - bars.length }, () => el("i"));
  const failed = shown.filter((run) => !run.ok).length;
  const label = shown.length
    ? `${counted(shown.length, "recent run")}${failed ? `, ${failed} failed` : ""}`
    : "No runs yet";
  const scale = shown.length ? `longest ${duration(longest)}` : "";
  return [
    el("div", { class: "bars", role: "img", "aria-label": `${label} ${scale}` }, ...slots, ...bars),
    el("figcaption", {}, el("span", {}, label), el("span", {}, scale)),
  ];
}

/** @param {Run[]} runs Newest first. @param {(message: string) => string} reword */
export function receipts(runs, reword) {
  const heads = ["Started", "Result", "Trigger", ...COUNTS.map(capitalized), "Took"];
  const rows = runs.slice(0, RECEIPTS).map((run) => {
    const [style, name] = outcome(run);
    const why = run.diagnostics.map(({ message }) => el("small", {}, sentence(reword(message)).replaceAll("`", "")));
    return el(
      "tr",
      {},
      el("td", {}, moment(run.startedAt)),
      el("td", {}, el("span", { class: `verdict ${style}` }, name), ...why),
      el("td", {}, run.trigger),
      ...COUNTS.map((it) => el("td", { class: run[it] ? null : "zero" }, count(run[it]))),
      el("td", {}, duration(run.tookMs)),
    );
  });
  const head = el("tr", {}, ...heads.map((text) => el("th", { scope: "col" }, text)));
  return el("table", {}, el("thead", {}, head), el("tbody", {}, ...rows));
}
