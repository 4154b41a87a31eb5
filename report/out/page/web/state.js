// What the reader has chosen, and the sums that follow from it. Panels redraw when it changes.
import { recordedTime, ThreadCells } from "./activity.js";
import { keepingFocus } from "./dom.js";
import { GROUP, INLINED } from "./palette.js";
import { foreignSymbols, reshape } from "./reshape.js";
import { searchNames } from "./search.js";
import { Tally } from "./tally.js";

/**
 * @import { Profile, Span } from "./profile.js"
 *
 * @typedef {object} Choice All that the page's address keeps.
 * @property {number} event
 * @property {number[]} threads all of them if empty
 * @property {[number, number] | null} range in ns
 * @property {boolean} inlines
 * @property {boolean} mine
 * @property {boolean} inverted
 * @property {boolean} chart whether the graph is in order of time
 * @property {string} table "symbols", "waits" or "spans"
 * @property {boolean} oldWidths in a comparison
 * @property {boolean} inclusive in a comparison's table
 * @property {string} search
 * @property {number} symbol the selected one, or NONE or MATCHES
 * @property {number} merged the symbol that the graph starts from, or NONE or MATCHES
 * @property {number[]} zoom the symbols on the way to the zoomed frame
 * @property {string} sort a column's title, after a minus if reversed; "" for the usual order
 * @property {string} theme "dark" or "light"; "" follows the system
 *
 * @typedef {keyof Choice | "sums" | "matches"} Topic
 */

export const NONE = -1;
/** Stands for all the symbols that the search finds. */
export const MATCHES = -2;

/**
 * @param {Profile} profile
 * @returns {Choice}
 */
export function firstChoice({ switches, events, cells, waits, symbols, idleThreads }) {
  // Wall time opens on the threads that did work, and on their longest waits if they mostly waited.
  const wall = events[switches.event]?.wall;
  const idle = new Set(wall ? idleThreads : []);
  const balance = cells.weight.reduce((sum, weight, i) => {
    const counts = cells.event[i] === switches.event && !idle.has(cells.thread[i]);
    return counts ? sum + (cells.wait[i] ? weight : -weight) : sum;
  }, 0);
  const longest = wall && balance > 0 ? waits[0] : undefined;
  return {
    ...switches,
    inlines: switches.inlines || (!!longest && symbols.kind[longest.symbol] === INLINED),
    threads: idle.size ? [...new Set(cells.thread)].filter((thread) => !idle.has(thread)) : [],
    chart: false,
    table: longest ? "waits" : "symbols",
    range: null,
    oldWidths: false,
    search: "",
    symbol: longest?.symbol ?? NONE,
    merged: NONE,
    zoom: [],
    sort: "",
    theme: "",
  };
}

export class State {
  /** @type {{topics: Topic[], listener: () => void}[]} */
  #listeners = [];
  /** @type {Uint8Array | null} The symbols whose names the search finds, shown or not. */
  #named = null;
  /** @type {Uint8Array | null} The same, less those that are in none of the stacks shown. */
  matches = null;
  searchProblem = "";
  /** Whether Mine lets the matches through, because all of them are other people's code. */
  sparesMatches = false;
  /** @type {(step: boolean) => void} Is told of each choice, and whether Back should undo it. */
  onChoice = () => {};

  /**
   * @param {Profile} profile
   * @param {Choice} choice
   */
  constructor(profile, choice) {
    this.profile = profile;
    this.choice = choice;
    this.recorded = recordedTime(profile);
    this.threadCells = new ThreadCells(profile, choice.event);
    this.foreign = foreignSymbols(profile);
    this.#search();
    this.shape = this.#reshape();
    this.sums = this.#sum();
    this.#match();
  }

