//! Which tests run, in which order, and how they share processes.

use std::time::Duration;

use fitcheck_judge::{Code, Event, Overrun, Request, RunKind, TestFacts, TestIndex, TestKind, Verdict};
use fitcheck_sandbox::Resource;

use crate::simulator::{Simulator, audit, judge, killed_by};
use crate::world::Effect::{self, Crashes, Exceeds, Fails, Leaves, Unreached};
use crate::world::{Leftover, Mutant, Quirk, World, key};

const PASSES: Effect = Effect::Passes(None);

fn batches(world: World) -> Vec<Vec<usize>> {
    judge(world).batches_of(Code::Switched)
}

fn sequences(simulator: &Simulator) -> Vec<(Code, Vec<usize>)> {
    let sequences = simulator.requests.iter().filter_map(|(_, request)| match request {
        Request::RunInSequence(runs) => {
            Some((runs[0].code, runs.iter().map(|run| simulator.world.suite[run.tests[0]].program).collect()))
        }
        _ => None,
    });
    sequences.collect()
}

#[test]
fn only_the_tests_that_reach_a_mutant_run() {
    let simulator = judge(World::of_effects(&[Unreached, PASSES, Unreached]).with(Mutant::default()));
    assert_eq!(simulator.batches_of(Code::Switched), [[1]]);
    assert_eq!([simulator.verdict(0), simulator.verdict(1)], [Verdict::Survived, Verdict::Uncovered]);
    assert_eq!(simulator.requests.len(), 1);
}

#[test]
fn the_first_confirmed_failure_ends_a_trial_but_not_an_audit() {
    let world = World::of_effects(&[PASSES, Fails, Fails, PASSES]);
    let usual = judge(world.clone());
    assert_eq!(usual.batches_of(Code::Switched), [vec![0, 1, 2, 3], vec![1]]);
    assert_eq!((usual.verdict(0), &usual.judgement(0).detectors), (killed_by(1), &vec![TestIndex(1)]));
    let audited = audit(world);
    assert_eq!(audited.batches_of(Code::Switched), [vec![0, 1, 2, 3], vec![1]], "the second failure needs no run");
    assert_eq!(
        (audited.verdict(0), &audited.judgement(0).detectors),
        (killed_by(1), &vec![TestIndex(1), TestIndex(2)])
    );
}

#[test]
fn an_audit_runs_a_later_failure_alone_where_tests_can_affect_each_other() {
    let world = World::of_effects(&[Fails, Fails]).with_suite(|suite| suite.stateful_programs = [0].into());
    assert_eq!(audit(world).batches_of(Code::Switched), [vec![0, 1], vec![0], vec![1]]);
}

#[test]
fn the_tests_after_a_crash_still_run_in_an_audit() {
    let simulator = audit(World::of_effects(&[Fails, Crashes, PASSES, Fails]));
    assert_eq!(simulator.batches_of(Code::Switched), [vec![0, 1, 2, 3], vec![0], vec![1], vec![2, 3]]);
    assert_eq!(simulator.judgement(0).detectors, [0, 1, 3].map(TestIndex));
}

#[test]
fn batches_start_small_and_grow_up_to_a_bound() {
    let sizes = |tests: usize, steps: u64| -> Vec<usize> {
        let mut world = World::of_effects(&vec![PASSES; tests]);
        for test in &mut world.suite.tests {
            test.steps = steps;
        }
        batches(world).iter().map(Vec::len).collect()
    };
    let quick = sizes(900, 0);
    assert!((2..10).contains(&quick[0]) && quick[1] >= 3 * quick[0] && quick[2] >= 3 * quick[1], "{quick:?}");
    assert!(quick.len() < 10 && quick.iter().all(|&size| size <= 257), "{quick:?}");
    let slow = sizes(60, 200_000);
    assert_eq!((slow[0], slow.iter().max()), (1, Some(&5)), "a batch takes about a million steps: {slow:?}");
}

#[test]
fn a_batch_fits_the_command_line() {
    let with_room =
        |bytes| batches(World::of_effects(&[PASSES; 3]).with_suite(|suite| suite.longest_command_bytes = bytes));
    // Each name has four letters and a separator.
    assert_eq!(with_room(10), [vec![0, 1], vec![2]]);
    assert_eq!(with_room(9), [[0], [1], [2]]);
}

#[test]
fn some_tests_need_a_process_of_their_own() {
    let changes: [fn(&mut TestFacts); 5] = [
        |test| test.uses_shared = true,
        |test| test.uses_server = true,
        |test| test.needs_deep_stack = true,
        |test| test.has_own_seed = true,
        |test| test.program = 1,
    ];
    for change in changes {
        assert_eq!(batches(World::of_effects(&[PASSES; 3]).with_test(1, change)), [vec![0, 2], vec![1]]);
        assert_eq!(batches(World::of_effects(&[PASSES; 3]).with_test(0, change)), [vec![0], vec![1, 2]]);
    }
    let isolated = World::of_effects(&[PASSES; 2]).with_suite(|suite| suite.isolated_programs = [0].into());
    assert_eq!(batches(isolated), [[0], [1]]);
}

