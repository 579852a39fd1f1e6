//! Runs processes that may be harmful, such as tests under a mutant.
//!
//! A [`Job`] is one program to run, with its limits. A [`Supervisor`] takes one job at a time and gives an [`Outcome`].
//! It stops a job that passes a limit, and kills every process that a job leaves behind, even if the command itself is
//! killed. A supervisor that was started with a [`Confinement`] also restricts what its jobs may write to and contact.
//!
//! The [`Sandbox`] finds out what this system can enforce, and hands out confinements. A [`CallProcess`] is a lighter
//! kind of sandbox, for calls of single functions. [`cancel`] and [`interrupt`] stop all of them.
//!
//! In this crate, *the command* is the main process of `cargo fitcheck`.
//!
//! This crate is a part of `cargo-fitcheck`, and its API may change in any release.

mod address;
mod call_process;
pub mod cancel;
mod confinement;
pub mod files;
pub mod interrupt;
mod job;
mod meter;
mod outcome;
mod output;
mod sandbox;
mod scratch;
mod self_test;

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

pub use address::{Address, AllowedServer};
pub use call_process::{CallProcess, Isolation, NoAnswer};
pub use confinement::{Confinement, Protection, Watching};
pub use fitcheck_runtime::forks::FORK_SERVER_ARGUMENT;
pub use job::{Entropy, Invocation, Job, Limits, Precedent, Rights, TEMPORARY_VARIABLES};
pub use outcome::{Activity, Effects, Outcome, ProcessEnd, Refusal, Resource, ResourceUse};
pub use sandbox::{Sandbox, UserPermissions};
pub use scratch::Scratch;
pub use self_test::{SELF_TEST_ARGUMENT, try_forbidden_actions};
#[cfg(unix)]
pub use system::{SUPERVISOR_ARGUMENT, serve};
pub use system::{Supervisor, can_confine_calls, run_and_record_reads, stay_on_core, usable_memory};
