// Numbers as text.

const hundredths = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });
const grouping = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

const TIME_UNITS = Object.entries({ s: 1e9, ms: 1e6, us: 1e3 });
const COUNT_UNITS = Object.entries({ T: 1e12, G: 1e9, M: 1e6 });

/**
 * Rounds as printf does, so that the page has the digits of the text reports: a tie goes to even.
 * @param {number} number
 * @param {number} decimals
 */
function fixed(number, decimals) {
  const tie = (number * 2 ** (decimals + 1)) % 2 === 1;
  const scale = 10 ** decimals;
  return (tie ? (2 * Math.round((number * scale) / 2)) / scale : number).toFixed(decimals);
}

/** @param {number} number */
export function grouped(number) {
  return grouping.format(number);
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  return `${fixed(whole ? (100 * part) / whole : 0, 2)}%`;
}

/**
 * As text_duration and text_size have it.
 * @param {number} number
 * @param {number} step
 * @param {string[]} units
 */
function inUnits(number, step, units) {
  let [value, unit] = [number, 0];
  for (; unit < 3 && value >= 999.5; unit++) value /= step;
  const decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${fixed(value, decimals)} ${units[unit]}`;
}

/** @param {number} ns */
export function duration(ns) {
  return inUnits(ns, 1000, ["ns", "us", "ms", "s"]);
}

/** @param {number} bytes */
export function byteSize(bytes) {
  return inUnits(bytes, 1024, ["bytes", "KB", "MB", "GB"]);
}

/**
 * A time in seconds, with all its digits, as `oprep --time` takes it.
 * @param {number} ns
 */
export function inSeconds(ns) {
  return (ns / 1e9).toFixed(9).replace(/\.?0+$/, "");
}

/** @param {number} ns */
export function instant(ns) {
  return `${inSeconds(ns)} s`;
}

/**
 * A weight, short enough for a column: 1.25 s, 340 M.
 * @param {number} weight
 * @param {string} unit
 */
export function amount(weight, unit) {
  if (unit === "ns") return duration(weight);
  if (unit === "bytes") return byteSize(weight);
  for (const [suffix, size] of COUNT_UNITS) {
    const scaled = weight / size;
    if (scaled >= 1) return `${scaled.toFixed(scaled < 10 ? 2 : scaled < 100 ? 1 : 0)} ${suffix}`;
  }
  return grouped(weight);
}

/**
 * A weight that names its unit: 1.25 s, 340 M cycles.
 * @param {number} weight
 * @param {string} unit
 */
export function quantity(weight, unit) {
  if (weight === 1 && unit === "samples") return "1 sample";
  return amount(weight, unit) + (unit === "ns" || unit === "bytes" ? "" : ` ${unit}`);
}

/**
 * A part of a whole: of bytes its size, and of anything else its percentage.
 * @param {number} part
 * @param {number} whole
 * @param {string} unit
 */
export function portion(part, whole, unit) {
  return unit === "bytes" ? byteSize(part) : percent(part, whole);
}

/**
 * @param {number} change
 * @param {string} unit
 */
export function signedAmount(change, unit) {
  return (change > 0 ? "+" : change < 0 ? "−" : "") + amount(Math.abs(change), unit);
}

/**
 * @param {number} before
 * @param {number} after
 */
export function relativeChange(before, after) {
  if (!before) return after ? "new" : "0%";
  return `${after < before ? "−" : "+"}${((100 * Math.abs(after - before)) / before).toFixed(1)}%`;
}

/**
 * @param {number} before
 * @param {number} after
 * @param {string} unit
 */
export function fromTo(before, after, unit) {
  return `${amount(before, unit)} → ${quantity(after, unit)} per run (${relativeChange(before, after)})`;
}

/**
 * Two times, in a unit that tells them apart with two decimals: 1.25 s to 1.5 s.
 * @param {[number, number]} range in ns
 */
export function timeSpan([from, to]) {
  const [suffix, size] = TIME_UNITS.find(([, size]) => to - from >= size / 10) ?? ["ns", 1];
  return [from, to].map((ns) => `${hundredths.format(ns / size)} ${suffix}`).join(" to ");
}

/** @param {string} path */
export function baseName(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}
