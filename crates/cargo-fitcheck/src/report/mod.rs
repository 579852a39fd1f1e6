//! One model of a run's result, and one file for each way to show it.

mod assemble;
mod audit;
mod audit_text;
mod diagnostics;
mod model;
mod patch;
mod summary;
mod tally;
mod text;
mod witnesses;

pub use assemble::{Findings, assemble};
pub use audit::audit;
pub use audit_text::{audit_text, small_set_names};
pub use diagnostics::survivors;
pub use model::*;
pub use patch::patch;
pub use summary::{scores, summary};
pub use tally::Tally;
pub use text::{count, printable, seconds};
pub use witnesses::Pinning;
