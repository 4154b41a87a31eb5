// The flame graph's panel: zooming, scrolling, the pointer and the keys.
import { chartRows } from "./chart.js";
import { blankCanvas, byId, clamp, make, setEnabled, showTooltip } from "./dom.js";
import { amount, baseName, fromTo, percent, portion, quantity, timeSpan } from "./format.js";
import { FrameTree, symbolsTo } from "./frames.js";
import { fitNames, nameElement } from "./names.js";
import { outlineBox, paintBox, ROW_HEIGHT } from "./paint.js";
import { GROUP } from "./palette.js";
import { MATCHES, NONE } from "./state.js";

/** How many of a zoomed frame's ancestors stay in view. The rest can be scrolled to. */
const ANCESTORS_IN_VIEW = 2;

export class FlamePanel {
  #state;
  #canvas = /** @type {HTMLCanvasElement} */ (byId("flame"));
  #view = byId("flame-view");
  #tree;
  #zoomed;
  /** The frame that the keys move. */
  #cursor;
  /** @type {Box[][]} */
  #rows = [];

  /** @param {State} state */
  constructor(state) {
    this.#state = state;
    this.#tree = new FrameTree(state);
    this.#zoomed = this.#cursor = this.#tree.root;
    state.watch(["matches", "inverted", "oldWidths", "merged", "zoom", "chart", "idle"], () =>
      this.#rebuild(),
    );
    state.watch(["search"], () => this.#scrollToMatch());
    state.watch(["symbol", "theme"], () => this.#draw());
    this.#listen();
  }

  #listen() {
    this.#canvas.addEventListener("pointermove", (event) => this.#hover(event));
    this.#canvas.addEventListener("pointerleave", () => this.#hover(null));
    this.#canvas.addEventListener("keydown", (event) => this.#press(event));
    this.#canvas.addEventListener("click", (event) => {
      const frame = this.#frameAt(event);
      this.#hover(null);
      if (frame) this.#zoom(frame);
    });
    for (const type of ["focus", "blur"]) this.#canvas.addEventListener(type, () => this.#draw());
    this.#view.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => requestAnimationFrame(() => this.#layOut())).observe(this.#view);
    byId("unzoom").addEventListener("click", () => this.#state.choose({ zoom: [] }));
  }

