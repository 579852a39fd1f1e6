//! One model of a run's result, and one file for each way to show it.

mod assemble;
mod audit;
mod audit_text;
mod baseline;
mod diagnosis;
mod diagnostics;
mod findings;
mod formats;
mod html;
mod merge;
mod model;
pub mod news;
mod patch;
mod summary;
mod tally;
mod why;
mod witnesses;

pub use assemble::{ShardRun, assemble};
pub use audit::audit;
pub use audit_text::{audit_text, small_set_names};
pub use diagnostics::{findings_text, survivors};
pub use findings::{Finding, LEADING_FINDINGS, findings};
pub use formats::{Format, annotations, headline, without_commands};
pub use html::html;
pub use merge::merge;
pub use model::*;
pub use patch::patch;
pub use summary::{scores, summary, timings};
pub use tally::{Share, Tally};
pub use why::why;
pub use witnesses::{FileChange, fewest_witnesses, file_changes};
