//! Finds a mutant that is detected only through what one test leaves for a later one.
//!
//! `cargo test` runs the tests of a program in one process, and its programs one after another in one folder. So a test
//! can fail because of state or files that an earlier test left. A mutant may leave such things where the original
//! leaves none.

use std::collections::BTreeSet;

use fitcheck_sandbox::Resource;

use super::confirm::failures_to_kill;
use super::runner::{FinishedRun, Runner};
use super::{Detection, TrialResult, unexpected};
use crate::{Code, Observation, Request, Response, RunKind, TestIndex, TestKind, TestRun};

const TRIES_OF_AN_UNRELIABLE_CONTROL: usize = 8;

/// What the tests have left behind in a mutant's runs so far.
#[derive(Default)]
pub(super) struct Leftovers {
    /// The programs that left files.
    writing_programs: BTreeSet<usize>,
    /// The programs in which a test left something that the program's next test could find.
    stateful_programs: BTreeSet<usize>,
    /// Those of them in which that was a file.
    programs_with_files: BTreeSet<usize>,
}

impl Runner<'_> {
    /// Notes what a run has left behind. A run that did not pass counts too, since its failure may not be confirmed.
    pub(super) fn add_leftovers(self, tests: &[TestIndex], seen: &Observation) {
        if matches!(self.code, Code::Original | Code::UneditedCopy) {
            return;
        }
        let mut leftovers = self.trial.leftovers.borrow_mut();
        let program = self.suite[tests[0]].program;
        // Many tests always leave temporary files. Only the files that the mutant adds are new to the later tests.
        let usual_temporaries: usize = tests.iter().map(|&test| self.suite[test].left_temporaries).sum();
        let has_left_files = seen.left_files || seen.left_temporaries > usual_temporaries;
        if has_left_files {
            leftovers.writing_programs.insert(program);
        }
        // A mutant's own build has no probes that would show its use of state.
        let may_have_used_state = if self.is_woven() { seen.used_state } else { self.suite.has_state };
        if has_left_files || may_have_used_state || seen.wrote_shared {
            leftovers.stateful_programs.insert(program);
            self.trial.has_left_anything.set(true);
        }
        if has_left_files || seen.wrote_shared {
            leftovers.programs_with_files.insert(program);
        }
    }

    /// Runs the programs that the leftovers could affect, whole and with nothing cleaned up between them. `screened` are
    /// the tests that have just run.
    pub(super) async fn run_with_leftovers(self, screened: &[TestIndex]) -> TrialResult<Option<Detection>> {
        let mut leftovers = self.trial.leftovers.take();
        // A program that has just run whole has already met its own state.
        for test in screened.iter().map(|&test| &self.suite[test]) {
            // A test that was left out of an abridged program may yet read a file that the mutant has left.
            let has_missed_files = self.suite.abridged_programs.contains(&test.program)
                && leftovers.programs_with_files.contains(&test.program);
            if test.kind == TestKind::WholeProgram && !has_missed_files {
                leftovers.stateful_programs.remove(&test.program);
            }
        }
        let programs = self.affected_programs(&leftovers);
        if programs.is_empty() {
            return Ok(None);
        }
        let mut failures = 0;
        let (position, run) = loop {
            let Some((position, run)) = self.run_in_sequence(&programs).await else { return Ok(None) };
            // A server may have been away when the program failed, or this sequence may have spoilt it for the next.
            for &test in programs[..=position].iter().flatten().filter(|&&test| self.suite[test].uses_server) {
                self.trial.passes_at_once(test).await?;
            }
            failures += 1;
            if failures >= failures_to_kill(programs.iter().flatten().any(|&test| self.trial.is_flaky(test))) {
                break (position, run);
            }
        };
        if !self.without_mutant().sequence_can_pass(&programs[..=position]).await {
            return Ok(None);
        }
        let first_test = programs[position][0];
        let failed_name = run.seen.first_unpassed.as_deref();
        let failed_test = failed_name.and_then(|name| self.suite.named_test(self.suite[first_test].program, name));
        Ok(Some(Detection::by(failed_test.unwrap_or(first_test), run)))
    }

    /// Whether the programs pass in sequence. If a test among them can fail by chance, one pass in a few tries is enough.
    async fn sequence_can_pass(self, programs: &[Vec<TestIndex>]) -> bool {
        let is_unreliable = |&test: &TestIndex| self.trial.is_flaky(test) || self.suite[test].uses_server;
        let tries = if programs.iter().flatten().any(is_unreliable) { TRIES_OF_AN_UNRELIABLE_CONTROL } else { 1 };
        for _ in 0..tries {
            if self.run_in_sequence(programs).await.is_none() {
                return true;
            }
        }
        false
    }

    /// The tests of each program that must run, in the order of the programs.
    fn affected_programs(self, leftovers: &Leftovers) -> Vec<Vec<TestIndex>> {
        let mut programs = BTreeSet::new();
        if let Some(&first_writer) = leftovers.writing_programs.first() {
            programs
                .extend(self.suite.tests.iter().map(|test| test.program).filter(|&program| program >= first_writer));
            // The last program has no later one to leave files for.
            if programs.len() == 1 {
                programs.clear();
            }
        }
        let reliability = self.trial.shared.reliability.borrow();
        for &program in leftovers.stateful_programs.difference(reliability.isolated_programs()) {
            if self.suite.tests_of(program).len() > 1 {
                programs.insert(program);
            }
        }
        programs.into_iter().map(|program| self.suite.tests_of(program)).collect()
    }

    /// Returns the position and the run of the first program that does not pass.
    async fn run_in_sequence(self, programs: &[Vec<TestIndex>]) -> Option<(usize, FinishedRun)> {
        let mut runs: Vec<TestRun> = programs.iter().map(|tests| self.plan(tests, RunKind::Final)).collect();
        let (position, first) = self.request_sequence(&runs).await?;
        if !first.ran_out_of(Resource::Steps) {
            return Some((position, first));
        }
        // Tests that each ended by themselves may pass the limit on steps together. So the sequence is held to CPU time
        // alone, with room for the tests that were slow.
        for run in &mut runs {
            run.step_limit = u64::MAX;
            run.limits.cpu += 2 * self.trial.cpu_of_second_chances.get();
        }
        self.request_sequence(&runs).await
    }

    /// Workers share the memory. A sequence that needs more than its share is repeated alone.
    async fn request_sequence(self, runs: &[TestRun]) -> Option<(usize, FinishedRun)> {
        let mut within_share = runs.to_vec();
        for run in &mut within_share {
            run.limits.memory_bytes = run.limits.memory_bytes.min(self.allowance.memory_share());
        }
        let (position, run) = self.request_sequence_once(&within_share).await?;
        if !run.ran_out_of(Resource::Memory) {
            return Some((position, run));
        }
        let alone: Vec<TestRun> = runs.iter().map(|run| TestRun { is_alone: true, ..run.clone() }).collect();
        self.request_sequence_once(&alone).await
    }

    async fn request_sequence_once(self, runs: &[TestRun]) -> Option<(usize, FinishedRun)> {
        let unpassed = match self.trial.mailbox.ask(Request::RunInSequence(runs.to_vec())).await {
            Response::RanInSequence(unpassed) => unpassed,
            other => unexpected(&other),
        };
        let passed_count = unpassed.as_ref().map_or(runs.len(), |(position, _)| *position);
        for run in &runs[..passed_count] {
            self.record(run, Observation::default());
        }
        let (position, seen) = unpassed?;
        Some((position, self.record(&runs[position], seen)))
    }
}