  #rebuild() {
    const { profile, choice, foreign } = this.#state;
    const added = (/** @type {number} */ i) => profile.symbols.inlined[i] + foreign[i] > 0;
    const [wasZoomed, cursor] = [String(symbolsTo(this.#zoomed)), symbolsTo(this.#cursor)];
    this.#hover(null);
    this.#tree = new FrameTree(this.#state);
    this.#zoomed = this.#tree.find(this.#state.charted ? [] : choice.zoom, added);
    const moved = String(symbolsTo(this.#zoomed)) !== wasZoomed;
    this.#cursor = moved ? this.#zoomed : this.#tree.find(cursor, added);
    this.#layOut();
    if (moved) this.#view.scrollTop = this.#firstRow() * ROW_HEIGHT;
    this.#draw();
  }

  /** Brings the widest match into view, with some of its callers above it. */
  #scrollToMatch() {
    const { matches } = this.#state;
    const [widest] = this.#rows
      .flatMap((row) => row.filter(({ frame }) => matches?.[frame.symbol]))
      .sort((a, b) => b.width - a.width);
    if (!widest) return;
    const { scrollTop, clientHeight } = this.#view;
    const top = widest.frame.depth * ROW_HEIGHT;
    if (top >= scrollTop && top + ROW_HEIGHT <= scrollTop + clientHeight) return;
    const rowsAbove = Math.floor(clientHeight / ROW_HEIGHT / 2);
    this.#view.scrollTop = top - rowsAbove * ROW_HEIGHT;
  }

  // What is below a zoomed frame matters more than what is above it.
  #firstRow() {
    const spare = Math.floor(this.#view.clientHeight / ROW_HEIGHT) - this.#rows.length;
    return clamp(-spare, 0, Math.max(0, this.#zoomed.depth - ANCESTORS_IN_VIEW));
  }

  /** @param {Frame} frame */
  #selection({ symbol }) {
    return this.#state.profile.symbols.kind[symbol] === GROUP ? {} : { symbol };
  }

  /** @param {Frame} frame */
  #zoom(frame) {
    const where = frame.interval ? { range: frame.interval } : { zoom: symbolsTo(frame) };
    this.#state.choose({ ...where, ...this.#selection(frame) });
  }

  /** @param {Frame} frame */
  #moveTo(frame) {
    const top = frame.depth * ROW_HEIGHT;
    const view = this.#view;
    view.scrollTop = clamp(view.scrollTop, top + ROW_HEIGHT - view.clientHeight, top);
    this.#cursor = frame;
    this.#showStatus();
    this.#draw();
    this.#state.choose(this.#selection(frame), false);
  }

  #layOut() {
    const { clientWidth, clientHeight } = this.#view;
    const empty = !this.#state.charted && !this.#tree.size(this.#tree.root);
    if (empty) {
      this.#rows = [];
    } else if (this.#state.charted) {
      this.#rows = chartRows(this.#state, clientWidth);
      this.#cursor = this.#rows[0][0].frame;
    } else {
      this.#rows = this.#tree.layOut(this.#zoomed, clientWidth);
    }
    const height = Math.max(this.#rows.length * ROW_HEIGHT, clientHeight);
    byId("flame-extent").style.height = `${height}px`;
    setEnabled(byId("unzoom"), this.#zoomed.parent !== null);
    this.#showStatus();
    this.#draw();
  }

  // The canvas covers only what is scrolled into view: stacks can be deeper than a canvas is high.
  #draw() {
    const { clientWidth, clientHeight, scrollTop } = this.#view;
    this.#canvas.style.height = `${clientHeight}px`;
    const context = blankCanvas(this.#canvas, clientWidth, clientHeight);
    const focused = document.activeElement === this.#canvas;
    const { selected, root } = this.#state;
    // A graph that starts from the matches is all about them, so nothing in it is dimmed.
    const matches = root === NONE ? this.#state.matches : null;
    context.font = getComputedStyle(this.#canvas).font;
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    for (const row of this.#rows.slice(first, first + Math.ceil(clientHeight / ROW_HEIGHT) + 1)) {
      for (const box of row) {
        const { frame } = box;
        const y = frame.depth * ROW_HEIGHT - Math.round(scrollTop);
        paintBox(context, this.#state, box, y, matches, frame.depth < this.#zoomed.depth);
        if (focused && frame === this.#cursor) outlineBox(context, box, y, 2);
        else if (frame.symbol === selected && box.width > 3) outlineBox(context, box, y, 1);
      }
    }
  }

  /** @param {MouseEvent} event */
  #frameAt({ offsetX, offsetY }) {
    const row = this.#rows[Math.floor((offsetY + this.#view.scrollTop) / ROW_HEIGHT)];
    return row?.find((box) => box.x <= offsetX && offsetX < box.x + box.width)?.frame;
  }

  /** @param {Frame} frame */
  #describe(frame) {
    const { profile, sums, event, root } = this.#state;
    const { kind, image } = profile.symbols;
    if (frame.interval) {
      const [from, to] = frame.interval;
      return { figures: `about ${amount(to - from, "ns")}`, origin: timeSpan(frame.interval) };
    }
    const ofAll = percent(frame.weight, sums.tally.whole);
    const ofMatches =
      root === MATCHES && `${percent(frame.weight, this.#tree.root.weight)} of the matches`;
    const figures = sums.old
      ? fromTo(frame.oldWeight, frame.weight, event.unit)
      : `${ofMatches || ofAll} · ${quantity(frame.weight, event.unit)}`;
    const own = !sums.old && this.#tree.own(frame);
    const origin = [
      own && `Self ${portion(own, sums.tally.whole, event.unit)}`,
      !sums.old && ofMatches && `${ofAll} of all`,
      !sums.old && profile.kinds[kind[frame.symbol]].label,
      baseName(profile.images[image[frame.symbol]]),
    ];
    return { figures, origin: origin.filter(Boolean).join(" · ") };
  }

  #showStatus() {
    const { figures, origin } = this.#describe(this.#cursor);
    byId("status").replaceChildren(
      this.#cursor.label ?? nameElement(this.#state.profile, this.#cursor.symbol),
      make("span", "", figures),
      make("span", "hint", origin),
    );
    fitNames(byId("status"));
  }

  /** @param {PointerEvent | null} event */
  #hover(event) {
    const frame = event && this.#frameAt(event);
    this.#canvas.style.cursor = frame ? "pointer" : "";
    if (!frame) return showTooltip(null);
    const { figures, origin } = this.#describe(frame);
    showTooltip(event, frame.label ?? this.#state.profile.names[frame.symbol], figures, origin);
  }

  /**
   * @param {string} key
   * @returns {Frame | null | undefined}
   */
  #neighbour(key) {
    const cursor = this.#cursor;
    if (key === "ArrowUp") return cursor.parent;
    if (key === "ArrowDown") {
      const below = this.#rows[cursor.depth + 1]?.filter((box) => box.frame.parent === cursor);
      return below?.sort((a, b) => b.width - a.width)[0]?.frame;
    }
    const row = this.#rows[cursor.depth] ?? [];
    return row[row.findIndex((box) => box.frame === cursor) + (key === "ArrowLeft" ? -1 : 1)]
      ?.frame;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key.startsWith("Arrow")) this.#moveTo(this.#neighbour(event.key) ?? this.#cursor);
    else if (event.key === "Enter" || event.key === " ") this.#zoom(this.#cursor);
    else if (event.key === "Backspace") this.#zoom(this.#zoomed.parent ?? this.#zoomed);
    else return;
    event.preventDefault();
  }
}
