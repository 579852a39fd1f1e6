//! Undetected mutants, laid out as rustc lays out its errors, and grouped by function.

use std::collections::BTreeMap;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use camino::Utf8Path;
use fitcheck_source::syntax::{Lines, Span};

use super::{File, Mutant, Report, VerdictKind};
use crate::text::{count, printable};

const ADDED: Style = AnsiColor::Green.on_default();
const HEADING: Style = AnsiColor::Cyan.on_default().bold();

/// The text of each function that has undetected mutants, and how many it shows. Those that tests
/// reach come first, since they say most about the tests. Those that seem to change nothing come last.
pub fn survivors(report: &Report) -> impl Iterator<Item = (String, usize)> {
    let mut functions = Vec::new();
    for (path, file) in &report.files {
        let mut by_name: BTreeMap<(bool, &str), Vec<&Mutant>> = BTreeMap::new();
        for mutant in file.mutants.iter().filter(|mutant| mutant.needs_attention()) {
            by_name.entry((seems_equivalent(mutant), &mutant.function)).or_default().push(mutant);
        }
        functions.extend(by_name.into_values().map(|mutants| (path, file, mutants)));
    }
    functions.sort_by_key(|(path, _, mutants)| {
        (
            seems_equivalent(mutants[0]),
            mutants.iter().all(|mutant| mutant.verdict() == VerdictKind::Uncovered),
            *path,
            mutants[0].location.start.line,
        )
    });
    functions.into_iter().map(move |(path, file, mutants)| (function(path, file, &mutants), mutants.len()))
}

fn seems_equivalent(mutant: &Mutant) -> bool {
    mutant.no_witness.as_ref().is_some_and(|search| search.inputs > 0)
}

fn function(path: &Utf8Path, file: &File, mutants: &[&Mutant]) -> String {
    let (path, lines) = (printable(path.as_str()), Lines::new(&file.source));
    let name = &mutants[0].function;
    let all = file.mutants.iter().filter(|it| it.function == *name && it.verdict().is_scored());
    let state = if seems_equivalent(mutants[0]) { "undetected, with no difference found" } else { "undetected" };
    let heading = format!("{}: {} of {} {state}", printable(name), mutants.len(), count(all.count(), "mutant"));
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
            .with_name(mutant.verdict().word())
            .primary_title(printable(&mutant.description))
            .id(&mutant.id);
        let notes = [
            mutant.diagnosis.as_ref().map(|it| it.text.clone()),
            mutant.witness.as_ref().map(|it| it.effect.clone()),
            mutant
                .no_witness
                .as_ref()
                .map(|it| if it.inputs > 0 { it.reason.clone() } else { format!("no witness: {}", it.reason) }),
        ];
        let notes = notes.iter().flatten().map(|note| Level::NOTE.no_name().message(printable(note)));
        text += &Renderer::styled().render(&[Group::with_title(title).element(snippet).elements(notes)]);
        let margin = " ".repeat(mutant.location.end.line.to_string().len());
        for line in mutant.witness.iter().flat_map(|witness| witness.test.lines()) {
            text += &format!("\n{margin} {ADDED}+ {}{ADDED:#}", printable(line));
        }
        text += "\n\n";
    }
    text
}
