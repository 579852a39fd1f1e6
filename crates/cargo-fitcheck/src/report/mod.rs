//! One model of a run's result, and one file for each way to show it.

mod assemble;
mod diagnostics;
mod model;
mod patch;
mod summary;
mod tally;
mod text;

pub use assemble::{Findings, assemble};
pub use diagnostics::survivors;
pub use model::*;
pub use patch::patch;
pub use summary::summary;
pub use tally::Tally;
pub use text::{count, printable, seconds};
