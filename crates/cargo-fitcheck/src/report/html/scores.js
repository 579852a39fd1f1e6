// The scores of a set of files. The rules here must agree with those in `report/tally.rs`.

import { report, VERDICTS } from "./data.js";
import { container, make, span } from "./elements.js";

/** @import { SourceFile, Verdict } from "./data.js" */
/** @typedef {{part: number, whole: number}} Share */

/**
 * Counts the verdicts and the lines of some files, and works out their scores.
 * @param {SourceFile[]} files
 */
export function tally(files) {
  const counts = /** @type {Record<Verdict, number>} */ (Object.fromEntries(VERDICTS.map((verdict) => [verdict, 0])));
  const lines = { part: 0, whole: 0 };
  for (const file of files) {
    for (const mutant of file.mutants) counts[mutant.verdict] += 1;
    lines.part += file.run.length;
    lines.whole += file.run.length + file.missed.length;
  }
  const detected = counts.killed + counts.timeout;
  const reached = detected + counts.survived;
  const scored = reached + counts.uncovered;
  return {
    counts,
    lines,
    score: { part: detected, whole: scored },
    strength: { part: detected, whole: reached },
    reach: { part: reached, whole: scored },
  };
}

/**
 * A share as a percentage. It is rounded down, so that a missed goal never looks met.
 * @type {(share: Share) => string}
 */
export function percent({ part, whole }) {
  if (whole === 0) return "–";
  const tenths = Math.floor((1000 * part) / whole);
  return `${(tenths / 10).toFixed(1)}%`;
}

/**
 * How good a score is, in words and as the class that colours it.
 * @type {(score: Share) => {className: string, words: string}}
 */
export function band({ part, whole }) {
  if (whole === 0) return { className: "faint", words: "nothing scored" };
  if (100 * part > report.thresholds.high * whole) return { className: "high", words: "very good" };
  if (100 * part >= report.thresholds.low * whole) return { className: "middle", words: "good" };
  return { className: "low", words: "weak" };
}

/**
 * The four large figures at the top of the overview and of each file.
 * @type {(files: SourceFile[]) => HTMLElement}
 */
export function scoreCards(files) {
  const { score, strength, reach, lines } = tally(files);
  const { className, words } = band(score);
  return container("div", "cards", [
    card(`Mutation score: ${words}`, score, "mutants detected", className),
    card("Test strength", strength, "reached mutants detected"),
    card("Mutants reached", reach, "mutants"),
    card("Lines run", lines, "lines"),
  ]);
}

/** @type {(title: string, share: Share, noun: string, className?: string) => HTMLElement} */
function card(title, share, noun, className = "") {
  const figure = make("b", { className }, percent(share));
  return container("div", "card", [title, figure, span("faint", `${share.part} of ${share.whole} ${noun}`)]);
}
