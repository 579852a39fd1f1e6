//! What each system does in its own way. These run on macOS and Windows too.

use crate::project::{ADULT, Project, statuses};

#[test]
fn unit_tests_doctests_and_own_builds_give_their_verdicts() {
    let source = "
        pub mod inner;
        /// ```
        /// assert_eq!(subject::twice(3), 6);
        /// ```
        pub fn twice(n: u8) -> u8 { n + n }
        pub const WIDTH: usize = 4 + 2;
        pub const DEPTH: usize = 4 + 2;
        #[test] fn t() { assert_eq!([[0u8; DEPTH]; WIDTH].len(), 6); }";
    let project = Project::library(source).with("src/inner/mod.rs", ADULT);
    let mutants = project.judge("--operator arithmetic,boundary");
    assert_eq!(statuses(&mutants), ["Survived", "Killed", "Killed", "Survived"]);
    assert_eq!(mutants[0].file, "src/inner/mod.rs");
    assert_eq!(statuses(&project.judge("--operator boundary --file src/inner")), ["Survived"]);
}

#[test]
fn a_program_that_is_started_with_no_environment_is_mutated_too() {
    let test = r#"#[test] fn t() {
        let output = std::process::Command::new(env!("CARGO_BIN_EXE_subject")).env_clear().output().unwrap();
        assert_eq!(output.stdout, b"5");
    }"#;
    let project = Project::named("subject").with("src/main.rs", r#"fn main() { print!("{}", 3 + 2 + 0) }"#);
    let project = project.with("tests/t.rs", test);
    // The user's own build of the program must not be taken for ours.
    assert_eq!(project.cargo_test(""), "passes");
    assert_eq!(statuses(&project.judge("--operator arithmetic")), ["Killed", "Survived"]);
}

#[test]
fn a_mutant_that_spins_or_sleeps_is_stopped() {
    let source = "
        pub fn spin(n: u8) { while n == 0 {} }
        pub fn wait(n: u8) { if n == 0 { std::thread::sleep(std::time::Duration::from_secs(9999)) } }
        #[test] fn t() { spin(1); wait(1); }";
    assert_eq!(
        statuses(&Project::library(source).judge("--operator negation --include-noise only-noise")),
        ["Timeout", "Timeout"]
    );
}

#[test]
fn a_test_changes_only_the_copy_of_the_project() {
    let source = r#"
        pub fn twice(n: u8) -> u8 { n + n + 0 }
        #[test] fn t() {
            assert_eq!(std::fs::read("data").unwrap(), b"kept");
            std::fs::write("data", "spoilt").unwrap();
            assert_eq!(twice(2), 4);
        }"#;
    let project = Project::library(source).with("data", "kept");
    assert_eq!(statuses(&project.judge("--operator arithmetic")), ["Killed", "Survived"]);
    assert_eq!(project.read("data"), "kept");
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
#[test]
fn a_write_outside_the_copy_is_refused() {
    // Anywhere else might be in the system's temporary folder, where tests may create files.
    let project = Project::library("");
    let file = project.root.join("new");
    let source = format!("{ADULT} #[test] fn t() {{ assert!(std::fs::write({file:?}, []).is_err()); }}");
    project.with("src/lib.rs", source).judge("--operator boundary");
    assert!(!file.exists());
}

#[test]
fn a_survivor_gets_its_witness() {
    let project = Project::library(ADULT);
    project.fitcheck("--operator boundary --explain-unconfined --explain-seconds 30").expect(0, "is_adult(18)");
}
