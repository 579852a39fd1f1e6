//! Which stored facts still hold when the needs, the tests or the project change.

use std::collections::BTreeMap;
use std::time::Duration;

use fitcheck::generate::{choice, range};
use fitcheck::stateful::Machine;
use fitcheck::{Runner, any};
use fitcheck_judge::{
    Assignment, Code, Explaining, Explanation, Judgement, Method, MutantKey, Needs, Policy, SearchOptions, Store,
    TestIndex, TestRecord, Verdict,
};
use fitcheck_sandbox::Resource;

use crate::simulator::{Simulator, audit, judge, killed_by};
use crate::world::Effect::{self, Exceeds, Fails, Unreached};
use crate::world::{Mutant, World, key};

const PASSES: Effect = Effect::Passes(Some(true));
const KILLED: usize = 0;
const SURVIVOR: usize = 1;
const TIMEOUT: usize = 2;
const UNCOVERED: usize = 3;
const OWN_SURVIVOR: usize = 4;
const INVALID: usize = 5;

/// Two tests, and a mutant for each of the constants above except `INVALID`.
fn world() -> World {
    let mut world = World::of_programs(&[0, 0]);
    let switched = [[Fails, Fails], [PASSES, Unreached], [Unreached, Exceeds(Resource::Steps)], [Unreached; 2]];
    world.mutants.extend(switched.map(|effects| Mutant::with(&effects)));
    world.with(Mutant::own(&[]))
}

fn with_invalid(simulator: Simulator) -> Store {
    let mut store = simulator.store;
    assert!(store.record(&key(INVALID), Judgement::without_runs(Verdict::Invalid("no".to_owned()))));
    store
}

fn mutants_where(holds: impl Fn(&MutantKey) -> bool) -> Vec<usize> {
    (0..=INVALID).filter(|&mutant| holds(&key(mutant))).collect()
}

fn with_verdicts(store: &Store) -> Vec<usize> {
    mutants_where(|mutant| store.verdict(mutant).is_some())
}

fn explaining(explaining: Explaining, seconds: u64, may_run_unconfined: bool) -> Needs {
    let search = SearchOptions { time: Some(Duration::from_secs(seconds)), may_run_unconfined };
    Needs { explaining, search, ..Needs::default() }
}

#[test]
fn an_audit_after_a_run_judges_only_the_detected_mutants_again() {
    let mut store = with_invalid(judge(world()));
    store.set_needs(Needs { policy: Policy::AllDetectors, ..Needs::default() });
    assert_eq!(mutants_where(|mutant| store.needs_judging(mutant)), [KILLED, TIMEOUT]);
    assert_eq!(mutants_where(|mutant| !store.has_enough_for_verdict(mutant)), [KILLED, TIMEOUT]);
    assert_eq!(mutants_where(|mutant| !store.is_complete(mutant)), [KILLED, TIMEOUT]);
}

#[test]
fn a_run_after_an_audit_needs_nothing() {
    let mut store = with_invalid(audit(world()));
    assert_eq!(mutants_where(|mutant| !store.is_complete(mutant)), [0; 0]);
    store.set_needs(Needs::default());
    assert_eq!(mutants_where(|mutant| !store.is_complete(mutant)), [0; 0]);
}

#[test]
fn explaining_keeps_every_verdict_and_compares_the_switched_survivors_values_once() {
    let mut simulator = judge(world());
    assert_eq!(mutants_where(|mutant| simulator.store.needs_explaining(mutant)), [0; 0]);
    simulator.store.set_needs(explaining(Explaining::Proofs, 0, false));
    assert!(!simulator.store.needs_judging(&key(SURVIVOR)) && !simulator.store.is_complete(&key(SURVIVOR)));
    simulator.store.set_needs(explaining(Explaining::Everything, 5, false));
    assert_eq!(mutants_where(|mutant| simulator.store.has_enough_for_verdict(mutant)), [0, 1, 2, 3, 4]);
    assert_eq!(mutants_where(|mutant| simulator.store.needs_explaining(mutant)), [SURVIVOR, UNCOVERED, OWN_SURVIVOR]);
    let mut simulator = simulator.finished();
    assert_eq!((simulator.batches_of(Code::Switched), simulator.requests.len()), (vec![vec![0]], 1));
    simulator.store.set_needs(explaining(Explaining::Everything, 9, true));
    assert!(simulator.finished().requests.is_empty());
}

