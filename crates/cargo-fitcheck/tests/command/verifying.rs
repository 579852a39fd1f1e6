//! `--verify` holds verdicts against plain `cargo test`.

use crate::project::{ADD, ARITHMETIC, Project};

#[test]
fn each_kind_of_verdict_is_checked_and_the_project_stays_as_it_was() {
    let source = "pub fn larger(a: u32, b: u32) -> u32 { if a > b { a } else { b } }
        pub fn countdown(mut n: u8) { while n != 0 { n -= 1; } }
        pub fn unused(a: u8) -> u8 { a + a }
        #[test] fn t() { countdown(2); assert_eq!(larger(1, 2), 2); }
        #[test] fn broken() { panic!() }";
    let project = Project::library(source);
    let agreed = "agrees on 5 of 5: 1 killed, 1 timeout, 1 survived, 1 uncovered, 1 equivalent";
    project.fitcheck("--verify 5 --skip-failing --no-doc --explain-seconds 0").expect(0, agreed);
    assert_eq!(project.read("src/lib.rs"), source);
}

#[test]
fn a_disagreement_is_named_and_gives_exit_3() {
    // Only the woven programs get this variable.
    let test = "#[test] fn t() { let sum = add(2, 3); assert!(sum == 5 || std::env::var(\"FITCHECK_SHARED_MEMORY\").is_err()); }";
    let project = Project::library(format!("pub fn add(a: u8, b: u8) -> u8 {{ a * b - 1 }}\n{test}"));
    project.fitcheck("--verify 1 --no-explain --operator integer").expect(3, "is killed, but `cargo test` passes");
}

#[test]
fn no_denied_lint_keeps_a_mutant_from_being_compared() {
    let project = Project::library(format!("#![deny(unused_variables)]\n{ADD}"));
    project.fitcheck(&format!("--verify 9 --no-explain {ARITHMETIC} --operator body")).expect(0, "agrees on 3 of 3");
}

#[test]
fn one_plain_run_leaves_nothing_for_the_next() {
    let test = r#"#[test] fn t() {
        let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/out");
        subject::export(path);
        assert!(std::fs::exists(path).unwrap());
    }"#;
    let project =
        Project::library("pub fn export(path: &str) { std::fs::write(path, \"\").unwrap(); }").with("tests/t.rs", test);
    project.fitcheck("--verify 1 --no-explain --no-doc --operator delete-call").expect(0, "agrees on 1 of 1: 1 killed");
}
