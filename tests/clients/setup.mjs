// From no config to search results, in the page. tests/e2e/setup/walkthrough.rs runs it, and checks the outcome.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";

import { field, isAccessibleAndFits, newWindow, shows, titles } from "./browser.mjs";

const { LINK, CONFIG, COMMENT, SLACK_URL, SLACK_TOKEN } = process.env;

test("four sources are added, a folder is granted, and a source is removed", async () => {
  const { page, faults } = await newWindow();
  const press = (name, within = page) => within.getByRole("button", { name, exact: typeof name === "string" }).click();
  const visit = (name) => page.getByRole("link", { name, exact: true }).click();
  const card = (name) => page.getByRole("article", { name, exact: true });
  async function looksRight() {
    for (const width of [360, 1280]) {
      await page.setViewportSize({ width, height: 800 });
      await isAccessibleAndFits(page);
    }
  }
  async function type(argument) {
    await page.getByLabel("Path, link or address").fill(argument);
    await press("Continue");
  }
  async function add(name) {
    await press("Check");
    await page.getByText("It works").waitFor();
    await looksRight();
    await press("Add");
    await card(name).getByText("Up to date").waitFor();
  }

  await page.goto(LINK);
  await page.getByRole("heading", { name: "What would you like to search?" }).waitFor();
  await looksRight();
  writeFileSync(CONFIG, `${COMMENT}\n{}\n`);
  await type("~/Nowhere");
  await page.getByText("does not exist").waitFor();
  await press(/^Obsidian vault/);
  await page.getByLabel("AI agents").uncheck();
  await add("Obsidian");

  await visit("Add a source");
  await type("~/Second Brain");
  await add("Obsidian (second-brain)");
  await visit("Add a source");
  await type("~/inbox.mbox");
  assert.equal(await page.getByLabel("AI agents").isChecked(), false);
  await add("Mail");

  await visit("Add a source");
  await press(/^Slack/);
  await page.getByText("More settings").click();
  await page.getByLabel("Base URL").fill(SLACK_URL);
  await page.getByLabel("Token", { exact: true }).last().fill("xoxb-wrong");
  await press("Check");
  await page.getByText("Slack refused the token").waitFor();
  await page.getByLabel("Token", { exact: true }).last().fill(SLACK_TOKEN);
  await add("Slack");

  await card("Slack").getByRole("link", { name: "Edit" }).click();
  await page.getByText("More settings").click();
  assert.equal(await page.getByLabel("Base URL").inputValue(), SLACK_URL);
  assert.equal(await page.getByLabel("Token", { exact: true }).last().inputValue(), "");
  await page.getByLabel("Exclude channels").fill("alerts");
  await press("Save");
  await press("Pause", card("Mail"));
  await card("Mail").getByText("Paused").waitFor();
  await looksRight();
  await press("Resume", card("Mail"));
  await card("Mail").getByText("Up to date").waitFor();

  await visit("Search");
  await field(page).fill("roof");
  await shows(titles(page).filter({ hasNotText: "#eng" }), ["Diary", "Idea", "List", "Plan", "Quote"]);
  await titles(page).filter({ hasText: "#eng" }).waitFor();

  await visit("Access");
  await page.getByText("The profile agent sees 2 documents.").waitFor();
  await page.getByRole("list", { name: "Obsidian", exact: true }).getByText("2 parts").click();
  await press("Grant /obsidian/default/folders/Work");
  await page.getByText("will see 3 documents, in place of 2").waitFor();
  await looksRight();
  await press("Grant", page.getByRole("dialog"));
  await page.getByText("The profile agent sees 3 documents.").waitFor();
  await looksRight();

  await visit("Agents");
  await page.getByLabel("Name").fill("laptop");
  await press("Make a token");
  const settings = await page.getByRole("region", { name: "Settings for an MCP client" }).textContent();
  const { url, headers } = JSON.parse(settings).mcpServers.autorag;
  const status = () => fetch(new URL("v1/status", url), { headers });
  assert.equal((await (await status()).json()).caller.profile, "agent");
  await looksRight();
  await press("Revoke laptop");
  await press("Revoke", page.getByRole("dialog"));
  await page.getByRole("dialog").waitFor({ state: "detached" });
  assert.equal((await status()).status, 401);

  await visit("Sources");
  await press("Remove", card("Obsidian (second-brain)"));
  await page.getByLabel("Also delete what is indexed").check();
  await press("Remove", page.getByRole("dialog"));
  await shows(page.locator(".card h2"), ["Mail", "Obsidian", "Slack"]);
  assert.doesNotMatch(await page.content(), /arh_\w|xoxb|admin-service/);
  assert.deepEqual(faults, []);
});
