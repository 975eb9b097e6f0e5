// Reading: layout, matches, conversations and originals.

import assert from "node:assert/strict";

import { downloads, field, isAccessibleAndFits, scenario, shows, titles } from "./browser.mjs";
import { TRAP } from "./site.mjs";

async function reads(page, query, title) {
  await field(page).fill(query);
  await shows(page.locator("#reader h2"), [title]);
}

async function matchIsInView(page, text) {
  await shows(page.locator("mark.current"), [text]);
  const { y } = await page.locator("mark.current").boundingBox();
  assert.ok(y > 110 && y < page.viewportSize().height - 40, `the match is at ${y}`);
}

scenario("a note is laid out, and its links are as written", { inFirefoxToo: true }, async (page) => {
  await reads(page, "pantry", "Pantry");
  await shows(page.locator(".toolbar .origin"), ["Obsidian"]);
  for (const [selector, texts] of Object.entries({
    h3: ["Shelves"],
    strong: ["Mind", "dry"],
    th: ["Jar", "Where"],
    td: ["a | b", "the roof"],
    li: ["•rice", "☑beans"],
    pre: ["**raw** | text"],
    code: ["snake_case_name"],
  })) {
    await shows(page.locator(`.prose ${selector}`), texts);
  }
  const links = await page.locator(".prose a").evaluateAll((all) => all.map((it) => it.getAttribute("href")));
  assert.deepEqual(links, ["https://example.org/105120", "https://example.org/a_(b)", "#search?q=%22Roof%22"]);
  assert.match(await page.locator(".prose").textContent(), /잠금 모드가 .* and script\./);
  await isAccessibleAndFits(page);
});

scenario("indexed text stays text, and only safe addresses are links", {}, async (page) => {
  await field(page).fill("quokka");
  await shows(page.locator("#tally"), ["3 documents"]);
  assert.deepEqual([...new Set(await page.locator(".passage mark").allTextContents())], ["quokka"]);
  for (const title of ["Data", "Writer", "<img src=x onerror=alert(1)><script>alert(2)</script>"]) {
    await titles(page).getByText(title, { exact: true }).click();
    await shows(page.locator("#reader h2"), [title]);
    assert.match(await page.locator(".prose").textContent(), /<b>bold<\/b> javascript:alert\(3\)/);
    const links = await page.locator("#reader a").evaluateAll((all) => all.map((link) => link.href));
    assert.deepEqual(links, ["https://example.org/quokka?a=1&b=2"]);
    assert.equal(await page.locator("main img, main script, .prose b, .prose [onerror]").count(), 0);
  }
  await field(page).fill("timbers");
  assert.match(await page.getByRole("link", { name: "Open" }).getAttribute("href"), /^obsidian:\/\/open\?/);
});

scenario("a long document opens at its best match, and all of it can be read", {}, async (page) => {
  await reads(page, '"home of the wombat" burrow', "Long");
  await matchIsInView(page, "home of the wombat");
  await field(page).fill("the wombat burrow");
  await matchIsInView(page, "wombat burrow");
  await page.getByRole("button", { name: "Previous match" }).click();
  await matchIsInView(page, "wombat");
  // The last one lies in a part that is not on show yet.
  for (let steps = 0; steps < 2; steps++) await page.getByRole("button", { name: "Next match" }).click();
  await matchIsInView(page, "Wombat");
  await shows(page.locator(".matches > span"), ["4 of 4"]);

  for (const name of ["Show earlier text", "Show more text"]) {
    while (await page.getByRole("button", { name }).count()) await page.getByRole("button", { name }).click();
  }
  const lines = (await page.locator(".prose p").allTextContents()).join("\n").split("\n");
  assert.deepEqual([lines[0], lines.at(-1), lines.length], ["First line.", "Wombat, the last line.", 8065]);
});

scenario("a PDF has its pages marked, and a locked one says so", {}, async (page) => {
  await reads(page, "gutters overflow", "survey.pdf");
  await shows(page.locator(".place"), ["Page 1", "Page 2"]);
  await shows(page.locator(".place:text('Page 2') + p"), [
    "The gutters overflow on the north side whenever it rains for more than an hour.",
  ]);
  await reads(page, "locked", "locked.pdf");
  await shows(page.locator("#reader .notice"), ["There is no text from locked.pdf: it is locked with a password."]);
});

scenario("a conversation shows each message in its own words", { inFirefoxToo: true }, async (page) => {
  await reads(page, "laurel", "Re: Re: The hedge");
  const texts = await page.locator(".message .prose").allTextContents();
  assert.deepEqual(texts, [
    "Shall we replant the hedge?",
    "Yes, the offer is attached.",
    "I would rather have laurel.",
  ]);
  await shows(page.locator(".message[aria-current=true] mark.current"), ["laurel"]);
  await page.getByRole("button", { name: "Show the whole message" }).last().click();
  await shows(page.locator(".message blockquote"), ["Yes, the offer is attached."]);
  await isAccessibleAndFits(page);

  await reads(page, "hawthorn", "Re: The hedge");
  await matchIsInView(page, "hawthorn");
  await shows(page.locator(".place"), ["offer.pdf, page 1", "offer.pdf, page 2"]);
});

scenario("an original is saved, and only a real PDF is shown", { inFirefoxToo: true }, async (page) => {
  await reads(page, "hawthorn", "Re: The hedge");
  const [viewer] = await Promise.all([
    page.waitForEvent("popup"),
    page.getByRole("button", { name: "offer.pdf", exact: true }).click(),
  ]);
  await shows({ allTextContents: async () => [viewer.url().replace(/^blob:.*#/, "blob#")] }, ["blob#page=2"]);
  await viewer.close();
  await page.bringToFront();

  await page.locator(".message").first().getByRole("button", { name: "Download" }).click();
  await page.getByRole("button", { name: "trap.pdf" }).click();
  await shows(downloads(TRAP.length), [TRAP, "From: Olivia Park <olivia@example.org>\nT"]);
});
