//! The commands that only show mutants.

use anyhow::Result;
use fitcheck_source::error::bail_usage;
use fitcheck_source::mutate::Mutant;
use serde_json::json;

use super::passing_build::PassingBuild;
use super::progress::Progress;
use super::resources::Resources;
use super::stages::Pipeline;
use super::{Cli, Survey};
use crate::measure::judge::{Triage, Verdict};
use crate::project::Workspace;
use crate::report::{self, Location, Pinning, Report};
use crate::text::{count, printable};

fn wanted(survey: &Survey) -> impl Iterator<Item = &Mutant> {
    survey.selected.keys().filter(|&&mutant| survey.is_wanted(mutant)).map(|&mutant| &survey.catalog[mutant])
}

pub fn mutants(survey: &Survey) -> String {
    let names = survey.names();
    wanted(survey).map(|mutant| names.listed(mutant) + "\n").collect()
}

/// The fields that `report.json` also has are named as they are there.
pub fn json(survey: &Survey) -> Result<String> {
    let (Survey { sources, catalog, .. }, names) = (survey, survey.names());
    let entry = |mutant: &Mutant| {
        let file = &sources[mutant.file];
        json!({
            "id": mutant.id,
            "package": file.home.as_ref().map(|(home, _)| &sources.crates[*home].package),
            "file": file.path,
            "function": catalog[mutant.scope].name,
            "mutatorName": mutant.operator.to_string(),
            "description": mutant.description,
            "location": Location::of(mutant.span(), names.lines(mutant.file)),
            "replacement": mutant.replacement(file.code.text()),
            "cargoMutantsName": names.in_cargo_mutants(mutant),
        })
    };
    Ok(serde_json::to_string_pretty(&wanted(survey).map(entry).collect::<Vec<_>>())? + "\n")
}

pub fn skipped(survey: &Survey, cli: &Cli) -> Result<String> {
    let (resources, progress) = (Resources::claim(survey, cli)?, Progress::new(cli.quiet));
    let pipeline = Pipeline::new(survey, &resources, cli, &progress);
    let PassingBuild { plan, build, .. } =
        pipeline.build(&survey.selected).map_err(|error| pipeline.without_secrets(error))?;
    let Triage { settled, .. } = Triage::of(&survey.selected, &survey.catalog, &plan, &build, |_| false);
    let names = survey.names();
    let mutants = settled.iter().filter_map(|(&mutant, judgement)| match &judgement.verdict {
        Verdict::Skipped(reason) => {
            Some(format!("{} [{}]\n", names.described(&survey.catalog[mutant]), printable(reason)))
        }
        _ => None,
    });
    let places = survey.left_out().into_iter().map(|place| {
        let line = place.line.map(|line| format!(":{line}")).unwrap_or_default();
        printable(&format!("{}{line} [{}]", place.file, place.reason)) + "\n"
    });
    Ok(mutants.chain(places).collect())
}

pub fn witnesses(workspace: &Workspace, cli: &Cli) -> Result<String> {
    let report = Report::load(&cli.output.folder(workspace).join(super::output::JSON))?;
    let pinning = Pinning::of(&report);
    for &path in pinning.tests.keys() {
        if std::fs::read_to_string(workspace.root().join(path)).ok().as_ref() != Some(&report.files[path].source) {
            bail_usage!("{path} has changed since the report; run `cargo fitcheck` again");
        }
    }
    match pinning.tests.values().map(Vec::len).sum() {
        0 => eprintln!("No mutant in the report has a witness."),
        tests => eprintln!(
            "{} for {}. They pin what the code does today, so confirm that it is right.",
            count(tests, "test"),
            count(pinning.mutants, "mutant")
        ),
    }
    Ok(pinning.patch(&report))
}

pub fn patch(survey: &Survey, id: &str) -> Result<String> {
    let Some(mutant) = survey.catalog.mutants.iter().find(|mutant| mutant.has_id(id)) else {
        bail_usage!("no mutant has the id `{id}`; `cargo fitcheck list` shows them all");
    };
    let file = &survey.sources[mutant.file];
    Ok(report::patch(&file.path, file.code.text(), &mutant.mutated_file(file.code.text())))
}
