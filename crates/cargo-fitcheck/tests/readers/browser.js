// Opens pages in Chromium. The variable `CHROMIUM` can name the browser's program.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after } from "node:test";

import { chromium } from "playwright-core";

const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
after(() => browser.close());

/** Opens a page and passes it to `use`. Fails if the page throws an error, opens a dialog or uses the network. */
export async function visit(address, use, width = 1280) {
  const viewport = { width, height: 720 };
  const page = await browser.newPage({ viewport, permissions: ["clipboard-read", "clipboard-write"] });
  const troubles = [];
  page.on("pageerror", (error) => troubles.push(error));
  page.on("dialog", (dialog) => troubles.push(dialog.message()));
  page.on("request", (request) => {
    if (!/^(file|data):/.test(request.url())) troubles.push(request.url());
  });
  await page.goto(address);
  await use(page);
  assert.deepEqual(troubles, []);
  await page.close();
}
