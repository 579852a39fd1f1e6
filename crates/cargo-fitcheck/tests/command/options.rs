//! Flags, subcommands, and what is printed.

use std::io::Write;
use std::process::Stdio;

use crate::project::{ADULT, Output, Project, statuses};

#[test]
fn a_survivor_is_shown_as_rustc_shows_an_error() {
    let project = Project::library(ADULT);
    let output = project.fitcheck("--no-explain --operator boundary,negation").expect(0, "    Survived ");
    let id = project.mutants()[0].field("id").to_owned();
    let survivor = format!(
        "survived[{id}]: `>=` replaced by `>`
 --> src/lib.rs:2:9
  |
2 |     age >= 18
  |         ^^
  |
  = 1 test reaches it and does not notice: ages
"
    );
    assert!(output.stdout.contains(&format!("1. is_adult: 1 mutant undetected\n\n{survivor}")), "{}", output.stdout);
    assert_eq!(
        project.read("target/fitcheck/survivors.txt").trim(),
        format!("is_adult: 1 of 2 mutants undetected\n\n{survivor}").trim()
    );
    output.expect(0, "1 killed, 1 survived\nMutation score: 50.0% (1 of 2 detected): weak\nTest strength:  50.0%");
}

#[test]
fn a_long_list_is_summarised_by_file() {
    let functions: String = (0..40).map(|n| format!("pub fn f{n}(a: u8) -> u8 {{ a + a }}\n")).collect();
    let project = Project::library(functions + ADULT);
    let output = project.fitcheck("--operator arithmetic").expect(0, "Not shown: 30 more findings");
    output.expect(0, "       0         40    0.0%  src/lib.rs");
}

#[test]
fn the_gate_is_met_at_the_score_itself() {
    let project = Project::library(ADULT);
    project.fitcheck("--operator boundary,negation --min-score 50").expect(0, "");
    project
        .fitcheck("--operator boundary,negation --min-score 50.1 --out reports")
        .expect(1, "is below --min-score 50.1");
    assert!(project.root.join("reports/report.json").exists());
}

#[test]
fn filters_choose_what_is_listed() {
    let project = Project::library(format!("mod tax;\n{ADULT}"))
        .with("src/tax.rs", "pub struct Tax;\nimpl Tax { fn on(n: u8) -> u8 { n / 5 } }");
    let listed = |args: &str| project.fitcheck(&format!("list {args}")).expect(0, "").stdout.lines().count();
    assert_eq!(listed(""), 9);
    assert_eq!(
        ["--file tax.rs", "--function Tax::*", "--exclude-function is_adult", "--exclude-file src/lib.rs"].map(listed),
        [4; 4]
    );
    assert_eq!(["--operator logic", "--operator values --exclude-operator bool"].map(listed), [2; 2]);
    assert!(!project.root.join("target").exists());
}

#[test]
fn one_mutant_can_be_checked_again_even_if_it_is_skipped() {
    let project = Project::library(ADULT.replace("18", "18 // fitcheck: skip(boundary)"));
    let skipped = project.judge("").into_iter().find(|mutant| mutant.status() == "Ignored").unwrap();
    assert_eq!(statuses(&project.judge(&format!("--only {}", skipped.field("id")))), ["Survived"]);
}

#[test]
fn noise_is_counted_and_can_be_switched_on() {
    let project = Project::library(ADULT.replace("    age", "    debug_assert!(age < 200);\n    age"));
    project.fitcheck("--operator boundary").expect(0, "Skipped mutants: debug-assert noise (1)");
    assert_eq!(statuses(&project.judge("--operator boundary --include-noise debug-assert")), ["Survived"; 2]);
}

#[test]
fn git_applies_what_show_prints() {
    let source = format!("\u{feff}{}", ADULT.replace('\n', "\r\n"));
    let project = Project::library("#[path = \"é b.rs\"] mod a;").with("src/é b.rs", &source);
    let listed = project.fitcheck("list --operator boundary").stdout;
    let patch = project.fitcheck(&format!("show {}", listed.split(' ').next().unwrap())).expect(0, "").stdout;
    let mut git = project.command("git", "apply").stdin(Stdio::piped()).spawn().unwrap();
    git.stdin.take().unwrap().write_all(patch.as_bytes()).unwrap();
    assert!(git.wait().unwrap().success());
    assert_eq!(project.read("src/é b.rs"), source.replace(">=", ">"));
}

#[test]
fn source_text_cannot_steer_the_terminal() {
    let project = Project::library(format!("pub fn f() -> Box<str> {{ \"\x1b]0;a\x07\".into() }}\n{ADULT}"));
    let output = Output::of(project.fitcheck_command("--operator string").env("CLICOLOR_FORCE", "1"));
    assert!(output.stdout.contains("\x1b[") && !output.stdout.contains("\x1b]"), "{}", output.stdout);
}

#[test]
fn there_is_no_file_for_jenkins_to_reject_when_nothing_is_scored() {
    let project = Project::library(ADULT).with("empty.diff", "").with("reports/mutations.xml", "from an earlier run");
    project.fitcheck("--in-diff empty.diff --format pit --out reports").expect(0, "nothing to test");
    assert!(!project.root.join("reports/mutations.xml").exists());
}
