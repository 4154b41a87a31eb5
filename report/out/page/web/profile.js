// Reads the profile that html.c put in the page: names as JSON, numbers as packed columns.
import { byId } from "./dom.js";

/**
 * @typedef {object} Change One row of a comparison, in weight per run.
 * @property {number} symbol
 * @property {number} old
 * @property {number} new
 * @property {number} low
 * @property {number} high
 * @property {boolean} openEnded whether `high` is too large to be worth showing
 * @property {boolean} significant
 * @property {boolean} unsure whether the runs are too few or too noisy to tell
 *
 * @typedef {object} Comparison
 * @property {number} oldRuns
 * @property {number} newRuns
 * @property {boolean} betweenRuns whether intervals allow for more than sampling noise
 * @property {{title: string, text: string, change: Change}[]} costs of whole runs
 * @property {Change} total
 * @property {Change[]} rows of each symbol's own weight
 * @property {Change[]} [inclusiveRows] with what it calls, if there are stacks
 *
 * @typedef {object} Finding
 * @property {string} title
 * @property {string} evidence
 * @property {string} next the command that shows more
 * @property {number} [bytes] of a finding of memory, which has no `percent`
 * @property {number} percent the most that mending it could gain
 * @property {number} [atMost] the same in ns, if the weights are times
 * @property {"source" | "callees" | "own" | "tree" | "waits" | "processes"} view
 * @property {number} event
 * @property {number} symbol 0 if it has none
 * @property {number[]} threads as the description numbers them; none if it is about all
 * @property {[number, number]} [range]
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
 * @property {string} gap how the wait ended, if there is no thread
 *
 * @typedef {ReturnType<typeof readSpans>["spans"][number]} Span
 *
 * @typedef {object} Description
 * @property {string} title
 * @property {[string, string][]} facts
 * @property {string[]} warnings
 * @property {{name: string, unit: string, stacks: boolean, wall: boolean, memory?: MemoryEvent}[]} events
 * @property {Thread[]} threads
 * @property {Kind[]} kinds
 * @property {string[][]} names of each symbol: the whole name, the short one ("" if that is the same),
 *   and any shorter forms
 * @property {string[]} images
 * @property {number} stepNs over which short cells are summed; 0 if all times are exact
 * @property {MemoryRun[]} memoryRuns
 * @property {Waker[]} wakers
 * @property {boolean} hasWakers whether they were recorded
 * @property {[string, string][]} calls of waits: each a name and a target, which may be ""
 * @property {string[]} spanNames
 * @property {number} spanCount with those that the page has no room for
 * @property {Pick<Choice, "event" | "inlines" | "mine" | "inverted" | "inclusive" | "table">} switches
 * @property {Waits[]} waits of the whole recording
 * @property {Excerpt[]} excerpts
 * @property {Comparison} [comparison]
 * @property {{verdict: string, findings: Finding[], unseen: string[]} | null} [why]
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

/** A series of tables. Each is a count of rows and then its columns, all in unsigned LEB128. */
class Tables {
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
   * @template {string} Names
   * @param {Names} names of the columns, with blanks between
   */
  next(names) {
    const rows = this.#number();
    const columns = Object.fromEntries(
      names.split(" ").map((name) => [name, new Float64Array(rows)]),
    );
    for (const column of Object.values(columns))
      for (let row = 0; row < rows; row++) column[row] = this.#number();
    return /** @type {Record<Words<Names>, Float64Array>} */ (columns);
  }
}

/**
 * @template {string} Text
 * @typedef {Text extends `${infer First} ${infer Rest}` ? First | Words<Rest> : Text} Words
 */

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
 * @param {Tables} tables
 * @param {string[]} names
 * @param {Int32Array} threadOf
 */
function readSpans(tables, names, threadOf) {
  const { name, thread, parent, finished, hasWaits, time, length, waited } = tables.next(
    "name thread parent finished hasWaits time length waited",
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
  for (const span of spans) {
    const around = spans[span.parent - 1];
    if (around?.thread === span.thread) span.level = around.level + 1;
  }
  const inOrder = spans.toSorted((a, b) => a.time - b.time);
  const counts = new Int32Array(names.length);
  for (const span of inOrder) span.nth = ++counts[name[span.id - 1]];
  return { spans, inOrder };
}

/**
 * A cell that was merged from several spans goes to the one that its thread was in at its start.
 * @param {Record<"span" | "thread" | "time", Float64Array>} cells
 * @param {Span[]} spans
 * @param {Span[]} inOrder of starting
 */
function placeMergedCells(cells, spans, inOrder) {
  /** @type {Span[]} By thread. */
  const latest = [];
  let next = 0;
  cells.time.forEach((time, i) => {
    if (cells.span[i] <= spans.length) return;
    for (; inOrder[next]?.time <= time; next++) latest[inOrder[next].thread] = inOrder[next];
    let span = latest[cells.thread[i]];
    while (span && span.time + span.length <= time) span = spans[span.parent - 1];
    cells.span[i] = span?.id ?? 0;
  });
}

/**
 * A holding is a site of memory: see payload.h. Its cell has its stack, thread and span.
 * @param {Tables} tables
 */
function readMemory(tables) {
  const holdings = tables.next("cell track holder shown");
  const changes = tables.next("time site kind bytes samples");
  for (const column of [changes.time, changes.bytes, changes.samples])
    column.set(column.map((number) => (number % 2 ? (1 - number) / 2 : number / 2)));
  for (let i = 1; i < changes.time.length; i++) changes.time[i] += changes.time[i - 1];
  return { holdings, changes };
}

export async function loadProfile() {
  /** @type {Description} */
  const description = JSON.parse(byId("description").textContent);
  const tables = new Tables(await inflate(byId("columns").textContent));
  const symbols = tables.next("kind image absence inlined");
  const wholeNames = description.names.map(([whole]) => whole);
  const nameForms = description.names.map(([whole, short, ...rest]) => [short || whole, ...rest]);
  const names = nameForms.map(([short]) => short);
  const nodes = tables.next("parent symbol flags");
  // A site is a stack as a chain of the source lines that the page shows: see payload.h.
  const sites = tables.next("parent place");
  for (const tree of [nodes, sites]) tree.parent = tree.parent.map((back, row) => row - back);
  const { threads, threadOf } = joinThreads(description.threads);
  const { spans, inOrder } = readSpans(tables, description.spanNames, threadOf);
  // A cell is a sample, a wait, or several that were merged: see timed.h. They are in order of time.
  const cells = tables.next(
    "samples weight node site old event thread time length span wait waits longest waiter waker call",
  );
  for (let i = 1; i < cells.time.length; i++) cells.time[i] += cells.time[i - 1];
  const wall = description.events.findIndex((event) => event.wall);
  const idle = cells.thread.map((row, i) =>
    Number(cells.event[i] === wall && description.threads[row]?.idle === true),
  );
  cells.thread = cells.thread.map((row) => threadOf[row]);
  placeMergedCells(cells, spans, inOrder);
  return {
    ...description,
    ...readMemory(tables),
    spans,
    wall,
    threads,
    threadOf,
    names,
    wholeNames,
    nameForms,
    symbols,
    nodes,
    sites,
    cells: { ...cells, idle },
  };
}
