// drive.js MODULE...: starts the browsers that $CHROMIUM and $FIREFOX name, once, and runs
// the scenarios that the modules export in each.
//
// Each line of standard input is a JSON array: a folder that holds page.html, a scenario's name and its arguments.
// The answer is a line of JSON: "" if the scenario passed, or else what went wrong. Any error in the
// page, and any request that it makes, is a failure.
import { deepEqual } from "node:assert/strict";
import { createInterface } from "node:readline";

import { launchBrowsers } from "./browsers.js";
import { Screen } from "./screen.js";

const modules = await Promise.all(process.argv.slice(2).map((path) => import(path)));
const scenarios = Object.assign({}, ...modules);

async function run({ name, screen }, [scenario, ...rest]) {
  try {
    await screen.reset();
    await screen.open("page.html");
    deepEqual(screen.faults, []);
    await scenarios[scenario](screen, ...rest);
    deepEqual(screen.faults, []);
    return "";
  } catch (error) {
    return `In ${name}: ${error.stack}\n${screen.faults.join("\n")}\n`;
  }
}

const browsers = await launchBrowsers();
try {
  for (const one of browsers) one.screen = await Screen.of(one.browser);
  for await (const line of createInterface({ input: process.stdin })) {
    const [folder, ...call] = JSON.parse(line);
    process.chdir(folder);
    const failures = await Promise.all(browsers.map((one) => run(one, call)));
    console.log(JSON.stringify(failures.join("")));
  }
} finally {
  await Promise.all(browsers.map(({ browser }) => browser.close()));
}
