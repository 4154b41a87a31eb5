// Making and finding elements. Strings only ever become text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/**
 * Something after a swatch of its colour.
 * @param {"div" | "li"} tag
 * @param {string} colour
 * @param {Node | string} content
 */
export function marked(tag, colour, content) {
  const swatch = make("i");
  swatch.style.background = colour;
  return make(tag, "marked", swatch, content);
}

/**
 * Gives an element a bar behind its text.
 * @param {HTMLElement} element
 * @param {number} fraction
 */
export function withBar(element, fraction) {
  element.classList.add("share");
  element.style.setProperty("--share", `${100 * fraction || 0}%`);
  return element;
}

/**
 * Clears a canvas and scales it so that one unit is a CSS pixel.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function blankCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

/**
 * A button that is truly disabled would lose the keyboard's focus, so it is only marked as such.
 * @param {HTMLElement} button
 * @param {boolean} enabled
 */
export function setEnabled(button, enabled) {
  button.ariaDisabled = String(!enabled);
}

/**
 * Redraws. If that replaces or hides the focused element, its nearest neighbour gets the focus.
 * @param {() => void} redraw
 */
export function keepingFocus(redraw) {
  const focused = document.activeElement;
  const around = focused?.parentElement?.closest("[id]");
  const stopsIn = (/** @type {Element} */ parent) =>
    /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("button, input, [tabindex='0']")]);
  const place = around ? stopsIn(around).indexOf(/** @type {HTMLElement} */ (focused)) : 0;
  redraw();
  if (document.activeElement !== document.body && document.activeElement?.checkVisibility()) return;
  for (let parent = around; parent; parent = parent.parentElement) {
    const stops = stopsIn(parent).filter((stop) => stop.checkVisibility());
    if (!stops.length) continue;
    stops[parent === around ? clamp(place, 0, stops.length - 1) : 0].focus({ preventScroll: true });
    return;
  }
}

/**
 * Shows a title and lines of text beside the pointer, or with no event hides them.
 * @param {MouseEvent | null} event
 * @param {string} title
 * @param {string} figures
 * @param {string} hint
 */
export function showTooltip(event, title = "", figures = "", hint = "") {
  const tooltip = byId("tooltip");
  tooltip.hidden = !event;
  if (!event) return;
  tooltip.replaceChildren(
    make("b", "", title),
    make("div", "", figures),
    make("div", "hint", hint),
  );
  tooltip.style.left = "0";
  const { offsetWidth, offsetHeight } = tooltip;
  const fitsBelow = event.clientY + 18 + offsetHeight < innerHeight;
  tooltip.style.left = `${clamp(event.clientX + 12, 0, innerWidth - offsetWidth - 24)}px`;
  tooltip.style.top = `${fitsBelow ? event.clientY + 18 : event.clientY - offsetHeight - 8}px`;
}
