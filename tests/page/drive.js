// drive.js FILE SCENARIO [ARGUMENT...]: opens the file in the browser that $CHROMIUM names and runs
// one of the scenarios on it. Any error in the page, and any request that it makes, is a failure.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

import { Screen } from "./screen.js";

const [file, scenario, ...rest] = process.argv.slice(2);
const { [scenario]: run } = await import("./scenarios.js");
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
});
try {
  const page = await browser.newPage({ viewport: { width: 1300, height: 1000 }, offline: true });
  const url = pathToFileURL(file).href;
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url() !== url && faults.push(request.url()));
  await page.goto(url);
  await page.waitForSelector("body[aria-busy=false]");
  assert.deepEqual(faults, []);
  await run(new Screen(page), ...rest);
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
