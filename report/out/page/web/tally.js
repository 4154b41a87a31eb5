// Sums of the samples that the event picker and the timeline let through.

/**
 * @typedef {object} Part What is let through of one cell.
 * @property {number} cell
 * @property {number} samples
 * @property {number} total its weight
 * @property {number} count of its waits
 * @property {number} longest of its waits
 */

/**
 * As timed_clip does, a range cuts a cell in proportion, but no count of it to less than one.
 * @param {Profile} profile
 * @param {Pick<Choice, "event" | "threads" | "range">} choice
 * @param {Uint8Array | null} inSpan by span: only these count
 */
export function pickParts({ cells }, { event, threads, range }, inSpan) {
  const [from, to] = range ?? [0, Infinity];
  const chosen = new Set(threads);
  /** @type {Part[]} */
  const parts = [];
  for (let cell = 0; cell < cells.node.length; cell++) {
    if (cells.event[cell] !== event || (inSpan && !inSpan[cells.span[cell]])) continue;
    const [time, length] = [cells.time[cell], cells.length[cell] || 1];
    const inside = Math.min(to, time + length) - Math.max(from, time);
    if (inside <= 0 || (chosen.size && !chosen.has(cells.thread[cell]))) continue;
    const total = Math.round(cells.weight[cell] * (inside / length));
    const samples =
      cells.samples[cell] && (Math.round((cells.samples[cell] * inside) / length) || 1);
    const count = cells.waits[cell] && (Math.round((cells.waits[cell] * inside) / length) || 1);
    parts.push({ cell, samples, total, count, longest: Math.min(cells.longest[cell], total) });
  }
  return parts;
}

/**
 * Whether they are of both threads that only idled and others.
 * @param {Profile} profile
 * @param {Part[]} parts
 */
export function hasIdle({ cells: { idle } }, parts) {
  return parts.some(({ cell }) => idle[cell]) && parts.some(({ cell }) => !idle[cell]);
}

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
  #parts;
  samples = 0;

  /**
   * In a comparison, weights are per run.
   * @param {Profile} profile
   * @param {Shape} shape
   * @param {Part[]} parts
   * @param {number} runs
   */
  constructor(profile, shape, parts, runs = 1) {
    const { cells } = profile;
    const { nodes, nodeOf, inInlined } = shape;
    const bySymbol = () => new Float64Array(profile.names.length);
    this.#profile = profile;
    this.#shape = shape;
    this.#parts = parts;
    this.runs = runs;
    /** By node. */
    this.self = new Float64Array(nodes.count);
    /** `inlined` is the part of `self` that the Inlined switch would give to other symbols. */
    this.symbols = {
      self: bySymbol(),
      total: bySymbol(),
      samples: bySymbol(),
      inlined: bySymbol(),
    };
    for (const { cell, samples, total } of parts) {
      const node = nodeOf[cells.node[cell]];
      const weight = total / runs;
      this.self[node] += weight;
      this.symbols.samples[nodes.symbol[node]] += samples;
      if (inInlined[cells.node[cell]]) this.symbols.inlined[nodes.symbol[node]] += weight;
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
    for (const { cell, total } of this.#parts) {
      const [site, weight] = [cells.site[cell], total / this.runs];
      weights[site] += weight;
      if (nodes.symbol[nodeOf[cells.node[cell]]] === symbol) own[site] += weight;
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
