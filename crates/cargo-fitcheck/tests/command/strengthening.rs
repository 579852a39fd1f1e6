//! Tests for the witnesses that change the user's own tests, and for where `patch` puts witnesses.

use std::fs;

use crate::explaining::{of, patch_kills_all_witnessed};
use crate::project::{Mutant, Output, Project, can_confine};

const WEAK_TESTS: &str = include_str!("../fixtures/weak_tests.rs");
const OPERATORS: &str = "--operator swap-method,boundary";

fn new_code(mutant: &Mutant) -> &str {
    let edit = &mutant.json["witness"]["edits"][0];
    edit["replacement"].as_str().unwrap_or_else(|| panic!("no edit: {}", mutant.json)).trim()
}

fn assert_clean(project: &Project) {
    Output::of(&mut project.command("cargo", "fmt --check")).expect(0, "");
    Output::of(&mut project.command("cargo", "clippy --all-targets -- -D warnings")).expect(0, "");
}

#[test]
fn a_test_gets_an_assertion_on_a_field_a_getter_a_dropped_result_or_an_error_and_else_a_varied_one() {
    if !can_confine() {
        return;
    }
    let project =
        Project::library(WEAK_TESTS).with("rustfmt.toml", "max_width = 120\nuse_small_heuristics = \"Max\"\n");
    let mutants = project.explain(OPERATORS);
    let mut codes: Vec<&str> =
        mutants.iter().filter(|it| it.field("function").ends_with("append")).map(new_code).collect();
    codes.push(new_code(of(&mutants, "check", "`max`")));
    let expected = [
        "assert_eq!(log.lines, 1);",
        "assert_eq!(log.bytes(), 11);",
        "assert_eq!(log.append(\"a long line\").unwrap(), 11);",
        "assert_eq!(log.check(1).unwrap_err(), crate::Fault::Long);",
    ];
    assert_eq!(codes, expected);
    assert_eq!(new_code(of(&mutants, "price", "`>`")), "assert_eq!(log.price(10), 0);");

    // The witnesses move with their tests, and are not looked for again.
    fs::write(project.root.join("src/lib.rs"), WEAK_TESTS.replace("mod tests {", "mod tests {\n    // A line."))
        .unwrap();
    assert!(
        !project.fitcheck(&format!("--explain-seconds 12 {OPERATORS}")).expect(0, "").stderr.contains("Explaining")
    );
    patch_kills_all_witnessed(&project, &mutants, OPERATORS);
    assert_clean(&project);
}

#[test]
fn an_assertion_joins_a_list_of_its_kind_and_no_test_that_is_about_something_else() {
    if !can_confine() {
        return;
    }
    let source = "pub mod age {\n    pub fn is_adult(n: u8) -> bool {\n        n >= 18\n    }\n\n    \
        pub fn is_old(n: u8) -> bool {\n        n >= 80\n    }\n}\n";
    let tests = "use subject::age;\n\n#[test]\nfn test_is_adult() {\n    assert!(age::is_adult(30));\n}\n\n\
        #[test]\nfn a_child_is_young() {\n    assert!(!age::is_old(3));\n}\n";
    let project = Project::library(source).with("tests/it.rs", tests);
    let mutants = project.explain("--operator boundary");
    assert_eq!(new_code(of(&mutants, "is_adult", "`>`")), "assert!(age::is_adult(18));");
    assert_eq!(of(&mutants, "is_old", "`>`").json["witness"]["name"], "is_old_is_true_for_80");
    patch_kills_all_witnessed(&project, &mutants, "--operator boundary");
    assert_clean(&project);
}

#[test]
fn a_test_is_copied_if_its_varied_literal_is_in_the_setup_and_never_if_a_server_is_allowed() {
    if !can_confine() {
        return;
    }
    let source = "pub fn is_big(_: &std::io::Stdin, n: u8) -> bool { n >= 10 }
        #[test] fn sizes() { let n = 3; assert!(!is_big(&std::io::stdin(), n)); }";
    let project = Project::library(source);
    assert!(new_code(&project.explain("--operator boundary")[0]).contains("fn sizes_with_10() { let n = 10;"));
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let flags = format!("--fresh --operator boundary --allow-connect {}", server.local_addr().unwrap());
    assert!(project.explain(&flags)[0].json["witness"].is_null());
}

