//! The command line: reads the user's options, calls the engine, and prints what it found.

mod config;
mod discover;
mod filter;
mod findings;
mod fuzz;
mod installation;
mod list;
mod log;
mod lsp;
mod mutants_toml;
mod options;
mod output;
mod patch;
mod progress;
mod run;
mod save_loop;
mod spec;
mod suggest;
mod terminal;
mod verify;
mod watch;
mod why;

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use camino::Utf8Path;
use cargo_metadata::Metadata;
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use discover::UserRequest;
use fitcheck_source::error::{UsageError, bail_usage};
use options::{Cli, Command};
use output::Output;
use save_loop::SaveLoop;
use terminal::{print, print_error, print_exactly};
use watch::Watch;

use crate::engine::{Discovery, FuzzGoal, Goal, Options};
use crate::project::{Resident, Workspace};

pub fn execute(mut args: Vec<OsString>) -> Result<ExitCode> {
    let started = Instant::now();
    // Cargo passes on the name of the subcommand that it was asked for.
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
        print(&completions(shell)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    // The server must not start cargo until the user has turned it on.
    if let Some(Command::Lsp) = cli.command {
        return lsp::serve(&args, &given, &cli);
    }
    let metadata = Workspace::metadata(&cli.cargo);
    // A CI job that only merges may have no checkout.
    if let (Some(Command::Merge { reports }), Some(out), Err(_)) = (&cli.command, &cli.output.out, &metadata) {
        return run::merge(reports, out.clone(), &cli);
    }
    if let Some(Command::Why { id, rerun: false, .. }) = &cli.command {
        why::show_stored(metadata?, id)?;
        return Ok(ExitCode::SUCCESS);
    }
    let (request, workspace) = configure(&args, &given, metadata?, started)?;
    if request.cli.verbose {
        log::enable();
    }
    if let Some(Command::Watch { .. }) = request.cli.command {
        return watch(&args, &given, &request.cli, &workspace);
    }
    dispatch(&request, workspace)
}

fn watch(args: &[OsString], given: &ArgMatches, cli: &Cli, workspace: &Workspace) -> Result<ExitCode> {
    if cli.part.shard.is_some() || cli.run.verify.is_some() || cli.run.max_seconds.is_some() {
        bail_usage!("`watch` takes none of --shard, --verify and --max-seconds");
    }
    let mut outputs = Output::open(&cli.output, cli.output.folder(workspace))?.files();
    outputs.extend([workspace.target_dir(), workspace.build_dir()].map(Utf8Path::to_owned));
    let root = workspace.root();
    let save_loop = SaveLoop { resident: Resident::Watch, args, given, cargo: &cli.cargo, root, outputs };
    save_loop.follow_saves(&Watch::new(root.as_ref(), cli.quiet))?;
    Ok(ExitCode::SUCCESS)
}

/// Reads a command line as the command would, and returns all that a run needs. It is for tests of the engine.
pub fn prepare(args: &[OsString]) -> Result<(Arc<Discovery>, Options, Goal)> {
    let given = Cli::command().try_get_matches_from(args)?;
    let metadata = Workspace::metadata(&Cli::from_arg_matches(&given)?.cargo)?;
    let (request, workspace) = configure(args, &given, metadata, Instant::now())?;
    let (discovery, _) = request.discover(workspace)?;
    Ok((discovery, request.engine_options(), request.goal()))
}

pub fn explain_error(error: &anyhow::Error) -> ExitCode {
    print_error(&format!("{error:#}"));
    ExitCode::from(if error.is::<UsageError>() { 2 } else { 3 })
}

/// Joins the command line with the project's configuration.
fn configure(
    args: &[OsString],
    given: &ArgMatches,
    metadata: Metadata,
    started: Instant,
) -> Result<(UserRequest, Workspace)> {
    let flags_alone = Cli::from_arg_matches(given)?;
    let (mut cli, workspace, packages) = if flags_alone.no_config {
        let workspace = Workspace::new(metadata, &flags_alone.cargo)?;
        (flags_alone, workspace, Vec::new())
    } else {
        config::apply(args, given, metadata)?
    };
    if let Some(
        Command::Audit { test_args }
        | Command::Watch { test_args }
        | Command::Why { test_args, .. }
        | Command::Spec { test_args, .. }
        | Command::Recheck { test_args, .. },
    ) = &mut cli.command
        && !test_args.is_empty()
    {
        cli.tests.test_args = std::mem::take(test_args);
    }
    cli.tests.check()?;
    let flags = options::flags_to_repeat(args, given);
    Ok((UserRequest { cli, packages, flags, started }, workspace))
}

fn dispatch(request: &UserRequest, workspace: Workspace) -> Result<ExitCode> {
    let cli = &request.cli;
    match &cli.command {
        None | Some(Command::Audit { .. }) => return run::run(request, workspace),
        Some(Command::Merge { reports }) => return run::merge(reports, cli.output.folder(&workspace), cli),
        Some(Command::Suggest { seconds }) => suggest::suggest(request, workspace, *seconds)?,
        Some(Command::Fuzz { seconds, seed, filter }) => {
            let seed = seed.unwrap_or_else(|| RandomState::new().hash_one(0) >> 32);
            return fuzz::fuzz(
                request,
                workspace,
                &FuzzGoal { time: *seconds, seed, filter: filter.clone().unwrap_or_default() },
            );
        }
        Some(Command::Spec { functions, .. }) => spec::spec(request, workspace, functions)?,
        Some(Command::Why { id, .. }) => why::rerun(request, workspace, id)?,
        Some(Command::List { json: true, .. }) => print_exactly(&list::json(&request.discover(workspace)?.0)?)?,
        Some(Command::List { skipped: false, .. }) => print(&list::mutants(&request.discover(workspace)?.0))?,
        Some(Command::List { skipped: true, .. }) => print(&list::skipped(request, workspace)?)?,
        Some(Command::Patch) => print_exactly(&patch::witnesses(&workspace, cli)?)?,
        Some(Command::Findings { top, json }) => findings::show(&workspace, cli, *top, *json)?,
        Some(Command::Recheck { id, json, .. }) => return findings::recheck(request, workspace, id, *json),
        Some(Command::Show { id }) => print_exactly(&list::patch(&request.discover(workspace)?.0, id)?)?,
        Some(Command::Completions { .. } | Command::Watch { .. } | Command::Lsp) => {
            unreachable!("`execute` handles these")
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn completions(shell: clap_complete::Shell) -> Result<String> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "cargo-fitcheck", &mut script);
    // For bash, the generator spells the hyphen in our name in two ways that do not match each other.
    Ok(String::from_utf8(script)?.replace("cargo__subcmd__fitcheck", "cargo__fitcheck"))
}
