//! What the full matrix of mutants against tests says about the tests.

use std::collections::BTreeMap;

use fitcheck_matrix::Matrix;

use super::{Audit, AuditedTest, Report, TestId};

/// Each mutant's killers must be complete.
pub fn audit(report: &Report) -> Audit {
    let mut durations = vec![0.0; report.tests().count()];
    report.tests().for_each(|test| durations[test.id.0 as usize] = test.duration);
    let killers = killers(report);
    let matrix = Matrix::new(durations.len(), killers.iter().map(|killers| killers.iter().map(|test| test.0 as usize)));
    let id = |&test: &usize| TestId(test as u32);

    let audited =
        |test| AuditedTest { id: id(&test), kills: matrix.kills(&[test]), kills_alone: Vec::new(), subsumed_by: None };
    let mut tests: Vec<AuditedTest> = (0..durations.len()).map(audited).collect();
    for (mutant, killers) in report.mutants().zip(&killers) {
        if let [only] = killers[..] {
            tests[only.0 as usize].kills_alone.push(mutant.id.clone());
        }
    }
    // Those whose premise kills least come first.
    for implication in matrix.implications(1).items {
        for test in implication.conclusions {
            tests[test].subsumed_by.get_or_insert(id(&implication.premises[0]));
        }
    }
    let equivalences = matrix.equivalences();
    for group in &equivalences {
        let subsumer = tests[group[0]].subsumed_by;
        group.iter().for_each(|&test| tests[test].subsumed_by = subsumer);
    }
    Audit {
        tests,
        equivalent: equivalences.iter().map(|group| group.iter().map(id).collect()).collect(),
        small_set: matrix.cheap_set(&durations).iter().map(id).collect(),
    }
}

/// A whole program is credited only with what none of its tests kills alone.
fn killers(report: &Report) -> Vec<Vec<TestId>> {
    let tests = report
        .test_files
        .iter()
        .flat_map(|(path, file)| file.tests.iter().map(move |test| (test.id, (path, test.is_whole_program))));
    let tests: BTreeMap<_, _> = tests.collect();
    let is_repeat = |all: &[TestId], test| matches!(tests[test], (path, true) if all.iter().any(|other| tests[other] == (path, false)));
    report
        .mutants()
        .map(|mutant| mutant.killed_by.iter().filter(|test| !is_repeat(&mutant.killed_by, test)).copied().collect())
        .collect()
}
