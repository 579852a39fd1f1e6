//! Tests that are flaky, that vary, or that share a server.

use std::time::Duration;

use fitcheck_judge::{Code, Event, Policy, Request, RunKind, TestIndex, Verdict};
use fitcheck_sandbox::Resource;

use crate::simulator::{Simulator, audit, judge, killed_by};
use crate::world::Effect::{self, Exceeds, Fails, SpoilsServer, Unreached, Varies};
use crate::world::{Leftover, Mutant, Quirk, World, key};

const PASSES: Effect = Effect::Passes(None);

fn run_counts(simulator: &Simulator) -> (usize, usize) {
    (simulator.runs_of(Code::Switched).len(), simulator.runs_of(Code::Original).len())
}

fn taking(milliseconds: u64, world: World) -> World {
    world.with_test(0, |test| test.usage.wall = Duration::from_millis(milliseconds))
}

#[test]
fn a_steady_test_kills_by_failing_twice_and_is_then_vetted_by_eight_passes() {
    let simulator = judge(World::of_effects(&[Fails]));
    assert_eq!((simulator.verdict(0), run_counts(&simulator)), (killed_by(0), (2, 8)));
    assert!(simulator.judgement(0).flaky_detectors.is_empty());
}

#[test]
fn vetting_takes_fewer_runs_for_a_test_that_is_slow_or_has_often_passed() {
    assert_eq!(run_counts(&judge(taking(100, World::of_effects(&[Fails])))).1, 3);
    assert_eq!(run_counts(&judge(taking(5_000, World::of_effects(&[Fails])))).1, 1);
    for (survivors, vetting_runs) in [(3, 5), (12, 1)] {
        let mut world = World::of_effects(&[Fails]);
        world.mutants.extend(vec![Mutant::with(&[PASSES]); survivors]);
        assert_eq!(run_counts(&judge(world)).1, vetting_runs);
    }
}

#[test]
fn a_flaky_test_kills_only_by_failing_twenty_times_and_then_passing_without_the_mutant() {
    let flaky = |effect| judge(World::of_effects(&[effect]).with_known_flaky(0));
    let always = flaky(Fails);
    assert_eq!((always.verdict(0), run_counts(&always)), (killed_by(0), (20, 1)));
    assert_eq!(always.judgement(0).flaky_detectors, [TestIndex(0)]);
    let nearly_always = flaky(Varies("FFFFFFFFFFFFFFFFFFFP"));
    assert_eq!((nearly_always.verdict(0), run_counts(&nearly_always)), (Verdict::Survived, (20, 0)));
}

#[test]
fn a_flaky_test_must_hang_every_time_and_most_of_those_hangs_are_cut_short() {
    let flaky = |effect| judge(World::of_effects(&[effect]).with_known_flaky(0));
    let always = flaky(Exceeds(Resource::Steps));
    assert_eq!(always.verdict(0), Verdict::Timeout(TestIndex(0), Resource::Steps));
    let runs = always.runs_of(Code::Switched);
    assert!(runs.len() >= 20 && runs.iter().filter(|run| run.kind != RunKind::Screening).count() == 1);
    assert_eq!(always.judgement(0).evidence.limit.unwrap().limit, 2_002_000, "the evidence has the final limit");
    assert_eq!(flaky(Varies("HHHHP")).verdict(0), Verdict::Survived);
    assert_eq!(flaky(Varies("HHHFHHHHHHHHHHHHHHHHHHHHH")).verdict(0), killed_by(0), "a failure says more than a hang");
}

#[test]
fn a_failure_that_does_not_repeat_is_checked_by_runs_without_the_mutant() {
    let controls = |milliseconds| run_counts(&judge(taking(milliseconds, World::of_effects(&[Varies("FPP")])))).1;
    assert_eq!([controls(1), controls(50), controls(900)], [30, 10, 2]);
    assert_eq!(judge(World::of_effects(&[Varies("FPP")])).verdict(0), Verdict::Survived);
}

#[test]
fn a_kill_is_withdrawn_and_judged_again_when_its_test_turns_out_flaky() {
    let simulator = judge(World::of_effects(&[PASSES]).with_quirk(0, Quirk::Flaky("FFP")));
    assert_eq!(simulator.verdict(0), Verdict::Survived);
    let news: Vec<&Event> =
        simulator.events.iter().filter(|event| !matches!(event, Event::PhaseStarted { .. })).collect();
    let judged = Event::Judged(key(0));
    assert_eq!(news, [&judged, &Event::FoundFlaky(TestIndex(0)), &Event::Withdrawn(key(0)), &judged]);
    assert!(simulator.store.tests()[0].is_flaky);
}

