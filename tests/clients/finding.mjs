// Finding: totals, pages, the address, filters, people, and an honest "no".

import assert from "node:assert/strict";

import { field, focused, isAccessibleAndFits, scenario, shows, titles } from "./browser.mjs";
import "./site.mjs";

const tally = (page) => page.locator("#tally");
const more = (page) => page.getByRole("button", { name: "Show more", exact: true });

async function showMore(page) {
  const shown = await titles(page).count();
  await more(page).click();
  await titles(page).nth(shown).waitFor();
}

scenario("a listing goes on to its end", {}, async (page) => {
  await page.getByRole("radio", { name: /^Obsidian ?\d/ }).check();
  await field(page).fill("path:Birds");
  await shows(tally(page), ["163 documents"]);
  while (await more(page).isVisible()) await showMore(page);
  await page.getByText("End of the results").waitFor();
  await shows(titles(page), Array.from({ length: 163 }, (_, number) => `Bird ${number}`).sort());
});

scenario("the address holds the search and the open document", { inFirefoxToo: true }, async (page) => {
  await field(page).fill("wren");
  await shows(tally(page), ["163 documents"]);
  await showMore(page);
  const [earlier, title] = [await titles(page).nth(24).textContent(), await titles(page).nth(26).textContent()];
  const reads = async (expected) => {
    await shows(page.locator("#reader h2"), [expected]);
    await shows(page.locator(".hit[aria-current=true] b"), [expected]);
  };
  await titles(page).nth(24).click();
  await reads(earlier);
  await titles(page).nth(26).click();
  await reads(title);
  await page.reload();
  await reads(title);
  assert.equal(await titles(page).count(), 60);
  await page.evaluate("history.back()");
  await reads(earlier);
  await page.evaluate("history.go(-2)");
  await page.locator("#primer").waitFor();
  assert.equal(await field(page).inputValue(), "");
});

scenario("feedback goes to the hit that was read, on any page", {}, async (page) => {
  await field(page).fill("warbles");
  await shows(tally(page), ["163 documents"]);
  await showMore(page);
  const title = await titles(page).nth(22).textContent();
  await titles(page).nth(22).click();
  await shows(page.locator("#reader h2"), [title]);
  const useful = page.getByRole("button", { name: "Useful", exact: true });
  await useful.click();
  await page.getByText("It will rank higher").waitFor();
  assert.equal(await useful.getAttribute("aria-pressed"), "true");
  await isAccessibleAndFits(page);
  await field(page).press("Enter");
  await shows(titles(page).first(), [title]);
});

scenario(
  "dates are typed in peace, in the reader's time zone",
  { timezoneId: "Asia/Seoul", locale: "en-US" },
  async (page) => {
    await page.getByRole("radio", { name: "Mail" }).check();
    await page.getByLabel("Date", { exact: true }).selectOption("range");
    // The quote came on 12 March at 15:40 UTC, which in Seoul is the 13th.
    await page.getByLabel("From").focus();
    await page.keyboard.type("03/13/2026");
    assert.deepEqual([await field(page).inputValue(), await focused(page).inputValue()], ["", "2026-03-13"]);
    await page.getByLabel("to", { exact: true }).fill("2026-03-01");
    await page.getByText("The From date is after the To date").waitFor();
    await page.getByLabel("to", { exact: true }).fill("2026-03-13");
    await shows(titles(page), ["Quote 4821: tiles and chimney flashing"]);
    await page.reload();
    await shows(titles(page), ["Quote 4821: tiles and chimney flashing"]);
  },
);

scenario("facets, threads and the order", {}, async (page) => {
  const senders = () => page.locator(".hit .sender");
  await field(page).fill("hedge");
  await shows(tally(page), ["3 documents"]);
  await shows(page.locator(".hit .badge"), ["3 messages"]);
  await page.getByLabel("By thread").uncheck();
  await shows(senders(), ["Ava Stone", "Olivia Park", "Olivia Park"]);
  await page.getByLabel("Order").selectOption("Oldest");
  await shows(titles(page).first(), ["The hedge"]);
  await page.getByLabel("Order").selectOption("Newest");
  await shows(titles(page).first(), ["Re: Re: The hedge"]);

  await page.getByLabel("Sender").selectOption("Ava Stone (1)");
  await shows(senders(), ["Ava Stone"]);
  await page.getByLabel("Sender").selectOption("Olivia Park (2)");
  await shows(tally(page), ["2 documents"]);
  await page.getByLabel("Date", { exact: true }).selectOption("2024 (1)");
  await shows(titles(page), ["The hedge"]);
  await page.reload();
  await shows(titles(page), ["The hedge"]);
  await field(page).fill("hawthorn");
  await page.getByRole("link", { name: "Search without them" }).click();
  await page.getByLabel("File type").selectOption("PDF (1)");
  await shows(titles(page), ["Re: The hedge"]);
  assert.match(await page.locator(".hit .origin").textContent(), /^Ava Stone.*offer\.pdf, page 2/);
});

scenario("people are completed as they are typed", { inFirefoxToo: true }, async (page) => {
  const people = page.getByRole("listbox", { name: "People" }).getByRole("option");
  await page.getByLabel("Sender").selectOption("Someone else…");
  await page.keyboard.type("oliv");
  await shows(people, ["Olivia Park olivia@example.org"]);
  await shows(tally(page), ["2 documents"]);
  await page.keyboard.press("ArrowDown");
  await isAccessibleAndFits(page);
  await page.keyboard.press("Enter");
  // Noor has never written.
  await page.keyboard.type("cc:no");
  await people.getByText("Noor Haddad").click();
  assert.equal(await field(page).inputValue(), "from:olivia@example.org cc:noor@example.org ");
  await shows(tally(page), ["1 document"]);
});

scenario("when nothing has the words it says so, and offers a spelling", {}, async (page) => {
  await page.getByLabel("File type").selectOption("With attachment");
  await field(page).fill("hawthron ");
  await shows(page.locator("#nothing h2"), ["No document has these words"]);
  await isAccessibleAndFits(page);
  assert.equal(await titles(page).count(), 0);
  await page.getByRole("link", { name: "hawthorn", exact: true }).click();
  await shows(titles(page), ["Re: The hedge"]);
  assert.equal(await field(page).inputValue(), "hawthorn");

  // This site has no model, so a real answer is changed into one by meaning.
  await page.route("**/v1/search", async (route) => {
    const found = await (await route.fetch()).json();
    const results = found.results.map((hit) => ({ ...hit, matchedBy: "meaning", highlights: [] }));
    await route.fulfill({ json: { ...found, total: 0, results } });
  });
  await field(page).fill("hedge");
  await shows(page.locator(".hit .badge"), ["3 messages", "by meaning"]);
  assert.match(await page.locator("#found").innerText(), /^No document has these words[^]*only near in meaning/);
});
