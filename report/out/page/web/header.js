// What was recorded, its warnings and totals, and the controls that apply to the whole page.
import { changeClass, intervalText } from "./columns.js";
import { byId, inputById, make, swatch } from "./dom.js";
import { amount, counted, percent, quantity, relativeChange } from "./format.js";
import { changeColour, INLINED, isDark, KINDS, kindColour } from "./palette.js";

/** @import { State } from "./state.js" */

/** @param {State} state */
function showSummary({ profile, sums: { tally }, event, filter, narrowed }) {
  const { comparison, cells } = profile;
  if (comparison) {
    const { total } = comparison;
    const verdict = total.significant ? "significant" : "not significant";
    byId("summary").replaceChildren(
      `${amount(total.old, event.unit)} → ${quantity(total.new, event.unit)} per run · `,
      make("b", changeClass(total), `${relativeChange(total.old, total.new)}, ${verdict}`),
      ` · 95% interval ${intervalText(total, event.unit)}`,
      ` · ${counted(comparison.oldRuns, "old run")}, ${comparison.newRuns} new`,
      comparison.betweenRuns ? "" : ", so judged by sampling noise alone",
    );
    return;
  }
  const parts = [counted(tally.samples, "sample")];
  if (event.unit !== "samples") parts.push(`${quantity(tally.whole, event.unit)} of ${event.name}`);
  if (narrowed) {
    const whole = cells.weight.reduce(
      (sum, weight, i) => sum + (cells.event[i] === filter.event ? weight : 0),
      0,
    );
    parts.push(`the selection is ${percent(tally.whole, whole)} of the recording`);
  }
  byId("summary").textContent = parts.join(" · ");
}

/** @param {State} state */
function showMatched({ matches, searchProblem, sums: { tally } }) {
  const count = matches?.reduce((a, b) => a + b, 0);
  let text = searchProblem;
  if (matches) {
    text = count
      ? `${counted(count, "name")}, in ${percent(tally.through(matches), tally.whole)}`
      : "No match";
  }
  byId("matched").textContent = text;
}

/** @param {State} state */
function showLegend({ profile }) {
  const entries = profile.comparison
    ? [
        ["Less", changeColour(-1)],
        ["Same", changeColour(0)],
        ["More", changeColour(1)],
      ]
    : KINDS.flatMap(({ label }, kind) =>
        label && profile.symbols.kind.includes(kind) ? [[label, kindColour(kind)]] : [],
      );
  byId("legend").replaceChildren(
    ...entries.map(([label, colour]) => make("li", "", swatch(colour), label)),
  );
}

/** @param {State} state */
function startEventPicker(state) {
  const picker = /** @type {HTMLSelectElement} */ (byId("event"));
  picker.append(...state.profile.events.map(({ name }) => new Option(name)));
  picker.hidden = picker.length < 2;
  picker.addEventListener("change", () =>
    state.narrow({ event: picker.selectedIndex, threads: new Set() }),
  );
  state.watch(["filter"], () => {
    picker.selectedIndex = state.filter.event;
  });
}

/** @param {State} state */
function startInlinesSwitch(state) {
  const { comparison, symbols } = state.profile;
  const button = byId("inlines");
  button.hidden = Boolean(comparison) || !symbols.kind.includes(INLINED);
  button.addEventListener("click", () => state.toggleInlines());
  state.watch(["filter"], () => {
    button.ariaPressed = String(state.showsInlines);
  });
}

/** @param {State} state */
function startTheme(state) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const setDark = (/** @type {boolean} */ dark) => {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light" : "Dark";
    state.announce("theme");
  };
  system.addEventListener("change", () => setDark(system.matches));
  byId("theme").addEventListener("click", () => setDark(!isDark()));
  setDark(system.matches);
}

/** @param {State} state */
export function startHeader(state) {
  const { title, facts, warnings } = state.profile;
  document.body.classList.toggle("comparison", Boolean(state.profile.comparison));
  document.title = `${title} – oprep`;
  byId("title").textContent = byId("title").title = title;
  for (const [label, value] of facts)
    byId("facts").append(make("dt", "", label), make("dd", "", value));
  for (const warning of warnings) byId("warnings").append(make("li", "", warning));
  byId("search").addEventListener("input", () => state.search(inputById("search").value));
  startTheme(state);
  startEventPicker(state);
  startInlinesSwitch(state);
  state.watch(["filter"], () => showSummary(state));
  state.watch(["filter", "search"], () => showMatched(state));
  state.watch(["theme"], () => showLegend(state));
}
