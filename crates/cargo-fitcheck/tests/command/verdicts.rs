//! Every verdict must be what plain `cargo test` gives after the same edit.

use std::collections::BTreeSet;

use crate::project::{ADULT, Project, manifest, statuses};

fn without_doctests(source: &str) -> Project {
    Project::library(source).with("Cargo.toml", manifest("subject", "[lib]\ndoctest = false"))
}

#[test]
fn every_operator_agrees_with_cargo() {
    let project = without_doctests(include_str!("../fixtures/operators.rs"));
    let mutants = project.judge_and_check("", "-j2");
    let operators: BTreeSet<&str> = mutants.iter().map(|mutant| mutant.field("mutatorName")).collect();
    assert_eq!(operators.len(), 30, "{operators:?}");
    assert!(mutants.iter().all(|mutant| !mutant.has_own_build()));
    assert_eq!(statuses(&project.judge("-j1")), statuses(&mutants));
}

#[test]
fn every_place_agrees_with_cargo() {
    let mutants = without_doctests(include_str!("../fixtures/places.rs")).judge_and_check("", "");
    let of = |function: &str| mutants.iter().filter(|it| it.field("function") == function).collect::<Vec<_>>();
    assert!(of("absent").iter().all(|it| it.field("statusReason") == "not compiled in this build"));
    assert!(of("count").iter().any(|it| it.status() == "CompileError"));
    assert!(of("WIDTH").iter().any(|it| it.field("statusReason").starts_with("equivalent")));
    assert!(["BASE", "DOUBLE", "NAMES", "SQUARE", "half"].into_iter().flat_map(of).all(|it| !it.has_own_build()));
}

#[test]
fn constants_in_tests_need_a_build_only_where_the_compiler_needs_their_values() {
    let mutants = Project::library(include_str!("../fixtures/test_constants.rs")).judge_and_check("", "");
    let of = |function: &'static str| mutants.iter().filter(move |it| it.field("function") == function);
    assert!(["steps", "share", "doubled", "halved"].into_iter().flat_map(of).all(|it| !it.has_own_build()));
    assert!(of("halved").any(|it| it.status() == "CompileError"));
    assert!(of("share").any(|it| it.status() == "Survived"));
    assert!(of("before").any(|it| it.status() == "CompileError"));
    assert!(of("before").all(|it| !it.has_own_build()));
    assert!(of("width").all(|it| it.has_own_build()));
}

#[test]
fn constants_that_call_const_fns_are_computed_at_run_time() {
    let project = Project::library(include_str!("../fixtures/computed_constants.rs"));
    let mutants = project.judge_and_check("--lib", "--operator arithmetic,boundary,delete-assignment");
    let of = |function: &'static str| mutants.iter().filter(move |it| it.field("function") == function);
    for function in ["squares", "pair", "CUBES", "SUM", "Counter::starting_at", "unread"] {
        assert!(of(function).count() > 0 && of(function).all(|it| !it.has_own_build()), "{function}: {mutants:#?}");
    }
    for reason in ["takes longer to evaluate", "index out of bounds"] {
        assert!(of("squares").any(|it| it.field("statusReason").contains(reason)), "{reason}");
    }
    assert!(of("unread").all(|it| it.status() == "NoCoverage"));
    // An associated constant that nothing uses may panic, and a recursion may go deeper than rustc allows.
    assert!(of("Counter::UNUSED").chain(of("depth")).all(|it| it.has_own_build()));
}

#[test]
fn a_constant_is_left_to_the_compiler_where_its_value_at_run_time_would_mislead() {
    let source = "#[cfg(test)] const ROOM: u8 = 100;
        #[cfg(not(test))] const ROOM: u8 = 5;
        const fn used() -> u8 { 4 - 2 }
        pub const FREE: u8 = ROOM - used();
        pub fn next(n: u8) -> u8 { n + 1 }
        #[test] fn t() { assert!(FREE > 0 && next(1) == 2); }";
    assert_eq!(
        statuses(&Project::library(source).judge("--operator arithmetic --function used --function next")),
        ["CompileError", "Killed"]
    );

    let lints = manifest("subject", "[lints.rust]\nlong_running_const_eval = 'allow'");
    let project = Project::library("const fn two() -> u8 { 1 + 1 } pub const TWO: u8 = two(); #[test] fn t() {}");
    assert!(project.with("Cargo.toml", lints).judge("--no-doc --operator arithmetic")[0].has_own_build());
}

#[test]
fn a_tests_constant_that_overflows_is_invalid_without_overflow_checks_too() {
    let source = "
        pub const fn less(n: u8) -> u8 { n - 5 }
        pub fn next(n: u8) -> u8 { n + 1 }
        #[test] fn t() { const FULL: u8 = less(10) + 250; assert_ne!(FULL, next(77)); assert_eq!(next(1), 2); }";
    let mutants = without_doctests(source).judge("--release --operator arithmetic");
    assert_eq!(statuses(&mutants), ["CompileError", "Killed"]);
}

