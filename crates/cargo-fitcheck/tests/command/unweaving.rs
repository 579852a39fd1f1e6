//! What happens when the build or a test fails without any mutant.

use crate::project::{ADD, ARITHMETIC, Mutant, Project, statuses};

/// Weaving moves the call in `place` along its line.
const COLUMN: &str = "\
#[track_caller] pub fn column() -> u32 { std::panic::Location::caller().column() }
pub fn place(n: u32) -> (u32, u32) { (n + 1, column()) }
";

fn own_builds(mutants: &[Mutant]) -> Vec<bool> {
    mutants.iter().map(Mutant::has_own_build).collect()
}

#[test]
fn only_the_function_that_a_test_minds_is_left_unwoven() {
    let tests = "#[cfg(windows)] #[cfg(unix)] fn off() -> u8 { 1 + 1 }\n#[test] fn t() { assert_eq!((add(0, 0), place(1)), (0, (2, 46))); }";
    let project = Project::library(format!("{COLUMN}{ADD}{tests}"));
    let mutants = project.judge_and_check("", ARITHMETIC);
    assert_eq!(statuses(&mutants), ["Killed", "Killed", "Ignored"]);
    assert_eq!(own_builds(&mutants), [true, false, false]);
    project.fitcheck(ARITHMETIC).expect(0, "Left unwoven, since the test `t` fails otherwise: `place` in src/lib.rs.");
}

#[test]
fn a_doctest_that_minds_weaving_is_kept() {
    let doctest = "/// ```\n/// subject::fixed!(four);\n/// let _: [u8; 4] = [0; four()];\n/// ```\n";
    let source = "#[macro_export] macro_rules! fixed { ($name:ident) => { const fn $name() -> usize { 2 + 2 } } }\n";
    let project = Project::library(format!("{doctest}{source}{ADD}"));
    let mutants = project.judge_and_check("", ARITHMETIC);
    assert_eq!((statuses(&mutants), own_builds(&mutants)), (vec!["Killed", "Killed"], vec![true, false]));
}

#[test]
fn a_build_that_fails_far_from_what_is_woven_is_narrowed_down() {
    // Only the use of the text, in another crate, shows that it has changed.
    let source =
        "macro_rules! text { ($($token:tt)*) => { pub const TEXT: &str = stringify!($($token)*); $($token)* } }
        text! { pub fn twice(n: u8) -> u8 { n + n } }\n";
    let project = Project::library(format!("{source}{ADD}"))
        .with("tests/t.rs", "const _: () = assert!(subject::TEXT.len() < 50);");
    let mutants = project.judge_and_check("", ARITHMETIC);
    assert_eq!((statuses(&mutants), own_builds(&mutants)), (vec!["Survived", "Killed"], vec![true, false]));
}

#[test]
fn tests_that_always_fail_can_be_left_out_and_kill_nothing() {
    let source =
        "/// ```\n/// no_such_function();\n/// ```\npub const WIDTH: usize = 2 + 2;\npub struct Row([u8; WIDTH]);
        pub fn twice(n: u8) -> u8 { n + n }\n#[test] fn broken() { assert_eq!(twice(2), 5); }\n";
    let project = Project::library(format!("{source}{ADD}"));
    project.fitcheck(ARITHMETIC).expect(3, "2 tests fail without any mutant").expect(3, "pass `--skip-failing`");
    let mutants = project.judge(&format!("{ARITHMETIC} --skip-failing"));
    assert_eq!(statuses(&mutants), ["Survived", "NoCoverage", "Killed"]);
    assert_eq!(
        project.report()["fitcheck"]["skippedTests"],
        serde_json::json!(["broken (src/lib.rs)", "src/lib.rs - WIDTH (line 1)"])
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_witness_expects_the_text_of_the_real_assertion() {
    let source = "const LIMIT: usize = 4;\npub fn slot(i: usize) -> usize { assert!(i < LIMIT); i }\n#[test] fn t() { slot(1); }";
    let witness = Project::library(source).explain("--operator boundary").remove(0).json["witness"]["test"].to_string();
    assert!(witness.contains(r#"assertion failed: i < LIMIT\""#), "{witness}");
}

#[test]
fn a_test_that_needs_an_earlier_one_is_kept_when_a_broken_one_is_left_out() {
    let source = "pub fn twice(n: u8) -> u8 { n + n }
        #[cfg(test)] static READY: std::sync::OnceLock<()> = std::sync::OnceLock::new();
        #[test] fn a() { READY.set(()).unwrap(); }
        #[test] fn b() { READY.get().unwrap(); assert_eq!(twice(2), 4); }
        #[test] fn broken() { panic!() }";
    let project = Project::library(source);
    assert_eq!(statuses(&project.judge(&format!("{ARITHMETIC} --skip-failing"))), ["Killed"]);
    assert_eq!(project.report()["fitcheck"]["skippedTests"], serde_json::json!(["broken (src/lib.rs)"]));
}

#[test]
fn a_benchmark_that_reads_the_source_costs_a_build_only_if_it_is_run() {
    let benchmark = "#[test] fn text() { assert!(include_str!(\"../src/lib.rs\").contains(\"n >= 18\")) }";
    let project =
        Project::library("pub fn is_adult(n: u8) -> bool { n >= 18 } #[test] fn t() { assert!(is_adult(30)) }")
            .with("benches/text.rs", benchmark);
    let usual = &project.judge("--operator boundary")[0];
    assert!(usual.status() == "Survived" && usual.json["ownBuild"].is_null(), "{}", usual.json);
    assert_eq!(project.judge("--operator boundary --all-targets")[0].status(), "Killed");
}
