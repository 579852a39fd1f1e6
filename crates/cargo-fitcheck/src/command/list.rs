//! The commands that only show mutants.

use anyhow::Result;

use super::progress::Progress;
use super::stages::{Pipeline, Resources};
use super::{Cli, Survey};
use crate::error::bail_usage;
use crate::judge::{Triage, Verdict};
use crate::report::{self, Pinning, Report};
use crate::text::{count, printable};
use crate::workspace::Workspace;

pub fn mutants(survey: &Survey) -> String {
    let describe = survey.describer();
    let wanted = survey.selected.keys().filter(|&&mutant| survey.is_wanted(mutant));
    wanted.map(|&mutant| format!("{} [{}]\n", describe(mutant), survey.catalog[mutant].operator)).collect()
}

pub fn skipped(survey: &Survey, cli: &Cli) -> Result<String> {
    let (resources, progress) = (Resources::claim(survey)?, Progress::new());
    let pipeline = Pipeline::new(survey, &resources, cli, &progress);
    let (plan, build) = pipeline.build(&survey.selected)?;
    let Triage { settled, .. } = Triage::of(&survey.selected, &survey.catalog, &plan, &build, |_| false);
    let describe = survey.describer();
    let mutants = settled.iter().filter_map(|(&mutant, judgement)| match &judgement.verdict {
        Verdict::Skipped(reason) => Some(format!("{} [{}]\n", describe(mutant), printable(reason))),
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
    let Some(mutant) = survey.catalog.mutants.iter().find(|mutant| mutant.id == id) else {
        bail_usage!("no mutant has the id `{id}`; `cargo fitcheck list` shows them all");
    };
    let file = &survey.sources[mutant.file];
    Ok(report::patch(&file.path, file.code.text(), &mutant.mutated_file(file.code.text())))
}
