// Signing in, choosing the view, and keeping the status fresh.
//
// The token and the search travel in the address's fragment, which reaches no server and so no access log.

import * as api from "./api.js";
import { button, byId, part, show } from "./dom.js";
import { query } from "./filters.js";
import { sentence } from "./format.js";
import { clearSearch, enterSearch, searchKey, updateSearch } from "./search.js";
import { clearSources, refreshes, updateSources } from "./sources.js";

const POLL_MS = { busy: 500, watching: 3000, aside: 15_000 };
const TITLES = { "sign-in": "Sign in", search: "Search", sources: "Sources" };

const tokenField = byId("token", HTMLInputElement);
let isSignedIn = false;
let nextPoll = 0;

/** @param {keyof typeof TITLES} name */
function showView(name) {
  for (const view of Object.keys(TITLES)) {
    part(view).hidden = view !== name;
    document.getElementById(`${view}-tab`)?.setAttribute("aria-current", view === name ? "page" : "false");
  }
  part("tabs").hidden = part("account").hidden = name === "sign-in";
  document.title = `${TITLES[name]} · autorag`;
}

function route() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token !== null) {
    history.replaceState(null, "", part("search-tab").getAttribute("href"));
    if (!api.hasToken()) return signIn(token);
    void switchTo(token);
  }
  if (!isSignedIn) return api.hasToken() ? void poll() : askForToken("");
  if (location.hash.startsWith("#sources")) {
    showView("sources");
    void poll();
  } else {
    showView("search");
    void enterSearch(new URLSearchParams(location.hash.replace(/^[^?]*\??/, "")));
  }
}

/** @param {string} token From a link, which signs nobody out unless it works. */
async function switchTo(token) {
  if (await api.accepts(token)) {
    history.replaceState(null, "", "#search");
    return signIn(token);
  }
  if (!api.hasToken()) return;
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
}

async function poll() {
  let isBusy = false;
  try {
    const status = await api.status();
    const { name, profile } = status.caller;
    isBusy = status.datasources.some((source) => source.state !== "idle");
    show(part("who"), profile && profile !== name ? `${name} · ${profile}` : name);
    part("pulse").hidden = !isBusy;
    part("offline").hidden = true;
    updateSearch(status);
    updateSources(status);
    api.session.dispatchEvent(new Event("answered"));
    if (!isSignedIn) {
      isSignedIn = true;
      tokenField.value = "";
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
  const isInField = target instanceof Element && target.matches("select, input:not([type=radio], [type=checkbox])");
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
part("sign-out").addEventListener("click", () => {
  history.replaceState(null, "", "#search");
  askForToken("");
});
api.session.addEventListener("refused", (event) => askForToken(event instanceof CustomEvent ? event.detail : ""));
api.session.addEventListener("interrupted", () => pollIn(POLL_MS.watching));
refreshes.addEventListener("started", poll);
document.addEventListener("keydown", onKey);
document.addEventListener("visibilitychange", () => api.hasToken() && !document.hidden && poll());
// Signing in or out in another tab counts for this one.
addEventListener("storage", ({ key }) => api.isTokenKey(key ?? "") && location.reload());
addEventListener("popstate", route);
route();