#[test]
fn a_kill_that_was_under_way_when_its_test_was_exposed_is_not_stored() {
    let world = World::of_effects(&[Fails]).with(Mutant { neighbourhood: 1, ..Mutant::with(&[Varies("FP")]) });
    let mut simulator = Simulator::new(world.with_quirk(0, Quirk::Flaky("PF")), 2, Policy::FirstDetector);
    simulator.start().unwrap();
    simulator.step(0).unwrap();
    while !simulator.store.tests()[0].is_flaky {
        simulator.step(1).unwrap();
    }
    simulator.step(0).unwrap();
    assert_eq!((simulator.store.verdict(&key(0)), simulator.events.last()), (None, Some(&Event::Withdrawn(key(0)))));
    simulator.run_to_end().unwrap();
    assert_eq!(simulator.judgement(0).flaky_detectors, [TestIndex(0)]);
}

#[test]
fn the_unvetted_kills_of_an_interrupted_run_are_vetted_and_not_judged_again() {
    let mut simulator = Simulator::new(World::of_effects(&[Fails]), 1, Policy::FirstDetector);
    simulator.start().unwrap();
    while simulator.store.verdict(&key(0)).is_none() {
        simulator.step(0).unwrap();
    }
    assert!(!simulator.store.is_complete(&key(0)));
    let resumed = simulator.finished();
    assert!(run_counts(&resumed) == (0, 8) && resumed.store.is_complete(&key(0)));
    assert!(resumed.finished().requests.is_empty());
}

#[test]
fn in_an_audit_each_failure_of_a_flaky_test_is_checked() {
    let simulator = audit(World::of_effects(&[Fails, PASSES]).with_quirk(1, Quirk::Flaky("FP")).with_known_flaky(1));
    assert_eq!(simulator.judgement(0).detectors, [TestIndex(0)]);
}

fn varying(effect: Effect) -> World {
    World::of_effects(&[effect]).with_test(0, |test| test.varies = true)
}

#[test]
fn a_test_that_varies_gets_up_to_four_more_runs_to_reach_the_mutant() {
    let never = judge(varying(Varies("-")));
    assert_eq!((never.verdict(0), run_counts(&never).0), (Verdict::Uncovered, 5));
    let late = judge(varying(Varies("--P")));
    assert_eq!((late.verdict(0), run_counts(&late).0), (Verdict::Survived, 3));
    assert_eq!((&late.judgement(0).reached_by, late.judgement(0).changes_value), (&vec![TestIndex(0)], None));
    let killer = judge(varying(Varies("--FF")));
    assert_eq!((killer.verdict(0), run_counts(&killer).0), (killed_by(0), 4));
    assert_eq!(run_counts(&judge(varying(PASSES))).0, 1);
}

#[test]
fn a_test_that_varies_gets_more_runs_after_a_failure_that_did_not_repeat() {
    assert_eq!(judge(varying(Varies("FPPFF"))).verdict(0), killed_by(0));
}

#[test]
fn a_slow_test_that_varies_gets_fewer_runs_and_a_steady_test_gets_none() {
    let runs = |steps| run_counts(&judge(varying(Varies("-")).with_test(0, |test| test.steps = steps))).0;
    assert_eq!([runs(400_000), runs(2_000_000)], [3, 1]);
    let world = World::of_effects(&[Varies("-"), Varies("-")]).with_test(1, |test| test.varies = true);
    assert_eq!(judge(world).batches_of(Code::Switched)[1..], [[1]; 4]);
}

#[test]
fn one_hang_is_not_enough_where_a_test_varies_or_can_be_disturbed() {
    assert_eq!(judge(varying(Varies("HP"))).verdict(0), Verdict::Survived);
    let sharing = World::of_effects(&[Varies("HP")]).with_test(0, |test| test.uses_shared = true);
    assert_eq!(judge(sharing).verdict(0), Verdict::Survived);
}

