//! Whatever cargo's version and configuration, and wherever the project is, the verdicts are the same.

use std::process::Command;

use crate::project::{ADD, ARITHMETIC, NEW_LAYOUT, Output, Project, manifest, statuses};

const KILLED: &str = "1 killed";

pub fn host() -> String {
    Output::of(Command::new("rustc").args(["--print", "host-tuple"])).stdout.trim().to_owned()
}

/// A run of a stable cargo that has its unstable features.
fn with_variables(project: &Project, args: &str, variables: &[(&str, &str)]) -> Output {
    Output::of(project.fitcheck_command(args).env("RUSTC_BOOTSTRAP", "1").envs(variables.iter().copied()))
}

#[test]
fn the_probe_is_found_by_doctests_and_by_outside_packages_in_the_new_layout() {
    // From 1.99 on, cargo does not name a crate's own folder as one to search.
    let wrapper = r#"#!/bin/sh
        for word; do [ "$before" = --out-dir ] && own=$word; before=$word; done
        case $own in */debug/deps) exec "$@";; esac # The old layout has one folder for all crates.
        for word; do shift; [ "$word" = "dependency=$own" ] && word=dependency=/nowhere; set -- "$@" "$word"; done
        exec "$@""#;
    let source = "/// ```\n/// assert_eq!(subject::add(0, 0), 0);\n/// ```\npub fn add(a: u8, b: u8) -> u8 { a + b }";
    let project = Project::library(source)
        .with("Cargo.toml", manifest("subject", "[dev-dependencies]\noutside.path = '../outside'"))
        .with("../outside/Cargo.toml", manifest("outside", "[dependencies]\nsubject.path = '../subject'"))
        .with("../outside/src/lib.rs", "pub use subject::add;")
        .with("tests/t.rs", "#[test] fn t() { assert_eq!(outside::add(2, 3), 5); }")
        .with(".cargo/config.toml", "build.rustc-wrapper = './wrapper.sh'")
        .with_script("wrapper.sh", wrapper);
    with_variables(&project, ARITHMETIC, &NEW_LAYOUT).expect(0, KILLED);
    // What was built earlier must fit a probe that is compiled anew.
    std::fs::remove_dir_all(project.root.join("target/fitcheck-work")).unwrap();
    with_variables(&project, ARITHMETIC, &NEW_LAYOUT).expect(0, KILLED);
}

#[cfg(target_os = "linux")]
#[test]
fn what_a_build_script_watches_is_an_input_in_either_layout() {
    if !crate::project::can_confine() {
        return;
    }
    let script = r#"fn main() {
        println!("cargo::rerun-if-changed=../other");
        println!("cargo::rustc-env=OTHER={}", std::fs::read_to_string("../other").unwrap());
    }"#;
    let source = r#"pub fn add(a: u8, b: u8) -> u8 { a + b }
        #[test] fn t() { assert!(add(9, env!("OTHER").parse().unwrap()) >= 9); }"#;
    for layout in [&NEW_LAYOUT[..], &[]] {
        let project = Project::library(source).with("build.rs", script).with("../other", "5");
        with_variables(&project, ARITHMETIC, layout).expect(0, KILLED);
        with_variables(&project, ARITHMETIC, layout).expect(0, "Reused: 1 verdict");
        with_variables(&project.with("../other", "0"), ARITHMETIC, layout).expect(0, "1 survived");
    }
}

