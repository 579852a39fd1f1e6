//! Runs the command on small projects, as a user would.

mod audit;
mod bad_input;
#[cfg(unix)]
mod cargo_setups;
mod config;
mod everywhere;
mod explaining;
mod generated;
mod options;
mod parts;
mod project;
#[cfg(unix)]
mod reruns;
mod safety;
mod suggesting;
mod suites;
mod tutorial;
mod verdicts;
