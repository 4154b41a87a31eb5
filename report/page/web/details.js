// The selected symbol's callers, callees and source.
import { byId, make, withBar } from "./dom.js";
import { counted, percent, signedAmount } from "./format.js";
import { GROUP } from "./palette.js";

/**
 * @import { Listing } from "./profile.js"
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
    const name = profile.names[other];
    const row = make(
      "button",
      "call",
      make("span", "number", figure),
      make("span", "name symbol", name),
    );
    row.title = name;
    row.addEventListener("click", () => {
      state.select(other);
      byId(direction).querySelector("button")?.focus({ preventScroll: true });
    });
    return row;
  });
  if (calls.length > MOST_CALLS) {
    rows.push(make("p", "note", `and ${counted(calls.length - MOST_CALLS, "lighter one")}`));
  }
  if (!calls.length) {
    rows.push(make("p", "note", event.stacks ? "None" : "Not recorded: use oprec -g"));
  }
  byId(direction).replaceChildren(...rows);
}

/**
 * @param {State} state
 * @param {Listing} listing
 */
function listingElements({ sums: { tally } }, { symbol, file, path, note, lines }) {
  const weights = tally.byLine(symbol, file);
  const peak = [...weights.values()].reduce((a, b) => Math.max(a, b), 0);
  const listing = make("div", "listing");
  lines.forEach(([number, text], i) => {
    const weight = weights.get(number) ?? 0;
    const share = withBar(
      make("span", "number", weight ? percent(weight, tally.whole) : ""),
      weight / peak,
    );
    if (i && number > lines[i - 1][0] + 1) listing.append(make("div", "gap"));
    listing.append(
      make(
        "div",
        weight ? "hot" : "",
        share,
        make("span", "number unsure", String(number)),
        make("span", "", text),
      ),
    );
  });
  return [make("h3", "", path), ...(note ? [make("p", "note", note)] : []), listing];
}

/** @param {State} state */
function showSource(state) {
  const listings = state.profile.listings.filter(({ symbol }) => symbol === state.symbol);
  const missing =
    "None here. The page holds the lines around the samples of the hottest symbols that have debug info (-g).";
  byId("source").replaceChildren(
    ...(listings.length
      ? listings.flatMap((listing) => listingElements(state, listing))
      : [make("h3", "", "Source"), make("p", "note", missing)]),
  );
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
