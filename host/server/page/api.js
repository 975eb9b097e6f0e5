// The HTTP API, and the token that this browser holds for it. The types follow /openapi.json.

import { scopeName } from "./format.js";

/**
 * @typedef {{code: string, severity: "info" | "warning" | "error", message: string, skill?: string,
 *   instanceId?: string}} Diagnostic
 * @typedef {{role: string, name: string | null, address: string | null}} Person
 * @typedef {{file: string, label: string, page?: number, slide?: number, sheet?: string}} Location
 * @typedef {{number: number, source: string, scopes: string[], skill: string, instanceId: string, documentId: string,
 *   title: string, content: string, ownText?: string, passage: string, highlights: [number, number][],
 *   matchedBy: "words" | "meaning" | null, url: string | null, hasOriginal: boolean, authors: string[],
 *   people: Person[], threadSize: number, attachments: string[], unreadFiles?: {name: string, problem: string}[],
 *   createdAt: string | null, updatedAt: string | null, metadata: Record<string, unknown>, location: Location | null,
 *   locations?: (Location & {start: number})[], alsoIn?: {source: string, scopes: string[]}[]}} Hit
 * @typedef {{value: string, count: number, filter: string}} FacetValue
 * @typedef {Record<"source" | "person" | "year" | "type", FacetValue[]>} Facets
 * @typedef {{query: string, scope?: string, prefix?: boolean, sort?: string, group?: "thread"}} Request
 * @typedef {{total: number, results: Hit[], nextCursor: string | null, suggestion: string | null,
 *   facets: Facets | null, sessionId: string | null, diagnostics: Diagnostic[], tookMs: number}} Found
 * @typedef {{total: number, messages: Hit[], nextCursor: string | null, diagnostics: Diagnostic[]}} Thread
 * @typedef {{startedAt: string, trigger: string, ok: boolean, complete: boolean, added: number, updated: number,
 *   deleted: number, unchanged: number, skipped: number, tookMs: number, diagnostics: Diagnostic[]}} Run
 * @typedef {{fraction: number, delivered: number, waitingMs: number | null}} Progress
 * @typedef {{skill: string, instanceId: string, scope: string, tags: string[], documents: number, chunks: number,
 *   lastRefreshAt: string | null, lastSuccessAt: string | null, nextRefreshAt: string | null,
 *   ok: boolean, complete: boolean, stale: boolean,
 *   state: "idle" | "queued" | "running", watching: boolean, progress: Progress | null, runs: Run[] | null,
 *   inputs?: {setting: string, name: string}[], diagnostics: Diagnostic[]}} Source
 * @typedef {{name: string, profile: string | null, person: string | null, mayRefresh: boolean,
 *   mayGiveFeedback: boolean, mayConfigure: boolean, mayMakeTokens: boolean, maxTopK: number}} Caller
 * @typedef {{caller: Caller, datasources: Source[], configured?: {skill: string, instanceId: string, paused: boolean}[],
 *   diagnostics: Diagnostic[]}} Status
 */

const TOKEN_KEY = "autorag-token";

/** Not a cookie: every other port of this host would get that, and other sites could ride on it. */
let token = stored(() => localStorage.getItem(TOKEN_KEY)) ?? "";

