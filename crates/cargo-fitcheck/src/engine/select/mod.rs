//! Narrows the mutants to those that a change concerns, or to one machine's share.

mod changes;
mod diff;
mod settings;
mod shard;

pub use changes::Changes;
pub use diff::Diff;
pub use shard::Shard;
