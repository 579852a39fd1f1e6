//! Runs the command on small projects, as a user would.

mod audit;
mod bad_input;
mod cargo_setups;
mod config;
mod explaining;
mod generated;
mod options;
mod parts;
mod project;
mod reruns;
mod safety;
mod suggesting;
mod suites;
mod tutorial;
mod verdicts;
