// Adding a source, and changing one. The questions come from its connector's schema.

import { button, el, notice, part, show } from "./dom.js";
import { capitalized, counted, sentence, sourceName } from "./format.js";
import { attempt, form, labelled, notices, select, ticked } from "./forms.js";
import * as api from "./settings-api.js";

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

/** How many of a source's channels or feeds are named. */
const PARTS = 12;

const view = part("add");

/** @param {URLSearchParams} parameters */
export function enterAdd(parameters) {
  const [skill, instanceId] = [parameters.get("skill"), parameters.get("instance")];
  return attempt(view, () => (skill && instanceId ? fillIn({ edit: { skill, instanceId } }) : offer()));
}

async function offer() {
  const { found, skills, sources } = await api.overview();
  const problem = el("div");
  const choose = (/** @type {string} */ argument) => () => attempt(problem, () => fillIn({ argument }));
  const typed = el("input", { required: true, spellcheck: "false", autocapitalize: "off", placeholder: "~/Documents" });
  const help =
    "A folder or a file on the server's machine, a link to a repository, channel, page or feed, a mail address, or an rclone remote.";
  const tile = (/** @type {string} */ argument, /** @type {string} */ name, /** @type {string} */ about) =>
    button("tile", choose(argument), el("b", {}, name), el("small", {}, about));
  const named = (/** @type {string} */ skill) => sourceName({ skill, instanceId: "default" });
  view.replaceChildren(
    el("h1", {}, sources.length ? "Add a source" : "What would you like to search?"),
    form("Continue", () => fillIn({ argument: typed.value }), labelled("Path, link or address", typed, help)),
    problem,
    el("h2", { hidden: !found.length }, "Found on this machine"),
    el("div", { class: "tiles" }, ...found.map(({ path, kind }) => tile(path, capitalized(kind), path))),
    el("h2", {}, "Or choose a kind"),
    el(
      "div",
      { class: "tiles" },
      ...skills.map((it) => tile(it.name, named(it.name), it.description.split(/[.:] /)[0])),
    ),
  );
}

/** @param {api.Field} field @param {unknown} value @returns {Control} */
function control({ kind, options, isRequired, isSet }, value) {
  /** @type {[string, string][]} */
  const choices =
    kind === "switch"
      ? [
          ["true", "Yes"],
          ["false", "No"],
        ]
      : options.map((it) => [it, it]);
  if (choices.length && kind !== "list") return select([["", "Default"], ...choices], String(value ?? ""));
  const placeholder = isSet && value == null ? "Unchanged" : kind === "list" ? "One on each line" : null;
  const shared = { required: isRequired && !isSet, spellcheck: "false", autocapitalize: "off", placeholder };
  const type = { secret: "password", number: "number" }[String(kind)];
  const box =
    kind === "list" ? el("textarea", { ...shared, rows: 2 }) : el("input", { ...shared, type, autocomplete: "off" });
  box.value = [value ?? []].flat().join("\n");
  return box;
}

/** @param {api.Field} field @param {string} text @returns {unknown} `null` takes a setting out. */
function valueOf({ kind }, text) {
  if (!text.trim()) return null;
  return kind === "list" ? text.trim().split(/\s*\n\s*/) : text.trim();
}