#[test]
fn a_proof_is_the_verdict_in_each_run_that_would_have_found_it() {
    let counts = |found_for: Needs, needs: Needs| {
        let mut store = judge(world()).store;
        store.set_needs(found_for);
        store.explain(&key(UNCOVERED), Explanation::Equivalent("proof".to_owned()), [].into());
        store.set_needs(needs);
        let is_equivalent = store.verdict(&key(UNCOVERED)) == Some(Verdict::Equivalent("proof".to_owned()));
        assert_eq!(store.judgement(&key(UNCOVERED)).unwrap().verdict, Verdict::Uncovered);
        assert_eq!(store.is_complete(&key(UNCOVERED)), is_equivalent || needs.explaining == Explaining::Nothing);
        is_equivalent
    };
    let everything = explaining(Explaining::Everything, 5, false);
    assert!(counts(everything, everything) && counts(everything, explaining(Explaining::Proofs, 0, false)));
    assert!(!counts(everything, explaining(Explaining::Nothing, 5, false)));
    assert!(!counts(everything, explaining(Explaining::Everything, 6, false)));
    assert!(!counts(everything, explaining(Explaining::Proofs, 5, true)));
    assert!(!counts(explaining(Explaining::Proofs, 5, false), everything));
}

#[test]
fn facts_follow_their_tests_to_new_positions() {
    let mut store = with_invalid(audit(world().with_known_flaky(1)));
    let mut tests = world().test_records();
    tests.reverse();
    store.set_tests(tests);
    assert_eq!(mutants_where(|mutant| !store.is_complete(mutant)), [0; 0]);
    let kill = store.judgement(&key(KILLED)).unwrap();
    assert_eq!((&kill.verdict, &kill.detectors), (&killed_by(1), &vec![TestIndex(0), TestIndex(1)]));
    assert_eq!((&kill.flaky_detectors, store.tests()[0].is_flaky), (&vec![TestIndex(0)], true));
    assert_eq!(store.verdict(&key(TIMEOUT)), Some(Verdict::Timeout(TestIndex(0), Resource::Steps)));
    let survivor = store.judgement(&key(SURVIVOR)).unwrap();
    assert_eq!([&survivor.reached_by, &survivor.evidence.runs[0].first_tests], [&[TestIndex(1)]; 2]);
}

#[test]
fn a_verdict_goes_when_a_test_behind_it_is_gone_or_has_become_flaky() {
    let mut store = with_invalid(judge(world()));
    store.set_tests(world().with_known_flaky(1).test_records());
    assert_eq!(with_verdicts(&store), [KILLED, SURVIVOR, UNCOVERED, OWN_SURVIVOR, INVALID]);
    let mut store = with_invalid(judge(world()));
    store.set_tests(world().test_records()[1..].to_vec());
    assert_eq!(with_verdicts(&store), [TIMEOUT, UNCOVERED, INVALID]);
}

#[test]
fn after_a_change_only_the_killers_of_the_remaining_mutants_are_remembered() {
    let likely_detectors_if = |exists: bool| {
        let mut store = judge(world()).store;
        store.forget_all();
        store.keep_only(|_| exists);
        assert!(with_verdicts(&store).is_empty() && store.tests().is_empty());
        store.set_tests(world().test_records());
        let remembered = store.likely_detectors();
        store.record(&key(KILLED), Judgement::without_runs(Verdict::Survived));
        assert!(store.likely_detectors().is_empty(), "a new verdict ends the memory");
        remembered
    };
    assert_eq!(likely_detectors_if(true), [(key(KILLED), TestIndex(0))].into());
    assert!(likely_detectors_if(false).is_empty());
}

