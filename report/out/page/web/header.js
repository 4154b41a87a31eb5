// What was recorded, its warnings and totals, and the controls that apply to the whole page.
import { changeClass, intervalText } from "./columns.js";
import { TRACK_NAMES } from "./curve.js";
import { byId, make } from "./dom.js";
import { amount, counted, instant, percent, quantity, relativeChange } from "./format.js";
import { isDark } from "./palette.js";

/** @param {State} state */
function shownName({ event, moment, track }) {
  return moment === null ? event.name : `${TRACK_NAMES[track].toLowerCase()} at ${instant(moment)}`;
}

/** @param {State} state */
function showSummary(state) {
  const {
    profile,
    sums: { tally },
    event,
    choice,
    narrowed,
  } = state;
  const { comparison, cells } = profile;
  if (comparison) {
    const { total } = comparison;
    const verdict = total.significant ? "significant" : total.unsure ? "unsure" : "not significant";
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
  if (event.unit !== "samples")
    parts.push(`${quantity(tally.whole, event.unit)} of ${shownName(state)}`);
  if (narrowed && !event.memory) {
    const whole = cells.weight.reduce(
      (sum, weight, i) => sum + (cells.event[i] === choice.event ? weight : 0),
      0,
    );
    parts.push(`the selection is ${percent(tally.whole, whole)} of the recording`);
  }
  byId("summary").textContent = parts.join(" · ");
}

/** @param {State} state */
function startEventPicker(state) {
  const picker = /** @type {HTMLSelectElement} */ (byId("event"));
  picker.append(...state.profile.events.map(({ name }) => new Option(name)));
  picker.hidden = picker.length < 2;
  picker.addEventListener("change", () => state.selectEvent(picker.selectedIndex));
  // A moment has an entry while it is chosen, so that any event can be picked to leave it.
  state.watch(["event", "moment"], () => {
    picker.length = state.profile.events.length;
    picker.selectedIndex = state.choice.event;
    if (state.moment !== null) picker.append(new Option("live at the moment", "", false, true));
  });
}

/** @param {State} state */
function startTheme(state) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.addEventListener("change", () => state.announce(["theme"]));
  byId("theme").addEventListener("click", () =>
    state.choose({ theme: isDark() ? "light" : "dark" }, false),
  );
  state.watch(["theme"], () => {
    const dark = state.choice.theme ? state.choice.theme === "dark" : system.matches;
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    byId("theme").textContent = dark ? "Light" : "Dark";
  });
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
  for (const { title, text, change } of state.profile.comparison?.costs ?? [])
    byId("costs").append(
      make("li", "", make("b", "", `${title}: `), make("span", changeClass(change), text)),
    );
  byId("costs").hidden = !byId("costs").hasChildNodes();
  startTheme(state);
  startEventPicker(state);
  state.watch(["sums"], () => showSummary(state));
}