/** @param {string} key `vaultPath` becomes `Vault path`. */
const fieldName = (key) =>
  capitalized(key.replace("oauth.", "").replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`)).replace(
    /\burl\b/,
    "URL",
  );

/** @param {api.SourceRequest} request */
async function fillIn(request) {
  const [{ profiles }, first] = await Promise.all([api.overview(), api.form(request)]);
  /** @type {Record<string, unknown>} Only what the person has changed is sent. */
  let settings = {};
  let method = first.method ?? (first.methods.length > 1 && !request.edit ? 0 : undefined);
  let [shownKeys, isChecked] = ["", false];
  const [help, asked, further, outcome] = [el("p"), el("div"), el("div"), el("div", { role: "status" })];
  const name = el("input", { spellcheck: "false", placeholder: "Automatic" });
  const redirect = el("input", { spellcheck: "false" });
  const readers = [...new Set(["agent", ...profiles])].map((profile) =>
    el("input", { type: "checkbox", value: profile, checked: profile === "agent" && !first.reasonToWithhold }),
  );
  const current = () => ({
    ...request,
    method: request.edit ? undefined : method,
    settings,
    name: name.value.trim() || undefined,
  });

  /** An answer may decide what else is asked, as a mail address does. */
  async function showFields() {
    const known = Object.entries(settings).filter(([key]) => !/(token|key|secret|password)$/i.test(key));
    const answer = await api.form({ ...current(), settings: Object.fromEntries(known) });
    const keys = String(answer.fields.map((field) => [field.key, field.isAsked]));
    if (keys === shownKeys) return;
    shownKeys = keys;
    settings = Object.fromEntries(
      Object.entries(settings).filter(([key]) => answer.fields.some((it) => it.key === key)),
    );
    const row = (/** @type {api.Field} */ field) => {
      const box = control(field, settings[field.key] ?? answer.values[field.key]);
      box.addEventListener("input", () => {
        settings[field.key] = valueOf(field, box.value);
        uncheck();
      });
      if (field.isAsked && field.kind !== "secret") box.addEventListener("change", () => showFields().catch(() => {}));
      return labelled(
        fieldName(field.key) + (field.isAsked && !field.isRequired ? " (optional)" : ""),
        box,
        field.help,
      );
    };
    show(help, answer.help);
    asked.replaceChildren(...answer.fields.filter((field) => field.isAsked).map(row));
    further.replaceChildren(...answer.fields.filter((field) => !field.isAsked).map(row));
  }

  async function submit() {
    const chosen = request.edit ? [] : readers.filter((box) => box.checked).map((box) => box.value);
    const dryRun = !isChecked && !request.edit;
    const saved = await api.save({ ...current(), profiles: chosen, dryRun, redirect: redirect.value || undefined });
    redirect.value = "";
    if (saved.login) {
      const link = el("a", { href: saved.login, target: "_blank", rel: "noreferrer" }, "Log in to the service");
      const hint = "Only if the browser ends on a page that cannot load: paste that page's address.";
      return outcome.replaceChildren(
        el("p", {}, link, ", and then check again."),
        labelled("Address after the login", redirect, hint),
      );
    }
    if (saved.ok && !dryRun) return finish(request, first.parts, saved.notes);
    isChecked = saved.ok;
    const parts = first.inputs.length ? first.inputs.map((input) => input.source) : saved.partitions;
    const more = parts.length > PARTS ? `, and ${counted(parts.length - PARTS, "other")}` : "";
    const summary = `It works, and will index ${parts.slice(0, PARTS).join(", ") || "what it finds"}${more}.`;
    show(outcome, saved.ok && el("p", { class: "verdict good" }, summary), ...saved.diagnostics.map(notice));
    nameButton();
  }

  const ways = select(
    first.methods.map((label, index) => [String(index), label]),
    String(method),
  );
  ways.addEventListener("change", () => {
    method = Number(ways.value);
    settings = {};
    uncheck();
    void attempt(outcome, showFields);
  });
  const found = first.inputs.flatMap((input) => input.found);
  const reader = (/** @type {HTMLInputElement} */ box) =>
    ticked(box, box.value === "agent" ? "AI agents" : `The profile ${box.value}`);
  const body = form(
    "",
    submit,
    first.methods.length > 1 && !request.edit && !first.inputs.length && labelled("How to read it", ways),
    help,
    ...notices(
      found.map((it) => `it also holds ${counted(it.paths.length, "item")} for ${it.skill}, which only you will see`),
    ),
    asked,
    el("details", {}, el("summary", {}, "More settings"), !request.edit && labelled("Name", name), further),
    !request.edit &&
      el(
        "fieldset",
        {},
        el("legend", {}, "Who may see it, beside you"),
        ...readers.map(reader),
        first.reasonToWithhold && el("small", {}, sentence(`mind that ${first.reasonToWithhold}`)),
      ),
    outcome,
  );
  const nameButton = () =>
    show(body.querySelector(".primary") ?? outcome, request.edit ? "Save" : isChecked ? "Add" : "Check");
  function uncheck() {
    isChecked = false;
    nameButton();
  }
  nameButton();
  body.querySelector(".actions")?.append(button("quiet", () => finish(request, 0, []), "Cancel"));
  await showFields();
  const title = `${request.edit ? "Edit" : "Add"} ${sourceName(request.edit ?? { skill: first.skill, instanceId: "default" })}`;
  view.replaceChildren(el("h1", {}, title), body);
  asked.querySelector("input")?.focus();
}

/** @param {api.SourceRequest} request @param {number} parts How many sources its argument held. @param {string[]} notes */
async function finish({ argument }, parts, notes) {
  // A folder may hold vaults, each of which is a source of its own.
  const next = parts > 1 ? await api.form({ argument, part: 0 }).catch(() => null) : null;
  if (next) return fillIn({ argument });
  view.replaceChildren();
  show(part("change-notes"), ...notices(notes));
  location.hash = "#sources";
}
