//! For any simulated suite, any order in which workers finish, and any interruption, the judge agrees with `cargo test`.

use fitcheck::generate::{choice, from_fn, range};
use fitcheck::stateful::Machine;
use fitcheck::{Runner, Source, any};
use fitcheck_judge::{BuildKind, BuildResult, Overrun, Policy, Request, Route, TestKind, Verdict};
use fitcheck_sandbox::Resource;

use crate::simulator::Simulator;
use crate::world::{Effect, Leftover, MIB, Mutant, Quirk, World, key};

const WORKERS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Expected {
    Detected,
    Undetected,
    Invalid,
}

/// Whether a test goes wrong by itself when the edit is made for real.
fn fails_alone(effect: Effect) -> bool {
    match effect {
        Effect::Fails | Effect::Crashes | Effect::Exceeds(_) | Effect::SlowThenFails(_) | Effect::ReadsSource => true,
        Effect::Overflows(plain_fails) | Effect::SeesMovedLines(plain_fails) => plain_fails,
        _ => false,
    }
}

/// What `cargo test` would do with the plain edit, on a day when no flaky test fails.
fn expected(world: &World, mutant: &Mutant) -> Expected {
    let program = |test: usize| world.suite.tests[test].program;
    let fails_a_later_test = |(test, effect): (usize, &Effect)| match *effect {
        Effect::Leaves(Leftover::Static | Leftover::SharedFile, victim) => {
            victim > test && program(victim) == program(test)
        }
        Effect::Leaves(_, victim) => victim > test,
        _ => false,
    };
    if mutant.build.is_some() {
        Expected::Invalid
    } else if mutant.effects.iter().copied().any(fails_alone)
        || mutant.effects.iter().enumerate().any(fails_a_later_test)
    {
        Expected::Detected
    } else {
        Expected::Undetected
    }
}

fn classify(verdict: &Verdict) -> Expected {
    match verdict {
        Verdict::Killed(_) | Verdict::Timeout(..) => Expected::Detected,
        Verdict::Survived | Verdict::Uncovered => Expected::Undetected,
        _ => Expected::Invalid,
    }
}

/// A suite of up to three programs and a doctest. One test may be flaky, one may need a fresh process, and one may use a
/// server.
fn draw_world(source: &mut Source) -> World {
    let mut programs: Vec<usize> = (0..source.draw(range(1..=7))).map(|_| source.draw(range(0..3))).collect();
    programs.sort();
    let has_doctest = source.draw(any());
    if has_doctest {
        programs.push(3);
    }
    let test_count = programs.len();
    let mut world = World::of_programs(&programs).with_suite(|suite| suite.has_state = true);
    for test in &mut world.suite.tests {
        test.steps = source.draw(choice([100, 0, 3_000, 40_000]));
        if test.program == 3 {
            test.kind = TestKind::Doctest;
        }
    }
    let odd_test = source.draw(range(0..test_count));
    match source.draw(range(0..5)) {
        0 => {}
        1 => world.quirks[odd_test] = Quirk::Flaky(source.draw(choice(["FP", "PPF", "FFP", "PFFF", "HP", "HHP"]))),
        2 => world = world.with_quirk(odd_test, Quirk::Flaky("FFFFFFP")).with_known_flaky(odd_test),
        3 => world.quirks[odd_test] = Quirk::NeedsFreshProcess,
        _ => world.suite.tests[odd_test].uses_server = true,
    }
    for _ in 0..source.draw(range(1..=4)) {
        let mut mutant =
            Mutant::with(&(0..test_count).map(|test| draw_effect(&world, test, source)).collect::<Vec<_>>());
        mutant.neighbourhood = source.draw(range(0..3));
        mutant.has_own_build = source.draw(choice([false, false, true]));
        if mutant.has_own_build && source.draw(choice([false, false, true])) {
            mutant.build = Some(BuildResult::Invalid("no".to_owned()));
        }
        world.mutants.push(mutant);
    }
    world
}

fn draw_effect(world: &World, test: usize, source: &mut Source) -> Effect {
    let mut effects = vec![Effect::Unreached; 12];
    effects.extend([Effect::Passes(None); 8]);
    effects.extend([
        Effect::Fails,
        Effect::Crashes,
        Effect::Exceeds(Resource::Steps),
        Effect::Exceeds(Resource::Clock),
    ]);
    let facts = &world.suite.tests[test];
    if facts.uses_server {
        effects.extend([1, 2, 3, 5].map(Effect::SpoilsServer));
    } else if world.quirks[test] == Quirk::Steady {
        effects.extend([
            Effect::Slow(30_000_000, Overrun::MayEnd),
            Effect::Slow(30_000_000, Overrun::EndsWithin(40_000_000)),
            Effect::SlowThenFails(30_000_000),
            Effect::NeedsMemory(900 * MIB),
            Effect::Overflows(false),
            Effect::Overflows(true),
            Effect::SeesMovedLines(false),
            Effect::SeesMovedLines(true),
            Effect::ReadsSource,
        ]);
    }
    // `cargo test` has no one answer for leftovers in a suite that does not pass reliably as a whole.
    if world.quirks.iter().all(|&quirk| quirk == Quirk::Steady) && test + 1 < world.suite.tests.len() {
        let victim = source.draw(range(test + 1..world.suite.tests.len()));
        let kinds = [Leftover::Static, Leftover::SharedFile, Leftover::ProjectFile, Leftover::TemporaryFile];
        effects.extend(kinds.map(|kind| Effect::Leaves(kind, victim)));
    }
    source.draw(choice(effects))
}

