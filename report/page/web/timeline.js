// A lane of activity for each thread. Its selection of threads and time filters the other panels.
import { blankCanvas, byId, clamp, inputById, make } from "./dom.js";
import { counted, percent } from "./format.js";
import { kindColour } from "./palette.js";

/**
 * @import { State } from "./state.js"
 *
 * @typedef {object} Lane
 * @property {number[]} threads
 * @property {Float64Array} weights by bucket
 * @property {HTMLButtonElement} button
 * @property {HTMLCanvasElement} canvas
 */

/** The last of these lanes stands for all the lighter threads. */
const MOST_LANES = 100;
const LANE_HEIGHT = 20;

export class TimelinePanel {
  #state;
  /** @type {Lane[]} */
  #lanes = [];
  #event = -1;
  #first;
  #end;
  #peak = 0;

  /** @param {State} state */
  constructor(state) {
    const { bucket } = state.profile.cells;
    this.#state = state;
    this.#first = bucket.reduce((a, b) => Math.min(a, b), bucket[0]);
    this.#end = bucket.reduce((a, b) => Math.max(a, b), 0) + 1;
    this.#drawAxis();
    state.watch(["filter", "theme"], () => {
      if (this.#event !== state.filter.event) this.#makeLanes();
      this.#draw(state.filter.range);
    });
    addEventListener("resize", () => this.#draw(state.filter.range));
    byId("select-all").addEventListener("click", () =>
      state.narrow({ range: null, threads: new Set() }),
    );
    for (const id of ["from", "to"]) byId(id).addEventListener("change", () => this.#readRange());
  }

  /** @param {number} bucket */
  #seconds(bucket) {
    return (bucket * this.#state.profile.bucketNs) / 1e9;
  }

  #drawAxis() {
    const timed = this.#end - this.#first > 1;
    byId("range").hidden = byId("axis").hidden = !timed;
    if (!timed) return;
    const [from, to] = [this.#seconds(this.#first), this.#seconds(this.#end)];
    const power = 10 ** Math.floor(Math.log10((to - from) / 10));
    const step = power * ([1, 2, 5].find((factor) => factor * power * 10 >= to - from) ?? 10);
    const ticks = make("div");
    for (let i = Math.ceil(from / step); i * step < to - step / 2; i++) {
      const tick = make("span", "", `${Number((i * step).toPrecision(9))} s`);
      tick.style.left = `${(100 * (i * step - from)) / (to - from)}%`;
      ticks.append(tick);
    }
    byId("axis").replaceChildren(ticks);
  }

  #makeLanes() {
    const { cells, threads } = this.#state.profile;
    const event = this.#state.filter.event;
    const totals = new Float64Array(threads.length);
    cells.thread.forEach((thread, i) => {
      if (cells.event[i] === event) totals[thread] += cells.weight[i];
    });
    const whole = totals.reduce((a, b) => a + b, 0);
    const busy = [...totals.keys()].filter((i) => totals[i]).sort((a, b) => totals[b] - totals[a]);
    const groups = busy.slice(0, MOST_LANES - 1).map((thread) => [thread]);
    if (busy.length >= MOST_LANES) groups.push(busy.slice(MOST_LANES - 1));
    this.#lanes = groups.map((group) =>
      this.#makeLane(
        group,
        percent(
          group.reduce((sum, i) => sum + totals[i], 0),
          whole,
        ),
      ),
    );
    const laneOf = new Map(this.#lanes.flatMap((lane) => lane.threads.map((i) => [i, lane])));
    cells.thread.forEach((thread, i) => {
      const lane = cells.event[i] === event && laneOf.get(thread);
      if (lane) lane.weights[cells.bucket[i] - this.#first] += cells.weight[i];
    });
    this.#peak = Math.max(
      0,
      ...this.#lanes.map((lane) => Math.max(...lane.weights) / lane.threads.length),
    );
    this.#event = event;
    byId("lanes").replaceChildren(
      ...this.#lanes.map((lane) => make("div", "lane", lane.button, lane.canvas)),
    );
  }

  /**
   * @param {number[]} threads
   * @param {string} share
   * @returns {Lane}
   */
  #makeLane(threads, share) {
    const { name, tid, process } = this.#state.profile.threads[threads[0]];
    const single = threads.length === 1;
    const button = make(
      "button",
      "",
      make("span", "name", single ? name : counted(threads.length, "other thread")),
      make("span", "hint", single && tid ? String(tid) : ""),
      make("span", "", share),
    );
    if (single) button.title = process;
    button.addEventListener("click", () => this.#toggle(threads));
    const canvas = make("canvas");
    canvas.addEventListener("pointerdown", (event) => this.#drag(canvas, event));
    return { threads, button, canvas, weights: new Float64Array(this.#end - this.#first) };
  }

  /** @param {number[]} threads */
  #toggle(threads) {
    const chosen = new Set(this.#state.filter.threads);
    const adding = !chosen.has(threads[0]);
    for (const thread of threads) {
      if (adding) chosen.add(thread);
      else chosen.delete(thread);
    }
    this.#state.narrow({ threads: chosen });
  }

  /**
   * A drag selects a stretch of time; a click selects all of it again.
   * @param {HTMLCanvasElement} canvas
   * @param {PointerEvent} start
   */
  #drag(canvas, start) {
    if (start.button) return;
    const { left, width } = canvas.getBoundingClientRect();
    const count = this.#end - this.#first;
    /** @type {(event: PointerEvent) => [number, number] | null} */
    const rangeTo = (event) => {
      if (Math.abs(event.clientX - start.clientX) < 3) return null;
      const ends = [start, event].map(
        ({ clientX }) =>
          this.#first + clamp(Math.floor(((clientX - left) / width) * count), 0, count - 1),
      );
      return [Math.min(...ends), Math.max(...ends) + 1];
    };
    canvas.setPointerCapture(start.pointerId);
    canvas.onpointermove = (event) => this.#draw(rangeTo(event));
    canvas.onpointerup = (event) => this.#state.narrow({ range: rangeTo(event) });
    canvas.onlostpointercapture = () => {
      canvas.onpointermove = canvas.onpointerup = null;
      this.#draw(this.#state.filter.range);
    };
  }

  #readRange() {
    const [from, to] = ["from", "to"].map((id) =>
      Math.round(inputById(id).valueAsNumber / this.#seconds(1)),
    );
    const first = clamp(Number.isNaN(from) ? 0 : from, this.#first, this.#end - 1);
    const end = clamp(Number.isNaN(to) ? Infinity : to, first + 1, this.#end);
    this.#state.narrow({ range: first === this.#first && end === this.#end ? null : [first, end] });
  }

  /** @param {[number, number] | null} range */
  #draw(range) {
    const [from, to] = range ?? [this.#first, this.#end];
    const { threads } = this.#state.filter;
    inputById("from").value = String(this.#seconds(from));
    inputById("to").value = String(this.#seconds(to));
    byId("select-all").toggleAttribute("disabled", !this.#state.narrowed);
    const width = this.#lanes[0]?.canvas.clientWidth;
    const step = width / (this.#end - this.#first);
    /** @type {(bucket: number) => number} */
    const edge = (bucket) => Math.round((bucket - this.#first) * step);
    for (const lane of this.#lanes) {
      const chosen = threads.has(lane.threads[0]);
      const active = chosen || !threads.size;
      const context = blankCanvas(lane.canvas, width, LANE_HEIGHT);
      const peak = Math.max(this.#peak, ...lane.weights);
      lane.button.ariaPressed = String(chosen);
      lane.weights.forEach((weight, i) => {
        if (!weight) return;
        const bucket = this.#first + i;
        const height = Math.max(1, (LANE_HEIGHT * weight) / peak);
        context.fillStyle = active && from <= bucket && bucket < to ? kindColour(0) : "#8884";
        context.fillRect(
          edge(bucket),
          LANE_HEIGHT - height,
          edge(bucket + 1) - edge(bucket),
          height,
        );
      });
      context.fillStyle = "#3b82f6";
      for (const x of range ? [edge(from), edge(to) - 2] : [])
        context.fillRect(x, 0, 2, LANE_HEIGHT);
    }
  }
}
