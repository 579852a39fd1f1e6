//! Gathers what the stages found into a report.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use fitcheck_source::mutate::{Catalog, MutantIndex};
use fitcheck_source::sources::{FileId, Sources};
use fitcheck_source::syntax::Lines;
use serde::{Deserialize, Serialize};

use super::diagnosis::diagnose;
use super::model::*;
use super::tally::{GOOD, VERY_GOOD};
use crate::measure::judge::{Judgement, Judgements, Verdict};
use crate::measure::trace::{LineCoverage, Part, Suite, TestIndex};
use crate::search::explain::{self, Explanation, Explanations};

/// All that takes a build to know.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Results {
    pub tests: Vec<TestSummary>,
    pub lines: BTreeMap<FileId, LineCoverage>,
    pub judgements: Judgements,
    pub explanations: Explanations,
    /// A digest of the compiler's release, the manifests, and the workspace's files that tests read.
    pub inputs: String,
    pub unwoven: Vec<Unwoven>,
    pub skipped_tests: Vec<String>,
    /// Every killer has been shown not to be flaky.
    pub is_vetted: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct TestSummary {
    pub file: Utf8PathBuf,
    pub name: String,
    milliseconds: f64,
    is_whole_program: bool,
    pub is_flaky: bool,
    varies: bool,
    reads_date: bool,
}

impl Results {
    /// A test that asks for the date may check more, or less, on another day.
    pub fn forget_what_the_date_can_change(&mut self) {
        if self.tests.iter().any(|test| test.reads_date) {
            let tests = &self.tests;
            self.judgements.retain(|_, it| {
                let has_steady_killers =
                    !it.killers.is_empty() && !it.killers.iter().any(|test| tests[test.0].reads_date);
                has_steady_killers || !it.verdict.is_undetected() && !it.verdict.is_detected()
            });
            self.explanations.clear();
        }
    }
}

impl TestSummary {
    pub fn of(suite: &Suite) -> Vec<Self> {
        let summary = |test: &crate::measure::trace::Test| {
            let program = &suite.programs[test.program];
            Self {
                file: program.file.clone(),
                name: test.part.name(program),
                milliseconds: test.trace.usage.wall.as_micros() as f64 / 1e3,
                is_whole_program: matches!(test.part, Part::Whole { .. }) && !program.is_doctest(),
                is_flaky: test.trace.flaky,
                varies: test.trace.varies,
                reads_date: test.trace.reads_date,
            }
        };
        suite.tests.iter().map(summary).collect()
    }
}

/// `selected` gives each mutant with any reason to skip it. Those without a judgement are pending.
pub fn assemble(
    sources: &Sources,
    catalog: &Catalog,
    selected: &BTreeMap<MutantIndex, Option<String>>,
    results: &Results,
    extras: Extras,
) -> Report {
    let selected: Vec<_> = selected.iter().collect();
    let files = selected.chunk_by(|(a, _), (b, _)| catalog[**a].file == catalog[**b].file).map(|selected| {
        let id = catalog[*selected[0].0].file;
        let (file, lines) = (&sources[id], Lines::new(sources[id].code.text()));
        let mutants = selected.iter().map(|&(&index, skip)| {
            let skipped = skip.clone().map(|reason| Judgement::from(Verdict::Skipped(reason)));
            let mut mutant = pending(catalog, index, file.code.text(), &lines);
            if let Some(judgement) = skipped.as_ref().or(results.judgements.get(&index)) {
                judge(&mut mutant, judgement);
                let explanation = results.explanations.get(&index).filter(|_| skip.is_none());
                explanation.into_iter().for_each(|explanation| add_explanation(&mut mutant, explanation, catalog));
                mutant.diagnosis = mutant.verdict().is_undetected().then(|| {
                    let names = distinct_tests(judgement.reached_by.iter().map(|test| &results.tests[test.0]));
                    let (cause, text) = diagnose(&catalog[index], judgement, &names);
                    Diagnosis { cause, text }
                });
            }
            mutant
        });
        let package = file.home.as_ref().map(|(home, _)| sources.crates[*home].package.clone()).unwrap_or_default();
        let (source, lines) = (file.code.text().to_owned(), results.lines.get(&id).cloned().unwrap_or_default());
        (file.path.clone(), File { language: "rust".to_owned(), source, package, lines, mutants: mutants.collect() })
    });

    let mut test_files: BTreeMap<_, TestFile> = BTreeMap::new();
    for (index, TestSummary { file, name, milliseconds, is_whole_program, is_flaky, varies, .. }) in
        results.tests.iter().cloned().enumerate()
    {
        let test =
            Test { id: TestId(index as u32), name, duration: milliseconds, is_whole_program, flaky: is_flaky, varies };
        test_files.entry(file).or_default().tests.push(test);
    }
    Report {
        schema_version: "2".to_owned(),
        thresholds: Thresholds { high: VERY_GOOD, low: GOOD },
        framework: Framework { name: "fitcheck".to_owned(), version: env!("CARGO_PKG_VERSION").to_owned() },
        files: files.collect(),
        test_files,
        fitcheck: extras,
    }
}

