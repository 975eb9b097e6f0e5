// The HTTP API, and the token that this browser holds for it. The types follow /openapi.json.

/**
 * @typedef {{code: string, severity: "info" | "warning" | "error", message: string, skill?: string,
 *   instanceId?: string}} Diagnostic
 * @typedef {{number: number, source: string, scopes: string[], skill: string, instanceId: string, title: string, content: string,
 *   passage: string, highlights: [number, number][], url: string | null, authors: string[],
 *   createdAt: string | null, updatedAt: string | null, metadata: Record<string, unknown>,
 *   location?: {label: string} | null, alsoIn?: {source: string, scopes: string[]}[]}} Hit
 * @typedef {{results: Hit[], sessionId: string | null, diagnostics: Diagnostic[], tookMs: number}} Found
 * @typedef {{startedAt: string, trigger: string, ok: boolean, complete: boolean, added: number, updated: number,
 *   deleted: number, unchanged: number, skipped: number, tookMs: number, diagnostics: Diagnostic[]}} Run
 * @typedef {{fraction: number, delivered: number, waitingMs: number | null}} Progress
 * @typedef {{skill: string, instanceId: string, scope: string, tags: string[], documents: number, chunks: number,
 *   lastRefreshAt: string | null, lastSuccessAt: string | null, nextRefreshAt: string | null,
 *   ok: boolean, complete: boolean,
 *   state: "idle" | "queued" | "running", watching: boolean, progress: Progress | null, runs: Run[] | null,
 *   diagnostics: Diagnostic[]}} Source
 * @typedef {{name: string, profile: string | null, mayRefresh: boolean, mayGiveFeedback: boolean,
 *   maxTopK: number}} Caller
 * @typedef {{caller: Caller, datasources: Source[], diagnostics: Diagnostic[]}} Status
 */

const TOKEN_KEY = "autorag-token";

/** Not a cookie: every other port of this host would get that, and other sites could ride on it. */
let token = stored(() => localStorage.getItem(TOKEN_KEY)) ?? "";

/** Fires `refused`, with the reason in `detail`, when the server no longer takes the token. */
export const session = new EventTarget();

export const hasToken = () => token !== "";

/** @param {string} next The empty string signs out. */
export function setToken(next) {
  token = next;
  stored(() => (next ? localStorage.setItem(TOKEN_KEY, next) : localStorage.removeItem(TOKEN_KEY)));
}

/**
 * A browser may forbid storage; the token then lasts as long as the page.
 * @template T
 * @param {() => T} use
 */
function stored(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

/** @param {string} key @returns {boolean} Whether a storage event with this key concerns the token. */
export const isTokenKey = (key) => key === TOKEN_KEY;

/**
 * @param {string} path Relative, so that the page works behind a proxy that adds a prefix.
 * @param {{body?: object, signal?: AbortSignal}} [options]
 */
async function call(path, { body, signal } = {}) {
  const sent = token;
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${sent}`, ...(body && { "content-type": "application/json" }) },
    body: body && JSON.stringify(body),
    signal,
  }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  signal?.throwIfAborted();
  if (sent !== token) throw new DOMException("Someone else has signed in.", "AbortError");
  if (response?.ok && answer) return answer;
  const reason =
    answer?.error ?? (response ? `the server answered ${response.status}` : "the server cannot be reached");
  if (response?.status === 401) session.dispatchEvent(new CustomEvent("refused", { detail: reason }));
  throw new Error(reason);
}

/** @param {unknown} error @returns {boolean} Whether a call failed only because its answer is no longer wanted. */
export const wasDropped = (error) => error instanceof DOMException && error.name === "AbortError";

/**
 * @param {{query: string, topK: number, scope?: string, prefix?: boolean}} body
 * @param {AbortSignal} signal
 * @returns {Promise<Found>}
 */
export const search = (body, signal) => call("v1/search", { body, signal });

/** @param {Hit} hit @param {AbortSignal} signal @returns {Promise<Hit>} */
export function wholeDocument({ skill, instanceId, source }, signal) {
  const segments = [skill, instanceId, "chunks", source.slice(source.lastIndexOf("/") + 1)];
  return call(`v1/documents/${segments.map(encodeURIComponent).join("/")}`, { signal });
}

/** @returns {Promise<Status>} */
export const status = () => call("v1/status");

/** @param {string[]} datasources With none, all of them. */
export const refresh = (datasources) => call("v1/refresh", { body: { datasources } });

/** @param {{sessionId: string, useful?: number[], notUseful?: number[]}} body */
export const feedback = (body) => call("v1/feedback", { body });
