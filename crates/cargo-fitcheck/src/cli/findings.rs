//! `cargo fitcheck findings` and `cargo fitcheck recheck`: the last report's findings, for one who works through them.

use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use camino::Utf8Path;
use fitcheck_judge::Explaining;
use fitcheck_source::error::bail_usage;
use fitcheck_source::mutate::MutantIndex;
use serde_json::{Map, Value, json};

use super::discover::UserRequest;
use super::options::Cli;
use super::output::{JSON, Output};
use super::progress::Progress;
use super::terminal::{print, print_exactly, tell};
use crate::engine::{Completion, Discovery, Goal, VerdictKind};
use crate::project::Workspace;
use crate::report::{Edit, Finding, Mutant, Report, findings, findings_text};
use crate::text::printable;

pub fn show(workspace: &Workspace, cli: &Cli, top: NonZeroUsize, as_json: bool) -> Result<()> {
    let report = Report::load(&cli.output.folder(workspace).join(JSON))?;
    let mut findings = findings(&report);
    findings.truncate(top.get());
    let read = |path: &Utf8Path| std::fs::read_to_string(workspace.root().join(path)).unwrap_or_default();
    let still_fits = |edit: &Edit| Edit::digest_of(&read(&edit.file)) == edit.file_digest;
    let has_changed = |finding: &Finding| {
        read(finding.path) != finding.file.source
            || !finding.witnesses().iter().flat_map(|it| &it.edits).all(still_fits)
    };
    if findings.iter().any(has_changed) {
        tell("Files have changed since the report, so lines may have moved. `cargo fitcheck` brings it up to date.\n");
    }
    if as_json {
        print_exactly(&format!("{}\n", Value::from_iter(findings.iter().map(|finding| finding.json(still_fits)))))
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
    let Discovery { sources, catalog, selection, .. } = &*discovery;
    let in_file: Vec<_> = catalog.each_mutant().filter(|(_, it)| sources[it.file].path == finding.path).collect();
    // Each mutant to judge, with its id and its edit. It has no index if its code has been changed or removed.
    let mut rows: Vec<(Option<MutantIndex>, &str, &str)> = Vec::new();
    for Mutant { id, description, .. } in &finding.mutants {
        rows.push((in_file.iter().find(|(_, it)| it.has_id(id)).map(|&(index, _)| index), id, description));
    }
    let is_left_out = |index: MutantIndex| !selection.0.contains_key(&index);
    let is_file_left_out = in_file.is_empty() && sources.root.join(finding.path).exists();
    if is_file_left_out || rows.iter().filter_map(|row| row.0).any(is_left_out) {
        bail_usage!("the filters leave out a mutant of this finding; use the flags of the run that made the report");
    }
    // The gap may have moved to the code that has taken the old code's place.
    if rows.iter().any(|(index, ..)| index.is_none()) {
        let is_new = |id: &str| finding.file.mutants.iter().all(|old| old.id != id);
        let new = in_file.iter().filter(|&&(index, mutant)| !is_left_out(index) && is_new(&mutant.id));
        rows.extend(new.map(|&(index, mutant)| (Some(index), mutant.id.as_str(), mutant.description.as_str())));
    }
    let only = rows.iter().filter_map(|row| row.0).collect();
    let mut goal = Goal { only: Some(only), outputs: Output::open(&cli.output, folder)?.files(), ..request.goal() };
    // The woven source is then that of the last run, so little must be compiled.
    if finding.lead().witness.is_none() && finding.lead().no_witness.is_none() {
        goal.needs.explaining = Explaining::Nothing;
    }
    let (state, completion) =
        request.open_engine(&discovery)?.run(&discovery, &goal, &Progress::new(cli.quiet || as_json))?;
    ensure!(completion == Completion::Finished, "the run was interrupted");

    let verdict = |index: Option<MutantIndex>| index.map(|mutant| VerdictKind::of(state.verdict(mutant).as_ref()));
    let word = |index| verdict(index).map_or("gone", VerdictKind::word);
    let is_resolved = !rows.iter().filter_map(|row| verdict(row.0)).any(VerdictKind::is_undetected);
    if as_json {
        let verdicts: Map<String, Value> =
            rows.iter().map(|&(index, id, _)| (id.to_owned(), word(index).into())).collect();
        let answer = json!({"id": finding.lead().id, "resolved": is_resolved, "mutants": verdicts});
        print_exactly(&format!("{answer}\n"))?;
    } else {
        print(&String::from_iter(
            rows.iter().map(|&(index, id, edit)| format!("{}[{id}]: {}\n", word(index), printable(edit))),
        ))?;
    }
    Ok(if is_resolved { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
