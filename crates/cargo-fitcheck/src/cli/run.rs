//! The commands that end in a report: a usual run, `audit` and `merge`.

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use camino::Utf8PathBuf;
use fitcheck_source::mutate::MutantIndex;

use super::discover::UserRequest;
use super::options::Cli;
use super::output::{Gate, Output, load};
use super::progress::Progress;
use super::terminal::print;
use super::verify;
use crate::engine::{Completion, Discovery, Estimate, Goal, RunState};
use crate::project::Workspace;
use crate::report::{self, assemble};
use crate::text::printable;

pub fn run(request: &UserRequest, workspace: Workspace) -> Result<ExitCode> {
    let cli = &request.cli;
    let (discovery, shard) = request.discover(workspace)?;
    let mut engine = request.open_engine(&discovery)?;
    let output = Output::open(&cli.output, cli.output.folder(&discovery.workspace))?;
    let deadline = cli.run.max_seconds.map(|time| request.started + time);
    let mut goal =
        Goal { outputs: output.files(), deadline, detected_before: output.detected_in_baseline(), ..request.goal() };
    if cli.stops_at_survivor() {
        goal.stop_at = not_excused_by_baseline(&discovery, &output);
    }

    let save_partial_report = |state: &RunState| {
        // An earlier report stays until the code is seen to build.
        if state.is_traced || !output.has_report() {
            output.save(&assemble(state, shard.as_ref(), true))?;
        }
        Ok(())
    };
    let mut progress = Progress::new(cli.quiet);
    progress.on_checkpoint = Some(&save_partial_report);
    progress.names_survivors = cli.command.is_none();
    let (state, completion) = engine.run(&discovery, &goal, &progress)?;
    progress.clear();

    let mut report = assemble(&state, shard.as_ref(), completion != Completion::Finished);
    if completion == Completion::OutOfTime {
        ensure!(state.is_traced, "the time was up before the tests were built and traced; raise --max-seconds");
        report.fitcheck.estimate = Estimate::of(&state);
    }
    if completion == Completion::Cancelled {
        if state.is_traced {
            output.write_and_print(report)?;
            print(&format!("The run was interrupted. {}\n", how_to_resume(&state, cli)))?;
        } else {
            print("\nThe run was interrupted before any mutant was tested. To start again, run the same command.\n")?;
        }
        return Ok(ExitCode::FAILURE);
    }
    let report = output.write_and_print(report)?;
    if completion == Completion::StoppedAtSurvivor {
        print(&format!("The run stopped at an undetected mutant. {}\n", how_to_resume(&state, cli)))?;
    }
    if completion == Completion::OutOfTime {
        print(&format!("The time is up. {}\n", how_to_resume(&state, cli)))?;
        ensure!(report.fitcheck.estimate.is_some(), "too few mutants were judged for an estimate; raise --max-seconds");
    }
    let gate = Gate { may_be_empty: cli.part.is_part(), allows_survivors: !cli.stops_at_survivor() };
    let exit_code = output.exit_code(&report, gate)?;
    if let Some(sample_size) = cli.run.verify {
        let checks = engine.verify(&state, sample_size.get() as usize, &Progress::new(cli.quiet))?;
        verify::conclude(&checks, &discovery)?;
    }
    Ok(exit_code)
}

pub fn merge(paths: &[Utf8PathBuf], folder: Utf8PathBuf, cli: &Cli) -> Result<ExitCode> {
    let reports = paths.iter().map(|path| Ok((path.as_path(), load(path)?))).collect::<Result<_>>()?;
    let merged = report::merge(reports)?;
    let output = Output::open(&cli.output, folder)?;
    let report = output.write_and_print(merged)?;
    output.exit_code(&report, Gate { may_be_empty: true, allows_survivors: true })
}

/// The wanted mutants that the baseline, if there is one, does not already have as undetected.
fn not_excused_by_baseline(discovery: &Arc<Discovery>, output: &Output) -> BTreeSet<MutantIndex> {
    let excused = output.missed_in_baseline(&assemble(&RunState::new(discovery.clone()), None, true));
    discovery.selection.wanted().filter(|&mutant| !excused.contains(&discovery.catalog[mutant].id)).collect()
}

fn how_to_resume(state: &RunState, cli: &Cli) -> String {
    match state.obstacle_to_reuse() {
        Some(obstacle) => format!("The next run cannot reuse these verdicts, because {}.", printable(&obstacle)),
        None if cli.run.fresh => {
            "To resume, run the same command without --fresh. It reuses these verdicts.".to_owned()
        }
        None => "To resume, run the same command. It reuses these verdicts.".to_owned(),
    }
}
