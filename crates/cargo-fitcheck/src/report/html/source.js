// The view of one file: its source, with each mutant below the line on which it starts.

import { container, make, span } from "./elements.js";
import { colouredNodes, highlight } from "./highlight.js";
import { mutantRow } from "./mutant.js";

/** @import { Mutant, SourceFile } from "./data.js" */
/** @import { Child } from "./elements.js" */

/**
 * @typedef {object} SourceView
 * @property {HTMLElement} element
 * @property {(line: number) => void} renderLine Makes sure that a line and its mutants are in the document.
 */

/** The source is rendered in chunks of this many lines, each when it comes into view. So a huge file opens at once. */
const CHUNK_LINES = 80;

// These heights in pixels follow `page.css`. They reserve the space of a chunk that is not rendered yet.
const LINE_HEIGHT = 20;
const MUTANT_ROW_HEIGHT = 26;

/** @type {(file: SourceFile, shown: Mutant[]) => SourceView} */
export function sourceView(file, shown) {
  const lines = highlight(file.source);
  const run = new Set(file.run);
  const missed = new Set(file.missed);
  const mutantsByLine = Map.groupBy(shown, (mutant) => mutant.at[0]);

  /** @type {(number: number) => HTMLElement} */
  const coverageMark = (number) => {
    if (run.has(number)) return make("span", { className: "killed", title: "run" }, "·");
    if (missed.has(number)) return make("span", { className: "uncovered", title: "not run" }, "○");
    return span("");
  };
  /** @type {(number: number) => Child[]} */
  const lineWithMutants = (number) => {
    const code = container("code", "", colouredNodes(lines[number - 1]));
    const className = missed.has(number) ? "line missed" : "line";
    const line = container("div", className, [span("", `${number}`), coverageMark(number), code]);
    return [line, ...(mutantsByLine.get(number) ?? []).map((mutant) => mutantRow(mutant))];
  };

  /** @type {ReturnType<typeof lazyChunk>[]} */
  const chunks = [];
  for (let first = 1; first <= lines.length; first += CHUNK_LINES) {
    const length = Math.min(CHUNK_LINES, lines.length + 1 - first);
    const numbers = Array.from({ length }, (_, offset) => first + offset);
    const mutantCount = numbers.reduce((sum, number) => sum + (mutantsByLine.get(number)?.length ?? 0), 0);
    const height = length * LINE_HEIGHT + mutantCount * MUTANT_ROW_HEIGHT;
    chunks.push(lazyChunk(height, () => numbers.flatMap(lineWithMutants)));
  }
  chunks[0].render();
  const elements = chunks.map((chunk) => chunk.element);
  return {
    element: container("div", "source", elements),
    renderLine: (number) => chunks[Math.floor((number - 1) / CHUNK_LINES)].render(),
  };
}

/**
 * An element that stays empty until it nears the screen, or until `render` is called.
 * @type {(height: number, makeChildren: () => Child[]) => {element: HTMLElement, render: () => void}}
 */
function lazyChunk(height, makeChildren) {
  const element = make("div", { className: "chunk" });
  element.style.minHeight = `${height}px`;
  const render = () => {
    if (!element.firstChild) element.append(container("div", "", makeChildren()));
  };
  /** @type {IntersectionObserverCallback} */
  const renderIfNear = (entries) => {
    if (entries.some((entry) => entry.isIntersecting)) render();
  };
  new IntersectionObserver(renderIfNear, { rootMargin: "1000px" }).observe(element);
  return { element, render };
}
