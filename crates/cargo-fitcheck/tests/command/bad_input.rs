//! Each mistake gets a message with its cause, and the right exit code.

use std::fs::{self, File};

use crate::project::{ADULT, Project};

#[test]
fn wrong_usage_exits_with_2() {
    let project = Project::library(ADULT);
    let cases = [
        ("--file nowhere.rs", "`--file nowhere.rs` matches no mutant"),
        ("--function nothing", "`--function nothing` matches no mutant"),
        ("--only 0123456789", "`--only 0123456789` matches no mutant"),
        ("--operator plus", "`plus` is no operator"),
        ("--exclude-file lib.rs", "no mutant passes all the filters"),
        ("show 12", "no mutant has the id `12`"),
        ("-p other", "no package in this workspace matches `other`"),
        ("--features nope", "nope"),
        ("--profile nope", "nope"),
        ("--test nope", "no test target named `nope`"),
        ("-- --bogus", "Unrecognized option: 'bogus'"),
        ("-- --skip", "`-- --skip` needs a value"),
        ("-- --list", "no test would run"),
        ("--min-score 101", "from 0 to 100"),
        ("-j 0", "--jobs"),
        ("--out src/lib.rs", "could not create the folder src/lib.rs"),
    ];
    for (args, cause) in cases {
        project.fitcheck(args).expect(2, cause);
    }
    fs::remove_file(project.root.join("Cargo.toml")).unwrap();
    project.fitcheck("").expect(2, "could not find `Cargo.toml`");
}

#[test]
fn an_exclusion_that_matches_nothing_is_named() {
    let project = Project::library(ADULT);
    project.fitcheck("list --exclude-file scr/lib.rs").expect(0, "`--exclude-file scr/lib.rs` matches no mutant");
}

#[test]
fn a_compile_error_is_shown_in_the_users_own_text() {
    let output = Project::library(ADULT.replace("18", "\"18\"")).fitcheck("").expect(3, "the project does not build");
    assert!(output.stderr.contains("age >= \"18\"") && !output.stderr.contains("__fitcheck"), "{}", output.stderr);
}

#[test]
fn a_failing_test_is_named_with_its_output() {
    let project = Project::library(format!("{ADULT}#[test] fn broken() {{ println!(\"a clue\"); panic!() }}"));
    project.fitcheck("").expect(3, "---- broken (src/lib.rs) ----\na clue");
    let project = project.with("src/lib.rs", format!("/// ```\n/// nonsense\n/// ```\n{ADULT}"));
    project.fitcheck("").expect(3, "---- src/lib.rs - is_adult (line 1) ----\nerror[E0425]");
}

#[test]
fn with_nothing_to_measure_there_is_no_score() {
    let cases = [("pub fn f() -> u8 { 1 }", "there are no tests"), ("#[test] fn t() {}", "there is no code to mutate")];
    for (source, cause) in cases {
        assert!(!Project::library(source).fitcheck("").expect(3, cause).stdout.contains('%'));
    }
}

#[test]
fn a_second_run_on_the_same_workspace_is_refused() {
    let project = Project::library(ADULT);
    project.judge("");
    let work = fs::read_dir(project.root.join("target/fitcheck-work")).unwrap().next().unwrap().unwrap().path();
    let lock = File::open(work.join("lock")).unwrap();
    lock.lock().unwrap();
    project.fitcheck("").expect(3, "already running");
}

#[test]
fn a_file_that_cannot_be_read_is_reported_and_the_run_goes_on() {
    let nested = format!("fn f() {{ {}1{} }}", "(".repeat(50_000), ")".repeat(50_000));
    let files: [(&[u8], &str); 4] = [
        (b"fn f( -> {}", "src/odd.rs is not mutated"),
        (b"// caf\xe9", "valid UTF-8"),
        (nested.as_bytes(), "nested more than 256 deep"),
        (&vec![b' '; 17 << 20], "larger than 16 MiB"),
    ];
    let mut project = Project::library(format!("#[cfg(any())] mod odd;\n{ADULT}"));
    for (contents, cause) in files {
        project = project.with("src/odd.rs", contents);
        project.fitcheck("").expect(0, cause).expect(0, "Mutation score");
    }
}

#[test]
fn a_function_that_is_too_large_is_left_out_with_a_message() {
    let source = format!("{}pub fn large(mut x: u8) {{ {} }}", crate::project::ADD, "x ^= 1;\n".repeat(6_000));
    let output = Project::library(source).fitcheck("list").expect(0, "the function at src/lib.rs:3 is not mutated");
    assert!(output.stdout.contains(" in add: ") && !output.stdout.contains(" in large: "));
}
