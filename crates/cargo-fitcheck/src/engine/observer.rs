//! How the engine tells its caller what is going on.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use fitcheck_source::mutate::MutantIndex;

use super::RunState;
use crate::measure::secrets::Secrets;

/// An observer only reads. Its methods may be called from any thread, and do nothing by default.
#[allow(unused_variables, reason = "the names document the parameters")]
pub trait Observer: Sync {
    /// A stage has begun. For example, `verb` is "Testing" and `what` is "12 mutants against 3 tests".
    fn stage(&self, verb: &str, what: &str) {}

    /// One more of the stage's `total` items is done.
    fn advance(&self, total: usize) {}

    /// This many mutants have a verdict, of the `total` that this run judges, and the rest will take about this long.
    fn judged(&self, done: usize, total: usize, time_left: Duration) {}

    /// The tests have passed with the mutant that this line describes.
    fn survived(&self, mutant: &str) {}

    /// The mutants in [`Goal::urgent`](super::Goal::urgent) have got their verdicts. This is not called if they had them already.
    fn urgent_ones_judged(&self, state: &RunState, urgent: &BTreeSet<MutantIndex>) {}

    fn warn(&self, message: &str) {}

    /// These are the values that no message may show from now on.
    fn secrets_found(&self, secrets: &Arc<Secrets>) {}

    /// Gives the state before the build, and now and then after that. A run can be killed at any time, so this is the
    /// moment to write a partial report.
    fn checkpoint(&self, state: &RunState) -> Result<()> {
        Ok(())
    }
}
