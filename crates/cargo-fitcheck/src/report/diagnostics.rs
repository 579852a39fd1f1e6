//! Shows undetected mutants as rustc shows its warnings, grouped by finding or by function.

use std::collections::{BTreeMap, HashSet};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use camino::Utf8Path;
use fitcheck_source::syntax::{Lines, Span};

use super::findings::seems_equivalent;
use super::{File, Finding, Mutant, Report, VerdictKind, Witness};
use crate::text::{count, printable};

const ADDED: Style = AnsiColor::Green.on_default();
const HEADING: Style = AnsiColor::Cyan.on_default().bold();

/// A finding names this many of its further mutants.
const NAMED_MUTANTS: usize = 3;

/// The witnesses that a text has shown so far. A reader who pastes them all must not get any twice.
type Shown<'a> = HashSet<(&'a str, String, Option<String>)>;

/// The findings, numbered. Each shows its leading mutant in full.
pub fn findings_text(findings: &[Finding]) -> String {
    let (mut text, mut shown) = (String::new(), Shown::new());
    for (finding, number) in findings.iter().zip(1..) {
        let (lead, others) = (finding.lead(), &finding.mutants[1..]);
        text += &format!("{HEADING}{number}. {}: {}{HEADING:#}\n\n", printable(&lead.function), finding.headline());
        let section = Section { path: finding.path, file: finding.file, mutants: Vec::new() };
        text += &section.warning(lead, &Lines::new(&finding.file.source));
        text += &witness_as_added_lines(lead, &mut shown);
        let margin = margin_of(lead);
        for mutant in others.iter().take(NAMED_MUTANTS) {
            let Mutant { id, description, location, .. } = mutant;
            text += &format!("\n{margin} = also [{id}] on line {}: {}", location.start.line, printable(description));
        }
        if others.len() > NAMED_MUTANTS {
            text += &format!("\n{margin} = and {} more", others.len() - NAMED_MUTANTS);
        }
        text += "\n\n";
    }
    text
}

/// Every undetected mutant, with one section for each function.
///
/// Functions that tests reach come first, because their mutants say most about the tests. Mutants that
/// [seem equivalent](seems_equivalent) have sections of their own, which come last.
pub fn survivors(report: &Report) -> String {
    let mut sections = Vec::new();
    for (path, file) in &report.files {
        let mut groups: BTreeMap<(bool, &str), Vec<&Mutant>> = BTreeMap::new();
        for mutant in file.mutants.iter().filter(|mutant| mutant.needs_attention()) {
            groups.entry((seems_equivalent(mutant), &mutant.function)).or_default().push(mutant);
        }
        sections.extend(groups.into_values().map(|mutants| Section { path, file, mutants }));
    }
    sections.sort_by_key(|Section { path, mutants, .. }| {
        let is_unreached = mutants.iter().all(|mutant| mutant.verdict() == VerdictKind::Uncovered);
        (seems_equivalent(mutants[0]), is_unreached, *path, mutants[0].location.start.line)
    });
    let mut shown = Shown::new();
    sections.into_iter().map(|section| section.render(&mut shown)).collect()
}

/// Some undetected mutants of one function. Either all or none of them seem equivalent.
struct Section<'a> {
    path: &'a Utf8Path,
    file: &'a File,
    mutants: Vec<&'a Mutant>,
}

impl<'a> Section<'a> {
    fn render(&self, shown: &mut Shown<'a>) -> String {
        let lines = Lines::new(&self.file.source);
        let mut text = format!("{HEADING}{}{HEADING:#}\n\n", self.heading());
        for mutant in &self.mutants {
            text += &self.warning(mutant, &lines);
            text += &witness_as_added_lines(mutant, shown);
            text += "\n\n";
        }
        text
    }

    /// A line such as `parse: 2 of 9 mutants undetected`.
    fn heading(&self) -> String {
        let function = &self.mutants[0].function;
        let in_function = self.file.mutants.iter().filter(|mutant| mutant.function == *function);
        let scored = in_function.filter(|mutant| mutant.verdict().is_scored()).count();
        let state =
            if seems_equivalent(self.mutants[0]) { "undetected, with no difference found" } else { "undetected" };
        format!("{}: {} of {} {state}", printable(function), self.mutants.len(), count(scored, "mutant"))
    }

    /// The mutant's lines of source with the replaced code underlined, and its notes.
    fn warning(&self, mutant: &Mutant, lines: &Lines) -> String {
        let span = mutant.location.span(lines);
        let whole_lines = lines.widen(span);
        // Rustc counts no column for a byte order mark.
        let source = self.file.source.as_str()[whole_lines].trim_start_matches('\u{feff}');
        let shown = Span::new(whole_lines.end - source.len(), whole_lines.end);
        let underline = AnnotationKind::Primary.span(span.start - shown.start..span.end - shown.start);
        let snippet = Snippet::source(source.trim_end_matches('\r'))
            .line_start(mutant.location.start.line)
            .path(printable(self.path.as_str()))
            .annotation(underline);
        let title = Level::WARNING
            .with_name(mutant.verdict().word())
            .primary_title(printable(&mutant.description))
            .id(&mutant.id);
        let notes = notes(mutant).map(|note| Level::NOTE.no_name().message(printable(&note)));
        Renderer::styled().render(&[Group::with_title(title).element(snippet).elements(notes)])
    }
}

fn notes(mutant: &Mutant) -> impl Iterator<Item = String> {
    let no_witness_prefix = if seems_equivalent(mutant) { "" } else { "no witness: " };
    let notes = [
        mutant.weakening(),
        mutant.diagnosis.as_ref().map(|diagnosis| diagnosis.text.clone()),
        mutant.witness.as_ref().map(|witness| witness.effect.clone()),
        mutant.no_witness.as_ref().map(|search| format!("{no_witness_prefix}{}", search.reason)),
    ];
    notes.into_iter().flatten()
}

/// The mutant's witness as the added lines of a diff, lined up with the warning above it. Empty if there is no witness.
fn witness_as_added_lines<'a>(mutant: &'a Mutant, shown: &mut Shown<'a>) -> String {
    let Some(witness) = &mutant.witness else { return String::new() };
    let margin = margin_of(mutant);
    if !shown.insert(witness.identity()) {
        return format!("\n{margin} = the witness above in `{}` kills this mutant too", printable(&witness.name));
    }
    let place = Witness::place_of_edit(witness).map(|place| format!("\n{margin} = put this {}", printable(&place)));
    let added = |line: &str| format!("\n{margin} {ADDED}+ {}{ADDED:#}", printable(&line.replace('\t', "    ")));
    place.unwrap_or_default() + &witness.code().lines().map(added).collect::<String>()
}

fn margin_of(mutant: &Mutant) -> String {
    " ".repeat(mutant.location.end.line.to_string().len())
}
