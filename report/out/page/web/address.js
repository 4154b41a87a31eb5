// Keeps the reader's choices in the fragment of the page's address, for Back, reloading and links.
import { inSeconds } from "./format.js";
import { firstChoice, MATCHES, NONE } from "./state.js";

/**
 * @template Value
 * @typedef {object} Codec
 * @property {(value: Value) => string} write
 * @property {(text: string) => Value | undefined} read undefined if it means nothing here
 */

/** @param {string} text */
function shortHash(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 1000003) + text.charCodeAt(i)) | 0;
  return (hash >>> 0).toString(36);
}

/**
 * Things are written by name and not by number, so an address still holds when the page has been
 * made again from a new recording.
 * @param {string[]} names
 * @returns {Codec<number>}
 */
function oneOf(names) {
  /** @type {Map<string, number>} */
  const uses = new Map();
  const keys = names.map((name) => {
    const count = uses.get(name) ?? 0;
    uses.set(name, count + 1);
    return count ? `${name}-${count}` : name;
  });
  const indexOf = new Map(keys.map((key, i) => [key, i]));
  return { write: (i) => keys[i], read: (text) => indexOf.get(text) };
}

/** @type {Codec<boolean>} */
const FLAG = { write: (on) => String(Number(on)), read: (text) => text === "1" };
/** @type {Codec<number>} */
const NUMBER = { write: String, read: (text) => (Number(text) >= 0 ? Number(text) : undefined) };
/** @type {Codec<string>} */
const TEXT = { write: String, read: String };
/** @type {Codec<[number, number] | null>} In seconds, as `oprep --time` takes them. */
const RANGE = {
  write: (range) => range?.map(inSeconds).join("-") ?? "",
  read(text) {
    const [from, to] = text.split("-").map((seconds) => Math.round(Number(seconds) * 1e9));
    return from < to && Number.isFinite(to) ? [from, to] : undefined;
  },
};
/** @type {Codec<number | null>} */
const MOMENT = {
  write: (ns) => (ns === null ? "" : inSeconds(ns)),
  read: (text) => (/^\d+(\.\d+)?$/.test(text) ? Math.round(Number(text) * 1e9) : undefined),
};

/**
 * A tid stands for its thread in every run, as in `tid:`. One of those is written as TID-RUN.
 * @param {Profile["threads"]} threads
 * @returns {Codec<number[]>}
 */
function threadList(threads) {
  const several = threads.some(({ run }) => run !== threads[0].run);
  const keys = threads.map(({ tid, run }) => (several ? `${tid}-${run}` : `${tid}`));
  return {
    write: (list) => list.map((thread) => keys[thread]).join("."),
    read(text) {
      const given = new Set(text.split("."));
      return [...keys.keys()].filter((i) => given.has(keys[i]) || given.has(`${threads[i].tid}`));
    },
  };
}

/**
 * @param {Profile} profile
 * @returns {{[Key in keyof Choice]: Codec<Choice[Key]>}}
 */
function codecsFor({ events, threads, wholeNames }) {
  const symbol = oneOf(wholeNames.map(shortHash));
  /** @type {Codec<number>} */
  const symbolOrMatches = {
    write: (i) => (i === MATCHES ? "matches" : i === NONE ? "" : symbol.write(i)),
    read: (text) => (text === "matches" ? MATCHES : symbol.read(text)),
  };
  return {
    event: oneOf(events.map(({ name }) => name)),
    threads: threadList(threads),
    range: RANGE,
    moment: MOMENT,
    span: TEXT,
    nth: NUMBER,
    slowest: NUMBER,
    idle: FLAG,
    inlines: FLAG,
    mine: FLAG,
    inverted: FLAG,
    chart: FLAG,
    table: TEXT,
    oldWidths: FLAG,
    inclusive: FLAG,
    search: TEXT,
    symbol: symbolOrMatches,
    merged: symbolOrMatches,
    zoom: {
      write: (path) => path.map(symbol.write).join("."),
      read: (text) => text.split(".").flatMap((key) => symbol.read(key) ?? []),
    },
    sort: TEXT,
    theme: TEXT,
  };
}

export class Address {
  #first;
  #codecs;

  /** @param {Profile} profile */
  constructor(profile) {
    this.#first = firstChoice(profile);
    this.#codecs = /** @type {[keyof Choice, Codec<unknown>][]} */ (
      Object.entries(codecsFor(profile))
    );
  }

  /** @returns {Choice} */
  read() {
    const fields = new URLSearchParams(location.hash.slice(1));
    const given = this.#codecs.flatMap(([key, codec]) => {
      const text = fields.get(key);
      const value = text === null ? undefined : codec.read(text);
      return value === undefined ? [] : [[key, value]];
    });
    return { ...this.#first, ...Object.fromEntries(given) };
  }

  /**
   * Only what differs from a page that has just been opened is written.
   * @param {Choice} choice
   */
  #fragment(choice) {
    const fields = new URLSearchParams();
    for (const [key, codec] of this.#codecs) {
      const text = codec.write(choice[key]);
      if (text !== codec.write(this.#first[key])) fields.set(key, text);
    }
    return String(fields);
  }

  /** @param {Choice} choice */
  link(choice) {
    return `#${this.#fragment(choice)}`;
  }

  /** @param {State} state */
  follow(state) {
    state.onChoice = (step) => {
      const fragment = this.#fragment(state.choice);
      if (fragment === this.#fragment(this.read())) return;
      history[step ? "pushState" : "replaceState"](null, "", `#${fragment}`);
    };
    addEventListener("popstate", () => state.choose(this.read(), false));
  }
}
