//! Gathers what the stages found into a report.

use std::collections::{BTreeMap, BTreeSet};

use super::model::*;
use super::tally::{GOOD, VERY_GOOD};
use crate::explain::{self, Explanation, Explanations, diagnose};
use crate::judge::{Judgement, Verdict};
use crate::mutate::{Catalog, MutantIndex};
use crate::syntax::Lines;
use crate::trace::{Part, Suite, TestIndex};
use crate::workspace::Sources;

pub struct Findings<'a> {
    pub sources: &'a Sources,
    pub catalog: &'a Catalog,
    pub suite: &'a Suite,
    pub flaky: BTreeSet<TestIndex>,
    pub judgements: BTreeMap<MutantIndex, Judgement>,
    pub explanations: Explanations,
    pub left_out: Vec<LeftOut>,
    pub seconds: Timings,
}

pub fn assemble(findings: Findings) -> Report {
    let Findings { sources, catalog, suite, flaky, judgements, explanations, left_out, seconds } = findings;
    let judgements: Vec<_> = judgements
        .iter()
        .map(|(&mutant, judgement)| (&catalog[mutant], judgement, explanations.get(&mutant)))
        .collect();
    let files = judgements.chunk_by(|(a, ..), (b, ..)| a.file == b.file).map(|judged| {
        let file = &sources[judged[0].0.file];
        let (text, lines) = (file.code.text(), Lines::new(file.code.text()));
        let mutants = judged.iter().map(|&(mutant, judgement, explanation)| {
            let (status, status_reason) = match explanation {
                Some(Explanation::Equivalent(proof)) => status(&Verdict::Equivalent(proof.clone())),
                _ => status(&judgement.verdict),
            };
            let diagnosis = matches!(status, Status::Survived | Status::NoCoverage).then(|| {
                let name = |&test: &TestIndex| suite[test].part.name(&suite.programs[suite[test].program]);
                let (cause, text) =
                    diagnose(mutant, judgement, &judgement.reached_by.iter().map(name).collect::<Vec<_>>());
                Diagnosis { cause, text }
            });
            let (witness, no_witness) = match explanation {
                Some(Explanation::Witness(explain::Witness { name, test, effect, kills })) => {
                    let kills = kills.iter().map(|&other| catalog[other].id.clone()).collect();
                    (Some(Witness { name: name.clone(), test: test.clone(), effect: effect.clone(), kills }), None)
                }
                Some(Explanation::Unexplained(reason, inputs)) => {
                    (None, Some(NoWitness { reason: reason.clone(), inputs: *inputs }))
                }
                _ => (None, None),
            };
            Mutant {
                id: mutant.id.clone(),
                mutator_name: mutant.operator.to_string(),
                description: mutant.description.clone(),
                location: Location::of(mutant.span(), &lines),
                replacement: mutant.replacement(text),
                status,
                status_reason,
                killed_by: judgement.killers.iter().copied().map(test_id).collect(),
                covered_by: judgement.reached_by.iter().copied().map(test_id).collect(),
                duration: judgement.duration.as_micros() as f64 / 1e3,
                function: catalog[mutant.scope].name.clone(),
                own_build: judgement.own_build,
                diagnosis,
                witness,
                no_witness,
            }
        });
        (file.path.clone(), File { language: "rust".to_owned(), source: text.to_owned(), mutants: mutants.collect() })
    });
    let mut test_files: BTreeMap<_, TestFile> = BTreeMap::new();
    for (index, test) in suite.each_test() {
        let program = &suite.programs[test.program];
        let (name, duration) = (test.part.name(program), test.trace.usage.wall.as_micros() as f64 / 1e3);
        let is_whole = matches!(test.part, Part::Whole { .. }) && !program.is_doctest();
        let test =
            Test { id: test_id(index), name, duration, is_whole_program: is_whole, flaky: flaky.contains(&index) };
        test_files.entry(program.file.clone()).or_default().tests.push(test);
    }
    Report {
        schema_version: "2".to_owned(),
        thresholds: Thresholds { high: VERY_GOOD, low: GOOD },
        framework: Framework { name: "fitcheck".to_owned(), version: env!("CARGO_PKG_VERSION").to_owned() },
        files: files.collect(),
        test_files,
        fitcheck: Extras { format_version: FORMAT_VERSION, seconds, left_out, audit: None },
    }
}

fn test_id(test: TestIndex) -> TestId {
    TestId(test.0 as u32)
}

fn status(verdict: &Verdict) -> (Status, Option<String>) {
    match verdict {
        Verdict::Killed(Some(_)) => (Status::Killed, None),
        Verdict::Killed(None) => (
            Status::Killed,
            Some("a doctest no longer builds as it should, or a test that it generates fails".to_owned()),
        ),
        Verdict::Timeout(_, resource) => (Status::Timeout, Some(format!("stopped for {resource}"))),
        Verdict::Survived => (Status::Survived, None),
        Verdict::Uncovered => (Status::NoCoverage, None),
        Verdict::Invalid(message) => (Status::CompileError, Some(message.clone())),
        Verdict::Equivalent(proof) => (Status::Ignored, Some(format!("{EQUIVALENT}: {proof}"))),
        Verdict::Skipped(reason) => (Status::Ignored, Some(reason.clone())),
    }
}
