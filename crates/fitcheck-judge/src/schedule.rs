//! Decides which worker does which trial, and puts the results into the store.
//!
//! The work goes in phases, from the quickest way to a verdict to the slowest. When a phase has ended, the judge asks the
//! store what is still missing, and plans the next phase from that. So a verdict that the store has withdrawn is simply
//! judged again.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use crate::order::{History, cost};
use crate::reliability::Reliability;
use crate::rounds::Rounds;
use crate::task::{Pause, Task};
use crate::trial::{OwnBuild, Shared, SwitchedResult, Trial, TrialResult};
use crate::{
    Allowance, Assignment, Basis, BrokenTest, BuildKind, Judgement, MutantKey, Request, Response, Route, Store,
    SuiteFacts, Switch, TestIndex,
};

/// A group of mutants counts as very costly if one worker could do no more than this many such groups in a whole phase.
const COSTLY_GROUPS_PER_WORKER: u64 = 8;

/// The phases, in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// The tests that have detected mutants run without any mutant, to expose those that are flaky.
    Vetting,
    /// If there are several workers, the first one makes the own builds that can go on beside the switched trials.
    Switched,
    /// Cargo locks its build folder, so one worker does all of this phase.
    OwnBuilds,
    /// One worker does all of this phase too.
    CargoTest,
}

/// What has happened, for progress and for the log. The store has already been brought up to date.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// `size` is the number of mutants in the phase, or of tests to vet.
    PhaseStarted {
        phase: Phase,
        size: usize,
    },
    Judged(MutantKey),
    /// There were [urgent](Assignment::is_urgent) mutants to judge, and they all have their verdicts now.
    UrgentOnesJudged,
    SentToOwnBuild {
        mutant: MutantKey,
        reason: String,
    },
    SentToCargoTest(MutantKey),
    FoundFlaky(TestIndex),
    /// A verdict rested on a test that has turned out to be flaky. The mutant will be judged again.
    Withdrawn(MutantKey),
    /// The tests of this program fail when they share a process, so each now gets its own.
    Isolated {
        program: usize,
    },
}

/// What must be done next for a mutant, if it lacks a verdict.
#[derive(Clone)]
enum Approach {
    Switch(Rc<Switch>),
    OwnBuild(OwnBuild),
    /// With the judgement so far.
    CargoTest(Box<Judgement>),
}

impl Approach {
    fn phase(&self) -> Phase {
        match self {
            Self::Switch(_) => Phase::Switched,
            Self::OwnBuild(_) => Phase::OwnBuilds,
            Self::CargoTest(_) => Phase::CargoTest,
        }
    }
}

struct Entry {
    assignment: Rc<Assignment>,
    approach: Approach,
}

#[derive(Clone, Copy)]
enum Item {
    Test(TestIndex),
    /// A position in [`Judge::entries`].
    Mutant(usize),
}

/// How the work on an item ended. The numbers are positions in [`Judge::entries`].
enum Conclusion {
    Vetted,
    Judged(usize, Box<Judgement>),
    GoesOn(usize, Approach),
}

/// The state of one worker.
#[derive(Default)]
struct Lane {
    /// The rest of the group of items that the worker has taken.
    group: VecDeque<Item>,
    /// Which tests have detected the group's earlier mutants.
    history: History,
    task: Option<Task<TrialResult<Conclusion>>>,
    /// The task's request, until the worker takes it.
    request: Option<Request>,
    /// See [`Switch::uses_outside`].
    uses_outside: bool,
}

pub struct Judge {
    shared: Rc<Shared>,
    entries: Vec<Entry>,
    likely_detectors: HashMap<MutantKey, TestIndex>,
    phase: Option<Phase>,
    /// Present if the mutants are judged in rounds. See [`Self::in_rounds`].
    rounds: Option<Rounds>,
    is_judging_urgent_ones: bool,
    /// The groups of items in this phase that no worker has taken yet.
    groups: VecDeque<VecDeque<Item>>,
    lanes: Vec<Lane>,
    events: Vec<Event>,
}

impl Judge {
    /// The `assignments` are in the order of the source. They may include mutants that already have a verdict, which are
    /// judged only if the store withdraws it. The store must hold the tests of this `suite`.
    pub fn new(
        suite: SuiteFacts,
        allowance: Allowance,
        assignments: Vec<Assignment>,
        worker_count: usize,
        store: &Store,
    ) -> Self {
        let reliability = Reliability::new(store.flaky_tests(), suite.isolated_programs.clone());
        let entry = |assignment: Assignment| {
            let approach = match &assignment.route {
                Route::Switch(switch) => Approach::Switch(Rc::new(switch.clone())),
                Route::OwnBuild(reason) => Approach::OwnBuild(OwnBuild::against_all_tests(reason)),
            };
            Entry { assignment: Rc::new(assignment), approach }
        };
        let policy = store.needs().policy;
        Self {
            shared: Rc::new(Shared {
                suite,
                policy,
                allowance: Cell::new(allowance),
                reliability: RefCell::new(reliability),
            }),
            entries: assignments.into_iter().map(entry).collect(),
            likely_detectors: store.likely_detectors(),
            phase: None,
            rounds: None,
            is_judging_urgent_ones: false,
            groups: VecDeque::new(),
            lanes: (0..worker_count).map(|_| Lane::default()).collect(),
            events: Vec::new(),
        }
    }

