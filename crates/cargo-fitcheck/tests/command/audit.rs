//! `cargo fitcheck audit`.

use crate::project::{Output, Project, statuses};

const SOURCE: &str = "
/// ```
/// assert_eq!(subject::half(8), 4);
/// ```
pub fn half(n: u8) -> u8 { n / 2 }
pub fn is_adult(age: u8) -> bool { age >= 18 }
pub fn count(to: u32) -> u32 { let mut n = 0u32; while n != to { n = n.wrapping_add(1); } n }

#[test] fn both_sides() { assert!(is_adult(18) && !is_adult(17)); }
#[test] fn old() { assert!(is_adult(70)); }
#[test] fn older() { assert!(is_adult(90)); }
#[test] fn idle() { is_adult(0); }
#[test] fn counts() { assert_eq!(count(3), 3); }
#[test] fn counts_too() { assert_eq!(count(4), 4); }
";

#[test]
fn each_kind_of_test_is_named() {
    let output = Project::library(SOURCE).fitcheck("audit -j1 -- --skip nothing");
    let parts = [
        "    both_sides: 3 of its 5, such as src/lib.rs:6: body replaced by `true`\n",
        "Tests that kill nothing: 1\n    idle\n",
        "    counts = counts_too (",
        "    old = older (2 mutants)\n",
        "    older (2 mutants) by both_sides (5 mutants)\n",
        "The set has 3 of 7 tests.",
        "not a licence to delete",
    ];
    parts.iter().fold(output, |output, part| output.expect(0, part));
}

#[test]
fn a_run_of_the_whole_program_takes_no_credit_from_its_tests() {
    let source = "
        static CALLS: std::sync::Mutex<u8> = std::sync::Mutex::new(0);
        pub fn twice(n: u8) -> u8 { let _turn = CALLS.lock(); n + n }
        #[test] fn strong() { assert_eq!(twice(2), 4); }
        #[test] fn other() {}";
    let output = Project::library(source).fitcheck("audit --operator arithmetic");
    output
        .expect(0, "    strong: 1 of its 1")
        .expect(0, "kill nothing: 1\n    other\n")
        .expect(0, "The set has 1 of 2 tests.");
}

#[test]
fn the_matrix_is_what_each_test_gives_alone_and_the_small_set_keeps_the_score() {
    let project = Project::library(SOURCE);
    let detected = |names: &[&str]| {
        Output::of(project.fitcheck_command("-- --exact").args(names)).expect(0, "");
        statuses(&project.mutants())
            .into_iter()
            .map(|status| status == "Killed" || status == "Timeout")
            .collect::<Vec<_>>()
    };
    project.fitcheck("audit").expect(0, "");
    let (report, small_set) = (project.report(), project.read("target/fitcheck/small-set.txt"));
    let killers: Vec<_> = report["files"]["src/lib.rs"]["mutants"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["killedBy"].as_array())
        .collect();
    for test in report["testFiles"]["src/lib.rs"]["tests"].as_array().unwrap() {
        let column: Vec<bool> =
            killers.iter().map(|killers| killers.is_some_and(|it| it.contains(&test["id"]))).collect();
        assert_eq!(detected(&[test["name"].as_str().unwrap()]), column, "{test}");
    }
    assert_eq!(
        detected(&small_set.lines().collect::<Vec<_>>()),
        killers.iter().map(Option::is_some).collect::<Vec<_>>()
    );
}
