// The selected symbol's callers, callees and source.
import { byId, make, withBar } from "./dom.js";
import { counted, percent, signedAmount } from "./format.js";
import { GROUP } from "./palette.js";
import { listedName } from "./profile.js";

/**
 * @import { Excerpt } from "./profile.js"
 * @import { State } from "./state.js"
 */

const MOST_CALLS = 200;

/**
 * @param {State} state
 * @param {"callers" | "callees"} direction
 */
function showCalls(state, direction) {
  const { profile, sums, symbol, event } = state;
  const weights = sums.tally.calls(symbol, direction);
  for (const [other, weight] of sums.old?.calls(symbol, direction) ?? []) {
    weights.set(other, (weights.get(other) ?? 0) - weight);
  }
  const calls = [...weights]
    .filter(([other]) => profile.symbols.kind[other] !== GROUP)
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  /** @type {HTMLElement[]} */
  const rows = calls.slice(0, MOST_CALLS).map(([other, weight]) => {
    const figure = sums.old ? signedAmount(weight, event.unit) : percent(weight, sums.tally.whole);
    const row = make(
      "button",
      "call",
      make("span", "number", figure),
      make("span", "name symbol", listedName(profile, other)),
    );
    row.title = profile.names[other];
    row.addEventListener("click", () => {
      state.select(other);
      byId(direction).querySelector("button")?.focus({ preventScroll: true });
    });
    return row;
  });
  if (calls.length > MOST_CALLS) {
    rows.push(make("p", "note", `and ${counted(calls.length - MOST_CALLS, "lighter one")}`));
  }
  // Even without stacks, debug info says what was inlined where.
  if (!event.stacks) rows.push(make("p", "note", "Calls were not recorded: use oprec -g"));
  else if (!calls.length) rows.push(make("p", "note", "None"));
  byId(direction).replaceChildren(...rows);
}

/**
 * @param {State} state
 * @param {Excerpt} excerpt
 */
function makeExcerpt({ sums: { tally, old } }, { path, note, lines }) {
  const weights = tally.byLine(lines.map(([, place]) => place).filter(Boolean));
  const peak = [...weights.values()].reduce((most, { total }) => Math.max(most, total), 0);
  const share = (/** @type {number} */ weight) =>
    withBar(make("span", "number", weight ? percent(weight, tally.whole) : ""), weight / peak);
  const titles = ["Self", "Total", "Line"].map((title) => make("span", "number", title));
  const listing = make("div", "listing", make("div", "titles", ...titles));
  lines.forEach(([number, place, text], i) => {
    const { self, total } = weights.get(place) ?? { self: 0, total: 0 };
    const cells = [share(self), share(total), make("span", "number unsure", String(number))];
    if (i && number > lines[i - 1][0] + 1) listing.append(make("div", "gap"));
    listing.append(
      make(
        "div",
        !total ? "" : total === peak ? "hot peak" : "hot",
        ...cells,
        make("span", "", text),
      ),
    );
  });
  const heading = make("h3", "", old ? "New source " : "Source ", make("span", "", path));
  return { peak, element: make("div", "", heading, note && make("p", "note", note), listing) };
}

/** @param {State} state */
function showSource(state) {
  const excerpts = state.profile.excerpts
    .filter(({ symbol }) => symbol === state.symbol)
    .map((excerpt) => makeExcerpt(state, excerpt))
    .sort((a, b) => b.peak - a.peak);
  const missing = "None here: the page has source only for hot symbols that were built with -g.";
  byId("source").replaceChildren(...excerpts.map(({ element }) => element));
  if (!excerpts.length) byId("source").append(make("h3", "", "Source"), make("p", "note", missing));

  const view = byId("source");
  const peak = /** @type {HTMLElement | null} */ (view.querySelector(".peak"));
  const below = peak && peak.offsetTop + 2 * peak.offsetHeight > view.clientHeight;
  view.scrollTop = below ? peak.offsetTop - view.clientHeight / 2 : 0;
}

/** @param {State} state */
export function showDetails(state) {
  const { profile, symbol } = state;
  byId("details").hidden = symbol < 0;
  if (symbol < 0) return;
  byId("selected").textContent = byId("selected").title = profile.names[symbol];
  byId("selected-image").textContent = profile.images[profile.symbols.image[symbol]];
  showCalls(state, "callers");
  showCalls(state, "callees");
  showSource(state);
}
