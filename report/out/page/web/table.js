// The symbol table: sorting, selecting, and making rows only as they are asked for.
import { makeSheet } from "./columns.js";
import { byId, clamp, make } from "./dom.js";
import { grouped } from "./format.js";

/**
 * @import { Column, Sheet } from "./columns.js"
 * @import { State } from "./state.js"
 */

const ROWS_AT_ONCE = 100;
/** @type {Record<string, number | undefined>} */
const ROW_STEPS = { ArrowUp: -1, ArrowDown: 1, PageUp: -15, PageDown: 15 };

export class TablePanel {
  #state;
  #body = /** @type {HTMLTableSectionElement} */ (byId("symbol-rows"));
  /** @type {Sheet} */
  #sheet = { symbols: [], columns: [], sortedBy: "" };
  #sortedBy = "";
  #reversed = false;
  /** @type {number[]} */
  #order = [];

  /** @param {State} state */
  constructor(state) {
    this.#state = state;
    state.watch(["filter"], () => this.#refill());
    state.watch(["search", "theme"], () => this.#sort());
    state.watch(["symbol"], () => this.#markSelected());
    byId("more").addEventListener("click", () => this.#addRows());
    this.#body.addEventListener("keydown", (event) => this.#press(event));
  }

  selectFirst() {
    if (this.#order.length) this.#state.select(this.#order[0]);
  }

  focus() {
    /** @type {HTMLElement | null} */ (this.#body.querySelector("[tabindex='0']"))?.focus();
  }

  #refill() {
    this.#sheet = makeSheet(this.#state);
    const { columns, sortedBy } = this.#sheet;
    if (!columns.some(({ title }) => title === this.#sortedBy)) this.#sortedBy = sortedBy;
    byId("symbol-columns").replaceChildren(...columns.map((column) => this.#makeHeading(column)));
    this.#sort();
    if (!this.#sheet.symbols.includes(this.#state.symbol)) this.selectFirst();
  }

  /** @param {Column} column */
  #makeHeading({ title, width, number }) {
    const heading = make("th", number ? "number" : "", make("button", "", title));
    heading.style.width = width;
    heading.addEventListener("click", () => {
      this.#reversed = title === this.#sortedBy && !this.#reversed;
      this.#sortedBy = title;
      this.#sort();
    });
    return heading;
  }

  #sort() {
    const { matches } = this.#state;
    const { symbols, columns } = this.#sheet;
    const index = columns.findIndex(({ title }) => title === this.#sortedBy);
    const { number, text } = columns[index];
    const { compare } = new Intl.Collator();
    this.#order = symbols.filter((symbol) => !matches || matches[symbol]);
    if (number) this.#order.sort((a, b) => number(b) - number(a));
    if (text) this.#order.sort((a, b) => compare(text(a), text(b)));
    if (this.#reversed) this.#order.reverse();
    const direction = Boolean(number) === this.#reversed ? "ascending" : "descending";
    [...byId("symbol-columns").children].forEach((heading, i) => {
      heading.ariaSort = i === index ? direction : null;
    });
    this.#body.replaceChildren();
    this.#addRows();
  }

  #addRows() {
    const shown = this.#body.rows.length;
    for (const symbol of this.#order.slice(shown, shown + Math.max(shown, ROWS_AT_ONCE))) {
      const row = make("tr", "", ...this.#sheet.columns.map((column) => column.cell(symbol)));
      row.addEventListener("click", () => this.#state.select(symbol));
      this.#body.append(row);
    }
    const left = this.#order.length - this.#body.rows.length;
    byId("more").hidden = !left;
    byId("more").textContent = `Show more (${grouped(left)} left)`;
    this.#markSelected();
  }

  // One row is a tab stop; the arrow keys reach the others.
  #markSelected() {
    const rows = [...this.#body.rows];
    const selected = rows[this.#order.indexOf(this.#state.symbol)];
    for (const row of rows) {
      row.ariaCurrent = String(row === selected);
      row.tabIndex = row === (selected ?? rows[0]) ? 0 : -1;
    }
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const step = event.key === "Enter" ? 0 : ROW_STEPS[event.key];
    if (step === undefined) return;
    const from = /** @type {HTMLTableRowElement} */ (event.target).sectionRowIndex;
    const to = clamp(from + step, 0, this.#order.length - 1);
    if (to >= this.#body.rows.length) this.#addRows();
    this.#state.select(this.#order[to]);
    this.focus();
    event.preventDefault();
  }
}
