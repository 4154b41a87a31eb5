// Readers of what oprep writes. Each gives, for a query, tables that are named as in count.mjs.
import { execFileSync } from "node:child_process";

import { durations, functionsTable, groupBy, rowKey } from "./count.mjs";
import { MEMORY_EVENTS } from "./story.mjs";

export const rangeOf = (time) => time?.map((us) => (us / 1e6).toFixed(6)).join("-");

export function argumentsOf({ event, time, tids, span, slowest, mine, inline }) {
  return [
    event && `event:${event}`,
    time && `--time=${rangeOf(time)}`,
    tids && `tid:${tids}`,
    span && `span:${span}`,
    slowest && `--slowest=${slowest}`,
    mine && "--mine",
    inline && "--inline",
  ].filter(Boolean);
}

function oprep(query, ...options) {
  const all = [...argumentsOf(query), ...options];
  return execFileSync("oprep", all, { encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 26 });
}

const ofWall = (query) => ({ ...query, event: undefined });

function views(query, format, read) {
  const view = (query, ...options) => read(oprep(query, `--format=${format}`, "-t0", ...options));
  return {
    functions: view(query, "--symbols", "--inclusive"),
    leaves: view(query, "--symbols"),
    waits: view(ofWall(query), "--waits"),
    spans: view(ofWall(query), "--spans"),
  };
}

const AMOUNTS = ["samples", "weight", "percent"];
const TOTALS = AMOUNTS.map((name) => `total_${name}`);
const LENGTHS = ["count", "total_ns", "p50_ns", "p99_ns", "max_ns"];

function wakerName(symbol, thread) {
  if (thread) return `by ${symbol === "[unknown]" ? "" : `${symbol} in `}thread ${thread}`;
  const unnamed = {
    outside: "from outside",
    "[unknown]": "while switches were too frequent to follow",
  };
  return unnamed[symbol] ?? symbol;
}

/** JSON and CSV have the same keys, but for the wakers. */
function dataTables({ functions, leaves, waits, spans }, wakersOf) {
  const table = (rows, nameOf, columns, more = () => ({})) =>
    rows.map((row) => [
      rowKey(nameOf(row), `${row.idle}` === "true"),
      { ...Object.fromEntries(columns.map((name) => [name, [row[name]].flat()[0]])), ...more(row) },
    ]);
  return {
    functions: table(functions, (row) => row.symbol, [...AMOUNTS, ...TOTALS]),
    leaves: table(leaves, (row) => row.symbol, AMOUNTS),
    allWaits: table(waits, (row) => `${row.kind} ${row.symbol}`, LENGTHS, wakersOf),
    spans: table(spans, (row) => row.name, [...LENGTHS, "unfinished", "cpu_ns", "wait_ns"]),
  };
}

export function json(query) {
  const line = ({ total_ns, symbol, thread }) => `${total_ns} ended ${wakerName(symbol, thread)}`;
  const tables = views(query, "json", (text) => JSON.parse(text).rows);
  return dataTables(tables, (row) => ({ wakers: row.wakers.map(line).join("; ") }));
}

export function csv(query) {
  const cellOf = (text) => (text === "" ? null : /^\d/.test(text) ? Number(text) : text);
  const tables = views(query, "csv", (text) => {
    const [titles, ...rows] = text
      .trim()
      .split("\n")
      .map((line) => line.split(","));
    return rows.map((row) => Object.fromEntries(row.map((text, i) => [titles[i], cellOf(text)])));
  });
  return dataTables(tables, (row) => ({
    firstWaker: wakerName(row.waker ?? "", row.waker_thread),
  }));
}

/** The words of a line, where a number and its unit are one. */
export function wordsOf(line) {
  const plain = line.replace(/(?<=\b0) ?ns\b|(?<=\d) (?=[num]?s\b)|(?<=\d)[,%]| \(inlined\)/g, "");
  return plain.trim().split(/\s+/);
}

/** The rows of a table that people read. Each is its words, with the notes that follow it. */
export function rowsOf(lines) {
  const rows = [];
  let idle = false;
  for (const line of lines) {
    const words = wordsOf(line);
    if (line.includes("threads that only idled")) idle = true;
    else if (words[1] === "ended") rows.at(-1).notes.push(words.join(" "));
    else if (/^(\d|-$)/.test(words[0])) rows.push({ words, idle, notes: [] });
  }
  return rows;
}

