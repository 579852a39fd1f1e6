//! Which worker gets which mutant, and when.

use fitcheck_judge::{
    BuildKind, CargoTestResult, Event, Explaining, Explanation, Needs, Phase, Policy, Request, Verdict,
};

use crate::simulator::{Simulator, judge};
use crate::world::Effect::{self, Fails, Overflows, Unreached};
use crate::world::{Mutant, World, key};

const PASSES: Effect = Effect::Passes(None);

fn in_neighbourhood(neighbourhood: usize, effects: &[Effect]) -> Mutant {
    Mutant { neighbourhood, ..Mutant::with(effects) }
}

/// The mutant whose tests each worker is running now.
fn running(simulator: &Simulator) -> Vec<Option<usize>> {
    let mutant = |request: &Option<Request>| match request {
        Some(Request::Run(run)) => run.mutant.as_ref().map(|mutant| simulator.number_of(mutant)),
        _ => None,
    };
    simulator.in_progress.iter().map(mutant).collect()
}

fn started(world: World, workers: usize) -> Simulator {
    let mut simulator = Simulator::new(world, workers, Policy::FirstDetector);
    simulator.start().unwrap();
    simulator
}

#[test]
fn neighbours_go_to_one_worker_and_a_very_costly_group_starts_first() {
    let mut world = World::of_programs(&[0, 1]).with_test(1, |test| test.steps = 50_000);
    world.mutants = vec![
        in_neighbourhood(0, &[PASSES]),
        in_neighbourhood(1, &[PASSES]),
        in_neighbourhood(1, &[PASSES]),
        in_neighbourhood(2, &[Unreached, PASSES]),
    ];
    let mut simulator = started(world, 2);
    assert_eq!(running(&simulator), [Some(3), Some(0)]);
    simulator.step(1).unwrap();
    assert_eq!(running(&simulator), [Some(3), Some(1)]);
    simulator.step(0).unwrap();
    assert_eq!(running(&simulator), [None, Some(1)]);
}

#[test]
fn mutants_whose_tests_use_a_server_take_turns_while_others_go_on() {
    let mut world = World::of_programs(&[0, 1]).with_test(0, |test| (test.uses_server, test.steps) = (true, 900));
    world.mutants =
        vec![in_neighbourhood(0, &[PASSES]), in_neighbourhood(1, &[PASSES]), in_neighbourhood(2, &[Unreached, PASSES])];
    let mut simulator = started(world, 3);
    assert_eq!(running(&simulator), [Some(0), None, Some(2)]);
    simulator.step(0).unwrap();
    assert_eq!(running(&simulator), [None, Some(1), Some(2)]);
}

#[test]
fn the_phases_go_from_quick_to_slow_and_builds_of_one_kind_stay_together() {
    let mut world = World::of_programs(&[0]);
    world.mutants = vec![
        Mutant { runs_at_build_time: true, ..Mutant::own(&[]) },
        Mutant { cargo_test: vec![CargoTestResult::Passes], ..Mutant::own(&[]) },
        Mutant::with(&[Overflows(false)]),
        Mutant { forecast: Some(fitcheck_judge::BuildForecast::Unchanged), ..Mutant::with(&[Fails]) },
        Mutant::own(&[Fails]),
    ];
    let simulator = Simulator::new(world, 2, Policy::FirstDetector).finished();
    let phases = simulator.events.iter().filter_map(|event| match event {
        Event::PhaseStarted { phase, size } => Some((*phase, *size)),
        _ => None,
    });
    use Phase::{CargoTest, OwnBuilds, Switched, Vetting};
    let expected = [(Switched, 4), (Vetting, 1), (OwnBuilds, 2), (CargoTest, 1)];
    assert_eq!(phases.collect::<Vec<_>>(), expected);
    let builds = simulator.requests.iter().filter_map(|(worker, request)| match request {
        Request::Build(_, kind) => Some((*worker, *kind)),
        _ => None,
    });
    use BuildKind::{AsTraced, Confined, Unoptimised};
    assert_eq!(builds.collect::<Vec<_>>(), [AsTraced, AsTraced, Unoptimised, Confined].map(|kind| (0, kind)));
}

