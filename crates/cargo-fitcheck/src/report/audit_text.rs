//! Writes an audit as text for the terminal.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anstyle::Style;
use camino::Utf8Path;

use super::{Audit, AuditedTest, Report, Status, Test, TestId};
use crate::text::{count, printable};

/// The most lines that one section shows.
const SHOWN_LINES: usize = 15;
/// The most tests that are named for one group of equivalent tests.
const SHOWN_NAMES: usize = 4;
const BOLD: Style = Style::new().bold();
const CAUTION: &str = "This is evidence about these mutants only, not a licence to delete tests. A test that adds no\n\
                       kill here may still catch another bug, check other code, or explain a behaviour.\n\n";

/// The text of an audit. `names_file` is the file to which the caller has written the [`small_set_names`].
pub fn audit_text(report: &Report, audit: &Audit, names_file: &Utf8Path) -> String {
    let lines = AuditLines { report, audit, names: shown_names(report) };
    [
        section("Tests that kill mutants which no other does", lines.sole_killers()),
        section("Tests that kill nothing", lines.idle_tests()),
        section("Groups of tests that kill the same mutants", lines.equivalent_groups()),
        section("Tests subsumed by one that kills all that they do, and more", lines.subsumed_tests()),
        section("A small set that keeps the score", lines.small_set()),
        time_saved_by_small_set(report, audit, names_file),
        CAUTION.to_owned(),
    ]
    .concat()
}

/// Makes the lines of each section.
struct AuditLines<'a> {
    report: &'a Report,
    audit: &'a Audit,
    names: BTreeMap<TestId, String>,
}

impl AuditLines<'_> {
    /// The tests that are the only killer of some mutant, each with one such mutant as an example.
    fn sole_killers(&self) -> Vec<String> {
        let mut mutants = BTreeMap::new();
        for (path, file) in &self.report.files {
            mutants.extend(file.mutants.iter().map(|mutant| (mutant.id.as_str(), (path, mutant))));
        }
        let line = |test: &AuditedTest| {
            let (path, mutant) = mutants[test.kills_alone[0].as_str()];
            let example = printable(&format!("{path}:{}: {}", mutant.location.start.line, mutant.description));
            format!("{}: {} of its {}, such as {example}", self.names[&test.id], test.kills_alone.len(), test.kills)
        };
        let mut tests: Vec<_> = self.audit.tests.iter().filter(|test| !test.kills_alone.is_empty()).collect();
        tests.sort_by_key(|test| Reverse(test.kills_alone.len()));
        tests.into_iter().map(line).collect()
    }

    /// The tests that kill nothing. Whole programs are left out, because their single tests get the credit for kills.
    fn idle_tests(&self) -> Vec<String> {
        let whole_programs = self.report.tests().filter(|test| test.is_whole_program);
        let whole_programs: BTreeSet<TestId> = whole_programs.map(|test| test.id).collect();
        let idle = self.audit.tests.iter().filter(|test| test.kills == 0 && !whole_programs.contains(&test.id));
        idle.map(|test| self.names[&test.id].clone()).collect()
    }

    fn equivalent_groups(&self) -> Vec<String> {
        let line = |group: &Vec<TestId>| {
            let names: Vec<&str> = group.iter().take(SHOWN_NAMES).map(|test| self.names[test].as_str()).collect();
            let mut line = names.join(" = ");
            if group.len() > SHOWN_NAMES {
                line += &format!(" and {} more", group.len() - SHOWN_NAMES);
            }
            format!("{line} ({})", self.kills(group[0]))
        };
        self.audit.equivalent.iter().map(line).collect()
    }

    fn subsumed_tests(&self) -> Vec<String> {
        let with_kills = |test: TestId| format!("{} ({})", self.names[&test], self.kills(test));
        let line = |test: &AuditedTest| {
            let subsumer = test.subsumed_by?;
            Some(format!("{} by {}", with_kills(test.id), with_kills(subsumer)))
        };
        self.audit.tests.iter().filter_map(line).collect()
    }

    fn small_set(&self) -> Vec<String> {
        self.audit.small_set.iter().map(|test| self.names[test].clone()).collect()
    }

    /// How many mutants a test kills, such as `3 mutants`.
    fn kills(&self, test: TestId) -> String {
        count(self.audit.tests[test.0 as usize].kills, "mutant")
    }
}

/// The name to show for each test. If tests of two programs have the same name, each name is followed by its file.
fn shown_names(report: &Report) -> BTreeMap<TestId, String> {
    let mut uses: BTreeMap<&str, usize> = BTreeMap::new();
    for test in report.tests() {
        *uses.entry(&test.name).or_default() += 1;
    }
    let mut names = BTreeMap::new();
    for (path, file) in &report.test_files {
        for Test { id, name, .. } in &file.tests {
            let shown = if uses[name.as_str()] > 1 { format!("{name} ({path})") } else { name.clone() };
            names.insert(*id, printable(&shown));
        }
    }
    names
}

fn section(title: &str, lines: Vec<String>) -> String {
    let mut text = format!("{BOLD}{title}: {}{BOLD:#}\n", lines.len());
    text.extend(lines.iter().take(SHOWN_LINES).map(|line| format!("    {line}\n")));
    if lines.len() > SHOWN_LINES {
        text += &format!("    and {} more in the report\n", lines.len() - SHOWN_LINES);
    }
    text + "\n"
}

/// A paragraph on the small set: how much time it saves, how to run it, and what it misses.
fn time_saved_by_small_set(report: &Report, audit: &Audit, names_file: &Utf8Path) -> String {
    let is_chosen = |test: &&Test| audit.small_set.contains(&test.id);
    let chosen: Vec<&Test> = report.tests().filter(is_chosen).collect();
    // A whole program repeats its single tests, so it counts only if the small set needs it.
    let all: Vec<&Test> = report.tests().filter(|test| !test.is_whole_program || is_chosen(test)).collect();
    let chosen_ms: f64 = chosen.iter().map(|test| test.duration).sum();
    let all_ms: f64 = all.iter().map(|test| test.duration).sum();
    let saved = (100.0 * (all_ms - chosen_ms) / all_ms).floor();

    let mut text = format!("The set has {} of {}. ", audit.small_set.len(), count(all.len(), "test"));
    text += &format!("Run one by one, it takes {chosen_ms:.0} ms of their {all_ms:.0} ms, which saves {saved}%.\n");
    text += &format!("Its names are in {}, one a line, to give after `-- --exact`.\n", printable(names_file.as_str()));
    if chosen.iter().any(|test| test.is_whole_program) {
        text += "It also holds a whole test program, which that file cannot name.\n";
    }
    let without_killer =
        report.mutants().filter(|mutant| mutant.status == Status::Killed && mutant.killed_by.is_empty()).count();
    if without_killer > 0 {
        let mutants = count(without_killer, "mutant");
        text += &format!("It leaves out {mutants} that only a doctest's build or a generated test kills.\n");
    }
    text + "\n"
}

/// The names of the tests in the small set, one on each line, spelt as the test harness expects them.
pub fn small_set_names(report: &Report, audit: &Audit) -> String {
    let chosen = report.tests().filter(|test| audit.small_set.contains(&test.id) && !test.is_whole_program);
    chosen.map(|test| format!("{}\n", test.name)).collect()
}
