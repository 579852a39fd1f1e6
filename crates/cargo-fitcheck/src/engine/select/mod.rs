//! Narrows the mutants to those that a change concerns, or to one machine's share.
//!
//! - [`diff`] reads which lines a diff touches.
//! - [`changes`] finds the mutants that those lines concern. It asks [`settings`] about changes to the build,
//!   and [`test_changes`] about changes to tests.
//! - [`shard`] splits mutants among machines.

mod changes;
mod diff;
mod settings;
mod shard;
mod test_changes;
mod test_code;

pub use changes::Changes;
pub use diff::Diff;
pub use shard::Shard;