#[test]
fn a_mutant_that_is_judged_again_on_request_starts_with_its_detector() {
    let mut store = judge(world()).store;
    store.forget(&key(TIMEOUT));
    assert_eq!(with_verdicts(&store), [KILLED, SURVIVOR, UNCOVERED, OWN_SURVIVOR]);
    assert_eq!(store.likely_detectors(), [(key(TIMEOUT), TestIndex(1))].into());
}

#[test]
fn withheld_output_leaves_a_notice_only_where_there_was_output() {
    let mut store = judge(world()).store;
    store.withhold_outputs("withheld");
    let outputs = [KILLED, SURVIVOR].map(|mutant| store.judgement(&key(mutant)).unwrap().evidence.output.as_str());
    assert_eq!(outputs, ["withheld", ""]);
}

/// The store's promise, with tests known by name alone: each kill by its mutant, with whether it knew its test as flaky.
#[derive(Default)]
struct Model {
    tests: BTreeMap<String, bool>,
    kills: BTreeMap<usize, (String, bool)>,
}

impl Model {
    fn drop_unfounded_kills(&mut self) {
        self.kills
            .retain(|_, (test, knew_flaky)| self.tests.get(test).is_some_and(|is_flaky| *knew_flaky || !is_flaky));
    }
}

#[test]
fn a_kill_stays_with_its_test_through_any_traces_until_that_test_is_gone_or_exposed() {
    let records = World::of_programs(&[0; 4]).test_records();
    let position =
        |store: &Store, name: &str| TestIndex(store.tests().iter().position(|test| test.key.name == name).unwrap());
    let some_test = |model: &Model| choice(model.tests.keys().cloned().collect::<Vec<_>>());
    let machine = Machine::new(Model::default, Store::default)
        .command(
            "trace",
            |_, source| {
                let mut tests: Vec<TestRecord> =
                    records.iter().filter(|_| source.draw(range(0..4)) < 3).cloned().collect();
                fastrand::Rng::with_seed(source.draw(any())).shuffle(&mut tests);
                tests
            },
            |model, tests| {
                let with_flakiness =
                    |test: TestRecord| (test.key.name.clone(), model.tests.get(&test.key.name) == Some(&true));
                model.tests = tests.into_iter().map(with_flakiness).collect();
                model.drop_unfounded_kills();
            },
            |store: &mut Store, tests| {
                store.set_tests(tests);
                for mutant in 0..3 {
                    store.take_back(&Assignment {
                        key: key(mutant),
                        inputs: [].into(),
                        ..world().assignment(UNCOVERED)
                    });
                }
            },
        )
        .command(
            "kill",
            |model, source| (source.draw(range(0..3)), source.draw(some_test(model)), source.draw(any::<bool>())),
            |model, (mutant, test, knew_flaky)| {
                let stands = knew_flaky || !model.tests[&test];
                if stands {
                    model.kills.insert(mutant, (test, knew_flaky));
                }
                stands
            },
            |store, (mutant, test, knew_flaky)| {
                let test = position(store, &test);
                let flaky_detectors = if knew_flaky { vec![test] } else { Vec::new() };
                let mut kill =
                    Judgement { detectors: vec![test], flaky_detectors, ..Judgement::without_runs(killed_by(test.0)) };
                kill.evidence.method = Method::Switched(String::new());
                store.record(&key(mutant), kill)
            },
        )
        .when(|model| !model.tests.is_empty())
        .command(
            "expose",
            |model, source| source.draw(some_test(model)),
            |model, test| {
                let kills_before = model.kills.len();
                model.tests.insert(test, true);
                model.drop_unfounded_kills();
                kills_before - model.kills.len()
            },
            |store, test| store.mark_flaky(position(store, &test)).len(),
        )
        .when(|model| !model.tests.is_empty())
        .invariant("each mutant has the same killer", |model, store| {
            (0..3).all(|mutant| {
                let killer = store.verdict(&key(mutant)).and_then(|verdict| verdict.detector());
                killer.map(|test| &store.tests()[test.0].key.name) == model.kills.get(&mutant).map(|(test, _)| test)
            })
        });
    Runner::new().seed(4).for_all(machine.steps(), |steps| machine.run(steps));
}
