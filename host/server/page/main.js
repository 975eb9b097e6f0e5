// Signing in, choosing the view, and keeping the status fresh.
//
// The token and the search travel in the address's fragment, which reaches no server and so no access log.

import { enterAccess } from "./access.js";
import { enterAdd } from "./add.js";
import { enterAgents, enterConsent } from "./agents.js";
import * as api from "./api.js";
import { button, byId, part, show } from "./dom.js";
import { query } from "./filters.js";
import { sentence } from "./format.js";
import { changes } from "./manage.js";
import { clearSearch, enterSearch, searchKey, updateSearch } from "./search.js";
import { clearSources, refreshes, updateSources } from "./sources.js";

const POLL_MS = { busy: 500, watching: 3000, aside: 15_000 };
const TITLES = {
  "sign-in": "Sign in",
  search: "Search",
  sources: "Sources",
  add: "Add a source",
  access: "Access",
  agents: "Agents",
  consent: "Connect an agent",
};
/** Their contents may be secrets, so they are made on entry and emptied on leaving. */
const SETTINGS = ["add", "access", "agents", "consent"];
/** Under this key, the view to come back to after signing in elsewhere. */
const RETURN_KEY = "autorag-return";

/** Why a sign-in was refused. The address has only the key, so that no link can put words on this page. */
const REFUSALS = new Map([
  ["unverified", "your organization has not verified your mail address"],
  ["disabled", "your account is disabled here"],
  ["unavailable", "your organization's sign-in cannot be reached; try it again later"],
]);

const tokenField = byId("token", HTMLInputElement);
let isSignedIn = false;
let nextPoll = 0;
/** @type {api.Caller} */
let caller;

/** @param {keyof typeof TITLES} name */
function showView(name) {
  for (const view of Object.keys(TITLES)) {
    part(view).hidden = view !== name;
    document.getElementById(`${view}-tab`)?.setAttribute("aria-current", view === name ? "page" : "false");
  }
  for (const view of SETTINGS) part(view).replaceChildren();
  document.querySelector("dialog")?.remove();
  part("tabs").hidden = part("account").hidden = name === "sign-in";
  document.title = `${TITLES[name]} · autorag`;
}

function route() {
  const given = new URLSearchParams(location.hash.slice(1));
  const [token, refusal] = [given.get("token"), given.get("refused")];
  if (refusal !== null && !api.hasToken()) {
    history.replaceState(null, "", takeReturn() ?? "#search");
    return askForToken(REFUSALS.get(refusal) ?? "the sign-in did not succeed; try it again");
  }
  if (token !== null) {
    const isAskedFor = api.stored(() => sessionStorage.getItem(RETURN_KEY)) !== null;
    history.replaceState(null, "", takeReturn() ?? part("search-tab").getAttribute("href"));
    if (isAskedFor) return signIn(token);
    void follow(token);
    if (!api.hasToken()) return;
  }
  if (!isSignedIn) return api.hasToken() ? void poll() : askForToken("");
  const [name] = location.hash.slice(1).split("?");
  const parameters = new URLSearchParams(location.hash.replace(/^[^?]*\??/, ""));
  if (name === "sources") {
    showView(name);
    void poll();
  } else if ((name === "add" || name === "access") && caller.mayConfigure) {
    showView(name);
    void (name === "add" ? enterAdd : enterAccess)(parameters);
  } else if (name === "agents" && caller.mayMakeTokens) {
    showView(name);
    void enterAgents(caller);
  } else if (name === "consent") {
    showView(name);
    void enterConsent(parameters, caller);
  } else {
    showView("search");
    void enterSearch(parameters);
  }
}

function takeReturn() {
  const view = api.stored(() => sessionStorage.getItem(RETURN_KEY));
  api.stored(() => sessionStorage.removeItem(RETURN_KEY));
  return view || null;
}

