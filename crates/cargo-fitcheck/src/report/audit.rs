//! Works out an audit: what the full matrix of mutants against tests says about each test.
//!
//! One test *subsumes* another if it kills every mutant that the other kills, and more.

use std::collections::BTreeMap;

use camino::Utf8Path;
use fitcheck_matrix::Matrix;

use super::{Audit, AuditedTest, Report, TestId};

/// The audit of a report. Each mutant in the report must list every test that kills it, and not only the first.
pub fn audit(report: &Report) -> Audit {
    // The matrix knows a test by its index, which is the number in its `TestId`.
    let index = |id: &TestId| id.0 as usize;
    let id = |&index: &usize| TestId(index as u32);
    let mut durations = vec![0.0; report.tests().count()];
    for test in report.tests() {
        durations[index(&test.id)] = test.duration;
    }
    let killers = credited_killers(report);
    let matrix = Matrix::new(durations.len(), killers.iter().map(|killers| killers.iter().map(index)));

    let audited =
        |test| AuditedTest { id: id(&test), kills: matrix.kills(&[test]), kills_alone: Vec::new(), subsumed_by: None };
    let mut tests: Vec<AuditedTest> = (0..durations.len()).map(audited).collect();
    for (mutant, killers) in report.mutants().zip(&killers) {
        if let [only] = &killers[..] {
            tests[index(only)].kills_alone.push(mutant.id.clone());
        }
    }
    // An implication with one premise says that the premise subsumes each conclusion. The premises that kill least come
    // first, so each test gets the weakest test that subsumes it.
    for implication in matrix.implications(1).items {
        for test in implication.conclusions {
            tests[test].subsumed_by.get_or_insert(id(&implication.premises[0]));
        }
    }
    // The implications name only the first of a group of tests that kill the same mutants.
    let equivalences = matrix.equivalences();
    for group in &equivalences {
        let subsumer = tests[group[0]].subsumed_by;
        for &test in group {
            tests[test].subsumed_by = subsumer;
        }
    }
    Audit {
        tests,
        equivalent: equivalences.iter().map(|group| group.iter().map(id).collect()).collect(),
        small_set: matrix.cheap_set(&durations).iter().map(id).collect(),
    }
}

/// The tests that get credit for killing each mutant, in the order of [`Report::mutants`].
///
/// A whole test program can count as one test, beside the single tests in it. The program gets no credit for a mutant
/// that one of its single tests kills, or else no single test would ever be a mutant's only killer.
fn credited_killers(report: &Report) -> Vec<Vec<TestId>> {
    struct Origin<'a> {
        /// The first file of the test's program.
        file: &'a Utf8Path,
        is_whole_program: bool,
    }
    let mut origins = BTreeMap::new();
    for (file, test_file) in &report.test_files {
        for test in &test_file.tests {
            origins.insert(test.id, Origin { file, is_whole_program: test.is_whole_program });
        }
    }
    let credited = |killers: &[TestId]| {
        let has_single_killer_in = |file: &Utf8Path| {
            killers.iter().any(|killer| !origins[killer].is_whole_program && origins[killer].file == file)
        };
        let is_repeat = |killer| origins[killer].is_whole_program && has_single_killer_in(origins[killer].file);
        killers.iter().filter(|killer| !is_repeat(killer)).copied().collect()
    };
    report.mutants().map(|mutant| credited(&mutant.killed_by)).collect()
}