#[test]
fn own_builds_go_on_beside_the_tests_unless_one_worker_or_a_server_rules_that_out() {
    let starts_with_a_build = |workers: usize, uses_server: bool| {
        let mut world = World::of_programs(&[0, 1]).with_test(1, |test| test.uses_server = uses_server);
        world.mutants = vec![Mutant::with(&[PASSES]), Mutant::own(&[])];
        matches!(started(world, workers).in_progress[0], Some(Request::Build(..)))
    };
    assert!(starts_with_a_build(2, false));
    assert!(!starts_with_a_build(1, false) && !starts_with_a_build(2, true));
}

#[test]
fn a_worker_that_is_added_takes_the_next_group() {
    let mut world = World::of_programs(&[0]);
    world.mutants = (0..2).map(|neighbourhood| in_neighbourhood(neighbourhood, &[PASSES])).collect();
    let mut simulator = started(world, 1);
    assert!(simulator.add_worker() && !simulator.add_worker());
    assert_eq!(running(&simulator), [Some(0), Some(1)]);
}

#[test]
fn rounds_take_the_mutants_in_the_order_of_their_keys_however_slow_they_are() {
    let mut world = World::of_programs(&[0]);
    world.mutants =
        (0..120).map(|mutant| if mutant % 7 == 0 { Mutant::own(&[]) } else { Mutant::with(&[PASSES]) }).collect();
    let mut simulator = Simulator::new(world, 1, Policy::FirstDetector);
    simulator.judges_in_rounds = true;
    let mut judged = Vec::new();
    for event in simulator.finished().events {
        if let Event::Judged(mutant) = event {
            judged.push(mutant);
        }
    }
    let mut by_key = judged.clone();
    by_key.sort();
    let is_end_of_round = |&count: &usize| judged[..count].iter().all(|mutant| *mutant <= by_key[count - 1]);
    let ends: Vec<usize> = (1..=120).filter(is_end_of_round).collect();
    assert!([16, 32, 48, 64, 80, 100, 120].iter().all(|end| ends.contains(end)) && !ends.contains(&96), "{ends:?}");
}

#[test]
fn a_run_stops_at_a_survivor_that_is_news_and_goes_on_once_that_is_proved_equivalent() {
    let stopping = |effect| Mutant { stops_run: true, ..Mutant::with(&[effect]) };
    let mut world = World::of_programs(&[0]);
    world.mutants = vec![
        Mutant::with(&[PASSES]),
        stopping(Fails),
        stopping(PASSES),
        stopping(Fails),
        in_neighbourhood(1, &[Fails]),
    ];
    let judged = |simulator: &Simulator| (0..5).filter(|&mutant| simulator.store.is_complete(&key(mutant))).count();
    let simulator = judge(world);
    assert_eq!(judged(&simulator), 3, "the kill so far is vetted");
    let mut simulator = simulator.finished();
    assert!(simulator.requests.is_empty());

    simulator.store.set_needs(Needs { explaining: Explaining::Proofs, ..Needs::default() });
    simulator.store.explain(&key(2), Explanation::Equivalent("proof".to_owned()), [].into());
    let simulator = simulator.finished();
    assert!(simulator.verdict(4).is_detected() && simulator.verdict(2) == Verdict::Equivalent("proof".to_owned()));
}

#[test]
fn urgent_mutants_get_their_vetted_verdicts_before_any_other_is_started() {
    let mut world = World::of_programs(&[0]);
    world.mutants.extend([0; 3].map(|_| Mutant::with(&[Effect::Fails])));
    let mut simulator = Simulator::new(world, 2, Policy::FirstDetector);
    simulator.assignments[1].is_urgent = true;
    simulator.start().unwrap();
    while !simulator.events.contains(&Event::UrgentOnesJudged) {
        simulator.step(0).unwrap();
    }
    assert_eq!([0, 1, 2].map(|mutant| simulator.store.is_complete(&key(mutant))), [false, true, false]);
    simulator.run_to_end().unwrap();
    assert_eq!(simulator.events.iter().filter(|&event| *event == Event::UrgentOnesJudged).count(), 1);
}