  #search() {
    const { named, problem } = searchNames(this.profile, this.choice.search);
    this.#named = named;
    this.searchProblem = problem;
    this.sparesMatches = Boolean(
      this.choice.mine &&
        named?.includes(1) &&
        named.every((found, i) => !found || this.foreign[i]),
    );
  }

  #reshape() {
    const { inlines, mine } = this.choice;
    return reshape(this.profile, inlines, mine, this.sparesMatches ? this.#named : null);
  }

  #sum() {
    const side = (/** @type {boolean} */ old) =>
      new Tally(this.profile, this.shape, this.choice, old);
    return { tally: side(false), old: this.profile.comparison ? side(true) : null };
  }

  #match() {
    this.matches = this.#named?.map((found, i) => Number(found && this.shows(i))) ?? null;
  }

  /**
   * Whether the symbol is in any of the stacks that are shown.
   * @param {number} symbol
   */
  shows(symbol) {
    const { tally, old } = this.sums;
    return tally.symbols.total[symbol] > 0 || (old !== null && old.symbols.total[symbol] > 0);
  }

  /** How many symbols the search would find under other switches, threads or times. */
  get unseenMatches() {
    return this.#named?.filter((found, i) => found && !this.matches?.[i]).length ?? 0;
  }

  get event() {
    return (
      this.profile.events[this.choice.event] ?? {
        name: "",
        unit: "samples",
        stacks: false,
        wall: false,
      }
    );
  }

  /** The stretch of time that the lanes and the chart show. */
  get view() {
    return this.choice.range ?? this.recorded;
  }

  /** Of the chosen threads, the one with the most samples and waits. */
  get chartThread() {
    const { byThread } = this.threadCells;
    const threads = this.choice.threads.length ? this.choice.threads : [...byThread.keys()];
    return threads.reduce((a, b) => (byThread[b].length > byThread[a].length ? b : a), threads[0]);
  }

  /** @param {Span} span */
  selectSpan({ thread, time, length }) {
    this.choose({ threads: [thread], range: [time, time + length] });
  }

  get narrowed() {
    return this.choice.range !== null || this.choice.threads.length > 0;
  }

  /**
   * What the graph starts from. An inverted graph of leaves would miss all that the matches of a
   * search call, and so blame the wrong callers. It starts from the matches instead.
   */
  get root() {
    const { merged, inverted } = this.choice;
    if (this.choice.chart) return NONE;
    if (merged >= 0) return merged;
    return (merged === MATCHES || inverted) && this.matches?.includes(1) ? MATCHES : NONE;
  }

  /**
   * A flag for each symbol.
   * @param {number} symbol or MATCHES
   */
  mask(symbol) {
    if (symbol === MATCHES && this.matches) return this.matches;
    return Uint8Array.from(this.profile.names, (_, i) => Number(i === symbol));
  }

  /**
   * Calls the listener now, and after each change in one of the topics.
   * @param {Topic[]} topics
   * @param {() => void} listener
   */
  watch(topics, listener) {
    this.#listeners.push({ topics, listener });
    listener();
  }

  /** @param {Topic[]} changed */
  announce(changed) {
    keepingFocus(() => {
      for (const { topics, listener } of this.#listeners) {
        if (topics.some((topic) => changed.includes(topic))) listener();
      }
    });
  }

  /**
   * @param {Partial<Choice>} change
   * @param {boolean} step whether Back should undo it; typing and moving a cursor are not steps
   */
  choose(change, step = true) {
    const before = this.choice;
    this.choice = { ...before, ...change };
    /** @type {Topic[]} */
    const changed = /** @type {(keyof Choice)[]} */ (Object.keys(change)).filter(
      (key) => JSON.stringify(before[key]) !== JSON.stringify(change[key]),
    );
    /** @type {(...topics: Topic[]) => boolean} */
    const any = (...topics) => topics.some((topic) => changed.includes(topic));
    const spared = this.sparesMatches;
    if (any("event")) this.threadCells = new ThreadCells(this.profile, this.choice.event);
    if (any("search", "mine")) this.#search();
    const reshaped = any("inlines", "mine") || (any("search") && (spared || this.sparesMatches));
    if (reshaped) this.shape = this.#reshape();
    if (reshaped || any("event", "threads", "range")) {
      this.sums = this.#sum();
      changed.push("sums");
    }
    if (any("sums", "search")) {
      this.#match();
      changed.push("matches");
    }
    this.announce(changed);
    if (changed.length) this.onChoice(step);
  }

  /**
   * The symbol that the details are of: the chosen one if it is shown, else the matches of a
   * search, else the costliest.
   */
  get selected() {
    const { symbol } = this.choice;
    if (symbol >= 0 && this.shows(symbol)) return symbol;
    const first = this.matches?.indexOf(1) ?? -1;
    if (first >= 0) return this.matches?.includes(1, first + 1) ? MATCHES : first;
    const { tally, old } = this.sums;
    const { kind } = this.profile.symbols;
    let [costliest, most] = [NONE, 0];
    tally.symbols.self.forEach((weight, i) => {
      const cost = Math.abs(weight - (old?.symbols.self[i] ?? 0));
      if (cost > most && kind[i] !== GROUP) [costliest, most] = [i, cost];
    });
    return costliest;
  }
}
