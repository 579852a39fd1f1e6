//! What `cargo fitcheck watch` prints after an edit: how a result differs from the one before.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use camino::Utf8Path;

use super::{Mutant, Report, Tally};
use crate::text::{count, printable, seconds};

/// The most mutants that one list shows.
const SHOWN: usize = 15;
const GOOD: Style = AnsiColor::Green.on_default().bold();
const BAD: Style = AnsiColor::Yellow.on_default().bold();
const BOLD: Style = Style::new().bold();

/// The verdicts of the mutants with these ids, in a line for each function, followed by the undetected ones.
pub fn of_functions(report: &Report, ids: &HashSet<&str>) -> String {
    let mut by_function: BTreeMap<(&Utf8Path, &str), Vec<&Mutant>> = BTreeMap::new();
    for (path, mutant) in with_paths(report).filter(|(_, mutant)| ids.contains(mutant.id.as_str())) {
        by_function.entry((path, &mutant.function)).or_default().push(mutant);
    }
    let mut text = String::new();
    for (&(path, function), mutants) in by_function.iter().take(SHOWN) {
        let tally = Tally::of(mutants.iter().copied());
        let counts: Vec<String> =
            tally.verdicts().map(|(verdict, number)| format!("{number} {}", verdict.word())).collect();
        let name = printable(&format!("`{function}` in {path}"));
        let _ = writeln!(text, "{BOLD}Edited {name}{BOLD:#}: {} ({})", counts.join(", "), time_of(report));
        text += &list(
            mutants.iter().filter(|mutant| mutant.verdict().is_undetected()).map(|&mutant| (path, mutant)).collect(),
        );
    }
    text
}

/// The mutants that are newly killed and newly surviving, and the score.
pub fn since(earlier: &Report, report: &Report) -> String {
    let was_undetected: HashMap<&str, bool> =
        earlier.mutants().map(|mutant| (mutant.id.as_str(), mutant.verdict().is_undetected())).collect();
    let was_undetected = |mutant: &Mutant| was_undetected.get(mutant.id.as_str()) == Some(&true);
    let killed: Vec<_> =
        with_paths(report).filter(|(_, it)| it.verdict().is_detected() && was_undetected(it)).collect();
    let surviving: Vec<_> =
        with_paths(report).filter(|(_, it)| it.verdict().is_undetected() && !was_undetected(it)).collect();

    let mut text = String::new();
    for (style, heading, mutants) in [(GOOD, "Newly killed", killed), (BAD, "Newly surviving", surviving)] {
        if !mutants.is_empty() {
            let _ = writeln!(text, "{style}{heading}{style:#}: {}", count(mutants.len(), "mutant"));
            text += &list(mutants);
        }
    }
    let [before, now] = [earlier, report].map(|report| Tally::of(report.mutants()).score());
    let score = now.map_or("none".to_owned(), |score| format!("{score} ({} of {} detected)", score.part, score.whole));
    let change = match before.map(|score| score.to_string()) {
        Some(before) if now.is_none_or(|now| now.to_string() != before) => format!(", from {before}"),
        _ => ", as before".to_owned(),
    };
    let reused = count(report.fitcheck.reused, "verdict");
    let _ = writeln!(text, "{BOLD}Mutation score: {score}{BOLD:#}{change}. {reused} reused ({}).", time_of(report));
    text
}

fn with_paths(report: &Report) -> impl Iterator<Item = (&Utf8Path, &Mutant)> {
    report.files.iter().flat_map(|(path, file)| file.mutants.iter().map(|mutant| (path.as_path(), mutant)))
}

fn list(mutants: Vec<(&Utf8Path, &Mutant)>) -> String {
    let mut text = String::new();
    for (path, mutant) in mutants.iter().take(SHOWN) {
        let (id, start, verdict) = (&mutant.id, mutant.location.start, mutant.verdict().word());
        let line = format!("{verdict:>9} {id} {path}:{}:{}: {}", start.line, start.column, mutant.description);
        let _ = writeln!(text, "  {}", printable(&line));
        if let Some(witness) = &mutant.witness {
            let _ = writeln!(text, "  {:>9} {}", "", printable(&witness.effect));
        }
    }
    if mutants.len() > SHOWN {
        let _ = writeln!(text, "  and {} more", mutants.len() - SHOWN);
    }
    text
}

fn time_of(report: &Report) -> String {
    seconds(Duration::from_secs_f64(report.fitcheck.seconds.total))
}
