//! Runs the command on small projects, as a user would.

mod audit;
mod bad_input;
mod cargo_setups;
mod explaining;
mod options;
mod project;
mod safety;
mod suites;
mod tutorial;
mod verdicts;
