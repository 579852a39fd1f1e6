// One mutant: its row in a list, and the details that open below the row.

import { SIGNS, testName } from "./data.js";
import { container, make, span } from "./elements.js";
import { colouredNodes, highlight } from "./highlight.js";

/** @import { Mutant } from "./data.js" */
/** @import { Child } from "./elements.js" */

/** A list of tests names this many. `NAMED_TESTS` in `mod.rs` must be no smaller. */
const NAMED_TESTS = 12;

/** The id of a mutant's row. @type {(mutant: Mutant) => string} */
export const rowId = (mutant) => `m-${mutant.id}`;

/**
 * A link that opens the mutant. `place` says where the mutant is, for a row that does not stand in the source.
 * @type {(mutant: Mutant, place?: string) => HTMLElement}
 */
export function mutantRow(mutant, place) {
  const link = make(
    "a",
    { href: `#mutant=${mutant.id}` },
    make("b", {}, `${SIGNS[mutant.verdict]} ${mutant.verdict}`),
    span("", mutant.description),
    place ? span("faint", `  ${place}`) : null,
  );
  return make("div", { className: `mutant ${mutant.verdict}`, id: rowId(mutant) }, link);
}

/** @type {(mutant: Mutant) => HTMLElement} */
export function mutantDetails(mutant) {
  return container("div", "details", [
    editAsDiff(mutant),
    ...mutant.notes.map((note) => make("p", {}, note)),
    testList("Killed by: ", mutant.killers, mutant.killers.length),
    testList("Reached by: ", mutant.reachers, mutant.reachCount),
    ...(mutant.test ? witness(mutant.test, mutant.file.path) : []),
    make("p", { className: "faint" }, `${mutant.id} · ${mutant.operator} · in ${mutant.owner}`),
  ]);
}

/**
 * The mutant's lines before and after its edit, with the changed text marked.
 * @type {(mutant: Mutant) => HTMLElement}
 */
function editAsDiff({ at: [line, column, lastLine, endColumn], replacement, file }) {
  const lines = file.source.split(/\r?\n/).slice(line - 1, lastLine);
  const before = lines[0].slice(0, column - 1);
  const after = lines[lines.length - 1].slice(endColumn - 1);
  const whole = lines.join("\n");
  const original = whole.slice(before.length, whole.length - after.length);
  /** @type {(sign: string, tag: "del" | "ins", text: string) => Child[]} */
  const side = (sign, tag, text) => {
    const changed = make(tag, {}, text.replace(/\r?\n/g, `\n${sign} `));
    return [`${sign} ${before}`, changed, `${after}\n`];
  };
  return container("pre", "", [...side("-", "del", original), ...side("+", "ins", replacement.trimEnd())]);
}

/**
 * A paragraph that names the first few of `count` tests. There is no paragraph if there are no tests.
 * @type {(title: string, tests: number[], count: number) => Child}
 */
function testList(title, tests, count) {
  if (count === 0) return null;
  const names = tests.slice(0, NAMED_TESTS).map(testName);
  const more = count > names.length ? ` and ${count - names.length} more` : "";
  return make("p", {}, make("b", {}, title), names.join(", ") + more);
}

/**
 * The source of a test that kills the mutant, and a button that copies it.
 * @type {(test: string, path: string) => Child[]}
 */
function witness(test, path) {
  const nodes = highlight(test).flatMap((line, index) => [index > 0 && "\n", ...colouredNodes(line)]);
  const code = container("pre", "witness", nodes);
  const button = make("button", { type: "button", className: "copy" }, "Copy test");
  button.onclick = async () => {
    // The browser may forbid writing to the clipboard. The reader can then copy the selected text by hand.
    getSelection()?.selectAllChildren(code);
    await navigator.clipboard.writeText(code.textContent ?? "");
    button.textContent = "Copied";
  };
  const advice = ` Append it to ${path}. It asserts what the code does today: confirm that this is right.`;
  return [code, make("p", {}, button, span("faint", advice))];
}
