// Time, threads, waits and spans on the page. tests/live/page.bats forges the recordings, so every
// answer is exact.
import { deepEqual, equal, match, ok } from "node:assert/strict";

/** Each row of the table as one line, with its notes after it. */
async function lines(screen) {
  return (await screen.rows()).flatMap(({ idle, notes = [], ...cells }) => [
    `${idle ? "idle: " : ""}${Object.values(cells).join("|")}`,
    ...notes,
  ]);
}

async function lanes(screen) {
  return (await screen.parts(".lane button")).map((parts) => parts.join(" "));
}

async function range(screen) {
  return [await screen.value("#from"), await screen.value("#to")].map(Number);
}

async function type(screen, selector, text) {
  await screen.fill(selector, text);
  await screen.press("Enter");
}

/** The names in a row of the graph, at these fractions of its width. */
async function namesAt(screen, row, ...places) {
  const names = [];
  for (const across of places) names.push((await screen.frameAt(row, across))?.split(" ")[0]);
  return names;
}

export async function joinedWaits(screen) {
  deepEqual(await lines(screen), ["3.60 s|12|300 ms|300 ms|300 ms|sleep|nap"]);
  equal(await screen.selected(), "nap");
  // The reader did not choose it, so the table of symbols starts at its own top.
  await screen.click("Symbols");
  equal(await screen.selected(), "main");
  await screen.click("Waits");
  equal(await screen.selected(), "nap");
  match(await screen.text("#summary"), /3\.61 s of wall$/);
  await screen.open("page.html", "#range=0.2-0.7");
  deepEqual(await lines(screen), ["498 ms|3|101 ms|300 ms|300 ms|sleep|nap"]);
}

export async function idleWaits(screen) {
  await screen.open("page.html", "#event=wall");
  await screen.click("Waits");
  deepEqual(
    (await screen.rows()).map((row) => `${row.Function} ${Boolean(row.idle)}`),
    ["nap false", "rest true"],
  );
  await type(screen, "#search", "serve");
  deepEqual(
    (await screen.rows()).map((row) => row.Symbol),
    ["serve"],
  );
  match(await screen.text("#matched"), /all in idle threads$/);
}

export async function waitsFollow(screen) {
  deepEqual(await lines(screen), [
    "70.0 ms|3|20.0 ms|40.0 ms|40.0 ms|lock|take",
    "50.0 ms ended by give in thread other",
    "20.0 ms ended from outside",
    "40.0 ms in flock /tmp/lock",
    "30.0 ms|1|30.0 ms|30.0 ms|30.0 ms|io|fetch",
    "30.0 ms ended while switches were too frequent to follow",
    "3.00 ms|2|1.00 ms|2.00 ms|2.00 ms|runnable|[any function]",
    // printf rounds this tie to even.
    "1.12 ms|1|1.12 ms|1.12 ms|1.12 ms|sleep|nap",
  ]);
  await screen.click("app", ".lane button");
  await type(screen, "#from", "0.015");
  await type(screen, "#to", "0.06");
  deepEqual(await lines(screen), [
    "35.0 ms|2|5.00 ms|30.0 ms|30.0 ms|lock|take",
    "35.0 ms ended by give in thread other",
    "30.0 ms in flock /tmp/lock",
  ]);
  await screen.click("Spans");
  deepEqual(await lines(screen), ["first|70.0 ms|1|70.0 ms|70.0 ms|70.0 ms|20.0 ms|50.0 ms"]);
  await screen.click("other", ".lane button");
  deepEqual(await lines(screen), ["second|50.0 ms|1|50.0 ms|50.0 ms|50.0 ms|20.0 ms|30.0 ms"]);
  await screen.click("Clear selection");
  equal((await lines(screen)).length, 3);
}

export async function noWakers(screen) {
  await screen.press("w");
  equal((await lines(screen)).length, 5);
  ok(!(await screen.text("#tables")).includes("outside"));
  match(await screen.text("#table-note"), /^Who ended each wait was not recorded/);
}

