// The right answer to a query, counted from the story without oprep. A table is a list of
// [key, cells]. Cells whose names end in Text are as people read them, less blanks and commas.
import { memorySamples } from "./memory.mjs";
import { IDLE_TIDS, MEMORY_EVENTS } from "./story.mjs";

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const isSystem = (name) => /^(lib|header)_/.test(name);

export function groupBy(items, keysOf) {
  const groups = new Map();
  for (const item of items)
    for (const key of new Set([keysOf(item)].flat()))
      groups
        .set(key, groups.get(key) ?? [])
        .get(key)
        .push(item);
  return [...groups];
}

/** As printf rounds: an exact tie goes to the even digit. */
function fixed(value, decimals) {
  const [, kept, rest] = value.toFixed(100).match(`^(\\d+\\.\\d{${decimals}})(.*)`);
  return (/^50*$/.test(rest) && /[02468]\.?$/.test(kept) ? Number(kept) : value).toFixed(decimals);
}

function scaled(number, step, units) {
  if (!number) return "0";
  let [value, unit] = [number, 0];
  for (; unit < 3 && value >= 999.5; unit++) value /= step;
  const decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return fixed(value, decimals) + units[unit];
}

const duration = (ns) => scaled(ns, 1000, ["ns", "us", "ms", "s"]);

function weightText(weight, event) {
  if (MEMORY_EVENTS.includes(event)) return scaled(weight, 1024, ["B", "KB", "MB", "GB"]);
  return event === "page-faults" ? weight : duration(weight);
}

/** The names that a stack shows, outermost first. */
function shownStack(stack, { mine, inline }) {
  const frames = stack.split(";").map((frame) => frame.split("+"));
  const show = (names) => (inline ? names : names.slice(0, 1));
  const left = frames.flatMap((names) => show(names.filter((name) => !mine || !isSystem(name))));
  return left.length ? left : show(frames.at(-1)).slice(-1);
}

const ownFunction = (stack) => shownStack(stack, { mine: true, inline: true }).at(-1);

/** The user's innermost frame, as its running is shown. */
function preempted(stack, query) {
  const frames = stack.split(";");
  const own = frames.findLastIndex((frame) => !frame.split("+").every(isSystem));
  return shownStack(frames.slice(0, own + 1 || frames.length).join(";"), query).at(-1);
}

export const rowKey = (name, idle) => `${name}${idle ? " (idle)" : ""}`;

/** Idle threads are set apart only in wall time, and only beside others. */
function idleTest(samples, event) {
  const isIdle = ({ tid }) => IDLE_TIDS.includes(tid);
  return event === "wall" && !samples.every(isIdle) ? isIdle : () => false;
}

/** Of samples, each with its `tid`, its `weight` and the `names` in its stack. */
export function functionsTable(samples, event) {
  const isIdle = idleTest(samples, event);
  const keys = (sample) => sample.names.map((name) => rowKey(name, isIdle(sample)));
  const whole = sum(samples.map((sample) => sample.weight));
  const amounts = (prefix, some) => {
    const weight = sum(some.map((sample) => sample.weight));
    return {
      [`${prefix}samples`]: sum(some.map((sample) => sample.samples ?? 1)),
      [`${prefix}weight`]: weight,
      [`${prefix}percent`]: Math.round(((100 * weight) / whole) * 1e4) / 1e4,
      [`${prefix}weightText`]: weightText(weight, event),
      [`${prefix}percentText`]: fixed((100 * weight) / whole, 2),
    };
  };
  return groupBy(samples, keys).map(([key, all]) => {
    const self = all.filter((sample) => keys(sample).at(-1) === key);
    return [key, { ...amounts("", self), ...amounts("total_", all) }];
  });
}

function times(cells) {
  const texts = Object.entries(cells).map(([name, ns]) => [
    name.replace("_ns", "Text"),
    ns === null ? "-" : duration(ns),
  ]);
  return { ...cells, ...Object.fromEntries(texts) };
}

/** Of things that each have a `weight` in ns. */
export function durations(items) {
  const sorted = items.map((item) => item.weight).sort((a, b) => a - b);
  const rank = (percent) => sorted[Math.ceil((sorted.length * percent) / 100) - 1] ?? null;
  const total = sorted.length ? sum(sorted) : null;
  const cells = times({ total_ns: total, p50_ns: rank(50), p99_ns: rank(99), max_ns: rank(100) });
  return { ...cells, total_ns: total ?? 0, count: sorted.length };
}

