// Completing a name after `from:`, `to:`, `cc:` or `with:` in the search field.

import { authors } from "./api.js";
import { el, part } from "./dom.js";
import { query } from "./filters.js";

/** @typedef {{name: string | null, address: string | null}} Person */

const OFFERED = 6;

/** The operator before the caret, and as much of the name as there is. */
const UNFINISHED = /(?<=^|[\s(-])(from|to|cc|with):("[^"]*|[^\s"()]*)$/i;

const list = part("people");
let pending = new AbortController();
let active = -1;
/** A query that came from a link is finished. */
let wasTyped = false;

/** @param {Person} person As the value of an operator. */
export function personValue({ name, address }) {
  const value = address ?? name ?? "";
  return /^[\p{L}\p{N}@._+-]+$/u.test(value) ? value : `"${value.replace(/["“”]/g, " ")}"`;
}

/** @param {import("./api.js").Hit[]} hits The server counts only authors, so recipients come from these. */
export async function completePeople(hits) {
  pending.abort();
  const { signal } = (pending = new AbortController());
  const caret = query.selectionEnd ?? 0;
  const match = query.value.slice(0, caret).match(UNFINISHED);
  if (!match || !wasTyped || document.activeElement !== query) return closePeople();
  const typed = match[2].replace('"', "").trim().toLowerCase();
  // The search itself reports a server that does not answer.
  const counted = await authors(typed && `from:"${typed}"`, signal).catch(() => null);
  if (signal.aborted) return;
  const writers = (counted?.groups ?? []).map(({ value }) => {
    const [, name = value, address = null] = value.match(/^(.*) <([^<]*)>$/) ?? [];
    return { name, address };
  });
  const others = match[1].toLowerCase() === "from" ? [] : hits.flatMap((hit) => hit.people);
  /** @type {Map<string, Person>} */
  const people = new Map();
  for (const person of [...writers, ...others]) {
    const [key, written] = [personValue(person), `${person.name ?? ""} ${person.address ?? ""}`].map((it) =>
      it.toLowerCase(),
    );
    if (key !== typed && !people.has(key) && typed.split(" ").every((word) => written.includes(word)))
      people.set(key, person);
  }
  const options = [...people.values()].slice(0, OFFERED).map((person, index) => {
    const label = [el("b", {}, person.name ?? person.address), " ", el("span", {}, person.name && person.address)];
    const option = el("li", { role: "option", id: `person-${index}` }, ...label);
    option.addEventListener("click", () => {
      query.setRangeText(`${personValue(person)} `, caret - match[2].length, caret, "end");
      query.dispatchEvent(new Event("input", { bubbles: true }));
    });
    return option;
  });
  list.replaceChildren(...options);
  list.hidden = !options.length;
  activate(-1);
}

function closePeople() {
  pending.abort();
  list.hidden = true;
  list.replaceChildren();
  activate(-1);
}

/** @param {number} index */
function activate(index) {
  active = index;
  [...list.children].forEach((option, position) => option.setAttribute("aria-selected", String(position === index)));
  if (index < 0) query.removeAttribute("aria-activedescendant");
  else query.setAttribute("aria-activedescendant", `person-${index}`);
}

query.addEventListener("keydown", (event) => {
  if (list.hidden || event.isComposing) return;
  const options = list.querySelectorAll("li");
  if (event.key === "ArrowDown") activate((active + 1) % options.length);
  else if (event.key === "ArrowUp") activate((active > 0 ? active : options.length) - 1);
  else if (event.key === "Enter" && active >= 0) options[active].click();
  else if (event.key === "Escape") closePeople();
  else return;
  event.preventDefault();
  event.stopPropagation();
});
for (const name of ["input", "blur"]) query.addEventListener(name, closePeople);
part("search-form").addEventListener("input", () => (wasTyped = true));
addEventListener("popstate", () => (wasTyped = false));
// The field keeps the focus, and a phone its keyboard.
list.addEventListener("mousedown", (event) => event.preventDefault());
