// The report that the page shows. The types here mirror the structs in `mod.rs`, which writes the data.

import { byId } from "./elements.js";

/** @typedef {keyof typeof SIGNS} Verdict */

/**
 * @typedef {object} Mutant
 * @property {string} id
 * @property {Verdict} verdict
 * @property {string} operator
 * @property {string} owner The function or constant that holds the mutant.
 * @property {string} description
 * @property {[line: number, column: number, lastLine: number, endColumn: number]} at The code that is replaced.
 *   Lines and columns count from 1, and the end is exclusive.
 * @property {string} replacement
 * @property {number[]} killers The tests that killed the mutant, as indexes into `report.tests`.
 * @property {number[]} reachers The first few tests that reach the mutant.
 * @property {number} reachCount How many tests reach the mutant in all.
 * @property {string[]} notes
 * @property {Witness | null} witness
 * @property {boolean} inBaseline Whether the mutant was undetected in the baseline too.
 * @property {SourceFile} file The file that holds the mutant. This module adds it after reading the data.
 */

/**
 * @typedef {object} Witness
 * @property {string} code A new test or assertion that kills the mutant.
 * @property {string | null} place Where the code goes, if not at the end of the mutant's file.
 */

/**
 * @typedef {object} Finding
 * @property {string} headline
 * @property {string | null} why
 * @property {string[]} mutants The ids of its mutants, with the most telling first.
 */

/**
 * @typedef {object} SourceFile
 * @property {string} path
 * @property {string} package
 * @property {string} source
 * @property {number[]} run The numbers of the lines that some test ran.
 * @property {number[]} missed The numbers of the lines of code that no test ran.
 * @property {Mutant[]} mutants
 */

/**
 * @typedef {object} AuditedTest
 * @property {string} id An index into `report.tests`, written as a string.
 * @property {number} kills
 * @property {string[]} killsAlone The ids of the mutants that no other test kills.
 * @property {string} [subsumedBy] The id of a test that kills every mutant that this test kills, and more.
 */

/**
 * @typedef {object} Audit
 * @property {AuditedTest[]} tests
 * @property {string[][]} equivalent Groups of tests that kill exactly the same mutants.
 * @property {string[]} smallSet A few tests that together keep the score.
 */

/**
 * @typedef {object} Report
 * @property {string} project
 * @property {string | null} commit
 * @property {SourceFile[]} files
 * @property {Finding[]} findings The findings that matter most.
 * @property {number} findingCount How many findings there are in all.
 * @property {string[]} tests The name of each test.
 * @property {{high: number, low: number}} thresholds The percentages that divide weak, good and very good scores.
 * @property {Audit | null} audit
 * @property {string[]} notices What every view says, such as that the run has not finished.
 */

/** The sign of each verdict. A reader must be able to tell verdicts apart without seeing colour. */
export const SIGNS = {
  survived: "✗",
  uncovered: "○",
  killed: "✓",
  timeout: "∞",
  equivalent: "=",
  invalid: "!",
  skipped: "–",
  pending: "…",
};

export const VERDICTS = /** @type {Verdict[]} */ (Object.keys(SIGNS));

/** @type {Report} */
export const report = JSON.parse(byId("data").textContent ?? "");

for (const file of report.files) {
  for (const mutant of file.mutants) mutant.file = file;
}

/** Every mutant, in the order of the files and then of their source. */
export const mutants = report.files.flatMap((file) => file.mutants);

export const mutantsById = new Map(mutants.map((mutant) => [mutant.id, mutant]));

/** @type {(id: string | number) => string} */
export const testName = (id) => report.tests[Number(id)];