function wakerOf({ kind, waker: { thread, stack } }) {
  if (thread && thread !== "?")
    return `by ${stack ? `${ownFunction(stack)} in ` : ""}thread ${thread}`;
  if (!["lock", "io", "poll"].includes(kind)) return [];
  return thread ? "while switches were too frequent to follow" : "from outside";
}

function waitsTable(waits, keyOf, isIdle) {
  return groupBy(waits, (wait) => rowKey(keyOf(wait), isIdle(wait))).map(([key, all]) => {
    const cells = durations(all);
    const wakers = groupBy(all, wakerOf)
      .map(([who, ended]) => ({ who, ns: durations(ended).total_ns }))
      .sort((a, b) => b.ns - a.ns);
    const shown = wakers.slice(0, 3).filter(({ ns }, i) => !i || ns >= cells.total_ns / 100);
    cells.wakers = wakers.map(({ who, ns }) => `${ns} ended ${who}`).join("; ");
    cells.wakersText = shown.map(({ who, ns }) => `${duration(ns)} ended ${who}`).join("; ");
    cells.firstWaker = wakers[0]?.who ?? "";
    cells.hasTie = new Set(wakers.map(({ ns }) => ns)).size < wakers.length;
    return [key, cells];
  });
}

function spansTable(spans) {
  return groupBy(spans, (span) => span.name).map(([name, all]) => {
    const finished = all.filter((span) => span.finished);
    const cells = durations(finished.map((span) => ({ weight: span.length * 1000 })));
    const waited = sum(finished.map((span) => span.waited * 1000));
    Object.assign(cells, times({ cpu_ns: cells.total_ns - waited, wait_ns: waited }));
    if (!finished.length) cells.cpuText = cells.waitText = "-";
    return [name, { ...cells, unfinished: all.length - finished.length }];
  });
}

export function count(story, query) {
  const [from, to] = query.time ?? [0, Infinity];
  const overlap = ({ time, length = 1 }) => Math.min(time + length, to) - Math.max(time, from);
  const passes = (it) => overlap(it) > 0 && (query.tids?.includes(it.tid) ?? true);

  let chosen = story.spans.filter((span) => span.name === query.span);
  if (query.slowest) {
    chosen = chosen.filter((span) => span.finished && passes(span));
    chosen.sort((a, b) => b.length - a.length);
    chosen = chosen.slice(0, Math.round((chosen.length * query.slowest) / 100) || 1);
  }
  const isInside = (span) =>
    !query.span || (span && (chosen.includes(span) || isInside(span.parent)));

  const picked = story.entries
    .filter((entry) => passes(entry) && isInside(entry.span))
    .map((entry) => ({
      weight: overlap(entry) * 1000,
      // Each piece of a wait is a sample, and a range has its share of them.
      samples: Math.round((entry.pieces * overlap(entry)) / entry.length) || 1,
      ...entry,
      names: shownStack(entry.stack, query),
    }));
  const wall = picked
    .filter((entry) => entry.event !== "page-faults")
    .map((entry) =>
      entry.kind ? { ...entry, names: [...entry.names, `[${entry.kind}]`] } : entry,
    );
  const ofEvent = picked.filter(({ event, kind }) => event === query.event && kind !== "runnable");
  const isPicked = (it) => (query.tids?.includes(it.tid) ?? true) && isInside(it.span);
  const named = (it) => ({ ...it, names: shownStack(it.stack, query) });
  const samples = MEMORY_EVENTS.includes(query.event)
    ? memorySamples(story, query, isPicked).map(named)
    : query.event === "wall"
      ? wall
      : ofEvent;
  const functions = functionsTable(samples, query.event);
  const joinedSamples = samples.map((sample) => ({ ...sample, samples: 1 }));

  const waits = wall.filter((entry) => entry.kind);
  const isIdle = idleTest(wall, "wall");
  const blamed = ({ kind, stack }) =>
    kind === "runnable" ? preempted(stack, query) : ownFunction(stack);
  const byFunction = (wait) => `${wait.kind} ${blamed(wait)}`;
  const forPeople = (wait) => (wait.kind === "runnable" ? wait.kind : byFunction(wait));
  const spans = spansTable(story.spans.filter((span) => passes(span) && isInside(span)));
  return {
    isEmpty: !wall.length || !functions.length,
    functions,
    joinedFunctions: functionsTable(joinedSamples, query.event),
    leaves: functions.filter(([, cells]) => cells.samples),
    waits: waitsTable(waits, forPeople, isIdle),
    allWaits: waitsTable(waits, byFunction, isIdle),
    kinds: groupBy(waits, (wait) => wait.kind).map(([kind, all]) => [kind, durations(all)]),
    spans,
    finishedSpans: spans.filter(([, cells]) => cells.count),
  };
}
