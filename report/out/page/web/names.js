// Symbols' names as elements, each in the fullest form that its room allows.
import { make } from "./dom.js";

/** @type {WeakMap<Element, string[]>} */
const formsOf = new WeakMap();

/**
 * It is fitted by the next call of fitNames.
 * @param {Profile} profile
 * @param {number} symbol
 */
export function nameElement({ nameForms }, symbol) {
  const forms = nameForms[symbol];
  const element = make("span", "symbol", forms[0]);
  element.title = forms[0];
  if (forms.length > 1) formsOf.set(element, forms);
  return element;
}

/**
 * All names are measured before any is changed, so that the page is laid out only once.
 * @param {Element} parent
 */
export function fitNames(parent) {
  const names = [...parent.querySelectorAll(".symbol")].flatMap((element) => {
    const forms = formsOf.get(element);
    return forms ? [{ element, forms }] : [];
  });
  for (const { element, forms } of names) element.textContent = forms[0];
  // The font is fixed-width.
  const rooms = names.map(
    ({ element, forms }) => (forms[0].length * element.clientWidth) / element.scrollWidth,
  );
  names.forEach(({ element, forms }, i) => {
    element.textContent = forms.find((form) => form.length <= rooms[i]) ?? forms[forms.length - 1];
  });
}
