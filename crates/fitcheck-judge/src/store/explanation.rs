//! What the search found out about an undetected mutant.

use serde::{Deserialize, Serialize};

use crate::MutantKey;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Explanation {
    Witness(Witness),
    /// The mutant changes nothing, with the proof.
    Equivalent(String),
    Unexplained {
        reason: String,
        /// On this many inputs, the mutant did what the original does.
        inputs: u64,
    },
}

/// A test that passes on the original and fails on the mutant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    pub name: String,
    /// The test's source, to be appended to the mutant's file.
    pub test: String,
    /// What the original and the mutant do.
    pub effect: String,
    /// All the undetected mutants that the test is known to kill.
    pub kills: Vec<MutantKey>,
}
