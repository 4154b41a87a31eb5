// The boxes of a flame graph, top-down or inverted. Only those wide enough to see are ever made.
import { MATCHES, NONE } from "./state.js";
import { outermost } from "./tally.js";

/**
 * @typedef {object} Frame
 * @property {number} symbol
 * @property {Frame | null} parent
 * @property {number} depth
 * @property {number} weight
 * @property {number} oldWeight in a comparison
 * @property {number[]} nodes the places in the call tree that it merges
 * @property {number[]} starts when inverted, the node that each of those was reached from
 * @property {[number, number]} [interval] in a flame chart, its time in ns
 * @property {string} [label] in place of its symbol's name
 * @property {Frame[]} [children] once asked for
 *
 * @typedef {{frame: Frame, x: number, width: number}} Box
 */

const NARROWEST_BOX = 0.4;

/**
 * @param {number} symbol
 * @param {Frame | null} parent
 * @param {number[]} nodes
 * @returns {Frame}
 */
export function newFrame(symbol, parent, nodes = []) {
  const depth = parent ? parent.depth + 1 : 0;
  return { symbol, parent, depth, weight: 0, oldWeight: 0, nodes, starts: [] };
}

export class FrameTree {
  #names;
  #nodes;
  #sums;
  #choice;
  #byName;
  /** The nodes that the graph starts from; null for the whole profile. */
  #starts;
  /** @type {"self" | "total"} What a node that is started from brings with it. */
  #amount;

  /** @param {State} state */
  constructor(state) {
    const { profile, shape, sums, choice, root } = state;
    this.#names = profile.names;
    this.#nodes = shape.nodes;
    this.#sums = { tally: state.drawn, old: sums.old };
    this.#choice = choice;
    this.#starts = root === NONE ? null : outermost(shape.nodes, state.mask(root));
    this.#amount = choice.inverted && !this.#starts ? "self" : "total";
    // Without stacks there is no shape to recognise from one profile to the next.
    this.#byName = !choice.inverted && profile.events.some(({ stacks }) => stacks);
    this.root = newFrame(0, null, [0]);
    // The matches are one frame, so that a caller of several of them is one too.
    if (root === MATCHES && choice.inverted && this.#starts) {
      this.root.nodes = this.root.starts = this.#starts;
      this.root.label = `What matches “${choice.search.trim()}”`;
    }
    for (const node of this.#starts ?? [0]) {
      this.root.weight += state.drawn.total[node];
      this.root.oldWeight += sums.old?.total[node] ?? 0;
    }
  }

  /** @param {Frame} frame */
  size(frame) {
    return this.#choice.oldWidths ? frame.oldWeight : frame.weight;
  }

  /**
   * The weight of the samples that fell in the frame itself. Inverted frames have none to tell.
   * @param {Frame} frame
   */
  own(frame) {
    const { self } = this.#sums.tally;
    return this.#choice.inverted ? 0 : frame.nodes.reduce((sum, node) => sum + self[node], 0);
  }

  /**
   * Visits the nodes that the frame's children merge.
   * @param {Frame} frame
   * @param {(node: number, start: number) => void} visit
   */
  #eachBelow(frame, visit) {
    const { parent, end, count } = this.#nodes;
    const atRoot = !frame.parent && !frame.label;
    if (atRoot && this.#starts) {
      for (const node of this.#starts) visit(node, node);
    } else if (!this.#choice.inverted) {
      for (const above of frame.nodes) {
        for (let node = above + 1; node < end[above]; node = end[node]) visit(node, node);
      }
    } else if (atRoot) {
      for (let node = 1; node < count; node++) visit(node, node);
    } else {
      frame.nodes.forEach((node, i) => {
        if (parent[node]) visit(parent[node], frame.starts[i]);
      });
    }
  }

  /** @param {Frame} frame */
  children(frame) {
    if (frame.children) return frame.children;
    const weights = this.#sums.tally[this.#amount];
    const oldWeights = this.#sums.old?.[this.#amount];
    /** @type {Map<number, Frame>} */
    const children = new Map();
    this.#eachBelow(frame, (node, start) => {
      if (!weights[start] && !oldWeights?.[start]) return;
      const symbol = this.#nodes.symbol[node];
      const child = children.get(symbol) ?? newFrame(symbol, frame);
      children.set(symbol, child);
      child.nodes.push(node);
      child.starts.push(start);
      child.weight += weights[start];
      child.oldWeight += oldWeights?.[start] ?? 0;
    });
    const names = this.#names;
    frame.children = [...children.values()]
      .filter((child) => this.size(child))
      .sort((a, b) => {
        if (!this.#byName) return this.size(b) - this.size(a);
        return names[a.symbol] < names[b.symbol] ? -1 : 1;
      });
    return frame.children;
  }

  /**
   * The frame at the end of a path, or as near to it as there is. A switch may have taken frames out
   * of the path, or put inlined ones into it.
   * @param {number[]} symbols
   * @param {(symbol: number) => boolean} added whether a frame may have been put in
   */
  find(symbols, added) {
    let frame = this.root;
    for (const symbol of symbols) {
      const candidates = [...this.children(frame)];
      for (const candidate of candidates) {
        if (candidate.symbol === symbol) {
          frame = candidate;
          break;
        }
        if (added(candidate.symbol))
          for (const child of this.children(candidate)) candidates.push(child);
      }
    }
    return frame;
  }

  /**
   * Rows of boxes, with `zoomed` and its ancestors at full width.
   * @param {Frame} zoomed
   * @param {number} width
   */
  layOut(zoomed, width) {
    /** @type {Box[][]} */
    const rows = pathTo(zoomed).map((frame) => [{ frame, x: 0, width }]);
    const scale = width / this.size(zoomed);
    for (;;) {
      const row = [];
      for (const parent of rows[rows.length - 1]) {
        let x = parent.x;
        for (const frame of this.children(parent.frame)) {
          const box = { frame, x, width: this.size(frame) * scale };
          if (box.width >= NARROWEST_BOX) row.push(box);
          x += box.width;
        }
      }
      if (!row.length) return rows;
      rows.push(row);
    }
  }
}

/**
 * From the root down to the frame.
 * @param {Frame} frame
 */
function pathTo(frame) {
  const path = [frame];
  for (let above = frame.parent; above; above = above.parent) path.push(above);
  return path.reverse();
}

/**
 * The symbols on the way to a frame, without the root's.
 * @param {Frame} frame
 */
export function symbolsTo(frame) {
  return pathTo(frame)
    .slice(1)
    .map(({ symbol }) => symbol);
}
