//! `report.html`: one page that needs no network. Its script puts the user's text into text nodes only.

use anyhow::Result;
use serde_json::{Value, json};

use super::{File, Mutant, Report, TestId};

/// A mutant can be reached by thousands, which would be most of the page.
const NAMED_TESTS: usize = 12;

pub fn html(report: &Report) -> Result<String> {
    let mut tests = vec![""; report.tests().map(|test| test.id.0 as usize + 1).max().unwrap_or_default()];
    report.tests().for_each(|test| tests[test.id.0 as usize] = &test.name);
    let numbers = |tests: &[TestId], most| tests.iter().take(most).map(|test| test.0).collect::<Vec<_>>();
    let most_killers = if report.fitcheck.audit.is_some() { usize::MAX } else { NAMED_TESTS };
    let mutant = |it: &Mutant| {
        let (start, end) = (it.location.start, it.location.end);
        let notes = [
            it.status_reason.as_ref(),
            it.diagnosis.as_ref().map(|it| &it.text),
            it.witness.as_ref().map(|it| &it.effect),
        ];
        let unexplained = it.no_witness.as_ref().map(|it| format!("no witness: {}", it.reason));
        let known = it.in_baseline.then(|| "the baseline has it too".to_owned());
        json!({
            "id": it.id,
            "verdict": it.verdict().word(),
            "operator": it.mutator_name,
            "owner": it.function,
            "description": it.description,
            "at": [start.line, start.column, end.line, end.column],
            "replacement": it.replacement,
            "killers": numbers(&it.killed_by, most_killers),
            "reachers": numbers(&it.covered_by, NAMED_TESTS),
            "reach": it.covered_by.len(),
            "notes": notes.into_iter().flatten().cloned().chain(unexplained).chain(known).collect::<Vec<_>>(),
            "test": it.witness.as_ref().map(|it| &it.test),
        })
    };
    // Each file becomes text at once, since a tree of values takes twenty times the memory.
    let file = |(path, File { source, package, lines, mutants, .. }): (_, &File)| {
        let mutants: Vec<Value> = mutants.iter().map(mutant).collect();
        json!({ "path": path, "package": package, "source": source, "run": lines.run, "missed": lines.missed, "mutants": mutants }).to_string()
    };
    let rest = json!({
        "tests": tests,
        "thresholds": report.thresholds,
        "audit": report.fitcheck.audit,
        "isPartial": report.fitcheck.is_partial,
    });
    let data = format!(
        "{{\"files\":[{}],{}",
        report.files.iter().map(file).collect::<Vec<_>>().join(","),
        &rest.to_string()[1..]
    );
    // With no `<`, nothing in the data can end its element.
    let data = data.replace('<', "\\u003c");
    let script =
        [include_str!("model.js"), include_str!("source.js"), include_str!("audit.js"), include_str!("page.js")]
            .concat();
    Ok(format!(include_str!("page.html"), style = include_str!("page.css"), data = data, script = script))
}
