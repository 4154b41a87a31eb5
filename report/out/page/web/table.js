// The symbol table: sorting, selecting, and making rows only as they are asked for.
import { makeTable } from "./columns.js";
import { byId, clamp, make } from "./dom.js";
import { grouped, percent } from "./format.js";
import { fitNames } from "./names.js";

/**
 * @import { Column, Table } from "./columns.js"
 * @import { State } from "./state.js"
 */

const ROWS_AT_ONCE = 100;
/** The part of the profile in inlined code from which the Inlined switch is suggested. */
const MUCH_INLINED = 0.1;
/** @type {Record<string, number | undefined>} */
const ROW_STEPS = { ArrowUp: -1, ArrowDown: 1, PageUp: -15, PageDown: 15 };

/**
 * What the rows are, or how to learn more from them.
 * @param {State} state
 */
function tableNote({ profile, choice, sums: { tally } }) {
  if (profile.comparison) {
    const measure = choice.inclusive
      ? "Total cost, callees included"
      : "Self cost, without callees";
    return `${measure}. A verdict needs an interval that excludes 0 and a change of 1% of the old total.`;
  }
  const inlined = tally.symbols.inlined.reduce((a, b) => a + b, 0);
  if (inlined <= MUCH_INLINED * tally.whole) return "";
  return `${percent(inlined, tally.whole)} is in code inlined into these functions. Inlined gives it rows of its own.`;
}

export class TablePanel {
  #state;
  #body = /** @type {HTMLTableSectionElement} */ (byId("symbol-rows"));
  /** @type {Table} */
  #table = { symbols: [], columns: [], sortedBy: "" };
  /** @type {number[]} */
  #order = [];

  /** @param {State} state */
  constructor(state) {
    this.#state = state;
    state.watch(["sums", "inclusive"], () => this.#refill());
    state.watch(["matches", "inclusive", "sort", "theme"], () => this.#sort());
    state.watch(["symbol"], () => this.#markSelected());
    byId("more").addEventListener("click", () => {
      const first = this.#order[this.#body.rows.length];
      this.#addRows();
      state.choose({ symbol: first }, false);
      this.focus();
    });
    this.#body.addEventListener("keydown", (event) => this.#press(event));
  }

  selectFirst() {
    if (this.#order.length) this.#state.choose({ symbol: this.#order[0] }, false);
  }

  focus() {
    /** @type {HTMLElement | null} */ (this.#body.querySelector("[tabindex='0']"))?.focus();
  }

  #refill() {
    this.#table = makeTable(this.#state);
    const headings = this.#table.columns.map((column) => this.#makeHeading(column));
    byId("symbol-columns").replaceChildren(...headings);
    byId("table-note").textContent = tableNote(this.#state);
  }

  /** The column that the rows are sorted by, and in which direction. */
  #sorting() {
    const { sort } = this.#state.choice;
    const { columns, sortedBy } = this.#table;
    const indexOf = (/** @type {string} */ wanted) =>
      columns.findIndex(({ title }) => title === wanted);
    const index = indexOf(sort.replace(/^-/, ""));
    return index < 0
      ? { index: indexOf(sortedBy), reversed: false }
      : { index, reversed: sort.startsWith("-") };
  }

  /** @param {Column} column */
  #makeHeading({ title, kind, number }) {
    const heading = make("th", number ? `number ${kind}` : kind, make("button", "", title));
    heading.addEventListener("click", () => {
      const { index, reversed } = this.#sorting();
      const again = this.#table.columns[index].title === title && !reversed;
      this.#state.choose({ sort: again ? `-${title}` : title }, false);
    });
    return heading;
  }

  #sort() {
    const { matches } = this.#state;
    const { symbols, columns } = this.#table;
    const { index, reversed } = this.#sorting();
    const { number, text } = columns[index];
    const { compare } = new Intl.Collator();
    this.#order = symbols.filter((symbol) => !matches || matches[symbol]);
    if (number) this.#order.sort((a, b) => number(b) - number(a));
    if (text) this.#order.sort((a, b) => compare(text(a), text(b)));
    if (reversed) this.#order.reverse();
    const direction = Boolean(number) === reversed ? "ascending" : "descending";
    [...byId("symbol-columns").children].forEach((heading, i) => {
      heading.ariaSort = i === index ? direction : null;
    });
    this.#body.replaceChildren();
    byId("symbols-view").scrollTop = 0;
    this.#addRows();
  }

  #addRows() {
    const shown = this.#body.rows.length;
    for (const symbol of this.#order.slice(shown, shown + Math.max(shown, ROWS_AT_ONCE))) {
      const row = make("tr", "", ...this.#table.columns.map((column) => column.cell(symbol)));
      row.addEventListener("click", () => this.#state.choose({ symbol }));
      this.#body.append(row);
    }
    fitNames(this.#body);
    const left = this.#order.length - this.#body.rows.length;
    byId("more").hidden = !left;
    byId("more").textContent = `Show more (${grouped(left)} left)`;
    this.#markSelected();
  }

  // One row is a tab stop; the arrow keys reach the others.
  #markSelected() {
    const rows = [...this.#body.rows];
    const selected = rows[this.#order.indexOf(this.#state.selected)];
    for (const row of rows) {
      row.ariaCurrent = String(row === selected);
      row.tabIndex = row === (selected ?? rows[0]) ? 0 : -1;
    }
    const view = byId("symbols-view");
    // The row must not end up under the column titles, which do not scroll.
    const [top, height] = selected ? [selected.offsetTop, selected.offsetHeight] : [0, 0];
    if (selected && this.#state.choice.symbol >= 0)
      view.scrollTop = clamp(
        view.scrollTop,
        top + height - view.clientHeight,
        top - this.#body.offsetTop,
      );
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const step = event.key === "Enter" ? 0 : ROW_STEPS[event.key];
    if (step === undefined) return;
    const from = /** @type {HTMLTableRowElement} */ (event.target).sectionRowIndex;
    const to = clamp(from + step, 0, this.#order.length - 1);
    if (to >= this.#body.rows.length) this.#addRows();
    this.#state.choose({ symbol: this.#order[to] }, false);
    this.focus();
    event.preventDefault();
  }
}
