// The boxes of a flame chart: one thread's stacks in order of time.
import { newFrame } from "./frames.js";

/**
 * @import { Box } from "./frames.js"
 * @import { State } from "./state.js"
 */

/**
 * @param {State} state
 * @param {number} width
 * @returns {Box[][]}
 */
export function chartRows({ profile, shape, view, chartThread, threadCells }, width) {
  const { nodes, nodeOf } = shape;
  const timeAt = (/** @type {number} */ x) =>
    Math.round(view[0] + (x * (view[1] - view[0])) / width);
  /** @type {Box[][]} */
  const rows = [[{ frame: { ...newFrame(0, null), interval: view }, x: 0, width }]];
  threadCells.cellAtEachPixel(chartThread, view, width).forEach((cell, x) => {
    const path = [];
    for (
      let node = cell < 0 ? 0 : nodeOf[profile.cells.node[cell]];
      node;
      node = nodes.parent[node]
    )
      path.push(node);
    let parent = rows[0][0].frame;
    for (const node of path.reverse()) {
      rows[parent.depth + 1] ??= [];
      const row = rows[parent.depth + 1];
      const last = row[row.length - 1];
      if (last?.frame.nodes[0] !== node || last.x + last.width < x)
        row.push({
          frame: { ...newFrame(nodes.symbol[node], parent), nodes: [node] },
          x,
          width: 0,
        });
      const box = row[row.length - 1];
      box.width++;
      box.frame.interval = [timeAt(box.x), timeAt(x + 1)];
      parent = box.frame;
    }
  });
  return rows;
}
