// The boxes of a flame chart: one thread's stacks in order of time.
import { newFrame } from "./frames.js";
import { isReady, KERNEL, WAIT } from "./palette.js";

/**
 * The frames that a thread was in from one stack to the next: those that both have. Between two
 * waits it left the kernel, and unless it was preempted the libraries too.
 * @param {State} state
 * @param {number} before
 * @param {number} after
 */
function sharedNode({ profile, shape: { nodes }, foreign }, before, after) {
  const kind = (/** @type {number} */ node) => profile.symbols.kind[nodes.symbol[node]];
  let node = before;
  while (node > after || after >= nodes.end[node]) node = nodes.parent[node];
  if (kind(before) < WAIT || kind(after) < WAIT) return node;
  const returned = !isReady(kind(before)) && !isReady(kind(after));
  while (kind(node) >= WAIT || kind(node) === KERNEL || (returned && foreign[nodes.symbol[node]]))
    node = nodes.parent[node];
  return node;
}

/**
 * The node that the thread was in at each pixel, or 0. A sample of a clock stands for the time that
 * led up to it, but for none before the thread's last wait ended.
 * @param {State} state
 * @param {number} width
 */
function nodeAtEachPixel(state, width) {
  const { profile, shape, choice, event, inSpan, chartThread, view } = state;
  const { cells } = profile;
  const found = new Int32Array(width);
  const pixel = (/** @type {number} */ time) =>
    Math.max(0, Math.round(((time - view[0]) * width) / (view[1] - view[0])));
  let [waitedUntil, drawnUntil, last] = [0, 0, 0];
  cells.thread.forEach((thread, i) => {
    if (thread !== chartThread) return;
    const [time, length, weight] = [cells.time[i], cells.length[i], cells.weight[i]];
    if (cells.wait[i]) waitedUntil = Math.max(waitedUntil, time + length);
    if (cells.event[i] !== choice.event) return;
    const node = !inSpan || inSpan[cells.span[i]] ? shape.nodeOf[cells.node[i]] : 0;
    if (event.unit !== "ns") {
      if (time >= view[0]) found.fill(node, pixel(time), pixel(time) + 1);
      return;
    }
    // What was merged in one step of time is drawn one after the other.
    const start = Math.max(drawnUntil, length ? time : Math.max(waitedUntil, time - weight));
    const end = length ? start + Math.min(length, weight) : time;
    // Samples come a little late, and none may fall in the moments before a wait.
    const ranOn =
      event.wall || (!length && waitedUntil <= drawnUntil && start - drawnUntil < weight);
    if (ranOn) found.fill(sharedNode(state, last, node), pixel(drawnUntil), pixel(start));
    found.fill(node, pixel(start), pixel(end));
    [drawnUntil, last] = [Math.max(start, end), node];
  });
  return found;
}

/**
 * @param {State} state
 * @param {number} width
 * @returns {Box[][]}
 */
export function chartRows(state, width) {
  const { shape, view } = state;
  const { nodes } = shape;
  const timeAt = (/** @type {number} */ x) =>
    Math.round(view[0] + (x * (view[1] - view[0])) / width);
  /** @type {Box[][]} */
  const rows = [[{ frame: { ...newFrame(0, null), interval: view }, x: 0, width }]];
  nodeAtEachPixel(state, width).forEach((leaf, x) => {
    const path = [];
    for (let node = leaf; node; node = nodes.parent[node]) path.push(node);
    let parent = rows[0][0].frame;
    for (const node of path.reverse()) {
      rows[parent.depth + 1] ??= [];
      const row = rows[parent.depth + 1];
      const last = row[row.length - 1];
      if (last?.frame.nodes[0] !== node || last.x + last.width < x)
        row.push({ frame: newFrame(nodes.symbol[node], parent, [node]), x, width: 0 });
      const box = row[row.length - 1];
      box.width++;
      box.frame.interval = [timeAt(box.x), timeAt(x + 1)];
      parent = box.frame;
    }
  });
  return rows;
}
