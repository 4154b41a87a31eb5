// What threads were doing at each pixel of a stretch of time.

/**
 * @import { Profile } from "./profile.js"
 *
 * @typedef {[number, number]} Interval in ns
 * @typedef {object} Activity Weight at each pixel.
 * @property {Float64Array} running
 * @property {Float64Array} runnable
 * @property {Float64Array} waiting
 */

/** In the column `wait` of cells: enum wait_kind plus one. */
const RUNNABLE = 2;

/**
 * From the first sample, wait or span to the end of the last.
 * @param {Profile} profile
 * @returns {Interval}
 */
export function recordedTime({ cells, spans }) {
  let [first, last] = [cells.time[0] ?? 0, 0];
  cells.time.forEach((time, i) => {
    last = Math.max(last, time + Math.max(1000, cells.length[i]));
  });
  for (const { time, length } of spans) {
    first = Math.min(first, time);
    last = Math.max(last, time + length);
  }
  return [first, Math.ceil(Math.max(last, first + 1000) / 1000) * 1000];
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
  constructor({ cells, threads, events }, event) {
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
    const [running, runnable, waiting] = Array.from("123", () => new Float64Array(width));
    for (const thread of threads) {
      const life = this.#lives[thread];
      if (this.#complete) spread(running, view, life, life[1] - life[0]);
      for (const i of this.byThread[thread]) {
        if (!wait[i] && this.#complete) continue;
        const pixels = !wait[i] ? running : wait[i] === RUNNABLE ? runnable : waiting;
        spread(pixels, view, this.#interval(i), weight[i]);
      }
    }
    if (this.#complete)
      running.set(running.map((alive, x) => Math.max(0, alive - runnable[x] - waiting[x])));
    return { running, runnable, waiting };
  }

  /**
   * The cell that a thread was in at each pixel, or -1.
   * @param {number} thread
   * @param {Interval} view
   * @param {number} width
   */
  cellAtEachPixel(thread, [from, to], width) {
    const { wait, length, weight } = this.#cells;
    const found = new Int32Array(width).fill(-1);
    const pixel = (/** @type {number} */ time) =>
      Math.max(0, Math.round(((time - from) * width) / (to - from)));
    let busyUntil = 0;
    let lastSample = 0;
    for (const i of this.byThread[thread] ?? []) {
      let [start, end] = this.#interval(i);
      if (length[i] && this.#isTime) {
        // The sums of one step of time follow each other in it.
        start = Math.max(start, busyUntil);
        end = busyUntil = start + Math.min(length[i], weight[i]);
      } else if (start < end) {
        // A thread that was interrupted took longer over its sample.
        start = this.#complete ? lastSample : Math.max(start, lastSample);
        start = Math.max(start, this.#lives[thread][0]);
        lastSample = end;
      }
      if (end < from || start >= to) continue;
      const last = Math.min(width, start === end ? pixel(end) + 1 : pixel(end));
      for (let x = pixel(start); x < last; x++) if (found[x] < 0 || wait[i]) found[x] = i;
    }
    return found;
  }
}
