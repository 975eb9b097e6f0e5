// The routes that change the config and the tokens. The types follow /openapi.json.

import { call } from "./api.js";

/**
 * @typedef {{skill: string, instanceId: string}} Key
 * @typedef {import("./api.js").Diagnostic} Diagnostic
 * @typedef {{sources: (Key & {paused: boolean})[], skills: {name: string, description: string}[],
 *   found: {path: string, kind: string}[], profiles: string[], mcpCommand: string[]}} Overview
 * @typedef {{argument?: string, part?: number, edit?: Key, name?: string, method?: number,
 *   settings?: Record<string, unknown>, profiles?: string[], dryRun?: boolean, redirect?: string}} SourceRequest
 * @typedef {{key: string, kind: "text" | "secret" | "number" | "switch" | "list", help: string, options: string[],
 *   isAsked: boolean, isRequired: boolean, isSet: boolean}} Field
 * @typedef {{skill: string, parts: number, inputs: {source: string, found: (Key & {paths: string[]})[]}[],
 *   methods: string[], method: number | null, help: string, fields: Field[], values: Record<string, unknown>,
 *   reasonToWithhold: string | null}} Form
 * @typedef {Key & {ok: boolean, login: string | null, partitions: string[], diagnostics: Diagnostic[],
 *   notes: string[]}} Saved
 * @typedef {{scope: string, documents: number}} ScopeCount
 * @typedef {{allowedScopes: string[], deniedScopes: string[], inheritedDenials: string[],
 *   datasources: (Key & {documents: number, scopes: ScopeCount[]})[]}} Access
 * @typedef {{change: "grant" | "deny" | "revoke", target: string, profile?: string, dryRun?: boolean}} Change
 * @typedef {{patterns: string[], documentsBefore: number, documents: number, notes: string[],
 *   diagnostics: Diagnostic[]}} Changed
 * @typedef {{id: string, name: string, profile: string | null, person: string | null, isSession: boolean,
 *   createdAt: string, expiresAt: string | null, expired: boolean}} Token
 */

/** @returns {Promise<Overview>} */
export const overview = () => call("v1/config");

/** @param {SourceRequest} body @returns {Promise<Form>} */
export const form = (body) => call("v1/config/form", { body });

/** @param {SourceRequest} body @returns {Promise<Saved>} */
export const save = (body) => call("v1/config/source", { body });

/** @param {Key} source @param {boolean} paused @returns {Promise<{notes: string[]}>} */
export const pause = (source, paused) => call("v1/config/pause", { body: { source, paused } });

/** @param {Key} source @param {boolean} purge @returns {Promise<{notes: string[]}>} */
export const remove = (source, purge) => call("v1/config/remove", { body: { source, purge } });

/** @returns {Promise<{datasources: (import("./api.js").Source & {scopes: ScopeCount[]})[]}>} */
export const scopes = () => call("v1/status?scopes=true");

/** @param {string} profile The empty string is the operator. @returns {Promise<Access>} */
export const access = (profile) => call(`v1/config/access?${new URLSearchParams(profile ? { profile } : {})}`);

/** @param {Change} body @returns {Promise<Changed>} */
export const changeAccess = (body) => call("v1/config/access", { body });

/** @returns {Promise<{tokens: Token[]}>} */
export const tokens = () => call("v1/tokens");

/** @param {{name: string, profile?: string, days: number}} body @returns {Promise<Token & {token: string}>} */
export const createToken = (body) => call("v1/tokens", { body });

/** @param {string} id */
export const revokeToken = (id) => call("v1/tokens/revoke", { body: { id } });

/** @param {string} request @returns {Promise<{client: string, destination: string}>} */
export const consentRequest = (request) => call(`v1/consent?${new URLSearchParams({ request })}`);

/** @param {string} request @param {boolean} allow @returns {Promise<{redirect: string}>} */
export const consent = (request, allow) => call("v1/consent", { body: { request, allow } });
