// What a reader does with the page, and must see. tests/live/page.bats makes the profiles.
import { deepEqual, equal, match, ok } from "node:assert/strict";
import { readFileSync } from "node:fs";

function near(value, expected, slack) {
  ok(Math.abs(value - expected) <= slack, `${value} is not within ${slack} of ${expected}`);
}

export async function zoom(screen) {
  equal(await screen.text("#summary"), "100 samples");
  equal(await screen.frameAt(3, 0.1), "parse 60.00% · 60 samples");
  equal(await screen.frameAt(3, 0.9), "render 30.00% · 30 samples");
  equal(await screen.frameAt(4, 0.95), undefined);
  await screen.clickFrame(3, 0.9);
  equal(await screen.selected(), "render");
  equal(await screen.frameAt(3, 0.1), "render 30.00% · 30 samples");
  equal(await screen.frameAt(4, 0.6), "alloc 20.00% · 20 samples");
  await screen.click("Reset zoom");
  equal(await screen.frameAt(3, 0.1), "parse 60.00% · 60 samples");
  await screen.click("Invert");
  equal(await screen.frameAt(1, 0.1), "alloc 45.00% · 45 samples");
  equal(await screen.frameAt(2, 0.1), "parse 25.00% · 25 samples");
  equal(await screen.frameAt(2, 0.4), "render 20.00% · 20 samples");
}

export async function search(screen) {
  await screen.fill("#search", " ALLO ");
  equal(await screen.text("#matched"), "1 function, in 45.00%");
  deepEqual(await screen.symbols(), ["alloc"]);
  equal((await screen.frameColour(4, 0.2)).alpha, 255);
  ok((await screen.frameColour(3, 0.2)).alpha < 100);
  await screen.fill("#search", "/^(parse|alloc)$/");
  equal(await screen.text("#matched"), "2 functions, in 80.00%");
  await screen.fill("#search", "/^PARSE$/gi");
  equal(await screen.text("#matched"), "1 function, in 60.00%");
  await screen.fill("#search", "app");
  equal(await screen.text("#matched"), "No match");
  await screen.fill("#search", "(");
  equal(await screen.text("#matched"), "No match");
  await screen.fill("#search", "/(/");
  match(await screen.text("#matched"), /regular expression/);
}

export async function table(screen) {
  deepEqual(await screen.symbols(), ["alloc", "parse", "render", "read", "main"]);
  equal(await screen.share("parse", "Self"), 35);
  equal(await screen.share("parse"), 60);
  await screen.click("Total");
  deepEqual(await screen.symbols(), ["main", "parse", "alloc", "render", "read"]);
  await screen.click("Symbol");
  await screen.click("Symbol");
  deepEqual(await screen.symbols(), ["render", "read", "parse", "main", "alloc"]);
  await screen.select("alloc");
  deepEqual(await screen.parts("#callers button"), [
    ["25.00%", "parse"],
    ["20.00%", "render"],
  ]);
  await screen.click("25.00%parse");
  deepEqual(await screen.parts("#callers button"), [
    ["60.00%", "main"],
    ["15.00%", "parse"],
  ]);
  deepEqual(await screen.parts("#callees button"), [
    ["25.00%", "alloc"],
    ["15.00%", "parse"],
  ]);
}

