//! What the judge concludes about a mutant.

use std::time::Duration;

use fitcheck_sandbox::Resource;
use serde::{Deserialize, Serialize};

use crate::{Basis, Evidence, Pass, TestIndex};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Killed(Killer),
    Timeout(TestIndex, Resource),
    Survived,
    Uncovered,
    /// The edit does not compile, with the compiler's message.
    Invalid(String),
    /// The edit changes nothing, with the proof.
    Equivalent(String),
    /// The mutant was not tested, with the reason.
    Skipped(String),
}

/// What killed a mutant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Killer {
    Test(TestIndex),
    /// A test that is not in the suite, by its name: a doctest that is only compiled, or a test that the mutant generates.
    OtherTest(String),
    /// The mutant is in a proc macro, and a test that uses the macro no longer builds. With the compiler's message.
    TestsDoNotBuild(String),
    /// Plain `cargo test` fails, after a build script has read the edit.
    CargoTest,
}

impl Verdict {
    pub fn is_detected(&self) -> bool {
        matches!(self, Self::Killed(_) | Self::Timeout(..))
    }

    pub fn is_undetected(&self) -> bool {
        matches!(self, Self::Survived | Self::Uncovered)
    }

    /// The test of the suite that failed or passed a limit.
    pub fn detector(&self) -> Option<TestIndex> {
        match *self {
            Self::Killed(Killer::Test(test)) | Self::Timeout(test, _) => Some(test),
            _ => None,
        }
    }
}

/// A verdict, with all that was found on the way to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The tests that detect the mutant, in the order of the suite. Only an audit looks for more than one.
    pub detectors: Vec<TestIndex>,
    /// The detectors that were known to be flaky when the trial began, and so had to fail many times in a row.
    pub flaky_detectors: Vec<TestIndex>,
    /// The tests that run the edited code. Empty for a mutant that has no switch, since only switches are traced.
    pub reached_by: Vec<TestIndex>,
    /// Whether the edited expression ever had another value in the tests that passed, if that is known.
    pub changes_value: Option<bool>,
    /// The time that workers spent on the mutant.
    pub duration: Duration,
    pub evidence: Evidence,
    /// A detection rests only on the run that showed it. Any other verdict, and an audit's, rests on all the runs.
    pub basis: Basis,
    /// The runs of an undetected, switched mutant. They are not in `basis`, since each can be repeated by itself.
    pub passes: Vec<Pass>,
}

impl Judgement {
    /// For a verdict that no test had to run for.
    pub fn without_runs(verdict: Verdict) -> Self {
        Self {
            verdict,
            detectors: Vec::new(),
            flaky_detectors: Vec::new(),
            reached_by: Vec::new(),
            changes_value: None,
            duration: Duration::ZERO,
            evidence: Evidence::default(),
            basis: Basis::default(),
            passes: Vec::new(),
        }
    }

    /// All that the verdict rests on, with its passes.
    pub fn whole_basis(&self) -> Basis {
        let mut basis = self.basis.clone();
        self.passes.iter().for_each(|pass| basis.add(&pass.basis));
        basis
    }

    /// Those of the `tests` that the verdict does not rest on.
    pub(crate) fn untried(&self, tests: &[TestIndex]) -> Vec<TestIndex> {
        let bases = || self.passes.iter().map(|pass| &pass.basis).chain([&self.basis]);
        tests.iter().copied().filter(|test| !bases().any(|basis| basis.tests.contains(test))).collect()
    }

    /// Gives each test its position in a new suite. Returns false if that suite lacks a test which the verdict rests on.
    pub(crate) fn renumber_tests(&mut self, new_position: impl Fn(TestIndex) -> Option<TestIndex>) -> bool {
        if !self.whole_basis().tests.iter().chain(&self.detectors).all(|&test| new_position(test).is_some()) {
            return false;
        }
        let renumbered = |tests: &[TestIndex]| tests.iter().filter_map(|&test| new_position(test)).collect::<Vec<_>>();
        if let Verdict::Killed(Killer::Test(test)) | Verdict::Timeout(test, _) = &mut self.verdict {
            *test = new_position(*test).expect("the test is a detector");
        }
        for tests in [&mut self.detectors, &mut self.flaky_detectors, &mut self.reached_by] {
            *tests = renumbered(tests);
            tests.sort();
        }
        for run in &mut self.evidence.runs {
            let kept = renumbered(&run.first_tests);
            run.further_tests += run.first_tests.len() - kept.len();
            run.first_tests = kept;
        }
        for basis in self.passes.iter_mut().map(|pass| &mut pass.basis).chain([&mut self.basis]) {
            basis.tests = basis.tests.iter().filter_map(|&test| new_position(test)).collect();
        }
        true
    }
}