#[test]
fn edits_that_act_at_a_distance_agree_with_cargo() {
    let project = Project::library(include_str!("../fixtures/at_a_distance.rs"));
    let mutants = project.judge_and_check("", "--operator negation,arithmetic,condition,delete-call");
    assert!(mutants.iter().filter(|it| it.field("function") == "AREA").map(|it| it.status()).eq(["Killed"]));
}

#[test]
fn files_as_editors_save_them_give_the_same_verdicts() {
    let clean = Project::library(ADULT).judge("");
    let source = format!("\u{feff}{}", ADULT.replace("age >=", "/* é😀 */ age >=").replace('\n', "\r\n"));
    let project = Project::named("my crâte").with("src/lib.rs", source);
    assert_eq!(statuses(&project.judge_and_check("", "")), statuses(&clean));
    project.fitcheck("--operator boundary").expect(0, "--> src/lib.rs:2:18");
}

#[test]
fn every_edition_works() {
    let source = "/// ```\n/// assert_eq!(subject::twice(3), 6);\n/// ```\npub fn twice(n: u8) -> u8 { n + n }";
    for edition in ["2015", "2018", "2021", "2024"] {
        let project = Project::library(source).with("Cargo.toml", manifest("subject", "").replace("2024", edition));
        assert_eq!(statuses(&project.judge("--operator arithmetic")), ["Killed"], "{edition}");
    }
}

#[test]
fn a_slower_mutant_finishes_and_an_endless_one_is_a_timeout() {
    let source = "
        pub fn climb(top: u32) -> u32 {
            let mut height = 0u32;
            while height < top {
                height = height.wrapping_add(if top > 9 { 1000 } else { 1 });
            }
            height
        }
        #[test] fn arrives() { assert_eq!(climb(100_000), 100_000); }";
    let mutants = Project::library(source).judge("--operator delete-assignment,negation");
    assert_eq!(statuses(&mutants), ["Killed", "Timeout", "Survived"]);
}

#[test]
fn slow_tests_are_optimised_and_keep_their_overflow_checks() {
    let source = "
        pub fn step(n: u8) -> u8 { n + 1 }
        pub fn spin(n: u32) -> u32 { (0..n).map(|i| i ^ 1 ^ 2 ^ 3).count() as u32 }
        #[test] fn t() { step(0); assert_eq!(spin(9_000_000), 9_000_000); }";
    let project = Project::library(source);
    project.fitcheck("--no-explain --operator math").expect(0, "Optimising");
    assert_eq!(statuses(&project.mutants()), ["Killed", "Survived", "Survived", "Survived"]);
}

#[test]
fn a_slow_test_that_shares_state_is_still_named_as_the_killer() {
    let source = "
        use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
        static CALLS: AtomicU32 = AtomicU32::new(0);
        pub fn twice(n: u32) -> u32 { CALLS.fetch_add(1, Relaxed); n + n }
        #[test] fn quick() { twice(0); }
        #[test] fn slow() { for n in 0..2_000_000 { assert_eq!(twice(n), 2 * n); } }";
    let project = Project::library(source);
    let mutants = project.judge("--operator arithmetic");
    let tests = &project.report()["testFiles"]["src/lib.rs"]["tests"];
    let killer = tests.as_array().unwrap().iter().find(|test| test["id"] == mutants[0].json["killedBy"][0]);
    assert_eq!(killer.unwrap()["name"], "slow");
}

#[test]
fn a_test_that_prints_like_a_failure_kills_nothing() {
    let source = r#"
        static CALLS: std::sync::Mutex<u8> = std::sync::Mutex::new(0);
        pub fn twice(n: u8) -> u8 { let _turn = CALLS.lock(); n + n }
        #[test] fn a() { std::io::Write::write_all(&mut std::io::stdout(), b"\ntest b ... FAILED\n").unwrap(); twice(0); }
        #[test] fn b() { std::thread::sleep(std::time::Duration::from_millis(50)); twice(0); }"#;
    assert_eq!(statuses(&without_doctests(source).judge("--operator arithmetic")), ["Survived"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_test_that_computes_for_long_is_optimised_before_it_is_traced() {
    let source = "
        pub fn twice(n: u8) -> u8 { n + n }
        pub const WIDTH: usize = 1 + 2;
        #[test] fn endless_unless_optimised() {
            let mut n = 0u64;
            while n != 1 << 50 { n = n.wrapping_add(1) }
            assert_eq!((twice(2), [0u8; WIDTH].len() % 2), (4, 1));
        }";
    let project = without_doctests(source);
    let mutants = project.judge("--operator arithmetic,integer");
    assert_eq!(statuses(&mutants), ["Killed", "Killed", "CompileError", "Killed"]);
}
