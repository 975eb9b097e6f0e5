// Signing in to the page at $PAGE, and connecting agents. tests/e2e/team/sign_in.rs runs it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { field, isAccessibleAndFits, newWindow, shows, titles } from "./browser.mjs";
import { accounts, faults } from "./provider.mjs";

const { PAGE, CONFIG, AUTORAG_TOOLS } = process.env;

async function signIn(name, start = PAGE) {
  const { page, faults: errors } = await newWindow();
  const callbacks = [];
  page.on("request", (request) => request.url().includes("/auth/callback?") && callbacks.push(request));
  await page.goto(start);
  await page.getByRole("link", { name: "Sign in with your organization" }).click();
  await page.getByLabel("Name").fill(name);
  await page.keyboard.press("Enter");
  await page.locator("#sign-in-error:not(:empty), #who:not(:empty)").waitFor({ state: "attached" });
  const token = await page.evaluate("localStorage.getItem('autorag-token')");
  return { page, errors, token, callback: callbacks[0], refusal: await page.locator("#sign-in-error").textContent() };
}

const call = (token, path, body) =>
  fetch(`${PAGE}/v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${token}` },
    body: body && JSON.stringify(body),
  });

/** The titles that a token finds, or else the status. */
async function seen(token) {
  const answer = await call(token, "search", { query: "roof" });
  return answer.ok
    ? (await answer.json()).results
        .map((hit) => hit.title)
        .sort()
        .join(" ")
    : answer.status;
}

async function eventually(token, expected) {
  for (let tries = 0; tries < 900 && (await seen(token)) !== expected; tries++) await sleep(100);
  assert.equal(await seen(token), expected);
}

test("a person sees their own documents, makes a token, and loses all when the provider drops them", async () => {
  const { page, errors, token: session } = await signIn("ava");
  await field(page).fill("roof");
  await shows(titles(page), ["all", "ava", "eng"]);
  assert.equal(await page.getByRole("link", { name: "Access" }).count(), 0);
  await page.getByRole("link", { name: "Agents" }).click();
  await page.getByLabel("Name").fill("laptop");
  await page.getByRole("button", { name: "Make a token" }).click();
  const token = await page.getByRole("region", { name: "The token, shown this once" }).textContent();
  await isAccessibleAndFits(page);
  assert.equal(await seen(token), "all ava eng");
  assert.equal((await call(token, "tokens", { name: "another" })).status, 403);
  assert.equal((await call(session, "tokens", { name: "wider", profile: "team" })).status, 400);
  assert.equal((await call(session, "config")).status, 403);

  const bob = await signIn("bob");
  const { tokens } = await (await call(session, "tokens")).json();
  assert.deepEqual(
    tokens.map((it) => it.name),
    ["ava@example.org", "laptop"],
  );
  assert.equal((await call(bob.token, "tokens/revoke", { id: tokens[1].id })).status, 404);
  await bob.page.getByRole("button", { name: "Sign out" }).click();
  await eventually(bob.token, 401);

  accounts.ava.groups = [];
  await eventually(token, "all ava");
  assert.deepEqual(errors, []);
  delete accounts.ava;
  await eventually(token, 401);
  assert.equal(await seen(session), 401);
});

test("a forged, expired, replayed, unverified or disabled login gets no token", async (run) => {
  run.after(() => Object.assign(faults, { idToken: (token) => token, isLate: false }));
  const isRefused = async (name, words = /did not succeed/) => {
    const { token, refusal } = await signIn(name);
    assert.equal(token, null);
    assert.match(refusal, words);
  };
  await isRefused("mallory", /not verified/);
  await isRefused("dan", /disabled/);

  let earlier;
  faults.idToken = (token) => (earlier = token);
  const { callback } = await signIn("cy");
  const { cookie } = await callback.allHeaders();
  for (const headers of [{ cookie }, {}]) {
    const replayed = await fetch(callback.url(), { headers, redirect: "manual" });
    assert.equal(replayed.headers.get("location"), `${PAGE}/#refused=rejected`);
  }
  faults.idToken = () => earlier;
  await isRefused("cy");

  const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const asBob = (token) => encode({ ...JSON.parse(Buffer.from(token.split(".")[1], "base64url")), ...accounts.bob });
  faults.idToken = (token) => token.split(".").with(1, asBob(token)).join(".");
  await isRefused("cy");
  faults.idToken = (token) => `${encode({ alg: "none" })}.${asBob(token)}.`;
  await isRefused("cy");
  Object.assign(faults, { idToken: (token) => token, isLate: true });
  await isRefused("cy");
});

