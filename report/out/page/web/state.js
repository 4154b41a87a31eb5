// What the reader has chosen, and the sums that follow from it. Panels redraw when it changes.
import { recordedTime } from "./activity.js";
import { keepingFocus } from "./dom.js";
import { HEAP, MemoryReading } from "./memory.js";
import { GROUP } from "./palette.js";
import { foreignSymbols, reshape } from "./reshape.js";
import { searchNames } from "./search.js";
import { chosenSpans } from "./spans.js";
import { hasIdle, pickParts, Tally } from "./tally.js";

/**
 * @typedef {object} Choice All that the page's address keeps.
 * @property {number} event
 * @property {number[]} threads all of them if empty
 * @property {[number, number] | null} range in ns
 * @property {number | null} moment in ns: an event of memory shows what was live then
 * @property {string} span the name of the chosen spans, or ""
 * @property {number} nth which one of them, from 1; or 0
 * @property {number} slowest what percentage of them; or 0
 * @property {boolean} idle whether the graph has the threads that only idled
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
/** @type {Pick<Choice, "threads" | "range" | "moment" | "span" | "nth" | "slowest">} */
export const EVERYTHING = { threads: [], range: null, moment: null, span: "", nth: 0, slowest: 0 };
/** @type {Profile["events"][number]} */
const NO_EVENT = { name: "", unit: "samples", stacks: false, wall: false };

/**
 * The symbol that waited most, if the table is that of waits.
 * @param {Profile} profile
 * @param {string} table
 */
function chiefWaiter({ waits }, table) {
  const longest =
    table === "waits" && waits.find(({ kind }) => !["runnable", "throttled"].includes(kind));
  return longest ? longest.symbol : NONE;
}

/**
 * @param {Profile} profile
 * @returns {Choice}
 */