#[test]
fn a_lock_file_elsewhere_keeps_its_versions() {
    let project = Project::library(ADD).with("../dep/Cargo.toml", manifest("dep", "")).with("../dep/src/lib.rs", "");
    let git = |args: &str| {
        let args = format!("-C ../dep -c user.name=a -c user.email=a@example.com {args}");
        Output::of(&mut project.command("git", &args)).expect(0, "");
    };
    ["init", "add .", "commit -m first"].into_iter().for_each(git);
    let dependency = format!("[dependencies]\ndep.git = 'file://{}'", project.root.with_file_name("dep").display());
    std::fs::write(project.root.join("Cargo.toml"), manifest("subject", &dependency)).unwrap();
    let home = project.root.with_file_name("cargo-home");
    let variables = [
        ("CARGO_HOME", home.to_str().unwrap()),
        ("CARGO_UNSTABLE_LOCKFILE_PATH", "true"),
        ("CARGO_RESOLVER_LOCKFILE_PATH", "locks/Cargo.lock"),
    ];
    with_variables(&project, ARITHMETIC, &variables).expect(0, KILLED);
    // A cargo that lacks the key keeps the file in its usual place.
    let lock = if project.root.join("locks").exists() { "locks/Cargo.lock" } else { "Cargo.lock" };
    let before = project.read(lock);
    git("commit --allow-empty -m second");
    with_variables(&project, ARITHMETIC, &variables).expect(0, KILLED);
    assert_eq!(project.read(lock), before);
}

