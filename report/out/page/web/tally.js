// Sums of the samples that the event picker and the timeline let through.

/**
 * @import { Profile } from "./profile.js"
 * @import { Nodes, Shape } from "./reshape.js"
 * @import { Choice } from "./state.js"
 */

/**
 * The nodes of these symbols that are not below another such node.
 * @param {Nodes} nodes
 * @param {Uint8Array} wanted by symbol
 */
export function outermost(nodes, wanted) {
  const found = [];
  for (let node = 1; node < nodes.count; node++) {
    if (!wanted[nodes.symbol[node]]) continue;
    found.push(node);
    node = nodes.end[node] - 1;
  }
  return found;
}

export class Tally {
  #profile;
  #shape;
  /** @type {number[]} The cells that are let through. */
  #cells = [];
  /** @type {number[]} How much of each. */
  #weights = [];
  samples = 0;

  /**
   * In a comparison, weights are per run.
   * @param {Profile} profile
   * @param {Shape} shape
   * @param {Pick<Choice, "event" | "threads" | "range">} choice
   * @param {boolean} old which side of a comparison
   */
  constructor(profile, shape, { event, threads, range }, old) {
    const { cells, comparison } = profile;
    const { nodes, nodeOf, inInlined } = shape;
    const [from, to] = range ?? [0, Infinity];
    const chosen = new Set(threads);
    const bySymbol = () => new Float64Array(profile.names.length);
    this.#profile = profile;
    this.#shape = shape;
    this.runs = (old ? comparison?.oldRuns : comparison?.newRuns) || 1;
    /** By node. */
    this.self = new Float64Array(nodes.count);
    /** `inlined` is the part of `self` that the Inlined switch would give to other symbols. */
    this.symbols = {
      self: bySymbol(),
      total: bySymbol(),
      samples: bySymbol(),
      inlined: bySymbol(),
    };
    for (let i = 0; i < cells.node.length; i++) {
      if (cells.event[i] !== event || cells.old[i] !== Number(old)) continue;
      const [time, length] = [cells.time[i], cells.length[i]];
      const starts = from <= time && time < to;
      // A wait gives the range its part, and counts as a sample where it starts.
      const part = length ? (Math.min(to, time + length) - Math.max(from, time)) / length : +starts;
      if (part <= 0) continue;
      if (chosen.size && !chosen.has(cells.thread[i])) continue;
      const node = nodeOf[cells.node[i]];
      const weight = (part * cells.weight[i]) / this.runs;
      const samples = starts ? cells.samples[i] : 0;
      this.#cells.push(i);
      this.#weights.push(weight);
      this.self[node] += weight;
      this.symbols.samples[nodes.symbol[node]] += samples;
      if (inInlined[cells.node[i]]) this.symbols.inlined[nodes.symbol[node]] += weight;
      this.samples += samples;
    }
    /** By node, with its descendants. */
    this.total = this.self.slice();
    for (let node = nodes.count - 1; node > 0; node--) {
      this.total[nodes.parent[node]] += this.total[node];
    }
    this.whole = this.total[0];
    this.#sumSymbols();
  }

  // A stack counts once towards a symbol's total, however the symbol recurses in it.
  #sumSymbols() {
    const { nodes } = this.#shape;
    const { self, total } = this.symbols;
    const countedUntil = new Int32Array(self.length);
    for (let node = 0; node < nodes.count; node++) {
      const symbol = nodes.symbol[node];
      self[symbol] += this.self[node];
      if (node < countedUntil[symbol]) continue;
      total[symbol] += this.total[node];
      countedUntil[symbol] = nodes.end[node];
    }
  }

  /**
   * The weight of the stacks in which each symbol calls one of these, or is called by one.
   * @param {Uint8Array} wanted by symbol
   * @param {"callers" | "callees"} direction
   */
  calls(wanted, direction) {
    const { nodes } = this.#shape;
    /** @type {Map<number, number>} */
    const weights = new Map();
    const countedUntil = new Int32Array(wanted.length);
    const upward = direction === "callers";
    for (let node = 1; node < nodes.count; node++) {
      const callee = nodes.symbol[node];
      const caller = nodes.symbol[nodes.parent[node]];
      const other = upward ? caller : callee;
      if (!wanted[upward ? callee : caller]) continue;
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
    return outermost(this.#shape.nodes, wanted).reduce((sum, node) => sum + this.total[node], 0);
  }

  /**
   * The weight on each source line of a symbol. `self` divides up the symbol's own weight, whatever
   * the switches count as that; `total` adds what the line calls.
   * @param {number} symbol
   * @param {number[]} places all of the symbol's
   */
  byLine(symbol, places) {
    const { sites, cells } = this.#profile;
    const { nodes, nodeOf } = this.#shape;
    const lines = new Map(places.map((place) => [place, { self: 0, total: 0, countedFor: 0 }]));
    const weights = new Float64Array(sites.place.length);
    const own = new Float64Array(sites.place.length);
    for (const [at, i] of this.#cells.entries()) {
      const weight = this.#weights[at];
      weights[cells.site[i]] += weight;
      if (nodes.symbol[nodeOf[cells.node[i]]] === symbol) own[cells.site[i]] += weight;
    }
    weights.forEach((weight, leaf) => {
      let self = own[leaf];
      for (let site = weight && leaf; site; site = sites.parent[site]) {
        const line = lines.get(sites.place[site]);
        if (!line || line.countedFor === leaf) continue;
        line.countedFor = leaf;
        line.total += weight;
        line.self += self;
        self = 0;
      }
    });
    return lines;
  }
}
