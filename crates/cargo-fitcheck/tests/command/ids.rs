//! An id, a baseline's entry and a skip comment each stay with their own mutant.

use crate::project::{Project, statuses};

const OLD: &str =
    "pub fn fare(age: u8, n: u8) -> u8 {\n    if age > 65 { return 1; }\n    n\n}\n#[test] fn t() { fare(1, 1); }\n";
const FLAGS: &str = "--no-explain --operator boundary";
/// What version 0.1.0 called the first mutant from `>` to `>=` in `fare`.
fn former_id() -> String {
    let key = ["src/lib.rs", "fare", "boundary", "`>` replaced by `>=`", "0"].join("\0");
    blake3::hash(key.as_bytes()).to_hex()[..10].to_owned()
}

fn with_new_line(source: &str) -> String {
    source.replace("{\n    if", "{\n    if n > 9 { return 0; }\n    if")
}

#[test]
fn a_baseline_of_any_version_excuses_the_old_survivor_and_not_a_new_one_above_it() {
    let project = Project::library(OLD);
    project.fitcheck(FLAGS).expect(0, "");
    let (id, report) = (project.mutants()[0].field("id").to_owned(), project.read("target/fitcheck/report.json"));
    let project = project.with("src/lib.rs", with_new_line(OLD));
    for baseline in [report.replace(&id, &former_id()), report] {
        std::fs::write(project.root.join("baseline.json"), baseline).unwrap();
        project.fitcheck(&format!("{FLAGS} --baseline baseline.json")).expect(1, "1 undetected mutant that");
        let [new, old] = &project.mutants()[..] else { panic!() };
        assert!(new.json["inBaseline"].is_null() && old.json["inBaseline"] == true && old.field("id") == id);
    }
}

#[test]
fn a_skip_comment_with_a_former_id_stays_with_its_line() {
    let source = OLD.replace("return 1; }", &format!("return 1; }} // fitcheck: skip({})", former_id()));
    let project = Project::library(&source);
    project.fitcheck(&format!("show {}", former_id())).expect(0, "age >= 65");
    assert_eq!(
        statuses(&project.with("src/lib.rs", with_new_line(&source)).judge("--operator boundary")),
        ["Survived", "Ignored"]
    );
}
