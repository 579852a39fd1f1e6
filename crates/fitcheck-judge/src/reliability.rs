//! What the runs so far have shown about how far each test can be trusted. All trials share it.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::{Code, Event, MutantKey, Observation, TestIndex, TestResult, TestRun};

#[derive(Default)]
pub struct Reliability {
    flaky: BTreeSet<TestIndex>,
    /// The programs whose tests need a process each.
    isolated_programs: BTreeSet<usize>,
    /// How often each test has passed, with any mutant or with none.
    passes: HashMap<TestIndex, usize>,
    /// Each pair is an unedited copy, by its number, and a test that has passed with that copy.
    pub faithful_copies: HashSet<(usize, TestIndex)>,
    /// Some test writes to the test tree, on a system that does not show writes.
    pub has_unseen_writer: bool,
    /// The last mutants that ran.
    recent: RecentMutants,
    /// The last mutants whose runs used something shared.
    recent_sharing: RecentMutants,
    /// For each test that uses something shared and has failed since it last passed, the mutants that ran just before.
    before_failure: HashMap<TestIndex, RecentMutants>,
    /// The findings that the schedule has not yet passed on.
    pub news: Vec<Event>,
}

/// The last two mutants that ran, the latest first.
#[derive(Clone, Default)]
struct RecentMutants(Vec<MutantKey>);

impl RecentMutants {
    fn add(&mut self, mutant: &MutantKey) {
        if self.0.first() != Some(mutant) {
            self.0.insert(0, mutant.clone());
            self.0.truncate(2);
        }
    }
}

impl Reliability {
    pub fn new(flaky: BTreeSet<TestIndex>, isolated_programs: BTreeSet<usize>) -> Self {
        Self { flaky, isolated_programs, ..Self::default() }
    }

    pub fn flaky(&self) -> &BTreeSet<TestIndex> {
        &self.flaky
    }

    pub fn mark_flaky(&mut self, test: TestIndex) {
        if self.flaky.insert(test) {
            self.news.push(Event::FoundFlaky(test));
        }
    }

    pub fn isolated_programs(&self) -> &BTreeSet<usize> {
        &self.isolated_programs
    }

    pub fn isolate(&mut self, program: usize) {
        if self.isolated_programs.insert(program) {
            self.news.push(Event::Isolated { program });
        }
    }

    pub fn passes(&self, test: TestIndex) -> usize {
        self.passes.get(&test).copied().unwrap_or(0)
    }

    pub fn add_run(&mut self, run: &TestRun, observation: &Observation) {
        if let Some(mutant) = &run.mutant
            && matches!(run.code, Code::Switched | Code::OwnBuild)
        {
            self.recent.add(mutant);
            if observation.used_shared {
                self.recent_sharing.add(mutant);
            }
        }
        for &test in &run.tests {
            if observation.result == TestResult::Passed {
                *self.passes.entry(test).or_default() += 1;
                self.before_failure.remove(&test);
            } else if observation.used_shared {
                self.before_failure.entry(test).or_insert_with(|| self.recent_sharing.clone());
            }
        }
    }

    /// The mutants that most likely broke a test: at most two, the latest first.
    pub fn mutants_before_failure(&self, test: TestIndex) -> Vec<MutantKey> {
        self.before_failure.get(&test).unwrap_or(&self.recent).0.clone()
    }
}
