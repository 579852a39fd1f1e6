//! What a user sees under the test harness. Each test runs ignored tests of this program in a child.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use fitcheck::generate::range;
use fitcheck::{check, property};
use tempfile::TempDir;

#[property]
#[ignore = "it fails on purpose"]
fn sorted(xs: Vec<u8>, #[from(range(0..if is_set("NARROW") { 1 } else { 9 }))] spare: u8) {
    println!("looking at {xs:?}");
    assert!(is_set("FIXED") || xs.is_sorted() || spare == 0, "out of order");
}

#[property]
#[example(17)]
#[ignore = "it fails on purpose"]
fn example(age: u32) -> bool {
    age != 17
}

#[test]
#[ignore = "it fails on purpose"]
fn two_closures() {
    for top in [1, 9] {
        fitcheck::for_all((range(0..top), range(0..top)), |(a, b)| a < 3 || b < 4);
    }
}

#[test]
#[ignore = "it fails on purpose"]
fn beside_another_thread() {
    check(|_: ()| assert!(std::thread::spawn(|| panic!("from elsewhere")).join().is_err()));
}

fn misbehave(x: u32) {
    fn dive(depth: u64) -> u64 {
        if depth == u64::MAX { 0 } else { 1 + std::hint::black_box(dive)(depth + 1) }
    }
    fitcheck::label("seen");
    fitcheck::assume(x != 5);
    match std::env::var("HOW").as_deref() {
        _ if x <= 1000 => {}
        Ok("abort") => std::process::abort(),
        Ok("overflow") => _ = dive(0),
        Ok("loop") => loop {
            std::hint::spin_loop();
        },
        Ok("stuck") => std::thread::sleep(std::time::Duration::from_secs(600)),
        Ok(message) => panic!("{message} {x}"),
        Err(_) => {}
    }
}

#[property(isolate)]
#[ignore = "it fails on purpose"]
fn isolated(x: u32) {
    misbehave(x);
}

#[property]
#[ignore = "it fails on purpose"]
fn in_process(x: u32) {
    misbehave(x);
}

fn is_set(name: &str) -> bool {
    std::env::var_os(name).is_some()
}

pub struct Package(TempDir);

impl Package {
    const SAVED: &str = "fitcheck-failures/library/harness.sorted.txt";

    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Makes the command that runs one ignored test. A name without a path is that of a test in this module.
    fn command(&self, test: &str, variables: &str) -> Command {
        let test = if test.contains("::") { test.to_owned() } else { format!("harness::{test}") };
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .args(["--ignored", "--nocapture", "--test-threads=2", "--exact", &test])
            .env("CARGO_MANIFEST_DIR", self.path());
        command
            .env("FITCHECK_SEED", "1")
            .env("CARGO_PKG_NAME", "fitcheck")
            .env("RUST_BACKTRACE", "0")
            .env_remove("FITCHECK_MUTATING")
            .envs(variables.split_whitespace().filter_map(|variable| variable.split_once('=')));
        command
    }

    /// Runs one ignored test, and returns all that it prints, followed by "passed" or "failed".
    pub fn run(&self, test: &str, variables: &str) -> String {
        let output = self.command(test, variables).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
            + if output.status.success() { "passed" } else { "failed" }
    }

    pub fn path(&self) -> &std::path::Path {
        self.0.path()
    }

    fn saved(&self) -> Option<String> {
        fs::read_to_string(self.path().join(Self::SAVED)).ok()
    }
}

#[track_caller]
pub fn assert_holds(output: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| output.contains(part)), "wanted {parts:?} in:\n{output}");
}

pub fn replay_setting(output: &str) -> &str {
    output.split_whitespace().find(|word| word.starts_with("FITCHECK_REPLAY=")).unwrap()
}

