// Replays the changes of memory, for its curves and for the five events. It follows
// report/model/memory.c, so that the page has the numbers of the text reports.

/**
 * @typedef {object} MemoryRun
 * @property {number} from the time that the page holds of it, in ns
 * @property {number} to
 * @property {number} ended when the run itself ended
 * @property {number} stepNs within which changes were merged; 0 if all are exact
 * @property {number} changes how many rows it has, after those of the runs before it
 * @property {boolean[]} has by track
 *
 * @typedef {{track: number, measure: "peak" | "end" | "allocated"}} MemoryEvent
 *
 * @typedef {object} Point Totals that hold from its time until the next point.
 * @property {number} time
 * @property {number[]} bytes by track
 * @property {number} unexplained what the resident samples leave of the RSS
 *
 * @typedef {MemoryRun & {first: number, end: number, curve: Point[]}} RunReading
 */

/** Of enum memory_track and enum change_kind. */
export const [HEAP, RESIDENT, RSS] = [0, 1, 2];
const [LIVE, LEFT, ALLOCATED] = [0, 1, 2];

/**
 * @param {Point} point
 * @param {number} track
 */
export function heightOf({ bytes, unexplained }, track) {
  return bytes[track] + (track === RESIDENT ? unexplained : 0);
}

/**
 * @param {Point} a
 * @param {Point} b
 * @param {number} track
 */
function isHigher(a, b, track) {
  return (heightOf(a, track) - heightOf(b, track) || a.bytes[track] - b.bytes[track]) > 0;
}

/**
 * The first of the highest; undefined if there are none.
 * @param {Point[]} points
 * @param {number} track
 */
function highestOf(points, track) {
  return points.reduce((best, point) => (isHigher(point, best, track) ? point : best), points[0]);
}

/**
 * Flags the holdings of the chosen threads and spans. The RSS is only of whole processes.
 * @param {Profile} profile
 * @param {number[]} threads
 * @param {Uint8Array | null} inSpan
 */
function pickHoldings({ cells, holdings: { cell, track, holder } }, threads, inSpan) {
  const chosen = new Set(threads);
  const picked = cell.map((row) =>
    Number((!chosen.size || chosen.has(cells.thread[row])) && (!inSpan || inSpan[cells.span[row]])),
  );
  const inPart = new Set(holder.filter((_, i) => !picked[i]));
  return picked.map((flag, i) =>
    track[i] === RSS && (inSpan || inPart.has(holder[i])) ? 0 : flag,
  );
}

/** The memory of some threads and spans, within a stretch of time. */
export class MemoryReading {
  #profile;
  #picked;
  /** @type {RunReading[]} */
  #runs = [];

  /**
   * @param {Profile} profile
   * @param {Pick<Choice, "threads" | "range">} choice
   * @param {Uint8Array | null} inSpan
   */
  constructor(profile, { threads, range }, inSpan) {
    this.#profile = profile;
    this.#picked = pickHoldings(profile, threads, inSpan);
    let end = 0;
    for (const run of profile.memoryRuns) {
      const [from, to] = range ?? [0, Infinity];
      const first = end;
      end += run.changes;
      const within = {
        ...run,
        first,
        end,
        from: Math.max(from, run.from),
        to: Math.min(to, run.to),
      };
      if (within.from < within.to) this.#runs.push({ ...within, curve: this.#trace(within) });
    }
  }

  /** @param {Omit<RunReading, "curve">} run */
  #trace({ first, end, from, to }) {
    const { changes, holdings } = this.#profile;
    /** By holder: its RSS, less its resident samples. */
    const beyond = new Float64Array(holdings.holder.length);
    let point = { time: from, bytes: [0, 0, 0], unexplained: 0 };
    const curve = [point];
    for (let i = first; i < end && changes.time[i] < to; i++) {
      const [site, bytes] = [changes.site[i], changes.bytes[i]];
      if (changes.kind[i] !== LIVE || !this.#picked[site]) continue;
      if (changes.time[i] > point.time) {
        point = { time: changes.time[i], bytes: [...point.bytes], unexplained: point.unexplained };
        curve.push(point);
      }
      const [track, holder] = [holdings.track[site], holdings.holder[site]];
      point.bytes[track] += bytes;
      if (track === HEAP) continue;
      point.unexplained -= Math.max(0, beyond[holder]);
      beyond[holder] += track === RSS ? bytes : -bytes;
      point.unexplained += Math.max(0, beyond[holder]);
    }
    return curve;
  }

