//! Takes the mutants that lack a verdict through the ways to get one, from the quickest to the slowest: a switch, a
//! build of their own, and plain `cargo test`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use anyhow::Result;
use fitcheck_sandbox::Watching;
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::sources::FileId;
use fitcheck_source::weave::Trigger;

use super::Survey;
use super::ledger::{Entries, Ledger};
use super::passing_build::PassingBuild;
use super::progress::warn;
use super::stages::{Pipeline, Stopwatch};
use crate::build::{Optimised, OwnBuilder};
use crate::measure::harness::Harness;
use crate::measure::judge::{
    Allowance, Doubts, Judge, Judgement, Judgements, OwnBuildKind, Triage, Verdict, failures_to_kill, worth_optimising,
};
use crate::measure::plain::{PlainResult, PlainTester, read_by_scripts};
use crate::measure::trace::{Suite, TestIndex};
use crate::text::count;

impl Pipeline<'_> {
    /// A mutant that `is_news` stops a run with `--stop-at-survivor`, if it is undetected.
    pub(super) fn judge(
        &self,
        ledger: &Ledger,
        harness: &Harness,
        passing: &mut PassingBuild,
        suite: &Suite,
        is_news: &(dyn Fn(MutantIndex) -> bool + Sync),
        watch: &mut Stopwatch,
    ) -> Result<()> {
        let Survey { sources, catalog, .. } = self.survey;
        let (jobs, names) = (self.cli.run.jobs(), self.survey.names());
        let mut workers = harness.workers(jobs, &passing.build.woven)?;
        let pending = self.triage(&ledger.entries(), passing, suite).switched;
        let optimised = worth_optimising(suite, &pending, &passing.build.woven, passing.build.compile_time());
        if optimised > passing.build.optimised() {
            passing.optimise(optimised, || suite.still_passes(&mut workers))?;
            watch.lap(|seconds| &mut seconds.build);
        }
        let passing = &*passing;

        let path_of = |mutant: MutantIndex| PathBuf::from(sources.root.join(&sources[catalog[mutant].file].path));
        let files: BTreeSet<PathBuf> = ledger.entries().unfinished(false).into_keys().map(path_of).collect();
        let read_at_build_time = read_by_scripts(self.builder, harness, &passing.build, &files)?;
        let is_provisional = |mutant: MutantIndex, judgement: &Judgement| {
            judgement.verdict.is_undetected() && read_at_build_time.contains(&path_of(mutant))
        };
        let has_survivor = AtomicBool::new(false);
        let should_stop = || self.cli.stops_at_survivor() && has_survivor.load(Ordering::Relaxed);
        let without_secrets =
            |it: Judgement| Judgement { verdict: it.verdict.reworded(|words| passing.secrets.redact(words)), ..it };
        let record = |mutant: MutantIndex, judgement: &Judgement| {
            if judgement.verdict == Verdict::Survived && self.cli.command.is_none() {
                self.progress.alert("Survived", &names.described(&catalog[mutant]));
            }
            has_survivor.fetch_or(judgement.verdict.is_undetected() && is_news(mutant), Ordering::Relaxed);
            let reads = self.lasting(harness.take_mutants_reads());
            ledger.entries().cache.add_inputs(reads);
            ledger.note(mutant, &without_secrets(judgement.clone()));
        };
        let observer = |mutant: MutantIndex, judgement: &Judgement, total: usize| {
            if !is_provisional(mutant, judgement) {
                record(mutant, judgement);
            }
            self.progress.advance(total);
        };
        let judge = Judge {
            sources,
            catalog,
            suite,
            build: &passing.build,
            is_optimised: passing.build.optimised() != Optimised::Nothing,
            was_traced_optimised: passing.traced_as != Optimised::Nothing,
            turn_outside: Mutex::new(()),
            large_numbers: OnceLock::new(),
            tree: &self.builder.layout.tree,
            allowance: Allowance::new(self.cli.run.limit_factor.get(), jobs),
            observer: &observer,
            doubts: Doubts::of(suite),
            last_killers: self.last_killers(&ledger.entries()),
            is_audit: self.cli.is_audit(),
            should_stop: &should_stop,
        };
        let Triage { mut switched, mut own_builds, .. } = {
            let mut entries = ledger.entries();
            if !entries.results.is_vetted {
                judge.keep_believed(&mut workers, &mut entries.results.judgements)?;
            }
            let mut triage = self.triage(&entries, passing, suite);
            let settled = std::mem::take(&mut triage.settled).into_iter();
            entries.results.judgements.extend(settled.map(|(mutant, it)| (mutant, without_secrets(it))));
            has_survivor.store(entries.undetected().any(is_news), Ordering::Relaxed);
            triage
        };
        if passing.build.woven.defers_constants {
            let broken = judge.breaking_constants(&mut workers, &switched)?;
            switched.retain(|(mutant, _)| !broken.contains(mutant));
            own_builds.extend(broken);
        }
        let withdraw_doubted = |_: &anyhow::Error| ledger.withdraw_kills_by(&judge.doubts.flaky());
        let mut judgements = Judgements::new();
        if !switched.is_empty() {
            let what = format!("{} against {}", count(switched.len(), "mutant"), count(suite.tests.len(), "test"));
            self.progress.stage("Testing", &what);
            judgements.extend(judge.switched(&mut workers, &switched).inspect_err(withdraw_doubted)?);
        }
        watch.lap(|seconds| &mut seconds.switched);

        for mutant in judge.doubts.for_plain_edit() {
            // A verdict that was withdrawn may have been noted before.
            ledger.entries().results.judgements.remove(&mutant);
            own_builds.push(mutant);
        }
        if !own_builds.is_empty() && !should_stop() {
            let what = format!("for {} that a switch at run time cannot judge", count(own_builds.len(), "mutant"));
            self.progress.stage("Rebuilding", &what);
            let open = |kind: OwnBuildKind| {
                let is_confined = kind == OwnBuildKind::RunsAtBuildTime;
                let confinement = is_confined.then(|| harness.sandbox.confinement(Watching::Writes)).transpose()?;
                let optimised = if kind == OwnBuildKind::Doubted { Optimised::Nothing } else { passing.traced_as };
                OwnBuilder::new(self.builder, confinement, &passing.build, optimised)
            };
            judgements.extend(judge.own_builds(&mut workers, &own_builds, open).inspect_err(withdraw_doubted)?);
        }
        let provisional: Judgements = judgements.extract_if(.., |&mutant, it| is_provisional(mutant, it)).collect();
        if !provisional.is_empty() && !should_stop() {
            self.judge_plainly(harness, passing, provisional, !judge.doubts.flaky().is_empty(), &record)?;
        }
        watch.lap(|seconds| &mut seconds.own_builds);
        let results = &mut ledger.entries().results;
        results.judgements.extend(judgements.into_iter().map(|(mutant, it)| (mutant, without_secrets(it))));
        judge.doubts.flaky().into_iter().for_each(|test| results.tests[test.0].is_flaky = true);
        results.is_vetted = true;
        Ok(())
    }

    fn triage(&self, entries: &Entries, passing: &PassingBuild, suite: &Suite) -> Triage {
        let is_reached = |trigger: Trigger| !suite.reaching(trigger.site).is_empty();
        Triage::of(&entries.unfinished(false), &self.survey.catalog, &passing.plan, &passing.build, is_reached)
    }

    /// For undetected mutants in files that a build script reads. Only `cargo test` itself shows the script their edit.
    fn judge_plainly(
        &self,
        harness: &Harness,
        passing: &PassingBuild,
        undetected: Judgements,
        has_flaky_test: bool,
        record: &dyn Fn(MutantIndex, &Judgement),
    ) -> Result<()> {
        let total = undetected.len();
        self.progress.stage("Editing", &format!("for {} whose file a build script reads", count(total, "mutant")));
        let skipped: Vec<&str> = passing.skipped.iter().map(|test| test.name.as_str()).collect();
        let mut tester = match self.plain_tester(harness, &skipped, undetected.keys().copied()) {
            Ok(tester) => tester,
            Err(error) => {
                let cause = error.to_string();
                warn(&format!(
                    "a build script may read the source, but is not shown the edits: {}",
                    cause.lines().next().unwrap_or_default()
                ));
                undetected.iter().for_each(|(&mutant, judgement)| record(mutant, judgement));
                return passing.build.binaries.show();
            }
        };
        for (mutant, judgement) in undetected {
            let mut result = self.test_plainly(&mut tester, mutant, 0)?;
            for _ in 1..failures_to_kill(has_flaky_test) {
                if result == PlainResult::Fails {
                    result = self.test_plainly(&mut tester, mutant, 0)?;
                }
            }
            let verdict = match result {
                PlainResult::Passes => judgement.verdict,
                PlainResult::DoesNotBuild(message) => Verdict::Invalid(message),
                PlainResult::Fails | PlainResult::Exceeds(_) => {
                    tester.ensure_unmutated_passes()?;
                    Verdict::FailsPlainTest("a build script reads the edit, and `cargo test` then fails".to_owned())
                }
            };
            record(mutant, &Judgement { verdict, own_build: true, ..judgement });
            self.progress.advance(total);
        }
        passing.build.binaries.show()
    }

    /// One that has been seen to work with a blank line added to the files of these mutants.
    pub(super) fn plain_tester<'h>(
        &'h self,
        harness: &'h Harness,
        skipped: &[&str],
        mutants: impl Iterator<Item = MutantIndex>,
    ) -> Result<PlainTester<'h>> {
        let files: BTreeSet<FileId> = mutants.map(|mutant| self.survey.catalog[mutant].file).collect();
        let files = files.into_iter().map(|file| &self.survey.sources[file]);
        let texts: Vec<_> = files.map(|file| (file.path.as_path(), format!("{}\n", file.code.text()))).collect();
        PlainTester::start(
            self.builder,
            harness,
            skipped,
            &texts.iter().map(|(path, text)| (*path, text.as_str())).collect(),
        )
    }

    pub(super) fn test_plainly(&self, tester: &mut PlainTester, mutant: MutantIndex, seed: u64) -> Result<PlainResult> {
        let mutant = &self.survey.catalog[mutant];
        let file = &self.survey.sources[mutant.file];
        tester.test(&[(file.path.as_path(), mutant.mutated_file(file.code.text()).as_str())].into(), seed)
    }

    fn last_killers(&self, entries: &Entries) -> BTreeMap<MutantIndex, TestIndex> {
        let tests: HashMap<&String, usize> =
            entries.results.tests.iter().enumerate().map(|(at, test)| (&test.name, at)).collect();
        let killer = |&mutant: &MutantIndex| {
            let name = entries.cache.last_killers.get(&self.survey.catalog[mutant].id)?;
            Some((mutant, TestIndex(*tests.get(name)?)))
        };
        entries.selected.keys().filter_map(killer).collect()
    }
}
