// A thread's lane: its name, what it was doing, and below that its spans.
import { blankCanvas } from "./dom.js";
import { baseName } from "./format.js";
import { inkColour, isReady, kindColour, SPAN_COLOUR, WAIT } from "./palette.js";

const ACTIVITY_HEIGHT = 20;
const SPAN_HEIGHT = 14;
const MOST_SPAN_ROWS = 4;

/**
 * The name of a thread; for a process, with the file that it works on, or else its first operand.
 * @param {Thread} thread
 */
export function laneName({ name, command, first }) {
  const words = (first && command.match(/'[^']*'|\S+/g)?.slice(1)) || [];
  const isOperand = (/** @type {string} */ word) => !/^(-|\/(usr|lib|tmp\/cc))/.test(word);
  const operands = words.filter(isOperand);
  const subject =
    operands.find((word) => /\.(c|cc|cpp|cxx|S|rs|go|java|py|rb|pl|js|sh)$/.test(word)) ??
    words.find((word, i) => words[i - 1] === "-o" && isOperand(word)) ??
    operands[0];
  if (!subject) return name;
  return `${name} ${subject.startsWith("'") ? subject : baseName(subject)}`;
}

/**
 * What a thread can be doing, in the order of an Activity.
 * @param {Profile} profile
 */
export function laneStates({ kinds }) {
  return [{ ...kinds[0], label: "running" }, ...kinds.slice(WAIT)];
}

/** @param {Span[]} spans */
export function laneHeight(spans) {
  const rows = spans.reduce((most, { level }) => Math.max(most, level + 1), 0);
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
      ({ level, time, length }) =>
        level === row && Math.abs(from + offsetX * pixel - time - length / 2) <= length / 2 + slack,
    );
  return near(0) ?? near(pixel);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Profile} profile
 * @param {Activity} activity
 * @param {number} full the weight that fills a pixel's column
 * @param {Span[]} spans
 * @param {Interval} view
 */
export function drawLane(canvas, profile, activity, full, spans, [from, to]) {
  const width = activity[0].length;
  const context = blankCanvas(canvas, width, laneHeight(spans));
  const hasWaits = activity.slice(1).some((pixels) => pixels.some(Boolean));
  const below = new Float64Array(width);
  for (const [state, kind] of laneStates(profile).entries()) {
    context.fillStyle = kindColour(kind);
    // Waits fill most lanes, and must not outshine the work.
    context.globalAlpha = state && !isReady(WAIT + state - 1) ? 0.6 : 1;
    activity[state]?.forEach((weight, x) => {
      if (!weight) return;
      const exact = Math.min(ACTIVITY_HEIGHT - below[x], (ACTIVITY_HEIGHT * weight) / full);
      const height = hasWaits ? exact : Math.max(1, exact);
      below[x] += height;
      context.fillRect(x, ACTIVITY_HEIGHT - below[x], 1, height);
    });
  }
  context.globalAlpha = 1;
  context.font = "10px system-ui, sans-serif";
  const scale = width / (to - from);
  context.fillStyle = SPAN_COLOUR;
  for (const { name, level, time, length } of spans) {
    const left = (time - from) * scale;
    const right = left + length * scale;
    if (right < 0 || left > width) continue;
    const x = Math.max(0, left);
    const y = ACTIVITY_HEIGHT + level * SPAN_HEIGHT + 1;
    const room = Math.min(width, right) - x;
    context.fillRect(x, y, room > 3 ? room - 1 : Math.max(0.5, room), SPAN_HEIGHT - 1);
    if (room <= 20 || context.measureText(name).width >= room - 6) continue;
    context.fillStyle = inkColour();
    context.fillText(name, x + 3, y + 10);
    context.fillStyle = SPAN_COLOUR;
  }
}
