// Reads the profile that html.c put in the page: names as JSON, numbers as packed columns.
import { byId } from "./dom.js";

/**
 * @import { Choice } from "./state.js"
 *
 * @typedef {object} Change One row of a comparison, in weight per run.
 * @property {number} symbol
 * @property {number} old
 * @property {number} new
 * @property {number} low
 * @property {number} high
 * @property {boolean} significant
 * @property {boolean} unsure whether the runs are too few or too noisy to tell
 *
 * @typedef {object} Comparison
 * @property {number} oldRuns
 * @property {number} newRuns
 * @property {boolean} betweenRuns whether intervals allow for more than sampling noise
 * @property {Change} total
 * @property {Change[]} rows of each symbol's own weight
 * @property {Change[]} [inclusiveRows] with what it calls, if there are stacks
 *
 * @typedef {object} Excerpt The lines of one file around a symbol's samples.
 * @property {number} symbol
 * @property {string} path
 * @property {string} note
 * @property {boolean} system whether the file is a system header or a library's
 * @property {[number, number, string][]} lines number, place and text
 *
 * @typedef {object} WaitRow
 * @property {string} kind
 * @property {number} symbol
 * @property {boolean} idle
 * @property {number[]} durations count, total, median, p99 and longest
 * @property {[string, string][]} wakers function and thread
 *
 * @typedef {Profile["spans"][number]} Span
 *
 * @typedef {object} Description
 * @property {string} title
 * @property {[string, string][]} facts
 * @property {string[]} warnings
 * @property {{name: string, unit: string, stacks: boolean, wall: boolean}[]} events
 * @property {{name: string, tid: number, process: string}[]} threads
 * @property {string[][]} names of each symbol: the whole name, the short one ("" if that is the same),
 *   and any shorter forms
 * @property {string[]} images
 * @property {number} stepNs over which short cells are summed; 0 if all times are exact
 * @property {WaitRow[]} waits
 * @property {number[]} idleThreads
 * @property {{name: string, durations: number[]}[]} spanRows
 * @property {number[][]} spans longest first: name, thread, depth, time, length, whether unfinished
 * @property {string[]} spanNames
 * @property {number} spanCount with those that the page has no room for
 * @property {Pick<Choice, "event" | "inlines" | "mine" | "inverted" | "inclusive">} switches
 * @property {Excerpt[]} excerpts
 * @property {Comparison} [comparison]
 *
 * @typedef {Awaited<ReturnType<typeof loadProfile>>} Profile
 */

/** @param {string} base64 */
async function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** A series of columns, each a count and then that many numbers, all in unsigned LEB128. */
class Columns {
  #bytes;
  #at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = bytes;
  }

  #number() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.#bytes[this.#at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  }

  /**
   * @template {Int32Array | Float64Array} Column
   * @param {Column} column
   */
  #fill(column) {
    for (let i = 0; i < column.length; i++) column[i] = this.#number();
    return column;
  }

  indexes() {
    return this.#fill(new Int32Array(this.#number()));
  }

  amounts() {
    return this.#fill(new Float64Array(this.#number()));
  }
}

/**
 * @param {Int32Array} climbs how far above the node before it each node's parent is
 * @param {Int32Array} symbol
 * @returns {import("./reshape.js").Nodes}
 */
function linkNodes(climbs, symbol) {
  const count = symbol.length;
  const parent = new Int32Array(count);
  const end = new Int32Array(count).fill(count);
  for (let node = 1; node < count; node++) {
    let above = node - 1;
    for (let i = climbs[node]; i > 0; i--) {
      end[above] = node;
      above = parent[above];
    }
    parent[node] = above;
  }
  return { count, symbol, parent, end };
}

export async function loadProfile() {
  /** @type {Description} */
  const description = JSON.parse(byId("description").textContent);
  const columns = new Columns(await inflate(byId("columns").textContent));
  const symbols = {
    kind: columns.indexes(),
    image: columns.indexes(),
    absence: columns.indexes(),
  };
  const wholeNames = description.names.map(([whole]) => whole);
  const nameForms = description.names.map(([whole, short, ...rest]) => [short || whole, ...rest]);
  const names = nameForms.map(([short]) => short);
  const nodes = linkNodes(columns.indexes(), columns.indexes());
  const nodeFlags = columns.indexes();
  // A site is a stack as a chain of the source lines that the page shows: see excerpts.h.
  const sites = {
    parent: columns.indexes().map((back, site) => site - back),
    place: columns.indexes(),
  };
  // A cell is a sample, a wait, or a sum of them: see samples.h. They are in order of time.
  const cells = {
    old: columns.indexes(),
    event: columns.indexes(),
    thread: columns.indexes(),
    time: columns.amounts(),
    length: columns.amounts(),
    wait: columns.indexes(),
    node: columns.indexes(),
    site: columns.indexes(),
    samples: columns.amounts(),
    weight: columns.amounts(),
  };
  for (let i = 1; i < cells.time.length; i++) cells.time[i] += cells.time[i - 1];
  const spans = description.spans.map(([name, thread, depth, time, length, unfinished]) => ({
    name: description.spanNames[name],
    thread,
    depth,
    time,
    length,
    unfinished,
  }));
  return {
    ...description,
    spans,
    names,
    wholeNames,
    nameForms,
    symbols,
    nodes,
    nodeFlags,
    sites,
    cells,
  };
}
