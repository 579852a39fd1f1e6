//! Undetected mutants, laid out as rustc lays out its errors, and grouped by function.

use std::collections::BTreeMap;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use camino::Utf8Path;

use super::{File, Mutant, Outcome, Report, TestId, count, printable};
use crate::syntax::{Lines, Span};

const NAMED_TESTS: usize = 2;
const HEADING: Style = AnsiColor::Cyan.on_default().bold();

/// The text of each function that has undetected mutants, and how many it shows. Those that tests
/// reach come first, since they say most about the tests.
pub fn survivors(report: &Report) -> impl Iterator<Item = (String, usize)> {
    let names: BTreeMap<TestId, &str> = report.tests().map(|test| (test.id, test.name.as_str())).collect();
    let mut functions = Vec::new();
    for (path, file) in &report.files {
        let mut by_name: BTreeMap<&str, Vec<&Mutant>> = BTreeMap::new();
        for mutant in file.mutants.iter().filter(|mutant| mutant.outcome().is_undetected()) {
            by_name.entry(&mutant.function).or_default().push(mutant);
        }
        functions.extend(by_name.into_values().map(|mutants| (path, file, mutants)));
    }
    functions.sort_by_key(|(path, _, mutants)| {
        (mutants.iter().all(|mutant| mutant.outcome() == Outcome::Uncovered), *path, mutants[0].location.start.line)
    });
    functions.into_iter().map(move |(path, file, mutants)| (function(path, file, &mutants, &names), mutants.len()))
}

fn function(path: &Utf8Path, file: &File, mutants: &[&Mutant], names: &BTreeMap<TestId, &str>) -> String {
    let (path, lines) = (printable(path.as_str()), Lines::new(&file.source));
    let name = &mutants[0].function;
    let all = file.mutants.iter().filter(|it| it.function == *name && it.outcome().is_scored());
    let heading = format!("{}: {} of {} undetected", printable(name), mutants.len(), count(all.count(), "mutant"));
    let mut text = format!("{HEADING}{heading}{HEADING:#}\n\n");
    for mutant in mutants {
        let span = mutant.location.span(&lines);
        let shown = lines.widen(span);
        // Rustc counts no column for a byte order mark.
        let source = file.source.as_str()[shown].trim_start_matches('\u{feff}');
        let shown = Span::new(shown.end - source.len(), shown.end);
        let place = AnnotationKind::Primary.span(span.start - shown.start..span.end - shown.start);
        let snippet = Snippet::source(source.trim_end_matches('\r'))
            .line_start(mutant.location.start.line)
            .path(&path)
            .annotation(place);
        let title = Level::WARNING
            .with_name(mutant.outcome().word())
            .primary_title(printable(&mutant.description))
            .id(&mutant.id);
        let group =
            Group::with_title(title).element(snippet).element(Level::NOTE.no_name().message(reach(mutant, names)));
        text += &Renderer::styled().render(&[group]);
        text += "\n\n";
    }
    text
}

fn reach(mutant: &Mutant, names: &BTreeMap<TestId, &str>) -> String {
    let named = mutant.covered_by.iter().take(NAMED_TESTS).map(|test| printable(names[test]));
    let named = named.collect::<Vec<_>>().join(", ");
    match mutant.covered_by.len() {
        0 if mutant.outcome() == Outcome::Uncovered => "no test reaches it".to_owned(),
        0 => "every test passes with it".to_owned(),
        1 => format!("1 test reaches it and passes: {named}"),
        all @ ..=NAMED_TESTS => format!("{all} tests reach it and pass: {named}"),
        all => format!("{all} tests reach it and pass: {named} and {} more", all - NAMED_TESTS),
    }
}
