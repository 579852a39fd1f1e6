//! All that is known about the mutants and the tests during one run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use camino::Utf8PathBuf;
use fitcheck_judge::{Store, Verdict};
use fitcheck_source::mutate::MutantIndex;
use serde::{Deserialize, Serialize};

use super::cache::{Cache, Origin, Survey};
use super::weakening::Weakening;
use super::{Discovery, Selection, Treatment};
use crate::measure::trace::{LineCoverage, TestName};

/// A clone is a cheap snapshot, which another thread can save while the run goes on.
#[derive(Clone)]
pub struct RunState {
    pub discovery: Arc<Discovery>,
    /// The discovery's selection, which the trace may narrow.
    pub selection: Arc<Selection>,
    pub store: Store,
    pub suite: Arc<SuiteSummary>,
    pub seconds: Timings,
    /// The mutants whose verdicts are from an earlier run.
    reused: BTreeSet<MutantIndex>,
    /// This run has built and traced the tests.
    pub is_traced: bool,
    /// If this is set, no test's output is stored, and this notice is stored in its place.
    notice_for_outputs: Option<String>,
    pub(super) cache: Option<Cache>,
    pub(super) weakening: Arc<Weakening>,
    /// When time was last added to `seconds`.
    last_lap: Instant,
}

/// What the build and the trace have shown, apart from the tests themselves, which are in the store.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SuiteSummary {
    pub lines: BTreeMap<Utf8PathBuf, LineCoverage>,
    /// For a shard, a digest of the compiler's release, the manifests, and the workspace's files that tests read.
    pub inputs: String,
    pub unwoven: Vec<Unwoven>,
    /// The tests that fail without any mutant, and that the user has chosen to leave out.
    pub skipped_tests: BTreeSet<TestName>,
}

/// A function whose mutants each had a build of their own, because something fails when the function is woven.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unwoven {
    pub file: Utf8PathBuf,
    pub function: String,
    /// What fails, such as "the test `parses` fails".
    pub cause: String,
}

/// The seconds that each stage took, by the clock.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Timings {
    pub build: f64,
    pub trace: f64,
    pub switched: f64,
    pub own_builds: f64,
    pub explain: f64,
    pub total: f64,
}

/// A verdict without its details, or the lack of a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum VerdictKind {
    Killed,
    Timeout,
    Survived,
    Uncovered,
    Equivalent,
    Invalid,
    Skipped,
    Pending,
}

impl RunState {
    /// The state in which nothing is known yet.
    pub fn new(discovery: Arc<Discovery>) -> Self {
        Self {
            selection: Arc::new(discovery.selection.clone()),
            store: Store::default(),
            suite: Arc::default(),
            seconds: Timings::default(),
            reused: BTreeSet::new(),
            is_traced: false,
            notice_for_outputs: None,
            cache: None,
            weakening: Arc::default(),
            last_lap: discovery.started,
            discovery,
        }
    }

    /// The final verdict on a selected mutant, if it has one yet.
    pub fn verdict(&self, mutant: MutantIndex) -> Option<Verdict> {
        match self.selection.0.get(&mutant)? {
            Treatment::Test => self.store.verdict(self.discovery.key(mutant)),
            Treatment::Skip(reason) => Some(Verdict::Skipped(reason.clone())),
        }
    }

    /// The kind of each selected mutant's verdict, in the order of the source.
    pub fn verdict_kinds(&self) -> Vec<VerdictKind> {
        self.selection.0.keys().map(|&mutant| VerdictKind::of(self.verdict(mutant).as_ref())).collect()
    }

    pub fn reused_count(&self) -> usize {
        self.reused.iter().filter(|&&mutant| self.selection.wants(mutant)).count()
    }

    /// Why the next run cannot reuse this run's verdicts, if that is so.
    pub fn obstacle_to_reuse(&self) -> Option<String> {
        self.cache.as_ref()?.obstacle_to_reuse()
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.cache.as_ref().map(Cache::origin)
    }

