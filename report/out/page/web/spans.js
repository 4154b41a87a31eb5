// Which spans are chosen, and their table. It follows `span:NAME`, `--slowest` and `oprep --spans`.
import { numberColumn } from "./columns.js";
import { make } from "./dom.js";
import { durationColumns, durationText, summarise } from "./durations.js";
import { grouped } from "./format.js";

/**
 * @typedef {Durations & {name: string, finished: Span[], unfinished: Span[], waited: number,
 *   hasWaits: boolean}} SpanRow
 */

/**
 * Whether the span overlaps the chosen time, and is of a chosen thread.
 * @param {Choice} choice
 * @returns {(span: Span) => boolean}
 */
function spanFilter({ range, threads }) {
  const [from, to] = range ?? [0, Infinity];
  const chosen = new Set(threads);
  return ({ time, length, thread }) =>
    time < to && time + (length || 1) > from && (!chosen.size || chosen.has(thread));
}

/** @param {Span[]} spans */
function longestFirst(spans) {
  return spans.toSorted((a, b) => b.length - a.length || a.time - b.time);
}

/**
 * Flags, by id, the chosen spans and those that are nested in them; null if none is chosen.
 * @param {Profile} profile
 * @param {Choice} choice
 */
export function chosenSpans({ spans }, choice) {
  const { span: name, nth, slowest } = choice;
  if (!name) return null;
  let chosen = spans.filter((span) => span.name === name && (!nth || span.nth === nth));
  if (slowest) {
    const ranked = longestFirst(chosen.filter((span) => span.finished).filter(spanFilter(choice)));
    chosen = ranked.slice(0, Math.max(1, Math.round((ranked.length * slowest) / 100)));
  }
  const inside = new Uint8Array(spans.length + 1);
  for (const { id } of chosen) inside[id] = 1;
  for (const { id, parent } of spans) inside[id] |= inside[parent];
  return inside;
}

/** @param {State} state */
function spanRows({ profile, choice, inSpan }) {
  /** @type {Map<string, Span[]>} */
  const byName = Map.groupBy(
    profile.spans.filter(spanFilter(choice)).filter(({ id }) => !inSpan || inSpan[id]),
    ({ name }) => name,
  );
  return [...byName].map(([name, spans]) => {
    const finished = spans.filter((span) => span.finished);
    return {
      ...summarise(finished.map(({ length }) => ({ count: 1, total: length, longest: length }))),
      name,
      finished,
      unfinished: spans.filter((span) => !span.finished),
      waited: finished.reduce((sum, { waited, length }) => sum + Math.min(waited, length), 0),
      hasWaits: spans.every((span) => span.hasWaits),
    };
  });
}

/**
 * @param {State} state
 * @returns {Table<SpanRow>}
 */
export function spansTable(state) {
  const { spans, spanCount } = state.profile;
  const rows = spanRows(state);
  /** @type {Column<SpanRow>[]} */
  const columns = durationColumns();
  /** @type {(ns: number, row: SpanRow) => string} */
  const ifKnown = (ns, row) => (row.hasWaits ? durationText(ns, row) : "-");
  if (rows.some((row) => row.hasWaits))
    columns.push(
      numberColumn("On CPU", "brief", (row) => row.total - row.waited, ifKnown),
      numberColumn("Waiting", "brief", (row) => row.waited, ifKnown),
    );
  if (rows.some((row) => row.unfinished.length))
    columns.push(numberColumn("Unfinished", "wide", (row) => row.unfinished.length, grouped));
  columns.unshift({
    title: "Span",
    kind: "label",
    text: (row) => row.name,
    cell: ({ name }) => Object.assign(make("td", "", name), { title: name }),
  });
  const limit = spans.length < spanCount ? `Only the longest ${grouped(spans.length)} count. ` : "";
  return {
    rows,
    columns,
    sortedBy: "Total",
    note: rows.length
      ? `${limit}Click a row for its longest span.`
      : "No span is in the selection.",
    isChosen: (row) => row.name === state.choice.span,
    pick: ({ finished, unfinished }) =>
      state.selectSpan(longestFirst(finished.length ? finished : unfinished)[0]),
  };
}
