//! Mutants that need a build of their own, or plain `cargo test`.

use fitcheck_judge::{
    BuildKind, BuildResult, CargoTestResult, Code, Event, Killer, Method, Overrun, Request, TestIndex, TestKind,
    Verdict,
};
use fitcheck_sandbox::Resource;

use crate::simulator::{Simulator, audit, judge, killed_by};
use crate::world::Effect::{self, Fails, Overflows, SeesMovedLines, Slow, Unreached};
use crate::world::{Mutant, World, key};

const PASSES: Effect = Effect::Passes(None);

/// Two tests in one program, and a doctest.
fn with_doctest(mutant: Mutant) -> World {
    World::of_programs(&[0, 0, 1]).with_test(2, |test| test.kind = TestKind::Doctest).with(mutant)
}

fn builds(simulator: &Simulator) -> Vec<BuildKind> {
    let kinds = simulator.requests.iter().filter_map(|(_, request)| match request {
        Request::Build(_, kind) => Some(*kind),
        _ => None,
    });
    kinds.collect()
}

fn doctest_builds(simulator: &Simulator) -> usize {
    simulator.count(|request| matches!(request, Request::BuildDoctests))
}

fn own_build_reason(simulator: &Simulator) -> &str {
    match &simulator.judgement(0).evidence.method {
        Method::OwnBuild(reason) => reason,
        other => panic!("no own build: {other:?}"),
    }
}

#[test]
fn a_mutant_without_a_switch_meets_every_test_and_is_never_uncovered() {
    let simulator = judge(with_doctest(Mutant::own(&[])));
    assert_eq!((simulator.verdict(0), own_build_reason(&simulator)), (Verdict::Survived, "it has no switch"));
    assert_eq!(
        (builds(&simulator), simulator.batches_of(Code::OwnBuild)),
        (vec![BuildKind::AsTraced], vec![vec![0, 1], vec![2]])
    );
    assert!(simulator.runs_of(Code::OwnBuild).iter().all(|run| !run.has_deep_stack && !run.shows_edit));
    assert_eq!(simulator.count(|request| matches!(request, Request::RunNewTests(_) | Request::RestoreTree)), 0);
    let varying = judge(with_doctest(Mutant::own(&[])).with_test(0, |test| test.varies = true));
    assert_eq!(varying.runs_of(Code::OwnBuild).len(), 2, "no probe says that the mutant was missed");
}

#[test]
fn doctests_are_built_only_while_the_mutant_is_undetected_or_in_an_audit() {
    let world = with_doctest(Mutant::own(&[Fails, PASSES, Fails]));
    assert_eq!(doctest_builds(&judge(world.clone())), 0);
    assert_eq!(audit(world).judgement(0).detectors, [TestIndex(0), TestIndex(2)]);
    assert_eq!(judge(with_doctest(Mutant::own(&[PASSES, PASSES, Fails]))).verdict(0), killed_by(2));
}

#[test]
fn a_build_that_fails_gives_the_verdict_without_any_test() {
    let message = || "message".to_owned();
    let cases = [
        (BuildResult::Invalid(message()), Verdict::Invalid(message())),
        (BuildResult::TestsDoNotBuild(message()), Verdict::Killed(Killer::TestsDoNotBuild(message()))),
        (BuildResult::Unavailable(message()), Verdict::Skipped(message())),
    ];
    for (build, verdict) in cases {
        let simulator = judge(with_doctest(Mutant { build: Some(build), ..Mutant::own(&[Fails]) }));
        assert_eq!((simulator.verdict(0), simulator.requests.len()), (verdict, 1));
    }
}

#[test]
fn a_doctest_that_no_longer_builds_kills_even_if_it_is_not_in_the_suite() {
    for (test, verdict) in
        [(Some(TestIndex(2)), killed_by(2)), (None, Verdict::Killed(Killer::OtherTest("doc".into())))]
    {
        let broken = BuildResult::BrokenDoctest { test, name: "doc".into(), output: "error".into() };
        let simulator = judge(with_doctest(Mutant { doctest_build: Some(broken), ..Mutant::own(&[]) }));
        assert_eq!((simulator.verdict(0), simulator.judgement(0).evidence.output.as_str()), (verdict, "error"));
    }
}

#[test]
fn a_macros_mutant_is_built_in_the_sandbox_and_meets_the_tests_that_it_generates() {
    let in_macro =
        |effects: &[Effect]| Mutant { runs_at_build_time: true, fails_new_test: true, ..Mutant::own(effects) };
    let simulator = judge(with_doctest(in_macro(&[])));
    assert_eq!(
        (builds(&simulator), simulator.verdict(0)),
        (vec![BuildKind::Confined], Verdict::Killed(Killer::OtherTest("generated".into())))
    );
    assert!(matches!(simulator.requests.last(), Some((_, Request::RestoreTree))));
    let killed_earlier = judge(with_doctest(in_macro(&[Fails])));
    assert_eq!(killed_earlier.count(|request| matches!(request, Request::RunNewTests(_))), 0);
}

