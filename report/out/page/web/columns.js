// What the symbol table holds, for one profile or for a comparison.
import { make, swatch, withBar } from "./dom.js";
import { amount, baseName, grouped, percent, relativeChange, signedAmount } from "./format.js";
import { nameElement } from "./names.js";
import { GROUP, kindColour } from "./palette.js";

/**
 * @import { Change } from "./profile.js"
 * @import { State } from "./state.js"
 *
 * @typedef {object} Column
 * @property {string} title
 * @property {string} kind names its width, and whether a narrow table does without it
 * @property {(symbol: number) => HTMLElement} cell
 * @property {(symbol: number) => number} [number] sorts it, largest first
 * @property {(symbol: number) => string} [text] sorts it, if `number` does not
 *
 * @typedef {{symbols: number[], columns: Column[], sortedBy: string}} Table
 */

/**
 * @param {string} title
 * @param {string} kind
 * @param {(symbol: number) => number} number
 * @param {(number: number, symbol: number) => string} show
 * @returns {Column}
 */
function numberColumn(title, kind, number, show) {
  const cell = (/** @type {number} */ symbol) =>
    make("td", `number ${kind}`, show(number(symbol), symbol));
  return { title, kind, number, cell };
}

/**
 * @param {string} title
 * @param {Float64Array} weights
 * @param {number} whole
 * @returns {Column}
 */
function shareColumn(title, weights, whole) {
  const column = numberColumn(
    title,
    "figure",
    (symbol) => weights[symbol],
    (weight) => percent(weight, whole),
  );
  return { ...column, cell: (symbol) => withBar(column.cell(symbol), weights[symbol] / whole) };
}

/**
 * @param {State} state
 * @returns {Column[]}
 */
function nameColumns({ profile }) {
  const { names, images, symbols, comparison } = profile;
  const path = (/** @type {number} */ symbol) => images[symbols.image[symbol]];
  return [
    {
      title: "Symbol",
      kind: "",
      text: (symbol) => names[symbol],
      cell(symbol) {
        // In a comparison, colours stand for changes.
        const mark = comparison ? "" : swatch(kindColour(symbols.kind[symbol]));
        return make("td", "", make("div", "marked", mark, nameElement(profile, symbol)));
      },
    },
    {
      title: "Image",
      kind: "image",
      text: (symbol) => baseName(path(symbol)),
      cell: (symbol) =>
        Object.assign(make("td", "image", baseName(path(symbol))), { title: path(symbol) }),
    },
  ];
}

/**
 * @param {State} state
 * @returns {Table}
 */
function profileTable(state) {
  const { tally } = state.sums;
  const { self, total, samples } = tally.symbols;
  const { kind } = state.profile.symbols;
  const { unit, stacks } = state.event;
  const columns = [shareColumn("Self", self, tally.whole)];
  if (stacks || total.some((weight, i) => weight !== self[i] && kind[i] !== GROUP)) {
    columns.push(shareColumn("Total", total, tally.whole));
  }
  if (unit !== "samples") {
    const title = unit === "ns" ? "Self time" : "Weight";
    columns.push(
      numberColumn(
        title,
        "wide",
        (symbol) => self[symbol],
        (weight) => amount(weight, unit),
      ),
    );
  }
  columns.push(numberColumn("Samples", "wide optional", (symbol) => samples[symbol], grouped));
  const symbols = [...total.keys()].filter((symbol) => total[symbol] && kind[symbol] !== GROUP);
  symbols.sort((a, b) => total[b] - total[a]);
  return {
    symbols,
    columns: [...columns, ...nameColumns(state)],
    sortedBy: state.choice.inclusive && stacks ? "Total" : "Self",
  };
}

/**
 * @param {Change} change
 * @param {string} unit
 */
export function intervalText({ low, high }, unit) {
  return `${signedAmount(low, unit)} to ${signedAmount(high, unit)}`;
}

/** @param {Change} change */
export function changeClass(change) {
  if (!change.significant) return "unsure";
  return change.new > change.old ? "more" : "less";
}

/**
 * @param {State} state
 * @param {Change[]} changes
 * @returns {Table}
 */
function comparisonTable(state, changes) {
  const { unit } = state.event;
  const rows = new Map(changes.map((row) => [row.symbol, row]));
  const row = (/** @type {number} */ symbol) => /** @type {Change} */ (rows.get(symbol));
  const change = (/** @type {number} */ symbol) => row(symbol).new - row(symbol).old;
  /** @type {(column: Column) => Column} */
  const judged = (column) => ({
    ...column,
    cell(symbol) {
      const cell = column.cell(symbol);
      cell.classList.add(changeClass(row(symbol)));
      return cell;
    },
  });
  const verdict = (/** @type {number} */ symbol) =>
    row(symbol).significant
      ? change(symbol) > 0
        ? "slower"
        : "faster"
      : row(symbol).unsure
        ? "unsure"
        : "–";
  const columns = [
    numberColumn(
      "Old",
      "figure",
      (symbol) => row(symbol).old,
      (weight) => amount(weight, unit),
    ),
    numberColumn(
      "New",
      "figure",
      (symbol) => row(symbol).new,
      (weight) => amount(weight, unit),
    ),
    judged(
      numberColumn(
        "Change",
        "wide",
        (symbol) => Math.abs(change(symbol)),
        (_, symbol) => signedAmount(change(symbol), unit),
      ),
    ),
    judged(
      numberColumn(
        "%",
        "wide",
        (symbol) => (change(symbol) ? Math.abs(change(symbol)) / row(symbol).old : 0),
        (_, symbol) => relativeChange(row(symbol).old, row(symbol).new),
      ),
    ),
    judged(
      numberColumn(
        "Verdict",
        "figure",
        (symbol) => (row(symbol).significant ? Math.abs(change(symbol)) : 0),
        (_, symbol) => verdict(symbol),
      ),
    ),
    numberColumn(
      "95% interval",
      "interval optional",
      (symbol) => row(symbol).low,
      (_, symbol) => intervalText(row(symbol), unit),
    ),
  ];
  return {
    symbols: [...rows.keys()],
    columns: [...columns, ...nameColumns(state)],
    sortedBy: "Change",
  };
}

/**
 * The rows of a comparison that the Inclusive switch picks.
 * @param {State} state
 */
export function tableRows({ profile: { comparison }, choice }) {
  return (choice.inclusive && comparison?.inclusiveRows) || comparison?.rows;
}

/** @param {State} state */
export function makeTable(state) {
  const changes = tableRows(state);
  return changes ? comparisonTable(state, changes) : profileTable(state);
}
