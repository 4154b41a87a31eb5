// What a reader does with the page, and must see. tests/cli/page.bats makes the profiles.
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
  equal(await screen.text("#selected"), "render");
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
  await screen.page.fill("#search", " ALLO ");
  equal(await screen.text("#matched"), "1 name, in 45.00%");
  deepEqual(await screen.symbols(), ["alloc"]);
  equal((await screen.frameColour(4, 0.2)).alpha, 255);
  ok((await screen.frameColour(3, 0.2)).alpha < 100);
  await screen.page.fill("#search", "/^(parse|alloc)$/");
  equal(await screen.text("#matched"), "2 names, in 80.00%");
  await screen.page.fill("#search", "(");
  equal(await screen.text("#matched"), "No match");
  await screen.page.fill("#search", "/(/");
  match(await screen.text("#matched"), /regular expression/);
}

export async function table(screen) {
  deepEqual(await screen.symbols(), ["alloc", "parse", "render", "read", "main"]);
  equal(await screen.share("parse", "Self"), 35);
  equal(await screen.share("parse"), 60);
  await screen.click("Total");
  deepEqual(await screen.symbols(), ["main", "parse", "alloc", "render", "read"]);
  await screen.click(/^Symbol/);
  await screen.click(/^Symbol/);
  deepEqual(await screen.symbols(), ["render", "read", "parse", "main", "alloc"]);
  await screen.select("alloc");
  deepEqual(await screen.parts("#callers button"), [
    ["25.00%", "parse"],
    ["20.00%", "render"],
  ]);
  await screen.click("25.00% parse");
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
  equal(await screen.text("#selected"), "render");
  await screen.press("Escape", "s", "ArrowUp");
  equal(await screen.text("#selected"), "parse");
  await screen.press("?");
  match(await screen.text("#keys"), /Invert the graph/);
}

export async function theme(screen) {
  const brightness = async () => [
    await screen.page.$eval("body", (body) =>
      Number(getComputedStyle(body).backgroundColor.match(/\d+/)[0]),
    ),
    (await screen.frameColour(0, 0.5)).red,
  ];
  ok((await brightness()).every((level) => level > 180));
  await screen.page.emulateMedia({ colorScheme: "dark" });
  await screen.page.getByRole("button", { name: "Light" }).waitFor();
  ok((await brightness()).every((level) => level < 90));
  await screen.press("d");
  ok((await brightness()).every((level) => level > 180));
}

export async function names(screen, ...expected) {
  deepEqual((await screen.symbols()).sort(), expected.sort());
  for (const name of expected) {
    await screen.select(name);
    equal(await screen.text("#selected"), name);
  }
  await screen.frameAt(2, 0.1);
  equal(await screen.page.locator("img, body b b, script").count(), 3);
  match(await screen.page.getAttribute("meta[http-equiv]", "content"), /^default-src 'none';/);
}

export async function timeline(screen) {
  const all = await screen.samples();
  await screen.dragTimeline(0.001, 0.1);
  ok((await screen.share("early")) > 80);
  equal(await screen.share("aside"), 0);
  const first = await screen.samples();
  const middle = await screen.page.inputValue("#to");
  await screen.press("Escape");
  equal(await screen.samples(), all);
  await screen.page.fill("#from", middle);
  await screen.press("Enter");
  equal(first + (await screen.samples()), all);

  await screen.click("Clear selection");
  await screen.press("t", "Tab", "Space");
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
  await screen.select("burn");
  ok(Number.parseFloat((await line("volatile int i"))[0]) > 70);
}

export async function events(screen) {
  near(await screen.share("early"), 40, 5);
  await screen.page.selectOption("#event", { index: 1 });
  match(await screen.text("#summary"), /page-faults/);
  ok((await screen.share("touch")) > 80);
  await screen.click("Recording");
  match(await screen.text("#facts"), /\.\/phases/);
}

/** The table has the rows of a JSON report, and its warnings. */
async function agreesWith(screen, file) {
  const { events, rows, warnings } = JSON.parse(readFileSync(file));
  equal(await screen.samples(), events[0]?.samples ?? 0);
  deepEqual(await screen.page.locator("#warnings li").allTextContents(), warnings);
  const shown = (await screen.rows()).map(
    (row) => `${row.Symbol} ${row.Samples.replaceAll(",", "")}`,
  );
  const wanted = rows.map((row) => `${row.symbol} ${row.samples[0]}`);
  deepEqual(
    shown.filter((row) => !row.endsWith(" 0")).sort(),
    wanted.filter((row) => !row.endsWith(" 0")).sort(),
  );
}

export async function inlines(screen, withInlines, without) {
  await agreesWith(screen, withInlines);
  match(await screen.text("#legend"), /User\s+Inlined/);
  await screen.click("Invert");
  match(await screen.frameAt(1, 0.3), /^burn/);
  const inlined = await screen.frameColour(1, 0.3);
  const user = await screen.frameColour(2, 0.3);
  ok(inlined.blue > inlined.green && user.blue < user.green);
  await screen.click("Inlined");
  await agreesWith(screen, without);
  match(await screen.frameAt(1, 0.1), /^(early|late)/);
}

export async function kinds(screen) {
  match(await screen.text("#legend"), /User.*Kernel\s+JIT/s);
  await screen.click("Invert");
  const colours = {};
  for (let across = 0.01; across < 1 && !(colours.Kernel && colours.JIT); across += 0.07) {
    await screen.frameAt(1, across);
    const origin = (await screen.parts("#tooltip:not([hidden])"))[0]?.[2];
    colours[origin?.split(" ")[0]] ??= await screen.frameColour(1, across);
  }
  ok(colours.Kernel.blue > Math.max(colours.Kernel.red, colours.Kernel.green));
  ok(colours.JIT.green > Math.max(colours.JIT.red, colours.JIT.blue));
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

export async function abridged(screen, whole, brief) {
  await screen.page.fill("#search", "needle");
  deepEqual(await screen.symbols(), [whole]);
  await screen.select(brief);
  equal(await screen.text("#selected"), whole);
  equal(await screen.frameAt(3, 0.9), `${whole} 66.67% · 2 samples`);
}

export async function flat(screen, report) {
  await agreesWith(screen, report);
  match(await screen.frameAt(2, 0.5), /^split/);
  near(Number.parseFloat((await screen.frameAt(3, 0.1)).replace("hot ", "")), 75, 4);
  match(await screen.text("#callers"), /oprec -g/);
}

export async function warned(screen, report) {
  await agreesWith(screen, report);
  ok((await screen.page.locator("#warnings li").count()) > 0);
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
}

export async function large(screen) {
  equal(await screen.text("#summary"), "100,000 samples");
  equal((await screen.rows()).length, 100);
  await screen.click("Show more");
  equal((await screen.rows()).length, 200);
}

export async function deep(screen) {
  await screen.page.$eval("#flame-view", (view) => view.scrollTo(0, view.scrollHeight));
  const { height } = await screen.page.locator("#flame").boundingBox();
  equal(await screen.frameAt(height / 19 - 1, 0.5), "f5000 100.00% · 1 sample");
}
