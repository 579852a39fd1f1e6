//! Tests for `cargo fitcheck suggest`.

use crate::project::{ADULT, Output, Project, manifest, precious_folder};
use crate::properties::with_library;
use crate::tutorial::repository;

const SORT: &str = "
pub fn sort(items: &mut [i32]) {
    for end in 1..items.len() {
        let (item, mut at) = (items[end], end);
        while at > 0 && items[at - 1] > item {
            items[at] = items[at - 1];
            at -= 1;
        }
        items[at] = item;
    }
}
#[test] fn nothing_stays_nothing() { sort(&mut []) }
";
const STACK: &str = "
#[derive(Debug, Default)]
pub struct Stack { items: [u8; 16], size: usize }
impl Stack {
    pub fn push(&mut self, item: u8) { self.items[self.size % 16] = item; self.size += 1 }
    pub fn top(&self) -> Option<&u8> { self.items.get(self.size.checked_sub(1)? % 16) }
    pub fn size(&self) -> usize { self.size }
}
#[derive(Debug)]
pub struct Cents(u32);
#[derive(Debug)]
pub struct Price(u32);
impl Cents { pub fn of(whole: u32) -> Self { Cents(whole * 100) } pub fn price(&self) -> Price { Price(self.0) } }
impl Price { pub fn cents(&self) -> Cents { Cents(self.0) } }
pub trait Generator { fn halved(&self) -> u128; }
impl Generator for u128 { fn halved(&self) -> u128 { (self + self) / 4 } }
pub fn cap(r#type: u8) -> u8 { r#type.min(9) }
#[derive(Debug)]
pub struct Word<'a>(pub &'a str);
impl Word<'_> { pub fn width(&self) -> usize { self.0.len() + 2 } }
";

fn suggest(project: &Project) -> Output {
    project.fitcheck("suggest --seconds 6").expect(0, "")
}

#[test]
fn the_file_compiles_passes_and_keeps_its_promise() {
    let library = format!("[dev-dependencies]\nfitcheck.path = {:?}", repository().join("crates/fitcheck"));
    // Edition 2015 and `no_std` are the hardest case for the paths and imports in the file, and in the search's own
    // code.
    let project = Project::library(format!("#![no_std]\n{SORT}{STACK}"))
        .with("Cargo.toml", manifest("subject", &library).replace("2024", "2015"));
    let Output { stdout, stderr, .. } = suggest(&project);
    for name in [
        "sort_is_ordered",
        "sort_keeps_the_same_elements",
        "stack_push_leaves_top_item",
        "stack_push_leaves_size_one_more",
    ] {
        assert!(stdout.contains(&format!("fn {name}(")), "no {name} in {stdout}");
    }
    assert!(stdout.contains("// It newly kills") && !stderr.contains("[dev-dependencies]"));
    assert!(!project.root.join("tests").exists());

    let project = project.with("tests/suggested.rs", stdout);
    let built = Output::of(&mut project.command("cargo", "test --test suggested")).expect(0, "test result: ok");
    assert!(!built.stderr.contains("suggested.rs:"), "{}", built.stderr);
    // The promise is a lower bound, since the search that finds the kills has a time limit.
    let promise = stderr.split(" now, at least ").nth(1).and_then(|rest| rest.split(['(', ' ']).nth(2)).unwrap();
    let mutants = project.judge("");
    let detected = mutants.iter().filter(|mutant| matches!(mutant.status(), "Killed" | "Timeout")).count();
    assert!((30..=detected).contains(&promise.parse().unwrap()), "{promise} promised, {detected} detected");
}

#[test]
fn a_broken_promise_and_a_parsers_panic_are_shown_with_their_inputs() {
    let source = "
        pub fn encode(n: u32) -> [u8; 4] { if n == 70_001 { [0; 4] } else { n.to_le_bytes() } }
        pub fn decode(bytes: [u8; 4]) -> u32 { u32::from_le_bytes(bytes) }
        pub fn first(items: &[bool]) -> bool { items[0] }
        pub fn parse(text: &str) -> Option<char> { Some(text.chars().next().unwrap()) }
        /// Panics if there is none.
        pub fn last(text: &str) -> Option<u8> { Some(text.as_bytes()[text.len() - 1]) }";
    let output = suggest(&Project::library(source))
        .expect(0, "possible bug: `decode` undoes `encode`, but not here\n    n = 70001\n")
        .expect(0, "`parse` panics at src/lib.rs:5, and its docs do not say so\n    text = \"\"\n")
        .expect(0, "[dev-dependencies]\nfitcheck = { path = ");
    assert!(!output.stderr.contains("`first` panics"), "a precondition that goes without saying is no bug");
    assert!(!output.stderr.contains("`last` panics") && output.stdout.contains("laws::round_trip("));
}

