//! A run's results as they come in. They are written out now and then, so that a run can be killed at any time.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use fitcheck_source::mutate::MutantIndex;

use super::output::Output;
use super::survey::Selected;
use super::{Cli, Survey};
use crate::engine::cache::Cache;
use crate::measure::judge::Judgement;
use crate::measure::trace::TestIndex;
use crate::project::repository_root;
use crate::report::{self, Extras, FORMAT_VERSION, Report, Results, ShardOf, Timings, assemble};
use crate::search::explain::Explanation;

const LEAST_PAUSE: Duration = Duration::from_secs(1);
/// Writing then takes at most one part in this many of one worker's time.
const PAUSE_PER_WRITE: u32 = 30;

pub struct Ledger<'a> {
    survey: &'a Survey,
    cli: &'a Cli,
    output: &'a Output<'a>,
    entries: Mutex<Entries>,
}

pub struct Entries {
    pub selected: Selected,
    pub results: Results,
    pub cache: Cache,
    pub seconds: Timings,
    /// How many of the selected mutants' verdicts came from the cache.
    pub reused: usize,
    next_write: Instant,
}

impl Entries {
    /// The mutants that lack a verdict, or else an explanation that they should have.
    pub fn unfinished(&self, explains: bool) -> Selected {
        let is_finished = |mutant: &MutantIndex| {
            let is_explained = !explains || self.results.explanations.contains_key(mutant);
            self.results.judgements.get(mutant).is_some_and(|it| is_explained || !it.verdict.is_undetected())
        };
        let wanted = self.selected.iter().filter(|(mutant, skip)| skip.is_none() && !is_finished(mutant));
        wanted.map(|(&mutant, _)| (mutant, None)).collect()
    }

    /// The selected mutants that no test detects, and that no proof excuses.
    pub fn undetected(&self) -> impl Iterator<Item = MutantIndex> {
        let Results { judgements, explanations, .. } = &self.results;
        let is_undetected = |mutant: &MutantIndex| {
            judgements.get(mutant).is_some_and(|it| it.verdict.is_undetected())
                && !matches!(explanations.get(mutant), Some(Explanation::Equivalent(_)))
        };
        self.selected.iter().filter(|(_, skip)| skip.is_none()).map(|(&mutant, _)| mutant).filter(is_undetected)
    }

    pub fn count_reused(&mut self) {
        self.reused = self
            .selected
            .iter()
            .filter(|(mutant, skip)| skip.is_none() && self.results.judgements.contains_key(mutant))
            .count();
    }
}

impl<'a> Ledger<'a> {
    pub fn new(survey: &'a Survey, cli: &'a Cli, output: &'a Output, cache: Cache, results: Results) -> Self {
        let (selected, seconds) = (survey.selected.clone(), Timings::default());
        let mut entries = Entries { selected, results, cache, seconds, reused: 0, next_write: Instant::now() };
        entries.count_reused();
        Self { survey, cli, output, entries: Mutex::new(entries) }
    }

    pub fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn note(&self, mutant: MutantIndex, judgement: &Judgement) {
        let mut entries = self.entries();
        entries.results.judgements.insert(mutant, judgement.clone());
        entries.results.is_vetted = false;
        if Instant::now() >= entries.next_write {
            drop(entries);
            // The write at the end will say what is wrong.
            let _ = self.checkpoint();
        }
    }

    /// For a run that stops because a test has broken. Its partial report must not credit that test.
    pub fn withdraw_kills_by(&self, tests: &BTreeSet<TestIndex>) {
        self.entries().results.judgements.retain(|_, it| !it.killers.iter().any(|test| tests.contains(test)));
        // The error that stops the run matters more than this one.
        let _ = self.checkpoint();
    }

    pub fn checkpoint(&self) -> Result<()> {
        let (mut entries, started) = (self.entries(), Instant::now());
        entries.cache.save(&entries.results, &self.survey.catalog)?;
        // The last run's report, with its witnesses, stays.
        if !self.cli.suggests() {
            self.output.save(&self.report(&entries, true))?;
        }
        entries.next_write = Instant::now() + LEAST_PAUSE.max(started.elapsed() * PAUSE_PER_WRITE);
        Ok(())
    }

    pub fn report(&self, entries: &Entries, is_partial: bool) -> Report {
        let Survey { sources, catalog, workspace, started, digest, .. } = self.survey;
        let ranks = || entries.selected.keys().map(|mutant| mutant.0).collect();
        let root = workspace.root();
        let extras = Extras {
            format_version: FORMAT_VERSION,
            seconds: Timings { total: started.elapsed().as_secs_f64(), ..entries.seconds },
            is_partial,
            reused: entries.reused,
            workspace_path: repository_root(root)
                .and_then(|top| root.strip_prefix(top).ok())
                .unwrap_or("".into())
                .to_owned(),
            shard: self.cli.part.shard.map(|it| ShardOf {
                index: it.index,
                count: it.count,
                run: digest.clone(),
                inputs: entries.results.inputs.clone(),
                ranks: ranks(),
            }),
            left_out: self.survey.left_out(),
            unwoven: entries.results.unwoven.clone(),
            skipped_tests: entries.results.skipped_tests.clone(),
            unmutated_members: self.survey.unmutated_members(),
            audit: None,
        };
        let mut report = assemble(sources, catalog, &entries.selected, &entries.results, extras);
        report.fitcheck.audit = (self.cli.is_audit() && !is_partial).then(|| report::audit(&report));
        report
    }
}