#[test]
fn a_failure_is_short_and_complete() {
    let output = Package::new().run("sorted", "RUST_BACKTRACE=1");
    let report = &output[output.find("property `harness::sorted` failed on case").unwrap()..];
    assert_holds(
        report,
        &["\n\n    xs = [1, 0]\n    spare = 1\n\npanicked at ", "harness.rs:", ":\nout of order\n\nreplay: "],
    );
    assert_holds(
        report,
        &["cargo test -p fitcheck -- --exact harness::sorted --include-ignored\nsaved:  fitcheck-failures/"],
    );
    assert_holds(&output, &["---- output of the final run ----\nlooking at [1, 0]\n---- end of the final run ----"]);
    assert!(report.lines().count() <= 20 && output.matches("panicked").count() == 1, "{output}");
}

#[test]
fn a_replay_needs_no_saved_file_and_no_setting() {
    let first = Package::new().run("sorted", "");
    let replay = |rest: &str| Package::new().run("sorted", &format!("{} {rest}", replay_setting(&first)));
    assert_holds(
        &replay("FITCHECK_CASES=1 FITCHECK_SIZE=0 FITCHECK_SEED=9"),
        &["on the replayed case\n\n    xs = [1, 0]", "failed"],
    );
    assert_holds(&replay("FIXED=1"), &["no longer fails", "passed"]);
    assert_holds(&replay("NARROW=1"), &["FITCHECK_REPLAY no longer fits"]);
}

#[test]
fn a_saved_failure_is_tried_first_and_is_kept_once() {
    let package = Package::new();
    package.run("sorted", "");
    let saved = package.saved().unwrap();
    assert!(saved.ends_with("version 1\n\ninput xs = [1, 0]\ninput spare = 1\nchoices 1.1.1.0.0.1\n"), "{saved}");
    assert_holds(&package.run("sorted", "FITCHECK_CASES=1"), &["failed on a saved case"]);
    assert_eq!(package.run("sorted", "FIXED=1 FITCHECK_CASES=3").matches("looking at").count(), 1 + 3);
    assert!(
        package.run("sorted", "NARROW=1").contains("no longer fits its generator")
            && package.run("sorted", "NARROW=1").ends_with("passed")
    );
    assert_eq!(package.saved().unwrap(), saved);
}

#[test]
fn a_failure_that_cannot_be_saved_is_still_reported() {
    let package = Package::new();
    fs::write(package.path().join("fitcheck-failures"), "in the way").unwrap();
    assert_holds(&package.run("sorted", ""), &["xs = [1, 0]", "not saved to"]);
}

#[test]
fn each_closure_in_a_test_has_its_own_name_and_token() {
    let first = Package::new().run("two_closures", "");
    assert_holds(
        &first,
        &[
            "`harness::two_closures` passed on every possible input",
            "`harness::two_closures#2` failed",
            "input = (3, 4)",
        ],
    );
    assert_holds(&Package::new().run("two_closures", replay_setting(&first)), &["#2` failed on the replayed case"]);
}

#[test]
fn an_example_is_named_and_other_threads_are_heard() {
    assert_holds(&Package::new().run("example", ""), &["failed on an example\n\n    age = 17\n\nreturned false"]);
    assert_holds(&Package::new().run("beside_another_thread", ""), &["from elsewhere", "passed"]);
}

#[test]
fn settings_come_from_the_environment_and_wrong_ones_are_named() {
    let run = |variables| Package::new().run("sorted", variables);
    assert_holds(&run("FITCHECK_VERBOSE=1"), &["case 1: xs = [], spare = 0\n"]);
    assert_holds(&run("FITCHECK_CASES=many"), &["FITCHECK_CASES must be a whole number above 0, but is \"many\""]);
    assert_holds(&run("FITCHECK_CASE=5"), &["FITCHECK_CASE is no setting; did you mean FITCHECK_CASES?"]);
    assert_holds(&run("FITCHECK_REPLAY=1"), &["FITCHECK_REPLAY must be copied from a failure"]);
}

