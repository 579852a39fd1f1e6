//! How far a trial goes once a test has detected its mutant. An audit differs from a usual run only by these rules.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Policy {
    /// The first test that detects the mutant ends its trial.
    #[default]
    FirstDetector,
    /// Every test that reaches the mutant runs, to find all that detect it. An audit needs that.
    AllDetectors,
}

/// What is left to do after a batch of tests did not pass.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct FollowUp {
    /// The positions of the tests that may detect the mutant.
    pub suspects: Vec<usize>,
    /// The position of the first test that must go back into the queue.
    pub first_unfinished: usize,
}

impl Policy {
    /// Whether more tests must run, after this many have detected the mutant.
    pub(crate) fn wants_more(self, detections: usize) -> bool {
        detections == 0 || self.runs_every_test()
    }

    /// Whether each test needs a result of its own. A batch then goes on after a failure, and the result of a whole
    /// program does not stand in for the results of its tests.
    pub(crate) fn runs_every_test(self) -> bool {
        self == Self::AllDetectors
    }

    /// `passes` says whether each test of the batch passed, as far as the tests were seen to end.
    pub(crate) fn follow_up(self, passes: &[bool], batch_size: usize) -> FollowUp {
        let mut suspects: Vec<usize> = (0..passes.len()).filter(|&position| !passes[position]).collect();
        // This test was running when the process ended. If all tests ended, it is the last one.
        let last = passes.len().min(batch_size - 1);
        let was_cut_short = passes.len() < batch_size;
        if suspects.is_empty() || was_cut_short {
            suspects.push(last);
        }
        match self {
            Self::FirstDetector => FollowUp { suspects: vec![suspects[0]], first_unfinished: suspects[0] + 1 },
            Self::AllDetectors => FollowUp { suspects, first_unfinished: last + 1 },
        }
    }
}
