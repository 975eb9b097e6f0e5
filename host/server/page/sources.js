// The sources view: how fresh each is, what it is doing, and how its last runs went.

import { refresh, wasDropped } from "./api.js";
import { button, el, failure, icon, notice, part, show, swatch } from "./dom.js";
import { count, counted, duration, moment, relative, sourceName } from "./format.js";
import { controls, showPaused } from "./manage.js";
import { changes, chart, outcome, receipts } from "./runs.js";

/** @typedef {import("./api.js").Source} Source */

/** A longer list of what a source reads is folded. */
const INPUTS = 4;

/** Fires `started` when a refresh has been asked for. */
export const refreshes = new EventTarget();

/** A card is made once and then updated, so that focus and open receipts outlast each poll. */
/** @type {Map<string, ReturnType<typeof card>>} */
let cards = new Map();

/** @param {import("./api.js").Status} status */
export function updateSources({ caller, datasources, configured = [], diagnostics }) {
  const documents = datasources.reduce((sum, source) => sum + source.documents, 0);
  const troubled = datasources.filter((source) => ["error", "warning"].includes(condition(source)[0])).length;
  const attention =
    troubled > 0 && el("b", { class: "verdict warning" }, `${troubled} ${troubled === 1 ? "needs" : "need"} attention`);
  const total = el("span", {}, `${counted(documents, "document")} from ${counted(datasources.length, "source")}`);
  show(part("summary"), total, attention);
  show(part("source-notices"), ...diagnostics.map(notice));
  part("refresh-all").hidden = !caller.mayRefresh || datasources.length < 2;
  part("add-source").hidden = !caller.mayConfigure;
  showPaused(configured.filter((source) => source.paused));

  // Mail and chat that were found in a folder have no entry of their own to change.
  const isConfigured = (/** @type {Source} */ { skill, instanceId }) =>
    configured.some((it) => it.skill === skill && it.instanceId === instanceId);
  const before = [...cards.keys()].join("\n");
  cards = new Map(
    datasources.map((source) => [source.scope, cards.get(source.scope) ?? card(source, isConfigured(source))]),
  );
  for (const source of datasources) cards.get(source.scope)?.update(source, caller.mayRefresh);
  if (before !== [...cards.keys()].join("\n"))
    part("cards").replaceChildren(...[...cards.values()].map((it) => it.root));
}

export function clearSources() {
  cards.clear();
  for (const id of ["cards", "paused", "change-notes", "summary", "source-notices", "refresh-error"]) show(part(id));
}

/** @param {string[]} names */
async function start(names) {
  try {
    await refresh(names);
    show(part("refresh-error"));
    refreshes.dispatchEvent(new Event("started"));
  } catch (error) {
    if (!wasDropped(error)) part("refresh-error").replaceChildren(failure(error));
  }
}

/** @param {Source} source @returns {[string, string]} Its style and its name. */
function condition(source) {
  if (source.state !== "idle") return ["busy", source.state === "running" ? "Refreshing" : "Queued"];
  // A run that failed before it opened the store has left no mark there.
  if (source.runs?.[0]?.ok === false) return outcome(source.runs[0]);
  if (!source.lastRefreshAt) return ["info", "Not indexed yet"];
  if (source.ok && source.stale) return ["warning", "Stale"];
  if (source.ok && failedInputs(source).length) return ["error", "Partly failed"];
  return source.ok && source.complete ? ["good", "Up to date"] : outcome(source);
}

/** @param {string} message Diagnostics hold no paths, so they name settings: `paths[0], paths[2] failed: why`. */
function blame(message) {
  const [, share, settings = "", why] = message.match(/^(\d+ partitions? of )?(.+?) failed: (.*)$/s) ?? [];
  return { isPartial: Boolean(share), settings: settings.split(/, | and /), why };
}

/** @param {Source} source */
function failedInputs({ inputs = [], diagnostics }) {
  const blamed = diagnostics.flatMap(({ message }) => blame(message).settings);
  return inputs.filter(({ setting }) => blamed.includes(setting));
}

/** @param {string} message @param {Source} source The message with the operator's own names for those settings. */
function withNames(message, { inputs = [] }) {
  const { isPartial, settings, why } = blame(message);
  const names = settings.map((setting) => inputs.find((input) => input.setting === setting)?.name);
  if (!names.some(Boolean)) return message;
  const list = new Intl.ListFormat("en").format(names.map((name, index) => (name ? `\`${name}\`` : settings[index])));
  return `cannot read ${isPartial ? "some or all of " : ""}${list}: ${why}`;
}

