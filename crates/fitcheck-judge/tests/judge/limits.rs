//! The limits that `docs/verdicts.md` promises, and the second chance for a mutant that is only slow.

use std::time::Duration;

use fitcheck_judge::{Code, Overrun, PassedLimit, Policy, RunKind, TestFacts, TestIndex, TestRun, Verdict};
use fitcheck_sandbox::{Resource, ResourceUse};

use crate::simulator::{MACHINE_MEMORY, Simulator, judge, killed_by};
use crate::world::Effect::{self, Exceeds, NeedsMemory, Slow, SlowThenFails};
use crate::world::{MIB, World};

const SECOND: Duration = Duration::from_secs(1);

fn timeout(resource: Resource) -> Verdict {
    Verdict::Timeout(TestIndex(0), resource)
}

fn heavy(test: &mut TestFacts) {
    test.steps = 1_000;
    test.usage = ResourceUse {
        cpu: SECOND / 100,
        wall: SECOND / 20,
        memory_bytes: 10 * MIB,
        written_bytes: 3 * MIB,
        ..ResourceUse::default()
    };
}

/// The limits on steps, CPU time, waiting, memory and writes. Times are in milliseconds, and sizes in MiB.
fn limits_of(run: &TestRun) -> [u64; 5] {
    let limits = run.limits;
    [
        run.step_limit,
        limits.cpu.as_millis() as u64,
        limits.idle.as_millis() as u64,
        limits.memory_bytes / MIB,
        limits.written_bytes / MIB,
    ]
}

#[test]
fn the_final_limits_are_twenty_times_the_usual_use_plus_a_floor_times_the_users_factor() {
    for factor in [1u32, 3] {
        let mut simulator =
            Simulator::new(World::of_effects(&[Effect::Fails]).with_test(0, heavy), 1, Policy::FirstDetector);
        simulator.limit_factor = f64::from(factor);
        let expected = [2_020_000, 5_200, 6_000, 1024 + 200, 1024 + 60].map(|limit| limit * u64::from(factor));
        assert_eq!(limits_of(simulator.finished().runs_of(Code::Switched)[1]), expected);
    }
}

#[test]
fn a_factor_below_one_lowers_the_limits_but_not_below_three_times_the_usual_use() {
    let final_limits = |factor| {
        let mut simulator =
            Simulator::new(World::of_effects(&[Effect::Fails]).with_test(0, heavy), 1, Policy::FirstDetector);
        simulator.limit_factor = factor;
        limits_of(simulator.finished().runs_of(Code::Switched)[1])
    };
    assert_eq!(final_limits(0.5), [1_010_000, 2_600, 3_000, 612, 542]);
    assert_eq!(final_limits(0.001), [23_000, 280, 400, 158, 137]);
}

#[test]
fn a_test_that_has_passed_after_a_standstill_is_never_stopped_for_one() {
    for stood_still in [false, true] {
        let simulator =
            judge(World::of_effects(&[Effect::Fails]).with_test(0, |test| test.usage.stood_still = stood_still));
        assert!(simulator.runs_of(Code::Switched).iter().all(|run| run.limits.stops_at_standstill != stood_still));
    }
}

#[test]
fn a_batch_has_limits_above_its_usual_use_and_far_below_the_final_ones() {
    let first_limits = |tests: usize| {
        let mut world = World::of_effects(&vec![Effect::Passes(None); tests]);
        for test in &mut world.suite.tests {
            heavy(test);
            test.steps = 100;
        }
        limits_of(judge(world).runs_of(Code::Switched)[0])
    };
    let [two, three] = [2, 3].map(first_limits);
    let usual_use = [200, 20, 100, 10, 6];
    let final_floors = [2_000_000, 5_000, 5_000, 1024, 1024];
    for resource in 0..5 {
        assert!((2 * usual_use[resource]..final_floors[resource] / 4).contains(&two[resource]), "{two:?}");
        // Tests run one after another, so only their memory does not add up.
        assert_eq!(three[resource] > two[resource], resource != 3, "{two:?} and {three:?}");
    }
}

#[test]
fn a_long_test_gets_five_times_its_steps_and_a_test_that_varies_gets_more() {
    let step_limit = |steps, varies| {
        let world =
            World::of_effects(&[Effect::Fails]).with_test(0, |test| (test.steps, test.varies) = (steps, varies));
        judge(world).runs_of(Code::Switched)[1].step_limit
    };
    assert_eq!([step_limit(10_000_000, false), step_limit(1_000, true)], [70_000_000, 2_080_000]);
}

#[test]
fn memory_is_held_to_half_of_the_machines_unless_the_test_itself_needs_more() {
    let memory_limit = |bytes| {
        let world = World::of_effects(&[Effect::Fails]).with_test(0, |test| test.usage.memory_bytes = bytes);
        let simulator = judge(world.with_test(0, |test| test.uses_shared = true));
        simulator.runs_of(Code::Switched)[1].limits.memory_bytes
    };
    assert_eq!([memory_limit(1024 * MIB), memory_limit(5 * 1024 * MIB)], [MACHINE_MEMORY / 2, 10 * 1024 * MIB]);
}