export async function chartOrder(screen) {
  await screen.open("page.html", "#chart=1&range=0.008-0.013");
  const places = [0.1, 0.3, 0.45, 0.55, 0.7, 0.78, 0.9];
  const order = ["before", "before", undefined, "nap", "nap", "after", "after"];
  deepEqual(await namesAt(screen, 3, ...places), order);
  // No sample tells what ran just before the sleep, but it was under main.
  equal(await screen.frameAt(2, 0.45), "main about 5.00 ms");
  await screen.page.select("#event", "cpu-clock");
  deepEqual(await namesAt(screen, 3, 0.3, 0.7, 0.78), ["before", undefined, "after"]);
}

export async function chartAxis(screen) {
  equal(await screen.text("#chart-axis"), "");
  await screen.press("o");
  await screen.drawn();
  const [lane, chart] = [await screen.box(".lane canvas"), await screen.box("#flame")];
  deepEqual([chart.x, chart.width], [lane.x, lane.width]);
  const ticks = (axis) =>
    screen.all(`${axis} span`, (all) =>
      all.map((tick) => [tick.textContent, tick.getBoundingClientRect().x]),
    );
  // The critical path begins with the run, before the first sample.
  equal(await screen.text("#chart-axis"), "0 ms\n5 ms\n10 ms\n15 ms");
  deepEqual(await ticks("#chart-axis"), await ticks("#axis"));
}

export async function laterThread(screen) {
  deepEqual(await lanes(screen), [
    "cc1 parser.c 200 60.00%",
    "ld app 300 30.00%",
    "make all 400 10.00%",
  ]);
  await screen.press("o");
  match(await screen.text("#caption"), /^cc1 parser.c 200,/);
  await type(screen, "#from", "0.065");
  deepEqual(await lanes(screen), [
    "ld app 300 71.43%",
    "make all 400 28.57%",
    "cc1 parser.c 200 0.00%",
  ]);
  match(await screen.text("#caption"), /^ld app 300,/);
  equal(await screen.frameAt(2, 0.3).then((text) => text.split(" ")[0]), "link");
  // The lane has what the process did before each exec too.
  await screen.open("page.html", "#threads=200");
  deepEqual(await screen.symbols(), ["compile", "drive"]);
}

export async function allocator(screen) {
  await screen.click("Mine");
  await screen.fill("#search", "malloc");
  equal(await screen.text("#matched"), "3 functions (2 outside your code), in 50.00%");
  await screen.click("Invert");
  equal(await screen.frameAt(1, 0.5), "parse_rows 87.00% of the matches · 87 samples");
  equal(await screen.frameAt(1, 0.95), "report 13.00% of the matches · 13 samples");
  deepEqual(await screen.parts("#callers button"), [
    ["87.00%", "parse_rows"],
    ["13.00%", "report"],
  ]);
}

export async function pool(screen) {
  await screen.page.select("#event", "cpu-clock");
  deepEqual((await lines(screen)).slice(0, 2), [
    "97.09%|97.09%|200 ms|200|serve|app",
    "2.91%|100.00%|6.00 ms|6|main|app",
  ]);
  equal(await screen.text("#caption"), "");
  equal(await screen.frameAt(3, 0.5), "serve 97.09% · 200 ms");
}

export async function idleThreads(screen) {
  deepEqual(await lines(screen), [
    "15.00%|15.00%|30.0 ms|30|work|app",
    "10.00%|10.00%|20.0 ms|1|[sleep]|[off-cpu]",
    "0.00%|25.00%|0 ns|0|main|app",
    "idle: 75.00%|75.00%|150 ms|1|[sleep]|[off-cpu]",
    "idle: 0.00%|75.00%|0 ns|0|watch|app",
  ]);
  equal(await screen.text("tr.heading"), "threads that only idled");
  equal(await screen.text("#caption"), "Without the 150 ms of threads that only idled");
  equal(await screen.frameAt(2, 0.9), "main 25.00% · 50.0 ms");
  await screen.click("Idle");
  equal(await screen.frameAt(2, 0.9), "watch 75.00% · 150 ms");
  await screen.click("Idle");
  await screen.click("watcher", ".lane button");
  equal((await lines(screen))[0], "100.00%|100.00%|150 ms|1|[sleep]|[off-cpu]");
  equal(await screen.frameAt(2, 0.9), "watch 100.00% · 150 ms");
}

