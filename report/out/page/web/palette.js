// The colours that scripts paint with. colour.c has the same ones for a light background.

/** In the order of enum flame_kind. Each has a hue, the spread of hues, and a saturation. */
export const KINDS = [
  { label: "User", hue: 30, spread: 30, saturation: 92 },
  { label: "Inlined", hue: 282, spread: 24, saturation: 62 },
  { label: "Kernel", hue: 206, spread: 20, saturation: 76 },
  { label: "JIT", hue: 125, spread: 44, saturation: 48 },
  { label: "Unknown", hue: 30, spread: 0, saturation: 14 },
  { label: "Wait", hue: 172, spread: 16, saturation: 42 },
  { label: "", hue: 220, spread: 0, saturation: 9 },
];

export const INLINED = 1;
/** The kind of the frames that are not code: the root, processes, and a flat recording's images. */
export const GROUP = 6;

/**
 * What a thread can be doing, from the bottom of its lane up. Running has the colour of user code.
 * @type {{key: "running" | "runnable" | "waiting", colour?: string}[]}
 */
export const STATES = [
  { key: "running" },
  { key: "runnable", colour: "#d6336c" },
  { key: "waiting", colour: "#4aa89a66" },
];
export const SPAN_COLOUR = "#6f8ff088";

export function isDark() {
  return document.documentElement.dataset.theme === "dark";
}

/**
 * The name varies the shade, so that a function looks the same wherever it is.
 * @param {number} kind
 * @param {string} name
 */
export function kindColour(kind, name = "") {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 1009;
  const shade = name ? hash / 1009 - 0.5 : 0;
  const { hue, spread, saturation } = KINDS[kind];
  if (isDark()) {
    // Dark yellow is mud, so hues keep away from it and the shade shows in the lightness.
    const lightness = kind === GROUP ? 27 : 39 + 9 * shade;
    return `hsl(${hue - 8 + spread * shade * 0.5} ${saturation * 0.72}% ${lightness}%)`;
  }
  return `hsl(${hue + spread * shade} ${saturation}% ${kind === GROUP ? 86 : 73 + 4 * shade}%)`;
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

export function inkColour() {
  return isDark() ? "#f4f4f6" : "#17181b";
}
