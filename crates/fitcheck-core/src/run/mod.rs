//! Runs a property: searches for a failing case, and then shrinks, reports and saves it.
//!
//! `runner` has the entry points, and `test` puts the steps in order.

mod alarm;
mod case;
mod diagnose;
pub(crate) mod driven;
mod failure;
mod flaky;
mod free_parts;
mod fuzz;
mod isolate;
mod labels;
mod outcome;
mod panics;
mod premises;
mod runner;
mod same;
mod saved;
mod search;
mod settings;
mod shorten;
mod steering;
mod summary;
mod teardown;
mod test;
mod test_id;
mod token;
mod tyche;
mod variety;

pub(crate) use alarm::{Alarm, AlarmMessages};
#[cfg(feature = "tokio")]
pub(crate) use case::misuse;
pub(crate) use case::{CaseRunner, Fault, LocalSubject, Stop, Subject, describe_input, fail_at};
pub use case::{assume, fail};
pub(crate) use diagnose::diagnose;
pub use failure::Failure;
pub use fuzz::fuzz;
pub(crate) use labels::OuterLabels;
pub use labels::{cover, label, target};
pub use outcome::{Outcome, Property};
pub(crate) use panics::PanicOutput;
pub(crate) use premises::premise;
pub use runner::{Runner, check, for_all};
pub use saved::append as save_failure;
pub use summary::Summary;
pub(crate) use summary::count;
pub(crate) use teardown::Teardown;
pub use test::{Example, Named, run_property};
