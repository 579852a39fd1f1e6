//! `cargo fitcheck`: finds the bugs that a crate's tests would miss.
//!
//! Each folder uses only the earlier ones: `project`, `build`, `measure`, `search`, `engine`, `report`, `cli`.
//! `docs/architecture.md` follows one mutant through them all.
//!
//! This library exists for the program and its tests. Its API may change in any release.

mod build;
mod cli;
mod engine;
mod measure;
mod pool;
mod project;
mod report;
mod search;
mod text;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
pub use cli::prepare;
pub use engine::{Completion, Engine, Goal, Observer, RunState, VerdictKind};

/// Runs the program, and returns its exit code.
pub fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    let result = run_as_helper(&args).unwrap_or_else(|| cli::execute(args));
    // This comes before the error is shown, since an interrupted run's error only follows from the interruption.
    fitcheck_sandbox::interrupt::exit_if_interrupted();
    result.unwrap_or_else(|error| cli::explain_error(&error))
}

/// The engine starts its own program again in several roles, such as a stand-in for rustc or a supervisor of tests.
/// If this process was started in such a role, this function plays it.
pub fn run_as_helper(args: &[OsString]) -> Option<Result<ExitCode>> {
    if let Some(shim) = build::Shim::started_as(args.first()?.as_ref()) {
        return Some(shim.run(args.to_vec()));
    }
    match args.get(1)?.to_str()? {
        #[cfg(unix)]
        fitcheck_sandbox::SUPERVISOR_ARGUMENT => Some(fitcheck_sandbox::serve().map(|()| ExitCode::SUCCESS)),
        fitcheck_sandbox::SELF_TEST_ARGUMENT => Some(fitcheck_sandbox::try_forbidden_actions(&args[2..])),
        _ => None,
    }
}
