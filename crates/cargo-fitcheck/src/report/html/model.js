// The report's data, the scores that follow from it, and a way to make elements.

/**
 * @typedef {object} Mutant
 * @property {string} id
 * @property {string} outcome
 * @property {string} operator
 * @property {string} owner
 * @property {string} description
 * @property {[number, number, number, number]} at The first line and column, and the last, from 1.
 * @property {string} replacement
 * @property {number[]} killers
 * @property {number[]} reachers Only the first few.
 * @property {number} reach
 * @property {string[]} notes
 * @property {string | null} test
 * @property {SourceFile} file
 *
 * @typedef {{path: string, package: string, source: string, run: number[], missed: number[], mutants: Mutant[]}} SourceFile
 * @typedef {{id: string, kills: number, killsAlone: string[], subsumedBy?: string}} AuditedTest
 * @typedef {{tests: AuditedTest[], equivalent: string[][], smallSet: string[]}} Audit
 * @typedef {{part: number, whole: number}} Share
 * @typedef {Node | string | false | null} Child
 */

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {{files: SourceFile[], tests: string[], thresholds: {high: number, low: number}, audit: Audit | null, isPartial: boolean}} */
const report = JSON.parse(byId("data").textContent ?? "");
const mutants = report.files.flatMap((file) => file.mutants.map((mutant) => Object.assign(mutant, { file })));

/** Each outcome has a sign, so that none rests on colour. @type {Record<string, string>} */
const SIGNS = { survived: "✗", uncovered: "○", killed: "✓", timeout: "∞", equivalent: "=", invalid: "!", skipped: "–", pending: "…" };

/** @type {(tag: string, properties: object, ...children: Child[]) => HTMLElement} */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @type {(className: string, ...children: Child[]) => HTMLElement} */
const span = (className, ...children) => make("span", { className }, ...children);

/** @type {(tag: string, className: string, children: Child[]) => HTMLElement} */
function many(tag, className, children) {
  const element = make(tag, { className });
  for (const child of children) if (child) element.append(child);
  return element;
}

/** @param {SourceFile[]} files */
function tally(files) {
  /** @type {Record<string, number>} */
  const counts = Object.fromEntries(Object.keys(SIGNS).map((outcome) => [outcome, 0]));
  const lines = { part: 0, whole: 0 };
  for (const file of files) {
    for (const mutant of file.mutants) counts[mutant.outcome] += 1;
    lines.part += file.run.length;
    lines.whole += file.run.length + file.missed.length;
  }
  const detected = counts.killed + counts.timeout;
  const [reached, scored] = [detected + counts.survived, detected + counts.survived + counts.uncovered];
  const [score, strength] = [scored, reached].map((whole) => ({ part: detected, whole }));
  return { counts, lines, score, strength, reach: { part: reached, whole: scored } };
}

/** Rounded down, so that it never shows a goal as met that is not. @type {(share: Share) => string} */
const percent = ({ part, whole }) => (whole ? `${(Math.floor((1000 * part) / whole) / 10).toFixed(1)}%` : "–");

/** @type {(score: Share) => [className: string, words: string]} */
function band({ part, whole }) {
  if (!whole) return ["faint", "nothing scored"];
  if (100 * part > report.thresholds.high * whole) return ["high", "very good"];
  return 100 * part >= report.thresholds.low * whole ? ["middle", "good"] : ["low", "weak"];
}