/** @param {string} token From a link, which signs nobody out unless it works. */
async function follow(token) {
  const [holder, isTeam] = await Promise.all([api.holderOf(token), api.hasCompanyLogin()]);
  // A colleague's link would make this person's searches and new tokens the colleague's.
  if (holder && (isTeam || holder.person) && !confirm(`This link signs you in as ${holder.person ?? holder.name}. Go on?`)) {
    return route();
  }
  if (!api.hasToken()) return signIn(token);
  if (holder) {
    history.replaceState(null, "", "#search");
    return signIn(token);
  }
  const dismiss = button("quiet", () => show(part("remark")), "Dismiss");
  part("remark").replaceChildren("The token in that link was not accepted. You are still signed in.", dismiss);
}

/** @param {string} token */
function signIn(token) {
  if (!/^[!-~]+$/.test(token)) return askForToken("that is not a token");
  forget();
  api.setToken(token);
  void poll();
}

function forget() {
  isSignedIn = false;
  clearTimeout(nextPoll);
  clearSearch();
  clearSources();
  show(part("who"));
  show(part("remark"));
}

/** @param {string} reason */
function askForToken(reason) {
  api.setToken("");
  forget();
  showView("sign-in");
  part("offline").hidden = true;
  show(part("sign-in-error"), reason && sentence(reason));
  tokenField.focus();
  void api.hasCompanyLogin().then((isOffered) => (part("company").hidden = !isOffered));
}

async function poll() {
  let isBusy = false;
  try {
    const status = await api.status();
    caller = status.caller;
    const { name, profile, person } = caller;
    part("access-tab").hidden = !caller.mayConfigure;
    part("agents-tab").hidden = !caller.mayMakeTokens;
    isBusy = status.datasources.some((source) => source.state !== "idle");
    show(part("who"), person ?? (profile && profile !== name ? `${name} · ${profile}` : name));
    part("pulse").hidden = !isBusy;
    part("offline").hidden = true;
    updateSearch(status);
    updateSources(status);
    api.session.dispatchEvent(new Event("answered"));
    if (!isSignedIn) {
      isSignedIn = true;
      tokenField.value = "";
      if (status.configured?.length === 0) history.replaceState(null, "", "#add");
      route();
    }
  } catch (error) {
    if (!api.hasToken() || api.wasDropped(error)) return;
    show(part("offline"), error instanceof Error && `${sentence(error.message)} Trying again…`);
    part("offline").hidden = false;
  }
  const isWatched = !part("sources").hidden;
  const idle = isWatched || isBusy || !part("offline").hidden ? POLL_MS.watching : POLL_MS.aside;
  pollIn(isBusy && isWatched ? POLL_MS.busy : idle);
}

/** @param {number} ms */
function pollIn(ms) {
  clearTimeout(nextPoll);
  if (!document.hidden) nextPoll = setTimeout(poll, ms);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (!isSignedIn || event.isComposing || event.altKey) return;
  const { target } = event;
  const isInField =
    target instanceof Element && target.matches("select, textarea, dialog *, input:not([type=radio], [type=checkbox])");
  if (isInField && target !== query) return;
  const isChord = event.ctrlKey || event.metaKey;
  if (isChord ? event.key === "k" : event.key === "/" && target !== query) {
    event.preventDefault();
    if (part("search").hidden) {
      history.pushState(null, "", part("search-tab").getAttribute("href"));
      route();
    }
    query.focus();
    query.select();
  } else if (!isChord && !part("search").hidden) {
    searchKey(event);
  }
}

part("sign-in-form").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(tokenField.value.trim());
});
part("company-link").addEventListener("click", () =>
  api.stored(() => sessionStorage.setItem(RETURN_KEY, location.hash)),
);
part("sign-out").addEventListener("click", () => {
  if (caller.person) void api.endSession();
  // A consent is for whoever signs in next.
  if (!location.hash.startsWith("#consent")) history.replaceState(null, "", "#search");
  askForToken("");
});
api.session.addEventListener("refused", (event) => askForToken(event instanceof CustomEvent ? event.detail : ""));
api.session.addEventListener("interrupted", () => pollIn(POLL_MS.watching));
refreshes.addEventListener("started", poll);
changes.addEventListener("changed", poll);
document.addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => api.hasToken() && !document.hidden && poll());
// Signing in or out in another tab counts for this one.
addEventListener("storage", ({ key }) => api.isTokenKey(key ?? "") && location.reload());
addEventListener("popstate", route);
route();
