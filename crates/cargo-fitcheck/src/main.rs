//! `cargo fitcheck`: finds the bugs that a crate's tests would miss.
//!
//! It is a pipeline, and each stage knows only earlier ones: [`syntax`], [`workspace`], [`mutate`],
//! [`weave`], [`sandbox`], [`build`], [`nextest`], [`harness`], [`trace`], [`judge`], [`plain`], [`secrets`], [`api`], [`calling`],
//! [`explain`], [`suggest`], [`select`], [`report`], [`cache`]. [`command`] joins them.

mod api;
mod build;
mod cache;
mod calling;
#[cfg(test)]
mod cases;
mod command;
mod error;
mod explain;
mod files;
mod harness;
mod judge;
mod mutate;
mod nextest;
mod plain;
mod report;
mod sandbox;
mod secrets;
mod select;
mod suggest;
mod syntax;
mod text;
mod threads;
mod trace;
mod weave;
mod workspace;

use std::ffi::OsString;
use std::process::ExitCode;

use build::Shim;

fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    let result = match args.first().and_then(|program| Shim::started_as(program.as_ref())) {
        Some(shim) => shim.run(args),
        #[cfg(unix)]
        None if args.get(1).is_some_and(|arg| arg == sandbox::WARDEN_ARGUMENT) => {
            sandbox::serve().map(|()| ExitCode::SUCCESS)
        }
        None if args.get(1).is_some_and(|arg| arg == sandbox::PROOF_ARGUMENT) => sandbox::try_the_walls(&args[2..]),
        None => command::execute(args),
    };
    result.unwrap_or_else(|error| command::explain_error(&error))
}
