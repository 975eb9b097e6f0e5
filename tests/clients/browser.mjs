// Chromium and Firefox, signed in to the page that $PAGE names, and what the scenarios share.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

const require = createRequire(import.meta.url);
const { chromium, firefox } = require("playwright-core");
const program = (name) => execSync(`command -v ${name}`, { encoding: "utf8" }).trim();

const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 90_000);

export const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };

const downloadsPath = mkdtempSync(join(tmpdir(), "downloads-"));
process.on("exit", () => rmSync(downloadsPath, { recursive: true, force: true }));

/** Neither browser may look up a name, so neither reaches anything but loopback. */
const LAUNCH = {
  Chromium: () =>
    chromium.launch({
      downloadsPath,
      executablePath: process.env.CHROMIUM ?? program("chromium"),
      args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    }),
  // This channel drives a stock Firefox over WebDriver BiDi, and turns off its updates and telemetry.
  Firefox: () =>
    firefox.launch({
      downloadsPath,
      channel: "moz-firefox",
      executablePath: process.env.FIREFOX ?? program("firefox-esr"),
      env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
      firefoxUserPrefs: {
        "network.dns.disabled": true,
        "network.trr.mode": 5,
        "network.proxy.type": 0,
        "network.captive-portal-service.enabled": false,
        "services.settings.server": "data:,#remote-settings-dummy/v1",
        "browser.region.network.url": "",
        "dom.push.connection.enabled": false,
        "ui.prefersReducedMotion": 1,
      },
    }),
};

const browsers = {};
after(() => Promise.all(Object.values(browsers).map(async (browser) => (await browser).close())));

/** A fresh window of Chromium, and the script errors and breaches of the policy that it meets. */
export async function newWindow(options) {
  const context = await (
    await (browsers.Chromium ??= LAUNCH.Chromium())
  ).newContext({ reducedMotion: "reduce", ...options });
  const [page, faults] = [await context.newPage(), []];
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => line.type() === "error" && !/status of 4/.test(line.text()) && faults.push(line.text()));
  return { page, faults };
}

/** Each scenario also fails on a script error, a breach of the policy, a dialog or a request to elsewhere. */
export function scenario(
  name,
  { inFirefoxToo, token = process.env.OPERATOR, base = process.env.PAGE, ...options },
  steps,
) {
  for (const kind of inFirefoxToo ? ["Chromium", "Firefox"] : ["Chromium"]) {
    test(`${kind}: ${name}`, async (run) => {
      const browser = await (browsers[kind] ??= LAUNCH[kind]());
      for (const file of readdirSync(downloadsPath)) rmSync(join(downloadsPath, file), { force: true });
      const context = await browser.newContext({ ...(kind === "Chromium" && { reducedMotion: "reduce" }), ...options });
      run.after(() => context.close());
      const page = await context.newPage();
      const faults = [];
      page.setDefaultTimeout(PATIENCE_MS);
      page.on("pageerror", (error) => faults.push(error.message));
      page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
      page.on(
        "request",
        (request) =>
          request
            .url()
            .replace(/^blob:/, "")
            .startsWith(new URL(base).origin) || faults.push(request.url()),
      );
      page.on(
        "console",
        (line) => line.type() === "error" && !/40[14]|502/.test(line.text()) && faults.push(line.text()),
      );
      await page.goto(`${base}/#token=${token}`);
      await page.locator(".hit").first().waitFor();
      await steps(page);
      assert.deepEqual(faults, []);
    });
  }
}

/** Waits until the elements' texts are these, in any order. */
export async function shows(locator, expected) {
  const texts = async () => (await locator.allTextContents()).sort();
  for (let tries = 0; tries < PATIENCE_MS / 100 && String(await texts()) !== String(expected); tries++) {
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  assert.deepEqual(await texts(), expected);
}

/** The texts of the downloaded files, for `shows`. Firefox's driver has no event for the download of a blob. */
export const downloads = (firstCharacters) => ({
  allTextContents: async () => {
    const read = (name) => readFile(join(downloadsPath, name), "utf8").catch(() => "");
    return (await Promise.all(readdirSync(downloadsPath).map(read))).map((text) => text.slice(0, firstCharacters));
  },
});

export async function isAccessibleAndFits(page) {
  if (await page.evaluate("typeof axe === 'undefined'")) await page.evaluate(require("axe-core").source);
  const { violations } = await page.evaluate("axe.run({preload: false, runOnly: ['wcag2a', 'wcag2aa', 'wcag21aa']})");
  assert.deepEqual(
    violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
    [],
  );
  const overflows = (elements) => elements.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.tagName);
  assert.deepEqual(await page.locator("html, main, #found, #reader").evaluateAll(overflows), []);
}

export const titles = (page) => page.locator(".hit b");
export const field = (page) => page.getByRole("searchbox");
export const focused = (page) => page.locator(":focus");
