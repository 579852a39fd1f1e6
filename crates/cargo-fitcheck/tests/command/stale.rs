//! Changes that are easy to miss. After each of them, a rerun must not give the old result.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use crate::project::{Output, Project, can_confine, manifest, statuses};

const BOUNDARY: &str = "--no-explain --no-doc --operator boundary";

/// A library with one mutant, which its test kills if the `digit` is 5.
fn library_with(digit: &str) -> String {
    format!("pub fn a(n: u8) -> bool {{ n >= 5 }}\n#[test] fn t() {{ assert!(a({digit})); }}\n")
}

fn judge(project: &Project) -> String {
    project.fitcheck(BOUNDARY).expect(0, "");
    statuses(&project.mutants()).join(" ")
}

/// Checks that the edit turns the one killed mutant into a survivor.
#[track_caller]
fn is_noticed(project: Project, edit: impl FnOnce(Project) -> Project) {
    if can_confine() {
        assert_eq!(judge(&project), "Killed");
        assert_eq!(judge(&edit(project)), "Survived");
    }
}

fn with_backdated(project: Project, path: &str, text: &str) -> Project {
    let project = project.with(path, text);
    let file = File::options().write(true).open(project.root.join(path)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    project
}

#[test]
fn an_included_file_is_replaced_by_an_older_one() {
    let project = Project::library(library_with("include_bytes!(\"digit\")[0] - b'0'")).with("src/digit", "5");
    is_noticed(project, |project| with_backdated(project, "src/digit", "6"));
}

#[test]
fn a_file_of_a_dependency_is_replaced_by_an_older_one() {
    let project = Project::library(library_with("other::digit()"))
        .with("Cargo.toml", manifest("subject", "[dependencies]\nother.path = \"../other\""))
        .with("../other/Cargo.toml", manifest("other", ""))
        .with("../other/src/lib.rs", "pub fn digit() -> u8 { 5 }");
    is_noticed(project, |project| with_backdated(project, "../other/src/lib.rs", "pub fn digit() -> u8 { 6 }"));
}

#[test]
fn a_test_moves_past_a_second_definition_of_a_macro() {
    let [five, six] = [5, 6].map(|digit| format!("macro_rules! digit {{ () => {{ {digit} }} }}\n"));
    let test = "#[test] fn t() { assert!(subject::a(digit!())); }\n";
    let project =
        Project::library("pub fn a(n: u8) -> bool { n >= 5 }").with("tests/t.rs", format!("{five}{test}{six}"));
    is_noticed(project, |project| project.with("tests/t.rs", format!("{five}{six}{test}")));
}

#[test]
fn a_comment_changes_in_a_source_file_that_is_also_data() {
    let source = library_with("TEXT.split(\"//\").nth(1).unwrap().as_bytes()[0] - b'0'");
    let project = Project::library(source + "mod sample; const TEXT: &str = include_str!(\"sample.rs\");");
    is_noticed(project.with("src/sample.rs", "//5"), |project| project.with("src/sample.rs", "//6"));
}

#[test]
fn a_product_of_the_users_own_build_changes() {
    let product = "target/wasm32-unknown-unknown/release/contract.wasm";
    let project = Project::library(library_with(&format!("std::fs::read({product:?}).unwrap()[0] - b'0'")))
        .with("target/wasm32-unknown-unknown/release/.cargo-lock", "");
    is_noticed(project.with(product, "5"), |project| project.with(product, "6"));
}

#[test]
fn a_file_changes_that_a_macro_reads_beside_the_workspace() {
    let reader = "#[proc_macro] pub fn digit(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
        std::fs::read_to_string(std::env::var(\"CARGO_MANIFEST_DIR\").unwrap() + \"/../digit.sol\").unwrap().parse().unwrap() }";
    let project = Project::library(library_with("reader::digit!()"))
        .with("Cargo.toml", manifest("subject", "[dependencies]\nreader.path = \"../reader\""))
        .with("../reader/Cargo.toml", manifest("reader", "[lib]\nproc-macro = true"))
        .with("../reader/src/lib.rs", reader);
    is_noticed(project.with("../digit.sol", "5"), |project| project.with("../digit.sol", "6"));
}

#[test]
fn a_variable_changes_whose_name_starts_like_those_of_a_ci_service() {
    let digit = "std::env::vars().find(|(name, _)| name.starts_with(\"AGENT_\")).unwrap().1.parse().unwrap()";
    let project = Project::library(library_with(digit));
    for (digit, status) in [("5", "Killed"), ("6", "Survived")] {
        Output::of(project.fitcheck_command(BOUNDARY).env("TF_BUILD", "True").env("AGENT_LIMIT", digit)).expect(0, "");
        assert_eq!(statuses(&project.mutants()), [status]);
    }
}

#[test]
fn a_data_file_is_saved_or_removed_while_the_tests_are_traced() {
    if !can_confine() {
        return;
    }
    for is_removed in [false, true] {
        // The test waits for the change, after it has read the old file.
        let source = "pub fn a(n: u8) -> bool { n >= 5 }
            #[test] fn t() {
                let is_old = std::fs::read(\"data/digit\").is_ok_and(|text| text == b\"0\");
                while is_old && !std::path::Path::new(env!(\"SIGNAL\")).exists() {
                    std::thread::sleep(std::time::Duration::from_millis(10));
                }
                assert!(is_old || a(5));
            }";
        let project = Project::library(source).with("data/digit", "0");
        let signal = project.root.with_file_name("signal");
        let run = |flags: &str| {
            let mut command = project.fitcheck_command(&format!("{BOUNDARY} {flags}"));
            command.env("SIGNAL", &signal).stdout(std::process::Stdio::null());
            command
        };
        let mut first = run("").stderr(std::process::Stdio::piped()).spawn().unwrap();
        let mut lines = std::io::BufRead::lines(std::io::BufReader::new(first.stderr.take().unwrap()));
        assert!(lines.any(|line| line.unwrap().contains("Tracing")));
        let digit = project.root.join("data/digit");
        if is_removed { fs::remove_file(digit) } else { fs::write(digit, "5") }.unwrap();
        fs::write(&signal, "").unwrap();
        lines.for_each(drop);
        first.wait().unwrap();

        Output::of(&mut run("")).expect(0, "");
        assert_eq!(statuses(&project.mutants()), ["Killed"], "removed: {is_removed}");
    }
}

#[test]
fn a_const_fn_changes_that_made_a_constants_mutant_invalid() {
    let source = |one: u8| {
        format!("const fn one() -> u8 {{ {one} }}\npub const K: u8 = 1 - one();\n#[test] fn t() {{ let _ = K; }}")
    };
    let is_any_invalid = |project: &Project| {
        project.fitcheck("--no-explain --no-doc").expect(0, "");
        project.mutants().iter().any(|mutant| mutant.field("function") == "K" && mutant.status() == "CompileError")
    };
    let project = Project::library(source(1));
    assert!(is_any_invalid(&project));
    assert!(!is_any_invalid(&project.with("src/lib.rs", source(0))));
}

#[test]
fn a_constant_changes_that_only_tests_have_and_that_a_witness_shows() {
    if !can_confine() {
        return;
    }
    let source = |limit: u8| {
        format!(
            "#[cfg(test)] const LIMIT: u8 = {limit};\n#[cfg(not(test))] const LIMIT: u8 = 9;
            pub fn is_full(n: u8) -> bool {{ n >= LIMIT }}\n#[test] fn t() {{ assert!(is_full(200)); }}"
        )
    };
    let mut project = Project::library("");
    for limit in [3, 50] {
        project = project.with("src/lib.rs", source(limit));
        project.fitcheck("--no-doc --operator boundary").expect(0, &format!("is_full({limit})"));
    }
}
