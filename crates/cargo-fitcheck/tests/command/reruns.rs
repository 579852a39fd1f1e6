//! A rerun gives what a fresh run gives, whatever happened in between.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Duration;

use crate::project::{ADULT, Mutant, Output, Project, manifest, statuses};

/// Each is a way for a digit to reach a test: the file that holds it at `§`, and the test's expression for it.
const SOURCES: [(&str, &str, &str, &str); 13] = [
    ("callee", "src/callee.rs", "pub fn get() -> u8 { § }", "subject::callee::get()"),
    ("constant", "src/constant.rs", "pub const IT: u8 = §;", "subject::constant::IT"),
    ("types", "src/types.rs", "pub type It = [u8; §];", "size_of::<subject::types::It>() as u8"),
    ("macros", "src/macros.rs", "#[macro_export] macro_rules! it { () => { § } }", "subject::it!()"),
    ("test", "tests/own/mod.rs", "pub fn get() -> u8 { § }", "own::get()"),
    ("fixture", "tests/data.txt", "§", "std::fs::read(\"tests/data.txt\").unwrap()[0] - b'0'"),
    ("far_fixture", "../far.txt", "§", "std::fs::read(env!(\"FAR\")).unwrap()[0] - b'0'"),
    (
        "generated",
        "target/made.txt",
        "§",
        "std::fs::read(env!(\"FAR\").replace(\"far\", \"subject/target/made\")).unwrap()[0] - b'0'",
    ),
    ("size", "../size.txt", "", "std::fs::metadata(env!(\"FAR\").replace(\"far\", \"size\")).unwrap().len() as u8"),
    ("dependency", "../helper/src/lib.rs", "pub fn get() -> u8 { § }", "helper::get()"),
    ("feature", "Cargo.toml", "", "if cfg!(feature = \"f5\") { 5 } else { 6 }"),
    ("variable", ".cargo/config.toml", "[env]\nDIGIT = \"§\"", "std::env::var(\"DIGIT\").unwrap().parse().unwrap()"),
    ("toolchain", "../rustc", COMPILER, "if cfg!(v5) { 5 } else { 6 }"),
];
const COMPILER: &str =
    "#!/bin/sh\nif [ \"$1\" = -vV ]; then rustc -vV; echo 'patch: §'; else exec rustc \"$@\" --cfg v§; fi\n";
const MANIFEST: &str = "[dependencies]\nhelper.path = \"../helper\"\n[features]\ndefault = [\"f§\"]\nf5 = []\nf6 = []";

fn set(project: Project, source: usize, digit: u8) -> Project {
    let (name, path, text, _) = SOURCES[source];
    let text = match name {
        "feature" => manifest("subject", MANIFEST),
        "size" => "x".repeat(digit.into()),
        _ => text.to_owned(),
    };
    project.with(path, text.replace('§', &digit.to_string()))
}

fn verdicts(mutants: &[Mutant]) -> Vec<(String, String)> {
    mutants.iter().map(|it| (it.field("id").to_owned(), it.status().to_owned())).collect()
}