#[test]
fn cheap_tests_run_first_and_a_batch_is_in_the_order_of_names() {
    let world =
        World::of_effects(&[PASSES; 3]).with_test(0, |test| test.steps = 90_000).with_test(1, |test| test.steps = 200);
    assert_eq!(batches(world), [vec![1, 2], vec![0]]);
}

#[test]
fn time_changes_the_order_only_for_a_slow_test_with_few_steps() {
    let first_test = |milliseconds: u64, steps: u64, rival_steps: u64| {
        let world =
            World::of_programs(&[0, 1]).with(Mutant::with(&[PASSES; 2])).with_test(1, |test| test.steps = rival_steps);
        let sleepy =
            |test: &mut TestFacts| (test.usage.wall, test.steps) = (Duration::from_millis(milliseconds), steps);
        batches(world.with_test(0, sleepy))[0][0]
    };
    assert_eq!(first_test(60, 100, 200), 0, "a short time is noise");
    assert_eq!(first_test(70, 100, 500_000), 1);
    assert_eq!(first_test(250, 100, 700_000), 0, "similar times count alike");
    assert_eq!(first_test(300, 100, 700_000), 1);
    assert_eq!(first_test(70, 100_000, 200_000), 0, "the steps explain the time");
}

#[test]
fn a_test_that_killed_a_neighbour_runs_sooner_unless_it_is_far_slower() {
    let first_batch_of_second_mutant = |neighbourhood: usize, steps: u64| {
        let world = World::of_programs(&[0, 1]).with_test(1, |test| test.steps = steps);
        let world =
            world.with(Mutant::with(&[Unreached, Fails])).with(Mutant { neighbourhood, ..Mutant::with(&[PASSES; 2]) });
        let simulator = judge(world);
        let runs = simulator.runs_of(Code::Switched);
        runs.iter().find(|run| run.mutant == Some(key(1))).unwrap().tests[0].0
    };
    assert_eq!(first_batch_of_second_mutant(0, 50_000), 1);
    assert_eq!(first_batch_of_second_mutant(0, 200_000), 0);
    assert_eq!(first_batch_of_second_mutant(1, 50_000), 0, "another neighbourhood learns nothing");
}

#[test]
fn the_killer_from_before_a_change_runs_first_and_alone() {
    let mut simulator = judge(World::of_effects(&[PASSES, PASSES, Fails]));
    simulator.store.forget_all();
    assert_eq!(simulator.finished().batches_of(Code::Switched), [[2], [2]]);

    let mut simulator = judge(World::of_effects(&[PASSES, PASSES, Fails]));
    simulator.store.forget_all();
    simulator.world.mutants[0].effects[2] = PASSES;
    assert_eq!(simulator.finished().batches_of(Code::Switched), [vec![2], vec![0, 1]]);
}

/// Three slow tests and a quick one, and their whole program as test 4.
fn with_whole_program(effects: &[Effect]) -> World {
    let mut world = World::of_effects(&[effects, &[PASSES]].concat());
    for slow in 1..4 {
        world.suite.tests[slow].steps = 2_000_000;
    }
    world.with_test(4, |test| (test.kind, test.steps) = (TestKind::WholeProgram, 9_000_000))
}

#[test]
fn a_whole_program_stands_in_for_most_of_its_slow_tests_except_in_an_audit() {
    assert_eq!(batches(with_whole_program(&[PASSES; 4])), [[0], [1], [4]]);
    assert_eq!(audit(with_whole_program(&[PASSES; 4])).batches_of(Code::Switched), [[0], [1], [2], [3], [4]]);
}

#[test]
fn a_failure_of_a_whole_program_is_put_down_to_the_test_that_failed_in_it() {
    let simulator = judge(with_whole_program(&[PASSES, PASSES, PASSES, Fails]));
    assert_eq!(
        (simulator.verdict(0), simulator.batches_of(Code::Switched)),
        (killed_by(3), [0, 1, 4, 3].map(|test| vec![test]).into())
    );
    let hang = judge(with_whole_program(&[PASSES, PASSES, PASSES, Exceeds(Resource::Steps)]));
    assert_eq!(hang.verdict(0), Verdict::Timeout(TestIndex(3), Resource::Steps));
    assert_eq!(hang.runs_of(Code::Switched)[2].kind, RunKind::Screening, "several tests may vary together");
    let audited = audit(with_whole_program(&[PASSES, PASSES, PASSES, Fails]));
    assert_eq!(audited.judgement(0).detectors, [TestIndex(3), TestIndex(4)]);
}