    /// Has the mutants judged in rounds, for a run that may be stopped at any time.
    pub fn in_rounds(self) -> Self {
        Self { rounds: Some(Rounds::of(self.entries.iter().map(|entry| &entry.assignment.key))), ..self }
    }

    /// Whether a further worker would find something to do.
    pub fn has_untaken_work(&self) -> bool {
        !self.groups.is_empty()
    }

    pub fn worker_count(&self) -> usize {
        self.lanes.len()
    }

    /// Takes on one more worker, with the next number, and advances.
    pub fn add_worker(&mut self, store: &mut Store) -> Result<(), BrokenTest> {
        self.lanes.push(Lane::default());
        self.shared.allowance.update(Allowance::with_one_more_worker);
        self.advance(store)
    }

    /// Starts all the work that can start now. Afterwards, [`Self::take_request`] gives each worker's part of it.
    ///
    /// The judge has finished when it has no request for any worker, and awaits no response.
    pub fn advance(&mut self, store: &mut Store) -> Result<(), BrokenTest> {
        loop {
            for worker in 0..self.lanes.len() {
                while let Some(item) = self.next_item(worker) {
                    self.start(worker, item, store);
                    self.resume(worker, store)?;
                }
            }
            let is_busy = self.lanes.iter().any(|lane| lane.task.is_some());
            if is_busy || !self.plan_next_phase(store) {
                return Ok(());
            }
        }
    }

    pub fn take_request(&mut self, worker: usize) -> Option<Request> {
        self.lanes[worker].request.take()
    }

