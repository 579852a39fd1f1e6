//! Diffs, baselines and shards.

use std::collections::BTreeSet;

use crate::project::{Project, manifest};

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

fn committed() -> Project {
    let project =
        Project::library(LIBRARY).with("tests/all.rs", TESTS).with(".gitignore", "target\nCargo.lock\n*.diff");
    project.commit_all();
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
    let diff = project.git("diff");
    let windows = format!("\u{feff}{}", diff.replace('\n', " \r\n").replace("\n  \r", "\n \r"));
    let plain = project.git("diff --no-prefix -U0");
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
    ["add .", "commit -m second"].into_iter().for_each(|args| drop(project.git(args)));
    for (path, text, function) in [
        ("tests/all.rs", helper.replace("    assert_eq!(got, 6);\n", ""), "double"),
        ("tests/ages.txt", String::new(), "is_adult"),
        ("src/lib.rs", library.replace("assert!(it)", "drop(it)"), "is_short"),
    ] {
        project = project.with(path, text);
        assert_eq!(functions(&project, "--since HEAD"), [function]);
        project.git("checkout .");
    }
    let project =
        project.with(".git/info/attributes", "*.rs -diff").with("src/lib.rs", library.replace("n * 2", "n + n"));
    assert!(functions(&project, "--since HEAD").contains(&"double".to_owned()));
}

#[test]
fn whatever_can_switch_a_test_off_selects_what_that_test_checked() {
    let mut project = committed();
    for (path, text, expected) in [
        ("tests/all.rs", format!("#![cfg(feature = \"x\")]\n{TESTS}#[test] fn t() {{}}"), &["double", "is_adult"][..]),
        (
            "tests/all.rs",
            TESTS.replace("fn ages() {\n", "fn ages() {\n    if true { std::process::exit(0) }\n"),
            &["is_adult"],
        ),
        ("tests/all.rs", format!("/*\n{}", TESTS.replacen("\n\n", "\n*/\n\n", 1)), &["double", "is_adult"]),
        ("Cargo.toml", manifest("subject", "autotests = false"), &["double", "is_adult", "is_short"]),
        (".cargo/config.toml", "[env]\nQUICK = \"1\"".to_owned(), &["double", "is_adult", "is_short"]),
        ("Cargo.toml", manifest("subject", "description = \"Sums\"").replace("0.1.0", "0.2.0"), &[]),
        (
            "tests/all.rs",
            format!("use subject::is_short;\n{TESTS}\n#[test]\nfn t() {{\n    is_short(\"\");\n}}\n"),
            &["is_short"],
        ),
    ] {
        project = project
            .with(path, &text)
            .with("tests/other.rs", "#[test] fn other() {}")
            .with("src/lib.rs", format!("{LIBRARY}#[test] fn unit() {{}}"));
        assert_eq!(functions(&project, "--since HEAD"), expected, "{text}");
        ["checkout .", "clean -fdq"].into_iter().for_each(|args| drop(project.git(args)));
    }
}

#[test]
fn a_change_inside_a_submodule_is_selected() {
    let inner = Project::named("inner")
        .with("Cargo.toml", manifest("inner", ""))
        .with("src/lib.rs", format!("{LIBRARY}#[test] fn t() {{}}"));
    inner.commit_all();
    let project = Project::named("outer")
        .with("Cargo.toml", "[workspace]\nmembers = [\"inner\"]\nresolver = \"3\"")
        .with(".gitignore", "target\nCargo.lock");
    project.commit_all();
    project.git(&format!("submodule add {} inner", inner.root.display()));
    project.git("commit -m submodule");
    let edited = project.read("inner/src/lib.rs").replace("n * 2", "n + n");
    let project = project.with("inner/src/lib.rs", edited);
    assert_eq!(functions(&project, "--since HEAD"), ["double"]);
    ["-C inner commit -am edit", "commit -am edit"].into_iter().for_each(|args| drop(project.git(args)));
    assert_eq!(functions(&project, "--since HEAD~"), ["double"]);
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
    let project = project.with("Cargo.toml", manifest("subject", "[profile.test]\noverflow-checks = false"));
    project.fitcheck("--no-explain --shard 2/3 --out target/2").expect(0, "");
    project.fitcheck("merge target/1 target/2 target/3").expect(2, "different compilers, manifests");
    let project = project.with("tests/all.rs", TESTS.replace("30", "31"));
    project.fitcheck("--no-explain --shard 2/3 --out target/2").expect(0, "");
    project.fitcheck("merge target/1 target/2 target/3").expect(2, "different source");
}
