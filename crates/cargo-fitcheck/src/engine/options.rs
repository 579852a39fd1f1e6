//! What the user asks of the engine.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use camino::Utf8PathBuf;
use fitcheck_judge::{MutantKey, Needs};
use fitcheck_sandbox::UserPermissions;
use fitcheck_source::mutate::MutantIndex;

use crate::build::TestOptions;
use crate::project::CargoOptions;

/// How to build and run the tests. These stay the same for all the runs of one engine.
#[derive(Clone)]
pub struct Options {
    pub cargo: CargoOptions,
    pub tests: TestOptions,
    /// How many tests may compute at the same time.
    pub jobs: usize,
    /// How many tests may be in progress at the same time, counting those that sleep. This is at least `jobs`.
    pub workers: usize,
    /// The user's factor on the limits that make a timeout.
    pub limit_factor: f64,
    pub permissions: UserPermissions,
    /// Mutants may run even where the system cannot refuse their writes.
    pub may_run_unconfined: bool,
}

/// What one run is to find out.
#[derive(Clone, Default)]
pub struct Goal {
    pub needs: Needs,
    /// Nothing from earlier runs is used.
    pub is_fresh: bool,
    /// This mutant is judged again even if its verdict still holds.
    pub rerun: Option<MutantIndex>,
    /// Only these mutants are judged, and none is explained. The others are woven all the same, so the build is incremental.
    pub only: Option<BTreeSet<MutantIndex>>,
    /// The run stops as soon as one of these mutants is undetected.
    pub stop_at: BTreeSet<MutantIndex>,
    /// These mutants get their verdicts before any other is started.
    pub urgent: BTreeSet<MutantIndex>,
    /// The mutants that a baseline has as detected, each with the name of its detector. Under a diff, the run finds those
    /// that no longer are. If this is absent, the cache stands in for the baseline.
    pub detected_before: Option<BTreeMap<MutantKey, String>>,
    /// The run stops at this moment, with the verdicts that it has by then.
    pub deadline: Option<Instant>,
    /// A suite without any test is no error.
    pub allows_empty_suite: bool,
    /// The run is one of several shards, which must all have had the same inputs.
    pub is_shard: bool,
    /// The files that the caller will write. A change to them does not make stored verdicts stale.
    pub outputs: Vec<Utf8PathBuf>,
    /// The words of the command line that a later command needs in order to repeat a verdict.
    pub flags: Vec<String>,
}

impl Options {
    /// The options that can change a verdict, in words that are the same on any machine.
    pub fn for_verdicts(&self) -> String {
        let cargo = CargoOptions {
            manifest_path: None,
            target_dir: None,
            locked: false,
            offline: false,
            frozen: false,
            ..self.cargo.clone()
        };
        format!("{:?}", (env!("CARGO_PKG_VERSION"), cargo, &self.tests, self.limit_factor))
    }
}