#[test]
fn a_test_that_uses_something_shared_runs_alone_and_must_pass_after_each_kill() {
    let world = World::of_effects(&[Fails]).with_test(0, |test| test.uses_shared = true);
    let simulator = judge(world.clone());
    assert!(simulator.runs_of(Code::Switched).iter().all(|run| run.is_alone));
    let codes: Vec<Code> = simulator.judgement(0).evidence.runs.iter().map(|run| run.code).collect();
    assert_eq!(codes, [Code::Switched, Code::Original]);
    assert!(judge(World::of_effects(&[Fails])).runs_of(Code::Switched).iter().all(|run| !run.is_alone));

    let mut by_chance = world.with_quirk(0, Quirk::Flaky("FFFPFP"));
    by_chance.mutants[0] = Mutant::with(&[PASSES]);
    let simulator = judge(by_chance);
    assert_eq!(simulator.verdict(0), Verdict::Survived);
    assert!(!simulator.events.contains(&Event::Withdrawn(key(0))), "the trial itself finds out");
}

fn with_server(effects: &[Effect]) -> World {
    let mut world = World::of_programs(&[0]).with_test(0, |test| test.uses_server = true);
    world.mutants = effects.iter().map(|&effect| Mutant::with(&[effect])).collect();
    world
}

#[test]
fn a_server_that_one_mutant_spoils_for_a_while_kills_no_other_mutant() {
    for outage in 1..8 {
        let simulator = judge(with_server(&[SpoilsServer(outage), PASSES, Fails]));
        let verdicts = [0, 1, 2].map(|mutant| simulator.verdict(mutant));
        assert_eq!(verdicts, [Verdict::Survived, Verdict::Survived, killed_by(0)], "outage of {outage} runs");
    }
}

#[test]
fn a_server_that_is_away_during_a_sequence_kills_nothing() {
    let world = World::of_programs(&[0, 1]).with_test(1, |test| test.uses_server = true);
    let world = world.with(Mutant::with(&[Unreached, SpoilsServer(2)]));
    let simulator = judge(world.with(Mutant::with(&[Effect::Leaves(Leftover::ProjectFile, 9)])));
    assert_eq!(simulator.verdict(1), Verdict::Survived);
}

fn time_waited(simulator: &Simulator) -> Duration {
    let waits = simulator.requests.iter().map(|(_, request)| match request {
        Request::Wait(time) => *time,
        _ => Duration::ZERO,
    });
    waits.sum()
}

#[test]
fn a_server_that_stays_broken_ends_the_run_and_the_mutants_before_that_are_named() {
    let mut world = with_server(&[Fails, PASSES, SpoilsServer(usize::MAX), PASSES]);
    world.suite.tests.push(World::of_programs(&[0, 1]).suite.tests[1].clone());
    world.quirks.push(Quirk::Steady);
    world.mutants.insert(3, Mutant::with(&[Unreached, Fails]));
    let mut simulator = Simulator::new(world.with_known_flaky(0), 1, Policy::FirstDetector);
    simulator.start().unwrap();
    let broken = simulator.run_to_end().unwrap_err();
    assert_eq!((broken.test, broken.output.as_str()), (TestIndex(0), "t000 went wrong"));
    assert_eq!(broken.suspects, [key(4), key(2)], "a mutant whose tests share nothing is no suspect");
    assert_eq!([0, 3].map(|mutant| simulator.store.verdict(&key(mutant))), [None, Some(killed_by(1))]);
    assert!((3..4).contains(&time_waited(&simulator).as_secs()));
    assert!(simulator.count(|request| matches!(request, Request::Wait(_))) < 10, "a server is left in peace");
}

#[test]
fn a_test_is_broken_only_after_eight_failures_and_three_seconds() {
    let tries = |milliseconds| {
        let world = World::of_effects(&[Fails]).with(Mutant::with(&[Fails])).with(Mutant::with(&[Fails]));
        let mut simulator =
            Simulator::new(taking(milliseconds, world.with_quirk(0, Quirk::Flaky("F"))), 1, Default::default());
        simulator.start().unwrap();
        assert_eq!(simulator.run_to_end().unwrap_err().suspects, [key(2), key(1)]);
        (run_counts(&simulator).1, time_waited(&simulator))
    };
    assert_eq!(tries(2_000).0, 8);
    let (quick_tries, waited) = tries(1);
    assert!(quick_tries > 100 && (2_500..3_100).contains(&waited.as_millis()), "{quick_tries} in {waited:?}");
}