/**
 * Fires `refused`, with the reason in `detail`, when the server no longer takes the token; `interrupted` when a call
 * fails for a cause that may pass; and `answered` each time the server gives its status.
 */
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
export function stored(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

/** @param {string} key @returns {boolean} Whether a storage event with this key concerns the token. */
export const isTokenKey = (key) => key === TOKEN_KEY;

/** The failure of a call that may well work later. */
export class Interruption extends Error {}

/**
 * @param {string} path Relative, so that the page works behind a proxy that adds a prefix.
 * @param {{body?: object, signal?: AbortSignal}} options
 * @param {(response: Response) => Promise<any>} read
 */
export async function call(path, { body, signal } = {}, read = (response) => response.json()) {
  const sent = token;
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${sent}`, ...(body && { "content-type": "application/json" }) },
    body: body && JSON.stringify(body),
    signal,
  }).catch(() => null);
  const answer = await (response?.ok ? read(response) : response?.json())?.catch(() => null);
  signal?.throwIfAborted();
  if (sent !== token) throw new DOMException("Someone else has signed in.", "AbortError");
  if (response?.ok && answer) return answer;
  // Without our own error, the answer is a proxy's or was cut off.
  const reason =
    answer?.error ?? `the server cannot be reached${response?.ok === false ? ` (${response.status})` : ""}`;
  if (response?.status === 401) session.dispatchEvent(new CustomEvent("refused", { detail: reason }));
  if (answer?.error && response?.status !== 429) throw new Error(reason);
  session.dispatchEvent(new Event("interrupted"));
  throw new Interruption(reason);
}

/** @param {string} candidate @returns {Promise<Caller | null>} Whom the server takes a token for, if anyone. */
export const holderOf = (candidate) =>
  fetch("v1/status", { headers: { authorization: `Bearer ${candidate}` } })
    .then(async (response) => (response.ok ? (await response.json()).caller : null))
    .catch(() => null);

/** @param {unknown} error @returns {boolean} Whether a call failed only because its answer is no longer wanted. */
export const wasDropped = (error) => error instanceof DOMException && error.name === "AbortError";

/**
 * @param {Request & {topK: number, facets?: boolean, cursor?: string}} body
 * @param {AbortSignal} signal
 * @returns {Promise<Found>}
 */
export const search = (body, signal) => call("v1/search", { body, signal });

/** @param {string} query @param {AbortSignal} signal @returns {Promise<{groups: FacetValue[]}>} */
export const authors = (query, signal) => call("v1/count", { body: { query, by: "person", limit: 50 }, signal });

/** @param {string} source @param {AbortSignal} signal @returns {Promise<Hit>} */
export async function wholeDocument(source, signal) {
  const [, skill, instance, id] = source.match(/^\/([\w-]+)\/([^/]+)\/chunks\/(\w[\w.-]*)$/) ?? [];
  if (!id) throw new Error("this link names no document");
  return call(`v1/documents/${skill}/${encodeURIComponent(scopeName(instance))}/chunks/${id}`, { signal });
}

/** @param {string} source @param {string | null} cursor @param {AbortSignal} signal @returns {Promise<Thread>} */
export const thread = (source, cursor, signal) =>
  call(`v1/thread?${new URLSearchParams({ source, ...(cursor && { cursor }) })}`, { signal });

/** @param {string} source @param {string} [attachment] @returns {Promise<{name: string, bytes: Blob}>} */
export function original(source, attachment) {
  const path = `v1/original?${new URLSearchParams({ source, ...(attachment && { attachment }) })}`;
  return call(path, {}, async (response) => {
    const name = response.headers.get("content-disposition")?.split("''")[1] ?? "original";
    return { name: decodeURIComponent(name), bytes: await response.blob() };
  });
}

/** @returns {Promise<boolean>} Whether people sign in through their organization. */
export const hasCompanyLogin = () =>
  fetch("auth/options").then(
    async (response) => response.ok && (await response.json()).oidc,
    () => false,
  );

/** Ends a session that came from such a sign-in. Another token stays good. */
export const endSession = () =>
  fetch("v1/sign-out", { method: "POST", headers: { authorization: `Bearer ${token}` } }).catch(() => {});

/** @returns {Promise<Status>} */
export const status = () => call("v1/status");

/** @param {string[]} datasources With none, all of them. */
export const refresh = (datasources) => call("v1/refresh", { body: { datasources } });

/** @param {{sessionId: string, useful?: number[], notUseful?: number[]}} body */
export const feedback = (body) => call("v1/feedback", { body });