#[test]
fn the_edit_decides_where_a_test_overflows_only_the_usual_stack() {
    for (plain_fails, verdict) in [(true, killed_by(1)), (false, Verdict::Survived)] {
        let simulator = judge(with_doctest(Mutant::with(&[PASSES, Overflows(plain_fails)])));
        assert_eq!((simulator.verdict(0), builds(&simulator)), (verdict, vec![BuildKind::Unoptimised]));
        assert!(
            simulator.batches_of(Code::OwnBuild).iter().all(|batch| batch == &[1]) && doctest_builds(&simulator) == 0
        );
        assert_eq!(simulator.judgement(0).reached_by, [TestIndex(0), TestIndex(1)]);
        assert_eq!(
            simulator.judgement(0).evidence.runs[0].code,
            Code::Switched,
            "the earlier runs stay in the evidence"
        );
        let reason = own_build_reason(&simulator).to_owned();
        assert!(
            reason.contains("stack") && simulator.events.contains(&Event::SentToOwnBuild { mutant: key(0), reason })
        );
    }
    assert_eq!(judge(with_doctest(Mutant::with(&[Unreached, Unreached, Overflows(true)]))).verdict(0), killed_by(2));
    assert_eq!(builds(&judge(World::of_effects(&[Effect::OverflowsLate, PASSES]))), [BuildKind::Unoptimised]);
    assert!(builds(&judge(World::of_effects(&[Overflows(false), Fails]))).is_empty(), "another test has settled it");
}

#[test]
fn a_pass_on_a_deep_stack_proves_nothing() {
    let deep = |effect| judge(World::of_effects(&[effect]).with_test(0, |test| test.needs_deep_stack = true));
    assert!(deep(PASSES).runs_of(Code::Switched)[0].has_deep_stack);
    assert_eq!(deep(Overflows(true)).verdict(0), killed_by(0));
    assert_eq!(deep(Effect::PassesNearby).verdict(0), Verdict::Uncovered);
}

#[test]
fn a_pass_of_optimised_tests_proves_nothing_if_the_mutant_takes_many_more_steps() {
    let is_doubted = |is_optimised, usual_steps, more_steps, tests: usize| {
        let world = World::of_effects(&[Slow(more_steps, Overrun::MayEnd), PASSES][..tests])
            .with_test(0, |test| test.steps = usual_steps);
        !builds(&judge(world.with_suite(|suite| suite.is_optimised = is_optimised))).is_empty()
    };
    assert!(is_doubted(true, 100, 1_001, 1) && !is_doubted(true, 100, 1_000, 1) && !is_doubted(false, 100, 9_000, 1));
    assert!(is_doubted(true, 100, 100_000, 2), "the test has passed the batch's limit, and then passed alone");
    assert!(is_doubted(true, 2_000_000, 2_100_000, 1) && !is_doubted(true, 2_000_000, 1_900_000, 1));
}

#[test]
fn an_unoptimised_build_gets_more_time_if_the_tests_were_timed_optimised() {
    let cpu_limit = |mutant: Mutant, was_traced_optimised| {
        let world =
            World::of_programs(&[0]).with(mutant).with_suite(|suite| suite.was_traced_optimised = was_traced_optimised);
        judge(world).runs_of(Code::OwnBuild)[1].limits.cpu.as_millis()
    };
    let doubted = || Mutant::with(&[Overflows(true)]);
    assert_eq!(
        [cpu_limit(doubted(), true), cpu_limit(doubted(), false), cpu_limit(Mutant::own(&[Fails]), true)],
        [5_200, 5_020, 5_020]
    );
}

#[test]
fn the_edit_decides_where_the_killer_also_fails_with_an_unedited_copy() {
    let simulator = judge(World::of_effects(&[SeesMovedLines(false), PASSES]));
    assert_eq!((simulator.verdict(0), simulator.batches_of(Code::OwnBuild)), (Verdict::Survived, vec![vec![0, 1]]));
    assert!(own_build_reason(&simulator).contains("line numbers"));
}

#[test]
fn an_unedited_copy_is_tried_once_for_each_killer_that_passes_with_it() {
    for (killer, tries) in [(Fails, 1), (SeesMovedLines(true), 2)] {
        let effects = [killer, SeesMovedLines(false)];
        let mut simulator =
            Simulator::new(World::of_effects(&effects).with(Mutant::with(&effects)), 1, Default::default());
        simulator.assignments[1].route = simulator.assignments[0].route.clone();
        let simulator = simulator.finished();
        assert_eq!((simulator.verdict(1), simulator.runs_of(Code::UneditedCopy).len()), (killed_by(0), tries));
    }
}

