// The profile as it is when inlined code counts as part of the function that it was inlined into.
import { INLINED } from "./palette.js";
import { linkNodes } from "./profile.js";

/** @import { Profile } from "./profile.js" */

/**
 * @param {Profile} profile
 * @returns {Profile}
 */
export function withoutInlines(profile) {
  const { nodes, symbols, names, cells } = profile;
  const merged = new Int32Array(nodes.count);
  /** @type {number[]} */
  const climbs = [];
  /** @type {number[]} */
  const symbol = [];
  // Each entry is the nodes that become one.
  const pending = [{ members: [0], depth: 0 }];
  let lastDepth = -1;
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { members, depth } = next;
    /** @type {Map<number, number[]>} */
    const children = new Map();
    for (const member of members) {
      merged[member] = symbol.length;
      for (let node = member + 1; node < nodes.end[member]; ) {
        const name = nodes.symbol[node];
        if (symbols.kind[name] === INLINED) {
          merged[node++] = symbol.length;
          continue;
        }
        if (!children.get(name)?.push(node)) children.set(name, [node]);
        node = nodes.end[node];
      }
    }
    climbs.push(lastDepth + 1 - depth);
    symbol.push(nodes.symbol[members[0]]);
    lastDepth = depth;
    for (const [, group] of [...children].sort(([a], [b]) => (names[a] < names[b] ? 1 : -1))) {
      pending.push({ members: group, depth: depth + 1 });
    }
  }
  return {
    ...profile,
    nodes: linkNodes(Int32Array.from(climbs), Int32Array.from(symbol)),
    cells: { ...cells, node: cells.node.map((node) => merged[node]) },
  };
}
