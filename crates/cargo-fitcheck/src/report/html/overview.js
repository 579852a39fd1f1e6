// The first view: the scores of the run, a table of packages and files, and the mutants that pass the filters.

import { mutants, report } from "./data.js";
import { container, make, span } from "./elements.js";
import { filtered, searchBox } from "./filters.js";
import { mutantRow } from "./mutant.js";
import { band, percent, scoreCards, tally } from "./scores.js";

/** @import { SourceFile } from "./data.js" */
/** @import { Child } from "./elements.js" */

const MOST_LISTED_MUTANTS = 200;

/** The titles of the table's columns, in the order of the cells in `scoreRow`. */
const COLUMN_TITLES = [
  "Package and file",
  "Mutation score",
  "Test strength",
  "Mutants reached",
  "Lines run",
  "Detected",
  "Survived",
  "Uncovered",
];

/** During a search, the view holds only the mutants that match. @type {() => Child[]} */
export function overview() {
  if (searchBox.value.trim()) return matchingMutants();
  const notice = "This run has not finished. Run cargo fitcheck again to resume it.";
  const auditLink = make("a", { href: "#audit" }, "The audit: the kill matrix, and which test subsumes which");
  return [
    report.isPartial && make("p", { className: "notice" }, notice),
    scoreCards(report.files),
    report.audit && make("p", {}, auditLink),
    container("div", "scrolls", [scoreTable()]),
    ...matchingMutants(),
  ];
}

/** @type {() => Child[]} */
function matchingMutants() {
  const found = filtered(mutants);
  const title =
    found.length > MOST_LISTED_MUTANTS
      ? `The first ${MOST_LISTED_MUTANTS} of ${found.length} mutants that match`
      : `Mutants that match: ${found.length}`;
  const rows = found
    .slice(0, MOST_LISTED_MUTANTS)
    .map((mutant) => mutantRow(mutant, `${mutant.file.path}:${mutant.at[0]} in ${mutant.owner}`));
  return [make("h2", {}, title), container("div", "results", rows)];
}

/** @type {() => HTMLElement} */
function scoreTable() {
  const titles = COLUMN_TITLES.map((title) => make("th", {}, title));
  const rows = [container("tr", "", titles)];
  for (const [packageName, files] of Map.groupBy(report.files, (file) => file.package)) {
    rows.push(scoreRow(packageName, files, "package"));
    for (const file of files) {
      const link = make("a", { href: `#file=${encodeURIComponent(file.path)}` }, file.path);
      rows.push(scoreRow(link, [file], ""));
    }
  }
  return container("table", "", rows);
}

/** @type {(name: Child, files: SourceFile[], className: string) => HTMLElement} */
function scoreRow(name, files, className) {
  const { score, strength, reach, lines, counts } = tally(files);
  const filledPart = make("i", {});
  filledPart.style.width = score.whole > 0 ? percent(score) : "0";
  const rating = band(score);
  const contents = [
    name,
    span(rating.className, span("bar", filledPart), span("percent", percent(score)), rating.words),
    ...[strength, reach, lines].map(percent),
    ...[score.part, counts.survived, counts.uncovered].map(String),
  ];
  const cells = contents.map((content) => make("td", {}, content));
  return container("tr", className, cells);
}
