// Markup in each field of a document, in names and in the address. tests/e2e/guards/text.rs starts the server.

import assert from "node:assert/strict";

import { scenario } from "./browser.mjs";

const { PAGE, MARKUP } = process.env;

async function showsAsText(page, ...selectors) {
  for (const selector of selectors) await page.locator(selector).filter({ hasText: MARKUP }).first().waitFor();
  assert.equal(await page.locator("img[src=x], body style, [onerror], [onload]").count(), 0);
}

// The policy is a second line of defence, so the page must also do without it.
for (const bypassCSP of [false, true]) {
  scenario(`markup stays text ${bypassCSP ? "without" : "with"} the policy`, { bypassCSP }, async (page) => {
    await page.getByRole("searchbox").fill(`loot ${MARKUP}`);
    await showsAsText(page, ".hit b", ".passage", ".hit .origin", "#chips label", "#reader h2", ".prose");
    // What stands in an author's last angle brackets is taken for their address.
    const hasText = MARKUP.slice(0, MARKUP.lastIndexOf("<"));
    for (const selector of [".byline", "#person"]) await page.locator(selector, { hasText }).waitFor();
    await page.getByText("Details").click();
    await showsAsText(page, "#reader dt", "#reader dd");

    await page.getByRole("link", { name: "Sources" }).click();
    await showsAsText(page, ".card h2");

    await page.goto(`${PAGE}/#search?${new URLSearchParams({ q: MARKUP, scope: MARKUP, when: MARKUP })}`);
    await page.getByText("No document").waitFor();
    assert.equal(await page.getByRole("searchbox").inputValue(), MARKUP);
    await showsAsText(page);
  });
}