export async function keyboard(screen) {
  await screen.press("f", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight");
  match(await screen.text("#status"), /^render\s+30.00%/);
  await screen.press("Enter");
  match(await screen.frameAt(3, 0.1), /^render/);
  await screen.press("Backspace");
  match(await screen.frameAt(3, 0.1), /^parse/);
  await screen.press("i");
  match(await screen.frameAt(1, 0.1), /^alloc/);
  await screen.press("/", "r", "e", "n", "d", "Enter");
  equal(await screen.selected(), "render");
  await screen.press("Escape", "s", "ArrowUp");
  equal(await screen.selected(), "parse");
  await screen.press("?");
  match(await screen.text("#keys"), /Invert the graph/);
}

export async function theme(screen) {
  const brightness = async () => [
    await screen.one("body", (body) =>
      Number(getComputedStyle(body).backgroundColor.match(/\d+/)[0]),
    ),
    (await screen.frameColour(0, 0.5)).red,
  ];
  ok((await brightness()).every((level) => level > 180));
  await screen.press("d");
  ok((await brightness()).every((level) => level < 90));
  await screen.reload();
  ok((await brightness()).every((level) => level < 90));
  await screen.press("d");
  ok((await brightness()).every((level) => level > 180));
}

export async function names(screen, ...expected) {
  deepEqual((await screen.symbols()).sort(), expected.sort());
  for (const name of expected) {
    await screen.select(name);
    equal(await screen.selected(), name);
  }
  await screen.frameAt(2, 0.1);
  equal((await screen.parts("img, body b b, script")).length, 3);
  const policy = await screen.one("meta[http-equiv]", (meta) => meta.content);
  match(policy, /^default-src 'none';/);
}

export async function timeline(screen) {
  const all = await screen.samples();
  await screen.dragTimeline(0.001, 0.1);
  ok((await screen.share("early")) > 80);
  equal(await screen.share("aside"), 0);
  const middle = await screen.value("#to");
  await screen.press("Escape");
  equal(await screen.samples(), all);
  // No drag can start at the very first sample, so the two halves are typed.
  await screen.fill("#to", middle);
  await screen.press("Enter");
  const first = await screen.samples();
  await screen.click("Clear selection");
  await screen.fill("#from", middle);
  await screen.press("Enter");
  equal(first + (await screen.samples()), all);

  await screen.click("Clear selection");
  await screen.press("t", "Tab", "Tab", " ");
  equal((await screen.parts(".lane [aria-pressed=true]"))[0][0], "</script><b>&");
  ok((await screen.share("aside")) > 90);
  equal(await screen.share("early"), 0);
  near((100 * (await screen.samples())) / all, 20, 5);
  match(await screen.frameAt(0, 0.5), /^all 100.00%/);
}

export async function source(screen) {
  const line = async (text) =>
    (await screen.parts(".listing div")).find((parts) => parts[3]?.includes(text));
  await screen.select("early");
  near(Number.parseFloat((await line("burn(0.2); /* </script><b>& */"))[1]), 40, 5);
  await screen.select("main");
  near(Number.parseFloat((await line("late();"))[1]), 40, 5);
  equal((await line("late();"))[0], "");
  await screen.dragTimeline(0.001, 0.1);
  equal((await line("late();"))[1], "");
  await screen.select("early");
  equal((await line("burn(0.2);"))[0], (await screen.row("early")).Self);
  await screen.click("Inlined");
  equal((await line("burn(0.2);"))[0], "");
  await screen.select("burn");
  ok(Number.parseFloat((await line("volatile int i"))[0]) > 70);
}

export async function events(screen) {
  near(await screen.share("early"), 40, 5);
  await screen.page.select("#event", await screen.one("#event", (list) => list[1].value));
  match(await screen.text("#summary"), /page-faults/);
  ok((await screen.share("touch")) > 80);
  await screen.click("Recording");
  match(await screen.text("#facts"), /\.\/phases/);
}

/** The table has the rows of a JSON report, and its warnings. */
async function agreesWith(screen, file) {
  const { events, rows, warnings } = JSON.parse(readFileSync(file));
  equal(await screen.samples(), events[0]?.samples ?? 0);
  deepEqual((await screen.parts("#warnings"))[0], warnings);
  // JSON has whole names, so those of C++ are left out of the comparison.
  const entry = (name, samples) => `${/[:<(]/.test(name) ? "" : name} ${samples}`;
  while (await screen.text("#more")) await screen.click("Show more");
  const shown = (await screen.rows()).map((row) =>
    entry(row.Symbol, row.Samples.replaceAll(",", "")),
  );
  const wanted = rows.map((row) => entry(row.symbol, row.samples[0]));
  deepEqual(
    shown.filter((row) => !row.endsWith(" 0")).sort(),
    wanted.filter((row) => !row.endsWith(" 0")).sort(),
  );
}

export async function inlines(screen, withInlines, without) {
  await agreesWith(screen, without);
  match(await screen.text("#table-note"), /^(9\d|100)\.\d\d% is in code inlined/);
  await screen.fill("#search", "burn");
  match(await screen.text("#matched"), /^No match in this view/);
  await screen.press("Escape", "n");
  await agreesWith(screen, withInlines);
  equal(await screen.text("#table-note"), "");
  match(await screen.text("#legend"), /Own code\s+Own, inlined/);
  await screen.click("Invert");
  match(await screen.frameAt(1, 0.3), /^burn/);
  const inlined = await screen.frameColour(1, 0.3);
  const user = await screen.frameColour(2, 0.3);
  ok(inlined.red - inlined.green < 40 && user.red - user.green > 40);
  await screen.click("Inlined");
  await agreesWith(screen, without);
  match(await screen.frameAt(1, 0.1), /^(early|late)/);
}

export async function kinds(screen) {
  match(await screen.text("#legend"), /JIT.*Library.*Kernel/s);
  await screen.click("Invert");
  const colours = {};
  for (let across = 0.01; across < 1 && !(colours.Kernel && colours.JIT); across += 0.07) {
    await screen.frameAt(1, across);
    const origin = (await screen.parts("#tooltip:not([hidden])"))[0]?.[2];
    colours[origin?.match(/Kernel|JIT/)] ??= await screen.frameColour(1, across);
  }
  ok(colours.Kernel.blue > Math.max(colours.Kernel.red, colours.Kernel.green));
  ok(colours.JIT.red > colours.JIT.green + 50 && colours.JIT.blue > 130);
  ok((await screen.symbols()).some((name) => name.includes("spin")));
}

export async function totals(screen, file) {
  const report = readFileSync(file, "utf8");
  equal(await screen.samples(), Number(report.match(/([\d,]+) samples/)[1].replaceAll(",", "")));
  const [, samples, share] = report.match(/^ *(\d+) +([\d.]+) .* touch$/m);
  const row = await screen.row("touch");
  equal(row.Samples, samples);
  near(Number.parseFloat(row.Self), Number(share), 0.0051);
}

/** The names there, or false for one that is cut off. */
function namesIn(screen, selector) {
  return screen.all(`${selector} .symbol`, (names) =>
    names.map((name) => name.scrollWidth <= name.clientWidth && name.textContent),
  );
}

export async function shortNames(screen, whole) {
  await screen.fill("#search", "needle");
  equal(await screen.text("#matched"), "No match");
  await screen.fill("#search", "long");
  equal(await screen.text("#matched"), "No match");
  await screen.fill("#search", "find_the_costliest");
  match((await namesIn(screen, "#table"))[0], /find_the_costliest/);
  match((await namesIn(screen, "#selected"))[0], /Table.*::find_the_costliest/);
  await screen.click("Full name");
  equal((await screen.text("#whole-name")).split("\n")[0], whole);
  await screen.press("Escape", "Escape");
  await screen.select("main");
  match(String(await namesIn(screen, "#callees")), /find_the_costliest,other$/);
}

export async function address(screen, file) {
  await screen.clickFrame(3, 0.9);
  await screen.fill("#search", "alloc");
  const view = async () => [
    await screen.frameAt(3, 0.1),
    await screen.value("#search"),
    await screen.selected(),
  ];
  const searched = ["render 30.00% · 30 samples", "alloc", "alloc"];
  deepEqual(await view(), searched);
  await screen.go(-1);
  deepEqual(await view(), ["render 30.00% · 30 samples", "", "render"]);
  await screen.go(-1);
  deepEqual(await view(), ["parse 60.00% · 60 samples", "", "alloc"]);
  await screen.go(2);
  await screen.reload();
  deepEqual(await view(), searched);

  // The other page numbers its symbols differently.
  await screen.open(file, await screen.fragment());
  deepEqual(await view(), ["render 15.00% · 30 samples", "alloc", "alloc"]);
  await screen.open(file, "#zoom=x.y&range=z&event=7&threads=9&symbol=%ff&merged=1&sort=-");
  equal(await screen.frameAt(0, 0.5), "all 100.00% · 200 samples");
}

export async function addressOfSelection(screen) {
  await screen.click("phases", ".lane button");
  await screen.dragTimeline(0.001, 0.7);
  await screen.press("e", "n", "m", "i");
  const view = async () => [
    await screen.text("#summary"),
    await screen.value("#to"),
    await screen.parts("[aria-pressed=true]"),
    await screen.rows(),
  ];
  const before = await view();
  match(before[0], /page-faults.*selection/);
  equal(before[2].length, 5);
  await screen.reload();
  deepEqual(await view(), before);
}

export async function merged(screen) {
  await screen.fill("#search", "malloc");
  equal(await screen.selected(), "The 2 functions that match");
  deepEqual(await screen.parts("#callers button"), [
    ["87.50%", "heavy"],
    ["12.50%", "light"],
  ]);
  deepEqual(await screen.parts("#callees button"), [["75.00%", "page_fault"]]);
  await screen.click("Invert");
  equal(await screen.text("#caption"), "Callers of what matches “malloc”, merged");
  equal(await screen.frameAt(0, 0.5), "What matches “malloc” 100.00% of the matches · 80 samples");
  equal(await screen.frameAt(1, 0.5), "heavy 87.50% of the matches · 70 samples");
  equal(await screen.frameAt(1, 0.95), "light 12.50% of the matches · 10 samples");

  await screen.press("Escape");
  await screen.select("malloc");
  await screen.click("Draw callees");
  equal(await screen.frameAt(1, 0.99), "malloc 80.00% · 80 samples");
  equal(await screen.frameAt(2, 0.5), "_int_malloc 70.00% · 70 samples");
  await screen.click("Merge");
  equal(await screen.frameAt(1, 0.5), "app 100.00% · 100 samples");
}

export async function mine(screen, plain, withInlines, opensWithMine) {
  await screen.click("Mine");
  await agreesWith(screen, plain);
  match((await screen.symbols())[0], /^count_words/);
  await screen.fill("#search", "_Rb_tree");
  match(await screen.text("#matched"), /outside your code, in \d/);
  await screen.press("Escape", "n");
  await agreesWith(screen, withInlines);
  await screen.open(opensWithMine);
  await agreesWith(screen, plain);
}

export async function mineAgrees(screen, report) {
  await screen.click("Mine");
  await agreesWith(screen, report);
}

export async function hidden(screen, report) {
  await agreesWith(screen, report);
}

export async function threads(screen) {
  const chosen = async () =>
    (await screen.parts(".lane [aria-pressed=true]")).map(([name]) => name);
  await screen.click("phases", ".lane button");
  await screen.click("</script>", ".lane button");
  deepEqual(await chosen(), ["</script><b>&"]);
  await screen.press("e");
  deepEqual(await chosen(), ["</script><b>&"]);
  equal(await screen.focused(), "lanes");
  await screen.press("e");
  await screen.page.click(".lane input");
  deepEqual(await chosen(), ["phases", "</script><b>&"]);

  await screen.click("</script>", ".lane button");
  await screen.dragTimeline(0.001, 0.1);
  match(
    await screen.text("#empty-reason"),
    /^No samples of cpu-clock\S* in the thread <\/script><b>& from [\d.]+ m?s to [\d.]+ m?s\.$/,
  );
  await screen.click("Show everything");
  equal(await screen.text("#empty"), "");
  deepEqual(await chosen(), []);
}

export async function smallWindow(screen) {
  await screen.drawn();
  for (const part of ["#lanes", "#status", ".row", "#callers", "#source"]) {
    const { bottom, right, height } = await screen.box(part);
    ok(height > 15 && bottom <= 700 && right <= 1024, `${part} is not on the first screen`);
  }
}

export async function deepZoom(screen) {
  await screen.press("f", ...Array(41).fill("ArrowDown"), "Enter");
  await screen.drawn();
  const rows = async () => [await screen.frameAt(2, 0.5), await screen.frameAt(10, 0.5)];
  const expected = ["f40 100.00% · 1 sample", "f48 100.00% · 1 sample"];
  deepEqual(await rows(), expected);
  await screen.reload();
  deepEqual(await rows(), expected);
}

export async function focus(screen) {
  const afterEnterOn = async (selector) => {
    await screen.page.focus(selector);
    await screen.press("Enter");
    await screen.drawn();
    return screen.focused();
  };
  await screen.clickFrame(3, 0.9);
  equal(await afterEnterOn("#unzoom"), "unzoom");
  equal(await afterEnterOn("#callers button"), "draw-callers");
  equal(await screen.selected(), "main");
  equal(await afterEnterOn("#callees button"), "callees");
  await screen.press("s", "d");
  equal(await screen.focused(), "table-rows");
  await screen.press("/", "x", "Escape");
  equal(await screen.focused(), "flame");
}

export async function wall(screen, file) {
  match(await screen.text("#summary"), /of wall/);
  // The page has one row for all runnable time.
  const rows = JSON.parse(readFileSync(file)).rows.filter(
    ({ kind }) => !/runnable|throttled/.test(kind),
  );
  const shown = (await screen.rows()).filter(({ Kind }) => !/runnable|throttled/.test(Kind));
  deepEqual(
    shown.map((row) => `${row.Function} ${row.Count}`),
    rows.map((row) => `${row.symbol} ${row.count}`),
  );
  equal(await screen.selected(), rows[0].symbol);

  // The longest span is the slow request, and the whole page follows it.
  await screen.click("Spans");
  equal((await screen.rows())[0].Count, "5");
  await screen.page.click(".row");
  const range = async () => [await screen.value("#from"), await screen.value("#to")].map(Number);
  const [from, to] = await range();
  ok(to - from >= 0.2);
  await screen.press("Escape");
  const [first, last] = await range();
  const { x, y, width } = await screen.box(".lane canvas");
  await screen.page.mouse.click(x + (width * ((from + to) / 2 - first)) / (last - first), y + 27);
  deepEqual(await range(), [from, to]);
  await screen.click("Symbols");
  ok((await screen.share("stall")) > 0);
}

/** `start` and `end` are those of a sleep, in seconds. */
export async function millisecond(screen, start, end) {
  for (const [edge, asleep, awake] of [
    [Number(start), 0.51, 0.49],
    [Number(end), 0.49, 0.51],
  ]) {
    await screen.open("page.html", `#chart=1&range=${edge - 0.0005}-${edge + 0.0005}`);
    const { x, y, width } = await screen.box(".lane canvas");
    match(await screen.tooltipAt(x + width * asleep, y + 5), /^100.00% sleep/);
    match(await screen.tooltipAt(x + width * awake, y + 5), /^([\d.]+% runn(ing|able),? )+$/);
    await screen.press("m");
    // The function also has whatever it ran just before or after its sleep.
    match(await screen.frameAt(3, asleep), /^stall about/);
    match(await screen.frameAt(4, asleep), /^\[sleep\] about (49|50)\d us/);
  }
}

export async function coarsened(screen, samples) {
  equal(await screen.samples(), Number(samples));
  match(await screen.text("#coarsened"), /summed over steps of .*--time/);
}

export async function excluded(screen) {
  await screen.select("early");
  match(await screen.text("#source"), /left out of this page by --exclude-file/);
}

export async function flat(screen, report) {
  await agreesWith(screen, report);
  match(await screen.frameAt(2, 0.5), /^split/);
  near(Number.parseFloat((await screen.frameAt(3, 0.1)).replace("hot ", "")), 75, 4);
  match(await screen.text("#callers"), /oprec -g/);
}

export async function warned(screen, report) {
  await agreesWith(screen, report);
  ok((await screen.parts("#warnings li")).length > 0);
}

export async function diff(screen) {
  match(await screen.text("#summary"), /10,000 → 8,000 samples per run · −20.0%, significant/);
  const verdicts = Object.fromEntries(
    (await screen.rows()).map((row) => [row.Symbol, `${row["%"]} ${row.Verdict}`]),
  );
  deepEqual(verdicts, {
    faster: "−50.0% faster",
    gone: "−100.0% faster",
    same: "+0.0% –",
    slower: "+100.0% slower",
  });
  equal(await screen.frameAt(2, 0.2), "faster 4,000 → 2,000 samples per run (−50.0%)");
  const [faster, same, slower] = await Promise.all(
    [0.2, 0.6, 0.95].map((x) => screen.frameColour(2, x)),
  );
  ok(faster.blue > faster.red + 50 && slower.red > slower.blue + 50 && same.red === same.blue);
  await screen.click("Old widths");
  match(await screen.frameAt(2, 0.45), /^gone 1,000 → 0/);
  match(await screen.text("#caption"), /^Total cost.*old profile's$/);
  match(await screen.text("#table-note"), /^Self cost.*1% of the old total/);
  await screen.fill("#search", "gone");
  equal(await screen.text("#matched"), "1 function: 1,000 → 0 samples per run (−100.0%)");
  await screen.press("Escape");
  await screen.click("Inclusive");
  match(await screen.text("#table-note"), /^Total cost/);
  equal((await screen.row("main"))["%"], "−20.0%");
}

export async function large(screen) {
  equal(await screen.text("#summary"), "100,000 samples");
  equal((await screen.rows()).length, 100);
  await screen.click("Show more");
  equal((await screen.rows()).length, 200);
}

export async function deep(screen) {
  await screen.one("#flame-view", (view) => view.scrollTo(0, view.scrollHeight));
  const { height } = await screen.box("#flame");
  equal(await screen.frameAt(height / 19 - 1, 0.5), "f5000 100.00% · 1 sample");
}

export async function diagnosis(screen, verdict) {
  equal(await screen.text("#why-verdict"), verdict);
  ok((await screen.box("#why")).bottom <= (await screen.box("main")).top);
  const links = await screen.all("#findings a", (all) => all.map((link) => link.textContent));
  equal(links.length, 3);
  match(await screen.text("#findings"), /^at most 60% · 600 ms/);
  match(links[1], /<b>crunch<\/b>/);
  await screen.click(links[1], "a");
  equal(await screen.value("#event"), "elapsed");
  equal(await screen.selected(), "my<b>crunch</b>");
  equal(await screen.fragment(), await screen.all("#findings a", (all) => all[1].hash));
  await screen.click(links[2], "a");
  equal(await screen.selected(), "nap");
  deepEqual(
    (await screen.rows()).map((row) => row.Kind),
    ["poll", "sleep"],
  );
  await screen.go(-1);
  equal(await screen.selected(), "my<b>crunch</b>");
  await screen.click(verdict, "summary");
  equal(await screen.text("#findings"), "");
  await screen.press("y", "Enter");
  equal(await screen.selected(), "poll_it");
}

export async function longDiagnosis(screen) {
  equal(await screen.one("#why", (why) => why.scrollWidth - why.clientWidth), 0);
  ok((await screen.box("#flame-view")).height >= 100);
}

export async function costs(screen) {
  equal(await screen.text("#why"), "");
  deepEqual((await screen.text("#costs")).split("\n"), [
    "Elapsed time: 400 ms before, 50.0 ms now, -87.5%: faster",
    "CPU time: unknown",
    "Peak RSS: 1.00 MB before, unknown now",
  ]);
}
