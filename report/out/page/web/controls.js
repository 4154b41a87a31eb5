// The search box and the switches above the graph, and the words that say what the graph shows.
import { byId, inputById, make, marked, setEnabled } from "./dom.js";
import { counted, fromTo, instant, portion, quantity, timeSpan } from "./format.js";
import { laneName } from "./lanes.js";
import { changeColour, kindColour } from "./palette.js";
import { foreignSymbols } from "./reshape.js";
import { EVERYTHING, MATCHES, NONE } from "./state.js";

/** The buttons above the graph: each one's id, label, key and help. */
export const BUTTONS = [
  ["oldWidths", "Old widths", "", "Draw the old profile, with the code that has gone"],
  ["mine", "Mine", "m", "Charge the kernel, libraries and system headers to their callers"],
  ["inlines", "Inlined", "n", "Give inlined functions frames and rows of their own"],
  ["merged", "Merge", "c", "Start from all calls of the selected function, or of the matches"],
  ["inverted", "Invert", "i", "Invert the graph, with callers under what they call"],
  ["idle", "Idle", "", "Also draw the threads that only idled"],
  ["chart", "By time", "o", "Draw one thread in order of time"],
];

/** @param {State} state */
function matchedText(state) {
  const { matches, searchProblem, sums, event, unseenMatches } = state;
  if (!matches) return searchProblem;
  const count = matches.reduce((a, b) => a + b, 0);
  if (!count)
    return unseenMatches ? "No match in this view: try other switches or threads" : "No match";
  const spared = state.sparesMatches ? matches.filter((found, i) => found && state.foreign[i]) : [];
  const which =
    spared.length < count ? ` (${spared.length} outside your code)` : " outside your code";
  const found = counted(count, "function") + (spared.length ? which : "");
  const weight = sums.tally.through(matches);
  const undrawn = state.drawn.through(matches) ? "" : ", all in idle threads";
  return sums.old
    ? `${found}: ${fromTo(sums.old.through(matches), weight, event.unit)}`
    : `${found}, in ${portion(weight, sums.tally.whole, event.unit)}${undrawn}`;
}

/** @param {State} state */
function captionText({ root, choice, profile, charted, chartThread, sums, event }) {
  const thread = charted && profile.threads[chartThread];
  if (thread)
    return `${laneName(thread)} ${thread.tid}, in order of time. Click another thread's name for that one.`;
  const merged = root === MATCHES ? `what matches “${choice.search.trim()}”` : profile.names[root];
  const parts = [];
  if (root !== NONE) parts.push(`${choice.inverted ? "Callers" : "Callees"} of ${merged}, merged`);
  else if (choice.inverted)
    parts.push(
      `Where ${event.unit === "bytes" ? "memory was taken, then its" : "samples fell, then their"} callers`,
    );
  if (profile.comparison) {
    const measure = choice.inverted && root === NONE ? "Self cost" : "Total cost, callees included";
    parts.push(`${measure}; widths are the ${choice.oldWidths ? "old" : "new"} profile's`);
  }
  if (sums.idle && !choice.idle)
    parts.push(`Without the ${quantity(sums.idle.whole, event.unit)} of threads that only idled`);
  return parts.join(". ");
}

/**
 * Why the graph is empty, or "" if it is not.
 * @param {State} state
 */
function emptyText(state) {
  const { profile, choice, event, root } = state;
  const side = (choice.oldWidths && state.sums.old) || state.drawn;
  if (root >= 0 ? side.symbols.total[root] : side.whole) return "";
  const [thread, ...others] = choice.threads.map((i) => profile.threads[i]);
  const parts =
    state.moment === null
      ? ["No samples", event.name && `of ${event.name}`]
      : [`Nothing was live at ${instant(state.moment)}`];
  if (side.whole) parts.push(`in ${profile.names[root]}`);
  if (thread) parts.push(others.length ? "in the chosen threads" : `in the thread ${thread.name}`);
  if (choice.span) parts.push(`in the span ${choice.span}`);
  if (choice.range && state.moment === null) parts.push(`from ${timeSpan(choice.range)}`);
  if (profile.comparison) parts.push(`in the ${choice.oldWidths ? "old" : "new"} profile`);
  return `${parts.filter(Boolean).join(" ")}.`;
}