export function firstChoice(profile) {
  const { switches, symbols } = profile;
  return {
    ...switches,
    ...EVERYTHING,
    inlines: switches.inlines || symbols.inlined[chiefWaiter(profile, switches.table)] > 0,
    idle: false,
    chart: false,
    oldWidths: false,
    search: "",
    symbol: NONE,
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
  /** Whether Mine lets through some matches that are other people's code. */
  sparesMatches = false;
  /** @type {Uint8Array | null} By id: the spans whose samples count, if any is chosen. */
  inSpan = null;
  /** @type {MemoryReading | null} */
  #memory = null;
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
    this.foreign = foreignSymbols(profile, Boolean(this.event.memory));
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
      this.choice.mine && named?.some((found, i) => found && this.foreign[i]),
    );
  }

  #reshape() {
    const { inlines, mine } = this.choice;
    const spared = this.sparesMatches ? this.#named : null;
    return reshape(this.profile, inlines, mine, spared, Boolean(this.event.memory));
  }

  /**
   * What the timeline's selection lets through of an event.
   * @param {number} event
   */
  partsOf(event, threads = this.choice.threads) {
    const { profile, choice, moment, inSpan } = this;
    const { memory } = profile.events[event] ?? NO_EVENT;
    if (!memory) return pickParts(profile, { event, threads, range: choice.range }, inSpan);
    /** @type {Interval | null} */
    const range = moment === null ? choice.range : [moment, moment + 1];
    const reading = new MemoryReading(profile, { threads, range }, inSpan);
    return reading.parts(moment === null ? memory : { ...memory, measure: "end" });
  }

  /** The memory of the timeline's selection, whatever the moment. */
  get memory() {
    this.#memory ??= new MemoryReading(this.profile, this.choice, this.inSpan);
    return this.#memory;
  }

  /** Whose curve is drawn: the event's, or else that of the memory that the page opens on. */
  get track() {
    const { events, switches } = this.profile;
    const shown = [this.event, events[switches.event], ...events].find((event) => event?.memory);
    return shown?.memory?.track ?? HEAP;
  }

  /** It means nothing to other events than those of memory. */
  get moment() {
    return this.event.memory ? this.choice.moment : null;
  }

  /** Whether the graph is in order of time, which memory has no place in. */
  get charted() {
    return this.choice.chart && !this.event.memory;
  }

  /**
   * @param {number} moment
   * @param {boolean} step
   */
  selectMoment(moment, step) {
    const { profile, choice, track } = this;
    const first = profile.events.findIndex(({ memory }) => memory?.track === track);
    this.choose(
      { moment, event: this.event.memory ? choice.event : first, table: "symbols" },
      step,
    );
  }

  /** `tally` is of all that is selected. Where it has idle threads and others, they are apart too. */
  #sum() {
    const { profile, shape, choice } = this;
    const { cells, comparison } = profile;
    this.inSpan = chosenSpans(profile, choice);
    const parts = this.partsOf(choice.event);
    /** @type {(column: Float64Array, value: number, runs?: number) => Tally} */
    const where = (column, value, runs) => {
      const some = parts.filter(({ cell }) => column[cell] === value);
      return new Tally(profile, shape, some, runs || 1);
    };
    const tally = where(cells.old, 0, comparison?.newRuns);
    const apart = hasIdle(profile, parts);
    return {
      parts,
      tally,
      old: comparison ? where(cells.old, 1, comparison.oldRuns) : null,
      working: apart ? where(cells.idle, 0) : tally,
      idle: apart ? where(cells.idle, 1) : null,
    };
  }

  /** What the flame graph shows. */
  get drawn() {
    return this.choice.idle ? this.sums.tally : this.sums.working;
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
    return this.profile.events[this.choice.event] ?? NO_EVENT;
  }

  /** The stretch of time that the lanes and the chart show. */
  get view() {
    const { oneSpan } = this;
    /** @type {[number, number] | undefined} */
    const extent = oneSpan && [oneSpan.time, oneSpan.time + Math.max(1000, oneSpan.length)];
    return this.choice.range ?? extent ?? this.recorded;
  }

  /** The span that is chosen, if only one is. */
  get oneSpan() {
    const { span, nth } = this.choice;
    return nth ? this.profile.spans.find((one) => one.nth === nth && one.name === span) : undefined;
  }

  /** The thread with the most samples and waits in the selection, and if possible not an idle one. */
  get chartThread() {
    const { cells, threads } = this.profile;
    const counts = new Float64Array(threads.length);
    for (const { cell, samples } of this.sums.parts)
      if (!this.sums.idle || !cells.idle[cell]) counts[cells.thread[cell]] += samples;
    return counts.reduce(
      (most, count, i) => (count > counts[most] ? i : most),
      this.choice.threads[0] ?? 0,
    );
  }

  /**
   * The table of waits is always of wall time, so another event needs that of symbols.
   * @param {number} event
   */
  selectEvent(event) {
    const leavesWaits = this.choice.table === "waits" && event !== this.profile.wall;
    this.choose({ event, moment: null, table: leavesWaits ? "symbols" : this.choice.table });
  }

  /** @param {Span} span */
  selectSpan({ name, nth }) {
    this.choose({ ...EVERYTHING, span: name, nth });
  }

  get narrowed() {
    const { range, threads, span } = this.choice;
    return range !== null || threads.length > 0 || span !== "" || this.moment !== null;
  }

  /**
   * What the graph starts from. An inverted graph of leaves would miss all that the matches of a
   * search call, and so blame the wrong callers. It starts from the matches instead.
   */
  get root() {
    const { merged, inverted } = this.choice;
    if (this.charted) return NONE;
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
    if (any("event")) this.foreign = foreignSymbols(this.profile, Boolean(this.event.memory));
    if (any("search", "mine", "event")) this.#search();
    const reshaped =
      any("inlines", "mine") ||
      (any("event") && this.choice.mine) ||
      (any("search") && (spared || this.sparesMatches));
    if (reshaped) this.shape = this.#reshape();
    const picked = any("threads", "range", "span", "nth", "slowest");
    if (picked) this.#memory = null;
    if (reshaped || picked || any("event", "moment")) {
      this.sums = this.#sum();
      changed.push("sums");
    }
    if (any("sums", "search")) {
      this.#match();
      changed.push("matches");
    }
    if (any("table") && this.choice.symbol === NONE) changed.push("symbol");
    this.announce(changed);
    if (changed.length) this.onChoice(step);
  }

  /**
   * The symbol that the details are of: the chosen one if it is shown, else the matches of a
   * search, else the costliest code in the table.
   */
  get selected() {
    const { symbol } = this.choice;
    if (symbol >= 0 && this.shows(symbol)) return symbol;
    const first = this.matches?.indexOf(1) ?? -1;
    if (first >= 0) return this.matches?.includes(1, first + 1) ? MATCHES : first;
    const waiter = chiefWaiter(this.profile, this.choice.table);
    if (waiter >= 0 && this.shows(waiter)) return waiter;
    const { working, old } = this.sums;
    const { kind } = this.profile.symbols;
    let [costliest, most] = [NONE, 0];
    working.symbols.self.forEach((weight, i) => {
      const cost = Math.abs(weight - (old?.symbols.self[i] ?? 0));
      if (cost > most && kind[i] < GROUP) [costliest, most] = [i, cost];
    });
    return costliest;
  }
}
