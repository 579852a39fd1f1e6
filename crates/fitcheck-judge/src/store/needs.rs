//! What a run wants to know about each mutant. The store compares that with what earlier runs found.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Policy;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Needs {
    pub policy: Policy,
    pub explaining: Explaining,
    pub search: SearchOptions,
}

/// How far undetected mutants are explained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Explaining {
    #[default]
    Nothing,
    /// Only proofs of equivalence, which change the score.
    Proofs,
    /// Proofs, witnesses, and whether each survivor changes a value.
    Everything,
}

/// The options that decide what a search for explanations can find.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SearchOptions {
    /// The time that the user chose, if any.
    pub time: Option<Duration>,
    /// Functions may be called even where the system cannot confine the calls.
    pub may_run_unconfined: bool,
}

impl Needs {
    /// Whether an explanation that was found for the `earlier` needs is what a search would find for these.
    pub(super) fn accepts_explanation_for(&self, earlier: &Self) -> bool {
        match self.explaining {
            Explaining::Nothing => false,
            // Proofs do not depend on the time.
            Explaining::Proofs => self.search.may_run_unconfined == earlier.search.may_run_unconfined,
            Explaining::Everything => earlier.explaining == Explaining::Everything && self.search == earlier.search,
        }
    }
}
