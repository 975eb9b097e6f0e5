// What each profile sees, folder by folder, and changing that after a preview.

import { button, el, notice, part, swatch } from "./dom.js";
import { count, counted, scopeName, sourceName } from "./format.js";
import { ask, attempt, form, labelled, notices, select } from "./forms.js";
import * as api from "./settings-api.js";

/** @typedef {{scope: string, documents: number, seen: number, children: Map<string, Place>}} Place */

const view = part("access");

/** The scopes whose folders are unfolded, which outlasts a change. */
const unfolded = new Set();

/** @param {URLSearchParams} parameters */
export const enterAccess = (parameters) => attempt(view, () => render(parameters.get("profile")));

/** @param {string | null} wanted The empty string is the operator. */
async function render(wanted) {
  const [{ profiles }, { datasources }] = await Promise.all([api.overview(), api.scopes()]);
  const profile = wanted ?? profiles[0] ?? "";
  // A new profile is made by its first grant.
  const isNew = profile !== "" && !profiles.includes(profile);
  const none = { allowedScopes: [], deniedScopes: [], inheritedDenials: [], datasources: [] };
  const access = isNew ? none : await api.access(profile);
  const who = profile ? `The profile ${profile}` : "You";
  const problem = el("div");

  /** @param {api.Change["change"]} change @param {string} target */
  async function propose(change, target) {
    const request = { change, target, profile: profile || undefined };
    const { documents, documentsBefore, notes, diagnostics } = await api.changeAccess({ ...request, dryRun: true });
    const verb = { grant: "Grant", deny: "Deny", revoke: "Revoke" }[change];
    const effect = `${who} will see ${counted(documents, "document")}, in place of ${count(documentsBefore)}.`;
    const forAll = change === "deny" && !profile ? ["your own denials hold for every profile too"] : [];
    const apply = () => api.changeAccess(request).then(() => render(profile));
    const details = [el("p", {}, effect), ...notices([...notes, ...forAll]), ...diagnostics.map(notice)];
    ask(`${verb} ${scopeName(target)}?`, verb, apply, ...details);
  }

  /** @param {api.Change["change"]} change @param {string} name @param {string} target */
  function action(change, name, target) {
    const run = () =>
      attempt(problem, () => propose(change, target)).then(() => problem.scrollIntoView({ block: "nearest" }));
    const element = button("", run, name);
    element.setAttribute("aria-label", `${name} ${scopeName(target)}`);
    return element;
  }

  /** @param {Place} place @param {import("./dom.js").Child[]} name */
  function row({ scope, documents, seen, children }, ...name) {
    const tone = seen === 0 ? "info" : seen < documents ? "warning" : "good";
    const share = el("span", { class: `verdict ${tone}` }, `${count(seen)} of ${count(documents)}`);
    const buttons = [
      (seen < documents || !seen) && action("grant", "Grant", scope),
      seen > 0 && action("deny", "Deny", scope),
    ];
    const line = el("div", { class: "place" }, el("span", {}, ...name), share, ...buttons);
    const list = el("ul");
    const folder = el(
      "details",
      { open: unfolded.has(scope) },
      el("summary", {}, counted(children.size, "part")),
      list,
    );
    // A mailbox may have thousands of folders, so each list is made when it is first unfolded.
    const fill = () =>
      list.firstChild || list.append(...[...children].map(([segment, child]) => row(child, scopeName(segment))));
    folder.addEventListener("toggle", () => (folder.open ? unfolded.add(scope) && fill() : unfolded.delete(scope)));
    return el("li", {}, line, children.size > 0 && folder);
  }

  const cards = datasources.map((source) => {
    const seen = access.datasources.find((it) => it.skill === source.skill && it.instanceId === source.instanceId);
    const root = tree(source.scope, source.scopes, seen?.scopes ?? []);
    const whole = row(
      { ...root, documents: source.documents, seen: seen?.documents ?? 0 },
      swatch(source),
      el("b", {}, sourceName(source)),
    );
    return el("ul", { class: "card places", "aria-label": sourceName(source) }, whole);
  });
  const rule = (/** @type {string} */ kind, /** @type {boolean} */ isOwn) => (/** @type {string} */ pattern) =>
    el(
      "li",
      { class: "place" },
      el("span", {}, `${kind} `, el("code", {}, pattern)),
      isOwn && action("revoke", "Revoke", pattern),
    );
  const rules = [
    ...access.allowedScopes.map(rule("Granted", true)),
    ...access.deniedScopes.map(rule("Denied", true)),
    ...access.inheritedDenials.map(rule("Denied to all", false)),
  ];

  const go = (/** @type {string} */ name) => (location.hash = `#access?${new URLSearchParams({ profile: name })}`);
  const names = isNew ? [...profiles, profile] : profiles;
  const chooser = select(
    [...names.map((it) => /** @type {[string, string]} */ ([it, it])), ["", "You, the operator"]],
    profile,
  );
  chooser.addEventListener("change", () => go(chooser.value));
  const [pattern, newName] = [el("input", { required: true, spellcheck: "false" }), el("input", { required: true })];
  const kind = select(
    [
      ["grant", "Grant"],
      ["deny", "Deny"],
    ],
    "grant",
  );
  const total = access.datasources.reduce((sum, source) => sum + source.documents, 0);
  view.replaceChildren(
    el("h1", {}, "Access"),
    labelled("Profile", chooser),
    el("p", { role: "status" }, `${who} ${profile ? "sees" : "see"} ${counted(total, "document")}.`),
    problem,
    el("div", { class: "cards" }, ...cards),
    el("h2", {}, "Rules"),
    rules.length ? el("ul", { class: "card places" }, ...rules) : el("p", {}, "Nothing is granted."),
    el(
      "details",
      {},
      el("summary", {}, "Add a rule by pattern"),
      form(
        "Preview",
        () => propose(kind.value === "deny" ? "deny" : "grant", pattern.value),
        labelled("Rule", kind),
        labelled("Pattern", pattern, "Such as `/slack/*/channels/eng-*` or `/**/Private`."),
      ),
    ),
    el(
      "details",
      {},
      el("summary", {}, "Make a profile"),
      form("Continue", async () => go(newName.value.trim()), labelled("Name of the profile", newName)),
    ),
  );
}

/** @param {string} root @param {api.ScopeCount[]} all @param {api.ScopeCount[]} seen @returns {Place} */
function tree(root, all, seen) {
  const place = (/** @type {string} */ scope) => ({ scope, documents: 0, seen: 0, children: new Map() });
  const top = place(root);
  const visible = new Map(seen.map(({ scope, documents }) => [scope, documents]));
  for (const { scope, documents } of all.filter((it) => it.scope.startsWith(`${root}/`))) {
    let parent = top;
    for (const segment of scope.slice(root.length + 1).split("/")) {
      if (!parent.children.has(segment)) parent.children.set(segment, place(`${parent.scope}/${segment}`));
      parent = parent.children.get(segment);
      parent.documents += documents;
      parent.seen += visible.get(scope) ?? 0;
    }
  }
  // A vault has all under `folders`, which says nothing.
  const [only] = top.children.values();
  return top.children.size === 1 && only.children.size ? { ...top, children: only.children } : top;
}
