// The web page in real browsers: signing in, the keyboard, the sources view and failures, and then the other files.
// tests/e2e/serve/independent.rs runs it.

import assert from "node:assert/strict";

import { PHONE, field, focused, isAccessibleAndFits, scenario, shows, titles } from "./browser.mjs";
import "./finding.mjs";
import "./reading.mjs";
import { AGENT, feeds, proxy, write } from "./site.mjs";

const { PAGE } = process.env;

scenario("a profile without allowFeedback has no such buttons", { token: AGENT }, async (page) => {
  await field(page).fill("barrel");
  await shows(page.locator("#reader h2"), ["Rain barrel"]);
  assert.equal(await page.locator(".feedback").count(), 0);
});

scenario("signing in, by link and by token, and out", {}, async (page) => {
  assert.equal(page.url(), `${PAGE}/#search`);
  await field(page).fill("savings");
  await shows(page.locator("#reader h2"), ["Budget"]);
  await page.reload();
  await shows(titles(page), ["Budget"]);

  await page.getByRole("button", { name: "Sign out" }).click();
  assert.doesNotMatch(await page.content(), /Budget|Mail|olga/);
  assert.equal(await page.evaluate("localStorage.length"), 0);
  await page.getByLabel("Token").fill("arh_wrong");
  await page.keyboard.press("Enter");
  await page.getByText("This token is unknown").waitFor();
  await isAccessibleAndFits(page);

  await page.getByLabel("Token").fill(AGENT);
  await page.keyboard.press("Enter");
  await shows(page.locator("#chips label"), ["All", "Feeds2", "Obsidian171"]);
  await field(page).fill("savings");
  await page.getByText("No document has these words").waitFor();
  await page.getByRole("link", { name: "Sources" }).click();
  await shows(page.locator(".card h2"), ["Feeds", "Obsidian"]);
  assert.equal(await page.getByRole("button", { name: /Refresh/ }).count(), 0);
  assert.doesNotMatch(await page.content(), /Private|mail-export|strangers|town\.xml/);
});

scenario("a link with an unknown token signs nobody out, and a good one changes who is in", {}, async (page) => {
  await page.goto(`${PAGE}/#token=arh_wrong`);
  await page.getByText("You are still signed in").waitFor();
  assert.equal(page.url(), `${PAGE}/#search`);
  await field(page).fill("savings");
  await shows(titles(page), ["Budget"]);
  await isAccessibleAndFits(page);
  await page.goto(`${PAGE}/#token=${AGENT}`);
  await shows(page.locator("#who"), ["mira · agent"]);
  assert.doesNotMatch(await page.content(), /Budget|still signed in/);
});

scenario("searching as you type, by keyboard alone", { inFirefoxToo: true }, async (page) => {
  await focused(page).and(field(page)).waitFor();
  await page.keyboard.type("scaffo");
  await shows(titles(page), ["Quote 4821: tiles and chimney flashing", "Roof"]);
  await shows(page.locator(".passage mark"), ["scaffold", "scaffold"]);
  const [first, second] = await titles(page).allTextContents();
  await shows(page.locator("#reader h2"), [first]);
  await shows(page.locator(".prose mark"), ["scaffold"]);
  await isAccessibleAndFits(page);

  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("ArrowDown");
  await shows(page.locator("#reader h2"), [second]);
  await page.keyboard.press("Enter");
  await page.locator("#reader:focus").waitFor();
  await page.keyboard.press("Escape");
  await shows(focused(page).locator("b"), [second]);
  await page.keyboard.press("/");
  await page.keyboard.type("chimney");
  await page.keyboard.press("Tab");
  await page.getByRole("radio", { name: "All" }).and(focused(page)).waitFor();
  for (let steps = 0; steps < 3; steps++) await page.keyboard.press("ArrowRight");
  await shows(titles(page), ["Quote 4821: tiles and chimney flashing"]);
});

scenario("the sources view follows a refresh", { colorScheme: "dark" }, async (page) => {
  await page.getByRole("link", { name: "Sources" }).click();
  const card = page.getByRole("article", { name: "Feeds (strangers)" });
  await card.getByText("Up to date").waitFor();
  assert.match(await card.locator(".figures").textContent(), /^Documents3Last success(just now|.* ago)Next run./);
  await card.getByText("Receipts").click();

  const release = feeds.hold();
  await card.getByRole("button", { name: "Refresh now" }).press("Enter");
  await card.getByRole("progressbar").waitFor();
  await shows(card.getByRole("status"), ["Refreshing"]);
  release();
  await card.getByText("Up to date").waitFor();
  await card
    .getByRole("row", { name: /Complete request 0 0 0 3 0/ })
    .first()
    .waitFor();
  assert.ok((await card.locator(".bars i[title]").count()) >= 2);
  await shows(focused(page), ["Refresh now"]);
  assert.equal(await page.evaluate("getComputedStyle(document.body).backgroundColor"), "rgb(18, 21, 20)");
  await isAccessibleAndFits(page);
});

