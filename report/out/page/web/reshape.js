// The call tree as the Inlined and Mine switches make it. It follows `oprep --inline` and `--mine`.
import { GROUP, WAIT } from "./palette.js";

/**
 * @typedef {object} Nodes A call tree in preorder, with node 0 as its root. A node's descendants
 *   are the nodes after it and before its `end`.
 * @property {number} count
 * @property {Int32Array} symbol
 * @property {Int32Array} parent
 * @property {Int32Array} end
 *
 * @typedef {object} Shape
 * @property {Nodes} nodes
 * @property {Int32Array} nodeOf where the samples of each recorded node go
 * @property {Uint8Array} inInlined by recorded node: whether Inlined would give it a deeper frame
 */

/** The flags of recorded nodes, as flame.h has them. */
const [FOREIGN, HOSTLESS, TRUNCATED, OF_TOOL, IN_RUNTIME] = [1, 2, 4, 8, 16];
const [ALLOCATOR, UNNAMED] = [32, 64];

/**
 * Flags the symbols that Mine hides.
 * @param {Profile} profile
 * @param {boolean} ofMemory whether allocators are among them
 */
export function foreignSymbols({ nodes, names }, ofMemory) {
  const foreign = new Uint8Array(names.length);
  nodes.flags.forEach((flags, node) => {
    if (flags & FOREIGN || (ofMemory && flags & ALLOCATOR)) foreign[nodes.symbol[node]] = 1;
  });
  return foreign;
}

/** A tree that grows in any order, as long as a parent comes before its children. */
class TreeBuilder {
  parent = [0];
  symbol = [0];
  /** @type {Map<number, number>} */
  #children = new Map();
  #symbols;

  /** @param {number} symbols how many there are */
  constructor(symbols) {
    this.#symbols = symbols;
  }

  /**
   * @param {number} parent
   * @param {number} symbol
   */
  child(parent, symbol) {
    const key = parent * this.#symbols + symbol;
    const known = this.#children.get(key);
    if (known) return known;
    this.#children.set(key, this.parent.length);
    this.symbol.push(symbol);
    return this.parent.push(parent) - 1;
  }

  /** The tree in preorder, and the number that each node has there. */
  finish() {
    const count = this.parent.length;
    const size = new Int32Array(count).fill(1);
    for (let node = count - 1; node > 0; node--) size[this.parent[node]] += size[node];
    const [number, next, symbol, parent, end] = Array.from("12345", () => new Int32Array(count));
    next[0] = 1;
    end[0] = count;
    for (let node = 1; node < count; node++) {
      const above = this.parent[node];
      const at = next[above];
      number[node] = at;
      next[above] += size[node];
      next[node] = at + 1;
      symbol[at] = this.symbol[node];
      parent[at] = number[above];
      end[at] = at + size[node];
    }
    return { nodes: { count, symbol, parent, end }, number };
  }
}

/**
 * As most_telling has it, for each node: the innermost of its stack that is no allocator, and if
 * possible has a name; or 0.
 * @param {Profile["nodes"]} nodes
 * @param {Profile["symbols"]} symbols
 */
function mostTelling({ parent, symbol, flags }, { kind, image }) {
  const telling = new Int32Array(symbol.length);
  /** The same, among the callers in its own image that have names. */
  const named = new Int32Array(symbol.length);
  for (let node = 1; node < symbol.length; node++) {
    const above = parent[node];
    if (kind[symbol[node]] === GROUP || flags[node] & TRUNCATED) continue;
    if (!(flags[node] & (ALLOCATOR | UNNAMED))) named[node] = node;
    else if (image[symbol[above]] === image[symbol[node]]) named[node] = named[above];
    telling[node] = flags[node] & ALLOCATOR ? telling[above] : named[node] || node;
  }
  return telling;
}

/**
 * The cost of a frame that is left out goes to the nearest caller that is left.
 * @param {Profile} profile
 * @param {boolean} inlines whether inlined functions have frames of their own
 * @param {boolean} mine whether other people's code is left out
 * @param {Uint8Array | null} spared by symbol: those that stay all the same
 * @param {boolean} ofMemory whether Mine leaves out allocators too
 * @returns {Shape}
 */
export function reshape({ nodes, symbols, names }, inlines, mine, spared, ofMemory) {
  const count = nodes.symbol.length;
  const inInlined = new Uint8Array(count);
  const tree = new TreeBuilder(symbols.kind.length);
  const kept = new Int32Array(count);
  const hasCode = new Uint8Array(count);
  const leaves = new Int32Array(count);
  /** The innermost symbol of each stack before anything is hidden. */
  const innermost = new Int32Array(count);
  /** Whether the function that holds this code is hidden, and nothing stands in for it yet. */
  const vacant = new Uint8Array(count);
  /** In a stack that so far shows only a tool's frames: what is above those, plus one. */
  const aboveTool = new Int32Array(count);
  const telling = mine && ofMemory ? mostTelling(nodes, symbols) : null;
  const isCut = new Uint8Array(count);
  const inRuntime = new Uint8Array(count);
  const runtime = names.indexOf("[runtime]");
  for (let node = 1; node < count; node++) {
    const symbol = nodes.symbol[node];
    const parent = nodes.parent[node];
    if (symbols.kind[symbol] >= WAIT) {
      kept[node] = leaves[node] = tree.child(leaves[parent], symbol);
      continue;
    }
    const merged = !inlines && symbols.inlined[symbol];
    const allocates = telling && nodes.flags[node] & (ALLOCATOR | UNNAMED);
    const ofTool = mine && !allocates && nodes.flags[node] & OF_TOOL;
    const foreign = allocates || (mine && nodes.flags[node] & FOREIGN);
    // The user's first frame displaces those of the tool that called it.
    const displaces = aboveTool[parent] && !ofTool && !foreign;
    const caller = displaces ? aboveTool[parent] - 1 : kept[parent];
    aboveTool[node] = displaces ? 0 : aboveTool[parent] || (ofTool ? caller + 1 : 0);
    const wanted = !foreign || ofTool || spared?.[symbol];
    const hostless = displaces || (mine && nodes.flags[node] & HOSTLESS) ? 1 : vacant[parent];
    const shown = wanted && (!merged || hostless);
    kept[node] = shown ? tree.child(caller, symbol) : caller;
    vacant[node] = shown ? 0 : merged ? hostless : 1;
    inInlined[node] = shown ? 0 : wanted ? 1 : inInlined[parent];
    innermost[node] = merged && !(nodes.flags[node] & HOSTLESS) ? innermost[parent] : symbol;
    // A stack with nothing left keeps its leaf, unless it is all a runtime's own work.
    const isCode = symbols.kind[symbol] !== GROUP && !(nodes.flags[node] & TRUNCATED);
    hasCode[node] = shown && isCode ? 1 : hasCode[parent];
    isCut[node] = nodes.flags[node] & TRUNCATED || isCut[parent];
    inRuntime[node] = nodes.flags[node] & IN_RUNTIME || inRuntime[parent];
    const last =
      mine && inRuntime[node] && !isCut[node] ? runtime : innermost[telling?.[node] || node];
    leaves[node] = isCode && !hasCode[node] ? tree.child(kept[node], last) : kept[node];
  }
  const { nodes: reshaped, number } = tree.finish();
  return { nodes: reshaped, nodeOf: leaves.map((node) => number[node]), inInlined };
}
