//! Follows each tutorial: makes its edits, runs its commands, and finds each line that it quotes.

use std::fs;
use std::path::{Path, PathBuf};

use crate::project::{Output, Project};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

/// A copy of one of the examples.
pub fn example(name: &str) -> Project {
    let copy = |project: Project, file: &&str| {
        project.with(file, read(&format!("examples/{name}/{file}")).replace("../..", repository().to_str().unwrap()))
    };
    ["Cargo.toml", "src/lib.rs", &format!("tests/{name}.rs")].iter().fold(Project::named(name), copy)
}

/// `rust` blocks are added to the example's tests, and `diff` blocks change its library. A `console`
/// block starts with its command; for a `text` block that is `cargo fitcheck`.
fn follow(page: &str, name: &str) {
    let (mut project, tests) = (example(name), format!("tests/{name}.rs"));
    for block in read(page).split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("rust", test) => {
                let text = project.read(&tests) + test;
                project = project.with(&tests, text);
            }
            ("diff", edit) => {
                let [old, new] = ['-', '+']
                    .map(|sign| edit.lines().filter_map(|line| line.strip_prefix(sign)).collect::<Vec<_>>().join("\n"));
                let file = ["src/lib.rs", &tests].into_iter().find(|file| project.read(file).contains(&old)).unwrap();
                let text = project.read(file).replace(&old, &new);
                project = project.with(file, text);
            }
            ("console", session) => {
                let (command, quoted) = session.strip_prefix("$ cargo ").unwrap().split_once('\n').unwrap();
                let (command, file) =
                    command.split_once(" > ").map_or((command, None), |(command, file)| (command, Some(file)));
                let stdout = expect(&project, command, quoted);
                project = file.into_iter().fold(project, |project, file| project.with(file, &stdout));
            }
            (_, quoted) => drop(expect(&project, "fitcheck", quoted)),
        }
    }
}

/// Gives the standard output.
fn expect(project: &Project, command: &str, quoted: &str) -> String {
    let (output, mutants) = match command.strip_prefix("fitcheck") {
        // This command writes no report.
        Some(args) if args.starts_with(" spec") => (project.fitcheck(args).expect(0, ""), Vec::new()),
        Some(args) => (project.fitcheck(args).expect(0, ""), project.mutants()),
        None => (Output::of(project.command("cargo", command).env("FITCHECK_SEED", "1")), Vec::new()),
    };
    let printed = mutants.iter().fold(output.stderr + &output.stdout, |text, it| text.replace(it.field("id"), "ID"));
    quoted.lines().for_each(|line| assert!(printed.contains(line), "`{line}` is not in:\n{printed}"));
    output.stdout
}

#[test]
fn the_shop_tutorial_is_true() {
    follow("docs/tutorial.md", "shop");
}

#[test]
fn the_search_tutorial_is_true() {
    follow("docs/tutorial-properties.md", "search");
}

#[test]
fn the_sorting_tutorial_is_true() {
    follow("docs/tutorial-specs.md", "sorting");
}

#[test]
fn the_codec_tutorial_is_true() {
    follow("docs/tutorial-suggest.md", "codec");
}

#[test]
fn the_example_of_why_is_true() {
    let page = read("docs/evidence.md");
    let session = page.split("```console\n$ cargo fitcheck ").nth(1).unwrap().split("```").next().unwrap();
    let (command, quoted) = session.split_once('\n').unwrap();
    let project = example("shop");
    project.fitcheck("--no-explain").expect(0, "");
    let printed = project.fitcheck(command).expect(0, "").stdout;
    for line in quoted.lines().filter(|line| line.trim() != "…") {
        assert!(printed.contains(line), "`{line}` is not in:\n{printed}");
    }
}
