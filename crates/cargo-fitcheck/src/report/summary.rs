//! What a run prints at its end.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use anstyle::Style;
use camino::Utf8Path;
use fitcheck_judge::NoWitnessCause;

use super::{Estimate, Extras, Report, Share, Tally, Timings, Unwoven, VerdictKind};
use super::{LEADING_FINDINGS, findings, findings_text};
use crate::text::{count, printable, seconds};

const SHOWN_FILES: usize = 20;
const SHOWN_NAMES: usize = 8;
const BOLD: Style = Style::new().bold();

/// The findings that matter most, and the scores. `full_list` is the file that shows every undetected mutant.
pub fn summary(report: &Report, full_list: &Utf8Path) -> String {
    let findings = findings(report);
    let (leading, rest) = findings.split_at(findings.len().min(LEADING_FINDINGS));
    let mut text = findings_text(leading);
    if !rest.is_empty() {
        let mutants = count(rest.iter().map(|finding| finding.mutants.len()).sum(), "mutant");
        let _ = writeln!(
            text,
            "Not shown: {}, with {mutants}. `cargo fitcheck findings --top N` shows more, and {} has every mutant.\n",
            count(rest.len(), "more finding"),
            printable(full_list.as_str())
        );
        text += &by_file(report);
    }
    text + &weakened(report) + &witnesses(report) + &scores(report)
}

/// Lists the mutants that were detected before a diff and no longer are, under the changes that caused that.
fn weakened(report: &Report) -> String {
    let mut by_cause: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (path, file) in &report.files {
        for mutant in &file.mutants {
            if let Some(sentence) = mutant.weakening() {
                by_cause
                    .entry(sentence)
                    .or_default()
                    .push(format!("{} ({path}:{})", mutant.id, mutant.location.start.line));
            }
        }
    }
    if by_cause.is_empty() {
        return String::new();
    }
    let mutants = count(by_cause.values().map(Vec::len).sum(), "mutant");
    let mut text = format!("{BOLD}Weakened: the tests no longer detect {mutants}.{BOLD:#}\n");
    for (sentence, places) in by_cause.iter().take(SHOWN_FILES) {
        let _ = writeln!(text, "  {}: {}", some_of(places), printable(sentence));
    }
    text + "\n"
}

/// Says how many undetected mutants have a witness, if any has one.
fn witnesses(report: &Report) -> String {
    let found = report.mutants().filter(|mutant| mutant.witness.is_some()).count();
    let all = Tally::of(report.mutants()).undetected();
    if found == 0 {
        return String::new();
    }
    let mut causes: BTreeMap<NoWitnessCause, usize> = BTreeMap::new();
    for search in report.mutants().filter_map(|mutant| mutant.no_witness.as_ref()) {
        *causes.entry(search.cause).or_default() += 1;
    }
    let causes: Vec<String> =
        causes.into_iter().map(|(cause, number)| format!("{} ({number})", words_for(cause))).collect();
    let others = if causes.is_empty() { String::new() } else { format!("No witness: {}.\n", causes.join(", ")) };
    format!(
        "Witnesses: {found} of {all} undetected. `cargo fitcheck patch | git apply` adds their tests.\n\
         They assert what the code does today, so confirm that it is right.\n{others}\n"
    )
}

fn words_for(cause: NoWitnessCause) -> &'static str {
    match cause {
        NoWitnessCause::NoDifference => "no difference found",
        NoWitnessCause::OutOfTime => "out of --explain-seconds",
        NoWitnessCause::Unreached => "reached by no input",
        NoWitnessCause::Uncallable => "cannot be called",
        NoWitnessCause::NeedsSystem => "needs files, sockets or a runtime",
        NoWitnessCause::WeakProperty => "a property is too weak",
        NoWitnessCause::Unassertable => "nothing fit to assert",
        NoWitnessCause::NotSearched => "not searched",
        NoWitnessCause::Unknown => "no cause recorded",
    }
}

/// A table of the files with the most undetected mutants.
fn by_file(report: &Report) -> String {
    let files = report.files.iter().map(|(path, file)| (path, Tally::of(&file.mutants)));
    let mut files: Vec<_> = files.filter(|(_, tally)| tally.undetected() > 0).collect();
    files.sort_by_key(|(_, tally)| std::cmp::Reverse(tally.undetected()));
    let mut text = format!("{BOLD}survived  uncovered   score  file{BOLD:#}\n");
    for (path, tally) in files.iter().take(SHOWN_FILES) {
        let [survived, uncovered] = [VerdictKind::Survived, VerdictKind::Uncovered].map(|verdict| tally.count(verdict));
        let score = tally.score().map(|score| score.to_string()).unwrap_or_default();
        let _ = writeln!(text, "{survived:>8}  {uncovered:>9}  {score:>6}  {}", printable(path.as_str()));
    }
    if files.len() > SHOWN_FILES {
        let _ = writeln!(text, "and {}", count(files.len() - SHOWN_FILES, "more file"));
    }
    text + "\n"
}