#[test]
fn a_mutant_that_needs_more_than_its_share_of_memory_runs_alone() {
    let with_workers = |workers, bytes| {
        Simulator::new(World::of_effects(&[NeedsMemory(bytes)]), workers, Policy::FirstDetector).finished()
    };
    let alone = |simulator: &Simulator| -> Vec<bool> {
        simulator.runs_of(Code::Switched).iter().map(|run| run.is_alone).collect()
    };
    for workers in [1, 16, 128] {
        let simulator = with_workers(workers, 900 * MIB);
        assert_eq!(simulator.verdict(0), Verdict::Survived);
        assert_eq!(alone(&simulator), if workers == 1 { vec![false; 2] } else { vec![false, false, true] });
        let beside_others = simulator.runs_of(Code::Switched).into_iter().filter(|run| !run.is_alone);
        assert!(beside_others.into_iter().all(|run| run.limits.memory_bytes <= MACHINE_MEMORY / 2 / workers as u64));
        assert_eq!(with_workers(workers, 2000 * MIB).verdict(0), timeout(Resource::Memory));
    }
    assert_eq!(alone(&with_workers(16, 400 * MIB)), [false; 2]);
}

#[test]
fn a_single_test_that_spins_is_a_timeout_after_one_run() {
    let simulator = judge(World::of_effects(&[Exceeds(Resource::Steps)]));
    let kinds: Vec<RunKind> = simulator.runs_of(Code::Switched).iter().map(|run| run.kind).collect();
    assert_eq!((simulator.verdict(0), kinds), (timeout(Resource::Steps), vec![RunKind::Single]));
}

#[test]
fn any_other_limit_must_be_passed_once_more_at_its_final_value_and_is_kept_as_evidence() {
    let cases = [
        (Resource::Cpu, Some((5_200, 10))),
        (Resource::Clock, Some((6_000, 50))),
        (Resource::Memory, Some((1224 * MIB, 10 * MIB))),
        (Resource::Disk, Some((1084 * MIB, 3 * MIB))),
        (Resource::Processes, None),
    ];
    for (resource, amounts) in cases {
        let simulator = judge(World::of_effects(&[Exceeds(resource)]).with_test(0, heavy));
        assert_eq!((simulator.verdict(0), simulator.runs_of(Code::Switched).len()), (timeout(resource), 2));
        let expected = amounts.map(|(limit, unmutated)| PassedLimit { resource, limit, unmutated });
        assert_eq!(simulator.judgement(0).evidence.limit, expected);
    }
    let spinning = judge(World::of_effects(&[Exceeds(Resource::Steps)]).with_test(0, heavy));
    let expected = PassedLimit { resource: Resource::Steps, limit: 2_020_000, unmutated: 1_000 };
    assert_eq!(spinning.judgement(0).evidence.limit, Some(expected));
}

#[test]
fn a_mutant_that_is_out_of_steps_runs_on_only_if_it_may_end() {
    let cases = [
        (Slow(50_000_000, Overrun::MayEnd), Verdict::Survived, 2),
        (SlowThenFails(50_000_000), killed_by(0), 4),
        (Slow(50_000_000, Overrun::EndsWithin(60_000_000)), Verdict::Survived, 2),
        (Slow(50_000_000, Overrun::EndsWithin(40_000_000)), timeout(Resource::Steps), 2),
        (Slow(50_000_000, Overrun::EndsWithin(2_002_000)), timeout(Resource::Steps), 1),
        (Slow(50_000_000, Overrun::Endless), timeout(Resource::Steps), 1),
        (Slow(500_000_000, Overrun::MayEnd), timeout(Resource::Steps), 2),
    ];
    for (effect, verdict, runs) in cases {
        let simulator = judge(World::of_effects(&[effect]));
        assert_eq!((simulator.verdict(0), simulator.runs_of(Code::Switched).len()), (verdict, runs), "{effect:?}");
    }
}

#[test]
fn a_loop_with_no_end_in_sight_may_poll_for_three_times_as_long_as_its_test_usually_takes() {
    for (usual_seconds, verdict) in [(1, Verdict::Survived), (0, timeout(Resource::Steps))] {
        let world = World::of_effects(&[Slow(50_000_000, Overrun::Endless)]);
        let simulator = judge(world.with_test(0, |test| test.usage.wall = usual_seconds * SECOND));
        assert_eq!(simulator.verdict(0), verdict);
    }
}

#[test]
fn a_second_chance_lasts_two_seconds_beyond_twice_the_usual_time() {
    let mut simulator = Simulator::new(
        World::of_effects(&[Slow(50_000_000, Overrun::MayEnd)]).with_test(0, heavy),
        1,
        Policy::FirstDetector,
    );
    simulator.limit_factor = 2.0;
    assert_eq!(simulator.finished().runs_of(Code::Switched)[1].limits.cpu, Duration::from_millis(4_200));
}

#[test]
fn a_run_that_has_already_had_that_much_time_gets_no_second_chance() {
    let world = World::of_effects(&[Slow(u64::MAX / 2, Overrun::MayEnd)]).with_test(0, |test| test.steps = 60_000_000);
    let simulator = judge(world);
    assert_eq!(simulator.verdict(0), timeout(Resource::Steps));
    assert!(simulator.runs_of(Code::Switched).iter().all(|run| run.step_limit < u64::MAX));
}

#[test]
fn a_batch_gets_no_second_chance_but_its_slow_test_does() {
    let simulator = judge(World::of_effects(&[Slow(50_000_000, Overrun::MayEnd), Effect::Passes(None)]));
    assert_eq!(simulator.verdict(0), Verdict::Survived);
    assert_eq!(simulator.batches_of(Code::Switched).iter().filter(|batch| batch.len() == 2).count(), 1);
    assert_eq!(simulator.batches_of(Code::Switched).last().unwrap(), &[1]);
}
