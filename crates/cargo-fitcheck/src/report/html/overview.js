// The first view: the scores of the run, its leading findings, a table of files, and the mutants that pass the filters.

import { addressOf, changeSetting, setting } from "./address.js";
import { mutants, mutantsById, report } from "./data.js";
import { container, make, span } from "./elements.js";
import { filtered } from "./filters.js";
import { mutantRow } from "./mutant.js";
import { band, percent, scoreCards, tally } from "./scores.js";

/** @import { Finding, Mutant, SourceFile } from "./data.js" */
/** @import { Child } from "./elements.js" */
/** @import { Share } from "./scores.js" */
/** @typedef {ReturnType<typeof tally> & {name: string, files: SourceFile[]}} Row */
/** @typedef {{title: string, isCount?: boolean, key: (row: Row) => number | string, show: (row: Row) => Child}} Column */

const MOST_LISTED_MUTANTS = 200;

/** @type {(title: string, count: (row: Row) => number) => Column} */
const countColumn = (title, count) => ({
  title,
  isCount: true,
  key: (row) => -count(row),
  show: (row) => String(count(row)),
});

/** @type {(title: string, share: (row: Row) => Share, show?: (share: Share) => Child) => Column} */
const shareColumn = (title, share, show = percent) => ({
  title,
  key: (row) => (share(row).whole > 0 ? share(row).part / share(row).whole : Number.POSITIVE_INFINITY),
  show: (row) => show(share(row)),
});

/** A column first sorts its worst rows to the top. The second column is the default. @type {Column[]} */
const COLUMNS = [
  { title: "File", key: (row) => row.name, show: (row) => row.name },
  countColumn("Undetected", (row) => row.counts.survived + row.counts.uncovered),
  shareColumn("Mutation score", (row) => row.score, scoreBar),
  countColumn("Survived", (row) => row.counts.survived),
  countColumn("Uncovered", (row) => row.counts.uncovered),
  countColumn("Detected", (row) => row.score.part),
  shareColumn("Test strength", (row) => row.strength),
  shareColumn("Mutants reached", (row) => row.reach),
  shareColumn("Lines run", (row) => row.lines),
];

/** During a search, the view holds only the mutants that match. @type {() => Child[]} */
export function overview() {
  if (setting("search")?.trim()) return matchingMutants();
  const auditLink = make("a", { href: addressOf({ audit: "" }) }, "The audit: which test kills which mutant");
  return [
    scoreCards(report.files),
    report.audit && make("p", {}, auditLink),
    ...leadingFindings(),
    make("h2", {}, "Files"),
    container("div", "scrolls", [scoreTable()]),
    ...matchingMutants(),
  ];
}

/** @type {() => Child[]} */
function leadingFindings() {
  const { findings, findingCount } = report;
  if (findingCount === 0) return [];
  const title =
    findingCount > findings.length ? `The first ${findings.length} of ${findingCount} findings` : "Findings";
  return [make("h2", {}, title), container("ol", "findings", findings.map(findingItem))];
}

/** @type {(finding: Finding) => HTMLElement} */
function findingItem({ headline, why, mutants: [id] }) {
  const lead = /** @type {Mutant} */ (mutantsById.get(id));
  return make(
    "li",
    {},
    make("a", { href: addressOf({ mutant: id }) }, make("b", {}, lead.owner), `: ${headline}`),
    container("div", "value", [lead.description, span("faint", `  ${lead.file.path}:${lead.at[0]}`)]),
    why && container("div", "value faint", [why]),
  );
}

/** @type {() => Child[]} */
export function matchingMutants() {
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

/** The setting is a column's title, with a `-` before it for the reverse order. @type {() => HTMLElement} */
function scoreTable() {
  const isReversed = setting("sort")?.startsWith("-") ?? false;
  const sorted = COLUMNS.find(({ title }) => setting("sort")?.endsWith(title)) ?? COLUMNS[1];
  /** @type {(groups: Map<string, SourceFile[]>) => Row[]} */
  const rowsOf = (groups) => {
    const rows = [...groups].map(([name, files]) => ({ name, files, ...tally(files) }));
    rows.sort((a, b) => Number(sorted.key(a) > sorted.key(b)) - Number(sorted.key(a) < sorted.key(b)));
    return isReversed ? rows.reverse() : rows;
  };

  const table = make("table", {});
  /** @type {(column: Column, index: number) => HTMLElement} */
  const heading = (column, index) => {
    const button = make("button", { type: "button" }, column.title);
    button.onclick = () => {
      changeSetting("sort", (column === sorted && !isReversed ? "-" : "") + column.title);
      const resorted = scoreTable();
      table.replaceWith(resorted);
      resorted.querySelectorAll("button")[index].focus();
    };
    // The counts start with the greatest, and the names and the shares with the least.
    const order = isReversed === Boolean(column.isCount) ? "ascending" : "descending";
    return make("th", { ariaSort: column === sorted ? order : "none" }, button);
  };
  table.append(container("tr", "", COLUMNS.map(heading)));

  const packages = Map.groupBy(report.files, (file) => file.package);
  for (const row of packages.size > 1 ? rowsOf(packages) : []) table.append(scoreRow(row, row.name, "package"));
  for (const row of rowsOf(Map.groupBy(report.files, (file) => file.path))) {
    table.append(scoreRow(row, make("a", { href: addressOf({ file: row.name }) }, row.name), ""));
  }
  return table;
}

/** @type {(row: Row, name: Child, className: string) => HTMLElement} */
function scoreRow(row, name, className) {
  const cells = [name, ...COLUMNS.slice(1).map((column) => column.show(row))];
  return container(
    "tr",
    className,
    cells.map((content) => make("td", {}, content)),
  );
}

/** @type {(score: Share) => Child} */
function scoreBar(score) {
  const filledPart = make("i", {});
  filledPart.style.width = score.whole > 0 ? percent(score) : "0";
  const { className, words } = band(score);
  return span(className, span("bar", filledPart), span("percent", percent(score)), words);
}
