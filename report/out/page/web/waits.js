// The table of waits, by kind and by the function that waited. It follows `oprep --waits`.
import { make, swatch } from "./dom.js";
import { durationColumns, summarise } from "./durations.js";
import { duration } from "./format.js";
import { nameElement } from "./names.js";
import { kindColour, RUNNABLE, WAIT } from "./palette.js";
import { hasIdle } from "./tally.js";

/**
 * @import { Durations } from "./durations.js"
 * @import { Profile } from "./profile.js"
 * @import { State } from "./state.js"
 * @import { Table } from "./table.js"
 * @import { Part } from "./tally.js"
 *
 * @typedef {Durations & {kind: number, symbol: number, idle: boolean, notes: string[]}} WaitRow
 */

const MOST_WAKERS = 3;
/** The kinds that only another thread or a device ends, so that a missing waker is worth a line. */
const WOKEN_KINDS = ["lock", "io", "poll"];

/**
 * @param {Profile} profile
 * @param {Part[]} parts of one row
 */
function wakerNotes({ cells, wakers, kinds }, parts) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  let whole = 0;
  for (const { cell, total } of parts) {
    whole += total;
    const { thread, name, unrecorded } = wakers[cells.waker[cell]];
    if (thread === undefined && !WOKEN_KINDS.includes(kinds[WAIT + cells.wait[cell] - 1].label))
      continue;
    const nobody = unrecorded ? "while switches were too frequent to follow" : "from outside";
    const who = `by ${name ? `${name} in ` : ""}thread ${thread}`;
    const words = thread === undefined ? nobody : who;
    totals.set(words, (totals.get(words) ?? 0) + total);
  }
  return [...totals]
    .sort((a, b) => b[1] - a[1])
    .filter(([, total], i) => !i || (i < MOST_WAKERS && total >= Math.floor(whole / 100)))
    .map(([words, total]) => `${duration(total)} ended ${words}`);
}

/**
 * All runnable time is one row. The largest total comes first, but idle rows after the others.
 * @param {Profile} profile
 * @param {Part[]} wall
 * @returns {WaitRow[]}
 */
export function waitRows(profile, wall) {
  const { cells, nodes, kinds, hasWakers } = profile;
  const { waiter } = cells;
  const apart = hasIdle(profile, wall);
  const kindOf = (/** @type {number} */ cell) => WAIT + cells.wait[cell] - 1;
  const groups = Map.groupBy(
    wall.filter(({ count }) => count),
    ({ cell }) => kindOf(cell) + (kindOf(cell) === RUNNABLE ? 0 : waiter[cell] * kinds.length),
  );
  const rows = [...groups.values()].map((parts) => {
    const [{ cell }] = parts;
    return {
      ...summarise(parts),
      kind: kindOf(cell),
      symbol: kindOf(cell) === RUNNABLE ? nodes.symbol[cells.node[cell]] : waiter[cell],
      idle: apart && parts.every(({ cell }) => cells.idle[cell]),
      notes: hasWakers ? wakerNotes(profile, parts) : [],
    };
  });
  return rows.sort((a, b) => Number(a.idle) - Number(b.idle) || b.total - a.total);
}

/**
 * @param {State} state
 * @returns {Table<WaitRow>}
 */
export function waitsTable(state) {
  const { profile } = state;
  const { kinds, names, symbols, wall, hasWakers } = profile;
  const rows = waitRows(profile, state.partsOf(wall));
  const unknown = !hasWakers && rows.some(({ kind }) => WOKEN_KINDS.includes(kinds[kind].label));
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
          make("td", "", make("div", "marked", swatch(kindColour(kinds[kind])), kinds[kind].label)),
      },
      {
        title: "Function",
        kind: "",
        text: ({ symbol }) => names[symbol],
        cell: ({ kind, symbol }) =>
          make("td", "", kind === RUNNABLE ? "" : nameElement(profile, symbol)),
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