test("the protocol's own client gets a person's token through OAuth", async (run) => {
  const script = join(import.meta.dirname, "mcp_oauth.py");
  const env = { ...process.env, NO_PROXY: "*", no_proxy: "*" };
  const client = spawn(join(AUTORAG_TOOLS, "mcp/bin/python"), [script, `${PAGE}/mcp`], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  run.after(() => client.kill());
  const lines = createInterface(client.stdout)[Symbol.asyncIterator]();
  const { page } = await signIn("bob", (await lines.next()).value);
  await page.getByText("Python's client").waitFor();
  await isAccessibleAndFits(page);
  await page.getByRole("button", { name: "Allow" }).click();
  assert.equal((await lines.next()).value, "all board");
});

test("a code is good once, for its own client, address and verifier", async () => {
  const { token } = await signIn("bob");
  const register = (uri) =>
    fetch(`${PAGE}/oauth/register`, { method: "POST", body: JSON.stringify({ redirect_uris: [uri] }) });
  for (const uri of ["javascript:alert(1)", "http://agent.example/back"])
    assert.equal((await register(uri)).status, 400);
  const [redirect_uri, code_verifier] = ["https://agent.example/back", "v".repeat(43)];
  const { client_id } = await (await register(redirect_uri)).json();
  const code_challenge = createHash("sha256").update(code_verifier).digest("base64url");
  const asked = { client_id, redirect_uri, response_type: "code", code_challenge, code_challenge_method: "S256" };
  for (const change of [
    { redirect_uri: "https://other.example/back" },
    { code_challenge_method: "plain" },
    { resource: "https://other.example/mcp" },
  ]) {
    const answer = await fetch(`${PAGE}/oauth/authorize?${new URLSearchParams({ ...asked, ...change })}`, {
      redirect: "manual",
    });
    assert.equal(answer.status, 400);
  }
  async function decide(allow) {
    const { redirect } = await (
      await call(token, "consent", { request: `${new URLSearchParams(asked)}`, allow })
    ).json();
    return new URL(redirect).searchParams.get("code");
  }
  async function trade(code, change) {
    const body = new URLSearchParams({
      grant_type: "authorization_code",
      code,
      client_id,
      redirect_uri,
      code_verifier,
      ...change,
    });
    return (await (await fetch(`${PAGE}/oauth/token`, { method: "POST", body })).json()).access_token;
  }
  assert.equal(await decide(false), null);
  for (const change of [
    { code_verifier: "w".repeat(43) },
    { code_verifier: "" },
    { client_id: "e30" },
    { redirect_uri: PAGE },
  ]) {
    const code = await decide(true);
    assert.deepEqual([await trade(code, change), await trade(code)], [undefined, undefined]);
  }
  const code = await decide(true);
  assert.equal(await seen(await trade(code)), "all board");
  assert.equal(await trade(code), undefined);

  const late = await decide(true);
  await call(token, "sign-out", {});
  assert.equal(await trade(late), undefined);
});

test("a colleague's link signs nobody in unasked", async () => {
  const [bob, cy] = [await signIn("bob"), await signIn("cy")];
  const asked = cy.page.waitForEvent("dialog");
  await cy.page.goto(`${PAGE}/#token=${bob.token}`);
  assert.match((await asked).message(), /signs you in as bob@example\.org/);
  await (await asked).dismiss();
  assert.equal(await cy.page.evaluate("localStorage.getItem('autorag-token')"), cy.token);
});

test("whoever takes over an address inherits no token and no search", async () => {
  const { token } = await signIn("bob");
  const { sessionId } = await (await call(token, "search", { query: "roof" })).json();
  const judge = async (holder) => (await call(holder, "feedback", { sessionId, useful: [1] })).ok;
  assert.ok(await judge(token));
  accounts.heir = { ...accounts.bob };
  const heir = await signIn("heir");
  assert.deepEqual([await seen(token), await seen(heir.token), await judge(heir.token)], [401, "all board", false]);
});

test("while the provider is down a login holds until it is too old, and then comes back", async () => {
  const { token } = await signIn("cy");
  faults.isDown = true;
  await sleep(2500);
  assert.equal(await seen(token), "all");
  const config = JSON.parse(readFileSync(CONFIG, "utf8"));
  writeFileSync(CONFIG, JSON.stringify({ ...config, people: { ...config.people, maxAgeMs: 2000 } }));
  await eventually(token, 401);
  faults.isDown = false;
  writeFileSync(CONFIG, JSON.stringify({ ...config, people: { ...config.people, maxAgeMs: 2400 } }));
  for (let tries = 0; (await seen(token)) !== "all"; tries++) await sleep(100, assert.ok(tries < 900));
});