#[test]
fn every_mutator_shapes_the_values_and_the_crate_may_have_any_name() {
    let source = "#[derive(Debug, Default)] pub struct Account(u64);
        impl Account {
            pub fn withdraw(&mut self, amount: u64) { self.0 = self.0.saturating_sub(amount) }
            pub fn deposit(&mut self, amount: u32) { self.0 += u64::from(amount) }
            pub fn balance(&self) -> u64 { self.0 }
        }
        pub fn encode(text: &str) -> String { text.replace('e', \"_\") }
        pub fn decode(text: &str) -> String { text.replace('_', \"e\") }";
    let output = suggest(&Project::library(source).with("Cargo.toml", manifest("laws", "")))
        .expect(0, "extern crate laws as tested;")
        .expect(0, "before + u64::from(amount)")
        .expect(0, "`decode` undoes `encode`, but not here");
    assert!(!output.stdout.contains("leaves_balance_zero"));
}

#[test]
fn a_type_that_contains_itself_gets_a_finite_generator() {
    let source = "#[derive(Clone, Debug, PartialEq)] pub enum Tree { Leaf(u8), Branch(Option<(u8, Vec<Tree>)>) }
        pub fn mirror(tree: Tree) -> Tree {
            match tree {
                Tree::Leaf(n) => Tree::Leaf(n ^ 5),
                Tree::Branch(Some((n, trees))) => Tree::Branch(Some((n ^ 3, trees.into_iter().rev().map(mirror).collect()))),
                empty => empty,
            }
        }";
    let project = with_library(source);
    let file = suggest(&project).expect(0, "subject::Tree::Branch(").stdout;
    let project = project.with("tests/suggested.rs", file);
    Output::of(&mut project.command("cargo", "test --test suggested")).expect(0, "test result: ok");
}

#[test]
fn a_law_about_a_parser_that_accepts_nothing_is_vacuous() {
    let source = "pub fn parse(text: &str) -> Option<i8> { text.parse().ok().filter(|_| text.len() > 9000) }";
    let output = suggest(&Project::library(source)).expect(0, "vacuous");
    assert!(!output.stdout.contains("is_never_negative") && !output.stdout.contains("let Some"));
}

#[test]
fn with_nothing_to_suggest_it_says_why() {
    let precious = precious_folder();
    let path = precious.path().join("made");
    let writer = format!("pub fn save(n: u8) -> bool {{ std::fs::write({path:?}, [n / 2]).is_ok() }}");
    for (project, reason) in [
        (Project::library(writer), "using files, sockets, programs"),
        (
            Project::library(ADULT.replace("30) && !is_adult(5", "18) && is_adult(19) && !is_adult(17")),
            "already detect every mutant",
        ),
        (Project::library("pub fn call(f: fn() -> u8) -> u8 { f() + 1 }"), "no public function takes only values"),
        (Project::named("subject").with("src/main.rs", ADULT.to_owned() + "fn main() {}"), "can call only a library"),
        (
            Project::library(ADULT.replace("pub ", ""))
                .with("Cargo.toml", manifest("subject", "[lib]\nproc-macro = true")),
            "no proc macro",
        ),
    ] {
        assert_eq!(suggest(&project).expect(0, reason).expect(0, "Nothing to suggest").stdout, "");
    }
    assert!(!path.exists());
}

#[test]
fn a_type_like_a_collection_gets_a_machine_that_passes() {
    let source = "#[derive(Debug, Default)] pub struct Pile(Vec<u8>);
        impl Pile {
            pub fn new() -> Self { Self::default() }
            pub fn push(&mut self, item: u8) { self.0.insert(0, item) }
            pub fn pop(&mut self) -> Option<u8> { if self.0.is_empty() { None } else { Some(self.0.remove(0)) } }
            pub fn len(&self) -> usize { self.0.len() }
        }
        pub fn apply(f: fn() -> u8) -> u8 { f() + 1 }";
    let project = with_library(source);
    let file = suggest(&project).expect(0, "fn pile_behaves_like_a_vec()").expect(0, "No property for apply:").stdout;
    let project = project.with("tests/suggested.rs", file);
    Output::of(&mut project.command("cargo", "test --test suggested")).expect(0, "pile_behaves_like_a_vec ... ok");
}

#[test]
fn a_sum_that_disagrees_with_addition_is_a_possible_bug() {
    let source = "#[derive(Clone, Debug, PartialEq)] pub struct Metres(pub u8);
        impl std::ops::Add for Metres { type Output = Self; fn add(self, other: Self) -> Self { Self(self.0.wrapping_add(other.0)) } }
        impl std::iter::Sum for Metres { fn sum<I: Iterator<Item = Self>>(all: I) -> Self { all.fold(Self(1), |a, b| a + b) } }";
    suggest(&Project::library(source)).expect(0, "possible bug: the `sum` of two values of `Metres` agrees with `+`");
}

#[test]
fn a_decoder_of_bytes_is_given_the_text_that_its_encoder_makes() {
    let source = "pub fn encode(bytes: &[u8]) -> String { bytes.iter().map(|&byte| char::from(byte)).collect() }
        pub fn decode(text: &[u8]) -> Vec<u8> { text.to_vec() }";
    suggest(&Project::library(source)).expect(0, "possible bug: `decode` undoes `encode`, but not here");
}