export async function spanRow(screen) {
  await screen.click("Spans");
  deepEqual(await lines(screen), [
    "step|40.0 ms|2|10.0 ms|30.0 ms|30.0 ms|12.0 ms|28.0 ms|1",
    "inner|5.00 ms|1|5.00 ms|5.00 ms|5.00 ms|5.00 ms|0 ns|0",
    "never|-|0|-|-|-|-|-|1",
  ]);
  await screen.page.focus(".row");
  await screen.press("Enter");
  deepEqual(await range(screen), [0.01, 0.04]);
  equal(await screen.fragment(), "#span=step&nth=2&table=spans");
  deepEqual(
    (await screen.rows()).map((row) => `${row.Span} ${row.Count}`),
    ["step 1", "inner 1"],
  );
  await screen.click("Symbols");
  const ran = async () => (await screen.rows()).map((row) => `${row.Symbol} ${row["Self time"]}`);
  // The child outlives the span, and the thread that ran beside it is not in it.
  deepEqual(await ran(), ["sort 35.0 ms", "[child] 28.0 ms", "second 2.00 ms", "wait4 0 ns"]);
  await screen.page.select("#span", "0 0");
  deepEqual((await ran()).slice(0, 4), [
    "third 60.0 ms",
    "sort 35.0 ms",
    "[child] 28.0 ms",
    "first 10.0 ms",
  ]);
  await screen.press("Escape");
  equal(await screen.text("#span"), "");
}

export async function truncated(screen) {
  match(await screen.text("#warnings"), / 133 marked \[truncated\]/);
  equal((await screen.row("cut")).Samples, "133");
}

export async function typedTimes(screen) {
  const problem = () => screen.text("#range-problem");
  await type(screen, "#from", "5e-3");
  equal(await screen.fragment(), "#range=0.005-0.02");
  await type(screen, "#to", "0.004");
  equal(await problem(), "From must be before To.");
  equal(await screen.fragment(), "#range=0.005-0.02");
  await type(screen, "#from", "0.002");
  equal(await problem(), "");
  equal(await screen.fragment(), "#range=0.002-0.004");
  await type(screen, "#from", "7");
  match(await problem(), /^The recording is from /);
}

export async function colours(screen) {
  equal(await screen.text("#legend"), "Own code\nLibrary\nsleep\nlock\nio");
  equal(await screen.text("#states"), "running\nsleep\nlock\nio");
  await screen.click("Invert");
  const places = [0.1, 0.4, 0.6, 0.8, 0.95];
  deepEqual(await namesAt(screen, 1, ...places), ["work", "memcpy", "[sleep]", "[lock]", "[io]"]);
  for (const [canvas, y] of [
    ["#flame", 21],
    [".lane canvas", 10],
  ]) {
    const seen = [];
    // A lane has one colour for all that runs.
    for (const across of places.slice(canvas === "#flame" ? 0 : 1)) {
      const { red, green, blue } = await screen.colourAt(canvas, across, y);
      for (const other of seen)
        ok(
          Math.hypot(red - other[0], green - other[1], blue - other[2]) > 60,
          `${canvas} ${across}`,
        );
      seen.push([red, green, blue]);
    }
  }
}

export async function searchScrolls(screen) {
  await screen.fill("#search", "f70");
  await screen.drawn();
  const { height } = await screen.box("#flame");
  equal(await screen.frameAt(Math.floor(height / 19 / 2), 0.5), "f70 100.00% · 1 sample");
}

/** The source pane shows the line that has this text as its costliest, and has it in view. */
export async function costlyLine(screen, text, share) {
  const [self, , , line] = (await screen.parts(".peak"))[0];
  ok(line.includes(text), line);
  equal(self, share);
  const [peak, pane] = [await screen.box(".peak"), await screen.box("#source")];
  ok(peak.top >= pane.top + 18 && peak.bottom <= pane.bottom);
}

export async function sourceKey(screen, text, share) {
  await costlyLine(screen, text, share);
  await screen.one("#source", (pane) => pane.scrollTo(0, 0));
  ok((await screen.box(".peak")).top > (await screen.box("#source")).bottom);
  await screen.press("l");
  equal(await screen.focused(), "source");
  await costlyLine(screen, text, share);
}

export async function mergedSpans(screen) {
  match(await screen.text("#coarsened"), /summed over steps.*longest 400,000 of 420,001 spans/);
  await screen.open("page.html", "#span=outer&nth=1&table=spans");
  equal(await screen.samples(), 420000);
  match(await screen.text("#table-note"), /^Only the longest 400,000 count/);
}