#[test]
fn the_output_of_a_command_can_be_asserted() {
    if !can_confine() {
        return;
    }
    let test = "#[test]\nfn runs() {\n    let output = std::process::Command::new(env!(\"CARGO_BIN_EXE_subject\")).output().unwrap();\n    \
        assert!(output.status.success());\n}\n";
    let project = Project::named("subject")
        .with("src/main.rs", "fn main() { println!(\"{}\", std::env::args().count() + 6); }")
        .with("tests/runs.rs", test);
    let mutants = project.explain("--operator integer");
    assert_eq!(new_code(&mutants[0]), "assert_eq!(String::from_utf8_lossy(&output.stdout), \"7\\n\");");
    fs::write(project.root.join("tests/runs.rs"), format!("\n{test}")).unwrap();
    project.fitcheck("patch").expect(2, "tests/runs.rs has changed since the report");
}

#[test]
fn a_test_that_uses_a_server_is_not_copied() {
    if !can_confine() {
        return;
    }
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let source = format!(
        "pub fn send(n: u8) -> u8 {{ std::net::TcpStream::connect(\"{address}\").unwrap(); n / 2 }} #[test] fn t() {{ send(8); }}"
    );
    let mutants = Project::library(source).explain(&format!("--operator arithmetic --allow-connect {address}"));
    assert_eq!(mutants[0].json["noWitness"]["cause"], "needsSystem");
}

#[test]
fn a_witness_goes_into_the_folder_of_tests_if_the_package_keeps_its_tests_there() {
    let source = "pub fn half(n: u8) -> u8 {\n    n / 2\n}\n\npub fn all(n: &[u8]) -> Vec<u8> {\n    \
        n.iter().map(|n| n % 9).chain(100..120).collect()\n}\n";
    let test = "use subject::half;\n\n#[test]\nfn halves() {\n    assert_eq!(half(0), 0);\n}\n";
    let project = Project::library(source).with("tests/it.rs", test).with("rustfmt.toml", "max_width = 60\n");
    let mutants = project.explain("--operator arithmetic");
    patch_kills_all_witnessed(&project, &mutants, "--operator arithmetic");
    assert_eq!(project.read("src/lib.rs"), source);
    assert!(project.read("tests/it.rs").contains("assert_eq!(half(1), 0);"));
    assert_clean(&project);
}

#[test]
fn no_copy_is_offered_that_would_race_with_its_original_or_change_the_workspace() {
    let source = r#"
        pub fn clean(name: &str) -> u8 { if name == "src" { std::fs::remove_dir_all(name).unwrap(); 1 + 1 } else { 0 } }
        pub fn save(n: u8) -> bool { std::fs::write(std::env::temp_dir().join("a"), "").is_ok() && n >= 10 }
        #[test] fn cleans() { assert_eq!(clean("out"), 0); }
        #[test] fn saves() { assert!(!save(3)); }"#;
    for mutant in Project::library(source).explain("--operator arithmetic,boundary") {
        assert!(mutant.json["witness"].is_null(), "{}", mutant.json);
    }
}

#[test]
fn no_assertion_holds_an_encoded_secret_or_the_number_of_cores() {
    let source = r#"
        pub fn code() -> u32 { env!("API_KEY").bytes().map(u32::from).sum::<u32>() + 1 }
        pub fn workers() -> usize { std::thread::available_parallelism().unwrap().get() + 1 }
        #[test] fn codes() { let code = code(); assert!(code > 0); }
        #[test] fn works() { let n = workers(); assert!(n < 9999); }"#;
    for source in [source, &source.replace("env!(\"API_KEY\").bytes().map(u32::from).sum::<u32>() + 1", "7")] {
        let project = Project::library(source);
        let mut command = project.fitcheck_command("--explain-seconds 8 --operator arithmetic");
        Output::of(command.env("API_KEY", "k3y-0f-th3-t3st-0nly")).expect(0, "");
        assert!(project.mutants().iter().all(|mutant| mutant.json["witness"].is_null()));
    }
}

#[test]
fn no_assertion_depends_on_whether_backtraces_are_on() {
    let source = r#"
        pub fn text() -> String { format!("{} {:?}", std::fs::exists("a").is_ok() as u8 + 1, std::backtrace::Backtrace::capture().status()) }
        #[test] fn t() { let text = text(); assert!(!text.is_empty()); }"#;
    assert!(Project::library(source).explain("--operator arithmetic")[0].json["witness"].is_null());
}
