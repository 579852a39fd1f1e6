//! Runs the command on small projects, as a user would.

mod audit;
mod bad_input;
#[cfg(unix)]
#[cfg(target_os = "linux")]
mod bulky;
mod cargo_setups;
mod config;
#[cfg(target_os = "linux")]
mod confinement;
mod deadline;
#[cfg(target_os = "linux")]
mod edits;
mod everywhere;
mod evidence;
mod explaining;
mod fidelity;
mod findings;
mod generated;
mod ids;
mod layers;
mod lsp;
mod macros;
mod moving_over;
#[cfg(unix)]
mod nextest;
mod options;
mod parts;
mod project;
mod properties;
#[cfg(unix)]
mod reruns;
mod safety;
mod secrets;
#[cfg(target_os = "linux")]
mod servers;
mod stale;
mod strengthening;
mod suggesting;
mod suites;
#[cfg(target_os = "linux")]
mod surroundings;
#[cfg(unix)]
mod toolchains;
mod tutorial;
mod unweaving;
mod verdicts;
mod verifying;
#[cfg(target_os = "linux")]
mod waiting;
#[cfg(target_os = "linux")]
mod watching;