/** @param {State} state */
function showLegend(state) {
  const { comparison, symbols, kinds } = state.profile;
  const shown = new Set(symbols.kind.filter((_, symbol) => state.shows(symbol)));
  const changes = ["Less", "Same, or under 1% of the total", "More"];
  const entries = comparison
    ? changes.map((label, i) => marked("li", changeColour(i - 1), label))
    : kinds
        .filter(({ label }, i) => label && shown.has(i))
        .map((kind) => marked("li", kindColour(kind), kind.label));
  byId("legend").replaceChildren(...entries);
}

/**
 * @param {State} state
 * @param {"inlines" | "mine" | "inverted" | "oldWidths" | "inclusive" | "chart" | "idle"} key also the button's id
 * @param {boolean} offered
 * @param {Partial<Choice>} also what changes with it
 */
function startSwitch(state, key, offered, also = {}) {
  const button = byId(key);
  button.hidden = !offered;
  button.addEventListener("click", () => state.choose({ [key]: !state.choice[key], ...also }));
  state.watch([key], () => {
    button.ariaPressed = String(state.choice[key]);
  });
}

/** @param {State} state */
function startMerge(state) {
  const button = byId("merged");
  button.addEventListener("click", () =>
    state.choose({ merged: state.choice.merged === NONE ? state.selected : NONE, zoom: [] }),
  );
  state.watch(["merged", "matches"], () => {
    button.ariaPressed = String(state.choice.merged !== NONE);
    setEnabled(button, state.choice.merged !== NONE || state.selected !== NONE);
  });
}

/** @param {State} state */
function startSearch(state) {
  const box = inputById("search");
  box.addEventListener("input", () => {
    const { search, merged, table } = state.choice;
    const ended = !box.value.trim() && merged === MATCHES;
    // Back undoes a whole search, not each letter of it.
    state.choose(
      {
        search: box.value,
        symbol: NONE,
        merged: ended ? NONE : merged,
        table: box.value ? "symbols" : table,
      },
      !search || !box.value,
    );
  });
  state.watch(["matches"], () => {
    if (box.value !== state.choice.search) box.value = state.choice.search;
    byId("matched").textContent = byId("matched").title = matchedText(state);
  });
}

/** @param {State} state */
export function startControls(state) {
  const { comparison, symbols } = state.profile;
  for (const [id, label, key, title] of BUTTONS) {
    byId("unzoom").before(Object.assign(make("button", "", label), { id, title }));
    if (key) byId("key-list").append(make("dt", "", make("kbd", "", key)), make("dd", "", title));
  }
  // A comparison's verdicts hold only for the functions that it was made with.
  startSwitch(state, "inlines", !comparison && symbols.inlined.includes(1));
  startSwitch(state, "mine", !comparison && foreignSymbols(state.profile, true).includes(1));
  startSwitch(state, "inverted", true, { zoom: [] });
  startSwitch(state, "oldWidths", Boolean(comparison));
  startSwitch(state, "inclusive", Boolean(comparison?.inclusiveRows));
  const timed = !comparison && state.profile.cells.time.some(Boolean);
  startSwitch(state, "chart", timed);
  startSwitch(state, "idle", true);
  state.watch(["chart", "sums"], () => {
    const chart = state.charted;
    byId("chart").hidden = !timed || Boolean(state.event.memory);
    for (const id of ["inverted", "merged", "unzoom"]) byId(id).hidden = chart;
    byId("idle").hidden = chart || !state.sums.idle;
    byId("graph").classList.toggle("chart", chart);
  });
  startMerge(state);
  startSearch(state);
  state.watch(["sums", "theme"], () => showLegend(state));
  state.watch(["matches", "inverted", "oldWidths", "merged", "chart", "idle"], () => {
    byId("caption").textContent = byId("caption").title = captionText(state);
    byId("empty-reason").textContent = emptyText(state);
    byId("empty").hidden = !byId("empty-reason").textContent;
    byId("show-all").hidden = !state.narrowed && state.root < 0;
  });
  byId("show-all").addEventListener("click", () => {
    state.choose({ ...EVERYTHING, merged: NONE });
    byId("flame").focus();
  });
}
