// Starts the panels, and handles the keys that work anywhere.
import { showDetails } from "./details.js";
import { byId, inputById, make } from "./dom.js";
import { FlamePanel } from "./flame.js";
import { startHeader } from "./header.js";
import { loadProfile } from "./profile.js";
import { State } from "./state.js";
import { TablePanel } from "./table.js";
import { TimelinePanel } from "./timeline.js";

/**
 * @param {State} state
 * @param {FlamePanel} flame
 * @param {TablePanel} table
 */
function listenForKeys(state, flame, table) {
  const search = inputById("search");
  /** @type {Record<string, (() => void) | undefined>} */
  const actions = {
    "/": () => search.select(),
    "?": () => byId("help").click(),
    d: () => byId("theme").click(),
    e: () =>
      state.narrow({
        event: (state.filter.event + 1) % state.profile.events.length,
        threads: new Set(),
      }),
    f: () => byId("flame").focus(),
    i: () => byId("invert").click(),
    n: () => byId("inlines").hidden || state.toggleInlines(),
    s: () => table.focus(),
    t: () => byId("lanes").querySelector("button")?.focus(),
    Escape() {
      if (search.value || document.activeElement === search) {
        search.value = "";
        search.blur();
        state.search("");
      } else if (!flame.unzoom()) {
        byId("select-all").click();
      }
    },
  };
  addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape" ? document.querySelector(":popover-open") : event.target === search)
      return;
    const action = actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  });
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    table.selectFirst();
    table.focus();
  });
}

async function start() {
  const state = new State(await loadProfile());
  const { comparison, cells } = state.profile;
  startHeader(state);
  // A comparison's verdicts hold for whole runs, so it cannot be narrowed.
  const varied = [cells.bucket, cells.thread].some((column) => column.some((i) => i !== column[0]));
  if (comparison || !varied) byId("timeline").hidden = true;
  else new TimelinePanel(state);
  const table = new TablePanel(state);
  state.watch(["filter", "symbol"], () => showDetails(state));
  listenForKeys(state, new FlamePanel(state), table);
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
