// What the reader has chosen, and the sums that follow from it. Panels redraw when it changes.
import { withoutInlines } from "./inlines.js";
import { GROUP } from "./palette.js";
import { Tally } from "./tally.js";

/**
 * @import { Profile } from "./profile.js"
 * @import { Filter } from "./tally.js"
 *
 * @typedef {"filter" | "search" | "symbol" | "theme"} Topic
 */

/**
 * Plain text, or a regular expression between slashes; letter case never matters.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
function matcher(query) {
  if (/^\/.+\/$/.test(query)) {
    const pattern = new RegExp(query.slice(1, -1), "i");
    return (name) => pattern.test(name);
  }
  const lower = query.toLowerCase();
  return (name) => name.toLowerCase().includes(lower);
}

export class State {
  /** @type {{topics: Topic[], listener: () => void}[]} */
  #listeners = [];
  #recorded;
  /** @type {Profile | undefined} */
  #withoutInlines;
  /** @type {Filter} */
  filter = { event: 0, threads: new Set(), range: null };
  /** @type {Uint8Array | null} By symbol, during a search. */
  matches = null;
  searchProblem = "";
  /** The selected symbol, or -1. */
  symbol = -1;

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = this.#recorded = profile;
    this.filter.event = Math.max(
      0,
      profile.events.findIndex((_, i) => profile.cells.event.includes(i)),
    );
    this.sums = this.#sum();
  }

  #sum() {
    const tally = new Tally(this.profile, this.filter, false);
    const old = this.profile.comparison ? new Tally(this.profile, this.filter, true) : null;
    return { tally, old };
  }

  get event() {
    return this.profile.events[this.filter.event] ?? { name: "", unit: "samples", stacks: false };
  }

  get narrowed() {
    return this.filter.range !== null || this.filter.threads.size > 0;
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

  /** @param {Topic} topic */
  announce(topic) {
    for (const { topics, listener } of this.#listeners) {
      if (topics.includes(topic)) listener();
    }
  }

  /** @param {Partial<Filter>} change */
  narrow(change) {
    this.filter = { ...this.filter, ...change };
    this.sums = this.#sum();
    this.announce("filter");
  }

  get showsInlines() {
    return this.profile === this.#recorded;
  }

  toggleInlines() {
    this.#withoutInlines ??= withoutInlines(this.#recorded);
    this.profile = this.showsInlines ? this.#withoutInlines : this.#recorded;
    this.narrow({});
  }

  /** @param {string} query */
  search(query) {
    this.matches = null;
    this.searchProblem = "";
    try {
      if (query.trim())
        this.matches = Uint8Array.from(this.profile.names.map(matcher(query.trim())), Number);
    } catch (error) {
      this.searchProblem = /** @type {SyntaxError} */ (error).message;
    }
    this.matches?.fill(0, 0, 1); // the root's name is ours, not the program's
    this.announce("search");
  }

  /** @param {number} symbol */
  select(symbol) {
    if (this.profile.symbols.kind[symbol] === GROUP) return;
    this.symbol = symbol;
    this.announce("symbol");
  }
}
