//! `cargo fitcheck findings` and `cargo fitcheck recheck`: the last report's findings, for one who works through them.

use std::collections::BTreeSet;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use fitcheck_judge::Explaining;
use fitcheck_source::error::bail_usage;
use serde_json::{Map, Value, json};

use super::discover::UserRequest;
use super::options::Cli;
use super::output::{JSON, Output};
use super::progress::Progress;
use super::terminal::{print, print_exactly};
use crate::engine::{Completion, Goal, VerdictKind};
use crate::project::Workspace;
use crate::report::{Finding, Mutant, Report, findings, findings_text};
use crate::text::printable;

pub fn show(workspace: &Workspace, cli: &Cli, top: usize, as_json: bool) -> Result<()> {
    let report = Report::load(&cli.output.folder(workspace).join(JSON))?;
    let mut findings = findings(&report);
    findings.truncate(top);
    if as_json {
        print_exactly(&format!("{}\n", Value::from_iter(findings.iter().map(Finding::json))))
    } else if findings.is_empty() {
        print("The last report has no finding.\n")
    } else {
        print(&findings_text(&findings))
    }
}

/// Judges the mutants of one finding against the present code and tests. The last report stays as it is.
pub fn recheck(request: &UserRequest, workspace: Workspace, id: &str, as_json: bool) -> Result<ExitCode> {
    let cli = &request.cli;
    let folder = cli.output.folder(&workspace);
    let report = Report::load(&folder.join(JSON))?;
    let Some(finding) = findings(&report).into_iter().find(|finding| finding.mutants.iter().any(|it| it.id == id))
    else {
        bail_usage!("no finding of the last report has the id `{id}`; `cargo fitcheck findings` shows them");
    };
    let (discovery, _) = request.discover(workspace)?;
    // A mutant is gone if its code has been changed or removed.
    let index_of =
        |mutant: &Mutant| discovery.catalog.each_mutant().find(|(_, it)| it.has_id(&mutant.id)).map(|it| it.0);
    let indexes: Vec<_> = finding.mutants.iter().map(|mutant| index_of(mutant)).collect();
    let only: BTreeSet<_> = indexes.iter().flatten().copied().collect();
    if only.iter().any(|mutant| !discovery.selection.0.contains_key(mutant)) {
        bail_usage!("the filters leave out a mutant of this finding; use the flags of the run that made the report");
    }
    let mut goal = Goal { only: Some(only), outputs: Output::open(&cli.output, folder)?.files(), ..request.goal() };
    // The woven source is then that of the last run, so little must be compiled.
    if finding.lead().witness.is_none() && finding.lead().no_witness.is_none() {
        goal.needs.explaining = Explaining::Nothing;
    }
    let (state, completion) =
        request.open_engine(&discovery)?.run(&discovery, &goal, &Progress::new(cli.quiet || as_json))?;
    ensure!(completion == Completion::Finished, "the run was interrupted");

    let verdicts: Vec<Option<VerdictKind>> =
        indexes.iter().map(|index| index.map(|mutant| VerdictKind::of(state.verdict(mutant).as_ref()))).collect();
    let is_resolved = !verdicts.iter().flatten().any(|verdict| verdict.is_undetected());
    let rows = finding.mutants.iter().zip(verdicts.iter().map(|verdict| verdict.map_or("gone", VerdictKind::word)));
    if as_json {
        let verdicts: Map<String, Value> = rows.map(|(mutant, word)| (mutant.id.clone(), word.into())).collect();
        print_exactly(&format!(
            "{}\n",
            json!({"id": finding.lead().id, "resolved": is_resolved, "mutants": verdicts})
        ))?;
    } else {
        let line =
            |(mutant, word): (&&Mutant, &str)| format!("{word}[{}]: {}\n", mutant.id, printable(&mutant.description));
        print(&rows.map(line).collect::<String>())?;
    }
    Ok(if is_resolved { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
