//! `cargo fitcheck why`: one mutant's verdict, with the evidence behind it.

use std::time::Duration;

use anstyle::Style;
use fitcheck_judge::{
    Code, Explanation, Judgement, Killer, Method, PassedLimit, Placement, RunRecord, Store, TestIndex, TestRecord,
    TestResult, Verdict,
};
use fitcheck_sandbox::Resource;
use fitcheck_source::mutate::MutantIndex;

use super::assemble::reason_for_kill;
use super::diagnosis::diagnose;
use crate::engine::Discovery;
use crate::measure::PlainEdit;
use crate::text::{count, printable, seconds};

const BOLD: Style = Style::new().bold();
/// The header of a patch ends before the first line that starts with this.
const HUNK_START: &str = "@@";

/// `store` is that of the latest run which judged the mutant. `repeat_command` judges the mutant again.
pub fn why(discovery: &Discovery, mutant: MutantIndex, store: &Store, repeat_command: &str) -> String {
    let key = discovery.key(mutant);
    let entry = &discovery.catalog[mutant];
    let mut text = format!("{BOLD}{}{BOLD:#}\n", discovery.names().described(entry));

    let edit = PlainEdit::of(entry, &discovery.sources);
    let patch = super::patch(edit.path, discovery.sources[entry.file].code.text(), &edit.text);
    let hunks: Vec<&str> = patch.lines().skip_while(|line| !line.starts_with(HUNK_START)).collect();
    text += &section("Edit", &hunks.join("\n"));

    match store.verdict(key).zip(store.judgement(key)) {
        Some((verdict, judgement)) => {
            let mut findings = describe_verdict(&verdict, store);
            if verdict.is_undetected() {
                findings += &format!(": {}", diagnose(entry, judgement, store).text);
            }
            text += &section("Verdict", &findings);
            text += &evidence(judgement, store);
            text += &explanation(store.explanation(key));
        }
        None => {
            let noise = entry.noise.map(|noise| format!("{noise} noise"));
            let findings = match entry.skipped.clone().or(noise) {
                Some(reason) => {
                    format!("none: no stored run has judged this mutant, and runs skip it by default ({reason})")
                }
                None => "none: no stored run has judged this mutant".to_owned(),
            };
            text += &section("Verdict", &findings);
        }
    }
    text + &section("To judge it again", repeat_command)
}

/// A heading with indented lines below it. The lines may hold the user's text. An empty body gives no section.
fn section(heading: &str, body: &str) -> String {
    if body.is_empty() {
        return String::new();
    }
    let mut text = format!("\n{BOLD}{heading}{BOLD:#}\n");
    for line in body.lines() {
        text += format!("    {}", printable(&line.replace('\t', "    "))).trim_end();
        text += "\n";
    }
    text
}

fn describe_verdict(verdict: &Verdict, store: &Store) -> String {
    match verdict {
        Verdict::Killed(Killer::Test(test)) => format!("killed: the test {} fails", test_with_file(*test, store)),
        Verdict::Killed(killer) => format!("killed: {}", reason_for_kill(killer).unwrap_or_default()),
        Verdict::Timeout(test, resource) => {
            format!("timeout: the test {} was stopped for {resource}", test_with_file(*test, store))
        }
        Verdict::Survived => "survived".to_owned(),
        Verdict::Uncovered => "uncovered".to_owned(),
        Verdict::Invalid(message) => format!("invalid: the edit does not compile: {message}"),
        Verdict::Equivalent(proof) => format!("equivalent: {proof}"),
        Verdict::Skipped(reason) => format!("skipped: {reason}"),
    }
}

fn evidence(judgement: &Judgement, store: &Store) -> String {
    let evidence = &judgement.evidence;
    let method = match &evidence.method {
        Method::Switched(means) if evidence.runs.is_empty() => {
            format!("No test had to run. The mutant is woven in, by {means}")
        }
        Method::Switched(means) => format!("The mutant was switched on at run time, by {means}"),
        Method::OwnBuild(reason) => format!("The mutant had its own build, because {reason}"),
        Method::NotRun => "The build gave this verdict, so no test had to run".to_owned(),
    };
    let mut runs: Vec<String> = Vec::new();
    let mut was_out_of_steps = false;
    for run in &evidence.runs {
        let is_second_chance = was_out_of_steps && run.result == TestResult::Exceeded(Resource::Cpu);
        let note = if is_second_chance { " (this was a second chance, in case the test is only slow)" } else { "" };
        runs.push(describe_run(run, store) + note);
        was_out_of_steps = run.result == TestResult::Exceeded(Resource::Steps);
    }
    for &test in &judgement.flaky_detectors {
        runs.push(format!("The test {} is flaky, so it had to fail many times in a row", test_with_file(test, store)));
    }
    [
        section("Method", &method),
        section("Runs", &runs.join("\n")),
        section("Limit", &evidence.limit.map(describe_limit).unwrap_or_default()),
        section("Output", &evidence.output),
    ]
    .concat()
}

fn describe_run(run: &RunRecord, store: &Store) -> String {
    let code = match run.code {
        Code::Switched => "with the mutant switched on",
        Code::OwnBuild => "in the mutant's own build",
        Code::Original => "without the mutant",
        Code::UneditedCopy => "with an unedited copy of the code",
    };
    let result = match run.result {
        TestResult::Passed => "passed".to_owned(),
        TestResult::Failed => "failed".to_owned(),
        TestResult::Exceeded(resource) => format!("was stopped for {resource}"),
    };
    let names: Vec<&str> = run.first_tests.iter().map(|test| store.tests()[test.0].name.as_str()).collect();
    let mut tests = names.join(", ");
    if run.further_tests > 0 {
        tests += &format!(" and {} more", run.further_tests);
    }
    let has_several_tests = names.len() > 1 && run.result != TestResult::Passed;
    let subject = if has_several_tests { "one of these tests " } else { "" };
    format!("{} of {tests}, {code}: {subject}{result}", count(run.processes, "run"))
}

fn describe_limit(PassedLimit { resource, limit, unmutated }: PassedLimit) -> String {
    let amount = |amount: u64| match resource {
        Resource::Steps => count(amount as usize, "step"),
        Resource::Cpu => format!("{} of CPU time", seconds(Duration::from_millis(amount))),
        Resource::Clock | Resource::Blocked => format!("{} of waiting", seconds(Duration::from_millis(amount))),
        Resource::Memory => format!("{} MiB of memory", amount >> 20),
        Resource::Disk => format!("{} MiB of writes", amount >> 20),
        Resource::Processes => format!("{amount} processes"),
    };
    format!(
        "The limit was {}. Without the mutant, the test needs {}\n`--limit-factor N` raises the limits",
        amount(limit),
        amount(unmutated)
    )
}

fn explanation(explanation: Option<&Explanation>) -> String {
    match explanation {
        Some(Explanation::Witness(witness)) => {
            let place = match &witness.placement {
                Placement::Edit(edit) => format!("\nThe code below belongs in {}, in or after that test.", edit.file),
                _ => String::new(),
            };
            section("Witness", &format!("{}{place}\n\n{}", witness.effect, witness.test.trim()))
        }
        Some(Explanation::Unexplained { reason, .. }) => section("Witness", &format!("none: {reason}")),
        Some(Explanation::Equivalent(_)) | None => String::new(),
    }
}

fn test_with_file(test: TestIndex, store: &Store) -> String {
    let TestRecord { key, name, .. } = &store.tests()[test.0];
    // The name of a doctest, or of a whole program, already includes the file.
    if name.contains(&key.file) { format!("`{name}`") } else { format!("`{name}` in {}", key.file) }
}