const zip = (names, words) => Object.fromEntries(names.map((name, i) => [name, words[i]]));
const LENGTH_TEXTS = ["totalText", "count", "p50Text", "p99Text", "maxText"];

/** A row's last word is its function, and `columns` name its first ones. */
export function readFunctions(rows, columns) {
  return rows.map(({ words, idle }) => [rowKey(words.at(-1), idle), zip(columns, words)]);
}

export function readWaits(rows) {
  return rows.map(({ words, idle, notes }) => [
    rowKey(words.slice(5).join(" ").replace(" [any function]", ""), idle),
    { ...zip(LENGTH_TEXTS, words), wakersText: notes.join("; ") },
  ]);
}

export function readSpans(rows) {
  return rows.map(({ words }) => [
    words[7],
    { ...zip([...LENGTH_TEXTS, "cpuText", "waitText"], words), unfinished: words[9] ?? 0 },
  ]);
}

function readText(query, format, clean) {
  const tables = views(query, format, (text) => rowsOf(clean(text).split("\n")));
  const byWeight = ["wall", ...MEMORY_EVENTS].includes(query.event);
  const self = [byWeight ? "weightText" : "samples", "percentText"];
  return {
    functions: readFunctions(tables.functions, [...self, ...self.map((name) => `total_${name}`)]),
    leaves: readFunctions(tables.leaves, self),
    waits: readWaits(tables.waits),
    spans: readSpans(tables.spans),
  };
}

export const text = (query) => readText(query, "text", (text) => text);
export const markdown = (query) =>
  readText(query, "markdown", (text) => text.replace(/^- .*|&emsp;|[`|]/gm, " "));

/** For a format whose lines are not one to a sample. */
function weights(samples, query) {
  const rows = functionsTable(samples, query.event);
  return {
    functions: rows.map(([key, { weight, total_weight }]) => [key, { weight, total_weight }]),
  };
}

function readStacks(query, format, between, read) {
  const items = oprep(query, `--format=${format}`).trim().split(between);
  return weights(items.map(read), query);
}

export const folded = (query) =>
  readStacks(query, "folded", "\n", (line) => {
    const [stack, count] = line.split(" ");
    return { names: stack.split(";").slice(1), weight: Number(count) };
  });

export const jsonl = (query) =>
  readStacks(query, "jsonl", "\n", (line) => {
    const { stack, weight } = JSON.parse(line);
    return { names: stack, weight };
  });

export const perfScript = (query) =>
  readStacks(query, "perf-script", "\n\n", (text) => ({
    names: text.match(/(?<=^\t *[0-9a-f]+ )[^ +]+/gm).reverse(),
    weight: Number(text.match(/: (\d+) /)[1]),
  }));

function firefoxSamples({ tid, samples, stackTable, frameTable, funcTable, stringArray }) {
  const nameOf = (stack) => stringArray[funcTable.name[frameTable.func[stackTable.frame[stack]]]];
  const namesOf = (stack) =>
    stack === null ? [] : [...namesOf(stackTable.prefix[stack]), nameOf(stack)];
  return samples.stack.map((stack, i) => ({
    tid,
    names: namesOf(stack),
    weight: samples.weight[i],
  }));
}

function firefoxMarkers({ meta, threads }, category) {
  const all = threads.flatMap(({ markers, stringArray }) =>
    markers.name.map((name, i) => ({
      name: stringArray[name],
      category: meta.categories[markers.category[i]].name,
      weight: Math.round((markers.endTime[i] - markers.startTime[i]) * 1e6),
    })),
  );
  const some = all.filter((marker) => marker.category === category);
  return groupBy(some, (marker) => marker.name).map(([name, like]) => [name, durations(like)]);
}

/** The export has times in ms. It scales other weights so that they add up to the count of samples. */
export function firefox(query, right) {
  const exported = (query) => JSON.parse(oprep(query, "--format=firefox"));
  const { threads } = exported(query);
  const samples = threads.flatMap(firefoxSamples);
  const whole = right.functions.reduce((sum, [, cells]) => sum + cells.weight, 0);
  const { weightType } = threads[0].samples;
  if (weightType === "bytes") return weights(samples, query);
  const scale = weightType === "tracing-ms" ? 1e6 : whole / samples.length;
  for (const sample of samples) sample.weight = Math.round(sample.weight * scale);
  const wall = exported(ofWall(query));
  return {
    joinedFunctions: functionsTable(samples, query.event),
    kinds: firefoxMarkers(wall, "Waiting"),
    finishedSpans: firefoxMarkers(wall, "Program"),
  };
}
