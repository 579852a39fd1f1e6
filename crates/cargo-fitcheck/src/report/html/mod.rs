//! `report.html`: one page that holds its own style, script and data, and so needs no network.
//!
//! The script puts the user's text into text nodes only, so that text is never read as HTML.
//! `npm run check` in `tests/readers` checks the script's types and lints it. `npm test` there tries it in a browser.

use anyhow::Result;
use camino::Utf8Path;
use serde::Serialize;

use super::{Audit, File, Mutant, Report, TestId, Thresholds};

/// The most tests that the page names for one mutant. Thousands may reach it, and they would fill most of the file.
const NAMED_TESTS: usize = 12;

/// The script's modules, each after the modules that it imports.
///
/// They are joined into one module, so no two of them may declare the same name at their top level.
const MODULES: [&str; 10] = [
    include_str!("elements.js"),
    include_str!("data.js"),
    include_str!("scores.js"),
    include_str!("highlight.js"),
    include_str!("mutant.js"),
    include_str!("source.js"),
    include_str!("audit.js"),
    include_str!("filters.js"),
    include_str!("overview.js"),
    include_str!("page.js"),
];

pub fn html(report: &Report) -> Result<String> {
    // The data stands in a `<script>` element. Without any `<`, nothing in the data can end that element.
    let data = serde_json::to_string(&PageData::of(report))?.replace('<', "\\u003c");
    Ok(format!(include_str!("page.html"), style = include_str!("page.css"), data = data, script = script()))
}

/// Joins the modules and removes their imports. Each import must be on one line.
fn script() -> String {
    let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
    lines.filter(|line| !line.starts_with("import ")).collect()
}

/// The part of the report that the page needs. `data.js` describes each field of this type and of the next two.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PageData<'a> {
    files: Vec<PageFile<'a>>,
    tests: Vec<&'a str>,
    thresholds: &'a Thresholds,
    audit: Option<&'a Audit>,
    is_partial: bool,
}

#[derive(Serialize)]
struct PageFile<'a> {
    path: &'a Utf8Path,
    package: &'a str,
    source: &'a str,
    run: &'a [usize],
    missed: &'a [usize],
    mutants: Vec<PageMutant<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PageMutant<'a> {
    id: &'a str,
    verdict: &'static str,
    operator: &'a str,
    owner: &'a str,
    description: &'a str,
    at: [usize; 4],
    replacement: &'a str,
    killers: Vec<u32>,
    reachers: Vec<u32>,
    reach_count: usize,
    notes: Vec<String>,
    test: Option<&'a str>,
}

impl<'a> PageData<'a> {
    fn of(report: &'a Report) -> Self {
        let mut tests = vec![""; report.tests().map(|test| test.id.0 as usize + 1).max().unwrap_or_default()];
        for test in report.tests() {
            tests[test.id.0 as usize] = &test.name;
        }
        let audit = report.fitcheck.audit.as_ref();
        // The picture of an audit's kill matrix needs every killer.
        let most_killers = if audit.is_some() { usize::MAX } else { NAMED_TESTS };
        let files = report.files.iter().map(|(path, file)| PageFile::of(path, file, most_killers)).collect();
        Self { files, tests, thresholds: &report.thresholds, audit, is_partial: report.fitcheck.is_partial }
    }
}

impl<'a> PageFile<'a> {
    fn of(path: &'a Utf8Path, file: &'a File, most_killers: usize) -> Self {
        Self {
            path,
            package: &file.package,
            source: &file.source,
            run: &file.lines.run,
            missed: &file.lines.missed,
            mutants: file.mutants.iter().map(|mutant| PageMutant::of(mutant, most_killers)).collect(),
        }
    }
}

impl<'a> PageMutant<'a> {
    fn of(mutant: &'a Mutant, most_killers: usize) -> Self {
        let first_indexes = |tests: &[TestId], most| tests.iter().take(most).map(|test| test.0).collect();
        let (start, end) = (mutant.location.start, mutant.location.end);
        Self {
            id: &mutant.id,
            verdict: mutant.verdict().word(),
            operator: &mutant.mutator_name,
            owner: &mutant.function,
            description: &mutant.description,
            at: [start.line, start.column, end.line, end.column],
            replacement: &mutant.replacement,
            killers: first_indexes(&mutant.killed_by, most_killers),
            reachers: first_indexes(&mutant.covered_by, NAMED_TESTS),
            reach_count: mutant.covered_by.len(),
            notes: notes(mutant),
            test: mutant.witness.as_ref().map(|witness| witness.test.as_str()),
        }
    }
}

/// The paragraphs below a mutant's edit, in its details.
fn notes(mutant: &Mutant) -> Vec<String> {
    let notes = [
        mutant.status_reason.clone(),
        mutant.diagnosis.as_ref().map(|diagnosis| diagnosis.text.clone()),
        mutant.witness.as_ref().map(|witness| witness.effect.clone()),
        mutant.no_witness.as_ref().map(|search| format!("no witness: {}", search.reason)),
        mutant.own_build_reason.as_ref().map(|reason| format!("The mutant had its own build, because {reason}.")),
        mutant.in_baseline.then(|| "the baseline has it too".to_owned()),
    ];
    notes.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_script_loads_no_other_file_and_does_not_end_its_element() {
        let script = script();
        let code: Vec<&str> = script.lines().filter(|line| !line.contains("@import")).collect();
        assert_eq!(code.iter().find(|line| line.contains("from \"./")), None);
        assert!(!script.contains("</script"));
    }
}
