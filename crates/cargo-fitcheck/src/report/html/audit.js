// The kill matrix, and which test subsumes which.

const MOST_ROWS = 400;
const MOST_COLUMNS = 2000;

/** Tests that kill most come first, and each mutant stands under the first that kills it. @type {(audit: Audit) => HTMLElement[]} */
function matrix(audit) {
  const tests = audit.tests.toSorted((a, b) => b.kills - a.kills).slice(0, MOST_ROWS);
  const rowOf = new Map(tests.map((test, index) => [Number(test.id), index]));
  const scored = mutants.filter((mutant) => ["killed", "timeout", "survived", "uncovered"].includes(mutant.outcome));
  const columns = scored.map((mutant) => mutant.killers.flatMap((test) => rowOf.get(test) ?? []).sort((a, b) => a - b));
  columns.sort((a, b) => (a[0] ?? MOST_ROWS) - (b[0] ?? MOST_ROWS) || b.length - a.length);

  const canvas = /** @type {HTMLCanvasElement} */ (make("canvas", { role: "img", ariaLabel: "The kill matrix" }));
  [canvas.width, canvas.height] = [Math.min(columns.length, MOST_COLUMNS) || 1, 8 * tests.length];
  canvas.style.height = `${16 * tests.length}px`;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  columns.forEach((rows, index) => {
    const isOnly = rows.length === 1;
    pen.fillStyle = isOnly ? "#d9730d" : "#3f83d4";
    for (const at of rows) pen.fillRect(Math.floor((index * canvas.width) / columns.length), 8 * at + (isOnly ? 0 : 2), 1, isOnly ? 7 : 3);
  });
  const names = tests.map((test) => make("div", { title: report.tests[Number(test.id)] }, `${report.tests[Number(test.id)]} (${test.kills})`));
  const cut = audit.tests.length > tests.length ? ` Only the ${MOST_ROWS} tests that kill most are shown.` : "";
  return [
    make("h2", {}, "Kill matrix"),
    make("p", { className: "faint" }, `A row for each test, and a column for each of ${columns.length} mutants. A tall mark is a kill that no other test makes. Empty columns are undetected.${cut}`),
    many("div", "matrix", [many("div", "", names), canvas]),
  ];
}

/** @type {(audit: Audit) => HTMLElement[]} */
function subsumption(audit) {
  const twins = new Map(audit.equivalent.map((group) => [group[0], group]));
  const repeated = new Set(audit.equivalent.flatMap((group) => group.slice(1)));
  const tests = audit.tests.filter((test) => test.kills > 0 && !repeated.has(test.id)).sort((a, b) => b.kills - a.kills);
  const leaders = new Map(audit.equivalent.flatMap((group) => group.map((id) => [id, group[0]])));
  const under = Map.groupBy(tests, (test) => leaders.get(test.subsumedBy ?? "") ?? test.subsumedBy);
  /** @type {(parent: string | undefined) => HTMLElement[]} */
  const branches = (parent) =>
    (under.get(parent) ?? []).map((test) => {
      const group = twins.get(test.id) ?? [test.id];
      const names = group.map((id) => report.tests[Number(id)] + (audit.smallSet.includes(id) ? " ★" : "")).join(" = ");
      return make("li", {}, names, span("faint", ` kills ${test.kills}, ${test.killsAlone.length} alone`), many("ul", "", branches(test.id)));
    });
  return [
    make("h2", {}, "Which test subsumes which"),
    make("p", { className: "faint" }, "A test kills all that those under it do. ★ marks a small set that keeps the score. This is evidence about these mutants, not a licence to delete tests."),
    many("ul", "tree", branches(undefined)),
  ];
}
