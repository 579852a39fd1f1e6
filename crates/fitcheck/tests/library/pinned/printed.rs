//! All that a property prints under the test harness, and saves, for each setting and each way to end.

use std::{env, fs};

use fitcheck::generate::{bytes, range};
use fitcheck::{Generator, Runner, any, assume, cover, for_all, label, property};

use super::{compare, placeless};
use crate::harness::{Package, replay_setting};

fn how() -> String {
    env::var("HOW").unwrap_or_default()
}

fn behave(x: u32) -> Result<bool, String> {
    match how().as_str() {
        "false" => return Ok(x < 99),
        "error" if x > 5 => return Err(format!("{x} is too large")),
        "loud" if x > 2 => panic!("{}", (println!("at {x}"), "too loud").1),
        "picky" => assume(x % 16 == 9),
        "never" => assume(false),
        "labels" => (0..3).for_each(|_| label(x % 2)),
        "covered" => (cover(5, x == 0, "low"), cover(10, x < 9, "low"), label("all")).0,
        "uncovered" => cover(100, x < 9, "low"),
        "nested" => {
            label("outer");
            _ = Runner::new().run(any::<bool>(), |it| (label("inner"), assert!(it)).0);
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
        "result" => println!("{:?}", Runner::new().seed(5).run(generator, behave).map(|it| (it.seed(), it.cases()))),
        "thread" => _ = std::thread::spawn(|| for_all(range(0..9), |x| x < 3)).join(),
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

fn run(package: &Package, test: &str, variables: &str) -> String {
    let output = package.run(&format!("pinned::printed::{test}"), &format!("FITCHECK_CASES=30 {variables}"));
    let output = output.replace(" --release", "");
    let is_from_libtest = |line: &&str| {
        let starts = ["running 1", "test pinned", "test result", "failures:", "    pinned::", "note: run", "thread '"];
        line.is_empty() || starts.iter().any(|start| line.starts_with(start))
    };
    let lines = output.lines().filter(|line| !is_from_libtest(line)).map(|it| it.chars().take(150).collect::<String>());
    placeless(lines.fold(format!("$ {variables}"), |text, line| format!("{text}\n  {line}")))
}

fn compare_runs(name: &str, test: &str, each: &str) {
    compare(name, &each.split(", ").map(|variables| run(&Package::new(), test, variables)).collect::<String>());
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
    let path = package.path().join("fitcheck-failures/library/pinned.printed.subject.txt");
    let step = |variables: &str| run(&package, "subject", variables) + &fs::read_to_string(&path).unwrap_or_default();
    let after = |contents: &[u8], variables| (fs::write(&path, contents).unwrap(), step(variables)).1;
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
    compare("printed-saved", &(first + &later.concat()));
}
