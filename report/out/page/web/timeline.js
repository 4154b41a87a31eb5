// A lane for each thread. Its selection of threads and time filters the other panels.
import { ThreadCells } from "./activity.js";
import { CurvePanel } from "./curve.js";
import { byId, clamp, inputById, make, marked, setEnabled, showTooltip } from "./dom.js";
import { amount, counted, grouped, percent, timeSpan } from "./format.js";
import { drawLane, laneHeight, laneName, laneStates, spanAt } from "./lanes.js";
import { memoryActivities } from "./memory.js";
import { kindColour } from "./palette.js";
import { EVERYTHING } from "./state.js";

/**
 * @typedef {object} Lane
 * @property {number[]} threads
 * @property {Span[]} spans
 * @property {HTMLInputElement} box
 * @property {HTMLButtonElement} button
 * @property {HTMLCanvasElement} canvas
 * @property {Activity} [activity] as last drawn
 */

/** The last of these lanes stands for all the lighter threads. */
const MOST_LANES = 100;
/** Recordings keep times to this many ns. */
const FINEST = 1000;

export class TimelinePanel {
  #state;
  /** @type {Lane[]} */
  #lanes = [];
  /** @type {ThreadCells | undefined} */
  #cells;
  /** Whether the lanes show waits, and not only samples. */
  #wall = false;
  /** By thread, longest first. */
  #spans;

  /** @param {State} state */
  constructor(state) {
    const { profile } = state;
    this.#state = state;
    const longestFirst = profile.spans.toSorted((a, b) => b.length - a.length);
    this.#spans = Map.groupBy(longestFirst, ({ thread }) => thread);
    const { stepNs, spans, spanCount, memoryRuns } = profile;
    const memoryStep = Math.max(0, ...memoryRuns.map((run) => run.stepNs));
    const losses = [
      stepNs && `Samples and short waits are summed over steps of ${amount(stepNs, "ns")}.`,
      memoryStep &&
        `Memory is held at its highest and its last in each ${amount(memoryStep, "ns")}.`,
      spans.length < spanCount &&
        `Only the longest ${grouped(spans.length)} of ${grouped(spanCount)} spans are held.`,
    ].filter(Boolean);
    if (losses.length)
      byId("coarsened").append(
        `${losses.join(" ")} For all the detail, make a page with oprep --time.`,
      );
    state.watch(["event"], () => {
      this.#wall = state.event.unit === "ns" && profile.wall >= 0;
      this.#cells = new ThreadCells(profile, this.#wall ? profile.wall : state.choice.event);
    });
    state.watch(["event", "range", "moment", "span", "nth", "slowest"], () => this.#makeLanes());
    state.watch(["sums", "theme"], () => this.#draw());
    addEventListener("resize", () => this.#draw());
    byId("select-all").addEventListener("click", () => state.choose(EVERYTHING));
    for (const id of ["from", "to"]) byId(id).addEventListener("change", () => this.#readRange());
    this.#startSpanPicker();
    if (!memoryRuns.length) return;
    byId("timeline-hint").textContent = "Click the curve for what was live then, or drag to zoom.";
    new CurvePanel(state, (start, click) => this.#drag(start, click));
  }

  #readRange() {
    const [first, last] = this.#state.recorded;
    const inputs = ["from", "to"].map(inputById);
    const [from, to] = inputs.map(({ value }, i) =>
      value ? Number(value) * 1e9 : [first, last][i],
    );
    let problem = "";
    if (inputs.some(({ validity }) => validity.badInput)) problem = "Times are numbers of seconds.";
    else if (from >= last || to <= first)
      problem = `The recording is from ${timeSpan([first, last])}.`;
    else if (Math.round(from) >= Math.round(to)) problem = "From must be before To.";
    else this.#select(from, to, 1);
    byId("range-problem").textContent = problem;
  }

  /**
   * @param {number} from
   * @param {number} to
   * @param {number} finest the ns to round to
   */
  #select(from, to, finest) {
    const [first, last] = this.#state.recorded;
    const round = (/** @type {number} */ ns) => Math.round(ns / finest) * finest;
    const start = clamp(round(from), first, last - finest);
    const end = clamp(round(to), start + finest, last);
    const whole = start === first && end === last && !this.#state.oneSpan;
    this.#state.choose({ range: whole ? null : [start, end], moment: null });
  }

  /** It says which spans are chosen, and widens one of them to others of its name. */
  #startSpanPicker() {
    const picker = /** @type {HTMLSelectElement} */ (byId("span"));
    picker.addEventListener("change", () => {
      const [nth, slowest] = picker.value.split(" ").map(Number);
      this.#state.choose({ nth, slowest, range: null });
    });
    this.#state.watch(["span", "nth", "slowest"], () => {
      const { span, nth, slowest } = this.#state.choice;
      picker.hidden = !span;
      picker.replaceChildren(
        ...(nth ? [new Option(`${span}: number ${grouped(nth)}`, `${nth} 0`)] : []),
        new Option(`${span}: the slowest ${slowest || 5}%`, `0 ${slowest || 5}`),
        new Option(`${span}: all`, "0 0"),
      );
      picker.value = nth ? `${nth} 0` : `0 ${slowest}`;
    });
  }

