//! Runs the tests, with and without mutants, and decides what the results mean.

pub mod harness;
pub mod judge;
pub mod nextest;
pub mod plain;
pub mod secrets;
pub mod trace;
