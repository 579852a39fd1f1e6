//! Diffs, baselines and shards.

use std::collections::BTreeSet;

use crate::project::{Output, Project};

const LIBRARY: &str = "\
pub fn is_adult(age: u8) -> bool {
    age >= 18
}

pub fn double(n: u8) -> u8 {
    n * 2
}

pub fn is_short(text: &str) -> bool {
    text.len() < 4
}
";
const TESTS: &str = "\
#[test]
fn ages() {
    assert!(subject::is_adult(30));
}

#[test]
fn doubling() {
    assert_eq!(subject::double(3), 6);
}
";

fn git(project: &Project, args: &str) -> String {
    let args = format!("-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false {args}");
    Output::of(&mut project.command("git", &args)).expect(0, "").stdout
}

fn committed() -> Project {
    let project =
        Project::library(LIBRARY).with("tests/all.rs", TESTS).with(".gitignore", "target\nCargo.lock\n*.diff");
    ["init", "add .", "commit -m first"].into_iter().for_each(|args| drop(git(&project, args)));
    project
}

fn functions(project: &Project, args: &str) -> Vec<String> {
    let names: BTreeSet<String> = project.judge(args).iter().map(|it| it.field("function").to_owned()).collect();
    names.into_iter().collect()
}

#[test]
fn a_diff_selects_the_code_that_it_changes() {
    let project = committed();
    project.fitcheck("--since HEAD --min-score 100").expect(0, "No mutant is selected");
    project.fitcheck("--since nowhere").expect(2, "nowhere");

    let project = project.with("src/lib.rs", LIBRARY.replace("n * 2", "n + n"));
    assert_eq!(functions(&project, "--since HEAD"), ["double"]);
    let diff = git(&project, "diff");
    let windows = format!("\u{feff}{}", diff.replace('\n', " \r\n").replace("\n  \r", "\n \r"));
    let plain = git(&project, "diff --no-prefix -U0");
    let project = project.with("a.diff", &diff).with("b.diff", windows).with("c.diff", plain).with("d.diff", "words");
    for file in ["a", "b", "c"] {
        assert_eq!(functions(&project, &format!("--in-diff {file}.diff")), ["double"]);
    }
    project.fitcheck("--in-diff d.diff").expect(2, "d.diff");

    let project = project.with("src/lib.rs", LIBRARY.replace("n * 2", "2 * n"));
    project.fitcheck("--in-diff a.diff").expect(2, "src/lib.rs");
    let project =
        project.with("src/lib.rs", LIBRARY.to_owned() + "mod new;").with("src/new.rs", "pub fn one() -> u8 { 1 }");
    assert_eq!(functions(&project, "--since HEAD"), ["one"]);
}

#[test]
fn a_change_to_tests_selects_what_they_reach_or_reached() {
    let project = committed().with("tests/all.rs", TESTS.replace("(30)", "(18)"));
    assert_eq!(functions(&project, "--since HEAD"), ["is_adult"]);
    let project = project.with("tests/all.rs", TESTS.replace("subject::is_adult(30)", "subject::is_short(\"\")"));
    assert_eq!(functions(&project, "--since HEAD"), ["is_adult", "is_short"]);
    let project = project.with("tests/all.rs", TESTS.split("\n\n").next().unwrap().to_owned() + "\n");
    assert_eq!(functions(&project, "--since HEAD"), ["double"]);
}

