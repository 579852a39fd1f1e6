//! What is judged again after the project has changed, and what is not.

use fitcheck_judge::{Code, Explaining, Explanation, InputId, Needs, Policy, TestIndex, Verdict, Witness};

use crate::simulator::{Simulator, audit, judge, killed_by};
use crate::world::Effect::{self, Fails, Leaves, Unreached};
use crate::world::{Leftover, Mutant, World, input_of_detour, input_of_mutant, input_of_test, key};

const PASSES: Effect = Effect::Passes(Some(true));

/// One program, and a mutant for each list of effects.
fn world<const TESTS: usize>(mutants: &[[Effect; TESTS]]) -> World {
    let mut world = World::of_programs(&[0; TESTS]);
    world.mutants.extend(mutants.iter().map(|effects| Mutant::with(effects)));
    world
}

/// Does the next run, in a world in which these inputs have changed.
fn after(change: &[InputId], earlier: Simulator, world: World) -> Simulator {
    let mut store = earlier.store;
    store.set_aside_all();
    assert!((0..world.mutants.len()).all(|mutant| store.verdict(&key(mutant)).is_none()));
    store.forget_dependents(&change.iter().copied().chain([InputId::WHOLE_SOURCE]).collect());
    let mut next = Simulator::new(world, 1, Policy::FirstDetector);
    next.store = store;
    next.finished()
}

fn judged_again(simulator: &Simulator) -> Vec<usize> {
    let has_run = |mutant: &usize| {
        let runs = [Code::Switched, Code::OwnBuild].into_iter().flat_map(|code| simulator.runs_of(code));
        runs.into_iter().any(|run| run.mutant == Some(key(*mutant)))
    };
    (0..simulator.world.mutants.len()).filter(has_run).collect()
}

#[test]
fn a_kill_rests_only_on_its_killer_and_a_survivor_on_all_its_tests() {
    let mutants = [[PASSES, Fails], [PASSES, PASSES], [PASSES, Unreached], [Unreached; 2]];
    let again = |input| judged_again(&after(&[input], judge(world(&mutants)), world(&mutants)));
    assert_eq!([again(input_of_test(0)), again(input_of_detour(0))], [[1, 2]; 2]);
    assert_eq!([again(input_of_test(1)), again(input_of_detour(1))], [[0, 1]; 2]);
    assert_eq!([again(input_of_mutant(0)), again(input_of_mutant(2))], [[0], [2]]);
    assert_eq!(again(InputId::ALL_TESTS), [0; 0]);
}

#[test]
fn a_survivor_repeats_only_the_runs_that_a_change_concerns() {
    let with = |first| World::of_programs(&[0, 1]).with(Mutant::with(&[first, Effect::Passes(Some(false))]));
    for change in [input_of_test(0), input_of_detour(0)] {
        let second = after(&[change], judge(with(PASSES)), with(Effect::Passes(Some(false))));
        assert_eq!(second.batches_of(Code::Switched), [[0]]);
        assert_eq!(second.judgement(0).changes_value, Some(false));
        // The run that was kept still counts as a part of the basis.
        assert_eq!(after(&[input_of_detour(1)], second, with(PASSES)).batches_of(Code::Switched), [[1]]);
        assert_eq!(after(&[change], judge(with(PASSES)), with(Fails)).verdict(0), killed_by(0));
    }
    let no_longer_reached = after(&[input_of_test(0)], judge(world(&[[PASSES]])), world(&[[Unreached]]));
    assert_eq!(no_longer_reached.verdict(0), Verdict::Uncovered);
}

#[test]
fn the_cause_of_each_forgotten_verdict_is_named() {
    let mut store = judge(world(&[[Fails], [PASSES], [Unreached]])).store;
    assert!(store.inputs_in_use().is_superset(&[input_of_test(0), input_of_detour(0), input_of_mutant(2)].into()));
    let causes = store.forget_dependents(&[input_of_test(0), input_of_mutant(1)].into());
    assert_eq!(causes, [(key(0), input_of_test(0)), (key(1), input_of_mutant(1))]);
    assert_eq!(store.inputs_in_use(), [input_of_mutant(2)].into());
    assert_eq!(store.likely_detectors(), [(key(0), TestIndex(0))].into());
}

#[test]
fn a_new_test_meets_only_the_undetected_mutants_that_it_reaches_and_they_meet_only_it() {
    let before = [[Fails], [PASSES], [PASSES], [Unreached], [PASSES]];
    let now = [
        [Fails, Fails],
        [PASSES, Fails],
        [PASSES, Effect::Passes(Some(false))],
        [Unreached, PASSES],
        [PASSES, Unreached],
    ];
    let second = after(&[InputId::ALL_TESTS], judge(world(&before)), world(&now));
    assert_eq!(judged_again(&second), [1, 2, 3]);
    assert!(second.batches_of(Code::Switched).iter().all(|batch| batch == &[1]));
    assert_eq!(
        [0, 1, 2, 3].map(|mutant| second.verdict(mutant)),
        [killed_by(0), killed_by(1), Verdict::Survived, Verdict::Survived]
    );
    assert_eq!([0, 2].map(|mutant| second.judgement(mutant).reached_by.len()), [2, 2]);
    assert_eq!([2, 3].map(|mutant| second.judgement(mutant).changes_value), [Some(true); 2]);
    // The survivor still rests on its first run, and the new kill does not.
    assert_eq!(judged_again(&after(&[input_of_detour(0)], second, world(&now))), [0, 2, 4]);
}

