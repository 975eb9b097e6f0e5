// Connecting an agent: an MCP client's settings, tokens, and the consent that OAuth asks for.

import { button, el, part } from "./dom.js";
import { day } from "./format.js";
import { ask, attempt, copyable, form, labelled, select } from "./forms.js";
import * as api from "./settings-api.js";

const view = part("agents");

const mcpUrl = () => new URL("mcp", location.href).href;

/** @param {object} server */
const clientSettings = (server) => JSON.stringify({ mcpServers: { autorag: server } }, null, 2);

/** @param {import("./api.js").Caller} caller */
export const enterAgents = (caller) => attempt(view, () => render(caller.mayConfigure));

/** @param {boolean} isOperator */
async function render(isOperator) {
  const overview = isOperator ? await api.overview() : null;
  const [list, fresh] = [el("ul", { class: "card places", "aria-label": "Tokens" }), el("div", { role: "status" })];

  async function showTokens() {
    const row = (/** @type {api.Token} */ { id, name, profile, person, isSession, expiresAt, expired }) => {
      const end = expiresAt ? `${expired ? "expired" : "until"} ${day(expiresAt)}` : "never expires";
      const about = [isOperator && person, profile ?? "operator", isSession && "a browser", end]
        .filter(Boolean)
        .join(" · ");
      const revoke = button(
        "",
        () => ask(`Revoke ${name}?`, "Revoke", () => api.revokeToken(id).then(showTokens)),
        "Revoke",
      );
      revoke.setAttribute("aria-label", `Revoke ${name}`);
      return el("li", { class: "place" }, el("span", {}, el("b", {}, name), el("small", {}, about)), revoke);
    };
    const { tokens } = await api.tokens();
    list.replaceChildren(...tokens.map(row));
    list.hidden = !tokens.length;
  }

  const name = el("input", { required: true, maxlength: 100, placeholder: "laptop" });
  const profile = select(
    (overview?.profiles ?? []).map((it) => [it, it]),
    "agent",
  );
  const days = select(
    [
      ["7", "A week"],
      ["90", "90 days"],
      ["365", "A year"],
    ],
    "90",
  );
  async function create() {
    const { token } = await api.createToken({
      name: name.value,
      profile: profile.value || undefined,
      days: Number(days.value),
    });
    const settings = clientSettings({ type: "http", url: mcpUrl(), headers: { Authorization: `Bearer ${token}` } });
    fresh.replaceChildren(
      copyable("The token, shown this once", token),
      copyable("Settings for an MCP client", settings),
    );
    name.value = "";
    await showTokens();
  }

  await showTokens();
  const [command, ...args] = overview?.mcpCommand ?? [];
  const canCreate = !isOperator || profile.length > 0;
  view.replaceChildren(
    el("h1", {}, "Agents"),
    el(
      "p",
      {},
      isOperator ? "An agent sees what its profile is granted under Access." : "Your agents see what you see.",
    ),
    overview
      ? copyable("For an MCP client on the server's machine", clientSettings({ command, args }))
      : copyable("For an MCP client that signs you in itself", clientSettings({ type: "http", url: mcpUrl() })),
    el("h2", {}, "Tokens"),
    list,
    fresh,
    canCreate
      ? form(
          "Make a token",
          create,
          labelled("Name", name),
          isOperator && labelled("Profile", profile),
          labelled("Lasts", days),
        )
      : el("p", {}, "A token selects a profile. Add a source first, which makes one."),
  );
}

/** @param {URLSearchParams} parameters @param {import("./api.js").Caller} caller */
export function enterConsent(parameters, caller) {
  const [place, request] = [part("consent"), parameters.get("request") ?? ""];
  return attempt(place, async () => {
    const { client, destination } = await api.consentRequest(request);
    const answer = async (/** @type {boolean} */ allow) =>
      location.assign((await api.consent(request, allow)).redirect);
    const about = [
      `A program that calls itself `,
      el("b", {}, client),
      ` asks to read all that you, ${caller.person}, can see here.`,
    ];
    const body = form(
      "Allow",
      () => answer(true),
      el("p", {}, ...about),
      el(
        "p",
        {},
        "Allow it only if you have just asked it to connect. Its access goes to ",
        el("b", {}, destination),
        ".",
      ),
    );
    body.querySelector(".actions")?.append(button("quiet", () => attempt(place, () => answer(false)), "Refuse"));
    place.replaceChildren(el("h1", {}, "Connect an agent?"), body);
  });
}
