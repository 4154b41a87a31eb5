// Readers of the terminal browser and the page, which are given each query as a user would give it.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

import { argumentsOf, rangeOf, readFunctions, readSpans, readWaits, rowsOf } from "./files.mjs";

/** The server is the one that tests/live/terminal.bash ends. */
const tmux = (...command) =>
  execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", "tmux", ...command], { encoding: "utf8" });

/** Presses the keys, and returns the screen once it shows `wanted`. */
async function see(wanted, ...keys) {
  if (keys.length) tmux("send-keys", ...keys);
  for (const deadline = Date.now() + 30000; ; await setTimeout(2)) {
    const screen = tmux("capture-pane", "-p");
    if (wanted.test(screen)) return screen;
    if (Date.now() > deadline) throw new Error(`${wanted} never came:\n${screen}`);
  }
}

const AT_REST = /^q quit/m;

/** The screen once all the keys have had their effect, which a prompt opened after them shows. */
async function press(...keys) {
  const screen = await see(/^Filter: _$/m, ...keys, "/");
  await see(AT_REST, "Enter");
  return screen;
}

export async function terminal({ event, time, tids, span, slowest, mine, inline }) {
  // Keys can pick the longest span or one thread. Other filters go on the command line.
  const picksSpan = slowest < 1;
  const picksThread = !span && tids?.length === 1;
  const rest = picksThread ? { time } : picksSpan ? { time, tids } : { time, tids, span, slowest };
  const start = existsSync("tmux") ? ["respawn-pane", "-k"] : ["new", "-d", "-x120", "-y100"];
  tmux(...start, "oprep", "--browse", "-t0", ...argumentsOf(rest));
  await see(AT_REST);
  if (picksSpan) await press("5", "/", span, "Enter", "n", "1");
  // The blank tells a tid from the pid before it. A thread's row comes after that of its process.
  if (picksThread) await see(/^Filter: \d+ _/m, "t", "/", `${tids} `);
  if (picksThread) await see(AT_REST, "Enter", "End", "Enter");
  let screen = await press("1", ...(mine ? "m" : ""), ...(inline ? "x" : ""));
  for (let turns = 0; turns < 4 && !screen.includes(`\n${event} (`); turns++)
    screen = await press("e");

  const belowTabs = (screen) => screen.split(/\[\d \w+\].*/)[1];
  const rows = (screen) => rowsOf(belowTabs(screen).split(/\n>?/));
  const amount = ["wall", "off-cpu"].includes(event) ? "weightText" : "samples";
  return {
    functions: readFunctions(rows(screen), [amount, "percentText", "total_percentText"]),
    waits: readWaits(rows(await press("6"))),
    spans: readSpans(rows(await press("7"))),
  };
}

let chromium, opened;

/** The page is made once, with no filters, so its own code must apply them. */
async function openPage() {
  const { launchBrowsers } = await import("../../page/browsers.js");
  const { Screen } = await import("../../page/screen.js");
  execFileSync("oprep", ["-o", "page.html"], { stdio: "pipe" });
  [{ browser: chromium }] = await launchBrowsers();
  const screen = await Screen.of(chromium);
  await screen.open("page.html");
  return screen;
}

export const closePage = () => chromium?.close();

export async function page({ event, time, tids, span, slowest, mine, inline }) {
  opened ??= await openPage();
  const state = {
    event,
    range: rangeOf(time),
    threads: tids?.join("."),
    span,
    slowest,
    mine: +mine,
    inlines: +inline,
  };
  const rows = async (table, lineOf) => {
    const given = Object.entries({ ...state, table }).filter(([, value]) => value !== undefined);
    await opened.page.evaluate((hash) => location.assign(hash), `#${new URLSearchParams(given)}`);
    await opened.drawn();
    if (opened.faults.length) throw new Error(opened.faults.join("\n"));
    const all = await opened.rows();
    return rowsOf(
      all.flatMap((row) => [
        row.idle ? "threads that only idled" : "",
        lineOf(row).join(" "),
        ...(row.notes ?? []),
      ]),
    );
  };
  const lengths = (row) => [row.Total, row.Count, row.Median, row.p99, row.Longest];
  return {
    functions: readFunctions(
      await rows("symbols", (row) => [
        row.Samples,
        row["Self time"] ?? row.Weight,
        row.Self,
        row.Total,
        row.Symbol,
      ]),
      ["samples", "weightText", "percentText", "total_percentText"],
    ),
    waits: readWaits(await rows("waits", (row) => [...lengths(row), row.Kind, row.Function])),
    spans: readSpans(
      await rows("spans", (row) => [
        ...lengths(row),
        row["On CPU"],
        row.Waiting,
        row.Span,
        "and",
        row.Unfinished,
      ]),
    ),
  };
}
