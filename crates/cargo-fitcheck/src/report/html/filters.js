// The controls in the header that choose which mutants are shown: by verdict, by operator and by search words.

import { changeSetting, setting } from "./address.js";
import { mutants, mutantsById, report, SIGNS, testName, VERDICTS } from "./data.js";
import { byId, make } from "./elements.js";
import { tally } from "./scores.js";

/** @import { Mutant } from "./data.js" */

export const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const operatorMenu = /** @type {HTMLSelectElement} */ (byId("operator"));
const verdictCounts = tally(report.files).counts;
const verdictBoxes = VERDICTS.filter((verdict) => verdictCounts[verdict] > 0).map((verdict) => ({
  verdict,
  box: make("input", { type: "checkbox", name: verdict }),
}));

/** At first only the undetected mutants are shown, if there are any. @type {() => string[]} */
function shownVerdicts() {
  const hasUndetected = verdictCounts.survived + verdictCounts.uncovered > 0;
  return setting("verdicts")?.split(" ") ?? (hasUndetected ? ["survived", "uncovered"] : VERDICTS);
}

/**
 * Fills in the controls. `onChange` is called whenever the reader changes one.
 * @type {(onChange: () => void) => void}
 */
export function setUpFilters(onChange) {
  for (const { verdict, box } of verdictBoxes) {
    box.onchange = () => {
      const checked = verdictBoxes.filter((other) => other.box.checked);
      changeSetting("verdicts", checked.map((other) => other.verdict).join(" "));
      onChange();
    };
    const text = ` ${SIGNS[verdict]} ${verdict} ${verdictCounts[verdict]}`;
    byId("verdicts").append(make("label", { className: verdict }, box, text));
  }
  const operators = [...new Set(mutants.map((mutant) => mutant.operator))].sort();
  operatorMenu.append(new Option("All operators", ""), ...operators.map((name) => new Option(name)));
  operatorMenu.onchange = () => {
    changeSetting("operator", operatorMenu.value || null);
    onChange();
  };
  searchBox.oninput = () => {
    changeSetting("search", searchBox.value || null);
    onChange();
  };
}

/** Makes the controls show the settings in the address. */
export function showFilters() {
  const verdicts = shownVerdicts();
  for (const { verdict, box } of verdictBoxes) box.checked = verdicts.includes(verdict);
  operatorMenu.value = setting("operator") ?? "";
  searchBox.value = setting("search") ?? "";
}

/**
 * The mutants that the search names by an id or as `file:line`, if it names any. No filter hides those.
 * @type {() => Mutant[] | undefined}
 */
export function namedMutants() {
  const search = setting("search")?.trim() ?? "";
  const withId = mutantsById.get(search.toLowerCase());
  if (withId) return [withId];
  const [, path, line] = search.match(/^(.+?\.rs):(\d+)(?::\d+)?$/) ?? [];
  if (!path) return undefined;
  const inFile = report.files.filter((file) => file.path.endsWith(path)).flatMap((file) => file.mutants);
  return inFile.filter(({ at }) => at[0] <= Number(line) && Number(line) <= at[2]);
}

/**
 * The mutants that pass all three filters.
 * @type {(candidates: Mutant[]) => Mutant[]}
 */
export function filtered(candidates) {
  const named = namedMutants();
  if (named) return candidates.filter((mutant) => named.includes(mutant));
  const words = (setting("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const [operator, verdicts] = [setting("operator"), shownVerdicts()];
  return candidates.filter(
    (mutant) =>
      verdicts.includes(mutant.verdict) &&
      (!operator || mutant.operator === operator) &&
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
