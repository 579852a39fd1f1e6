//! Judges the mutants that are in the woven programs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Instant;

use anyhow::Result;
use fitcheck_source::mutate::{Function, MutantIndex, ScopeKind};
use fitcheck_source::weave::{Site, Trigger};

use super::limits::Stage;
use super::order::{History, cost, neighbourhoods};
use super::trial::Trial;
use super::{Judge, Judgement, Judgements, ShouldStop, Verdict};
use crate::build::ProgramKind;
use crate::measure::harness::{Arming, Run, Selection, TestResult, Worker};
use crate::measure::trace::TestIndex;
use crate::pool::in_parallel;

impl Judge<'_> {
    /// Leaves out the mutants that only the plain edit can judge, and notes them among the doubts.
    pub fn switched(&self, workers: &mut [Worker], mutants: &[(MutantIndex, Trigger)]) -> Result<Judgements> {
        let triggers: BTreeMap<MutantIndex, Trigger> = mutants.iter().copied().collect();
        self.until_believed(workers, triggers.keys().copied().collect(), |workers, pending, may_stop| {
            self.pass(workers, &pending.iter().map(|mutant| (*mutant, triggers[mutant])).collect::<Vec<_>>(), may_stop)
        })
    }

    /// Those under which some test's constant cannot be evaluated. Only the compiler can judge them.
    pub fn breaking_constants(
        &self,
        workers: &mut [Worker],
        mutants: &[(MutantIndex, Trigger)],
    ) -> Result<BTreeSet<MutantIndex>> {
        let may_be_evaluated = |&&(mutant, _): &&(MutantIndex, Trigger)| {
            !matches!(
                self.catalog[self.catalog[mutant].scope].kind,
                ScopeKind::Function(Function { const_keyword: None, .. })
            )
        };
        let (step_limit, limits) = self.allowance.for_tests([].into_iter(), Stage::Final);
        let broken = in_parallel(workers, mutants.iter().filter(may_be_evaluated), |worker, &(mutant, trigger)| {
            for program in self.suite.programs.iter().filter(|program| program.kind == ProgramKind::Libtest) {
                let run = Run {
                    arming: Arming::Constants(trigger),
                    step_limit,
                    limits,
                    ..Run::new(program, Selection::None)
                };
                if worker.run(&run)?.ending != TestResult::Passed {
                    return Ok(Some(mutant));
                }
            }
            Ok(None)
        })?;
        Ok(broken.into_iter().flatten().collect())
    }

    fn pass(
        &self,
        workers: &mut [Worker],
        mutants: &[(MutantIndex, Trigger)],
        may_stop: ShouldStop,
    ) -> Result<Judgements> {
        let mut groups = neighbourhoods(self.catalog, mutants, |&(mutant, _)| mutant);
        // The dearest first, so that no worker is left alone with one at the end.
        groups.sort_by_cached_key(|group| {
            let tests = group.iter().flat_map(|(_, trigger)| self.suite.reaching(trigger.reach));
            Reverse(tests.map(|test| cost(&self.suite[test])).sum::<u64>())
        });
        let judged = in_parallel(workers, groups, |worker, group| {
            let (mut history, mut faithful, mut judged) = (History::default(), HashSet::new(), Vec::new());
            for &(mutant, trigger) in group.iter().take_while(|_| !may_stop()) {
                let _turn = self.uses_the_outside(worker, trigger).then(|| self.turn_outside.lock());
                let (judgement, mut doubted) = self.one(worker, mutant, trigger, &history)?;
                if !self.is_copy_faithful(worker, trigger, &judgement, &mut faithful)? {
                    doubted = self.suite.reaching(trigger.site);
                }
                if !doubted.is_empty() {
                    self.doubts.lock().for_plain_edit.insert(mutant, doubted);
                    continue;
                }
                judgement.verdict.detector().into_iter().for_each(|test| history.note_kill(test));
                (self.observer)(mutant, &judgement, mutants.len());
                judged.push((mutant, judgement));
            }
            Ok(judged)
        })?;
        Ok(judged.into_iter().flatten().collect())
    }

    /// Whether its tests use an allowed server or file, which is not restored after a run.
    fn uses_the_outside(&self, worker: &Worker, trigger: Trigger) -> bool {
        let permissions = &worker.harness().sandbox.permissions;
        let mut effects = self.suite.reaching(trigger.site).into_iter().map(|test| &self.suite[test].trace.effects);
        effects.any(|it| {
            it.used_server && !permissions.has_server_per_job || it.used_shared && !permissions.paths.is_empty()
        })
    }

    /// Also gives the tests that the plain edit must meet, if the judgement is in doubt.
    fn one(
        &self,
        worker: &mut Worker,
        mutant: MutantIndex,
        trigger: Trigger,
        history: &History,
    ) -> Result<(Judgement, Vec<TestIndex>)> {
        let started = Instant::now();
        let trial = Trial { mutant: Some(mutant), arming: Arming::Mutant(trigger), ..Trial::unmutated(self) };
        // An edit can act without being run, by changing a type or what a closure captures.
        let tests = self.suite.reaching(trigger.site);
        let mut meeting = trial.meet_all(worker, tests, history, self.last_killers.get(&mutant).copied())?;
        let mut reached_by = self.seen_to_reach(trigger);
        if reached_by.is_empty() && meeting.was_run && trigger.site == trigger.reach {
            reached_by = self.suite.reaching(trigger.reach);
        }
        let readers = self.readers(mutant);
        let may_be_run = !reached_by.is_empty() || readers.iter().any(|&it| self.suite[it].trace.may_build_source());
        if self.wants_more(&meeting.detections) && !readers.is_empty() {
            let file = &self.sources[self.catalog[mutant].file];
            let text = self.catalog[mutant].mutated_file(file.code.text());
            let edit = [(file.path.as_path(), text.as_str())].into();
            let with_text = Trial { edit: Some(&edit), ..trial }.meet(worker, history.queue(self.suite, readers))?;
            meeting.detections.extend(with_text.detections);
        }
        if !meeting.detections.is_empty() {
            meeting.doubted.clear();
        }
        let otherwise = if may_be_run { Verdict::Survived } else { Verdict::Uncovered };
        let judgement = Judgement::of(meeting.detections, otherwise);
        let (changes_value, duration) = (meeting.changes_value, started.elapsed());
        Ok((Judgement { reached_by, changes_value, duration, ..judgement }, meeting.doubted))
    }

    /// Without the tests that vary, and only might reach the edit.
    pub(super) fn seen_to_reach(&self, trigger: Trigger) -> Vec<TestIndex> {
        let mut tests = self.suite.reaching(trigger.reach);
        tests.retain(|&test| !self.suite[test].trace.conjectured.contains(trigger.reach.0));
        tests
    }

    /// A mutated copy stands on one line, so `line!()` and `Location::caller()` are wrong in it. The test that detects
    /// the mutant must pass with a copy that has no edit. `faithful` has the sites and tests for which that is known.
    fn is_copy_faithful(
        &self,
        worker: &mut Worker,
        trigger: Trigger,
        judgement: &Judgement,
        faithful: &mut HashSet<(Site, TestIndex)>,
    ) -> Result<bool> {
        let Some((control, test)) = trigger.control().zip(judgement.verdict.detector()) else { return Ok(true) };
        if faithful.contains(&(trigger.site, test)) {
            return Ok(true);
        }
        let trial = Trial { arming: Arming::Mutant(control), ..Trial::unmutated(self) };
        let passes = trial.run(worker, &[test], Stage::Final)?.ending == TestResult::Passed;
        if passes {
            faithful.insert((trigger.site, test));
        }
        Ok(passes)
    }

    /// The tests that read or build the mutant's file, where no switch can reach.
    pub(super) fn readers(&self, mutant: MutantIndex) -> Vec<TestIndex> {
        let path = self.tree.root().join(&self.sources[self.catalog[mutant].file].path);
        self.suite.readers(path.as_ref())
    }
}
