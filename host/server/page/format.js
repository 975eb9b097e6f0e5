// Numbers, times and names, as people read them.

/** @param {number} number */
export const count = (number) => number.toLocaleString();

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} message The server's are lower case and have no full stop. A config key keeps its case. */
export const sentence = (message) =>
  `${message.replace(/^[a-z](?=[a-z']*[ ,]|[a-z']*$)/, (first) => first.toUpperCase())}.`;

/** The skills whose names take more than a capital. */
const SKILLS = new Map([
  ["gdrive", "Google Drive"],
  ["github", "GitHub"],
  ["jsonl", "JSON Lines"],
  ["kakao", "KakaoTalk"],
  ["mail-export", "Mail"],
  ["rss", "Feeds"],
  ["whatsapp", "WhatsApp"],
]);

/** What the built-in connectors put before the names in a scope. */
const SCOPE_KIND =
  /^(folders|files|mailboxes|labels|feeds|calendars|sites|pages|chats|dms|(private-)?(channels|threads))$/;

const ID_IN_SCOPE = /\/(\d{5,}|[CDG][A-Z\d]{8,}|(?=[\w-]*\d)[\w-]{19,})(\/|$)/;

/** @param {string} word */
export const capitalized = (word) => word.charAt(0).toUpperCase() + word.slice(1);

/** @param {{skill: string, instanceId: string}} source */
export function sourceName({ skill, instanceId }) {
  const name = SKILLS.get(skill) ?? capitalized(skill);
  return instanceId === "default" ? name : `${name} (${instanceId})`;
}

/** @param {string} segment One of a scope or a source. */
export const scopeName = (segment) =>
  segment.replace(/%[0-7][0-9A-F]/gi, (code) => String.fromCharCode(parseInt(code.slice(1), 16)));

/** @param {import("./api.js").Hit} hit Where it lies: `Obsidian › House`. */
export function origin(hit) {
  // A channel or a page has a scope by its id beside the one by its name.
  const scope = hit.scopes.find((it) => !ID_IN_SCOPE.test(it)) ?? hit.scopes[0] ?? "";
  const names = scope.split("/").slice(3);
  return [sourceName(hit), ...names.slice(SCOPE_KIND.test(names[0]) ? 1 : 0).map(scopeName)].join(" › ");
}

/** @param {import("./api.js").Hit} hit */
export const title = (hit) => hit.title.trim() || "Untitled";

/** @param {string} person `Mira <mira@example.org>`, which becomes `Mira`. */
export const shortName = (person) => person.replace(/ <[^<]*>$/, "");

/** @param {string} time A date without a time is stored as midnight in UTC, and is that day everywhere. */
const dateZone = (time) => (time.endsWith("T00:00:00Z") ? "UTC" : undefined);

/** @param {string} time */
export function day(time) {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleDateString(undefined, { year, month: "short", day: "numeric", timeZone: dateZone(time) });
}

/** @param {string} time A document's, which may be a date alone. */
export const written = (time) =>
  dateZone(time)
    ? new Date(time).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: "UTC" })
    : moment(time);

/** @param {string} time */
export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "always", style: "long" });

/** @param {string} time `5 minutes ago` or `in 2 hours`. */
export function relative(time) {
  const minutes = (Date.parse(time) - Date.now()) / 60_000;
  if (Math.abs(minutes) < 1) return minutes > 0.1 ? "in under a minute" : "just now";
  if (Math.abs(minutes) < 59.5) return RELATIVE.format(Math.round(minutes), "minute");
  if (Math.abs(minutes) < 36 * 60) return RELATIVE.format(Math.round(minutes / 60), "hour");
  return RELATIVE.format(Math.round(minutes / 1440), "day");
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1) return "under 1 ms";
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 90_000) return `${(ms / 1000).toFixed(ms < 10_000 ? 1 : 0)} s`;
  return ms < 5_400_000 ? `${Math.round(ms / 60_000)} min` : `${(ms / 3_600_000).toFixed(1)} h`;
}
