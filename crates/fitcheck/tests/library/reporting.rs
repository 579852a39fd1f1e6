//! What a report explains, and where a run writes.

use std::fs;

use fitcheck::{any, check, label, property, target};

use crate::harness::{Package, assert_holds, replay_setting};
use crate::seeded;

#[property(failures = 3)]
#[ignore = "it fails on purpose"]
fn twice(x: u32, name: String, spare: (u8, bool)) {
    label("a \"label\"");
    assert!(x < 1000 || !spare.1, "too large");
    assert!(name.len() < 3, "too long");
}

#[test]
fn several_failures_are_each_shrunk_marked_and_saved() {
    let package = Package::new();
    let output = package.run("reporting::twice", "");
    let large = "    x = 1000\n    name = \"\"\n           ~~\n    spare = (0, true)\n             ~\n    (~ marks";
    assert_holds(&output, &[large, "too large", "\n\nit also failed on case", "too long"]);
    let saved = fs::read_to_string(package.path().join("fitcheck-failures/library/reporting.twice.txt")).unwrap();
    assert_eq!(saved.matches("choices").count(), 2);
}

#[property]
#[ignore = "it fails on purpose"]
fn tied(start: u32, #[from(fitcheck::generate::range(start..=u32::MAX))] end: u32) -> bool {
    end > start
}

#[test]
fn a_part_that_another_depends_on_is_not_marked() {
    assert_holds(&Package::new().run("reporting::tied", ""), &["    start = 0\n    end = 0\n\n"]);
}

#[test]
fn a_run_returns_its_further_failures() {
    let property = |x: i32| {
        assert!(x < 70);
        assert!(x > -90);
    };
    let failure = seeded(1).failures(5).run(any(), property).unwrap_err();
    let mut all = [failure.counterexample(), failure.others()[0].counterexample()];
    all.sort();
    assert_eq!((all, failure.others().len()), ([Some(&-90), Some(&70)], 1));
}

#[test]
fn saving_can_be_moved_or_turned_off() {
    let package = Package::new();
    let files = || fs::read_dir(package.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect::<Vec<_>>();
    assert_holds(&package.run("reporting::expected", ""), &["1 passed"]);
    assert!(!package.run("reporting::twice", "FITCHECK_SAVE=0").contains("saved:") && files().is_empty());
    package.run("reporting::twice", "FITCHECK_FOLDER=kept");
    assert_eq!(files(), ["kept"]);
    assert_holds(&package.run("reporting::twice", "FITCHECK_FOLDER=kept"), &["on a saved case"]);
}

#[property]
#[should_panic(expected = "too large")]
#[ignore = "it needs a package of its own"]
fn expected(x: u8) {
    assert!(x < 5, "too large");
}

#[property(isolate, cases = 50)]
#[ignore = "it needs a package of its own"]
fn scored(text: String) {
    label("a \"label\"");
    target(text.len() as f64);
}

#[test]
#[cfg(feature = "serde_json")]
fn cases_are_written_for_tyche() {
    let package = Package::new();
    let output = package.run("reporting::scored", &format!("FITCHECK_TYCHE={}", package.path().display()));
    assert_holds(&output, &["the best score was"]);
    let lines = fs::read_to_string(package.path().join("library/reporting.scored.jsonl")).unwrap();
    let cases: Vec<serde_json::Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(cases.len(), 50);
    assert_eq!(
        [&cases[0]["type"], &cases[0]["status"], &cases[0]["representation"]],
        ["test_case", "passed", "text = \"\""]
    );
    assert_eq!(cases[0]["features"], serde_json::json!({"a \"label\"": "", "target": 0}));
}

fn small_numbers_only() {
    check(|x: u32| x < 1000);
}

#[test]
#[ignore = "it fails on purpose"]
fn through_a_helper() {
    match std::env::var("THREAD") {
        Ok(name) => std::thread::Builder::new().name(name).spawn(small_numbers_only).unwrap().join().unwrap(),
        Err(_) => small_numbers_only(),
    }
}

#[test]
fn a_replay_line_names_the_test_only_if_the_harness_does() {
    let run = |variables| Package::new().run("reporting::through_a_helper", variables);
    assert_holds(&run(""), &["-- --exact reporting::through_a_helper"]);
    let output = run("THREAD=worker");
    assert_holds(&output, &["cargo test -p fitcheck --no-fail-fast"]);
    assert_holds(&run(&format!("THREAD=worker {}", replay_setting(&output))), &["on the replayed case"]);
}

#[test]
#[ignore = "it fails on purpose"]
fn endless_generator() {
    fn dive(depth: u64) -> u64 {
        if depth == u64::MAX { 0 } else { 1 + std::hint::black_box(dive)(depth + 1) }
    }
    fitcheck::for_all(fitcheck::generate::from_fn(|_| dive(0)), drop);
}

#[test]
#[cfg(unix)]
fn a_stack_overflow_in_a_generator_prints_the_seed() {
    let output = Package::new().run("reporting::endless_generator", "");
    assert_holds(&output, &["while it generated an input\nreplay: FITCHECK_SEED=1 FITCHECK_CASES=1000 cargo test"]);
}