scenario("a card names what cannot be read, as the config does", {}, async (page) => {
  await page.getByRole("link", { name: "Sources" }).click();
  for (const [name, verdict, words] of [
    ["Mail", "Partly failed", /^Cannot read .*old\/Maildir: the path does not exist/],
    ["Obsidian (usb)", "Failed", /^Cannot read usb\/Notes: the vault does not exist/],
    ["Feeds (blogs)", "Failed", /^Cannot read 127\.0\.0\.1: .*web page/],
    ["Slack", "Failed", /^Slack refused the token/],
  ]) {
    const card = page.getByRole("article", { name, exact: true });
    await shows(card.getByRole("status"), [verdict]);
    assert.match(await card.locator(".notice").first().textContent(), words);
  }
  await shows(page.getByRole("article", { name: "Mail" }).locator(".inputs code"), ["mail", "old/Maildir"]);
  assert.doesNotMatch(await page.content(), /hunter2|partitions? of/);
  await isAccessibleAndFits(page);
});

scenario("results follow a refresh", {}, async (page) => {
  await field(page).fill("newt");
  await page.getByText("No document has these words").waitFor();
  write("vault/Private/Pond.md", "A newt.");
  await page.getByRole("link", { name: "Sources" }).click();
  const card = page.getByRole("article", { name: "Obsidian", exact: true });
  await card.getByRole("button", { name: "Refresh now" }).click({ force: true });
  await card.getByRole("cell", { name: "1", exact: true, includeHidden: true }).first().waitFor({ state: "attached" });
  await card.getByText("Up to date").waitFor();
  await page.getByRole("link", { name: "Search" }).click();
  await shows(titles(page), ["Pond"]);

  // Under someone who is reading them, they change only on request.
  write("vault/Private/Ditch.md", "Another newt.");
  await page.getByRole("button", { name: "Update the results" }).click();
  await shows(titles(page), ["Ditch", "Pond"]);
});

scenario(
  "behind a proxy with a prefix, an error goes with its cause",
  { base: proxy.url, inFirefoxToo: true },
  async (page) => {
    await field(page).fill("chimney");
    await page.locator(".prose mark").first().waitFor();
    proxy.isCut = true;
    await titles(page).getByText("Roof", { exact: true }).click();
    await page.locator("#reader").getByText("cannot be reached").waitFor();
    proxy.isCut = false;
    await shows(page.locator("#reader h2"), ["Roof"]);

    proxy.isCut = true;
    await field(page).fill("savings");
    await page.locator("#found").getByText("cannot be reached").waitFor();
    await page.getByText("Trying again").waitFor();
    proxy.isCut = false;
    await shows(titles(page), ["Budget"]);
    await shows(page.locator(".notice.error:visible, #offline:visible"), []);
    assert.deepEqual(proxy.strays, []);
  },
);

scenario("on a phone the reader is a page of its own", { ...PHONE, colorScheme: "dark" }, async (page) => {
  await field(page).fill("지붕");
  await shows(titles(page), ["분기 계획"]);
  await isAccessibleAndFits(page);
  for (const leave of [() => page.goBack(), () => page.getByRole("button", { name: "Results" }).tap()]) {
    await titles(page).tap();
    await page.locator(".prose mark").waitFor();
    assert.equal(await field(page).isVisible(), false);
    await isAccessibleAndFits(page);
    await leave();
    await field(page).waitFor();
  }
  // A link to a document has no results to go back to.
  await titles(page).tap();
  await page.locator(".prose mark").waitFor();
  const link = page.url();
  await page.goto("about:blank");
  await page.goto(link);
  await page.getByRole("button", { name: "Results" }).tap();

  await field(page).fill("hedge laurel");
  await titles(page).getByText("Re: Re: The hedge").tap();
  await page.locator(".message .current").waitFor();
  await isAccessibleAndFits(page);
  await page.goBack();
  await page.getByRole("link", { name: "Sources" }).tap();
  await page.getByText("Receipts").first().tap();
  await isAccessibleAndFits(page);
});