    /// The files in and around the workspace that the builds or the tests are known to read.
    pub fn known_files(&self) -> Vec<PathBuf> {
        self.cache.as_ref().map(|cache| cache.known_files(self.discovery.workspace.root().as_ref())).unwrap_or_default()
    }

    /// Counts as reused every verdict that the store has now, except those that this run has `found`.
    pub(super) fn count_verdicts_as_reused(&mut self, found: impl IntoIterator<Item = MutantIndex>) {
        let is_kept = |&mutant: &MutantIndex| self.store.has_enough_for_verdict(self.discovery.key(mutant));
        self.reused = self.selection.wanted().filter(is_kept).collect();
        for mutant in found {
            self.reused.remove(&mutant);
        }
        if self.is_traced || !self.cache.as_ref().is_some_and(|cache| cache.is_outdated) {
            log::debug!("Earlier runs give {} of {} verdicts", self.reused_count(), self.selection.wanted().count());
        }
    }

    pub(super) fn count_as_not_reused(&mut self, mutant: MutantIndex) {
        self.reused.remove(&mutant);
    }

    pub(super) fn needs_build(&self) -> bool {
        // Only a trace shows which mutants a changed test reaches.
        let has_changed_tests = self.discovery.changes.as_ref().is_some_and(|changes| changes.tests.is_some());
        has_changed_tests || self.selection.wanted().any(|mutant| !self.store.is_complete(self.discovery.key(mutant)))
    }

    pub(super) fn lacks_verdicts(&self) -> bool {
        self.selection.wanted().any(|mutant| self.verdict(mutant).is_none())
    }

    /// Keeps the tests' output out of the cache, since it may show a secret in a form that fitcheck cannot recognise.
    /// `cause` is a clause that can follow "because".
    pub(super) fn withhold_outputs(&mut self, cause: &str) {
        self.notice_for_outputs.get_or_insert_with(|| {
            format!("(Not stored, for fear of a secret, because {cause}.\nThe command below shows the output.)")
        });
    }

    /// Adds the time since the last lap to one stage.
    pub(super) fn lap(&mut self, stage: fn(&mut Timings) -> &mut f64) {
        *stage(&mut self.seconds) += self.last_lap.elapsed().as_secs_f64();
        self.last_lap = Instant::now();
    }

    /// Writes the facts to the cache. Before the trace there is nothing new to write. See [`Cache::save`] for the `survey`.
    pub(super) fn save(&self, survey: Option<&Survey>) -> Result<()> {
        let Some(mut cache) = self.cache.clone().filter(|_| self.is_traced) else { return Ok(()) };
        let mut store = self.store.clone();
        if let Some(notice) = &self.notice_for_outputs {
            store.withhold_outputs(notice);
        }
        if self.discovery.changes.is_none() {
            self.note_detections(Arc::make_mut(&mut cache.detected));
        }
        cache.save(store, &self.suite, survey)
    }
}

impl VerdictKind {
    pub fn of(verdict: Option<&Verdict>) -> Self {
        match verdict {
            Some(Verdict::Killed(_)) => Self::Killed,
            Some(Verdict::Timeout(..)) => Self::Timeout,
            Some(Verdict::Survived) => Self::Survived,
            Some(Verdict::Uncovered) => Self::Uncovered,
            Some(Verdict::Equivalent(_)) => Self::Equivalent,
            Some(Verdict::Invalid(_)) => Self::Invalid,
            Some(Verdict::Skipped(_)) => Self::Skipped,
            None => Self::Pending,
        }
    }

    pub fn is_scored(self) -> bool {
        self <= Self::Uncovered
    }

    pub fn is_detected(self) -> bool {
        matches!(self, Self::Killed | Self::Timeout)
    }

    pub fn is_undetected(self) -> bool {
        matches!(self, Self::Survived | Self::Uncovered)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Killed => "killed",
            Self::Timeout => "timeout",
            Self::Survived => "survived",
            Self::Uncovered => "uncovered",
            Self::Equivalent => "equivalent",
            Self::Invalid => "invalid",
            Self::Skipped => "skipped",
            Self::Pending => "pending",
        }
    }
}
