// Reads the profile that html.c put in the page: names as JSON, numbers as packed columns.
import { byId } from "./dom.js";

/**
 * @typedef {object} Change One row of a comparison, in weight per run.
 * @property {number} symbol
 * @property {number} old
 * @property {number} new
 * @property {number} low
 * @property {number} high
 * @property {boolean} significant
 *
 * @typedef {object} Comparison
 * @property {number} oldRuns
 * @property {number} newRuns
 * @property {boolean} betweenRuns whether intervals allow for more than sampling noise
 * @property {Change} total
 * @property {Change[]} rows
 *
 * @typedef {object} Excerpt The lines of one file around a symbol's samples.
 * @property {number} symbol
 * @property {string} path
 * @property {string} note
 * @property {[number, number, string][]} lines number, place and text
 *
 * @typedef {object} Description
 * @property {string} title
 * @property {[string, string][]} facts
 * @property {string[]} warnings
 * @property {{name: string, unit: string, stacks: boolean}[]} events
 * @property {{name: string, tid: number, process: string}[]} threads
 * @property {string[]} names of symbols
 * @property {string[]} briefNames as abridge.h has them, but empty if no shorter
 * @property {string[]} bareNames likewise
 * @property {string[]} images
 * @property {number} bucketNs
 * @property {boolean} inverted
 * @property {Excerpt[]} excerpts
 * @property {Comparison} [comparison]
 *
 * @typedef {Awaited<ReturnType<typeof loadProfile>>} Profile
 */

const LONGEST_LISTED_NAME = 32;

/**
 * A symbol's name for a list, whose entry has the whole name as its title.
 * @param {Profile} profile
 * @param {number} symbol
 */
export function listedName({ names, briefNames }, symbol) {
  return (names[symbol].length > LONGEST_LISTED_NAME && briefNames[symbol]) || names[symbol];
}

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
 * The call tree comes in preorder with node 0 as its root, so a node's descendants are the nodes
 * after it and before its `end`.
 * @param {Int32Array} climbs how far above the node before it each node's parent is
 * @param {Int32Array} symbol
 */
export function linkNodes(climbs, symbol) {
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
  const symbols = { kind: columns.indexes(), image: columns.indexes() };
  const nodes = linkNodes(columns.indexes(), columns.indexes());
  // A site is a stack as a chain of the source lines that the page shows: see excerpts.h.
  const sites = {
    parent: columns.indexes().map((back, site) => site - back),
    place: columns.indexes(),
  };
  // A cell sums the samples that agree in all of its other columns.
  const cells = {
    old: columns.indexes(),
    event: columns.indexes(),
    thread: columns.indexes(),
    bucket: columns.indexes(),
    node: columns.indexes(),
    site: columns.indexes(),
    samples: columns.amounts(),
    weight: columns.amounts(),
  };
  return { ...description, symbols, nodes, sites, cells };
}