#[test]
fn under_mutation_nothing_is_shrunk_or_saved_but_saved_failures_count() {
    let package = Package::new();
    let output = package.run("sorted", "FITCHECK_MUTATING=/");
    assert!(output.ends_with("failed") && !output.contains("shrunk") && package.saved().is_none(), "{output}");
    package.run("sorted", "");
    assert_holds(&package.run("sorted", "FITCHECK_MUTATING=/"), &["failed on a saved case"]);
}

#[test]
fn an_isolated_crash_or_hang_is_shrunk() {
    let ways = [
        ("abort", "SIGABRT"),
        ("overflow", "a stack overflow"),
        ("loop FITCHECK_TIMEOUT=2", "did not end within 2s"),
        ("oops", "oops 1001"),
    ];
    for (how, fault) in ways {
        assert_holds(&Package::new().run("isolated", &format!("HOW={how}")), &["    x = 1001\n", fault, "replay: "]);
    }
    assert_holds(&Package::new().run("isolated", ""), &["discarded\n  100.0%  seen", "passed"]);
}

#[track_caller]
fn assert_keeps_input(output: &str, event: &str) {
    assert_holds(output, &[&format!("property `harness::in_process` {event}; with `isolate` it would be shrunk")]);
    let replayed = Package::new().run("in_process", &format!("HOW=oops {}", replay_setting(output)));
    assert_holds(&replayed, &["failed on the replayed case"]);
}

#[cfg(unix)]
#[test]
fn a_crash_in_the_process_keeps_its_input() {
    for how in ["HOW=abort", "HOW=overflow"] {
        assert_keeps_input(&Package::new().run("in_process", how), "aborted the process");
    }
}

#[test]
fn a_slow_case_in_the_process_keeps_its_input() {
    let package = Package::new();
    let mut command = package.command("in_process", "HOW=stuck FITCHECK_TIMEOUT=0.5");
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let output = lines.filter(|line| !line.is_empty()).take(2).collect::<Vec<_>>().join("\n");
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_keeps_input(&output, "has spent 500ms on one case");
}

#[test]
#[ignore = "it aborts on purpose"]
fn aborts_after_an_inner_property() {
    fitcheck::for_all((range(-120..=-120), range(0..=0), range(1..=1)), |_| -> bool {
        check(|_: bool| ());
        std::process::abort()
    });
}

#[test]
#[ignore = "it aborts on purpose"]
fn aborts_under_a_mutant() {
    _ = fitcheck::Spec::of(|x: bool| x).property("same", |f, x| f(x) == x || std::process::abort()).analyse();
}

#[cfg(unix)]
#[test]
fn an_abort_names_the_choices_of_its_case() {
    let output = Package::new().run("aborts_after_an_inner_property", "");
    assert_holds(&output, &["inner_property` aborted the process", ":-120.0.1 cargo test"]);
    let output = Package::new().run("aborts_under_a_mutant", "");
    assert_holds(&output, &["\nSpec: a property aborted the process. If a mutant's", "choices: 0\n\n"]);
}

#[test]
#[ignore = "it fails on purpose"]
fn fails_only_once() {
    let mut runs = 0;
    check(|_: u8| {
        runs += 1;
        runs != 3
    });
}

#[test]
fn a_flaky_failure_is_neither_saved_nor_run_again() {
    let package = Package::new();
    let output = package.run("fails_only_once", "");
    assert!(output.ends_with("failed") && !output.contains("final run"), "{output}");
    assert!(!package.path().join("fitcheck-failures").exists());
}

#[test]
#[ignore = "it fails on purpose"]
fn chatters() {
    fitcheck::Runner::new().isolate().check(|_: ()| {
        for line in 0..300 {
            println!("line {line}");
        }
        false
    });
}

#[test]
fn only_the_end_of_an_isolated_cases_output_is_kept() {
    let output = Package::new().run("chatters", "");
    assert!(
        output.contains("line 110\n") && output.contains("line 299\n") && !output.contains("line 90\n"),
        "{output}"
    );
}