  /** @param {number} track */
  #runsWith(track) {
    return this.#runs.filter(({ has }) => has[track]);
  }

  /** @param {number} track */
  peak(track) {
    const peaks = this.#runsWith(track).map(({ curve }) => highestOf(curve, track));
    return /** @type {Point | undefined} */ (highestOf(peaks, track));
  }

  /**
   * The highest point in each of so many columns, at a time within its column. Where changes were
   * merged, only a point's own time is known to be right, so it keeps that.
   * @param {number} track
   * @param {Interval} view
   * @param {number} width
   * @returns {(Point | undefined)[]}
   */
  columns(track, [from, to], width) {
    const startOf = (/** @type {number} */ x) =>
      Math.ceil((from + ((to - from) * x) / width) / 1000) * 1000;
    /** @type {Point[][]} */
    const found = Array.from({ length: width }, () => []);
    for (const run of this.#runsWith(track)) {
      let at = 0;
      found.forEach((points, x) => {
        const [start, end] = [x ? startOf(x) : from, startOf(x + 1)];
        if (end <= run.from || start >= run.to) return;
        while (run.curve[at + 1]?.time <= start) at++;
        const held = run.curve[at];
        points.push(run.stepNs ? held : { ...held, time: Math.max(start, held.time) });
        while (run.curve[at + 1]?.time < end) points.push(run.curve[++at]);
      });
    }
    return found.map((points) => highestOf(points, track));
  }

  /**
   * Which changes add up to the event.
   * @param {RunReading} run
   * @param {MemoryEvent} event
   * @returns {(kind: number, time: number) => boolean}
   */
  static #counts({ from, to, ended, curve }, { track, measure }) {
    if (measure === "allocated") return (kind, time) => kind === ALLOCATED && time >= from;
    const last = measure === "peak" ? highestOf(curve, track).time : to;
    const withLeft = measure === "end" && to >= ended;
    return (kind, time) =>
      kind === LIVE ? time <= last : withLeft && kind === LEFT && time >= from;
  }

  /**
   * @param {RunReading} run
   * @param {MemoryEvent} event
   */
  #measure(run, event) {
    const { changes, holdings } = this.#profile;
    const counts = MemoryReading.#counts(run, event);
    const [bytes, samples, sampled] = [0, 1, 2].map(() => new Float64Array(holdings.cell.length));
    for (let i = run.first; i < run.end && changes.time[i] < run.to; i++) {
      const site = changes.site[i];
      const track = holdings.track[site];
      if (Math.min(track, RESIDENT) !== event.track || !this.#picked[site]) continue;
      if (!counts(changes.kind[i], changes.time[i])) continue;
      bytes[site] += changes.bytes[i];
      samples[site] += changes.samples[i];
      if (track === RESIDENT) sampled[holdings.holder[site]] += changes.bytes[i];
    }
    /** @type {Part[]} */
    const parts = [];
    let whole = 0;
    bytes.forEach((held, site) => {
      const isRss = holdings.track[site] === RSS;
      const explained = isRss ? Math.min(sampled[holdings.holder[site]], held) : 0;
      sampled[holdings.holder[site]] -= explained;
      const [cell, total] = [holdings.cell[site], held - explained];
      whole += total;
      if (total && holdings.shown[site])
        parts.push({ cell, samples: isRss ? 1 : samples[site], total, count: 0, longest: 0 });
    });
    return { parts, whole };
  }

  /**
   * What runs allocated adds up. A peak or an end is that of the run where it is highest.
   * @param {MemoryEvent} event
   */
  parts(event) {
    const all = this.#runsWith(event.track).map((run) => this.#measure(run, event));
    if (event.measure === "allocated") return all.flatMap(({ parts }) => parts);
    return all.sort((a, b) => b.whole - a.whole)[0]?.parts ?? [];
  }
}

/**
 * For each lane, the most that its threads held in each pixel, or what they allocated there.
 * @param {Profile} profile
 * @param {MemoryEvent} event
 * @param {number[][]} lanes the threads of each
 * @param {Interval} view
 * @param {number} width
 * @returns {Activity[]}
 */
export function memoryActivities(profile, { track, measure }, lanes, [from, to], width) {
  const { changes, holdings, cells, memoryRuns } = profile;
  const laneOf = new Map(lanes.flatMap((threads, i) => threads.map((thread) => [thread, i])));
  const pixels = lanes.map(() => new Float64Array(width));
  const pixel = (/** @type {number} */ time) => Math.floor(((time - from) * width) / (to - from));
  let i = 0;
  for (const run of memoryRuns) {
    const states = lanes.map(() => ({ held: 0, since: 0 }));
    const holdUntil = (/** @type {number} */ lane, /** @type {number} */ time) => {
      const { held, since } = states[lane];
      const last = time > since ? Math.min(width - 1, pixel(time - 1)) : -1;
      for (let x = Math.max(0, pixel(since)); x <= last; x++)
        pixels[lane][x] = Math.max(pixels[lane][x], held);
      states[lane].since = time;
    };
    for (const end = i + run.changes; i < end; i++) {
      const [site, time, bytes] = [changes.site[i], changes.time[i], changes.bytes[i]];
      const lane = laneOf.get(cells.thread[holdings.cell[site]]);
      if (lane === undefined || holdings.track[site] !== track) continue;
      if (measure === "allocated") {
        if (changes.kind[i] === ALLOCATED && from <= time && time < to)
          pixels[lane][pixel(time)] += bytes;
      } else if (changes.kind[i] === LIVE) {
        holdUntil(lane, time);
        states[lane].held += bytes;
      }
    }
    for (const lane of lanes.keys()) holdUntil(lane, run.to);
  }
  return pixels.map((bytes) => [bytes]);
}
