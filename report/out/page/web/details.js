// The callers, callees and source of the selected symbol, or of all that a search finds.
import { changeClass, intervalText, tableRows } from "./columns.js";
import { byId, make, withBar } from "./dom.js";
import { baseName, counted, fromTo, portion, signedAmount } from "./format.js";
import { fitNames, nameElement } from "./names.js";
import { GROUP, WAIT } from "./palette.js";
import { MATCHES, NONE } from "./state.js";

/**
 * @typedef {"callers" | "callees"} Direction
 * @typedef {Map<number, {self: number, total: number}>} LineWeights
 */

const MOST_CALL_ROWS = 200;

/** In the order of enum source_absence. */
const WHY_NO_SOURCE = [
  "This function is not in the new profile, and the page holds only the new source.",
  "No source lines are known for this code. Its debug package may have them.",
  "No source lines are known for this code. Build it with -g, or install its debug package.",
  "Its source was left out of this page by --exclude-file or --include-file.",
  "The page holds source only for costly functions. oprep --source shows any function's.",
];

/**
 * @param {State} state
 * @param {number} symbol
 * @param {Direction} direction
 */
function showCalls(state, symbol, direction) {
  const { profile, sums, event } = state;
  const wanted = state.mask(symbol);
  const weights = sums.tally.calls(wanted, direction);
  for (const [other, weight] of sums.old?.calls(wanted, direction) ?? []) {
    weights.set(other, (weights.get(other) ?? 0) - weight);
  }
  const calls = [...weights]
    .filter(([other]) => profile.symbols.kind[other] !== GROUP)
    .filter(([other]) => symbol !== MATCHES || !wanted[other])
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const whole = symbol === MATCHES ? sums.tally.through(wanted) : sums.tally.whole;
  /** @type {HTMLElement[]} */
  const rows = calls.slice(0, MOST_CALL_ROWS).map(([other, weight]) => {
    const figure = sums.old ? signedAmount(weight, event.unit) : portion(weight, whole, event.unit);
    const row = make("button", "call", make("span", "number", figure), nameElement(profile, other));
    row.addEventListener("click", () => state.choose({ symbol: other }));
    return row;
  });
  if (calls.length > MOST_CALL_ROWS) {
    rows.push(make("p", "note", `and ${counted(calls.length - MOST_CALL_ROWS, "lighter one")}`));
  }
  // Even without stacks, debug info says what was inlined where.
  if (!event.stacks) rows.push(make("p", "note", "Calls were not recorded: use oprec -g"));
  else if (!calls.length) rows.push(make("p", "note", "None"));
  byId(direction).replaceChildren(...rows);
}

/**
 * @param {State} state
 * @param {Excerpt} excerpt
 * @param {LineWeights} weights
 */
function makeExcerpt({ sums: { tally, old }, event }, { path, note, lines, system }, weights) {
  const peak = lines.reduce((most, [, place]) => Math.max(most, weights.get(place)?.total ?? 0), 0);
  const share = (/** @type {number} */ weight) =>
    withBar(
      make("span", "number", weight ? portion(weight, tally.whole, event.unit) : ""),
      weight / peak,
    );
  const titles = ["Self", "Total", "Line"].map((title) => make("span", "number", title));
  const file = make("span", "path", `${old ? "New source: " : ""}${baseName(path)}`);
  file.title = path;
  const heading = make("div", "titles", ...titles, file, note && make("p", "note", note));
  const listing = make("div", "listing", heading);
  lines.forEach(([number, place, text], i) => {
    const { self, total } = weights.get(place) ?? { self: 0, total: 0 };
    const cells = [share(self), share(total), make("span", "number unsure", String(number))];
    if (i && number > lines[i - 1][0] + 1) listing.append(make("div", "gap"));
    const heat = !total ? "" : total === peak ? "hot peak" : "hot";
    listing.append(make("div", heat, ...cells, make("span", "", text)));
  });
  return { system, peak, listing };
}