  /**
   * Shares and order are those of the chosen time and spans, whichever threads are chosen. In wall
   * time, which all threads have alike, they go by running. Lanes with spans come first.
   */
  #makeLanes() {
    const { profile, choice, event, moment } = this.#state;
    const { cells, threads } = profile;
    const totals = new Float64Array(threads.length);
    const active = new Uint8Array(threads.length);
    for (const { cell, total } of this.#state.partsOf(choice.event, [])) {
      active[cells.thread[cell]] = 1;
      if (!event.wall || !cells.wait[cell]) totals[cells.thread[cell]] += total;
    }
    const whole = totals.reduce((a, b) => a + b, 0);
    const idle = (/** @type {number} */ i) => Number(event.wall && threads[i].idle);
    const sampled = new Set(cells.thread);
    const hasSpans = (/** @type {number} */ i) => Number(this.#spans.has(i));
    const order = [...threads.keys()]
      .filter((i) => sampled.has(i) || hasSpans(i))
      .sort(
        (a, b) =>
          active[b] - active[a] ||
          hasSpans(b) - hasSpans(a) ||
          idle(a) - idle(b) ||
          totals[b] - totals[a],
      );
    const measure = event.wall ? "running time" : moment === null ? event.name : "what was live";
    byId("shares").textContent = `Share of ${measure}`;
    const groups = order.slice(0, MOST_LANES - 1).map((thread) => [thread]);
    if (order.length >= MOST_LANES) groups.push(order.slice(MOST_LANES - 1));
    this.#lanes = groups.map((group) => {
      const weight = group.reduce((sum, i) => sum + totals[i], 0);
      return this.#makeLane(group, group.every(idle) ? "idle" : percent(weight, whole));
    });
    byId("lanes").replaceChildren(
      ...this.#lanes.map((lane) => make("div", "lane", lane.box, lane.button, lane.canvas)),
    );
    byId("lanes").scrollTop = 0;
  }

  /**
   * @param {number[]} threads
   * @param {string} share
   * @returns {Lane}
   */
  #makeLane(threads, share) {
    const thread = this.#state.profile.threads[threads[0]];
    const single = threads.length === 1;
    const button = make(
      "button",
      "",
      make("span", "name", single ? laneName(thread) : counted(threads.length, "other thread")),
      make("span", "hint", single && thread.tid ? String(thread.tid) : ""),
      make("span", "", share),
    );
    button.title = `Show only this. ${single ? thread.command : ""}`;
    button.addEventListener("click", () => {
      const only = String(this.#state.choice.threads) === String(threads);
      this.#state.choose({ threads: only ? [] : threads });
    });
    const box = Object.assign(make("input"), { type: "checkbox", title: "Add to the selection" });
    box.addEventListener("change", () => {
      const group = new Set(threads);
      const others = this.#state.choice.threads.filter((thread) => !group.has(thread));
      this.#state.choose({ threads: box.checked ? [...others, ...threads] : others });
    });
    const spans = (single && this.#spans.get(threads[0])) || [];
    const lane = { threads, spans, box, button, canvas: make("canvas") };
    lane.canvas.style.height = `${laneHeight(spans)}px`;
    lane.canvas.addEventListener("pointerdown", (event) => {
      const span = spanAt(spans, this.#state.view, lane.canvas.clientWidth, event);
      this.#drag(event, () => span && this.#state.selectSpan(span));
    });
    lane.canvas.addEventListener("pointermove", (event) => this.#hover(lane, event));
    lane.canvas.addEventListener("pointerleave", () => showTooltip(null));
    return lane;
  }

  /**
   * @param {Lane} lane
   * @param {PointerEvent} event
   */
  #hover({ spans, canvas, activity }, event) {
    const span = spanAt(spans, this.#state.view, canvas.clientWidth, event);
    canvas.style.cursor = span ? "pointer" : "";
    const weights = activity?.map((pixels) => pixels[Math.floor(event.offsetX)] ?? 0) ?? [];
    const all = weights.reduce((a, b) => a + b, 0);
    if (span) {
      const length = `${span.finished ? "" : "at least "}${amount(span.length, "ns")}`;
      showTooltip(event, span.name, length, timeSpan([span.time, span.time + span.length]));
    } else {
      const shares = laneStates(this.#state.profile).flatMap(({ label }, i) =>
        weights[i] > all / 1e4 ? `${percent(weights[i], all)} ${label}` : [],
      );
      showTooltip(this.#wall && all ? event : null, shares.join(", "));
    }
  }

  /**
   * A drag across a lane or the curve zooms to that stretch of time.
   * @param {PointerEvent} start
   * @param {() => void} click what is done instead if the pointer stays
   */
  #drag(start, click) {
    if (start.button) return;
    const canvas = /** @type {HTMLElement} */ (start.target);
    const { left, width } = canvas.getBoundingClientRect();
    const [from, to] = this.#state.view;
    const ends = (/** @type {PointerEvent} */ event) =>
      [start, event].map(({ clientX }) => clamp(clientX - left, 0, width)).sort((a, b) => a - b);
    const band = byId("band");
    canvas.setPointerCapture(start.pointerId);
    canvas.onpointermove = (event) => {
      const [x, end] = ends(event);
      const { top, height } = (canvas.closest("#lanes") ?? canvas).getBoundingClientRect();
      band.hidden = false;
      band.style.cssText = `left:${left + x}px;top:${top}px;width:${end - x}px;height:${height}px`;
    };
    canvas.onpointerup = (event) => {
      const [x, end] = ends(event);
      if (end - x >= 3)
        this.#select(from + ((to - from) * x) / width, from + ((to - from) * end) / width, FINEST);
      else click();
    };
    canvas.onlostpointercapture = () => {
      canvas.onpointermove = canvas.onpointerup = null;
      band.hidden = true;
    };
  }

  #drawAxis() {
    const [from, to] = this.#state.view;
    const timed = this.#state.recorded[1] - this.#state.recorded[0] > FINEST;
    byId("range").hidden = byId("axis").hidden = !timed;
    byId("range-problem").textContent = "";
    inputById("from").value = String(Math.round(from / FINEST) / 1e6);
    inputById("to").value = String(Math.round(to / FINEST) / 1e6);
    const power = 10 ** Math.floor(Math.log10((to - from) / 8));
    const step = power * ([1, 2, 5].find((factor) => factor * power * 8 >= to - from) ?? 10);
    const [size, unit] = step >= 1e7 ? [1e9, "s"] : step >= 1e4 ? [1e6, "ms"] : [1e3, "us"];
    const ticks = make("div");
    const first = Math.ceil(from / step);
    for (let i = 0; i < 9 && (first + i + 0.5) * step < to; i++) {
      const time = (first + i) * step;
      const tick = make("span", "", `${Number((time / size).toFixed(2))} ${unit}`);
      tick.style.left = `${(100 * (time - from)) / (to - from)}%`;
      ticks.append(tick);
    }
    byId("axis").replaceChildren(ticks);
    byId("chart-axis").replaceChildren(ticks.cloneNode(true));
  }

  #draw() {
    const { profile, view, choice, narrowed, event } = this.#state;
    const threads = new Set(choice.threads);
    const cells = /** @type {ThreadCells} */ (this.#cells);
    this.#drawAxis();
    setEnabled(byId("select-all"), narrowed);
    const width = Math.max(1, this.#lanes[0]?.canvas.clientWidth ?? 0);
    const groups = this.#lanes.map((lane) => lane.threads);
    const activities = event.memory
      ? memoryActivities(profile, event.memory, groups, view, width)
      : groups.map((group) => cells.activity(group, view, width));
    const states = laneStates(profile).filter(
      (_, i) => this.#wall && activities.some((activity) => activity[i].some(Boolean)),
    );
    byId("states").replaceChildren(
      ...states.map((kind) => marked("li", kindColour(kind), kind.label)),
    );
    // A thread can fill a pixel with time, but there is no such limit to other events.
    const peaks = activities.map(
      ([running], i) => Math.max(...running) / this.#lanes[i].threads.length,
    );
    const full = event.unit === "ns" ? (view[1] - view[0]) / width : Math.max(1, ...peaks);
    this.#lanes.forEach((lane, i) => {
      const chosen = threads.has(lane.threads[0]);
      lane.activity = activities[i];
      lane.button.ariaPressed = String(chosen);
      lane.box.checked = chosen;
      lane.canvas.classList.toggle("left-out", threads.size > 0 && !chosen);
      drawLane(lane.canvas, profile, lane.activity, full * lane.threads.length, lane.spans, view);
    });
  }
}