#[test]
fn a_whole_program_is_the_killer_if_none_of_its_tests_fails_alone() {
    let simulator = judge(with_whole_program(&[PASSES, PASSES, Leaves(Leftover::Static, 3), Unreached]));
    assert_eq!(simulator.verdict(0), killed_by(4));
    let harmless = judge(with_whole_program(&[Leaves(Leftover::Static, 9), PASSES, PASSES, PASSES]));
    assert_eq!((harmless.verdict(0), sequences(&harmless)), (Verdict::Survived, vec![]), "the program has run whole");
}

#[test]
fn a_test_that_fails_only_after_another_kills_together_with_it() {
    let simulator = judge(World::of_effects(&[Leaves(Leftover::Static, 1), PASSES]));
    assert_eq!((simulator.verdict(0), sequences(&simulator)), (killed_by(1), vec![]));
    assert!(simulator.batches_of(Code::Switched).ends_with(&[vec![0, 1], vec![0, 1]]));
    assert!(simulator.batches_of(Code::Original).contains(&vec![0, 1]));
}

#[test]
fn in_an_audit_a_test_is_not_blamed_for_a_process_that_an_earlier_test_fails() {
    let world = World::of_effects(&[Fails, Leaves(Leftover::Static, 2), PASSES]);
    let simulator = audit(world.with_suite(|suite| suite.stateful_programs = [0].into()));
    assert_eq!(simulator.judgement(0).detectors, [TestIndex(0)]);
}

#[test]
fn tests_that_fail_together_without_any_mutant_get_a_process_each_and_kill_nothing() {
    let world = World::of_effects(&[PASSES; 3]).with_quirk(1, Quirk::NeedsFreshProcess);
    let simulator = judge(world.with(Mutant::with(&[Leaves(Leftover::Static, 9), PASSES, PASSES])));
    assert_eq!([simulator.verdict(0), simulator.verdict(1)], [Verdict::Survived, Verdict::Survived]);
    assert!(simulator.batches_of(Code::Switched).ends_with(&[vec![2], vec![0], vec![1], vec![2]]));
    assert!(sequences(&simulator).is_empty());
    assert_eq!(simulator.events.iter().filter(|event| **event == Event::Isolated { program: 0 }).count(), 1);
}

#[test]
fn files_that_a_mutant_leaves_meet_the_later_programs() {
    for leftover in [Leftover::ProjectFile, Leftover::TemporaryFile] {
        let simulator =
            judge(World::of_programs(&[0, 1, 2, 2, 3]).with(Mutant::with(&[Unreached, Leaves(leftover, 3)])));
        assert_eq!(simulator.verdict(0), killed_by(3));
        let mutated = (Code::Switched, vec![1, 2, 3]);
        assert_eq!(sequences(&simulator), [mutated.clone(), mutated, (Code::Original, vec![1, 2])]);
    }
}

#[test]
fn no_sequence_runs_where_nothing_could_find_a_leftover() {
    let leaves_file = Mutant::with(&[Leaves(Leftover::ProjectFile, 1)]);
    let worlds = [
        World::of_programs(&[0]).with(leaves_file.clone()),
        World::of_programs(&[0, 1]).with(leaves_file).with_suite(|suite| suite.uses_nextest = true),
        World::of_programs(&[0, 1]).with(Mutant::with(&[Leaves(Leftover::Static, 1)])),
        World::of_programs(&[0, 1]).with(Mutant::with(&[PASSES])).with_test(0, |test| test.left_temporaries = 2),
        World::of_programs(&[0, 0]).with(Mutant::with(&[PASSES])).with_suite(|suite| suite.has_state = true),
        World::of_programs(&[0, 0]).with(Mutant::own(&[PASSES])),
    ];
    for (number, world) in worlds.into_iter().enumerate() {
        assert!(sequences(&judge(world)).is_empty(), "world {number}");
    }
}

#[test]
fn a_sequence_kills_nothing_if_it_also_fails_without_the_mutant() {
    let writer = World::of_programs(&[0, 1, 1]).with(Mutant::with(&[Leaves(Leftover::ProjectFile, 9)]));
    assert_eq!(judge(writer.clone().with_quirk(2, Quirk::NeedsFreshProcess)).verdict(0), Verdict::Survived);
    let flaky = writer.with_quirk(2, Quirk::Flaky("FFFFFP")).with_known_flaky(2);
    assert_eq!(judge(flaky).verdict(0), Verdict::Survived);
}