#[test]
fn a_mutant_that_leaves_state_meets_a_new_test_that_never_reaches_it() {
    let leaves = Leaves(Leftover::Static, 1);
    let second = after(&[InputId::ALL_TESTS], judge(world(&[[leaves]])), world(&[[leaves, Unreached]]));
    assert_eq!(second.verdict(0), killed_by(1));
    assert_eq!(judged_again(&after(&[InputId::ALL_TESTS], second, world(&[[leaves, Unreached]]))), [0]);
}

#[test]
fn an_audit_asks_a_new_test_about_the_detected_mutants_that_it_reaches() {
    let now = [[Fails, Fails], [Fails, Unreached]];
    let second = after(&[InputId::ALL_TESTS], audit(world(&[[Fails], [Fails]])), world(&now));
    assert_eq!((judged_again(&second), second.judgement(0).detectors.len()), (vec![0], 2));
    assert_eq!(judged_again(&after(&[input_of_detour(1)], second, world(&now))), [0]);
}

#[test]
fn a_verdict_from_an_own_build_or_from_another_route_does_not_outlast_a_change() {
    let own = || World::of_programs(&[0]).with(Mutant::own(&[Fails]));
    assert_eq!(judged_again(&after(&[], judge(own()), own())), [0]);

    let mut simulator = judge(world(&[[Fails]]));
    simulator.store.set_aside_all();
    simulator.assignments[0].inputs.insert(InputId::WHOLE_SOURCE);
    assert_eq!(judged_again(&simulator.finished()), [0]);
}

#[test]
fn an_own_build_that_settles_a_doubt_about_the_stack_rests_on_the_switched_runs() {
    for plain_fails in [false, true] {
        let overflowing = || world(&[[Effect::Overflows(plain_fails)]]);
        let again = |change: &[InputId]| judged_again(&after(change, judge(overflowing()), overflowing()));
        assert_eq!([again(&[]), again(&[input_of_detour(0)])], [vec![], vec![0]]);
    }
    let moving = || world(&[[Effect::SeesMovedLines(false)]]);
    assert_eq!(judged_again(&after(&[], judge(moving()), moving())), [0]);
}

#[test]
fn a_verdict_from_the_build_holds_only_while_the_build_gives_it() {
    let mut simulator = Simulator::new(world(&[[Fails]]), 1, Policy::FirstDetector);
    let settle = |simulator: &mut Simulator, message: &str| {
        simulator.store.set_aside_all();
        simulator.store.settle(&key(0), Verdict::Invalid(message.to_owned()), [input_of_mutant(0)].into())
    };
    assert_eq!(["a", "a", "b"].map(|message| settle(&mut simulator, message)), [false, true, false]);
    simulator.store.set_aside_all();
    assert_eq!(simulator.finished().verdict(0), killed_by(0));
}

#[test]
fn a_test_that_takes_another_number_of_steps_has_changed_unless_it_varies() {
    for (varies, expected) in [(false, vec![0]), (true, vec![])] {
        let mut now = world(&[[Fails]]);
        now.suite.tests[0].steps += 1;
        now.suite.tests[0].varies = varies;
        assert_eq!(judged_again(&after(&[], judge(world(&[[Fails]])), now)), expected);
    }
}

#[test]
fn an_explanation_outlasts_a_change_to_the_tests_but_not_to_its_own_inputs_or_verdict() {
    let mutants = [[PASSES], [PASSES]];
    let witness = |kills: &[usize]| {
        let kills = kills.iter().map(|&mutant| key(mutant)).collect();
        Explanation::Witness(Witness {
            uses_private: false,
            placement: fitcheck_judge::Placement::BesideCode,
            name: String::new(),
            test: String::new(),
            effect: String::new(),
            kills,
        })
    };
    let mut first = Simulator::new(world(&mutants), 1, Policy::FirstDetector);
    first.store.set_needs(Needs { explaining: Explaining::Everything, ..Needs::default() });
    let mut first = first.finished();
    for mutant in [0, 1] {
        first.store.explain(&key(mutant), witness(&[0, 1]), [InputId(10 + mutant as u32)].into());
    }
    let second = after(&[input_of_test(0), InputId(11)], first, world(&mutants));
    assert_eq!([0, 1].map(|mutant| second.store.explanation(&key(mutant))), [Some(&witness(&[0])), None]);
    assert_eq!(after(&[input_of_test(0)], second, world(&[[Fails], [PASSES]])).store.explanation(&key(0)), None);
}
