//! The command line, and the order in which the stages run.

mod filter;
mod list;
mod progress;
mod run;
mod stages;
mod survey;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anstyle::AnsiColor;
use anyhow::Result;
use clap::Parser;

use crate::build::TestOptions;
use crate::error::Usage;
use crate::report::printable;
use crate::workspace::CargoOptions;

use filter::Filters;
use run::RunOptions;
use survey::Survey;

/// Finds the bugs that your tests would miss.
///
/// It makes small changes to a copy of your code, called mutants, and shows those that no test notices.
#[derive(Parser)]
#[command(name = "cargo-fitcheck", bin_name = "cargo fitcheck", version, max_term_width = 100)]
#[command(
    after_help = "Exit codes: 0 done, 1 the score is below --min-score, 2 wrong usage, 3 nothing could be measured"
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: RunOptions,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    cargo: CargoOptions,
    #[command(flatten)]
    tests: TestOptions,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run every test against every mutant that it reaches, and show which tests repeat others
    Audit {
        /// Arguments for the test programs, such as a filter on names
        #[arg(last = true, value_name = "TEST ARGS")]
        test_args: Vec<String>,
    },
    /// List the mutants, without testing them
    List {
        /// List what a run leaves out, and why. This builds the code, to see what `cfg` turns off
        #[arg(long)]
        skipped: bool,
    },
    /// Print a few tests that kill every mutant with a witness in the last report, as a patch for `git apply`
    Patch,
    /// Print a mutant as a patch, for `git apply` in the workspace's root
    Show { id: String },
}

impl Cli {
    fn explains(&self) -> bool {
        !self.run.no_explain && self.command.is_none()
    }

    fn is_audit(&self) -> bool {
        matches!(self.command, Some(Command::Audit { .. }))
    }
}

pub fn execute(mut args: Vec<OsString>) -> Result<ExitCode> {
    // Cargo passes on the name that it was asked for.
    if args.get(1).is_some_and(|arg| arg == "fitcheck") {
        args.remove(1);
    }
    let mut cli = Cli::parse_from(args);
    if let Some(Command::Audit { test_args }) = &mut cli.command {
        cli.tests.test_args.append(test_args);
    }
    cli.tests.check()?;
    let survey = Survey::take(&cli.cargo, &cli.filters)?;
    match &cli.command {
        None | Some(Command::Audit { .. }) => return run::run(&survey, &cli),
        Some(Command::List { skipped: false }) => print(&list::mutants(&survey))?,
        Some(Command::List { skipped: true }) => print(&list::skipped(&survey, &cli)?)?,
        // A patch must keep every byte.
        Some(Command::Patch) => std::io::stdout().write_all(list::witnesses(&survey, &cli)?.as_bytes())?,
        Some(Command::Show { id }) => std::io::stdout().write_all(list::patch(&survey, id)?.as_bytes())?,
    }
    Ok(ExitCode::SUCCESS)
}

/// With colour only where it is wanted. A reader that has seen enough, such as `head`, is no error.
fn print(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn print_error(message: &str) {
    let style = AnsiColor::Red.on_default().bold();
    let lines: Vec<String> = message.lines().map(|line| printable(&line.replace('\t', "    "))).collect();
    let _ = writeln!(anstream::stderr(), "{style}error{style:#}: {}", lines.join("\n"));
}

pub fn explain_error(error: &anyhow::Error) -> ExitCode {
    print_error(&format!("{error:#}"));
    ExitCode::from(if error.is::<Usage>() { 2 } else { 3 })
}
