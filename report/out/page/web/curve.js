// The curve of memory above the lanes. Choosing a moment on it shows what was live then.
import { blankCanvas, byId, clamp, make, marked, showTooltip } from "./dom.js";
import { byteSize, duration, instant } from "./format.js";
import { heightOf, RSS } from "./memory.js";
import { curveColours, inkColour } from "./palette.js";

export const TRACK_NAMES = ["Heap", "Resident pages"];
/** The pixels above the highest point, and those that a key moves by. */
const [HEADROOM, KEY_STEP] = [6, 4];
/** @type {Record<string, number | undefined>} In steps of that. */
const CURVE_MOVES = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10 };

export class CurvePanel {
  #state;
  #canvas = /** @type {HTMLCanvasElement} */ (byId("curve"));
  /** @type {(Point | undefined)[]} One for each pixel. */
  #columns = [];

  /**
   * @param {State} state
   * @param {(start: PointerEvent, click: () => void) => void} drag zooms, or else calls `click`
   */
  constructor(state, drag) {
    const canvas = this.#canvas;
    this.#state = state;
    byId("memory").hidden = false;
    for (const line of document.querySelectorAll(".memory-key")) line.toggleAttribute("hidden");
    state.watch(["sums", "theme"], () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(canvas);
    const under = (/** @type {MouseEvent} */ event) => this.#columns[Math.floor(event.offsetX)];
    canvas.addEventListener("pointerdown", (event) => {
      const point = under(event);
      drag(event, () => this.#choose(point, true));
    });
    canvas.addEventListener("pointermove", (event) => this.#hover(event, under(event)));
    canvas.addEventListener("pointerleave", () => showTooltip(null));
    canvas.addEventListener("keydown", (event) => this.#press(event));
    byId("peak").addEventListener("click", () => this.#choose(this.#peak, true));
  }

  get #peak() {
    return this.#state.memory.peak(this.#state.track);
  }

  /** The time that the other panels show: the moment, or that of the event's peak or end. */
  get #shownTime() {
    const { moment, event, view } = this.#state;
    if (moment !== null) return moment;
    if (event.memory?.measure === "peak") return this.#peak?.time;
    return event.memory?.measure === "end" ? view[1] - 1 : undefined;
  }

  /** @param {number} time */
  #pixel(time) {
    const [from, to] = this.#state.view;
    const { length } = this.#columns;
    return clamp(Math.floor(((time - from) * length) / (to - from)), 0, length - 1);
  }

  /**
   * @param {Point | undefined} point
   * @param {boolean} step
   */
  #choose(point, step) {
    if (point) this.#state.selectMoment(point.time, step);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const move = CURVE_MOVES[event.key];
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (move) this.#move(move * (event.shiftKey ? 1 : KEY_STEP));
    else if (event.key === "Home") this.#choose(this.#columns.find(Boolean), true);
    else if (event.key === "End") this.#choose(this.#columns.findLast(Boolean), true);
    else if (event.key === "Enter") this.#choose(this.#peak, true);
    else return;
    event.preventDefault();
  }

  /**
   * Goes at least so many pixels, and on until the moment is another.
   * @param {number} pixels
   */
  #move(pixels) {
    const time = this.#shownTime ?? this.#peak?.time ?? 0;
    const way = Math.sign(pixels);
    const last = this.#columns.length - 1;
    for (let x = clamp(this.#pixel(time) + pixels, 0, last); x >= 0 && x <= last; x += way) {
      const point = this.#columns[x];
      if (point && (point.time - time) * way > 0)
        return this.#choose(point, this.#state.moment === null);
    }
  }

  /**
   * @param {PointerEvent} event
   * @param {Point | undefined} point
   */
  #hover(event, point) {
    if (!point) return showTooltip(null);
    const { track } = this.#state;
    const rss = point.bytes[RSS] ? ` · RSS ${byteSize(point.bytes[RSS])}` : "";
    const figures = `${TRACK_NAMES[track]} ${byteSize(point.bytes[track])}${rss}`;
    showTooltip(event, instant(point.time), figures, "Click for what was live then");
  }

  /** @param {number} mostRss */
  #label(mostRss) {
    const { track, moment, view } = this.#state;
    const [peak, colours] = [this.#peak, curveColours()];
    byId("curve-legend").replaceChildren(
      marked("li", colours.held, TRACK_NAMES[track]),
      mostRss ? marked("li", colours.rss, make("span", "", `RSS, up to ${byteSize(mostRss)}`)) : "",
    );
    byId("peak").hidden = !peak || !heightOf(peak, track);
    if (peak)
      byId("peak").textContent =
        `Peak ${byteSize(heightOf(peak, track))} at ${duration(peak.time)}`;
    const time = this.#shownTime ?? view[0];
    [this.#canvas.ariaValueMin, this.#canvas.ariaValueMax] = view.map((ns) => String(ns / 1e9));
    this.#canvas.ariaValueNow = String(time / 1e9);
    this.#canvas.ariaValueText = moment === null ? "No moment is chosen" : instant(moment);
  }

  #draw() {
    const { memory, track, view } = this.#state;
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    this.#columns = memory.columns(track, view, width);
    const rss = memory.columns(RSS, view, width).map((point) => point?.bytes[RSS] ?? 0);
    const [peak, time, colours] = [this.#peak, this.#shownTime, curveColours()];
    const top = Math.max(1, ...rss, peak ? heightOf(peak, track) : 0);
    const yOf = (/** @type {number} */ bytes) => height - ((height - HEADROOM) * bytes) / top;
    const context = blankCanvas(this.#canvas, width, height);
    context.fillStyle = colours.held;
    this.#columns.forEach((point, x) => {
      if (point?.bytes[track])
        context.fillRect(x, Math.min(height - 1, yOf(point.bytes[track])), 1, height);
    });
    rss.forEach((bytes, x) => {
      context[bytes || rss[x - 1] ? "lineTo" : "moveTo"](x, yOf(bytes));
      context[bytes ? "lineTo" : "moveTo"](x + 1, yOf(bytes));
    });
    context.strokeStyle = colours.rss;
    context.lineWidth = 1.5;
    context.stroke();
    context.fillStyle = inkColour();
    if (time !== undefined) context.fillRect(this.#pixel(time), 0, 1, height);
    if (peak && heightOf(peak, track)) {
      context.beginPath();
      context.arc(this.#pixel(peak.time) + 0.5, yOf(heightOf(peak, track)), 3.5, 0, 2 * Math.PI);
      context.fill();
    }
    this.#label(Math.max(0, ...rss));
  }
}
