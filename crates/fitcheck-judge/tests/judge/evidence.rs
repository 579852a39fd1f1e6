//! What a judgement says about how it came about.

use std::time::Duration;

use fitcheck_judge::{
    BuildResult, CargoTestResult, Code, Method, Observation, Response, RunRecord, TestIndex, TestResult,
};

use crate::simulator::{audit, judge};
use crate::world::Effect::{self, Fails, Leaves, Passes, Unreached};
use crate::world::{Leftover, Mutant, World};

const PASSES: Effect = Passes(None);

fn record(code: Code, result: TestResult, tests: &[usize], further_tests: usize, processes: usize) -> RunRecord {
    RunRecord { code, result, first_tests: tests.iter().copied().map(TestIndex).collect(), further_tests, processes }
}

#[test]
fn a_kill_keeps_its_runs_its_method_its_time_and_the_tests_output() {
    let simulator = judge(World::of_effects(&[PASSES, Fails]));
    let judgement = simulator.judgement(0);
    let failed = |tests| record(Code::Switched, TestResult::Failed, tests, 0, 1);
    assert_eq!(judgement.evidence.runs, [failed(&[0, 1]), failed(&[1])]);
    assert_eq!((judgement.evidence.output.as_str(), judgement.evidence.limit), ("t001 went wrong", None));
    assert_eq!(
        (&judgement.evidence.method, judgement.duration),
        (&Method::Switched("a switch".into()), Duration::from_millis(3))
    );
}

#[test]
fn repeats_and_passes_in_a_row_make_one_record() {
    let repeated = judge(World::of_effects(&[Fails]).with_known_flaky(0));
    let expected = [
        record(Code::Switched, TestResult::Failed, &[0], 0, 20),
        record(Code::Original, TestResult::Passed, &[0], 0, 1),
    ];
    assert_eq!(repeated.judgement(0).evidence.runs, expected);
    let survivor = judge(World::of_effects(&[PASSES; 10]));
    assert_eq!(survivor.judgement(0).evidence.runs, [record(Code::Switched, TestResult::Passed, &[0, 1, 2], 7, 2)]);
}

#[test]
fn the_programs_of_a_sequence_are_in_the_evidence() {
    let simulator = judge(World::of_programs(&[0, 1, 2]).with(Mutant::with(&[Leaves(Leftover::ProjectFile, 1)])));
    let runs = &simulator.judgement(0).evidence.runs;
    let ending = [
        record(Code::Switched, TestResult::Failed, &[1], 0, 1),
        record(Code::Original, TestResult::Passed, &[0, 1], 0, 2),
    ];
    assert!(runs.ends_with(&ending) && runs[0] == record(Code::Switched, TestResult::Passed, &[0], 0, 2), "{runs:?}");
}

#[test]
fn a_survivor_changes_no_value_only_if_every_batch_is_known_not_to() {
    let changes_value = |first, second| {
        judge(World::of_programs(&[0, 1]).with(Mutant::with(&[first, second]))).judgement(0).changes_value
    };
    assert_eq!(changes_value(Passes(Some(false)), Passes(Some(false))), Some(false));
    assert_eq!(changes_value(Passes(Some(false)), Passes(None)), None);
    assert_eq!(changes_value(Passes(None), Passes(Some(true))), Some(true));
    assert_eq!(changes_value(Unreached, Unreached), None);
    assert_eq!(audit(World::of_effects(&[Fails])).judgement(0).changes_value, None, "a failed run is incomplete");
}

#[test]
fn all_text_from_tests_and_from_the_compiler_is_offered_for_redaction() {
    let text = || "secret".to_owned();
    let seen = || Observation { output: text(), ..Observation::default() };
    let responses = [
        Response::Ran(seen()),
        Response::RanInSequence(Some((0, seen()))),
        Response::Built(BuildResult::Invalid(text())),
        Response::Built(BuildResult::TestsDoNotBuild(text())),
        Response::Built(BuildResult::Unavailable(text())),
        Response::Built(BuildResult::BrokenDoctest { test: None, name: String::new(), output: text() }),
        Response::NewTestFailure(Some((String::new(), text()))),
        Response::CargoTest(CargoTestResult::Fails(text())),
        Response::CargoTest(CargoTestResult::DoesNotBuild(text())),
    ];
    for mut response in responses {
        response.foreign_text().unwrap().clear();
        assert!(!format!("{response:?}").contains("secret"));
    }
}
