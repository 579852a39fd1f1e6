//! Large folders that git ignores.

use crate::project::{ADD, ARITHMETIC, Project, can_confine, statuses};

const COPIED: &str = "data is copied for the tests after all";

fn with_large_data(source: &str) -> Project {
    let project = Project::library(source).with(".gitignore", "/target\n/data").with("data/small", "5");
    std::fs::File::create(project.root.join("data/large")).unwrap().set_len(17 << 20).unwrap();
    project
}

fn log_of_run(project: &Project) -> String {
    project.fitcheck(&format!("{ARITHMETIC} --no-doc --no-explain -v")).expect(0, "").stderr
}

#[test]
fn reading_needs_no_copy_and_only_the_files_that_were_read_count_for_a_rerun() {
    if !can_confine() {
        return;
    }
    let reads = "#[test] fn reads() { std::fs::read(\"data/small\").unwrap(); }";
    let project = with_large_data(&format!("{ADD}{reads}"));
    assert!(!log_of_run(&project).contains(COPIED));
    let project = project.with("data/unread", "");
    assert!(log_of_run(&project).contains("give 1 of 1 verdicts"));
    let project = project.with("data/small", "6");
    assert!(log_of_run(&project).contains("data/small has changed"));
}

#[test]
fn allowing_writes_to_a_bulky_folder_does_not_lead_relative_paths_there() {
    let writes = "#[test] fn writes() { std::fs::write(\"data/small\", \"\").unwrap(); }";
    let project = with_large_data(&format!("{ADD}{writes}"));
    project.judge(&format!("{ARITHMETIC} --no-doc --allow-write data"));
    assert_eq!(project.read("data/small"), "5");
}

#[test]
fn a_test_or_a_mutant_that_could_tell_a_link_from_a_folder_gets_a_copy() {
    if !can_confine() {
        return;
    }
    for body in [
        "if add(2, 1) != 3 { std::fs::write(\"data/small\", \"\").unwrap(); }",
        "if add(2, 1) != 3 { std::fs::write(\"data/../log\", \"\").unwrap(); }",
        "add(2, 1); assert!(std::fs::symlink_metadata(\"data\").unwrap().is_dir());",
        "add(2, 1); std::fs::read_dir(\".\").unwrap();",
    ] {
        let project =
            with_large_data(&format!("pub fn add(a: u8, b: u8) -> u8 {{ a + b }} #[test] fn t() {{ {body} }}"));
        assert!(log_of_run(&project).contains(COPIED), "{body}");
        assert_eq!(statuses(&project.mutants()), ["Survived"], "{body}");
        assert_eq!(project.read("data/small"), "5");
    }
}
