// The view of one file: its source, with each mutant below the line on which it starts.
// All lines are in the document from the start, so that the browser's own search finds them.

import { container, make, span } from "./elements.js";
import { colouredNodes, highlight } from "./highlight.js";
import { mutantRow } from "./mutant.js";

/** @import { Mutant, SourceFile } from "./data.js" */
/** @import { Child } from "./elements.js" */

/** A longer file has no colours, and is laid out in chunks as they come into view. So even a huge file opens soon. */
const LONG_FILE_LINES = 4000;
const CHUNK_LINES = 100;

/** @type {(file: SourceFile, shown: Mutant[]) => HTMLElement} */
export function sourceView(file, shown) {
  const plainLines = file.source.split(/\r?\n/);
  const isLong = plainLines.length > LONG_FILE_LINES;
  const lines = isLong ? plainLines.map((text) => [text]) : highlight(file.source).map(colouredNodes);
  const run = new Set(file.run);
  const missed = new Set(file.missed);
  const mutantsByLine = Map.groupBy(shown, (mutant) => mutant.at[0]);

  /** @type {(number: number) => HTMLElement} */
  const coverageMark = (number) => {
    if (run.has(number)) return make("span", { className: "killed", title: "run" }, "·");
    if (missed.has(number)) return make("span", { className: "uncovered", title: "not run" }, "○");
    return span("");
  };
  const rows = lines.map((nodes, index) => {
    const number = index + 1;
    const className = missed.has(number) ? "line missed" : "line";
    const line = container("div", className, [
      span("", `${number}`),
      coverageMark(number),
      container("code", "", nodes),
    ]);
    return [line, ...(mutantsByLine.get(number) ?? []).map((mutant) => mutantRow(mutant))];
  });

  /** @type {Child[]} */
  const chunks = [];
  for (let first = 0; first < rows.length; first += CHUNK_LINES) {
    chunks.push(container("div", isLong ? "chunk" : "", rows.slice(first, first + CHUNK_LINES).flat()));
  }
  return container("div", "source", chunks);
}