/** @param {Source} source What it reads, with what failed first. */
function inputList(source) {
  const failed = failedInputs(source);
  const inputs = [...failed, ...(source.inputs ?? []).filter((input) => !failed.includes(input))];
  return inputs.map(({ setting, name }, index) =>
    el("code", { title: setting, class: index < failed.length ? "verdict error" : null }, name),
  );
}

/** @param {Source} first @param {boolean} mayChange */
function card(first, mayChange) {
  const name = sourceName(first);
  const [verdict, figures, notices] = [el("span", { role: "status" }), el("dl", { class: "figures" }), el("div")];
  const [figure, last] = [el("figure"), el("span")];
  const table = el("div", { class: "table", tabindex: 0, role: "region", "aria-label": `Receipts of ${name}` });
  const history = el("details", { class: "receipts" }, el("summary", {}, "Receipts", last), table);
  const [bar, activity] = [el("progress", { "aria-label": `Refresh of ${name}` }), el("span")];
  const running = el("div", { class: "running" }, bar, activity);
  let isBusy = false;
  const ask = () => isBusy || start([`${first.skill}/${first.instanceId}`]);
  const trigger = button("", ask, icon("refresh"), el("span", {}, "Refresh now"));
  const top = el(
    "div",
    { class: "top" },
    el("h2", { title: `${first.skill}/${first.instanceId}` }, swatch(first), name),
    verdict,
    trigger,
  );
  const [inputs, further, howMany] = [el("div", { class: "inputs" }), el("div", { class: "inputs" }), el("summary")];
  const folded = el("details", { class: "further" }, howMany, further);
  const middle = el("div", { class: "middle" }, figures, figure);

  /** @param {Source} source @param {boolean} mayRefresh */
  function update(source, mayRefresh) {
    const { progress, runs } = source;
    const [style, word] = condition(source);
    isBusy = source.state !== "idle";
    verdict.className = `verdict pill ${style}`;
    show(verdict, word);
    const listed = inputList(source);
    show(inputs, ...listed.slice(0, INPUTS));
    show(further, ...listed.slice(INPUTS));
    show(howMany, `${listed.length - INPUTS} more`);
    folded.hidden = listed.length <= INPUTS;
    trigger.hidden = !mayRefresh;
    // A button that is really disabled would drop the keyboard's focus.
    trigger.setAttribute("aria-disabled", String(isBusy));
    show(
      figures,
      fact("Documents", count(source.documents)),
      fact("Last success", when(source.lastSuccessAt) ?? "never"),
      fact(
        "Next run",
        isBusy ? "now" : (when(source.nextRefreshAt) ?? "on request"),
        source.watching && "or on a change",
      ),
    );
    running.hidden = source.state !== "running";
    if (progress?.fraction) bar.value = progress.fraction;
    else bar.removeAttribute("value");
    const waiting = progress?.waitingMs ? ` · waiting ${duration(progress.waitingMs)} for the service` : "";
    show(
      activity,
      progress && `${Math.floor(progress.fraction * 100)}% · ${counted(progress.delivered, "document")}${waiting}`,
    );
    const reword = (/** @type {string} */ message) => withNames(message, source);
    const worthSaying = source.diagnostics.filter(({ severity }) => !isBusy || severity === "error");
    show(notices, ...worthSaying.map(({ severity, message }) => notice({ severity, message: reword(message) })));
    figure.hidden = !runs;
    show(figure, ...chart(runs ?? []));
    history.hidden = !runs?.length;
    show(last, runs?.[0] && `Last run: ${runs[0].ok ? changes(runs[0]) : "failed"}, ${duration(runs[0].tookMs)}`);
    show(table, receipts(runs ?? [], reword));
  }
  const parts = [top, inputs, folded, middle, running, notices, history, mayChange && controls(first, false)];
  return { root: el("article", { class: "card", "aria-label": name }, ...parts), update };
}

/** @param {string} name @param {import("./dom.js").Child} value @param {string | false} [remark] */
const fact = (name, value, remark) =>
  el("div", {}, el("dt", {}, name), el("dd", {}, value, remark && el("small", {}, remark)));

/** @param {string | null} time */
const when = (time) => (time ? el("time", { datetime: time, title: moment(time) }, relative(time)) : null);

part("refresh-all").addEventListener("click", () => start([]));
