// What the symbol table holds, for one profile or for a comparison.
import { make, swatch, withBar } from "./dom.js";
import { amount, baseName, grouped, percent, relativeChange, signedAmount } from "./format.js";
import { GROUP, kindColour } from "./palette.js";
import { listedName } from "./profile.js";

/**
 * @import { Change, Comparison } from "./profile.js"
 * @import { State } from "./state.js"
 *
 * @typedef {object} Column
 * @property {string} title
 * @property {string} width
 * @property {(symbol: number) => HTMLElement} cell
 * @property {(symbol: number) => number} [number] sorts it, largest first
 * @property {(symbol: number) => string} [text] sorts it, if `number` does not
 *
 * @typedef {{symbols: number[], columns: Column[], sortedBy: string}} Sheet
 */

/**
 * @param {string} title
 * @param {number} width
 * @param {(symbol: number) => number} number
 * @param {(number: number, symbol: number) => string} show
 * @returns {Column}
 */
function numberColumn(title, width, number, show) {
  const cell = (/** @type {number} */ symbol) => make("td", "number", show(number(symbol), symbol));
  return { title, width: `${width}px`, number, cell };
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
    80,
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
      width: "auto",
      text: (symbol) => listedName(profile, symbol),
      cell(symbol) {
        const cell = make("td", "symbol", listedName(profile, symbol));
        // In a comparison, colours stand for changes.
        if (!comparison) cell.prepend(swatch(kindColour(symbols.kind[symbol])));
        cell.title = names[symbol];
        return cell;
      },
    },
    {
      title: "Image",
      width: comparison ? "12%" : "17%",
      text: (symbol) => baseName(path(symbol)),
      cell: (symbol) =>
        Object.assign(make("td", "image", baseName(path(symbol))), { title: path(symbol) }),
    },
  ];
}

/**
 * @param {State} state
 * @returns {Sheet}
 */
function profileSheet(state) {
  const { tally } = state.sums;
  const { self, total } = tally.bySymbol();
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
        92,
        (symbol) => self[symbol],
        (weight) => amount(weight, unit),
      ),
    );
  }
  columns.push(numberColumn("Samples", 92, (symbol) => tally.symbolSamples[symbol], grouped));
  const symbols = [...total.keys()].filter((symbol) => total[symbol] && kind[symbol] !== GROUP);
  symbols.sort((a, b) => total[b] - total[a]);
  return { symbols, columns: [...columns, ...nameColumns(state)], sortedBy: "Self" };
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
 * @param {Comparison} comparison
 * @returns {Sheet}
 */
function comparisonSheet(state, comparison) {
  const { unit } = state.event;
  const rows = new Map(comparison.rows.map((row) => [row.symbol, row]));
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
    row(symbol).significant ? (change(symbol) > 0 ? "slower" : "faster") : "–";
  const columns = [
    numberColumn(
      "Old",
      76,
      (symbol) => row(symbol).old,
      (weight) => amount(weight, unit),
    ),
    numberColumn(
      "New",
      76,
      (symbol) => row(symbol).new,
      (weight) => amount(weight, unit),
    ),
    judged(
      numberColumn(
        "Change",
        90,
        (symbol) => Math.abs(change(symbol)),
        (_, symbol) => signedAmount(change(symbol), unit),
      ),
    ),
    judged(
      numberColumn(
        "%",
        80,
        (symbol) => (change(symbol) ? Math.abs(change(symbol)) / row(symbol).old : 0),
        (_, symbol) => relativeChange(row(symbol).old, row(symbol).new),
      ),
    ),
    judged(
      numberColumn(
        "Verdict",
        84,
        (symbol) => (row(symbol).significant ? Math.abs(change(symbol)) : 0),
        (_, symbol) => verdict(symbol),
      ),
    ),
    numberColumn(
      "95% interval",
      166,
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

/** @param {State} state */
export function makeSheet(state) {
  const { comparison } = state.profile;
  return comparison ? comparisonSheet(state, comparison) : profileSheet(state);
}