#[test]
fn a_forecast_of_the_build_gives_a_verdict_or_sends_the_mutant_to_the_compiler() {
    use fitcheck_judge::BuildForecast::{InDoubt, Invalid, TestsDoNotBuild, Unchanged};
    let with_forecast = |result| judge(with_doctest(Mutant { forecast: Some(result), ..Mutant::with(&[PASSES]) }));
    assert!(builds(&with_forecast(Unchanged)).is_empty());
    let rejected = with_forecast(Invalid("overflow".to_owned()));
    assert_eq!(rejected.verdict(0), Verdict::Invalid("overflow".to_owned()));
    assert_eq!(rejected.requests.len(), 1);
    let killed = with_forecast(TestsDoNotBuild("no".to_owned()));
    assert_eq!(killed.verdict(0), Verdict::Killed(Killer::TestsDoNotBuild("no".to_owned())));
    let broken = with_forecast(InDoubt { reason: "a constant".to_owned(), changed_program: None });
    assert!(own_build_reason(&broken).contains("constant") && broken.runs_of(Code::Switched).is_empty());
    assert_eq!(broken.batches_of(Code::OwnBuild), [vec![0, 1], vec![2]]);
}

#[test]
fn the_program_that_a_mutant_changes_is_built_first_and_the_others_only_if_it_passes() {
    let forecast = fitcheck_judge::BuildForecast::InDoubt { reason: String::new(), changed_program: Some(1) };
    for (effects, full_builds, killer) in [([Fails, Fails], 0, 1), ([Fails, PASSES], 1, 0)] {
        let mutant = Mutant { forecast: Some(forecast.clone()), ..Mutant::with(&effects) };
        let simulator = judge(World::of_programs(&[0, 1]).with(mutant));
        assert_eq!((builds(&simulator).len(), simulator.verdict(0)), (full_builds, killed_by(killer)));
    }
}

#[test]
fn cargo_test_has_the_last_word_on_an_undetected_mutant_that_a_build_script_reads() {
    let fails = || CargoTestResult::Fails("output".to_owned());
    let killed = || Verdict::Killed(Killer::CargoTest);
    let cases = [
        (vec![CargoTestResult::Passes], Verdict::Survived, 1, ""),
        (vec![fails()], killed(), 2, "output"),
        (vec![fails(), CargoTestResult::Passes], Verdict::Survived, 2, ""),
        (vec![CargoTestResult::Exceeds(Resource::Cpu)], killed(), 1, "computing too long"),
        (vec![CargoTestResult::DoesNotBuild("no".into())], Verdict::Invalid("no".into()), 1, ""),
    ];
    for (cargo_test, verdict, runs, output) in cases {
        let simulator = judge(World::of_programs(&[0]).with(Mutant { cargo_test, ..Mutant::with(&[PASSES]) }));
        let checks = simulator.count(|request| matches!(request, Request::CheckCargoTest));
        assert_eq!(
            (simulator.count(|request| matches!(request, Request::CargoTest(_))), checks),
            (runs, verdict.is_detected().into())
        );
        assert_eq!(simulator.verdict(0), verdict);
        assert!(
            own_build_reason(&simulator).contains("build script")
                && simulator.judgement(0).evidence.output.contains(output)
        );
        assert!(simulator.events.contains(&Event::SentToCargoTest(key(0))));
        assert_eq!(simulator.judgement(0).duration.as_millis() as usize, 1 + runs + checks);
    }
}

#[test]
fn cargo_test_is_skipped_for_a_detected_mutant_and_repeated_for_a_flaky_suite() {
    let world = |effect, result| {
        World::of_programs(&[0, 1]).with(Mutant { cargo_test: vec![result], ..Mutant::with(&[effect]) })
    };
    let runs = |world| judge(world).count(|request| matches!(request, Request::CargoTest(_)));
    assert_eq!(runs(world(Fails, CargoTestResult::Passes)), 0);
    assert_eq!(runs(world(PASSES, CargoTestResult::Fails(String::new())).with_known_flaky(1)), 20);
    let unavailable = judge(world(PASSES, CargoTestResult::Unavailable));
    assert_eq!(
        (unavailable.verdict(0), &unavailable.judgement(0).evidence.method),
        (Verdict::Survived, &Method::Switched("a switch".into()))
    );
}

#[test]
fn a_doubt_about_line_numbers_leaves_out_no_test_and_credits_no_false_killer() {
    assert_eq!(judge(World::of_effects(&[SeesMovedLines(false), Effect::ReadsSource])).verdict(0), killed_by(1));
    assert_eq!(judge(with_doctest(Mutant::with(&[SeesMovedLines(false), Unreached, Fails]))).verdict(0), killed_by(2));
    assert_eq!(audit(World::of_effects(&[Fails, SeesMovedLines(false)])).judgement(0).detectors, [TestIndex(0)]);
}

#[test]
fn a_mutant_that_only_the_build_runs_is_covered() {
    for (runs_at_build_time, verdict) in [(true, Verdict::Survived), (false, Verdict::Uncovered)] {
        assert_eq!(judge(with_doctest(Mutant { runs_at_build_time, ..Mutant::with(&[]) })).verdict(0), verdict);
    }
}
