//! The command line, and the order in which the stages run.

mod config;
mod filter;
mod installation;
mod judging;
mod ledger;
mod list;
mod mutants_toml;
mod names;
mod options;
mod output;
mod passing_build;
mod progress;
mod resources;
mod run;
mod stages;
mod suggest;
mod survey;
mod verify;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches};
use fitcheck_source::error::UsageError;
use options::{Cli, Command};
use output::{print, print_error};
use survey::Survey;

use crate::project::Workspace;

pub fn execute(mut args: Vec<OsString>) -> Result<ExitCode> {
    let started = Instant::now();
    // Cargo passes on the name that it was asked for.
    if args.get(1).is_some_and(|arg| arg == "fitcheck") {
        args.remove(1);
    }
    let given = Cli::command().get_matches_from(&args);
    let cli = Cli::from_arg_matches(&given)?;
    match cli.color {
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        clap::ColorChoice::Auto => {}
    }
    if let Some(Command::Completions { shell }) = cli.command {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "cargo-fitcheck", &mut script);
        // For bash, the generator spells the name's hyphen in two ways that do not match each other.
        let script = String::from_utf8(script)?.replace("cargo__subcmd__fitcheck", "cargo__fitcheck");
        return print(&script).map(|()| ExitCode::SUCCESS);
    }
    let metadata = Workspace::metadata(&cli.cargo);
    // A job that only merges may have no checkout.
    if let (Some(Command::Merge { reports }), Some(out), Err(_)) = (&cli.command, &cli.output.out, &metadata) {
        return run::merge(reports, out.clone(), &cli);
    }
    let (mut cli, workspace, packages) = match cli.no_config {
        true => Workspace::new(metadata?, &cli.cargo).map(|workspace| (cli, workspace, Vec::new()))?,
        false => config::apply(&args, &given, metadata?)?,
    };
    match &mut cli.command {
        Some(Command::Audit { test_args }) if !test_args.is_empty() => cli.tests.test_args = std::mem::take(test_args),
        _ => {}
    }
    cli.tests.check()?;
    let survey = |workspace| Survey::take(started, workspace, &cli, &packages);
    match &cli.command {
        None | Some(Command::Audit { .. }) => return run::run(&survey(workspace)?, &cli),
        Some(Command::Suggest { seconds }) => run::suggest(&survey(workspace)?, &cli, *seconds)?,
        Some(Command::Merge { reports }) => return run::merge(reports, cli.output.folder(&workspace), &cli),
        Some(Command::List { json: true, .. }) => {
            std::io::stdout().write_all(list::json(&survey(workspace)?)?.as_bytes())?
        }
        Some(Command::List { skipped: false, .. }) => print(&list::mutants(&survey(workspace)?))?,
        Some(Command::List { skipped: true, .. }) => print(&list::skipped(&survey(workspace)?, &cli)?)?,
        // A patch must keep every byte.
        Some(Command::Patch) => std::io::stdout().write_all(list::witnesses(&workspace, &cli)?.as_bytes())?,
        Some(Command::Show { id }) => std::io::stdout().write_all(list::patch(&survey(workspace)?, id)?.as_bytes())?,
        Some(Command::Completions { .. }) => {}
    }
    Ok(ExitCode::SUCCESS)
}

pub fn explain_error(error: &anyhow::Error) -> ExitCode {
    print_error(&format!("{error:#}"));
    ExitCode::from(if error.is::<UsageError>() { 2 } else { 3 })
}
