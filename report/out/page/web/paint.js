// Draws the boxes of a flame graph.
import { changeColour, changeStrength, inkColour, kindColour } from "./palette.js";

export const ROW_HEIGHT = 19;
const NARROWEST_LABEL = 26;
const LABEL_MARGIN = 4;

/**
 * @param {State} state
 * @param {Frame} frame
 */
function frameColour({ profile, sums }, { symbol, oldWeight, weight }) {
  if (!sums.old)
    return kindColour(profile.kinds[profile.symbols.kind[symbol]], profile.names[symbol]);
  const whole = Math.max(sums.old.whole, sums.tally.whole);
  return changeColour(changeStrength(oldWeight, weight, whole));
}

/**
 * The fullest form of a name that fits.
 * @param {CanvasRenderingContext2D} context
 * @param {string[]} forms
 * @param {number} room
 */
function fitLabel(context, forms, room) {
  const name = forms[forms.length - 1];
  const fuller = forms.find(
    (form) => form.length < room / 3 && context.measureText(form).width <= room,
  );
  if (fuller) return fuller;
  let length = Math.min(name.length, Math.ceil(room / 3));
  for (; length > 1 || length === name.length; length--) {
    const label = length < name.length ? `${name.slice(0, length)}…` : name;
    const { width } = context.measureText(label);
    if (width <= room) return label;
    length = Math.min(length, Math.ceil((length * room) / width) + 1);
  }
  return "";
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {State} state
 * @param {Box} box
 * @param {number} y
 * @param {Uint8Array | null} matches by symbol: the others are dimmed
 * @param {boolean} aboveZoom
 */
export function paintBox(context, state, { frame, x, width }, y, matches, aboveZoom) {
  const faded = matches ? !matches[frame.symbol] : aboveZoom;
  context.globalAlpha = faded ? (matches ? 0.22 : 0.5) : 1;
  context.fillStyle = faded && matches ? "#888" : frameColour(state, frame);
  if (width < 4) {
    context.fillRect(x, y, width * 0.8, ROW_HEIGHT - 1);
    return;
  }
  context.beginPath();
  context.roundRect(Math.round(x), y, Math.round(x + width) - Math.round(x) - 1, ROW_HEIGHT - 1, 2);
  context.fill();
  if (width < NARROWEST_LABEL) return;
  const forms = frame.label ? [frame.label] : state.profile.nameForms[frame.symbol];
  const label = fitLabel(context, forms, width - 2 * LABEL_MARGIN);
  context.globalAlpha = faded ? 0.6 : 1;
  context.fillStyle = inkColour();
  context.fillText(label, Math.round(x) + LABEL_MARGIN, y + 13);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Box} box
 * @param {number} y
 * @param {number} thickness
 */
export function outlineBox(context, { x, width }, y, thickness) {
  const [left, top] = [Math.round(x) + thickness / 2, y + thickness / 2];
  const inner = Math.max(1, Math.round(x + width) - Math.round(x) - 1 - thickness);
  context.globalAlpha = 1;
  context.strokeStyle = inkColour();
  context.lineWidth = thickness;
  context.strokeRect(left, top, inner, ROW_HEIGHT - 1 - thickness);
}
