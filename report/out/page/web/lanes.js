// Draws a thread's lane: what it was doing, and below that its spans.
import { blankCanvas } from "./dom.js";
import { inkColour, kindColour, SPAN_COLOUR, STATES } from "./palette.js";

/**
 * @import { Activity, Interval } from "./activity.js"
 * @import { Span } from "./profile.js"
 */

const ACTIVITY_HEIGHT = 20;
const SPAN_HEIGHT = 14;
const MOST_SPAN_ROWS = 4;

/** @param {Span[]} spans */
export function laneHeight(spans) {
  const rows = spans.reduce((most, { depth }) => Math.max(most, depth + 1), 0);
  return ACTIVITY_HEIGHT + SPAN_HEIGHT * Math.min(rows, MOST_SPAN_ROWS);
}

/**
 * The longest span that is within a pixel of the pointer.
 * @param {Span[]} spans longest first
 * @param {Interval} view
 * @param {number} width
 * @param {MouseEvent} event
 */
export function spanAt(spans, [from, to], width, { offsetX, offsetY }) {
  const row = Math.floor((offsetY - ACTIVITY_HEIGHT) / SPAN_HEIGHT);
  const pixel = (to - from) / width;
  const near = (/** @type {number} */ slack) =>
    spans.find(
      ({ depth, time, length }) =>
        depth === row && Math.abs(from + offsetX * pixel - time - length / 2) <= length / 2 + slack,
    );
  return near(0) ?? near(pixel);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Activity} activity
 * @param {number} full the weight that fills a pixel's column
 * @param {Span[]} spans
 * @param {Interval} view
 */
export function drawLane(canvas, activity, full, spans, [from, to]) {
  const width = activity.running.length;
  const context = blankCanvas(canvas, width, laneHeight(spans));
  const hasWaits = activity.waiting.some(Boolean) || activity.runnable.some(Boolean);
  const below = new Float64Array(width);
  for (const { key, colour } of STATES) {
    context.fillStyle = colour ?? kindColour(0);
    activity[key].forEach((weight, x) => {
      const exact = Math.min(ACTIVITY_HEIGHT - below[x], (ACTIVITY_HEIGHT * weight) / full);
      const height = weight && !hasWaits ? Math.max(1, exact) : exact;
      below[x] += height;
      context.fillRect(x, ACTIVITY_HEIGHT - below[x], 1, height);
    });
  }
  context.font = "10px system-ui, sans-serif";
  for (const { name, depth, time, length } of spans) {
    const [left, right] = [time, time + length].map((ns) => ((ns - from) * width) / (to - from));
    if (right < 0 || left > width) continue;
    const x = Math.max(0, left);
    const y = ACTIVITY_HEIGHT + depth * SPAN_HEIGHT + 1;
    const room = Math.min(width, right) - x;
    context.fillStyle = SPAN_COLOUR;
    context.fillRect(x, y, room > 3 ? room - 1 : Math.max(0.5, room), SPAN_HEIGHT - 1);
    context.fillStyle = inkColour();
    if (room > 20 && context.measureText(name).width < room - 6)
      context.fillText(name, x + 3, y + 10);
  }
}
