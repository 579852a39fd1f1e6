//! Mutants to verdicts.

mod confirm;
mod doubts;
mod leftovers;
mod limits;
mod numbers;
mod order;
mod own;
mod runs;
mod switched;
mod triage;
mod trial;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

pub use confirm::failures_to_kill;
pub use doubts::Doubts;
use fitcheck_sandbox::Resource;
use fitcheck_source::mutate::{Catalog, MutantIndex};
use fitcheck_source::sources::Sources;
pub use limits::Allowance;
pub use numbers::LargeNumbers;
pub use order::{neighbourhoods, worth_optimising};
pub use own::OwnBuildKind;
use serde::{Deserialize, Serialize};
pub use triage::Triage;

use crate::build::WovenBuild;
use crate::measure::trace::{Suite, TestIndex};
use crate::project::WorkspaceCopy;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    /// No test is named where a doctest stopped compiling, or where the mutant made a new test.
    Killed(Option<TestIndex>),
    /// Plain `cargo test` detects it, where a build script reads the edit. With the reason.
    FailsPlainTest(String),
    /// It is in a proc macro, and a test no longer builds. That counts as killed. With the compiler's words.
    StopsTestsBuilding(String),
    Timeout(TestIndex, Resource),
    Survived,
    Uncovered,
    /// With the compiler's words.
    Invalid(String),
    /// With the proof.
    Equivalent(String),
    /// With the reason.
    Skipped(String),
}

impl Verdict {
    pub fn is_undetected(&self) -> bool {
        matches!(self, Self::Survived | Self::Uncovered)
    }

    pub fn is_detected(&self) -> bool {
        matches!(self, Self::Killed(_) | Self::FailsPlainTest(_) | Self::StopsTestsBuilding(_) | Self::Timeout(..))
    }

    /// With another text in place of the compiler's words.
    pub fn reworded(self, reword: impl Fn(&str) -> String) -> Self {
        match self {
            Self::StopsTestsBuilding(words) => Self::StopsTestsBuilding(reword(&words)),
            Self::Invalid(words) => Self::Invalid(reword(&words)),
            Self::Skipped(words) => Self::Skipped(reword(&words)),
            other => other,
        }
    }

    pub fn killer(&self) -> Option<TestIndex> {
        if let Self::Killed(test) = *self { test } else { None }
    }

    pub fn detector(&self) -> Option<TestIndex> {
        match *self {
            Self::Killed(test) => test,
            Self::Timeout(test, _) => Some(test),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The tests that detect it: only the first, unless this is an audit.
    pub killers: Vec<TestIndex>,
    /// Empty for a mutant that cannot be switched, and so cannot be traced.
    pub reached_by: Vec<TestIndex>,
    /// Whether the edited expression ever had another value in the tests that passed, if that is known.
    pub changes_value: Option<bool>,
    pub duration: Duration,
    pub own_build: bool,
}

impl From<Verdict> for Judgement {
    fn from(verdict: Verdict) -> Self {
        Self {
            killers: verdict.detector().into_iter().collect(),
            verdict,
            reached_by: Vec::new(),
            changes_value: None,
            duration: Duration::ZERO,
            own_build: false,
        }
    }
}

pub type Judgements = BTreeMap<MutantIndex, Judgement>;

impl Judgement {
    /// The first of the `detections` gives the verdict.
    fn of(detections: Vec<Verdict>, otherwise: Verdict) -> Self {
        let killers: BTreeSet<TestIndex> = detections.iter().filter_map(Verdict::detector).collect();
        Self { killers: killers.into_iter().collect(), ..detections.into_iter().next().unwrap_or(otherwise).into() }
    }
}

/// Told of each judgement as it is made, with the number in its stage. A mutant is judged again if its killer turns out flaky.
pub type Observer<'a> = &'a (dyn Fn(MutantIndex, &Judgement, usize) + Sync);

/// Asked before each mutant. Once it says so, the rest are left without a judgement.
pub type ShouldStop<'a> = &'a (dyn Fn() -> bool + Sync);

pub struct Judge<'a> {
    pub sources: &'a Sources,
    pub catalog: &'a Catalog,
    pub suite: &'a Suite,
    pub build: &'a WovenBuild<'a>,
    /// The woven programs are optimised beyond the user's profile.
    pub is_optimised: bool,
    /// They were so already when the tests' times were taken.
    pub was_traced_optimised: bool,
    /// Found when the first mutant hangs.
    pub large_numbers: OnceLock<LargeNumbers>,
    /// Held for all of a mutant's runs, if its tests use what another mutant could leave spoilt.
    pub turn_outside: Mutex<()>,
    pub tree: &'a WorkspaceCopy,
    pub allowance: Allowance,
    pub observer: Observer<'a>,
    pub doubts: Doubts,
    /// From earlier runs. Each is tried first.
    pub last_killers: BTreeMap<MutantIndex, TestIndex>,
    /// Each mutant meets all its tests, even once it is detected.
    pub is_audit: bool,
    pub should_stop: ShouldStop<'a>,
}

impl Judge<'_> {
    fn large_numbers(&self) -> &LargeNumbers {
        self.large_numbers.get_or_init(|| LargeNumbers::of(self.sources, self.catalog))
    }

    fn wants_more(&self, detections: &[Verdict]) -> bool {
        self.is_audit || detections.is_empty()
    }
}
