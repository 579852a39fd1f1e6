//! Everything that a property prints and saves under the test harness, for each setting and each way to end.

use std::{env, fs};

use fitcheck::generate::{bytes, range};
use fitcheck::{Generator, Runner, any, assume, cover, for_all, label, property};

use super::{compare, without_line_numbers};
use crate::harness::{Package, replay_setting};

const LONGEST_LINE: usize = 160;

fn how() -> String {
    env::var("HOW").unwrap_or_default()
}

fn behave(x: u32) -> Result<bool, String> {
    match how().as_str() {
        "false" => return Ok(x < 99),
        "error" if x > 5 => return Err(format!("{x} is too large")),
        "loud" if x > 2 => {
            println!("at {x}");
            panic!("{}", String::from("too loud"));
        }
        "picky" => assume(x % 16 == 9),
        "never" => assume(false),
        "labels" => {
            // A case counts only once, however often it gives a label.
            for _ in 0..3 {
                label(x % 2);
            }
        }
        "covered" => {
            cover(5, x == 0, "low");
            cover(10, x < 9, "low");
            label("all");
        }
        "uncovered" => cover(100, x < 9, "low"),
        "nested" => {
            label("outer");
            let inner = Runner::new().run(any::<bool>(), |flag| {
                label("inner");
                assert!(flag);
            });
            assert!(inner.is_err());
        }
        _ => {}
    }
    Ok(true)
}

#[test]
#[ignore = "it runs in a child"]
fn subject() {
    let generator = any::<u32>().map(|x| if how() == "broken" && x > 1 { panic!("no value") } else { x });
    match env::var("MODE").unwrap_or_default().as_str() {
        "isolated" => Runner::new().isolate().for_all(generator, behave),
        "exhaustive" => Runner::new().exhaustive(200).for_all(generator, behave),
        "huge" => Runner::new().shrinks(0).for_all(bytes(1500), |_| false),
        "pair" => fitcheck::check(|a: u8, b: bool| a < 3 || b),
        "result" => println!(
            "{:?}",
            Runner::new().seed(5).run(generator, behave).map(|summary| (summary.seed(), summary.cases()))
        ),
        "thread" => assert!(std::thread::spawn(|| for_all(range(0..9), |x| x < 3)).join().is_err()),
        _ => for_all(generator, behave),
    }
}

#[property]
#[example(9)]
#[example(7)]
#[ignore = "it runs in a child"]
fn with_examples(x: u32) -> Result<bool, String> {
    behave(x)
}

/// Runs one of this module's ignored tests with these environment variables, and returns all that it prints.
fn run(package: &Package, test: &str, variables: &str) -> String {
    let output = package.run(&format!("snapshots::printed::{test}"), &format!("FITCHECK_CASES=30 {variables}"));
    let from_libtest =
        ["running 1", "test snapshots", "test result", "failures:", "    snapshots::", "note: run", "thread '"];
    let mut text = format!("$ {variables}");
    for line in output.replace(" --release", "").lines() {
        if !line.is_empty() && !from_libtest.iter().any(|start| line.starts_with(start)) {
            text += "\n  ";
            text.extend(line.chars().take(LONGEST_LINE));
        }
    }
    without_line_numbers(text)
}

/// Replaces the key at the start of each replay token, which is a hash of the test's name, by `KEY`.
fn without_keys(text: &str) -> String {
    regex::Regex::new("FITCHECK_REPLAY=[0-9a-f]{6}:").unwrap().replace_all(text, "FITCHECK_REPLAY=KEY:").into_owned()
}

/// `each` holds the variables of several runs, separated by commas.
fn compare_runs(name: &str, test: &str, each: &str) {
    let text: String = each.split(", ").map(|variables| run(&Package::new(), test, variables)).collect();
    compare(name, &without_keys(&text));
}

#[test]
fn endings() {
    let each = "HOW=false, HOW=error, HOW=loud, HOW=picky FITCHECK_DISCARD_RATIO=0, HOW=never FITCHECK_SIZE=3, \
        HOW=labels, HOW=covered, HOW=uncovered, HOW=nested, HOW=broken, HOW=never MODE=exhaustive, MODE=exhaustive, \
        MODE=huge, MODE=pair, MODE=thread, MODE=result, MODE=result FITCHECK_SIZE=x, HOW=false FITCHECK_MUTATING=/";
    compare_runs("printed-endings", "subject", each);
    compare_runs("printed-examples", "with_examples", "HOW=error, HOW=picky, HOW=covered");
}

#[test]
fn isolated_endings() {
    let ways = ["false", "error", "loud", "never FITCHECK_DISCARD_RATIO=0", "covered", "uncovered", "nested", "broken"];
    compare_runs("printed-isolated", "subject", &ways.map(|how| format!("MODE=isolated HOW={how}")).join(", "));
}

#[test]
fn settings() {
    let each = "CASES=0, CASES=1_0 HOW=labels, SEED=-1, SEED=2 HOW=false, SECONDS=0, SECONDS=0.5e3, SIZE=x, SIZE=, \
        DISCARD_RATIO=x, SHRINKS=x, SHRINKS=2 HOW=false, TIMEOUT=0, TIMEOUT=0.9, VERBOSE=2, VERBOSE=0, VERBOSE=false, \
        VERBOSE=1 FITCHECK_CASES=1, VERBOSE=true FITCHECK_CASES=2, REPLAY=x, REPLAY=abcdef:1, CASE=1, SEEDS=1, \
        SECO=1, SIZES=1, DISC=1, SHRINK=1, TIME=1, VERB=1, REPL=1, SEE=1";
    compare_runs("printed-settings", "subject", &format!("FITCHECK_{}", each.replace(", ", ", FITCHECK_")));
}

#[test]
fn saved_and_replayed_failures() {
    let package = Package::new();
    let path = package.path().join("fitcheck-failures/library/snapshots.printed.subject.txt");
    let step = |variables: &str| run(&package, "subject", variables) + &fs::read_to_string(&path).unwrap_or_default();
    let after = |contents: &[u8], variables| {
        fs::write(&path, contents).unwrap();
        step(variables)
    };
    let first = step("HOW=false");
    let replay = |how: &str| run(&package, "subject", &format!("{how} {}", replay_setting(&first)));
    let later = [
        step("HOW=false"),
        step("HOW=error"),
        step("MODE=pair"),
        ["HOW=false", "HOW=loud", "HOW=", "HOW=broken", "MODE=pair"].map(replay).concat(),
        after(b"input input = 1\nchoices 2\ninput 7\xe2\x80\xa6\nchoices 3\nchoices 4\nchosen 5\n", ""),
        after(b"version 2\nchoices 200\n", "HOW=false"),
        after(b"\xff", "HOW=false"),
    ];
    compare("printed-saved", &without_keys(&(first + &later.concat())));
}
