// The one table, of symbols, waits or spans: sorting, choosing, and making rows only as they are
// asked for.
import { symbolsTable } from "./columns.js";
import { byId, clamp, make } from "./dom.js";
import { grouped } from "./format.js";
import { fitNames } from "./names.js";
import { spansTable } from "./spans.js";
import { waitsTable } from "./waits.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [kind] names its width, and whether a narrow table does without it
 * @property {(row: Row) => HTMLElement} cell
 * @property {(row: Row) => number} [number] sorts it, largest first
 * @property {(row: Row) => string} [text] sorts it, if `number` does not
 */

/**
 * @template Row
 * @typedef {object} Table A row may have `idle`, and `notes` to put under it.
 * @property {Row[]} rows
 * @property {Column<Row>[]} columns
 * @property {string} sortedBy
 * @property {string} note
 * @property {(row: Row, selected: number) => boolean} isChosen given the selected symbol
 * @property {(row: Row, step: boolean) => void} pick
 */

const ROWS_AT_ONCE = 100;
/** @type {Record<string, number | undefined>} */
const ROW_STEPS = { ArrowUp: -1, ArrowDown: 1, PageUp: -15, PageDown: 15, Enter: 0 };

export class TablePanel {
  #state;
  #body = byId("table-rows");
  /** @type {Table<any>} Its rows are in the order shown. */
  #table = { rows: [], columns: [], sortedBy: "", note: "", isChosen: () => false, pick() {} };
  /** @type {HTMLElement[]} One for each of the rows made so far. */
  #elements = [];

  /** @param {State} state */
  constructor(state) {
    this.#state = state;
    const { spans, waits } = state.profile;
    const makers = {
      symbols: symbolsTable,
      waits: waits.length ? waitsTable : null,
      spans: spans.length ? spansTable : null,
    };
    const tabs = Object.entries(makers);
    for (const [table, maker] of tabs) {
      byId(`show-${table}`).hidden = !maker || !(makers.waits || makers.spans);
      byId(`show-${table}`).addEventListener("click", () => state.choose({ table, sort: "" }));
    }
    state.watch(["matches", "inclusive", "table", "sort", "theme"], () => {
      const shown = tabs.find(([table]) => table === state.choice.table)?.[1] ?? symbolsTable;
      for (const [table, maker] of tabs) byId(`show-${table}`).ariaPressed = `${maker === shown}`;
      this.#table = shown(state);
      this.#fill();
    });
    state.watch(["symbol"], () => this.#markChosen());
    byId("more").addEventListener("click", () => this.#moveTo(this.#elements.length));
    this.#body.addEventListener("keydown", (event) => this.#press(event));
  }

  pickFirst() {
    if (this.#table.rows.length) this.#table.pick(this.#table.rows[0], false);
  }

  focus() {
    this.#elements.find(({ tabIndex }) => tabIndex === 0)?.focus();
  }

  #fill() {
    const { sort } = this.#state.choice;
    const { rows, columns, sortedBy, note } = this.#table;
    const titled = (/** @type {string} */ wanted) => columns.find(({ title }) => title === wanted);
    const asked = titled(sort.replace(/^-/, ""));
    const sorted = asked ?? titled(sortedBy) ?? columns[0];
    const reversed = Boolean(asked) && sort.startsWith("-");
    const { number, text } = sorted;
    const { compare } = new Intl.Collator();
    if (number) rows.sort((a, b) => number(b) - number(a));
    if (text) rows.sort((a, b) => compare(text(a), text(b)));
    if (reversed) rows.reverse();
    rows.sort((a, b) => Number(a.idle ?? 0) - Number(b.idle ?? 0));

    const headings = columns.map((column) => {
      const { title, kind = "", number } = column;
      const heading = make("th", number ? `number ${kind}` : kind, make("button", "", title));
      const next = column === sorted && !reversed ? `-${title}` : title;
      heading.addEventListener("click", () => this.#state.choose({ sort: next }, false));
      if (column === sorted)
        heading.ariaSort = Boolean(number) === reversed ? "ascending" : "descending";
      return heading;
    });
    byId("table-titles").replaceChildren(...headings);
    byId("table-note").textContent = note;
    byId("table-view").scrollTop = 0;
    this.#body.replaceChildren();
    this.#elements = [];
    this.#addRows();
  }

  /**
   * @param {string} className
   * @param {string} text
   */
  #addLine(className, text) {
    const colSpan = [...byId("table-titles").children].filter((th) => th.checkVisibility()).length;
    const cell = Object.assign(make("td", "", text), { colSpan, title: text });
    this.#body.append(make("tr", className, cell));
  }

  #addRows() {
    const { rows, columns, pick } = this.#table;
    const made = this.#elements.length;
    rows.slice(made, made + Math.max(made, ROWS_AT_ONCE)).forEach((row, i) => {
      if (row.idle && !rows[made + i - 1]?.idle)
        this.#addLine("heading", "threads that only idled");
      const element = make("tr", row.idle ? "row idle" : "row", ...columns.map((c) => c.cell(row)));
      element.addEventListener("click", () => pick(row, true));
      this.#body.append(element);
      this.#elements.push(element);
      for (const note of row.notes ?? []) this.#addLine("note", note);
    });
    fitNames(this.#body);
    const left = rows.length - this.#elements.length;
    byId("more").hidden = !left;
    byId("more").textContent = `Show more (${grouped(left)} left)`;
    this.#markChosen();
  }

  // One row is a tab stop; the arrow keys reach the others.
  #markChosen() {
    const { rows, isChosen } = this.#table;
    const { selected, choice } = this.#state;
    const chosen = this.#elements.filter((_, i) => isChosen(rows[i], selected));
    const stop = chosen.find((row) => row === document.activeElement) ?? chosen[0];
    for (const element of this.#elements) {
      element.ariaCurrent = String(chosen.includes(element));
      element.tabIndex = element === (stop ?? this.#elements[0]) ? 0 : -1;
    }
    if (!stop || choice.symbol < 0) return;
    // The row must not end up under the column titles, which do not scroll.
    const view = byId("table-view");
    const lowest = stop.offsetTop + stop.offsetHeight - view.clientHeight;
    view.scrollTop = clamp(view.scrollTop, lowest, stop.offsetTop - this.#body.offsetTop);
  }

  /**
   * A symbol is chosen by moving to its row. A span is not, as that narrows this very table.
   * @param {number} index
   */
  #moveTo(index) {
    const { rows, pick } = this.#table;
    if (index >= this.#elements.length) this.#addRows();
    this.#elements[index].focus();
    if ("symbol" in rows[index]) pick(rows[index], false);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const step = ROW_STEPS[event.key];
    if (step === undefined) return;
    const from = this.#elements.indexOf(/** @type {HTMLElement} */ (event.target));
    if (step) this.#moveTo(clamp(from + step, 0, this.#table.rows.length - 1));
    else this.#elements[from].click();
    event.preventDefault();
  }
}
