// The curve of memory. tests/replay/held.bash forges the recordings in whole KB below 1,000, so the
// page's sizes are exact, and each is held to that of the text report.
import { deepEqual, equal, match, notEqual, ok } from "node:assert/strict";
import { execFileSync } from "node:child_process";

/** The page's own sizes by symbol are those of `oprep --symbols` with these arguments. */
async function agrees(screen, oprep, ...args) {
  const options = { stdio: "pipe" };
  const { rows } = JSON.parse(execFileSync(oprep, ["-l", "--format=json", ...args], options));
  const printed = {};
  for (const { symbol, weight } of rows)
    printed[symbol] = (printed[symbol] ?? 0) + weight[0] / 1024;
  const shown = (await screen.rows()).filter((row) => row["Self size"] !== "0 bytes");
  for (const row of shown) match(row["Self size"], / KB$/);
  const sizes = shown.map((row) => [row.Symbol, Number.parseFloat(row["Self size"])]);
  deepEqual(Object.fromEntries(sizes), printed, args.join(" "));
}

async function moment(screen) {
  return new URLSearchParams((await screen.fragment()).slice(1)).get("moment");
}

/** It checks the moment that is in the address. */
async function agreesNow(screen, oprep, ...args) {
  const end = Number(await moment(screen)) + 1e-6;
  await agrees(screen, oprep, `--time=0-${end.toFixed(6)}`, ...args);
}

async function clickCurve(screen, across) {
  const { x, y, left, width } = await screen.box(".lane canvas");
  const curve = await screen.box("#curve");
  deepEqual([curve.left, curve.width], [left, width]);
  ok(curve.bottom < y);
  await screen.page.mouse.click(x + width * across, curve.y + 20);
  await screen.drawn();
}

export async function memoryEvents(screen, oprep, ...inputs) {
  const picks = {
    "": [],
    "&range=0.001-0.025": ["--time=1ms-25ms"],
    "&range=0.036-0.07": ["--time=36ms-70ms"],
    "&threads=101": ["tid:101"],
    "&threads=100.101": ["tgid:100"],
    "&span=request": ["span:request"],
  };
  const events = ["heap-peak", "heap-end", "heap-allocated", "resident-peak", "resident-end"];
  for (const event of events)
    for (const [fragment, args] of Object.entries(picks)) {
      if (event.startsWith("resident") && /=101|span/.test(fragment)) continue;
      await screen.page.evaluate(
        (hash) => location.assign(hash),
        `#event=${event}&mine=1${fragment}`,
      );
      await screen.drawn();
      await agrees(screen, oprep, `event:${event}`, "--mine", ...args, ...inputs);
    }
}

export async function moments(screen, oprep) {
  match(await screen.text("#summary"), / 549 KB of heap-peak$/);
  equal(await screen.text("#peak"), "Peak 549 KB at 30.5 ms");
  for (const across of [0.1, 0.4, 0.6, 0.9]) {
    await clickCurve(screen, across);
    ok(Math.abs((await moment(screen)) - 0.064 * across) < 0.0003);
    await agreesNow(screen, oprep, "event:heap-end", "--mine");
  }
  match(await screen.text("#summary"), / 138 KB of heap at 0\.057\d* s$/);
  equal(await screen.frameAt(0, 0.5), "all 100.00% · 138 KB");
  deepEqual(await screen.parts("#callers .call"), [["70.0 KB", "main"]]);
  await screen.reload();
  match(await screen.text("#summary"), / 138 KB of heap at /);
  await screen.go(-1);
  match(await screen.text("#summary"), / 138 KB of heap at 0\.038\d* s$/);

  await screen.click("Peak");
  equal(await moment(screen), "0.0305");
  await agrees(screen, oprep, "event:heap-peak", "--mine");
  await screen.press("p", "ArrowRight");
  ok((await moment(screen)) > 0.03051);
  await agreesNow(screen, oprep, "event:heap-end", "--mine");
  await screen.press("Home");
  equal(await screen.text("#empty-reason"), "Nothing was live at 0 s.");
  await screen.press("Enter");
  equal(await moment(screen), "0.0305");
  await screen.press("Escape");
  equal(await moment(screen), null);

  await screen.page.select("#event", "resident-end");
  await clickCurve(screen, 0.22);
  equal((await screen.row("brief"))["Self size"], "60.0 KB");
  await agreesNow(screen, oprep, "event:resident-end", "--mine");
  await screen.click("Peak");
  await agrees(screen, oprep, "event:resident-peak", "--mine");
  await screen.page.select("#event", "cpu-clock");
  equal(await moment(screen), null);
  await clickCurve(screen, 0.4);
  match(await screen.text("#summary"), / 149 KB of heap at /);
}

export async function curvePixels(screen) {
  const { height } = await screen.box("#curve");
  const at = (across, down) => screen.colourAt("#curve", across, height * down);
  const light = await at(0.3, 0.95);
  ok(light.alpha && light.red > light.blue);
  equal((await at(0.3, 0.3)).alpha, 0);
  equal((await at(0.02, 0.99)).red < 100, true);
  await screen.press("d");
  notEqual((await at(0.3, 0.95)).red, light.red);
  await screen.page.setViewport({ width: 420, height: 700 });
  await screen.drawn();
  ok((await screen.box("#curve")).right <= 420);
}

export async function oneMemoryEvent(screen, oprep) {
  await clickCurve(screen, 0.4);
  await agreesNow(screen, oprep, "event:heap-end");
}

export async function memoryOnly(screen, oprep) {
  equal(await screen.text("#why"), "");
  await agrees(screen, oprep, "event:heap-peak", "--mine");
  await clickCurve(screen, 0.4);
  await agreesNow(screen, oprep, "event:heap-end", "--mine");
}

export async function mergedMoments(screen, oprep) {
  match(await screen.text("#coarsened"), /^Memory is held at its highest and its last in each /);
  match(await screen.text("#peak"), / at 17\.0 s$/);
  await agrees(screen, oprep, "event:heap-peak");
  await clickCurve(screen, 0.3);
  await agreesNow(screen, oprep, "event:heap-end");
  const before = await moment(screen);
  await screen.press("ArrowRight");
  ok((await moment(screen)) > Number(before));
  await agreesNow(screen, oprep, "event:heap-end");
}

export async function memoryFinding(screen) {
  await screen.page.select("#event", "cpu-clock");
  await screen.click("memory that grows steadily", "#findings a");
  match(await screen.text("#summary"), / 100 MB of heap-end$/);
  equal(await screen.selected(), "remember");
}

export async function memoryDiff(screen) {
  match(await screen.text("#summary"), /^549 KB → 949 KB /);
  const { Old, New, Change, Verdict } = await screen.row("parse");
  deepEqual([Old, New, Change, Verdict], ["400 KB", "800 KB", "+400 KB", "larger"]);
  equal(await screen.text("#timeline"), "");
}
