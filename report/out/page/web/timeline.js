// A lane for each thread. Its selection of threads and time filters the other panels.
import { ThreadCells } from "./activity.js";
import { byId, clamp, inputById, make, setEnabled, showTooltip, swatch } from "./dom.js";
import { amount, counted, grouped, percent, timeSpan } from "./format.js";
import { drawLane, laneHeight, spanAt } from "./lanes.js";
import { kindColour, STATES } from "./palette.js";

/**
 * @import { Activity } from "./activity.js"
 * @import { Profile, Span } from "./profile.js"
 * @import { State } from "./state.js"
 *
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

/**
 * What the page holds less exactly than the recording does.
 * @param {Profile} profile
 */
function coarsenedText({ stepNs, spans, spanCount }) {
  const parts = [
    stepNs && `Samples and short waits are summed over steps of ${amount(stepNs, "ns")}.`,
    spans.length < spanCount &&
      `Only the longest ${grouped(spans.length)} of ${grouped(spanCount)} spans are drawn.`,
  ].filter(Boolean);
  return parts.length
    ? `${parts.join(" ")} For all the detail, make a page with oprep --time.`
    : "";
}

export class TimelinePanel {
  #state;
  /** @type {Lane[]} */
  #lanes = [];
  #event = -1;
  #cells;
  /** Whether the lanes show waits, and not only samples. */
  #wall = false;

