//! All that some runs have used, and so all that their results can depend on.

use std::collections::{BTreeSet, HashSet};

use fitcheck_sandbox::Effects;
use fitcheck_source::weave::Site;
use serde::{Deserialize, Serialize};

/// What only the probe can see.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ProbeRecord {
    /// The entries of the functions that were called.
    pub entries: HashSet<Site>,
    /// The hashes of the names of the variables that were asked for.
    pub variables: BTreeSet<u32>,
    pub may_read_any_variable: bool,
    pub reads_date: bool,
}

#[derive(Default)]
pub struct Footprint {
    pub probe: ProbeRecord,
    pub effects: Effects,
    /// The sandbox has not watched some run, so `effects` is not complete.
    pub is_unwatched: bool,
}

impl ProbeRecord {
    pub fn add(&mut self, other: &Self) {
        self.entries.extend(&other.entries);
        self.variables.extend(&other.variables);
        self.may_read_any_variable |= other.may_read_any_variable;
        self.reads_date |= other.reads_date;
    }
}
