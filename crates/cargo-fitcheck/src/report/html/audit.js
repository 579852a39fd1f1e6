// The view of an audit: what each test kills alone, the kill matrix, and a tree of which test subsumes which.
// One test subsumes another if it kills every mutant that the other kills, and more.

import { mutants, testName } from "./data.js";
import { container, make, span } from "./elements.js";
import { mutantLinks } from "./mutant.js";

/** @import { Audit, AuditedTest } from "./data.js" */

const MOST_ROWS = 400;
/** With more mutants than this, several share one column of pixels. */
const WIDEST_CANVAS = 2000;
/** The height of a row in the canvas's own pixels. The canvas is shown at twice this, to match the rows of names. */
const ROW_HEIGHT = 8;
/** The mark of a kill that no other test makes, and the mark of any other kill. */
const SOLE_KILL = { colour: "#d9730d", top: 0, height: 7 };
const SHARED_KILL = { colour: "#3f83d4", top: 2, height: 3 };

/** @type {(audit: Audit) => HTMLElement[]} */
export const auditView = (audit) => [
  ...killMatrix(audit),
  ...soleKills(audit),
  ...idleTests(audit),
  ...subsumptionTree(audit),
];

/** @type {(audit: Audit) => HTMLElement[]} */
function soleKills(audit) {
  const tests = audit.tests.filter((test) => test.killsAlone.length > 0);
  tests.sort((a, b) => b.killsAlone.length - a.killsAlone.length);
  const items = tests.map((test) => container("li", "", [`${testName(test.id)}: `, ...mutantLinks(test.killsAlone)]));
  return [make("h2", {}, `Tests that alone kill a mutant: ${tests.length}`), container("ul", "tests sole", items)];
}

/** @type {(audit: Audit) => HTMLElement[]} */
function idleTests(audit) {
  const items = audit.tests.filter((test) => test.kills === 0).map((test) => make("li", {}, testName(test.id)));
  return [make("h2", {}, `Tests that kill nothing: ${items.length}`), container("ul", "tests idle", items)];
}

/** @type {(a: AuditedTest, b: AuditedTest) => number} */
const mostKillsFirst = (a, b) => b.kills - a.kills;

/**
 * A picture with a row for each test and a column for each scored mutant.
 * The tests that kill most come first, and the columns are sorted by the first row that kills them.
 * @type {(audit: Audit) => HTMLElement[]}
 */
function killMatrix(audit) {
  const tests = audit.tests.toSorted(mostKillsFirst).slice(0, MOST_ROWS);
  const rowOfTest = new Map(tests.map((test, row) => [Number(test.id), row]));
  const scored = mutants.filter((mutant) => ["killed", "timeout", "survived", "uncovered"].includes(mutant.verdict));
  const columns = scored.map((mutant) => {
    const rows = mutant.killers.flatMap((test) => rowOfTest.get(test) ?? []);
    return rows.sort((a, b) => a - b);
  });
  columns.sort((a, b) => (a[0] ?? MOST_ROWS) - (b[0] ?? MOST_ROWS) || b.length - a.length);

  // A name that is too long loses its start, which is the part that tests have in common.
  const label = (/** @type {AuditedTest} */ test) => make("bdi", {}, `${testName(test.id)} (${test.kills})`);
  const names = tests.map((test) => make("div", { title: testName(test.id) }, label(test)));
  let caption =
    `A row for each test, and a column for each of ${columns.length} mutants. ` +
    "A tall mark is a kill that no other test makes. Empty columns are undetected.";
  if (audit.tests.length > tests.length) caption += ` Only the ${MOST_ROWS} tests that kill most are shown.`;
  return [
    make("h2", {}, "Kill matrix"),
    make("p", { className: "faint" }, caption),
    container("div", "matrix", [container("div", "", names), drawKills(columns, tests.length)]),
  ];
}

/**
 * Draws the matrix. Each column is the list of the rows that kill its mutant.
 * @type {(columns: number[][], rowCount: number) => HTMLCanvasElement}
 */
function drawKills(columns, rowCount) {
  const width = Math.min(columns.length, WIDEST_CANVAS) || 1;
  const height = ROW_HEIGHT * rowCount;
  const canvas = make("canvas", { role: "img", ariaLabel: "The kill matrix", width, height });
  canvas.style.height = `${2 * height}px`;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  for (const [index, rows] of columns.entries()) {
    const mark = rows.length === 1 ? SOLE_KILL : SHARED_KILL;
    const x = Math.floor((index * width) / columns.length);
    pen.fillStyle = mark.colour;
    for (const row of rows) pen.fillRect(x, ROW_HEIGHT * row + mark.top, 1, mark.height);
  }
  return canvas;
}

/**
 * A tree in which each test stands under a test that subsumes it.
 * Tests that kill exactly the same mutants share one node, which the first of them leads.
 * @type {(audit: Audit) => HTMLElement[]}
 */
function subsumptionTree(audit) {
  const groupOfTest = new Map(audit.equivalent.flatMap((group) => group.map((id) => [id, group])));
  /** @type {(id: string) => string[]} */
  const groupOf = (id) => groupOfTest.get(id) ?? [id];
  const leaders = audit.tests.filter((test) => test.kills > 0 && groupOf(test.id)[0] === test.id).sort(mostKillsFirst);
  const childrenByParent = Map.groupBy(leaders, (test) => test.subsumedBy && groupOf(test.subsumedBy)[0]);

  /** @type {(id: string) => string} */
  const starredName = (id) => testName(id) + (audit.smallSet.includes(id) ? " ★" : "");
  /** The nodes below a test. The roots of the tree have no parent. @type {(parent?: string) => HTMLElement[]} */
  const nodesBelow = (parent) =>
    (childrenByParent.get(parent) ?? []).map((test) => {
      const names = groupOf(test.id).map(starredName).join(" = ");
      const kills = span("faint", ` kills ${test.kills}, ${test.killsAlone.length} alone`);
      return make("li", {}, names, kills, container("ul", "", nodesBelow(test.id)));
    });
  const caption =
    "A test kills every mutant that the tests under it kill. ★ marks a small set that keeps the score. " +
    "This is evidence about these mutants, not a licence to delete tests.";
  return [
    make("h2", {}, "Which test subsumes which"),
    make("p", { className: "faint" }, caption),
    container("ul", "tree", nodesBelow()),
  ];
}
