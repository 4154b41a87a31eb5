// What the table of symbols holds, for one profile or for a comparison.
import { make, marked, withBar } from "./dom.js";
import { amount, baseName, grouped, percent, relativeChange, signedAmount } from "./format.js";
import { nameElement } from "./names.js";
import { GROUP, kindColour } from "./palette.js";

/**
 * @typedef {{symbol: number, idle: boolean, self: number, total: number, samples: number}} SymbolRow
 */

/** The part of the profile in inlined code from which the Inlined switch is suggested. */
const MUCH_INLINED = 0.1;

/**
 * @template Row
 * @param {string} title
 * @param {string} kind
 * @param {(row: Row) => number} number
 * @param {(number: number, row: Row) => string} show
 * @returns {Column<Row>}
 */
export function numberColumn(title, kind, number, show) {
  return {
    title,
    kind,
    number,
    cell: (row) => make("td", `number ${kind}`, show(number(row), row)),
  };
}

/**
 * Adds the columns that name a symbol, and leaves out the rows that a search does not find.
 * @template {{symbol: number}} Row
 * @param {State} state
 * @param {Omit<Table<Row>, "isChosen" | "pick">} table
 * @returns {Table<Row>}
 */
function withNames(state, table) {
  const { profile, matches } = state;
  const { names, images, symbols, kinds, comparison } = profile;
  const path = (/** @type {Row} */ { symbol }) => images[symbols.image[symbol]];
  // In a comparison, colours stand for changes.
  const named = (/** @type {number} */ symbol) => {
    const name = nameElement(profile, symbol);
    return comparison ? name : marked("div", kindColour(kinds[symbols.kind[symbol]]), name);
  };
  return {
    ...table,
    rows: table.rows.filter(({ symbol }) => !matches || matches[symbol]),
    columns: [
      ...table.columns,
      {
        title: "Symbol",
        text: ({ symbol }) => names[symbol],
        cell: ({ symbol }) => make("td", "", named(symbol)),
      },
      {
        title: "Image",
        kind: "image",
        text: (row) => baseName(path(row)),
        cell: (row) =>
          Object.assign(make("td", "image", baseName(path(row))), { title: path(row) }),
      },
    ],
    isChosen: ({ symbol }, selected) => symbol === selected,
    pick: ({ symbol }, step) => state.choose({ symbol }, step),
  };
}

/** @param {State} state */
function profileTable(state) {
  const { tally, working, idle } = state.sums;
  const { unit, stacks } = state.event;
  const rows = (idle ? [working, idle] : [working]).flatMap((part) => {
    const { self, total, samples } = part.symbols;
    return [...total.keys()]
      .filter((i) => (total[i] || samples[i]) && state.profile.symbols.kind[i] !== GROUP)
      .map((i) => ({
        symbol: i,
        idle: part === idle,
        self: self[i],
        total: total[i],
        samples: samples[i],
      }));
  });
  /** @type {(title: string, number: (row: SymbolRow) => number) => Column<SymbolRow>} */
  const share = (title, number) => {
    const column = numberColumn(title, "figure", number, (weight) => percent(weight, tally.whole));
    return { ...column, cell: (row) => withBar(column.cell(row), number(row) / tally.whole) };
  };
  const columns = [share("Self", (row) => row.self)];
  if (stacks || rows.some(({ self, total }) => self !== total))
    columns.push(share("Total", (row) => row.total));
  const weightText = (/** @type {number} */ weight) => amount(weight, unit);
  if (unit === "bytes")
    columns.push(
      numberColumn("Self size", "wide", (row) => row.self, weightText),
      numberColumn("Total size", "wide", (row) => row.total, weightText),
    );
  else if (unit !== "samples")
    columns.push(
      numberColumn(unit === "ns" ? "Self time" : "Weight", "wide", (row) => row.self, weightText),
    );
  columns.push(numberColumn("Samples", "wide optional", (row) => row.samples, grouped));
  const inlined = tally.symbols.inlined.reduce((a, b) => a + b, 0);
  const hint = `${percent(inlined, tally.whole)} is in code inlined into these functions. Inlined gives it rows of its own.`;
  return withNames(state, {
    rows: rows.sort((a, b) => b.total - a.total),
    columns,
    sortedBy: state.choice.inclusive && stacks ? "Total" : "Self",
    note: inlined > MUCH_INLINED * tally.whole ? hint : "",
  });
}

/**
 * @param {Change} change
 * @param {string} unit
 */
export function intervalText({ low, high, openEnded }, unit) {
  return `${signedAmount(low, unit)} ${openEnded ? "or more" : `to ${signedAmount(high, unit)}`}`;
}

/** @param {Change} change */
export function changeClass(change) {
  if (!change.significant) return "unsure";
  return change.new > change.old ? "more" : "less";
}

/**
 * @param {Change} change
 * @param {string} unit
 */
function verdictText(change, unit) {
  if (!change.significant) return change.unsure ? "unsure" : "–";
  if (unit === "bytes") return change.new > change.old ? "larger" : "smaller";
  return change.new > change.old ? "slower" : "faster";
}

/**
 * @param {State} state
 * @param {Change[]} rows
 */
function comparisonTable(state, rows) {
  const { unit } = state.event;
  const weightText = (/** @type {number} */ weight) => amount(weight, unit);
  const size = (/** @type {Change} */ row) => Math.abs(row.new - row.old);
  /** @type {(title: string, kind: string, number: typeof size, show: (row: Change) => string) => Column<Change>} */
  const judged = (title, kind, number, show) => ({
    title,
    kind,
    number,
    cell: (row) => make("td", `number ${kind} ${changeClass(row)}`, show(row)),
  });
  const relative = (/** @type {Change} */ row) => size(row) && size(row) / row.old;
  /** @type {Column<Change>[]} */
  const columns = [
    numberColumn("Old", "figure", (row) => row.old, weightText),
    numberColumn("New", "figure", (row) => row.new, weightText),
    judged("Change", "wide", size, (row) => signedAmount(row.new - row.old, unit)),
    judged("%", "wide", relative, (row) => relativeChange(row.old, row.new)),
    judged(
      "Verdict",
      "figure",
      (row) => (row.significant ? size(row) : 0),
      (row) => verdictText(row, unit),
    ),
    numberColumn(
      "95% interval",
      "interval optional",
      (row) => row.low,
      (_, row) => intervalText(row, unit),
    ),
  ];
  const measure = state.choice.inclusive
    ? "Total cost, callees included"
    : "Self cost, without callees";
  const note = `${measure}. A verdict needs an interval that excludes 0 and a change of 1% of the old total.`;
  return withNames(state, { rows, columns, sortedBy: "Change", note });
}

/**
 * The rows of a comparison that the Inclusive switch picks.
 * @param {State} state
 */
export function tableRows({ profile: { comparison }, choice }) {
  return (choice.inclusive && comparison?.inclusiveRows) || comparison?.rows;
}

/** @param {State} state */
export function symbolsTable(state) {
  const changes = tableRows(state);
  return changes ? comparisonTable(state, changes) : profileTable(state);
}
