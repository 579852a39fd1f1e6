//! `cargo fitcheck`: finds the bugs that a crate's tests would miss.
//!
//! Each folder uses only the earlier ones: [`project`], [`build`], [`measure`], [`search`], [`engine`], [`report`],
//! [`cli`]. `docs/architecture.md` follows one mutant through them all.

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

use build::Shim;

fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    let result = match args.first().and_then(|program| Shim::started_as(program.as_ref())) {
        Some(shim) => shim.run(args),
        #[cfg(unix)]
        None if args.get(1).is_some_and(|arg| arg == fitcheck_sandbox::SUPERVISOR_ARGUMENT) => {
            fitcheck_sandbox::serve().map(|()| ExitCode::SUCCESS)
        }
        None if args.get(1).is_some_and(|arg| arg == fitcheck_sandbox::PROOF_ARGUMENT) => {
            fitcheck_sandbox::try_the_walls(&args[2..])
        }
        None => cli::execute(args),
    };
    // This comes before the error is shown, since an interrupted run's error only follows from the interruption.
    fitcheck_sandbox::interrupt::exit_if_interrupted();
    result.unwrap_or_else(|error| cli::explain_error(&error))
}