#[test]
fn a_build_script_can_run_a_cargo_of_its_own() {
    let script = r#"fn main() {
        let out = std::env::var("OUT_DIR").unwrap();
        let mut cargo = std::process::Command::new(std::env::var("CARGO").unwrap());
        let made = cargo.args(["run", "-p", "generator", "--target-dir", &format!("{out}/inner")]).output().unwrap();
        std::fs::write(format!("{out}/five.rs"), made.stdout).unwrap();
    }"#;
    let project = Project::library(ADD.replace("5", r#"include!(concat!(env!("OUT_DIR"), "/five.rs"))"#))
        .with("Cargo.toml", manifest("subject", "[workspace]\nmembers = ['generator']"))
        .with("build.rs", script)
        .with("generator/Cargo.toml", manifest("generator", ""))
        .with("generator/src/main.rs", r#"fn main() { print!("5") }"#);
    assert_eq!(statuses(&project.judge(ARITHMETIC)), ["Killed"]);
}

#[test]
fn the_path_may_have_braces_or_lead_through_a_link() {
    let project = Project::named("{{name}}").with("src/lib.rs", ADD);
    assert_eq!(statuses(&project.judge(ARITHMETIC)), ["Killed"]);
    std::os::unix::fs::symlink(&project.root, project.root.with_file_name("link")).unwrap();
    let mut from_outside = project.fitcheck_command(&format!("{ARITHMETIC} --fresh -m link/Cargo.toml"));
    Output::of(from_outside.current_dir(project.root.parent().unwrap())).expect(0, KILLED);
}

#[test]
fn a_runner_counts_wherever_it_is_configured() {
    let source = r#"pub fn add(a: u8, b: u8) -> u8 { a + b }
        #[test] fn t() { assert!(add(3, 2) == 5 || std::env::var("STRICT").is_err()); }"#;
    let project = Project::library(source).with("../more.toml", "target.'cfg(all())'.runner = ['env', 'STRICT=1']");
    assert_eq!(statuses(&project.judge(ARITHMETIC)), ["Survived"]);
    assert_eq!(statuses(&project.judge(&format!("{ARITHMETIC} --config ../more.toml"))), ["Killed"]);

    let project = project.with(".cargo/config.toml", "include = ['../../more.toml']");
    assert_eq!(statuses(&project.judge(ARITHMETIC)), ["Killed"]);
    // The included file is outside the workspace. A string for one target overrides a list for any.
    let project = project.with(
        "../more.toml",
        format!("target.'cfg(all())'.runner = ['env', 'STRICT=1']\ntarget.{}.runner = 'env'", host()),
    );
    assert_eq!(statuses(&project.judge(ARITHMETIC)), ["Survived"]);
}

#[test]
fn the_target_folder_can_be_chosen() {
    let project = Project::library(ADD);
    project.fitcheck(&format!("{ARITHMETIC} --target-dir ../elsewhere")).expect(0, KILLED);
    assert!(project.root.join("../elsewhere/fitcheck/report.json").exists() && !project.root.join("target").exists());
}

#[test]
fn rustdoc_takes_a_command_that_needs_a_file() {
    let script =
        r#"fn main() { for n in 0..30 { println!("cargo::rustc-check-cfg=cfg(c{n}_{})", "x".repeat(100_000)); } }"#;
    let source = "/// ```\n/// assert_eq!(subject::add(2, 3), 5);\n/// ```\npub fn add(a: u8, b: u8) -> u8 { a + b }";
    assert_eq!(statuses(&Project::library(source).with("build.rs", script).judge(ARITHMETIC)), ["Killed"]);
}

#[test]
fn freshness_by_checksums_does_not_hide_a_second_build() {
    let project = Project::library(ADD);
    for _ in 0..2 {
        with_variables(&project, &format!("{ARITHMETIC} --fresh -Z checksum-freshness"), &[]).expect(0, KILLED);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_witness_is_found_where_libraries_hold_no_metadata() {
    let project =
        Project::library("pub fn adult(n: u8) -> bool { n >= dep::AGE }\n#[test] fn t() { assert!(adult(30)); }")
            .with("Cargo.toml", manifest("subject", "[dependencies]\ndep.path = '../dep'"))
            .with("../dep/Cargo.toml", manifest("dep", ""))
            .with("../dep/src/lib.rs", "pub const AGE: u8 = 18;");
    // Cargo 1.99 renames the key.
    let variables = [("CARGO_UNSTABLE_NO_EMBED_METADATA", "true"), ("CARGO_UNSTABLE_EMBED_METADATA", "false")];
    with_variables(&project, "--operator boundary --explain-seconds 30", &variables).expect(0, "adult(18)");
}

#[test]
fn doctests_have_their_names_under_a_quiet_cargo_and_run_when_ignored() {
    let source = "/// ```ignore\n/// assert_eq!(subject::add(2, 3), 5);\n/// ```\npub fn add(a: u8, b: u8) -> u8 { a + b }\n\
        /// ```should_panic\n/// subject::never(1);\n/// ```\npub fn never(a: u8) { assert!(a + 1 == 0) }";
    let project = Project::library(source)
        .with("Cargo.toml", manifest("subject", "").replace("2024", "2021"))
        .with(".cargo/config.toml", "term.quiet = true");
    assert_eq!(statuses(&project.judge(&format!("{ARITHMETIC} -- --include-ignored"))), ["Killed", "Killed"]);
    let tests = &project.report()["testFiles"]["src/lib.rs"]["tests"];
    assert_eq!([&tests[0]["name"], &tests[1]["name"]], ["src/lib.rs - add (line 1)", "src/lib.rs - never (line 5)"]);
}

#[test]
fn a_runner_of_the_crates_own_is_run_whole() {
    let source = "#![feature(custom_test_frameworks)]\n#![test_runner(run)]
        pub fn add(a: u8, b: u8) -> u8 { a + b }
        #[cfg(test)] fn run(tests: &[&dyn Fn()]) { tests.iter().for_each(|test| test()) }
        #[test_case] fn t() { assert_eq!(add(2, 3), 5); }";
    with_variables(&Project::library(source), ARITHMETIC, &[]).expect(0, KILLED);
}

#[test]
fn a_build_script_may_hand_its_variables_on() {
    let script = r#"fn main() { println!("cargo::rustc-env=CARGO_CFG_TARGET_ARCH=any"); }"#;
    assert_eq!(statuses(&Project::library(ADD).with("build.rs", script).judge(ARITHMETIC)), ["Killed"]);
}

#[test]
fn a_warning_that_cargo_denies_makes_no_mutant_invalid() {
    let source = "pub const fn width(n: usize) -> usize { n }\npub struct Row(pub [u8; width(1)]);\n#[test] fn t() {}";
    let variables = [("CARGO_UNSTABLE_WARNINGS", "true"), ("CARGO_BUILD_WARNINGS", "deny")];
    with_variables(&Project::library(source), "--operator body --no-explain", &variables).expect(0, "s: 2 survived");
}
