//! An audit, for people.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anstyle::Style;
use camino::Utf8Path;

use super::{Audit, Report, Status, Test, TestId};
use crate::text::{count, printable};

const SHOWN_LINES: usize = 15;
const SHOWN_NAMES: usize = 4;
const BOLD: Style = Style::new().bold();

/// `names_file` holds the [`small_set_names`].
pub fn audit_text(report: &Report, audit: &Audit, names_file: &Utf8Path) -> String {
    let names = names(report);
    let name = |test: &TestId| names[test].clone();
    let kills = |test: &TestId| count(audit.tests[test.0 as usize].kills, "mutant");
    let examples: BTreeMap<&str, String> = (report.files.iter())
        .flat_map(|(path, file)| {
            file.mutants
                .iter()
                .map(move |it| (it.id.as_str(), format!("{path}:{}: {}", it.location.start.line, it.description)))
        })
        .collect();

    let mut needed: Vec<_> = audit.tests.iter().filter(|test| !test.kills_alone.is_empty()).collect();
    needed.sort_by_key(|test| std::cmp::Reverse(test.kills_alone.len()));
    let needed = needed.iter().map(|test| {
        format!(
            "{}: {} of its {}, such as {}",
            name(&test.id),
            test.kills_alone.len(),
            test.kills,
            printable(&examples[test.kills_alone[0].as_str()])
        )
    });
    let wholes: BTreeSet<TestId> = report.tests().filter(|test| test.is_whole_program).map(|test| test.id).collect();
    let idle =
        audit.tests.iter().filter(|test| test.kills == 0 && !wholes.contains(&test.id)).map(|test| name(&test.id));
    let equivalent = audit.equivalent.iter().map(|group| {
        let more =
            if group.len() > SHOWN_NAMES { format!(" and {} more", group.len() - SHOWN_NAMES) } else { String::new() };
        format!(
            "{}{more} ({})",
            group.iter().take(SHOWN_NAMES).map(name).collect::<Vec<_>>().join(" = "),
            kills(&group[0])
        )
    });
    let subsumed = audit.tests.iter().filter_map(|test| {
        let other = test.subsumed_by?;
        Some(format!("{} ({}) by {} ({})", name(&test.id), kills(&test.id), name(&other), kills(&other)))
    });
    [
        section("Tests that kill mutants which no other does", needed.collect()),
        section("Tests that kill nothing", idle.collect()),
        section("Groups of tests that kill the same mutants", equivalent.collect()),
        section("Tests subsumed by one that kills all that they do, and more", subsumed.collect()),
        section("A small set that keeps the score", audit.small_set.iter().map(name).collect()),
        saving(report, audit, names_file),
        "This is evidence about these mutants only, not a licence to delete tests. A test that adds no\n\
         kill here may still catch another bug, check other code, or explain a behaviour.\n\n"
            .to_owned(),
    ]
    .concat()
}

/// A name that two test programs share gets its file too.
fn names(report: &Report) -> BTreeMap<TestId, String> {
    let mut seen = BTreeSet::new();
    let shared: BTreeSet<&str> =
        report.tests().map(|test| test.name.as_str()).filter(|&name| !seen.insert(name)).collect();
    let named = |path, test: &Test| {
        if shared.contains(test.name.as_str()) { format!("{} ({path})", test.name) } else { test.name.clone() }
    };
    report
        .test_files
        .iter()
        .flat_map(|(path, file)| file.tests.iter().map(move |test| (test.id, printable(&named(path, test)))))
        .collect()
}

fn section(title: &str, lines: Vec<String>) -> String {
    let mut text = format!("{BOLD}{title}: {}{BOLD:#}\n", lines.len());
    text.extend(lines.iter().take(SHOWN_LINES).map(|line| format!("    {line}\n")));
    if lines.len() > SHOWN_LINES {
        let _ = writeln!(text, "    and {} more in the report", lines.len() - SHOWN_LINES);
    }
    text + "\n"
}

fn saving(report: &Report, audit: &Audit, names_file: &Utf8Path) -> String {
    let is_chosen = |test: &&Test| audit.small_set.contains(&test.id);
    let counted = || report.tests().filter(|test| !test.is_whole_program || is_chosen(test));
    let all: f64 = counted().map(|test| test.duration).sum();
    let small: f64 = report.tests().filter(is_chosen).map(|test| test.duration).sum();
    let (saved, file) = ((100.0 * (all - small) / all).floor(), printable(names_file.as_str()));
    let mut text = format!("The set has {} of {}. ", audit.small_set.len(), count(counted().count(), "test"));
    let _ = writeln!(text, "Run one by one, it takes {small:.0} ms of their {all:.0} ms, which saves {saved}%.");
    let _ = writeln!(text, "Its names are in {file}, one a line, to give after `-- --exact`.");
    if report.tests().filter(is_chosen).any(|test| test.is_whole_program) {
        text += "It also holds a whole test program, which that file cannot name.\n";
    }
    let untraced =
        report.mutants().filter(|mutant| mutant.status == Status::Killed && mutant.killed_by.is_empty()).count();
    if untraced > 0 {
        let _ = writeln!(
            text,
            "It leaves out {} that only a doctest's build or a generated test kills.",
            count(untraced, "mutant")
        );
    }
    text + "\n"
}

/// One a line, as the test harness knows them.
pub fn small_set_names(report: &Report, audit: &Audit) -> String {
    let chosen = report.tests().filter(|test| audit.small_set.contains(&test.id) && !test.is_whole_program);
    chosen.map(|test| format!("{}\n", test.name)).collect()
}
