// npm's oidc-provider at $ISSUER, with a page that takes any known name, and ways to make it misbehave.

import { once } from "node:events";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

const { ISSUER, PAGE, AUTORAG_TOOLS } = process.env;
const { Provider } = await import(join(AUTORAG_TOOLS, "oidc/node_modules/oidc-provider/lib/index.js"));

export const accounts = {
  ava: { email: "Ava@example.org", email_verified: true, groups: ["eng"] },
  bob: { email: "bob@example.org", email_verified: true },
  cy: { email: "cy@example.org", email_verified: true },
  dan: { email: "dan@example.org", email_verified: true },
  mallory: { email: "bob@example.org", email_verified: false },
};

/** `idToken` changes each ID token on its way, `isLate` lets it expire first, and `isDown` fails every request. */
export const faults = { idToken: (token) => token, isLate: false, isDown: false };

const client = {
  client_id: "search",
  client_secret: "the-clients-secret",
  redirect_uris: [`${PAGE}/auth/callback`],
  grant_types: ["authorization_code", "refresh_token"],
};
const provider = new Provider(ISSUER, {
  clients: [client],
  pkce: { required: () => true },
  rotateRefreshToken: true,
  claims: { email: ["email", "email_verified"], groups: ["groups"] },
  features: { devInteractions: { enabled: false } },
  ttl: { IdToken: () => (faults.isLate ? 1 : 3600) },
  findAccount: (_, sub) => accounts[sub] && { accountId: sub, claims: () => ({ sub, ...accounts[sub] }) },
});

provider.use(async (context, next) => {
  if (faults.isDown) return (context.status = 503);
  if (context.path.startsWith("/interaction/")) {
    const accountId = context.query.name;
    if (!accountId) return (context.body = "<!doctype html><form><input name=name aria-label=Name></form>");
    const { params } = await provider.interactionDetails(context.req, context.res);
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    return context.redirect(await provider.interactionResult(context.req, context.res, result));
  }
  await next();
  if (context.body?.id_token && context.oidc.params.grant_type === "authorization_code") {
    context.body.id_token = faults.idToken(context.body.id_token);
    if (faults.isLate) await sleep(2100);
  }
});

const server = provider.listen(new URL(ISSUER).port, "127.0.0.1");
await once(server, "listening");
after(() => server.close().closeAllConnections());
