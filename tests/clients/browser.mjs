// Chromium, signed in to the page that $PAGE names.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { createRequire } from "node:module";
import { after, test } from "node:test";

export const require = createRequire(import.meta.url);
const { PAGE, OPERATOR } = process.env;

const browser = await require("playwright-core").chromium.launch({
  executablePath: process.env.CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
after(() => browser.close());

/** Each scenario also fails on a script error, a breach of the policy, a dialog or a request to elsewhere. */
export function scenario(name, { token = OPERATOR, ...options }, steps) {
  test(name, async () => {
    const context = await browser.newContext({ reducedMotion: "reduce", ...options });
    const page = await context.newPage();
    const faults = [];
    page.setDefaultTimeout(90_000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
    page.on("request", (request) => request.url().startsWith(PAGE) || faults.push(request.url()));
    page.on(
      "console",
      (line) => line.type() === "error" && !/401|DISCONNECTED/.test(line.text()) && faults.push(line.text()),
    );
    await page.goto(`${PAGE}/${token && `#token=${token}`}`);
    if (token) await page.getByText("Most recent").waitFor();
    await steps(page);
    assert.deepEqual(faults, []);
    await context.close();
  });
}
