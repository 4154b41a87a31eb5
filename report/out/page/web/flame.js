// The flame graph's panel: zooming, scrolling, the pointer and the keys.
import { blankCanvas, byId, clamp, make } from "./dom.js";
import { amount, baseName, percent, quantity, relativeChange } from "./format.js";
import { FrameTree } from "./frames.js";
import { outlineBox, paintBox, ROW_HEIGHT } from "./paint.js";
import { KINDS } from "./palette.js";

/**
 * @import { Box, Frame } from "./frames.js"
 * @import { State } from "./state.js"
 */

export class FlamePanel {
  #state;
  #canvas = /** @type {HTMLCanvasElement} */ (byId("flame"));
  #view = byId("flame-view");
  #shape;
  #tree;
  #zoomed;
  /** The frame that the keys move. */
  #cursor;
  /** @type {Box[][]} */
  #rows = [];

  /** @param {State} state */
  constructor(state) {
    this.#state = state;
    this.#shape = { inverted: state.profile.inverted, oldWidths: false };
    this.#tree = this.#newTree();
    this.#zoomed = this.#cursor = this.#tree.root;
    state.watch(["filter"], () => this.#rebuild());
    state.watch(["search", "symbol", "theme"], () => this.#draw());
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
    addEventListener("resize", () => this.#layOut());
    new ResizeObserver(() => requestAnimationFrame(() => this.#layOut())).observe(this.#view);
    byId("unzoom").addEventListener("click", () => this.unzoom());
    byId("invert").addEventListener("click", () => {
      this.#shape.inverted = !this.#shape.inverted;
      this.#zoomed = this.#cursor = this.#tree.root;
      this.#rebuild();
    });
    byId("old-widths").hidden = !this.#state.profile.comparison;
    byId("old-widths").addEventListener("click", () => {
      this.#shape.oldWidths = !this.#shape.oldWidths;
      this.#rebuild();
    });
  }

  /** Returns whether there was a zoom to undo. */
  unzoom() {
    const wasZoomed = this.#zoomed !== this.#tree.root;
    this.#zoom(this.#tree.root);
    return wasZoomed;
  }

  #newTree() {
    const { profile, sums } = this.#state;
    return new FrameTree(profile, sums.tally, sums.old, this.#shape);
  }

  #rebuild() {
    this.#tree = this.#newTree();
    this.#zoomed = this.#tree.counterpart(this.#zoomed);
    this.#cursor = this.#tree.counterpart(this.#cursor);
    byId("invert").ariaPressed = String(this.#shape.inverted);
    byId("old-widths").ariaPressed = String(this.#shape.oldWidths);
    this.#layOut();
  }

  /** @param {Frame} frame */
  #zoom(frame) {
    this.#zoomed = this.#cursor = frame;
    this.#layOut();
    this.#moveTo(frame);
  }

  /** @param {Frame} frame */
  #moveTo(frame) {
    const top = frame.depth * ROW_HEIGHT;
    const view = this.#view;
    view.scrollTop = clamp(view.scrollTop, top + ROW_HEIGHT - view.clientHeight, top);
    this.#cursor = frame;
    this.#showStatus();
    this.#state.select(frame.symbol);
    this.#draw();
  }

  #layOut() {
    const extent = byId("flame-extent");
    this.#rows = this.#tree.layOut(this.#zoomed, this.#view.clientWidth);
    // A zoom keeps the panel's height, so that the page does not move under the pointer.
    extent.style.minHeight = this.#zoomed.parent ? `${this.#view.clientHeight}px` : "0";
    extent.style.height = `${this.#rows.length * ROW_HEIGHT}px`;
    byId("unzoom").toggleAttribute("disabled", !this.#zoomed.parent);
    this.#showStatus();
    this.#draw();
  }

  // The canvas covers only what is scrolled into view: stacks can be deeper than a canvas is high.
  #draw() {
    const { clientWidth, scrollTop } = this.#view;
    this.#canvas.style.height = `min(100%, ${getComputedStyle(this.#view).maxHeight})`;
    const height = this.#canvas.clientHeight;
    const context = blankCanvas(this.#canvas, clientWidth, height);
    const focused = document.activeElement === this.#canvas;
    context.font = getComputedStyle(this.#canvas).font;
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    for (const row of this.#rows.slice(first, first + Math.ceil(height / ROW_HEIGHT) + 1)) {
      for (const box of row) {
        const { frame } = box;
        const y = frame.depth * ROW_HEIGHT - Math.round(scrollTop);
        paintBox(context, this.#state, box, y, frame.depth < this.#zoomed.depth);
        if (focused && frame === this.#cursor) outlineBox(context, box, y, 2);
        else if (frame.symbol === this.#state.symbol && box.width > 3)
          outlineBox(context, box, y, 1);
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
    const { profile, sums, event } = this.#state;
    const { kind, image } = profile.symbols;
    const now = quantity(frame.weight, event.unit);
    const figures = sums.old
      ? `${amount(frame.oldWeight, event.unit)} → ${now} per run (${relativeChange(frame.oldWeight, frame.weight)})`
      : `${percent(frame.weight, sums.tally.whole)} · ${now}`;
    const own = !sums.old && this.#tree.own(frame);
    const origin = [
      own && `Self ${percent(own, sums.tally.whole)}`,
      KINDS[kind[frame.symbol]].label,
      baseName(profile.images[image[frame.symbol]]),
    ];
    return {
      name: profile.names[frame.symbol],
      figures,
      origin: origin.filter(Boolean).join(" · "),
    };
  }

  #showStatus() {
    const { name, figures, origin } = this.#describe(this.#cursor);
    const parts = [
      make("span", "name", name),
      make("span", "", figures),
      make("span", "hint", origin),
    ];
    byId("status").replaceChildren(...parts);
  }

  /** @param {PointerEvent | null} event */
  #hover(event) {
    const tooltip = byId("tooltip");
    const frame = event && this.#frameAt(event);
    tooltip.hidden = !frame;
    this.#canvas.style.cursor = frame ? "pointer" : "";
    if (!frame) return;
    const { name, figures, origin } = this.#describe(frame);
    tooltip.replaceChildren(
      make("b", "whole-name", name),
      make("div", "", figures),
      make("div", "hint", origin),
    );
    tooltip.style.left = "0";
    const { offsetWidth, offsetHeight } = tooltip;
    const fitsBelow = event.clientY + 18 + offsetHeight < innerHeight;
    tooltip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - offsetWidth - 24)}px`;
    tooltip.style.top = `${fitsBelow ? event.clientY + 18 : event.clientY - offsetHeight - 8}px`;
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