#[test]
fn a_test_that_reads_the_source_runs_against_the_edited_file() {
    let simulator = judge(World::of_effects(&[PASSES, Effect::ReadsSource]));
    assert_eq!(simulator.verdict(0), killed_by(1));
    let shown: Vec<bool> = simulator.runs_of(Code::Switched).iter().map(|run| run.shows_edit).collect();
    assert_eq!(shown, [false, true, true]);
    assert_eq!(batches(World::of_effects(&[Fails, Effect::ReadsSource])), [[0], [0]]);
}

#[test]
fn a_test_that_may_compile_the_source_covers_every_mutant_in_it() {
    for (may_build_source, verdict) in [(true, Verdict::Survived), (false, Verdict::Uncovered)] {
        let world = World::of_effects(&[Unreached]).with_test(0, |test| test.may_build_source = may_build_source);
        let mut simulator = Simulator::new(world, 1, Default::default());
        simulator.assignments[0].readers = [TestIndex(0)].into();
        assert_eq!(simulator.finished().verdict(0), verdict);
    }
}

#[test]
fn a_test_that_only_comes_to_the_switch_runs_but_does_not_cover_the_mutant() {
    let simulator = judge(World::of_effects(&[Effect::PassesNearby]));
    assert_eq!((simulator.verdict(0), simulator.batches_of(Code::Switched)), (Verdict::Uncovered, vec![vec![0]]));
}

#[test]
fn where_writes_are_hidden_the_first_trial_that_finds_some_is_done_again() {
    let mut world =
        World::of_effects(&[PASSES]).with(Mutant::with(&[PASSES])).with_suite(|suite| suite.hides_writes = true);
    let looks = |simulator: &Simulator| simulator.count(|request| matches!(request, Request::FindUnseenWrites));
    let clean = judge(world.clone());
    assert_eq!((clean.runs_of(Code::Switched).len(), looks(&clean)), (2, 2));
    world.has_unseen_writer = true;
    let written = judge(world);
    assert_eq!((written.runs_of(Code::Switched).len(), looks(&written)), (3, 1));
}

#[test]
fn slow_tests_in_a_sequence_are_neither_a_timeout_nor_hide_a_later_failure() {
    let slow = Effect::Slow(180_000_000, Overrun::MayEnd);
    let verdict = |victim| {
        let effects = [Leaves(Leftover::ProjectFile, victim), slow, slow, slow, slow, slow];
        judge(World::of_programs(&[0, 1, 1, 1, 1, 1, 1]).with(Mutant::with(&effects))).verdict(0)
    };
    assert_eq!([verdict(6), verdict(9)], [killed_by(6), Verdict::Survived]);
}

#[test]
fn whatever_a_mutant_leaves_meets_the_later_tests_of_its_program_that_never_reach_it() {
    for leftover in [Leftover::Static, Leftover::SharedFile, Leftover::ProjectFile, Leftover::TemporaryFile] {
        assert_eq!(
            judge(World::of_effects(&[Leaves(leftover, 1), Unreached])).verdict(0),
            killed_by(1),
            "{leftover:?}"
        );
    }
    let in_own_build = World::of_programs(&[0, 0]).with(Mutant::own(&[Leaves(Leftover::Static, 1)]));
    let apart = in_own_build.with_test(1, |test| test.has_own_seed = true).with_suite(|suite| suite.has_state = true);
    assert_eq!(judge(apart).verdict(0), killed_by(1));
}

#[test]
fn state_counts_even_if_its_batch_was_stopped_for_a_slow_test() {
    let effects = [Leaves(Leftover::Static, 2), Effect::Slow(30_000_000, Overrun::MayEnd), Unreached];
    assert_eq!(judge(World::of_effects(&effects)).verdict(0), killed_by(2));
}

#[test]
fn a_sequence_starts_at_the_first_program_that_left_files() {
    let effects = [Leaves(Leftover::ProjectFile, 1), Unreached, Leaves(Leftover::ProjectFile, 9)];
    assert_eq!(judge(World::of_programs(&[0, 1, 2]).with(Mutant::with(&effects))).verdict(0), killed_by(1));
}

#[test]
fn a_chance_failure_without_the_mutant_does_not_undo_a_sequences_kill() {
    let world = World::of_programs(&[0, 1, 1]).with(Mutant::with(&[Leaves(Leftover::ProjectFile, 2)]));
    // The twenty sequences with the mutant use up the passes, and the first one without the mutant meets the failure.
    let simulator = judge(world.with_quirk(1, Quirk::Flaky("PPPPPPPPPPPPPPPPPPPPF")).with_known_flaky(1));
    assert_eq!(simulator.verdict(0), killed_by(2));
}

#[test]
fn an_audit_blames_a_test_that_fails_only_after_others_which_pass() {
    let simulator = audit(World::of_effects(&[Leaves(Leftover::Static, 1), PASSES]));
    assert_eq!((simulator.verdict(0), sequences(&simulator)), (killed_by(1), vec![]));
}
