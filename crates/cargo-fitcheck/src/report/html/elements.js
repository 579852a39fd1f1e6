// Helpers that make elements. A string always becomes a text node, so the user's text is never read as HTML.

/**
 * A child that is `false`, `null` or empty is left out, so that a caller can write `condition && make(…)`.
 * @typedef {Node | string | false | null} Child
 */

/** Finds an element that is known to exist. @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Makes an element with the given properties and a few children.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  appendAll(element, children);
  return element;
}

/**
 * Makes an element from an array of children. The array may be longer than a call's list of arguments can be.
 * @type {(tag: keyof HTMLElementTagNameMap, className: string, children: Child[]) => HTMLElement}
 */
export function container(tag, className, children) {
  const element = make(tag, { className });
  appendAll(element, children);
  return element;
}

/** @type {(className: string, ...children: Child[]) => HTMLElement} */
export const span = (className, ...children) => container("span", className, children);

/** @type {(parent: HTMLElement, children: Child[]) => void} */
function appendAll(parent, children) {
  for (const child of children) {
    if (child) parent.append(child);
  }
}