/// What a reader must know to trust the score: unreliable tests, reused verdicts, and what was left out.
fn notes(report: &Report) -> String {
    let mut text = String::new();
    for test in report.tests().filter(|test| test.flaky) {
        let _ = writeln!(text, "Flaky test: {} both passed and failed without any mutant", printable(&test.name));
    }
    let varying = report.tests().filter(|test| test.varies && !test.flaky && !test.is_whole_program);
    let varying: Vec<String> = varying.map(|test| test.name.clone()).collect();
    if !varying.is_empty() {
        let _ = writeln!(
            text,
            "Tests that take another path in each run, so that the score may vary: {}",
            some_of(&varying)
        );
    }
    let known = report.mutants().filter(|mutant| mutant.in_baseline).count();
    if known > 0 {
        let _ = writeln!(text, "Not shown: {} that the baseline has too.", count(known, "undetected mutant"));
    }
    if report.fitcheck.reused > 0 {
        let _ = writeln!(
            text,
            "Reused: {}, since nothing that they rest on has changed; --fresh reuses none.",
            count(report.fitcheck.reused, "verdict")
        );
    }
    text += &unwoven(report);
    let Extras { skipped_tests, unmutated_members, left_out, .. } = &report.fitcheck;
    if !skipped_tests.is_empty() {
        let _ = writeln!(text, "Tests left out, since they fail without any mutant: {}", some_of(skipped_tests));
    }
    if !unmutated_members.is_empty() {
        let _ = writeln!(text, "Members not mutated: {}. --workspace mutates all.", some_of(unmutated_members));
    }
    let skipped = report.mutants().filter(|mutant| mutant.verdict() == VerdictKind::Skipped);
    let skipped = reasons(skipped.filter_map(|mutant| Some((mutant.status_reason.as_deref()?, 1))));
    let lines = reasons(left_out.iter().map(|place| (place.reason.as_str(), place.lines.unwrap_or_default())));
    if !skipped.is_empty() {
        let _ = writeln!(text, "Skipped mutants: {skipped}");
    }
    if !lines.is_empty() {
        let _ = writeln!(text, "Lines left out: {lines}");
    }
    if !skipped.is_empty() || !lines.is_empty() {
        text += "`cargo fitcheck list --skipped` lists them.\n";
    }
    if text.is_empty() { text } else { text + "\n" }
}

/// A line for each cause for which functions were left unwoven.
fn unwoven(report: &Report) -> String {
    let by_cause = report.fitcheck.unwoven.chunk_by(|a, b| a.cause == b.cause);
    let line = |functions: &[Unwoven]| {
        let names: Vec<String> =
            functions.iter().map(|unwoven| format!("`{}` in {}", unwoven.function, unwoven.file)).collect();
        let names = some_of(&names);
        let cause = printable(&functions[0].cause);
        format!("Left unwoven, since {cause} otherwise: {names}. Each mutant there had its own build.\n")
    };
    by_cause.map(line).collect()
}

/// The first few names. `report.json` has them all.
fn some_of(names: &[String]) -> String {
    let shown = printable(&names[..names.len().min(SHOWN_NAMES)].join(", "));
    if names.len() > SHOWN_NAMES { format!("{shown} and {} more", names.len() - SHOWN_NAMES) } else { shown }
}

/// Lists each kind of reason, with the sum of its numbers unless that is 0. A reason's kind is its text up to any colon.
fn reasons<'a>(all: impl Iterator<Item = (&'a str, usize)>) -> String {
    let mut kinds: BTreeMap<&str, usize> = BTreeMap::new();
    for (reason, number) in all {
        *kinds.entry(reason.split(": ").next().unwrap_or(reason)).or_default() += number;
    }
    let entry = |(kind, &number): (&&str, _)| if number == 0 { kind.to_string() } else { format!("{kind} ({number})") };
    kinds.iter().map(entry).collect::<Vec<_>>().join(", ")
}

/// The counts of the verdicts and the scores, after notes on what was left out.
pub fn scores(report: &Report) -> String {
    let tally = Tally::of(report.mutants());
    let counts: Vec<String> =
        tally.verdicts().map(|(verdict, number)| format!("{number} {}", verdict.word())).collect();
    let time = seconds(Duration::from_secs_f64(report.fitcheck.seconds.total));
    let mut text =
        notes(report) + &format!("{} in {time}: {}\n", count(report.mutants().count(), "mutant"), counts.join(", "));
    if let Some(Estimate { score, margin, sample }) = report.fitcheck.estimate {
        let sample = count(sample, "mutant");
        return text
            + &format!(
                "{BOLD}Estimated score: {score:.1}% ± {margin:.1}{BOLD:#} (95% confidence, from a random sample of {sample})\n"
            );
    }
    if report.fitcheck.is_partial {
        return text + "The run has not finished, so it has no score.\n";
    }
    if let Some(score) = tally.score() {
        let _ = writeln!(
            text,
            "{BOLD}Mutation score: {score}{BOLD:#} ({} of {} detected): {}",
            score.part,
            score.whole,
            score.band()
        );
    }
    if let Some(strength) = tally.strength() {
        let _ =
            writeln!(text, "Test strength:  {strength} ({} of the {} that tests reach)", strength.part, strength.whole);
    }
    if let Some(lines) = Share::of_lines(report.files.values()) {
        let _ = writeln!(text, "Lines run:      {lines} ({} of the {} in these files)", lines.part, lines.whole);
    }
    text
}

/// Where the time went.
pub fn timings(report: &Report) -> String {
    let Timings { build, trace, switched, own_builds, explain, total } = report.fitcheck.seconds;
    let stages = [
        ("building", build),
        ("tracing", trace),
        ("switched mutants", switched),
        ("own builds", own_builds),
        ("explaining", explain),
    ];
    let mut text = format!("\n{BOLD} seconds  share  stage{BOLD:#}\n");
    text.extend(stages.map(|(stage, seconds)| format!("{seconds:>8.2}  {:>4.0}%  {stage}\n", 100.0 * seconds / total)));
    let _ = writeln!(text, "\n{BOLD} seconds  count  verdict (all jobs' time together){BOLD:#}");
    for (verdict, number) in Tally::of(report.mutants()).verdicts() {
        let milliseconds: f64 =
            report.mutants().filter(|mutant| mutant.verdict() == verdict).map(|mutant| mutant.duration).sum();
        let _ = writeln!(text, "{:>8.2}  {number:>5}  {}", milliseconds / 1e3, verdict.word());
    }
    text
}
