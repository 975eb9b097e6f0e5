// Drives the web page in Chromium. tests/e2e/serve/independent.rs starts the server and sets the variables.

import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";

import { require, scenario } from "./browser.mjs";

const { PAGE, AGENT, HOLD } = process.env;
const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };

/** Waits until the elements' texts are these, in any order. */
async function shows(locator, expected) {
  const texts = async () => (await locator.allTextContents()).sort();
  for (let tries = 0; tries < 900 && String(await texts()) !== String(expected); tries++) {
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  assert.deepEqual(await texts(), expected);
}

async function isAccessibleAndFits(page) {
  if (await page.evaluate("typeof axe === 'undefined'")) await page.evaluate(require("axe-core").source);
  const { violations } = await page.evaluate("axe.run({preload: false, runOnly: ['wcag2a', 'wcag2aa', 'wcag21aa']})");
  assert.deepEqual(
    violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
    [],
  );
  const overflows = (elements) => elements.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.tagName);
  assert.deepEqual(await page.locator("html, main, #found, #reader").evaluateAll(overflows), []);
}

const titles = (page) => page.locator(".hit b");
const field = (page) => page.getByRole("searchbox");
const focused = (page) => page.locator(":focus");

scenario("saying what helped", {}, async (page) => {
  await field(page).fill("excess");
  const useful = page.getByRole("button", { name: "Useful", exact: true });
  await useful.click();
  await page.getByText("It will rank higher").waitFor();
  assert.equal(await useful.getAttribute("aria-pressed"), "true");
  await isAccessibleAndFits(page);
});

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
  assert.doesNotMatch(await page.content(), /Budget|mail-export|olga/);
  assert.equal(await page.evaluate("localStorage.length"), 0);
  await page.getByLabel("Token").fill("arh_wrong");
  await page.keyboard.press("Enter");
  await page.getByText("This token is unknown").waitFor();
  await isAccessibleAndFits(page);

  await page.getByLabel("Token").fill(AGENT);
  await page.keyboard.press("Enter");
  await shows(page.locator("#chips label"), ["All", "obsidian", "rss"]);
  await field(page).fill("savings");
  await page.getByText("Nothing matches").waitFor();
  await page.getByRole("link", { name: "Sources" }).click();
  await shows(page.locator(".card h2"), ["obsidian", "rss"]);
  assert.equal(await page.getByRole("button", { name: /Refresh/ }).count(), 0);
  assert.doesNotMatch(await page.content(), /Private|mail-export|strangers/);
});

scenario("searching as you type, by keyboard alone", {}, async (page) => {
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
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowRight");
  await shows(titles(page), ["Quote 4821: tiles and chimney flashing"]);
});

scenario("filters by source and date, and more results", { timezoneId: "Asia/Seoul" }, async (page) => {
  await page.getByRole("radio", { name: "mail-export" }).check();
  await page.getByLabel("Date", { exact: true }).selectOption("range");
  // The quote came on 12 March at 15:40 UTC, which in Seoul is the 13th.
  await page.getByLabel("From").fill("2026-03-13");
  await page.getByLabel("to", { exact: true }).fill("2026-03-13");
  await shows(titles(page), ["Quote 4821: tiles and chimney flashing"]);
  await page.reload();
  await shows(titles(page), ["Quote 4821: tiles and chimney flashing"]);

  await page.getByRole("radio", { name: "All" }).check();
  await page.getByLabel("Date", { exact: true }).selectOption("Past week");
  await field(page).fill("wren");
  await page.getByText("Best 20 results").waitFor();
  await page.getByRole("button", { name: "Show more" }).click();
  await page.getByText("30 results").waitFor();
});

scenario("indexed text stays text, and only safe addresses are links", {}, async (page) => {
  await field(page).fill("quokka");
  await page.getByText("3 results").waitFor();
  assert.deepEqual([...new Set(await page.locator(".passage mark").allTextContents())], ["quokka"]);
  for (const title of ["Data", "Writer", "<img src=x onerror=alert(1)><script>alert(2)</script>"]) {
    await titles(page).getByText(title, { exact: true }).click();
    await shows(page.locator("#reader h2"), [title]);
    assert.match(await page.locator(".prose").textContent(), /<b>bold<\/b> javascript:alert\(3\)/);
    const links = await page.locator("main a").evaluateAll((all) => all.map((link) => link.href));
    assert.deepEqual(links, ["https://example.org/quokka?a=1&b=2"]);
    assert.equal(await page.locator("main img, main script, .prose b").count(), 0);
  }
  await field(page).fill("timbers");
  assert.match(await page.getByRole("link", { name: "Open" }).getAttribute("href"), /^obsidian:\/\/open\?/);
});

scenario("a long document opens at its match, and all of it can be read", {}, async (page) => {
  await field(page).fill("wombat");
  const { y } = await page.locator(".prose mark").boundingBox();
  assert.ok(y > 100 && y < page.viewportSize().height, `the match is at ${y}`);
  for (const name of ["Show earlier text", "Show more text"]) {
    while (await page.getByRole("button", { name }).count()) await page.getByRole("button", { name }).click();
  }
  const lines = (await page.locator(".prose").textContent()).trim().split("\n");
  assert.deepEqual(
    [lines[0], lines[4001], lines.at(-1), lines.length],
    ["First line.", "The wombat is here.", "Last line.", 8003],
  );
});

scenario("the sources view follows a refresh", { colorScheme: "dark" }, async (page) => {
  await page.getByRole("link", { name: "Sources" }).click();
  const card = page.getByRole("article", { name: "rss/strangers" });
  await card.getByText("Up to date").waitFor();
  assert.match(await card.locator(".figures").textContent(), /^Documents3Last success(just now|.* ago)Next run./);
  await card.getByText("Receipts").click();

  writeFileSync(HOLD, "");
  await card.getByRole("button", { name: "Refresh now" }).press("Enter");
  await card.getByRole("progressbar").waitFor();
  await shows(card.getByRole("status"), ["Refreshing"]);
  rmSync(HOLD);
  await card.getByText("Up to date").waitFor();
  await card.getByRole("row", { name: /Complete request 0 0 0 3 0/ }).waitFor();
  assert.ok((await card.locator(".bars i[title]").count()) >= 2);
  await shows(focused(page), ["Refresh now"]);
  assert.equal(await page.evaluate("getComputedStyle(document.body).backgroundColor"), "rgb(18, 21, 20)");
  await isAccessibleAndFits(page);

  await page.context().setOffline(true);
  await page.getByText("cannot be reached").waitFor();
  await page.context().setOffline(false);
  await page.getByText("cannot be reached").waitFor({ state: "hidden" });
});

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
  await page.getByRole("link", { name: "Sources" }).tap();
  await page.getByText("Receipts").first().tap();
  await isAccessibleAndFits(page);
});
