//! `why`, `-v`, the summary after Ctrl-C, and the verdicts that a change of options keeps.

use crate::project::{ADD, ADULT, ARITHMETIC, Mutant, Output, Project, can_confine, manifest};

const ONE_OF_EACH: &str = "
pub fn add(a: u8, b: u8) -> u8 { a + b }
pub fn double(a: u8) -> u8 { a + a }
pub fn spin(mut n: u64) -> u64 { while n % 7 != 0 { n = n + 1; n = n.max(1); if n > 99 { n = 1 } } n }
pub fn later(time: std::time::Instant) -> std::time::Duration { time - time }
pub const SIZE: usize = 2 + 1;
pub type Row = [u8; SIZE];
#[test] fn adds() { assert_eq!(add(2, 3), 5); double(1); }
#[test] fn spins() { assert_eq!(spin(6), 7); }
#[cfg(feature = \"rows\")] #[test] fn rows() { assert_eq!(size_of::<Row>(), 3); }
";

/// The text under a heading of `why`.
fn section(text: &str, heading: &str) -> String {
    let lines = text.lines().skip_while(|line| *line != heading).skip(1);
    lines
        .take_while(|line| line.is_empty() || line.starts_with(' '))
        .map(str::trim)
        .collect::<Vec<_>>()
        .join("\n")
        .trim()
        .to_owned()
}

#[test]
fn why_shows_the_evidence_for_each_kind_of_verdict_and_its_command_gives_the_same() {
    let project = Project::library(ONE_OF_EACH)
        .with("Cargo.toml", manifest("subject", "[features]\nrows = []"))
        .with(".gitignore", "/target");
    let mutants = project.judge(&format!("{ARITHMETIC} --no-doc --features rows -- --skip nothing"));
    let report_before = project.read("target/fitcheck/report.json");
    let find = |function: &str, status: &str| -> &Mutant {
        let mut found =
            mutants.iter().filter(|mutant| (mutant.field("function"), mutant.status()) == (function, status));
        found.next().unwrap_or_else(|| panic!("no mutant in {function} is {status}: {mutants:#?}"))
    };
    let cases = [
        (find("add", "Killed"), "killed: the test `adds` in src/lib.rs fails", "Output", "attempt to subtract"),
        (
            find("double", "Survived"),
            "survived: 1 test reaches it",
            "Runs",
            "1 run of adds, with the mutant switched on: passed",
        ),
        (find("spin", "Timeout"), "timeout: the test `spins`", "Limit", "The limit was 2000"),
        (find("later", "CompileError"), "invalid: the edit does not compile: mismatched", "Edit", "{ time + time }"),
        (find("SIZE", "Killed"), "killed: the test `rows`", "Method", "had its own build, because"),
    ];
    for (mutant, verdict, heading, evidence) in cases {
        let stored =
            project.fitcheck(&format!("why {}", mutant.field("id"))).expect(0, mutant.field("description")).stdout;
        let command = section(&stored, "To judge it again");
        let again = Output::of(&mut project.fitcheck_without_consent(&command.replace("cargo fitcheck ", "")));
        for text in [stored, again.expect(0, "Building").stdout] {
            assert!(
                section(&text, "Verdict").starts_with(verdict) && section(&text, heading).contains(evidence),
                "{text}"
            );
        }
        assert_eq!(mutant.has_own_build(), !mutant.field("ownBuildReason").is_empty());
    }
    assert!(find("SIZE", "Killed").field("ownBuildReason").contains("SIZE"));
    assert_eq!(project.read("target/fitcheck/report.json"), report_before);
    project.fitcheck("why 0123456789ab").expect(2, "no mutant has the id");
}

#[test]
fn why_says_when_it_has_no_verdict_or_an_old_one() {
    let project = Project::library(ADD);
    let id = project.fitcheck(&format!("list {ARITHMETIC}")).stdout.split(' ').next().unwrap().to_owned();
    project.fitcheck(&format!("why {id}")).expect(0, "no stored run has judged this mutant");
    project.judge(&format!("{ARITHMETIC} --no-doc"));
    assert_eq!(project.fitcheck(&format!("why {id}")).expect(0, "killed").stderr, "");
    let project = project.with("src/lib.rs", format!("\n{ADD}"));
    project.fitcheck(&format!("why {id}")).expect(0, "the source has changed since this verdict");
}

#[test]
fn judging_one_mutant_again_after_a_change_keeps_the_evidence_on_the_others() {
    let project = Project::library(ADULT);
    let mutants = project.judge("--no-doc");
    let project = project.with("notes.txt", "");
    project.fitcheck(&format!("why {} --rerun --no-doc --no-explain", mutants[0].field("id"))).expect(0, "Building");
    project.fitcheck(&format!("why {}", mutants[1].field("id"))).expect(0, "switched on");
}

