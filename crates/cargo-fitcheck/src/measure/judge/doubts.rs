//! What is known to be unreliable in the suite. It grows as mutants run.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use anyhow::Result;
use fitcheck_source::mutate::MutantIndex;

use super::trial::Trial;
use super::{Judge, Judgements, ShouldStop};
use crate::measure::harness::{Ran, TestResult, Worker};
use crate::measure::trace::{Suite, Test, TestIndex};
use crate::pool::in_parallel;

/// A test is believed once it has passed this often, beyond its traced runs. One that fails half of
/// the time gets so far once in a thousand.
const PASSES_TO_BELIEVE: usize = 8;
const VETTING_TIME: Duration = Duration::from_millis(250);

pub struct Doubts(Mutex<Unreliable>);

#[derive(Default)]
pub(super) struct Unreliable {
    pub flaky: BTreeSet<TestIndex>,
    /// Programs whose tests need a process each.
    pub isolated: BTreeSet<usize>,
    passes: HashMap<TestIndex, usize>,
    /// The switched mutants that only the plain edit can judge, each with the tests that it must meet for that.
    pub for_plain_edit: BTreeMap<MutantIndex, Vec<TestIndex>>,
    /// The last mutant to run, and the one before.
    latest: [Option<MutantIndex>; 2],
    /// The same, among the runs that used something shared.
    latest_sharing: [Option<MutantIndex>; 2],
    /// For each test that shares something and has failed since it last passed, those two at its first failure.
    before_failure: HashMap<TestIndex, [Option<MutantIndex>; 2]>,
}

impl Unreliable {
    pub fn note_run(&mut self, tests: &[TestIndex], mutant: Option<MutantIndex>, ran: &Ran) {
        let push = |latest: &mut [Option<MutantIndex>; 2]| {
            if mutant.is_some() && latest[0] != mutant {
                *latest = [mutant, latest[0]];
            }
        };
        push(&mut self.latest);
        let has_shared = ran.outcome.effects.used_shared || ran.outcome.effects.used_server;
        if has_shared {
            push(&mut self.latest_sharing);
        }
        for &test in tests {
            if ran.ending == TestResult::Passed {
                *self.passes.entry(test).or_default() += 1;
                self.before_failure.remove(&test);
            } else if has_shared {
                self.before_failure.entry(test).or_insert(self.latest_sharing);
            }
        }
    }

    /// The last mutant to run before a test broke, and the one before that.
    pub fn mutants_before_failure(&self, test: TestIndex) -> [Option<MutantIndex>; 2] {
        self.before_failure.get(&test).copied().unwrap_or(self.latest)
    }
}

impl Doubts {
    pub fn of(suite: &Suite) -> Self {
        let flaky = suite.each_test().filter(|(_, test)| test.trace.flaky).map(|(index, _)| index).collect();
        Self(Mutex::new(Unreliable { flaky, isolated: suite.isolated.clone(), ..Unreliable::default() }))
    }

    pub fn flaky(&self) -> BTreeSet<TestIndex> {
        self.lock().flaky.clone()
    }

    pub fn for_plain_edit(&self) -> Vec<MutantIndex> {
        self.lock().for_plain_edit.keys().copied().collect()
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Unreliable> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl Judge<'_> {
    /// Judges the mutants, and again those whose killer has since turned out to be flaky.
    ///
    /// `judge` is also told when it may stop. It never may in a later round, or a doubted kill would stand.
    pub(super) fn until_believed(
        &self,
        workers: &mut [Worker],
        mut pending: Vec<MutantIndex>,
        mut judge: impl FnMut(&mut [Worker], &[MutantIndex], ShouldStop) -> Result<Judgements>,
    ) -> Result<Judgements> {
        let (mut judgements, mut may_stop) = (Judgements::new(), self.should_stop);
        while !pending.is_empty() {
            let known = self.doubts.flaky();
            judgements.retain(|mutant, _| pending.binary_search(mutant).is_err());
            judgements.extend(judge(workers, &pending, may_stop)?);
            may_stop = &|| false;
            self.vet_killers(workers, &judgements)?;
            let exposed = &self.doubts.flaky() - &known;
            let doubted = judgements.iter().filter(|(_, it)| it.killers.iter().any(|test| exposed.contains(test)));
            pending = doubted.map(|(&mutant, _)| mutant).collect();
        }
        Ok(judgements)
    }

    /// Drops those judgements of an interrupted run whose killers turn out to be flaky.
    pub fn keep_believed(&self, workers: &mut [Worker], judgements: &mut Judgements) -> Result<()> {
        self.vet_killers(workers, judgements)?;
        let flaky = self.doubts.flaky();
        judgements.retain(|_, judgement| !judgement.killers.iter().any(|test| flaky.contains(test)));
        Ok(())
    }

    fn vet_killers(&self, workers: &mut [Worker], judgements: &Judgements) -> Result<()> {
        let killers: BTreeSet<TestIndex> = judgements.values().flat_map(|it| it.killers.iter().copied()).collect();
        in_parallel(workers, killers, |worker, test| self.vet(worker, test)).map(drop)
    }

    /// Whether its failure can be believed, though others ran before it in the process.
    pub(super) fn is_independent(&self, test: TestIndex) -> bool {
        let shares = self.suite.stateful.contains(&self.suite[test].program) || self.suite[test].trace.shares();
        !shares && !self.doubts.lock().flaky.contains(&test)
    }

    /// Whether it does the same each time, as far as is known.
    pub(super) fn is_repeatable(&self, test: TestIndex) -> bool {
        let Test { part, trace, program } = &self.suite[test];
        let is_several = part.is_whole() && !self.suite.programs[*program].is_doctest();
        !is_several && !trace.varies && !trace.shares() && !self.doubts.lock().flaky.contains(&test)
    }

    fn vet(&self, worker: &mut Worker, test: TestIndex) -> Result<()> {
        let passes = self.doubts.lock().passes.get(&test).copied().unwrap_or_default();
        let affordable = VETTING_TIME.as_micros() / self.suite[test].trace.usage.wall.as_micros().max(1);
        // However often it has passed, it may have broken since.
        let runs = PASSES_TO_BELIEVE.saturating_sub(passes).clamp(1, affordable as usize + 1);
        Trial::unmutated(self).is_steady(worker, test, runs).map(drop)
    }
}
