//! Runs a property: the search for a failing case, and what is done with one.

mod alarm;
mod case;
mod diagnose;
mod failure;
mod fuzz;
mod isolate;
mod labels;
mod outcome;
mod panics;
mod premises;
mod runner;
mod saved;
mod search;
mod settings;
mod shorten;
mod summary;
mod teardown;
mod test;
mod test_id;
mod token;

pub(crate) use alarm::{Alarm, Lines};
#[cfg(feature = "tokio")]
pub(crate) use case::misuse;
pub(crate) use case::{Cases, Fault, Pair, Stop, Subject, describe_input, fail_at};
pub use case::{assume, fail};
pub(crate) use diagnose::diagnose;
pub use failure::Failure;
pub use fuzz::fuzz;
pub(crate) use labels::Shelved;
pub use labels::{cover, label};
pub use outcome::{Outcome, Property};
pub(crate) use panics::Quiet;
pub(crate) use premises::premise;
pub use runner::{Runner, check, for_all};
pub use summary::Summary;
pub(crate) use summary::count;
pub(crate) use teardown::Teardown;
pub use test::{Example, Named, run_property};
