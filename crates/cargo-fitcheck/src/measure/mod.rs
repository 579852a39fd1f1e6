//! Runs the tests: first without any mutant, to trace them, and then as the judge requests.

pub mod build_steps;
mod edit;
pub mod execute;
pub mod harness;
mod large_numbers;
pub mod nextest;
pub mod plain;
pub mod secrets;
pub mod trace;

pub use edit::PlainEdit;
