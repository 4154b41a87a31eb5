// What threads were doing at each pixel of a stretch of time.

import { WAIT } from "./palette.js";

/**
 * @typedef {[number, number]} Interval in ns
 * @typedef {Float64Array[]} Activity The weight at each pixel: of running, then of each kind of wait.
 */

/**
 * From the first sample, wait or span to the end of the last; with memory, all of its runs.
 * @param {Profile} profile
 * @returns {Interval}
 */
export function recordedTime({ cells, spans, memoryRuns }) {
  let [first, last] = [cells.time[0] ?? 0, 0];
  cells.time.forEach((time, i) => {
    last = Math.max(last, time + Math.max(1000, cells.length[i]));
  });
  for (const { time, length } of spans) {
    first = Math.min(first, time);
    last = Math.max(last, time + length);
  }
  for (const { from, to } of memoryRuns)
    [first, last] = [Math.min(first, from), Math.max(last, to)];
  return [first - (first % 1000), Math.ceil(Math.max(last, first + 1000) / 1000) * 1000];
}

/**
 * Shares out a weight evenly over an interval, which may be a mere point.
 * @param {Float64Array} pixels
 * @param {Interval} view
 * @param {Interval} interval
 * @param {number} weight
 */
function spread(pixels, [from, to], [start, end], weight) {
  const scale = pixels.length / (to - from);
  const [left, right] = [(start - from) * scale, (end - from) * scale];
  if (start === end && left >= 0 && left < pixels.length) pixels[Math.floor(left)] += weight;
  if (start === end) return;
  for (let x = Math.max(0, Math.floor(left)); x < Math.min(pixels.length, right); x++)
    pixels[x] += (weight * (Math.min(right, x + 1) - Math.max(left, x))) / (right - left);
}

/** The cells of one event, thread by thread. */
export class ThreadCells {
  #cells;
  #isTime;
  #states;
  /** @type {number[][]} In order of time. */
  byThread;
  /** @type {Interval[]} By thread. */
  #lives;
  /** Whether they fill the threads' lives, so that a thread that is not waiting is running. */
  #complete;

  /**
   * @param {Profile} profile
   * @param {number} event
   */
  constructor({ cells, threads, events, kinds }, event) {
    this.#states = 1 + kinds.length - WAIT;
    this.#cells = cells;
    this.#isTime = events[event]?.unit === "ns";
    this.byThread = threads.map(() => []);
    this.#lives = threads.map(() => [0, 0]);
    let weight = 0;
    cells.thread.forEach((thread, i) => {
      if (cells.event[i] !== event || !threads.length) return;
      const life = this.#lives[thread];
      if (this.byThread[thread].push(i) === 1) life[0] = cells.time[i];
      life[1] = Math.max(life[1], cells.time[i] + cells.length[i]);
      weight += cells.weight[i];
    });
    const lived = this.#lives.reduce((sum, [from, to]) => sum + to - from, 0);
    this.#complete = Boolean(events[event]?.wall) && weight >= 0.97 * lived;
  }

  /**
   * A sample of a clock stands for the time that led up to it.
   * @param {number} cell
   * @returns {Interval}
   */
  #interval(cell) {
    const { time, length, weight } = this.#cells;
    const before = this.#isTime && !length[cell] ? weight[cell] : 0;
    return [time[cell] - before, time[cell] + length[cell]];
  }

  /**
   * Waits are recorded exactly, and samples are not. So where it can be, running is worked out as
   * the time that the waits leave.
   * @param {number[]} threads
   * @param {Interval} view
   * @param {number} width
   * @returns {Activity}
   */
  activity(threads, view, width) {
    const { wait, weight } = this.#cells;
    const activity = Array.from({ length: this.#states }, () => new Float64Array(width));
    const [running, ...waiting] = activity;
    for (const thread of threads) {
      const life = this.#lives[thread];
      if (this.#complete) spread(running, view, life, life[1] - life[0]);
      for (const i of this.byThread[thread]) {
        if (wait[i] || !this.#complete)
          spread(activity[wait[i]], view, this.#interval(i), weight[i]);
      }
    }
    for (const pixels of this.#complete ? waiting : [])
      running.set(running.map((alive, x) => Math.max(0, alive - pixels[x])));
    return activity;
  }
}
