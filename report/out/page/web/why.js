// The diagnosis. Each finding is a link to the view that shows more of it.
import { openSource } from "./details.js";
import { byId, make, withBar } from "./dom.js";
import { byteSize, duration } from "./format.js";
import { firstChoice, NONE } from "./state.js";

/**
 * @param {Profile} profile
 * @param {Finding} finding
 * @returns {Choice}
 */
function choiceFor(profile, { view, event, symbol, threads, range }) {
  const first = firstChoice(profile);
  return {
    ...first,
    event: view === "waits" && profile.wall >= 0 ? profile.wall : event,
    threads: [...new Set(threads.map((row) => profile.threadOf[row]))],
    range: range ?? null,
    table: view === "waits" ? "waits" : "symbols",
    mine: first.mine || view === "source" || view === "own",
    inlines: first.inlines || profile.symbols.inlined[symbol] > 0,
    inverted: false,
    symbol: symbol || NONE,
    merged: (view === "callees" && symbol) || NONE,
  };
}

/**
 * @param {State} state
 * @param {import("./address.js").Address} address
 * @param {Finding} finding
 */
function makeFinding(state, address, finding) {
  const choice = choiceFor(state.profile, finding);
  const link = Object.assign(make("a", "", finding.title), { href: address.link(choice) });
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    state.choose({ ...choice, theme: state.choice.theme });
    if (finding.view === "source" || finding.view === "own") openSource(state);
    byId("lower").scrollIntoView({ block: "nearest" });
  });
  const time = finding.atMost === undefined ? "" : ` · ${duration(finding.atMost)}`;
  const { bytes, percent } = finding;
  const bound = make(
    "span",
    "",
    bytes ? `memory · ${byteSize(bytes)}` : `at most ${Math.round(percent)}%${time}`,
  );
  const words = make(
    "p",
    "",
    link,
    make("span", "hint", finding.evidence && ` · ${finding.evidence}`),
  );
  words.title = `${finding.title}\n${finding.evidence}\n${finding.next}`;
  return make("li", "", withBar(bound, percent / 100), words);
}

/**
 * @param {State} state
 * @param {import("./address.js").Address} address
 */
export function startWhy(state, address) {
  const { why } = state.profile;
  byId("why").hidden = !why;
  if (!why) return;
  byId("why-verdict").textContent =
    why.verdict + (why.findings.length ? "" : " No one cause stands out.");
  byId("findings").append(...why.findings.map((finding) => makeFinding(state, address, finding)));
  byId("unseen").textContent = why.unseen.length ? `Not seen: ${why.unseen.join(" ")}` : "";
}
