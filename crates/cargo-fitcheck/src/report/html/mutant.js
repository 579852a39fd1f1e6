// One mutant: its row in a list, and the details that open below the row.

import { addressOf } from "./address.js";
import { mutants, report, SIGNS, testName } from "./data.js";
import { container, make, span } from "./elements.js";
import { colouredNodes, highlight } from "./highlight.js";

/** @import { Mutant, Witness } from "./data.js" */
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
    { href: addressOf({ mutant: mutant.id }) },
    make("b", {}, `${SIGNS[mutant.verdict]} ${mutant.verdict}`),
    span("value", mutant.description),
    mutant.inBaseline && span("tag", "in the baseline"),
    place ? span("faint", `  ${place}`) : null,
  );
  return make("div", { className: `mutant ${mutant.verdict}`, id: rowId(mutant) }, link);
}

/** @type {(mutant: Mutant) => HTMLElement} */
export function mutantDetails(mutant) {
  return container("div", "details", [
    // The header, which also has the notices, may be far above.
    ...report.notices.map((notice) => make("p", { className: "notice" }, notice)),
    editAsDiff(mutant),
    ...mutant.notes.map((note) => make("p", { className: "value" }, note)),
    testList("Killed by: ", mutant.killers, mutant.killers.length),
    testList("Reached by: ", mutant.reachers, mutant.reachCount),
    ...(mutant.witness ? witness(mutant, mutant.witness) : []),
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

/** For each witness that has been copied, the mutant that it was copied for. @type {Map<string, Mutant>} */
const copiedFor = new Map();

/** Mutants that share a witness have the same key. @type {(mutant: Mutant) => string} */
const witnessKey = ({ witness, file }) => (witness ? `${witness.place ?? file.path} ${witness.code}` : "");

/**
 * The code that kills the mutant, the other mutants that have the same code, and a button that copies it.
 * @type {(mutant: Mutant, witness: Witness) => Child[]}
 */
function witness(mutant, { code, place }) {
  const nodes = highlight(code).flatMap((line, index) => [index > 0 && "\n", ...colouredNodes(line)]);
  const block = container("pre", "witness", nodes);
  const key = witnessKey(mutant);
  const earlier = copiedFor.get(key) ?? mutant;
  const label = earlier === mutant ? "Copy test" : `Copied already, for ${earlier.id}`;
  const button = make("button", { type: "button", className: "copy", disabled: earlier !== mutant }, label);
  button.onclick = async () => {
    // The browser may forbid writing to the clipboard. The reader can then copy the selected text by hand.
    getSelection()?.selectAllChildren(block);
    copiedFor.set(key, mutant);
    await navigator.clipboard.writeText(block.textContent ?? "");
    button.textContent = "Copied";
  };
  const where = place ? `Put it ${place}.` : `Append it to ${mutant.file.path}.`;
  const advice = ` ${where} It asserts what the code does today: confirm that this is right.`;
  const sharers = mutants.filter((other) => other !== mutant && witnessKey(other) === key);
  const sharing = ["Add this test only once. It is also the test for ", ...mutantLinks(sharers.map(({ id }) => id))];
  return [block, make("p", {}, button, span("faint", advice)), sharers.length > 0 && container("p", "shared", sharing)];
}

/** Links to some mutants, with commas between them. @type {(ids: string[]) => Child[]} */
export const mutantLinks = (ids) =>
  ids.flatMap((id, index) => [index > 0 && ", ", make("a", { href: addressOf({ mutant: id }) }, id)]);
