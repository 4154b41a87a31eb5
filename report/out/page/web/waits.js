// The table of waits, by kind and by the function that waited. It follows `oprep --waits`.
import { make, marked } from "./dom.js";
import { durationColumns, summarise } from "./durations.js";
import { counted, duration } from "./format.js";
import { nameElement } from "./names.js";
import { isReady, kindColour, WAIT } from "./palette.js";
import { hasIdle } from "./tally.js";

/**
 * @typedef {object} Waits Those of one row.
 * @property {string} kind
 * @property {number} symbol
 * @property {boolean} idle
 * @property {number[]} durations their count, total, median, p99 and longest
 * @property {[number, string][]} notes each a time, and who ended that much or what call it was in
 *
 * @typedef {Durations & {kind: number, symbol: number, idle: boolean, notes: string[]}} WaitRow
 */

const MOST_WAKERS = 3;
const MOST_CALLS = 4;
const TIMED_OUT = "timed out";
/** The kinds that only another thread or a device ends, so that a missing waker is worth a line. */
const WOKEN_KINDS = ["lock", "io", "poll", "gil", "gc", "idle"];

/**
 * @param {Profile} profile
 * @param {Part[]} parts of one row
 * @param {string} kind
 * @returns {[number, string][]}
 */
function wakerNotes({ cells, wakers, hasWakers }, parts, kind) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  const whole = parts.reduce((sum, { total }) => sum + total, 0);
  for (const { cell, total } of parts) {
    const { thread, name, gap } = wakers[cells.waker[cell]];
    const isTold = hasWakers && (thread !== undefined || WOKEN_KINDS.includes(kind));
    if (!isTold && gap !== TIMED_OUT) continue;
    const who = `ended by ${name ? `${name} in ` : ""}thread ${thread}`;
    const words = thread === undefined ? gap : who;
    totals.set(words, (totals.get(words) ?? 0) + total);
  }
  return [...totals]
    .sort((a, b) => b[1] - a[1])
    .filter(([, total], i) => !i || (i < MOST_WAKERS && total >= Math.floor(whole / 100)))
    .map(([words, total]) => [total, words]);
}

/**
 * The smaller targets of each call are one line.
 * @param {Profile} profile
 * @param {Part[]} parts of one row
 * @returns {[number, string][]}
 */
function callNotes({ cells, calls }, parts) {
  const sum = (/** @type {{total: number}[]} */ some) => some.reduce((a, b) => a + b.total, 0);
  const whole = sum(parts);
  const known = [...Map.groupBy(parts, ({ cell }) => cells.call[cell])]
    .map(([call, some]) => ({ name: calls[call][0], target: calls[call][1], total: sum(some) }))
    .filter(({ name, target }) => name || target);
  const lines = Map.groupBy(known, (call) =>
    call.target && call.total >= Math.floor(whole / 10) ? call : call.name,
  );
  /** @type {[number, string][]} */
  const notes = [...lines.values()].map((some) => {
    const [{ name, target }] = some;
    const targets = some.filter((call) => call.target).length;
    const joined = `, ${counted(targets, "target")}${targets < some.length ? " and unknown ones" : ""}`;
    return [
      sum(some),
      `in ${name || "a call for"}${some.length > 1 ? joined : target && ` ${target}`}`,
    ];
  });
  return notes
    .sort((a, b) => b[0] - a[0])
    .filter(([total], i) => i < MOST_CALLS && total >= Math.floor(whole / 100));
}

/**
 * All runnable time is one row, and so is all throttled time.
 * @param {Profile} profile
 * @param {Part[]} wall
 * @returns {Waits[]}
 */
function groupWaits(profile, wall) {
  const { cells, kinds } = profile;
  const apart = hasIdle(profile, wall);
  const kindOf = (/** @type {number} */ cell) => WAIT + cells.wait[cell] - 1;
  const idle = (/** @type {number} */ cell) => (apart ? cells.idle[cell] : 0);
  const waiter = (/** @type {number} */ cell) => (isReady(kindOf(cell)) ? 0 : cells.waiter[cell]);
  const groups = Map.groupBy(
    wall.filter(({ count }) => count),
    ({ cell }) => (2 * waiter(cell) + idle(cell)) * kinds.length + kindOf(cell),
  );
  return [...groups.values()].map((parts) => {
    const [{ cell }] = parts;
    const kind = kinds[kindOf(cell)].label;
    return {
      kind,
      symbol: cells.waiter[cell],
      idle: idle(cell) > 0,
      durations: Object.values(summarise(parts)),
      notes: [...wakerNotes(profile, parts, kind), ...callNotes(profile, parts)],
    };
  });
}

/**
 * @param {State} state
 * @returns {Table<WaitRow>}
 */
export function waitsTable(state) {
  const { profile } = state;
  const { kinds, names, symbols, wall, hasWakers } = profile;
  const all = state.narrowed ? groupWaits(profile, state.partsOf(wall)) : profile.waits;
  const rows = all.map((waits) => {
    const [count, total, median, p99, longest] = waits.durations;
    const kind = kinds.findIndex(({ label }) => label === waits.kind);
    const symbol = isReady(kind) ? symbols.kind.indexOf(kind) : waits.symbol;
    const notes = waits.notes.map(([ns, words]) => `${duration(ns)} ${words}`);
    return { idle: waits.idle, kind, count, total, median, p99, longest, symbol, notes };
  });
  const unknown = !hasWakers && all.some(({ kind }) => WOKEN_KINDS.includes(kind));
  const note = unknown ? "Who ended each wait was not recorded: that needs CAP_SYS_ADMIN." : "";
  return {
    rows,
    columns: [
      ...durationColumns(),
      {
        title: "Kind",
        kind: "wide",
        text: ({ kind }) => kinds[kind].label,
        cell: ({ kind }) =>
          make("td", "", marked("div", kindColour(kinds[kind]), kinds[kind].label)),
      },
      {
        title: "Function",
        text: ({ symbol }) => names[symbol],
        cell: ({ kind, symbol }) =>
          make("td", "", isReady(kind) ? "[any function]" : nameElement(profile, symbol)),
      },
    ],
    sortedBy: "Total",
    note: rows.length ? note : "No wait is in the selection.",
    isChosen: ({ symbol }, selected) => symbol === selected,
    pick({ symbol }, step) {
      state.choose({ symbol, inlines: state.choice.inlines || symbols.inlined[symbol] > 0 }, step);
      if (!state.shows(symbol)) state.choose({ event: wall }, false);
    },
  };
}