#[test]
fn a_weakened_helper_fixture_or_doctest_selects_what_it_checked() {
    let helper = "/// One.\n/// Two.\nfn check(got: u8) {\n    assert!(got > 0);\n    assert_eq!(got, 6);\n}\n#[test] fn t() { check(subject::double(3)) }\n";
    let reader =
        "#[test] fn ages() { include_str!(\"ages.txt\").bytes().for_each(|age| assert!(subject::is_adult(age))) }";
    let doc = "/// ```\n/// let it = subject::is_short(\"\");\n/// assert!(it);\n/// ```\npub fn is_short";
    let library = LIBRARY.replace("pub fn is_short", doc);
    let mut project = committed()
        .with("tests/all.rs", helper)
        .with("tests/reads.rs", reader)
        .with("tests/ages.txt", "a")
        .with("src/lib.rs", &library);
    ["add .", "commit -m second"].into_iter().for_each(|args| drop(git(&project, args)));
    for (path, text, function) in [
        ("tests/all.rs", helper.replace("    assert_eq!(got, 6);\n", ""), "double"),
        ("tests/ages.txt", String::new(), "is_adult"),
        ("src/lib.rs", library.replace("assert!(it)", "drop(it)"), "is_short"),
    ] {
        project = project.with(path, text);
        assert_eq!(functions(&project, "--since HEAD"), [function]);
        git(&project, "checkout .");
    }
    let project =
        project.with(".git/info/attributes", "*.rs -diff").with("src/lib.rs", library.replace("n * 2", "n + n"));
    assert!(functions(&project, "--since HEAD").contains(&"double".to_owned()));
}

#[test]
fn a_baseline_fails_only_on_new_survivors() {
    let project = committed();
    project.judge("");
    let baseline = project.read("target/fitcheck/report.json");
    let project = project.with("base.json", baseline).with("src/lib.rs", format!("// All moves down.\n{LIBRARY}"));
    project.fitcheck("--no-explain --baseline base.json").expect(0, "that the baseline has too");
    let project = project.with("src/lib.rs", LIBRARY.to_owned() + "pub fn fresh() -> bool { true }");
    let output = project.fitcheck("--no-explain --baseline base.json").expect(1, "that the baseline does not have");
    assert!(output.stdout.contains("fresh") && !output.stdout.contains("age >= 18"));
    let project = project.with("src/lib.rs", "mod moved; pub use moved::*;").with("src/moved.rs", LIBRARY);
    project.fitcheck("--no-explain --baseline base.json").expect(0, "that the baseline has too");
    project.fitcheck("--baseline target/fitcheck").expect(2, "would write over its baseline");
    project.fitcheck("--baseline Cargo.toml").expect(2, "could not read the report");
}

#[test]
fn merged_shards_equal_the_whole_run() {
    let project = committed();
    let essence = |project: &Project| {
        let fields = ["id", "status", "location", "replacement", "coveredBy", "diagnosis"];
        project.mutants().iter().map(|it| fields.map(|field| it.json[field].clone())).collect::<Vec<_>>()
    };
    project.judge("");
    let (whole, lines) = (essence(&project), project.report()["files"]["src/lib.rs"]["lines"].clone());
    for shard in 1..=3 {
        project.fitcheck(&format!("--no-explain --fresh --shard {shard}/3 --out target/{shard}")).expect(0, "");
    }
    project.fitcheck("merge target/3 target/1/report.json target/2").expect(0, "Mutation score");
    assert_eq!(essence(&project), whole);
    assert_eq!(project.report()["files"]["src/lib.rs"]["lines"], lines);

    project.fitcheck("merge target/1 target/3").expect(2, "missing shards: 2/3");
    project.fitcheck("merge target/1 target/2 target/2 target/3").expect(2, "given twice");
    project.fitcheck("merge target/1 target/fitcheck").expect(2, "not from a run with --shard");
    project.fitcheck("--shard 4/3").expect(2, "--shard");
    let project =
        project.with("Cargo.toml", crate::project::manifest("subject", "[profile.test]\noverflow-checks = false"));
    project.fitcheck("--no-explain --shard 2/3 --out target/2").expect(0, "");
    project.fitcheck("merge target/1 target/2 target/3").expect(2, "different compilers, manifests");
    let project = project.with("tests/all.rs", TESTS.replace("30", "31"));
    project.fitcheck("--no-explain --shard 2/3 --out target/2").expect(0, "");
    project.fitcheck("merge target/1 target/2 target/3").expect(2, "different source");
}
