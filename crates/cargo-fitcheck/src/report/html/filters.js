// The controls in the header that choose which mutants are shown: by verdict, by operator and by search words.

import { mutants, report, SIGNS, testName, VERDICTS } from "./data.js";
import { byId, make } from "./elements.js";
import { tally } from "./scores.js";

/** @import { Mutant, Verdict } from "./data.js" */

export const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const operatorMenu = /** @type {HTMLSelectElement} */ (byId("operator"));
const verdictCounts = tally(report.files).counts;
const hasUndetected = verdictCounts.survived + verdictCounts.uncovered > 0;

/** At first only the undetected mutants are shown, if there are any. @type {Set<Verdict>} */
const shownVerdicts = new Set(hasUndetected ? ["survived", "uncovered"] : VERDICTS);

/**
 * Fills in the controls. `onChange` is called whenever the reader changes one.
 * @type {(onChange: () => void) => void}
 */
export function setUpFilters(onChange) {
  for (const verdict of VERDICTS.filter((verdict) => verdictCounts[verdict] > 0)) {
    const box = make("input", { type: "checkbox", checked: shownVerdicts.has(verdict), name: verdict });
    box.onchange = () => {
      if (box.checked) shownVerdicts.add(verdict);
      else shownVerdicts.delete(verdict);
      onChange();
    };
    const text = ` ${SIGNS[verdict]} ${verdict} ${verdictCounts[verdict]}`;
    byId("verdicts").append(make("label", { className: verdict }, box, text));
  }
  const operators = [...new Set(mutants.map((mutant) => mutant.operator))].sort();
  operatorMenu.append(new Option("All operators", ""), ...operators.map((name) => new Option(name)));
  operatorMenu.onchange = onChange;
  searchBox.oninput = onChange;
}

/**
 * The mutants that pass all three filters.
 * @type {(candidates: Mutant[]) => Mutant[]}
 */
export function filtered(candidates) {
  const words = searchBox.value.toLowerCase().split(/\s+/).filter(Boolean);
  const operator = operatorMenu.value;
  return candidates.filter(
    (mutant) =>
      shownVerdicts.has(mutant.verdict) &&
      (operator === "" || mutant.operator === operator) &&
      words.every((word) => mentions(mutant, word)),
  );
}

/**
 * Whether a lower-case word occurs in the mutant's id, file, function or description, or in its first killer's name.
 * @type {(mutant: Mutant, word: string) => boolean}
 */
function mentions(mutant, word) {
  const texts = [mutant.id, mutant.file.path, mutant.owner, mutant.description];
  if (mutant.killers.length > 0) texts.push(testName(mutant.killers[0]));
  return texts.some((text) => text.toLowerCase().includes(word));
}