#[test]
fn a_secret_counts_as_used_under_a_second_name_and_from_a_build_script() {
    let test = |read: &str| {
        format!(
            "pub fn add(a: u8, b: u8) -> u8 {{ a * b }}
            #[test] fn adds() {{ assert_eq!(add(2, 3), 6, \"{{}}\", {read}.chars().rev().collect::<String>()); }}"
        )
    };
    let script = r#"fn main() { println!("cargo:rustc-env=DERIVED={}", "ab3".repeat(5)); }"#;
    let projects = [
        Project::library(test(r#"std::env::var("B_TOKEN").unwrap()"#)),
        Project::library(test(r#"env!("DERIVED")"#)).with("build.rs", script),
    ];
    for project in projects {
        let mut command = project.fitcheck_command(&format!("{ARITHMETIC} --no-doc --no-explain"));
        Output::of(command.envs(["A_TOKEN", "B_TOKEN"].map(|name| (name, "made-up-token-1")))).expect(0, "killed");
        project.fitcheck(&format!("why {}", project.mutants()[0].field("id"))).expect(0, "Not stored");
    }
}

#[test]
fn the_output_of_a_project_that_uses_a_secret_is_shown_on_request_but_never_stored() {
    let source = "pub fn add(a: u8, b: u8) -> u8 { a * b }
        #[test] fn adds() {
            let reversed: String = std::env::var(\"DEMO_TOKEN\").unwrap().chars().rev().collect();
            assert_eq!(add(2, 3), 6, \"{reversed} {}\", std::env::var(\"DEMO_TOKEN\").unwrap());
        }";
    let project = Project::library(source);
    let run = |args: &str| Output::of(project.fitcheck_command(args).env("DEMO_TOKEN", "made-up-token-1"));
    run(&format!("{ARITHMETIC} --no-doc --no-explain")).expect(0, "killed");
    let id = project.mutants()[0].field("id").to_owned();
    let shown = run(&format!("why {id} --rerun --no-doc --no-explain")).expect(0, "[from $DEMO_TOKEN]");
    assert!(!shown.stdout.contains("made-up-token-1"));
    assert!(!run(&format!("why {id}")).expect(0, "Not stored").stdout.contains("1-nekot"));
}

#[test]
fn the_log_names_each_fallback_and_the_cause_of_each_cache_miss() {
    if !can_confine() {
        return;
    }
    let project = Project::library(ONE_OF_EACH);
    let run = |project: &Project, job: &str| {
        let mut command =
            project.fitcheck_command(&format!("-v {ARITHMETIC} --no-doc --no-explain --function add --function later"));
        Output::of(command.env("DEMO_JOB", job))
    };
    run(&project, "1")
        .expect(0, "because no run with the same options is stored")
        .expect(0, "rejected a narrower switch: mismatched types");
    run(&project, "1").expect(0, "Earlier runs give 2 of 2 verdicts");
    let reads =
        "#[test] fn reads() { let _ = (add(2, 3), std::env::var(\"DEMO_JOB\"), std::fs::read(\"notes.txt\")); }";
    let project = project.with("src/lib.rs", format!("{ONE_OF_EACH}{reads}"));
    run(&project, "1").expect(0, "1 still apply");
    run(&project, "2").expect(0, "because the environment variable DEMO_JOB has changed");
    let project = project.with("notes.txt", "");
    run(&project, "2").expect(0, "because notes.txt has changed");
    run(&project.with("src/lib.rs", format!("{ONE_OF_EACH}{reads} struct New;")), "2")
        .expect(0, "No verdict is reused, because code outside the function bodies of src/lib.rs has changed");
}

#[test]
fn other_options_for_explaining_an_audit_and_suggest_keep_the_verdicts_that_hold() {
    if !can_confine() {
        return;
    }
    let project = Project::library(ADULT);
    let run = |args: &str| {
        project.fitcheck(&format!("--no-doc {args}")).expect(0, "");
        (project.report()["fitcheck"]["reused"].as_u64().unwrap() as usize, project.mutants())
    };
    let (_, first) = run("--no-explain");
    let survivors = first.iter().filter(|mutant| mutant.status() == "Survived").count();
    let findings = |mutants: &[Mutant]| -> Vec<String> {
        mutants.iter().map(|mutant| format!("{} {}", mutant.status(), mutant.json["diagnosis"])).collect()
    };

    let (reused, explained) = run("--explain-seconds 0");
    assert_eq!(reused, first.len());
    let (reused, with_witnesses) = run("--explain-seconds 12");
    assert!(reused == first.len() && with_witnesses.iter().any(|mutant| mutant.json["witness"].is_object()));
    let suggested = project.fitcheck("--no-doc suggest --seconds 1").expect(0, "Tracing");
    assert!(!suggested.stderr.contains("Testing"), "{}", suggested.stderr);
    assert_eq!(run("audit --no-explain").0, survivors);
    let (reused, plain_again) = run("--no-explain");
    assert_eq!((reused, findings(&plain_again)), (first.len(), findings(&first)));
    assert_eq!(findings(&explained), findings(&run("--explain-seconds 0 --fresh").1));
}

#[cfg(unix)]
#[test]
fn ctrl_c_prints_the_summary_so_far_and_the_next_run_resumes() {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::ExitStatusExt;
    use std::process::Stdio;

    use rustix::process::{Pid, Signal, kill_process};

    if !can_confine() {
        return;
    }
    // One mutant survives. The other blocks its test, and the large factor keeps that from ending by itself.
    let source = "pub fn f(a: u8) -> (u8, u8) { (a + a, a + 1) }
        #[test] fn t() { if f(1).1 != 2 { std::thread::sleep(std::time::Duration::MAX); } }";
    let project = Project::library(source);
    let start = |args: &str| {
        let mut command =
            project.fitcheck_command(&format!("{ARITHMETIC} --no-doc --no-explain -j2 --limit-factor 1000 {args}"));
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let interrupt_after = |mut child: std::process::Child, word: &str| {
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains(word)));
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(Signal::INT.as_raw()));
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(interrupt_after(start(""), "Building").contains("before any mutant was tested"));
    let summary = interrupt_after(start(""), "Survived");
    assert!(
        summary.contains("1 survived, 1 pending") && summary.contains("To resume, run the same command"),
        "{summary}"
    );
    assert_eq!(project.report()["fitcheck"]["partial"], true);
    assert!(interrupt_after(start(""), "Testing 1 mutant").contains("Reused: 1 verdict"));
}
