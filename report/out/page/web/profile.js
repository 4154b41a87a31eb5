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
 * @typedef {object} Thread
 * @property {string} name
 * @property {number} tid
 * @property {number} run
 * @property {string} command of its process
 * @property {boolean} first whether it is the first thread of its process
 * @property {boolean} idle
 *
 * @typedef {object} Waker
 * @property {string} [thread] its name, if it was a recorded one
 * @property {string} [name] of its function, if that is known
 * @property {boolean} unrecorded whether switches were too frequent to follow
 *
 * @typedef {ReturnType<typeof readSpans>[number]} Span
 *
 * @typedef {object} Description
 * @property {string} title
 * @property {[string, string][]} facts
 * @property {string[]} warnings
 * @property {{name: string, unit: string, stacks: boolean, wall: boolean}[]} events
 * @property {Thread[]} threads
 * @property {import("./palette.js").Kind[]} kinds
 * @property {string[][]} names of each symbol: the whole name, the short one ("" if that is the same),
 *   and any shorter forms
 * @property {string[]} images
 * @property {number} stepNs over which short cells are summed; 0 if all times are exact
 * @property {Waker[]} wakers
 * @property {boolean} hasWakers whether they were recorded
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

/**
 * The recording has a new thread for each program that a task executes. Here they are one, which
 * is named after the last.
 * @param {Thread[]} rows
 */
function joinThreads(rows) {
  const threadOf = new Int32Array(rows.length);
  const tasks = Map.groupBy(rows.keys(), (row) => `${rows[row].run} ${rows[row].tid}`);
  const threads = [...tasks.values()].map((group, thread) => {
    for (const row of group) threadOf[row] = thread;
    return { ...rows[group[group.length - 1]], idle: group.every((row) => rows[row].idle) };
  });
  return { threads, threadOf };
}

/**
 * Ids count from 1, and a parent comes before its children. `nth` numbers the spans of a name in
 * order of starting, and `level` counts the spans of the same thread that are around one.
 * @param {Columns} columns
 * @param {string[]} names
 * @param {Int32Array} threadOf
 */
function readSpans(columns, names, threadOf) {
  const [name, thread, parent, finished, hasWaits, time, length, waited] = Array.from(
    { length: 8 },
    () => columns.amounts(),
  );
  const spans = Array.from(name, (_, i) => ({
    id: i + 1,
    name: names[name[i]],
    thread: threadOf[thread[i]],
    parent: parent[i],
    finished: finished[i] > 0,
    hasWaits: hasWaits[i] > 0,
    time: time[i],
    length: length[i],
    waited: waited[i],
    nth: 0,
    level: 0,
  }));
  const counts = new Int32Array(names.length);
  for (const span of spans.toSorted((a, b) => a.time - b.time))
    span.nth = ++counts[name[span.id - 1]];
  for (const span of spans) {
    const around = spans[span.parent - 1];
    if (around?.thread === span.thread) span.level = around.level + 1;
  }
  return spans;
}

/**
 * A cell that was merged from several spans goes to the one that its thread was in at its start.
 * @param {{span: Int32Array, thread: Int32Array, time: Float64Array}} cells
 * @param {Span[]} spans
 */
function placeMergedCells(cells, spans) {
  const toCome = spans.toSorted((a, b) => b.time - a.time || b.id - a.id);
  /** @type {Map<number, Span>} */
  const latest = new Map();
  cells.time.forEach((time, i) => {
    if (cells.span[i] <= spans.length) return;
    for (let next = toCome.at(-1); next && next.time <= time; next = toCome.at(-1)) {
      latest.set(next.thread, next);
      toCome.pop();
    }
    let span = latest.get(cells.thread[i]);
    while (span && span.time + span.length <= time) span = spans[span.parent - 1];
    cells.span[i] = span?.id ?? 0;
  });
}

export async function loadProfile() {
  /** @type {Description} */
  const description = JSON.parse(byId("description").textContent);
  const columns = new Columns(await inflate(byId("columns").textContent));
  const symbols = {
    kind: columns.indexes(),
    image: columns.indexes(),
    absence: columns.indexes(),
    inlined: columns.indexes(),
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
  const { threads, threadOf } = joinThreads(description.threads);
  const spans = readSpans(columns, description.spanNames, threadOf);
  // A cell is a sample, a wait, or several that were merged: see timed.h. They are in order of time.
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
    waits: columns.amounts(),
    longest: columns.amounts(),
    waiter: columns.indexes(),
    waker: columns.indexes(),
    span: columns.indexes(),
  };
  for (let i = 1; i < cells.time.length; i++) cells.time[i] += cells.time[i - 1];
  const wall = description.events.findIndex((event) => event.wall);
  const idle = cells.thread.map((row, i) =>
    Number(cells.event[i] === wall && description.threads[row]?.idle === true),
  );
  cells.thread = cells.thread.map((row) => threadOf[row]);
  placeMergedCells(cells, spans);
  return {
    ...description,
    spans,
    wall,
    threads,
    names,
    wholeNames,
    nameForms,
    symbols,
    nodes,
    nodeFlags,
    sites,
    cells: { ...cells, idle },
  };
}
