//! `metadata.fitcheck` in Cargo.toml, and completions.

use crate::project::{ADULT, Output, Project, manifest};

fn configured(table: &str) -> Project {
    Project::library(ADULT).with("Cargo.toml", manifest("subject", &format!("[package.metadata.fitcheck]\n{table}")))
}

#[test]
fn flags_stand_above_the_table() {
    let project = configured("operator = [\"boundary\"]\nmin-score = 50\nno-explain = true\nformat = [\"junit\"]");
    project.fitcheck("").expect(1, "1 mutant in");
    assert!(project.read("target/fitcheck/junit.xml").contains("<failure"));
    project.fitcheck("--shard 1/1").expect(0, "1 mutant in");
    project.fitcheck("--min-score 0").expect(0, "1 mutant in");
    assert!(project.fitcheck("list --operator integer").stdout.contains("`18`"));
    assert!(project.fitcheck("list --no-config").stdout.lines().count() > 3);
}

#[test]
fn a_member_narrows_its_own_mutants() {
    let root =
        "[workspace]\nmembers = [\"a\", \"b\"]\n[workspace.metadata.fitcheck]\noperator = [\"boundary\", \"integer\"]";
    let project = Project::named("both")
        .with("Cargo.toml", root)
        .with("a/Cargo.toml", manifest("a", "[package.metadata.fitcheck]\nexclude-operator = [\"integer\"]"))
        .with("b/Cargo.toml", manifest("b", ""))
        .with("a/src/lib.rs", ADULT)
        .with("b/src/lib.rs", ADULT);
    let list = project.fitcheck("list").expect(0, "").stdout;
    let has = |file: &str, edit: &str| list.lines().any(|line| line.contains(file) && line.contains(edit));
    assert_eq!([has("a/src", "`>=`"), has("a/src", "`18`"), has("b/src", "`18`")], [true, false, true]);
}

#[test]
fn a_wrong_table_is_refused_with_its_cause() {
    for (table, message) in [
        ("min_scor = 80", "unknown key `min_scor`; did you mean `min-score`?"),
        ("no-explain = \"yes\"", "must be true or false"),
        ("min-score = 120", "from 0 to 100"),
        ("shard = \"1/2\"", "only be given on the command line"),
    ] {
        configured(table).fitcheck("list").expect(2, message);
    }
}

#[test]
fn completions_name_the_flags() {
    let project = Project::named("empty");
    let ask = "COMP_WORDS=(cargo-fitcheck list --sk) COMP_CWORD=2; $(complete -p cargo-fitcheck | grep -o '_cargo[^ ]*') cargo-fitcheck --sk list; echo $COMPREPLY";
    let script = project.fitcheck("completions bash").expect(0, "--min-score").stdout + ask;
    let project = project.with("script", script);
    Output::of(&mut project.command("bash", "script")).expect(0, "--skipped");
}