fn machine(world: World, policy: Policy) -> Machine<'static, World, Simulator> {
    let model = world.clone();
    let start = move || {
        let mut simulator = Simulator::new(world.clone(), WORKERS, policy);
        simulator.start().unwrap();
        simulator
    };
    let all_expected = |world: &mut World, ()| world.mutants.iter().map(|mutant| expected(world, mutant)).collect();
    let finish = |simulator: &mut Simulator, ()| -> Vec<Expected> {
        simulator.run_to_end().unwrap();
        (0..simulator.world.mutants.len()).map(|mutant| classify(&simulator.verdict(mutant))).collect()
    };
    Machine::new(move || model.clone(), start)
        .command(
            "a worker finishes some requests",
            |_, source| (source.draw(range(0..WORKERS)), source.draw(range(1..6))),
            |_, _| (),
            |simulator, (worker, requests)| {
                for _ in 0..requests {
                    simulator.step(worker).unwrap();
                }
            },
        )
        .command("the run is killed and resumed", |_, _| (), |_, ()| (), |simulator, ()| simulator.start().unwrap())
        .command("the run finishes", |_, _| (), all_expected, finish)
        .invariant("each complete verdict is that of cargo test", |world, simulator| {
            world.mutants.iter().enumerate().all(|(number, mutant)| {
                !simulator.store.is_complete(&key(number))
                    || classify(&simulator.verdict(number)) == expected(world, mutant)
            })
        })
        .invariant("only the first worker makes own builds", |_, simulator| {
            !simulator.in_progress.iter().skip(1).flatten().any(Request::is_for_own_build)
        })
        .invariant("a build that runs its mutant has the machine to itself", |_, simulator| {
            let requests: Vec<&Request> = simulator.in_progress.iter().flatten().collect();
            requests.len() == 1
                || !requests.iter().any(|request| matches!(request, Request::Build(_, BuildKind::Confined)))
        })
        .invariant("mutants take turns on a server", |_, simulator| {
            let uses_outside = |request: &&Request| match request {
                Request::Run(run) => run.mutant.as_ref().is_some_and(|mutant| {
                    let assignment = &simulator.assignments[simulator.number_of(mutant)];
                    matches!(&assignment.route, Route::Switch(switch) if switch.uses_outside)
                }),
                _ => false,
            };
            simulator.in_progress.iter().flatten().filter(uses_outside).count() <= 1
        })
}

fn check_machine(policy: Policy) {
    let steps = machine(World::of_programs(&[]), policy);
    Runner::new().seed(1).cases(400).for_all((from_fn(draw_world), steps.steps()), |(world, steps)| {
        machine(world, policy).run(steps);
    });
}

#[test]
fn a_usual_run_agrees_with_cargo_test() {
    check_machine(Policy::FirstDetector);
}

#[test]
fn an_audit_agrees_with_cargo_test() {
    check_machine(Policy::AllDetectors);
}

#[test]
fn the_number_of_workers_changes_no_verdict() {
    Runner::new().seed(2).cases(1500).for_all(from_fn(draw_world), |world| {
        let [alone, together] =
            [1, WORKERS].map(|workers| Simulator::new(world.clone(), workers, Policy::FirstDetector).finished());
        let is_steady = world.quirks.iter().all(|&quirk| quirk == Quirk::Steady);
        for (number, mutant) in world.mutants.iter().enumerate() {
            assert_eq!(classify(&alone.verdict(number)), expected(&world, mutant));
            assert_eq!(classify(&together.verdict(number)), expected(&world, mutant));
            if is_steady && !world.suite.tests.iter().any(|test| test.uses_server) {
                assert_eq!(alone.verdict(number), together.verdict(number));
            }
        }
    });
}

#[test]
fn an_audit_finds_every_test_that_fails_by_itself() {
    Runner::new().seed(3).cases(1500).for_all(from_fn(draw_world), |world| {
        let simulator = Simulator::new(world.clone(), 2, Policy::AllDetectors).finished();
        for (number, mutant) in world.mutants.iter().enumerate().filter(|(_, mutant)| mutant.build.is_none()) {
            let detectors: Vec<usize> = simulator.judgement(number).detectors.iter().map(|test| test.0).collect();
            for (test, &effect) in mutant.effects.iter().enumerate() {
                // An overflow is looked into only while the mutant is undetected.
                if fails_alone(effect) && !matches!(effect, Effect::Overflows(_)) {
                    assert!(detectors.contains(&test), "mutant {number} lacks test {test}");
                }
            }
        }
    });
}
