// The boxes of a flame graph, top-down or inverted. Only those wide enough to see are ever made.

/**
 * @import { Profile } from "./profile.js"
 * @import { Tally } from "./tally.js"
 *
 * @typedef {object} Frame
 * @property {number} symbol
 * @property {Frame | null} parent
 * @property {number} depth
 * @property {number} weight
 * @property {number} oldWeight in a comparison
 * @property {number[]} nodes where it is in the call tree: one place, unless inverted
 * @property {number[]} leaves when inverted, the node that each of those was reached from
 * @property {Frame[]} [children] once asked for
 *
 * @typedef {{frame: Frame, x: number, width: number}} Box
 */

const NARROWEST_BOX = 0.4;

/**
 * @param {number} symbol
 * @param {Frame | null} parent
 * @returns {Frame}
 */
function newFrame(symbol, parent) {
  const depth = parent ? parent.depth + 1 : 0;
  return { symbol, parent, depth, weight: 0, oldWeight: 0, nodes: [], leaves: [] };
}

export class FrameTree {
  #profile;
  #tally;
  #old;
  #flat;

  /**
   * @param {Profile} profile
   * @param {Tally} tally
   * @param {Tally | null} old
   * @param {{inverted: boolean, oldWidths: boolean}} shape
   */
  constructor(profile, tally, old, { inverted, oldWidths }) {
    this.#profile = profile;
    this.#tally = tally;
    this.#old = old;
    this.#flat = !profile.events.some(({ stacks }) => stacks);
    this.inverted = inverted;
    this.oldWidths = oldWidths;
    this.root = newFrame(profile.nodes.symbol[0], null);
    this.root.nodes.push(0);
    this.root.weight = tally.whole;
    this.root.oldWeight = old?.whole ?? 0;
  }

  /** @param {Frame} frame */
  size(frame) {
    return this.oldWidths ? frame.oldWeight : frame.weight;
  }

  /**
   * The weight of the samples that fell in the frame itself. Inverted frames have none to tell.
   * @param {Frame} frame
   */
  own(frame) {
    return this.inverted ? 0 : this.#tally.self[frame.nodes[0]];
  }

  /** @param {Frame} frame */
  children(frame) {
    frame.children ??= this.inverted ? this.#callers(frame) : this.#callees(frame);
    return frame.children;
  }

  /** @param {Frame} frame */
  #callees(frame) {
    const { symbol, end } = this.#profile.nodes;
    const [parent] = frame.nodes;
    const children = [];
    for (let node = parent + 1; node < end[parent]; node = end[node]) {
      const child = newFrame(symbol[node], frame);
      child.nodes = [node];
      child.weight = this.#tally.total[node];
      child.oldWeight = this.#old?.total[node] ?? 0;
      if (this.size(child)) children.push(child);
    }
    // Without stacks there is no shape to recognise from one profile to the next.
    return this.#flat ? children.sort((a, b) => this.size(b) - this.size(a)) : children;
  }

  /** @param {Frame} frame */
  #callers(frame) {
    const { nodes } = this.#profile;
    /** @type {Map<number, Frame>} */
    const children = new Map();
    /** @type {(node: number, leaf: number) => void} */
    const add = (node, leaf) => {
      const child = children.get(nodes.symbol[node]) ?? newFrame(nodes.symbol[node], frame);
      if (!child.nodes.length) children.set(child.symbol, child);
      child.nodes.push(node);
      child.leaves.push(leaf);
      child.weight += this.#tally.self[leaf];
      child.oldWeight += this.#old?.self[leaf] ?? 0;
    };
    if (frame.parent) {
      frame.nodes.forEach((node, i) => {
        if (nodes.parent[node]) add(nodes.parent[node], frame.leaves[i]);
      });
    } else {
      for (let node = 1; node < nodes.count; node++) {
        if (this.#tally.self[node] || this.#old?.self[node]) add(node, node);
      }
    }
    return [...children.values()]
      .filter((child) => this.size(child))
      .sort((a, b) => this.size(b) - this.size(a));
  }

  /**
   * The frame with the same path as one of another tree, or else its nearest ancestor.
   * @param {Frame} stranger
   */
  counterpart(stranger) {
    let frame = this.root;
    for (const { symbol } of pathTo(stranger).slice(1)) {
      const child = this.children(frame).find((candidate) => candidate.symbol === symbol);
      if (!child) break;
      frame = child;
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
