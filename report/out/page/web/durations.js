// The tables of waits and of spans, and the buttons that choose between them and the symbols.
import { byId, make } from "./dom.js";
import { amount, grouped } from "./format.js";
import { fitNames, nameElement } from "./names.js";
import { INLINED } from "./palette.js";

/** @import { State } from "./state.js" */

const MOST_ROWS = 500;
const DURATION_TITLES = ["Count", "Total", "Median", "p99", "Longest"];

/**
 * @param {string[]} titles of the columns before the durations
 */
function headingRow(titles) {
  const figures = DURATION_TITLES.map((title) => make("th", "number brief", title));
  return make("tr", "", ...figures, ...titles.map((title) => make("th", "", title)));
}

/**
 * @param {number[]} durations in the order of their titles
 * @param {(Node | string)[]} label
 * @param {() => void} pick
 */
function durationRow([count, ...times], label, pick) {
  const figures = [grouped(count), ...times.map((ns) => amount(ns, "ns"))];
  const cells = figures.map((text) => make("td", "number", text));
  const row = make("tr", "", ...cells, make("td", "", ...label));
  row.tabIndex = 0;
  row.addEventListener("click", pick);
  row.addEventListener("keydown", ({ key }) => key === "Enter" && pick());
  return row;
}

/** @param {State} state */
function waitRows(state) {
  const { profile } = state;
  return profile.waits.slice(0, MOST_ROWS).map(({ kind, symbol, idle, durations, wakers }) => {
    const enders = wakers.map(([name, thread]) => (name ? `${name} in ${thread}` : thread));
    const what = [kind, idle && "idle thread", enders.length && `ended by ${enders.join(", ")}`];
    const note = make("div", "hint", what.filter(Boolean).join(" · "));
    note.title = note.textContent;
    return durationRow(durations, [nameElement(profile, symbol), note], () => {
      const inlines = state.choice.inlines || profile.symbols.kind[symbol] === INLINED;
      state.choose({ symbol, inlines });
      if (!state.shows(symbol))
        state.choose({
          threads: [],
          range: null,
          event: profile.events.findIndex(({ wall }) => wall),
        });
    });
  });
}

/** @param {State} state */
function spanRows(state) {
  const { spanRows: rows, spans } = state.profile;
  return rows.slice(0, MOST_ROWS).map(({ name, durations }) =>
    durationRow(durations, [name], () => {
      const longest = spans.find((span) => span.name === name);
      if (longest) state.selectSpan(longest);
    }),
  );
}

/** @param {State} state */
export function startDurations(state) {
  const { waits, spanRows: spanNames } = state.profile;
  const counts = { symbols: 1, waits: waits.length, spans: spanNames.length };
  byId("tabs").hidden = !waits.length && !spanNames.length;
  for (const [table, count] of Object.entries(counts)) {
    byId(`show-${table}`).hidden = !count;
    byId(`show-${table}`).addEventListener("click", () => state.choose({ table }));
  }
  state.watch(["table"], () => {
    const { table } = state.choice;
    const shown = (table === "waits" || table === "spans") && counts[table] ? table : "symbols";
    for (const name of Object.keys(counts))
      byId(`show-${name}`).ariaPressed = String(name === shown);
    byId("symbols-view").hidden = byId("table-bar").hidden = shown !== "symbols";
    byId("durations-view").hidden = shown === "symbols";
    const cut = counts[shown] > MOST_ROWS ? `The first ${MOST_ROWS} rows, for` : "For";
    const hint = shown === "spans" ? " Click for the longest." : "";
    byId("tabs-note").textContent = shown === "symbols" ? "" : `${cut} all times.${hint}`;
    const rows = shown === "waits" ? waitRows(state) : shown === "spans" ? spanRows(state) : [];
    byId("durations").replaceChildren(
      headingRow([shown === "waits" ? "Waited in" : "Span"]),
      ...rows,
    );
    fitNames(byId("tables"));
  });
}
