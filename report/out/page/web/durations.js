// The figures that the tables of waits and of spans share.
import { numberColumn } from "./columns.js";
import { duration, grouped } from "./format.js";

/**
 * @typedef {{count: number, total: number, longest: number}} Lengths One, or several that are alike.
 * @typedef {Lengths & {median: number, p99: number}} Durations
 */

/**
 * A percentile is the shortest length that at least that share does not exceed.
 * @param {Lengths[]} parts
 * @returns {Durations}
 */
export function summarise(parts) {
  const all = { count: 0, total: 0, median: 0, p99: 0, longest: 0 };
  for (const { count, total, longest } of parts) {
    all.count += count;
    all.total += total;
    all.longest = Math.max(all.longest, longest);
  }
  const mean = (/** @type {Lengths} */ { total, count }) => Math.floor(total / count);
  let before = 0;
  for (const part of parts.toSorted((a, b) => mean(a) - mean(b))) {
    if (before < Math.ceil((all.count * 50) / 100)) all.median = mean(part);
    if (before < Math.ceil((all.count * 99) / 100)) all.p99 = mean(part);
    before += part.count;
  }
  return all;
}

/**
 * @param {number} ns
 * @param {Durations} row
 */
export function durationText(ns, { count }) {
  return count ? duration(ns) : "-";
}

/** @returns {Column<Durations>[]} */
export function durationColumns() {
  return [
    numberColumn("Total", "brief", (row) => row.total, durationText),
    numberColumn("Count", "brief", (row) => row.count, grouped),
    numberColumn("Median", "brief", (row) => row.median, durationText),
    numberColumn("p99", "brief", (row) => row.p99, durationText),
    numberColumn("Longest", "brief", (row) => row.longest, durationText),
  ];
}