  /** @param {State} state */
  constructor(state) {
    this.#state = state;
    this.#cells = state.threadCells;
    byId("coarsened").textContent = coarsenedText(state.profile);
    state.watch(["sums", "theme"], () => {
      if (this.#event !== state.choice.event) this.#makeLanes();
      this.#draw();
    });
    addEventListener("resize", () => this.#draw());
    byId("select-all").addEventListener("click", () => state.choose({ range: null, threads: [] }));
    for (const id of ["from", "to"])
      byId(id).addEventListener("change", () => {
        const [from, to] = ["from", "to"].map((end) => inputById(end).valueAsNumber * 1e9);
        this.#select(from || 0, Number.isNaN(to) ? Infinity : to);
      });
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  #select(from, to) {
    const [first, last] = this.#state.recorded;
    const round = (/** @type {number} */ ns) => Math.round(ns / FINEST) * FINEST;
    const start = clamp(round(from), first, last - FINEST);
    const end = clamp(round(to), start + FINEST, last);
    this.#state.choose({ range: start === first && end === last ? null : [start, end] });
  }

  #makeLanes() {
    const { profile, choice, event, threadCells } = this.#state;
    const { cells, events, idleThreads } = profile;
    const wall = event.unit === "ns" ? events.findIndex((one) => one.wall) : -1;
    this.#wall = wall >= 0;
    this.#cells = wall < 0 || wall === choice.event ? threadCells : new ThreadCells(profile, wall);
    this.#event = choice.event;
    const totals = threadCells.byThread.map((own) => own.reduce((a, i) => a + cells.weight[i], 0));
    const whole = totals.reduce((a, b) => a + b, 0);
    const idle = new Set(idleThreads);
    const order = [
      ...new Set([...cells.thread, ...profile.spans.map(({ thread }) => thread)]),
    ].sort((a, b) => Number(idle.has(a)) - Number(idle.has(b)) || totals[b] - totals[a]);
    const groups = order.slice(0, MOST_LANES - 1).map((thread) => [thread]);
    if (order.length >= MOST_LANES) groups.push(order.slice(MOST_LANES - 1));
    this.#lanes = groups.map((group) => {
      const weight = group.reduce((sum, i) => sum + totals[i], 0);
      return this.#makeLane(
        group,
        group.every((i) => idle.has(i)) ? "idle" : percent(weight, whole),
      );
    });
    byId("lanes").replaceChildren(
      ...this.#lanes.map((lane) => make("div", "lane", lane.box, lane.button, lane.canvas)),
    );
    const legend = this.#wall ? STATES : [];
    byId("states").replaceChildren(
      ...legend.map(({ key, colour }) => make("li", "", swatch(colour ?? kindColour(0)), key)),
    );
  }

  /**
   * @param {number[]} threads
   * @param {string} share
   * @returns {Lane}
   */
  #makeLane(threads, share) {
    const { profile } = this.#state;
    const { name, tid, process } = profile.threads[threads[0]];
    const single = threads.length === 1;
    const button = make(
      "button",
      "",
      make("span", "name", single ? name : counted(threads.length, "other thread")),
      make("span", "hint", single && tid ? String(tid) : ""),
      make("span", "", share),
    );
    button.title = `Show only this. ${single ? process : ""}`;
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
    const spans = single ? profile.spans.filter(({ thread }) => thread === threads[0]) : [];
    const lane = { threads, spans, box, button, canvas: make("canvas") };
    lane.canvas.style.height = `${laneHeight(spans)}px`;
    lane.canvas.addEventListener("pointerdown", (event) => this.#drag(lane, event));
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
    const weights = STATES.map(({ key }) => activity?.[key][Math.floor(event.offsetX)] ?? 0);
    const all = weights.reduce((a, b) => a + b, 0);
    if (span) {
      const length = `${span.unfinished ? "at least " : ""}${amount(span.length, "ns")}`;
      showTooltip(event, span.name, length, timeSpan([span.time, span.time + span.length]));
    } else {
      const shares = STATES.flatMap(({ key }, i) =>
        weights[i] > all / 1e4 ? `${percent(weights[i], all)} ${key}` : [],
      );
      showTooltip(this.#wall && all ? event : null, shares.join(", "));
    }
  }

  /**
   * A drag zooms to a stretch of time, and a click on a span to that span.
   * @param {Lane} lane
   * @param {PointerEvent} start
   */
  #drag({ canvas, spans }, start) {
    if (start.button) return;
    const { left, width } = canvas.getBoundingClientRect();
    const [from, to] = this.#state.view;
    const span = spanAt(spans, this.#state.view, width, start);
    const ends = (/** @type {PointerEvent} */ event) =>
      [start, event].map(({ clientX }) => clamp(clientX - left, 0, width)).sort((a, b) => a - b);
    const band = byId("band");
    canvas.setPointerCapture(start.pointerId);
    canvas.onpointermove = (event) => {
      const [x, end] = ends(event);
      const { top, height } = byId("lanes").getBoundingClientRect();
      band.hidden = false;
      band.style.cssText = `left:${left + x}px;top:${top}px;width:${end - x}px;height:${height}px`;
    };
    canvas.onpointerup = (event) => {
      const [x, end] = ends(event);
      if (end - x >= 3)
        this.#select(from + ((to - from) * x) / width, from + ((to - from) * end) / width);
      else if (span) this.#state.selectSpan(span);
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
    inputById("from").value = String(from / 1e9);
    inputById("to").value = String(to / 1e9);
    const power = 10 ** Math.floor(Math.log10((to - from) / 8));
    const step = power * ([1, 2, 5].find((factor) => factor * power * 8 >= to - from) ?? 10);
    const [size, unit] = step >= 1e7 ? [1e9, "s"] : step >= 1e4 ? [1e6, "ms"] : [1e3, "µs"];
    const ticks = make("div");
    const first = Math.ceil(from / step);
    for (let i = 0; i < 9 && (first + i + 0.5) * step < to; i++) {
      const time = (first + i) * step;
      const tick = make("span", "", `${Number((time / size).toFixed(2))} ${unit}`);
      tick.style.left = `${(100 * (time - from)) / (to - from)}%`;
      ticks.append(tick);
    }
    byId("axis").replaceChildren(ticks);
  }

  #draw() {
    const { view, choice, narrowed, event } = this.#state;
    const threads = new Set(choice.threads);
    this.#drawAxis();
    setEnabled(byId("select-all"), narrowed);
    const width = Math.max(1, this.#lanes[0]?.canvas.clientWidth ?? 0);
    const activities = this.#lanes.map((lane) => this.#cells.activity(lane.threads, view, width));
    // A thread can fill a pixel with time, but there is no such limit to other events.
    const peaks = activities.map(
      ({ running }, i) => Math.max(...running) / this.#lanes[i].threads.length,
    );
    const full = event.unit === "ns" ? (view[1] - view[0]) / width : Math.max(1, ...peaks);
    this.#lanes.forEach((lane, i) => {
      const chosen = threads.has(lane.threads[0]);
      lane.activity = activities[i];
      lane.button.ariaPressed = String(chosen);
      lane.box.checked = chosen;
      lane.canvas.classList.toggle("left-out", threads.size > 0 && !chosen);
      drawLane(lane.canvas, lane.activity, full * lane.threads.length, lane.spans, view);
    });
  }
}