fn pending(catalog: &Catalog, index: MutantIndex, text: &str, lines: &Lines) -> Mutant {
    let mutant = &catalog[index];
    Mutant {
        id: mutant.id.clone(),
        mutator_name: mutant.operator.to_string(),
        description: mutant.description.clone(),
        location: Location::of(mutant.span(), lines),
        replacement: mutant.replacement(text),
        function: catalog[mutant.scope].name.clone(),
        ..Mutant::default()
    }
}

fn judge(mutant: &mut Mutant, judgement: &Judgement) {
    let ids = |tests: &[TestIndex]| tests.iter().map(|test| TestId(test.0 as u32)).collect();
    (mutant.status, mutant.status_reason) = status(&judgement.verdict);
    (mutant.killed_by, mutant.covered_by) = (ids(&judgement.killers), ids(&judgement.reached_by));
    (mutant.duration, mutant.own_build) = (judgement.duration.as_micros() as f64 / 1e3, judgement.own_build);
}

fn add_explanation(mutant: &mut Mutant, explanation: &Explanation, catalog: &Catalog) {
    match explanation.clone() {
        Explanation::Equivalent(proof) => (mutant.status, mutant.status_reason) = status(&Verdict::Equivalent(proof)),
        Explanation::Unexplained(reason, inputs) => mutant.no_witness = Some(NoWitness { reason, inputs }),
        Explanation::Witness(explain::Witness { name, test, effect, kills }) => {
            let kills = kills.iter().map(|&other| catalog[other].id.clone()).collect();
            mutant.witness = Some(Witness { name, test, effect, kills });
        }
    }
}

fn status(verdict: &Verdict) -> (Status, Option<String>) {
    match verdict {
        Verdict::Killed(Some(_)) => (Status::Killed, None),
        Verdict::Killed(None) => (
            Status::Killed,
            Some("a doctest no longer builds as it should, or a test that it generates fails".to_owned()),
        ),
        Verdict::StopsTestsBuilding(message) => (Status::Killed, Some(format!("{NO_LONGER_BUILD}: {message}"))),
        Verdict::FailsPlainTest(reason) => (Status::Killed, Some(reason.clone())),
        Verdict::Timeout(_, resource) => (Status::Timeout, Some(format!("stopped for {resource}"))),
        Verdict::Survived => (Status::Survived, None),
        Verdict::Uncovered => (Status::NoCoverage, None),
        Verdict::Invalid(message) => (Status::CompileError, Some(message.clone())),
        Verdict::Equivalent(proof) => (Status::Ignored, Some(format!("{EQUIVALENT}: {proof}"))),
        Verdict::Skipped(reason) => (Status::Ignored, Some(reason.clone())),
    }
}

/// A whole program counts only where none of its tests does.
fn distinct_tests<'a>(tests: impl Iterator<Item = &'a TestSummary> + Clone) -> Vec<&'a str> {
    let has_part = |whole: &TestSummary| tests.clone().any(|test| !test.is_whole_program && test.file == whole.file);
    tests.clone().filter(|test| !test.is_whole_program || !has_part(test)).map(|test| test.name.as_str()).collect()
}
