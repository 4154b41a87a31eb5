// Starts the panels, and handles the keys that work anywhere.
import { Address } from "./address.js";
import { BUTTONS, startControls } from "./controls.js";
import { openSource, startDetails } from "./details.js";
import { byId, inputById, make } from "./dom.js";
import { FlamePanel } from "./flame.js";
import { startHeader } from "./header.js";
import { fitNames } from "./names.js";
import { loadProfile } from "./profile.js";
import { EVERYTHING, MATCHES, NONE, State } from "./state.js";
import { TablePanel } from "./table.js";
import { TimelinePanel } from "./timeline.js";
import { startWhy } from "./why.js";

/**
 * Undoes the first of these that there is: a search, a zoom, a merge, the timeline's selection.
 * @param {State} state
 */
function stepOut(state) {
  const { search, zoom, merged } = state.choice;
  if (document.activeElement instanceof HTMLInputElement) byId("flame").focus();
  if (search) state.choose({ search: "", merged: merged === MATCHES ? NONE : merged });
  else if (zoom.length) state.choose({ zoom: [] });
  else if (merged !== NONE) state.choose({ merged: NONE });
  else state.choose(EVERYTHING);
}

/**
 * @param {State} state
 * @param {TablePanel} table
 */
function listenForKeys(state, table) {
  const search = inputById("search");
  const pressing = (/** @type {string} */ id) => () => byId(id).hidden || byId(id).click();
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    "/": () => {
      search.focus();
      search.select();
    },
    ...Object.fromEntries(BUTTONS.flatMap(([id, , key]) => (key ? [[key, pressing(id)]] : []))),
    "?": pressing("help"),
    d: pressing("theme"),
    e: () => state.selectEvent((state.choice.event + 1) % (state.profile.events.length || 1)),
    f: () => byId("flame").focus(),
    l: () => openSource(state),
    s: () => {
      state.choose({ table: "symbols" });
      table.focus();
    },
    p: () => byId("curve").focus(),
    w: pressing("show-waits"),
    t: () => byId("lanes").querySelector("button")?.focus(),
    y: () => {
      byId("why").toggleAttribute("open", true);
      byId("why").querySelector("a")?.focus();
    },
    Escape: () => stepOut(state),
  };
  addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const typing = event.target instanceof HTMLInputElement && event.target.type !== "checkbox";
    if (event.key === "Escape" ? document.querySelector(":popover-open") : typing) return;
    const action = actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  });
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    state.choose({ table: "symbols" }, false);
    table.pickFirst();
    table.focus();
  });
}

async function start() {
  const profile = await loadProfile();
  const address = new Address(profile);
  const state = new State(profile, address.read());
  const { comparison, cells, spans, memoryRuns } = profile;
  startHeader(state);
  startWhy(state, address);
  startControls(state);
  // A comparison's verdicts hold for whole runs, so it cannot be narrowed.
  const varied = [cells.time, cells.thread].some((column) => column.some((i) => i !== column[0]));
  if (comparison || !(varied || cells.wait.some(Boolean) || spans.length || memoryRuns.length))
    byId("timeline").hidden = true;
  else new TimelinePanel(state);
  listenForKeys(state, new TablePanel(state));
  startDetails(state);
  new FlamePanel(state);
  addEventListener("resize", () => fitNames(byId("lower")));
  address.follow(state);
}

try {
  await start();
} catch (error) {
  byId("warnings").append(
    make("li", "", `This page is damaged, or the browser is too old for it: ${error}`),
  );
  throw error;
} finally {
  document.body.ariaBusy = "false";
}
