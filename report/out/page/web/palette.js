// The colours that scripts paint with. colour.c has the same ones for a light background.

/** @typedef {{label: string, hue: number, spread: number, saturation: number, lightness: number}} Kind */

/** Of enum flame_kind: the kernel, the frames that are not code, and the first kind of wait. */
export const [KERNEL, GROUP, WAIT] = [4, 6, 7];
const [RUNNABLE, THROTTLED] = [WAIT + 1, WAIT + 9];
export const SPAN_COLOUR = "#6f8ff066";

/**
 * Whether a thread in this kind of wait was ready to run.
 * @param {number} kind
 */
export function isReady(kind) {
  return kind === RUNNABLE || kind === THROTTLED;
}

export function isDark() {
  return document.documentElement.dataset.theme === "dark";
}

/**
 * The name varies the shade, so that a function looks the same wherever it is.
 * @param {Kind} kind
 * @param {string} name
 */
export function kindColour({ hue, spread, saturation, lightness }, name = "") {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 1009;
  const shade = name && spread ? hash / 1009 - 0.5 : 0;
  if (!isDark()) return `hsl(${hue + spread * shade} ${saturation}% ${lightness + 5 * shade}%)`;
  // What is pale on white is dim on black. The shade shows more in the lightness there.
  const dark = Math.min(42, 124 - 1.12 * lightness) + 8 * shade - (hue > 40 && hue < 180 ? 7 : 0);
  return `hsl(${hue + spread * shade * 0.5} ${saturation * 0.72}% ${dark}%)`;
}

/**
 * From -1 to 1: full at a halving or doubling, and faded below 1% of the whole, where noise rules.
 * @param {number} before
 * @param {number} after
 * @param {number} whole
 */
export function changeStrength(before, after, whole) {
  const size = Math.abs(after - before);
  if (!size) return 0;
  const relative = Math.min(1, (2 * size) / Math.max(before, after));
  return Math.sign(after - before) * relative * Math.min(1, (100 * size) / whole);
}

/** @param {number} strength from changeStrength */
export function changeColour(strength) {
  const size = Math.abs(strength);
  const lightness = isDark() ? 27 + 16 * size : 88 - 20 * size;
  return `hsl(${strength > 0 ? 6 : 214} ${(isDark() ? 66 : 90) * Math.sqrt(size)}% ${lightness}%)`;
}

/** Of the memory that was sampled, and of the RSS. */
export function curveColours() {
  return isDark() ? { held: "#a5672b", rss: "#7fb0ff" } : { held: "#f5b877", rss: "#1f63d0" };
}

export function inkColour() {
  return isDark() ? "#f4f4f6" : "#17181b";
}