#[test]
fn no_kind_of_edit_leaves_a_stale_verdict() {
    if !crate::project::can_confine() {
        return;
    }
    let each = |line: fn(&str, &str) -> String| SOURCES.map(|(name, .., value)| line(name, value)).join("\n");
    let library = each(|name, _| format!("pub fn by_{name}(n: u8) -> bool {{ n >= 5 }}"));
    let tests = each(|name, value| format!("#[test] fn {name}() {{ assert!(subject::by_{name}({value})); }}"));
    let project = Project::library(library + "pub mod callee; pub mod constant; pub mod types; mod macros;")
        .with("tests/all.rs", tests + "mod own;")
        .with("../helper/Cargo.toml", manifest("helper", ""));
    let mut project = (0..SOURCES.len()).fold(project, |project, source| set(project, source, 5));
    let outside = project.root.parent().unwrap().to_owned();
    fs::set_permissions(outside.join("rustc"), fs::Permissions::from_mode(0o755)).unwrap();
    let run = |project: &Project, flag: &str| {
        let mut command = project.fitcheck_command(&format!("--no-explain --no-doc --operator boundary {flag}"));
        Output::of(command.env("FAR", outside.join("far.txt")).env("RUSTC", outside.join("rustc"))).expect(0, "");
        (project.mutants(), project.report()["fitcheck"]["reused"].as_u64().unwrap() as usize)
    };
    run(&project, "");

    let mut edits: Vec<usize> = (0..SOURCES.len()).chain([0, 5]).collect();
    fastrand::Rng::with_seed(7).shuffle(&mut edits);
    let mut digits = [5; SOURCES.len()];
    for source in edits {
        assert_eq!(run(&project, "").1, SOURCES.len(), "nothing has changed");
        digits[source] = 11 - digits[source];
        project = set(project, source, digits[source]);
        let (again, (fresh, reused)) = (run(&project, "").0, run(&project, "--fresh"));
        assert_eq!(verdicts(&again), verdicts(&fresh), "after an edit of the {}", SOURCES[source].0);
        assert_eq!(
            (statuses(&fresh), reused),
            (digits.map(|it| if it == 5 { "Killed" } else { "Survived" }).into(), 0)
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn no_way_of_asking_about_a_file_leaves_a_stale_verdict() {
    if !crate::project::can_confine() {
        return;
    }
    let project = Project::library("").with("../outside/one/flag", "").with("../outside/two/other", "");
    let outside = project.root.with_file_name("outside");
    let checks = [
        "at(\"a\").canonicalize().is_ok()",
        "at(\"b\").read_link().is_ok()",
        "std::process::Command::new(\"sh\").args([\"-c\", \"test -r $0\"]).arg(at(\"c\")).status().unwrap().success()",
        "at(\"turned/flag\").exists()",
    ];
    let case = |(n, check): (usize, &&str)| {
        format!(
            "pub fn f{n}(a: u8) -> u8 {{ a + a }} #[test] fn t{n}() {{ let it = f{n}(1); assert!(it == 2 || !{check}); }}\n"
        )
    };
    let source = format!(
        "fn at(name: &str) -> std::path::PathBuf {{ std::path::Path::new({outside:?}).join(name) }} {}
        pub fn only_a_mutant_looks(a: u8) -> bool {{ a - a != 0 && at(\"d\").exists() }}
        #[test] fn t() {{ assert!(!only_a_mutant_looks(1)); }}",
        checks.iter().enumerate().map(case).collect::<String>()
    );
    let project = project.with("src/lib.rs", source);
    let link = |target: &str, name: &str| std::os::unix::fs::symlink(target, outside.join(name)).unwrap();
    link("two", "turned");
    let edits: [&dyn Fn(); 5] = [
        &|| fs::write(outside.join("a"), "").unwrap(),
        &|| link("nowhere", "b"),
        &|| fs::write(outside.join("c"), "").unwrap(),
        &|| fs::remove_file(outside.join("turned")).map(|()| link("one", "turned")).unwrap(),
        &|| fs::write(outside.join("d"), "").unwrap(),
    ];
    let killed =
        || statuses(&project.judge("--no-doc --operator arithmetic")).iter().filter(|it| **it == "Killed").count();
    assert_eq!(killed(), 0);
    for (done, edit) in edits.into_iter().enumerate() {
        assert!(killed() == done && project.report()["fitcheck"]["reused"] == 5, "nothing has changed");
        edit();
        assert_eq!(killed(), done + 1);
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn what_the_date_could_change_is_judged_again() {
    if !crate::project::can_confine() {
        return;
    }
    let dated =
        "pub fn fee(a: u8) -> u8 { a + a } #[test] fn dated() { fee(1); std::time::UNIX_EPOCH.elapsed().unwrap(); }";
    let project = Project::library(format!("{}{dated}", crate::project::ADD));
    for reused in [0, 1] {
        assert_eq!(statuses(&project.judge("--operator arithmetic")), ["Killed", "Survived"]);
        assert_eq!(project.report()["fitcheck"]["reused"], reused);
    }
}

#[test]
fn a_damaged_cache_is_rebuilt() {
    let project = Project::library(ADULT);
    let first = verdicts(&project.judge(""));
    let inside = |folder| fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path());
    let files = inside(project.root.join("target/fitcheck-work")).flat_map(inside);
    let cache = files.into_iter().find(|it| it.file_name().unwrap().to_string_lossy().starts_with("cache-")).unwrap();
    let whole = fs::read_to_string(&cache).unwrap();
    assert!(whole.contains("Survived"));
    for damaged in [&whole[..whole.len() / 2], "", &whole.replace("Survived", "Uncovered")] {
        fs::write(&cache, damaged).unwrap();
        fs::write(project.root.join("target/fitcheck-cache").join(cache.file_name().unwrap()), damaged).unwrap();
        assert_eq!(verdicts(&project.judge("")), first);
        assert_eq!(project.report()["fitcheck"]["reused"], 0);
    }
}

#[test]
fn a_run_that_is_killed_again_and_again_leaves_whole_reports_and_resumes() {
    if !crate::project::can_confine() {
        return;
    }
    let function = |n| {
        format!(
            "pub fn f{n}(x: u32) -> bool {{ x + {n} >= 50 }}
            #[test] fn t{n}() {{ std::thread::sleep(std::time::Duration::from_millis(25)); assert!(f{n}(60)); }}\n"
        )
    };
    let source: String = (1..25).map(function).collect();
    let project = Project::library(&source);
    let mut rng = fastrand::Rng::with_seed(3);
    let has_some_verdicts = |report: &serde_json::Value| report.to_string().contains("\"Survived\"");
    for round in 0.. {
        let mut command = project.fitcheck_command("--no-explain --no-doc -j1");
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(rng.u64(..400) + 400 * round));
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(project.read("src/lib.rs"), source);
        if project.root.join("target/fitcheck/report.json").exists() && has_some_verdicts(&project.report()) {
            break;
        }
    }
    let resumed = verdicts(&project.judge("--no-doc"));
    assert_ne!(project.report()["fitcheck"]["reused"], 0);
    assert_eq!(resumed, verdicts(&project.judge("--no-doc --fresh")));
}
