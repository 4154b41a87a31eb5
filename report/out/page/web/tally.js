// Sums of the samples that the event picker and the timeline let through.

/**
 * @import { Profile } from "./profile.js"
 *
 * @typedef {object} Filter
 * @property {number} event
 * @property {Set<number>} threads all of them if empty
 * @property {[number, number] | null} range the first bucket, and the one after the last
 */

export class Tally {
  #profile;
  /** @type {number[]} */
  #cells = [];
  samples = 0;

  /**
   * In a comparison, weights are per run.
   * @param {Profile} profile
   * @param {Filter} filter
   * @param {boolean} old which side of a comparison
   */
  constructor(profile, filter, old) {
    const { nodes, cells, comparison } = profile;
    const [from, to] = filter.range ?? [0, Infinity];
    this.#profile = profile;
    this.runs = (old ? comparison?.oldRuns : comparison?.newRuns) || 1;
    /** By node. */
    this.self = new Float64Array(nodes.count);
    this.symbolSamples = new Float64Array(profile.names.length);
    for (let i = 0; i < cells.node.length; i++) {
      if (cells.event[i] !== filter.event || cells.old[i] !== Number(old)) continue;
      if (cells.bucket[i] < from || cells.bucket[i] >= to) continue;
      if (filter.threads.size && !filter.threads.has(cells.thread[i])) continue;
      this.#cells.push(i);
      this.self[cells.node[i]] += cells.weight[i] / this.runs;
      this.symbolSamples[nodes.symbol[cells.node[i]]] += cells.samples[i];
      this.samples += cells.samples[i];
    }
    /** By node, with its descendants. */
    this.total = this.self.slice();
    for (let node = nodes.count - 1; node > 0; node--) {
      this.total[nodes.parent[node]] += this.total[node];
    }
    this.whole = this.total[0];
  }

  /** Each symbol's own weight, and that of the stacks it is in: once, however it recurses. */
  bySymbol() {
    const { nodes, names } = this.#profile;
    const self = new Float64Array(names.length);
    const total = new Float64Array(names.length);
    const countedUntil = new Int32Array(names.length);
    for (let node = 0; node < nodes.count; node++) {
      const symbol = nodes.symbol[node];
      self[symbol] += this.self[node];
      if (node < countedUntil[symbol]) continue;
      total[symbol] += this.total[node];
      countedUntil[symbol] = nodes.end[node];
    }
    return { self, total };
  }

  /**
   * The weight of the stacks in which each other symbol calls this one, or is called by it.
   * @param {number} symbol
   * @param {"callers" | "callees"} direction
   */
  calls(symbol, direction) {
    const { nodes, names } = this.#profile;
    /** @type {Map<number, number>} */
    const weights = new Map();
    const countedUntil = new Int32Array(names.length);
    const upward = direction === "callers";
    for (let node = 1; node < nodes.count; node++) {
      const callee = nodes.symbol[node];
      const caller = nodes.symbol[nodes.parent[node]];
      const other = upward ? caller : callee;
      if ((upward ? callee : caller) !== symbol) continue;
      if (!this.total[node] || node < countedUntil[other]) continue;
      weights.set(other, (weights.get(other) ?? 0) + this.total[node]);
      countedUntil[other] = nodes.end[node];
    }
    return weights;
  }

  /**
   * The weight of the stacks that hold any of these symbols.
   * @param {Uint8Array} wanted by symbol
   */
  through(wanted) {
    const { nodes } = this.#profile;
    let weight = 0;
    for (let node = 1; node < nodes.count; ) {
      if (wanted[nodes.symbol[node]]) {
        weight += this.total[node];
        node = nodes.end[node];
      } else {
        node++;
      }
    }
    return weight;
  }

  /**
   * The weight on each of these source lines: its own, and with what it calls.
   * @param {number[]} places
   */
  byLine(places) {
    const { sites, cells } = this.#profile;
    const lines = new Map(places.map((place) => [place, { self: 0, total: 0, countedFor: 0 }]));
    const weights = new Float64Array(sites.place.length);
    for (const i of this.#cells) weights[cells.site[i]] += cells.weight[i] / this.runs;
    weights.forEach((weight, leaf) => {
      for (let site = weight && leaf; site; site = sites.parent[site]) {
        const line = lines.get(sites.place[site]);
        if (!line || line.countedFor === leaf) continue;
        line.countedFor = leaf;
        line.total += weight;
        if (site === leaf) line.self += weight;
      }
    });
    return lines;
  }
}
