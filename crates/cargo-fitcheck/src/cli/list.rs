//! The commands that only show mutants.

use anyhow::Result;
use fitcheck_source::mutate::Mutant;
use serde_json::json;

use super::discover::{UserRequest, find_mutant};
use super::progress::Progress;
use crate::engine::Discovery;
use crate::measure::PlainEdit;
use crate::project::Workspace;
use crate::report::{self, Location};
use crate::text::printable;

fn wanted(discovery: &Discovery) -> impl Iterator<Item = &Mutant> {
    discovery.selection.wanted().map(|mutant| &discovery.catalog[mutant])
}

pub fn mutants(discovery: &Discovery) -> String {
    let names = discovery.names();
    wanted(discovery).map(|mutant| names.listed(mutant) + "\n").collect()
}

/// The fields that `report.json` also has are named as they are there.
pub fn json(discovery: &Discovery) -> Result<String> {
    let Discovery { sources, catalog, .. } = discovery;
    let names = discovery.names();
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
    Ok(serde_json::to_string_pretty(&wanted(discovery).map(entry).collect::<Vec<_>>())? + "\n")
}

pub fn skipped(request: &UserRequest, workspace: Workspace) -> Result<String> {
    let (discovery, _) = request.discover(workspace)?;
    let skipped = request.open_engine(&discovery)?.find_skipped(&discovery, &Progress::new(request.cli.quiet))?;
    let names = discovery.names();
    let mutants = skipped
        .iter()
        .map(|(mutant, reason)| format!("{} [{}]\n", names.described(&discovery.catalog[*mutant]), printable(reason)));
    let places = discovery.left_out().into_iter().map(|place| {
        let line = place.line.map(|line| format!(":{line}")).unwrap_or_default();
        printable(&format!("{}{line} [{}]", place.file, place.reason)) + "\n"
    });
    Ok(mutants.chain(places).collect())
}

pub fn patch(discovery: &Discovery, id: &str) -> Result<String> {
    let mutant = &discovery.catalog[find_mutant(discovery, id)?];
    let edit = PlainEdit::of(mutant, &discovery.sources);
    Ok(report::patch(edit.path, discovery.sources[mutant.file].code.text(), &edit.text))
}