    /// Takes a worker's response to its last request, with what it rests on and the time that the worker took, and advances.
    pub fn respond(
        &mut self,
        worker: usize,
        response: Response,
        basis: Basis,
        elapsed: Duration,
        store: &mut Store,
    ) -> Result<(), BrokenTest> {
        self.lanes[worker].task.as_ref().expect("a response follows a request").deliver(response, basis, elapsed);
        self.resume(worker, store)?;
        self.advance(store)
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// Returns false if nothing is left to do.
    fn plan_next_phase(&mut self, store: &mut Store) -> bool {
        let mut unvetted_tests = BTreeSet::new();
        for Entry { assignment, .. } in &self.entries {
            if self.phase == Some(Phase::Vetting) {
                store.mark_vetted(&assignment.key);
            }
            unvetted_tests.extend(store.unvetted_detectors(&assignment.key));
        }
        if !unvetted_tests.is_empty() {
            self.begin(Phase::Vetting, unvetted_tests.into_iter().map(|test| [Item::Test(test)].into()).collect());
            return true;
        }

        self.phase = None;
        if self.entries.iter().any(|entry| stops_run(&entry.assignment, store)) {
            return false;
        }
        let mut pending: Vec<usize> = (0..self.entries.len()).collect();
        pending.retain(|&mutant| store.needs_judging(&self.entries[mutant].assignment.key));
        self.keep_urgent_ones(&mut pending);
        if let Some(rounds) = &mut self.rounds {
            rounds.keep_current(&mut pending);
        }
        let Some(phase) = pending.iter().map(|&mutant| self.entries[mutant].approach.phase()).min() else {
            return false;
        };
        let (due, later): (Vec<usize>, Vec<usize>) =
            pending.into_iter().partition(|&mutant| self.entries[mutant].approach.phase() == phase);
        let groups = if phase == Phase::Switched {
            // The first group goes to the first worker, which makes the own builds of later phases too.
            let own_builds = self.in_order_of_builds(self.own_builds_beside_tests(later));
            [own_builds].into_iter().filter(|group| !group.is_empty()).chain(self.neighbourhoods(&due)).collect()
        } else {
            vec![self.in_order_of_builds(due)]
        };
        self.begin(phase, groups.into_iter().map(|group| group.into_iter().map(Item::Mutant).collect()).collect());
        true
    }

    /// If some of the `pending` mutants are urgent, drops the others.
    fn keep_urgent_ones(&mut self, pending: &mut Vec<usize>) {
        let is_urgent = |&mutant: &usize| self.entries[mutant].assignment.is_urgent;
        let has_urgent_ones = pending.iter().any(is_urgent);
        if has_urgent_ones {
            pending.retain(is_urgent);
        } else if self.is_judging_urgent_ones {
            self.events.push(Event::UrgentOnesJudged);
        }
        self.is_judging_urgent_ones = has_urgent_ones;
    }

    /// Those of the `mutants` whose own builds can go on while other workers judge switched mutants.
    fn own_builds_beside_tests(&self, mut mutants: Vec<usize>) -> Vec<usize> {
        // An own build runs every test. So it could disturb any mutant whose tests use something outside.
        let uses_outside =
            (0..self.entries.len()).filter_map(|mutant| self.switch_of(mutant)).any(|switch| switch.uses_outside);
        if self.lanes.len() == 1 || uses_outside || self.shared.suite.tests.iter().any(|test| test.uses_server) {
            return Vec::new();
        }
        mutants.retain(|&mutant| self.build_kind(mutant) == Some(BuildKind::AsTraced));
        mutants
    }

    fn build_kind(&self, mutant: usize) -> Option<BuildKind> {
        match &self.entries[mutant] {
            Entry { assignment, approach: Approach::OwnBuild(own_build) } => Some(own_build.kind(assignment)),
            _ => None,
        }
    }

    fn in_order_of_builds(&self, mut mutants: Vec<usize>) -> Vec<usize> {
        mutants.sort_by_key(|&mutant| self.build_kind(mutant));
        mutants
    }

    /// Splits switched mutants into groups of neighbours. One worker does all of a group, in order.
    ///
    /// The groups come in the order of their first keys. That order is as good as random, so the time that the first
    /// groups take predicts the rest. But a very costly group goes first, so that no worker is left alone with it.
    fn neighbourhoods(&self, mutants: &[usize]) -> Vec<Vec<usize>> {
        let neighbourhood = |mutant: usize| self.switch_of(mutant).map(|switch| switch.neighbourhood);
        let cost_of = |group: &[usize]| -> u64 {
            let switches = group.iter().filter_map(|&mutant| self.switch_of(mutant));
            switches.flat_map(|switch| switch.tests_at_edit.iter()).map(|&test| cost(&self.shared.suite[test])).sum()
        };
        let mut groups: Vec<Vec<usize>> =
            mutants.chunk_by(|&a, &b| neighbourhood(a) == neighbourhood(b)).map(<[usize]>::to_vec).collect();
        let very_costly = cost_of(mutants) / (COSTLY_GROUPS_PER_WORKER * self.lanes.len() as u64);
        groups.sort_by_cached_key(|group| {
            (Reverse(cost_of(group).max(very_costly)), self.entries[group[0]].assignment.key.clone())
        });
        groups
    }

    fn switch_of(&self, mutant: usize) -> Option<&Switch> {
        match &self.entries[mutant].approach {
            Approach::Switch(switch) => Some(switch),
            Approach::OwnBuild(_) | Approach::CargoTest(_) => None,
        }
    }

    fn begin(&mut self, phase: Phase, groups: VecDeque<VecDeque<Item>>) {
        self.events.push(Event::PhaseStarted { phase, size: groups.iter().map(VecDeque::len).sum() });
        self.phase = Some(phase);
        self.groups = groups;
    }

    /// Takes the item that a worker should start now, if the worker is free.
    fn next_item(&mut self, worker: usize) -> Option<Item> {
        if self.lanes[worker].task.is_some() {
            return None;
        }
        if self.lanes[worker].group.is_empty() {
            self.lanes[worker] = Lane { group: self.groups.pop_front()?, ..Lane::default() };
        }
        let uses_outside = match *self.lanes[worker].group.front()? {
            Item::Mutant(mutant) => self.switch_of(mutant).is_some_and(|switch| switch.uses_outside),
            Item::Test(_) => false,
        };
        if uses_outside && self.lanes.iter().any(|lane| lane.uses_outside) {
            return None;
        }
        self.lanes[worker].uses_outside = uses_outside;
        self.lanes[worker].group.pop_front()
    }

    fn start(&mut self, worker: usize, item: Item, store: &Store) {
        let shared = self.shared.clone();
        let task = match item {
            Item::Test(test) => Task::new(async move |mailbox| {
                Trial::new(shared, mailbox, None).vet(test).await?;
                Ok(Conclusion::Vetted)
            }),
            Item::Mutant(position) => {
                let mutant = self.entries[position].assignment.clone();
                let approach = self.entries[position].approach.clone();
                let head_start = HeadStart {
                    history: self.lanes[worker].history.clone(),
                    likely_detector: self.likely_detectors.get(&mutant.key).copied(),
                    earlier: store.judgement_to_build_on(&mutant.key).cloned(),
                };
                Task::new(async move |mailbox| {
                    let trial = Trial::new(shared, mailbox, Some(mutant.key.clone()));
                    follow(approach, &trial, position, &mutant, head_start).await
                })
            }
        };
        self.lanes[worker].task = Some(task);
    }

    /// Runs a worker's task up to its next request, or to its end.
    fn resume(&mut self, worker: usize, store: &mut Store) -> Result<(), BrokenTest> {
        let pause = self.lanes[worker].task.as_mut().expect("the worker has a task").resume();
        self.pass_on_news(store);
        let lane = &mut self.lanes[worker];
        let conclusion = match pause {
            Pause::Asks(request) => {
                lane.request = Some(request);
                return Ok(());
            }
            Pause::Returns(conclusion) => conclusion,
        };
        lane.task = None;
        lane.uses_outside = false;
        match conclusion {
            Ok(Conclusion::Vetted) => {}
            Ok(Conclusion::Judged(mutant, judgement)) => {
                if let Some(test) = judgement.verdict.detector() {
                    lane.history.add_detection(test);
                }
                self.record(mutant, *judgement, store);
            }
            Ok(Conclusion::GoesOn(mutant, approach)) => self.go_on(mutant, approach),
            Err(broken) => {
                store.withdraw_detections_by(broken.test);
                return Err(broken);
            }
        }
        Ok(())
    }

    fn pass_on_news(&mut self, store: &mut Store) {
        for event in self.shared.reliability.borrow_mut().news.drain(..) {
            let withdrawn = match event {
                Event::FoundFlaky(test) => store.mark_flaky(test),
                _ => Vec::new(),
            };
            self.events.push(event);
            self.events.extend(withdrawn.into_iter().map(Event::Withdrawn));
        }
    }

    fn record(&mut self, mutant: usize, mut judgement: Judgement, store: &mut Store) {
        let assignment = self.entries[mutant].assignment.clone();
        let is_provisional = judgement.verdict.is_undetected()
            && assignment.is_read_by_build_script
            && self.phase != Some(Phase::CargoTest);
        if is_provisional {
            self.go_on(mutant, Approach::CargoTest(Box::new(judgement)));
            return;
        }
        judgement.basis.inputs.extend(&assignment.inputs);
        // Some tests may have been left to their whole program, and so have had no run of their own.
        if judgement.verdict.is_undetected() || self.shared.policy.runs_every_test() {
            let without_run = judgement.untried(&assignment.tests_to_meet(self.shared.suite.tests.len()));
            judgement.basis.tests.extend(without_run);
        }
        let key = assignment.key.clone();
        let stands = store.record(&key, judgement);
        self.events.push(if stands { Event::Judged(key) } else { Event::Withdrawn(key) });
        if stops_run(&assignment, store) {
            self.groups.clear();
            for lane in &mut self.lanes {
                lane.group.clear();
            }
        }
    }

    fn go_on(&mut self, mutant: usize, approach: Approach) {
        let key = self.entries[mutant].assignment.key.clone();
        match &approach {
            Approach::OwnBuild(own_build) => {
                self.events.push(Event::SentToOwnBuild { mutant: key, reason: own_build.reason.clone() });
            }
            Approach::CargoTest(_) => self.events.push(Event::SentToCargoTest(key)),
            Approach::Switch(_) => {}
        }
        self.entries[mutant].approach = approach;
    }
}

/// What is known before a trial that can shorten it.
struct HeadStart {
    history: History,
    likely_detector: Option<TestIndex>,
    /// See [`Store::judgement_to_build_on`].
    earlier: Option<Judgement>,
}

fn stops_run(mutant: &Assignment, store: &Store) -> bool {
    mutant.stops_run_if_undetected && store.verdict(&mutant.key).is_some_and(|verdict| verdict.is_undetected())
}

/// Does the trial that an approach calls for. `position` is the mutant's position in [`Judge::entries`].
async fn follow(
    approach: Approach,
    trial: &Trial,
    position: usize,
    mutant: &Assignment,
    HeadStart { history, likely_detector, earlier }: HeadStart,
) -> TrialResult<Conclusion> {
    let judgement = match approach {
        Approach::Switch(switch) => {
            match trial.judge_switched(mutant, &switch, &history, likely_detector, earlier.as_ref()).await? {
                SwitchedResult::Judged(judgement) => judgement,
                SwitchedResult::NeedsOwnBuild(own_build) => {
                    return Ok(Conclusion::GoesOn(position, Approach::OwnBuild(own_build)));
                }
            }
        }
        Approach::OwnBuild(own_build) => trial.judge_with_own_build(mutant, &own_build, likely_detector).await?,
        Approach::CargoTest(undetected) => trial.judge_by_cargo_test(mutant, *undetected).await,
    };
    Ok(Conclusion::Judged(position, Box::new(judgement)))
}