/**
 * The user's own files come first, each opened at its costliest line.
 * @param {State} state
 * @param {number} symbol
 */
function showSource(state, symbol) {
  const view = byId("source");
  const excerpts = state.profile.excerpts.filter((excerpt) => excerpt.symbol === symbol);
  if (!excerpts.length) {
    const { kind, absence } = state.profile.symbols;
    let why = WHY_NO_SOURCE[absence[symbol]];
    if (kind[symbol] >= WAIT)
      why = "A wait has no source. The Waits table names the code that waited.";
    if (symbol === MATCHES) why = "Select one of them in the table to see its source.";
    view.replaceChildren(make("p", "note", why));
    return;
  }
  const places = excerpts.flatMap(({ lines }) => lines.map(([, place]) => place).filter(Boolean));
  const weights = state.sums.tally.byLine(symbol, places);
  const listings = excerpts
    .map((excerpt) => makeExcerpt(state, excerpt, weights))
    .sort((a, b) => Number(a.system) - Number(b.system) || b.peak - a.peak);
  view.replaceChildren(...listings.map(({ listing }) => listing));
  const peak = /** @type {HTMLElement | null} */ (view.querySelector(".peak"));
  const below = peak && peak.offsetTop + 2 * peak.offsetHeight > view.clientHeight;
  view.scrollTo(0, below ? peak.offsetTop - view.clientHeight / 2 : 0);
}

/**
 * Goes to the costliest line of the selected symbol.
 * @param {State} state
 */
export function openSource(state) {
  if (state.selected === NONE) return;
  byId("source").focus();
  showSource(state, state.selected);
}

/**
 * @param {State} state
 * @param {number} symbol
 */
function showSelected(state, symbol) {
  const { profile, event, matches, choice } = state;
  const several = symbol === MATCHES;
  const count = matches?.reduce((a, b) => a + b, 0) ?? 0;
  const path = several ? "" : profile.images[profile.symbols.image[symbol]];
  byId("selected").replaceChildren(
    several ? `The ${counted(count, "function")} that match` : nameElement(profile, symbol),
  );
  byId("selected-image").textContent =
    several && !profile.comparison && event.unit !== "bytes"
      ? "Shares are of the matches"
      : baseName(path);
  byId("whole-name").textContent = `${profile.wholeNames[symbol]}\n${path}`;
  byId("show-whole").hidden = several;

  const row = tableRows(state)?.find((row) => row.symbol === symbol);
  const verdict = byId("verdict");
  verdict.hidden = !row;
  if (!row) return;
  verdict.className = `note ${changeClass(row)}`;
  verdict.textContent = `${choice.inclusive ? "Total" : "Self"} ${fromTo(row.old, row.new, event.unit)} · 95% interval ${intervalText(row, event.unit)}`;
}

/** @param {State} state */
export function startDetails(state) {
  /** @type {Direction[]} */
  const directions = ["callers", "callees"];
  for (const direction of directions) {
    const draw = Object.assign(make("button", "link", "Draw"), { id: `draw-${direction}` });
    draw.ariaLabel = `Draw ${direction}`;
    draw.addEventListener("click", () =>
      state.choose({ merged: state.selected, inverted: direction === "callers", zoom: [] }),
    );
    const title = make("h3", "", direction === "callers" ? "Callers " : "Callees ", draw);
    byId("calls").append(make("div", "", title, Object.assign(make("div"), { id: direction })));
  }
  state.watch(["matches", "symbol", "inclusive"], () => {
    const { selected } = state;
    byId("details").hidden = selected === NONE;
    byId("details").classList.toggle("bytes", state.event.unit === "bytes");
    if (selected === NONE) return;
    showSelected(state, selected);
    for (const direction of directions) showCalls(state, selected, direction);
    fitNames(byId("details"));
    showSource(state, selected);
  });
}
