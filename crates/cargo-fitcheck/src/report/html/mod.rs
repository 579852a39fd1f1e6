//! `report.html`: one page that holds its own style, script and data, and so needs no network.
//!
//! The script puts the user's text into text nodes only, so that text is never read as HTML.
//! `npm run check` in `tests/readers` checks the script's types and lints it. `npm test` there tries it in a browser.

use std::collections::HashMap;

use anyhow::Result;
use camino::Utf8Path;
use serde::Serialize;

use super::{Audit, File, LEADING_FINDINGS, Mutant, Report, TestId, Thresholds, findings};

/// The most tests that the page names for one mutant. Thousands may reach it, and they would fill most of the file.
const NAMED_TESTS: usize = 12;

/// The script's modules, each after the modules that it imports.
///
/// They are joined into one module, so no two of them may declare the same name at their top level.
const MODULES: [&str; 11] = [
    include_str!("elements.js"),
    include_str!("data.js"),
    include_str!("address.js"),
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

/// The part of the report that the page needs. `data.js` describes each field of this type and of the next ones.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PageData<'a> {
    project: &'a str,
    commit: Option<&'a str>,
    files: Vec<PageFile<'a>>,
    tests: Vec<String>,
    findings: Vec<PageFinding<'a>>,
    finding_count: usize,
    thresholds: &'a Thresholds,
    audit: Option<&'a Audit>,
    notices: Vec<String>,
}

#[derive(Serialize)]
struct PageFinding<'a> {
    headline: String,
    why: Option<String>,
    mutants: Vec<&'a str>,
}

#[derive(Serialize)]
struct PageWitness {
    code: String,
    place: Option<String>,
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
    witness: Option<PageWitness>,
    in_baseline: bool,
}

impl<'a> PageData<'a> {
    fn of(report: &'a Report) -> Self {
        let audit = report.fitcheck.audit.as_ref();
        // The picture of an audit's kill matrix needs every killer.
        let most_killers = if audit.is_some() { usize::MAX } else { NAMED_TESTS };
        let files = report.files.iter().map(|(path, file)| PageFile::of(path, file, most_killers)).collect();
        let findings = findings(report);
        let leading = findings.iter().take(LEADING_FINDINGS).map(|finding| PageFinding {
            headline: finding.headline(),
            why: finding.why(),
            mutants: finding.mutants.iter().map(|mutant| mutant.id.as_str()).collect(),
        });
        Self {
            project: &report.fitcheck.project,
            commit: report.fitcheck.commit.as_deref(),
            files,
            tests: test_names(report),
            findings: leading.collect(),
            finding_count: findings.len(),
            thresholds: &report.thresholds,
            audit,
            notices: notices(report),
        }
    }
}

/// The name of each test, by its id. Tests that share a name also have their file.
fn test_names(report: &Report) -> Vec<String> {
    let mut namesakes: HashMap<&str, usize> = HashMap::new();
    report.tests().for_each(|test| *namesakes.entry(&test.name).or_default() += 1);
    let mut names = vec![String::new(); report.tests().map(|test| test.id.0 as usize + 1).max().unwrap_or_default()];
    for (path, test) in report.test_files.iter().flat_map(|(path, file)| file.tests.iter().map(move |it| (path, it))) {
        let file = if namesakes[test.name.as_str()] > 1 { format!(" ({path})") } else { String::new() };
        names[test.id.0 as usize] = test.name.clone() + &file;
    }
    names
}

/// What every view must say, because its figures are not those of the whole project.
fn notices(report: &Report) -> Vec<String> {
    let partial = "This run has not finished. Run cargo fitcheck again to resume it.";
    let shard = report.fitcheck.shard.as_ref().map(|shard| {
        format!("This is shard {} of {}. Run cargo fitcheck merge for the whole project.", shard.index, shard.count)
    });
    report.fitcheck.is_partial.then(|| partial.to_owned()).into_iter().chain(shard).collect()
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
            witness: mutant.witness.as_ref().map(|it| PageWitness { code: it.code(), place: it.place_of_edit() }),
            in_baseline: mutant.in_baseline,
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
        mutant.weakening(),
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
