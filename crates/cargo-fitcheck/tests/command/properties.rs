//! Tests for the commands that drive a project's own properties: `fuzz`, `spec`, and the search for examples.

use crate::explaining::apply_patch;
use crate::project::{Project, manifest};
use crate::tutorial::repository;

/// A project that has the library as a dev-dependency.
pub fn with_library(source: &str) -> Project {
    let library = format!("[dev-dependencies]\nfitcheck.path = {:?}", repository().join("crates/fitcheck"));
    Project::library(source).with("Cargo.toml", manifest("subject", &library))
}

#[cfg(target_os = "linux")]
const FRAMES: &str = "
pub fn accept(bytes: &[u8]) -> bool {
    let [a, b, c, d, rest @ ..] = bytes else { return false };
    let sum = rest.iter().fold(77u32, |sum, &byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
    rest.len() > 2 && u32::from_le_bytes([*a, *b, *c, *d]) == sum
}
pub fn unused(n: u8) -> u8 { n / 2 }
";

#[test]
#[cfg(target_os = "linux")]
fn fuzzing_passes_a_checksum_and_cargo_test_replays_the_failure() {
    let tests = "#[fitcheck::property] fn refuses(bytes: &[u8]) -> bool { !subject::accept(bytes) }
        #[fitcheck::property] fn steady(bytes: &[u8]) -> bool { subject::accept(bytes) == subject::accept(bytes) }
        #[fitcheck::property] fn aborts(n: u32) { if n.wrapping_add(0x1234_0000) == std::hint::black_box(7) * 99_991 { std::process::abort() } }";
    let project = with_library(FRAMES).with("tests/frames.rs", tests);
    assert_eq!(project.cargo_test("refuses"), "passes");

    project.fitcheck("fuzz --seed 1 --seconds 90 refuses").expect(1, "property `refuses` failed").expect(1, "saved:");
    assert_eq!(project.cargo_test("refuses"), "fails");

    project.fitcheck("fuzz --seed 1 --seconds 90 aborts").expect(1, "property `aborts`").expect(1, "1 of 1 test");

    project
        .fitcheck("fuzz --seconds 1 steady")
        .expect(0, "No property failed.")
        .expect(0, "src/lib.rs:7: unused, all of it");
    project.fitcheck("fuzz --seconds 1 nothing_has_this_name").expect(2, "no property was found to fuzz");
}

#[test]
#[cfg(target_os = "linux")]
fn fuzzing_never_passes_a_test_that_crashes_exits_or_tries_nothing() {
    let outside = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let tests = format!(
        "#[fitcheck::property] fn segfaults(n: u32) {{ if n > 500 {{ unsafe {{ (8 as *mut u8).write_volatile(1) }} }} }}
        #[fitcheck::property] fn exits(n: u32) {{ if n > 700 {{ std::process::exit(0) }} }}
        #[fitcheck::property] fn discards(_n: u32) {{ fitcheck::assume(false) }}
        #[fitcheck::property(exhaustive = 2)] fn bounded(list: Vec<bool>) -> bool {{ list.len() < 9 }}
        #[fitcheck::property] fn writes(n: u32) {{ if n > 9 {{ std::fs::write({:?}, []).unwrap() }} }}",
        outside.path().join("file")
    );
    let project = with_library("").with("tests/ends.rs", &tests);
    project.fitcheck("fuzz --seconds 60 segfaults").expect(1, "n = 501").expect(1, "saved:");
    project.fitcheck("fuzz --seconds 60 exits").expect(1, "n = 701");
    project.fitcheck("fuzz --seconds 1 discards").expect(1, "discarded all its");
    project.fitcheck("fuzz --seconds 60 bounded").expect(1, "property `bounded` failed");
    let refused = project.fitcheck("fuzz --seconds 60 writes").expect(3, "--allow-write");
    assert!(!refused.stdout.contains("saved:") && !outside.path().join("file").exists());
}

#[test]
fn spec_says_what_it_could_not_change_and_ignores_unsteady_text() {
    let source = "
        pub struct Log { lines: Vec<u8>, hidden: u8 }
        impl std::fmt::Debug for Log {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { write!(f, \"{:?} {}\", self.lines, std::process::id()) }
        }
        pub fn log(line: u8) -> Log { Log { lines: vec![line], hidden: 0 } }
        pub fn first(list: &mut Vec<u8>) -> &u8 { list.push(1); &list[0] }
        pub fn add(list: &mut Vec<u8>) -> Result<(), &'static str> { list.push(1); Ok(()) }
        #[test] fn logs() { assert_eq!(log(3).lines, [3]); assert_eq!(*first(&mut vec![]), 1); add(&mut vec![]).unwrap() }";
    let project = with_library(source);
    project.fitcheck("spec log").expect(0, "No mutant survives");
    project.fitcheck("spec add").expect(0, "could leave `list` as `[]`");
    project.fitcheck("spec first").expect(3, "nothing that `first` gives can be changed");
}

#[test]
fn spec_changes_a_call_wherever_it_comes_from() {
    let source = "
        pub fn double(n: u8) -> u16 { u16::from(n) * 2 }
        pub fn halve(n: u16) -> Option<u8> { (0..=255).find(|&half| half != 200 && double(half) == n) }
        #[test] fn round_trip() { assert_eq!(halve(double(0)), Some(0)) }";
    with_library(source).fitcheck("spec double halve").expect(0, "`double(0)` could return `1`, not `0`");
}

#[test]
fn spec_changes_the_calls_that_only_one_test_makes() {
    let source = "
        pub fn successor(n: u16) -> u16 { n + 1 }
        #[test] fn many() { for n in 1..200 { assert_eq!(successor(n), n + 1) } }
        #[test] fn more() { for n in 1..=200 { assert_eq!(successor(n), n + 1) } }
        #[test] fn zero() { assert_eq!(successor(0), 1) }";
    let printed = with_library(source).fitcheck("spec successor").expect(0, "{more, zero}").stdout;
    assert!(printed.contains("{more} => {many}") && !printed.contains("kill no mutant"), "{printed}");
}

#[test]
fn spec_changes_a_cow_and_names_a_type_that_it_cannot_change() {
    let source = "
        use std::borrow::Cow;
        pub fn trim(text: &str) -> Cow<'_, str> { text.trim().into() }
        pub fn tail(bytes: &[u8]) -> Cow<'_, [u8]> { bytes[1..].into() }
        pub fn home(user: u8) -> Option<std::path::PathBuf> { Some(user.to_string().into()) }
        #[test] fn lengths() { assert_eq!((trim(\" x\").len(), tail(&[1, 2]).len()), (1, 1)); home(1).unwrap(); }";
    let project = with_library(source);
    project.fitcheck("spec trim tail").expect(0, "could return `\"a\"`").expect(0, "could return `[3]`");
    project.fitcheck("spec home").expect(0, "No mutant is known to survive").expect(0, "`std::path::PathBuf`");
    project.fitcheck("spec hom").expect(2, "such as `home`");
}

#[test]
fn spec_changes_what_a_method_leaves_in_self_and_judges_ordinary_tests_too() {
    let source = "
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Account { balance: u32, deposits: u8 }
        impl Account {
            pub fn deposit(&mut self, amount: u8) { self.balance += u32::from(amount); self.deposits += 1 }
        }
        #[cfg(test)]
        mod tests {
            use super::*;
            #[fitcheck::property]
            fn adds(amount: u8) -> bool { let mut it = Account::default(); it.deposit(amount); it.balance == amount.into() }
            #[test]
            fn five() { let mut it = Account::default(); it.deposit(5); assert_eq!(it.balance, 5) }
        }";
    let project = with_library(source);
    project
        .fitcheck("spec deposit")
        .expect(
            0,
            "could leave `self` as `Account { balance: 0, deposits: 0 }`, not `Account { balance: 0, deposits: 1 }`",
        )
        .expect(0, "{tests::adds} => {tests::five}");
    assert!(!project.root.join("target/fitcheck/report.json").exists());
    project.fitcheck("spec withdraw").expect(2, "there is no function `withdraw`");
}

#[test]
#[cfg(target_os = "linux")]
fn a_weak_generator_gets_an_example_and_a_weak_property_is_named() {
    let source = "
        pub fn bulk(items: &[u8]) -> bool { items.len() * 2 > 24 }
        pub fn double(n: u8) -> u16 { u16::from(n) * 2 }";
    let tests = "use fitcheck::property;

#[property(cases = 8)]
fn is_bulk(items: &[u8]) -> bool {
    subject::bulk(items) == (items.len() > 12)
}

#[property]
fn is_small(n: u8) -> bool {
    subject::double(n) < 1000
}
";
    let project = with_library(source).with("tests/weak.rs", tests);
    let printed = project.fitcheck("--explain-seconds 40").expect(0, "").stdout;
    let report = project.report().to_string();
    assert!(report.contains("#[example(&[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0])]"), "{printed}");
    assert!(
        report.contains("the property `is_small` is too weak: it lets `double(1)` return `0`, not `2`"),
        "{printed}"
    );

    apply_patch(&project);
    assert!(project.read("tests/weak.rs").contains("#[property(cases = 8)]\n#[example(&["));
    assert_eq!(project.cargo_test(""), "passes");
}
