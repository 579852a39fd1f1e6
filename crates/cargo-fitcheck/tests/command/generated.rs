//! Made-up programs, judged by fitcheck and by plain rustc.
//!
//! `FITCHECK_TEST_SEEDS=FROM..TO` tries one program for each seed in that range.

use std::ops::Range;

use fitcheck::{Source, generate, samples};

use crate::project::{Output, Project, seeds_or};

const USUAL_SEEDS: Range<u64> = 0..12;
const PROGRAMS_IN_A_CRATE: usize = 12;
/// All that a program can show: its results, and then the events that it has left in its static.
const OBSERVE: &str = "pub fn observe(f: fn(i64, i64) -> (i64, u32), events: &std::sync::atomic::AtomicU64) -> String {
    let inputs = [(0, 0), (1, 7), (5, 2), (-3, 3), (9, 9)];
    format!(\"{:?}\", (inputs.map(|(a, b)| std::panic::catch_unwind(|| f(a, b)).ok()), events))
}";
/// Each program has these. What they do is not mutated, but when and from where they are called shows.
const SUPPORT: &str = "pub static EVENTS: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
// fitcheck: skip
fn note(n: i64) -> i64 { let order = std::sync::atomic::Ordering::Relaxed; EVENTS.store(EVENTS.load(order).wrapping_mul(31) ^ n as u64, order); n }
struct Guard(i64);
// fitcheck: skip
impl Guard { fn as_ref(&self) -> Guard { Guard(!self.0) } fn len(&self) -> i64 { self.0 } }
// fitcheck: skip
impl Drop for Guard { fn drop(&mut self) { note(self.0); } }
// fitcheck: skip
#[track_caller] fn here() -> i64 { std::panic::Location::caller().line().into() }
// fitcheck: skip
fn width<T>(_: &T) -> i64 { size_of::<T>() as i64 }
";
/// In a form, `#` is a number, `?` a condition, `@` statements, and `~` a space, a comment or a new line.
const PROGRAM: &str = "const LIMIT: i64 = 4;~const fn twice(n: i64) -> i64 { n * 2 }~\
    macro_rules! bump { ($n:expr) => { $n +~note(1) } }~\
    fn down(n: i64, fuel: u8) -> i64 { match fuel.checked_sub(FUEL) { Some(left) if n > 0 =>~down(n - 1, left) + 2, _ => n } }~\
    pub fn f(a: i64, b: i64) -> (i64, u32) { let mut x = a;~@~@~(x, line!()) }";
const NUMBERS: [&str; 25] = [
    "a",
    "b",
    "x",
    "3i64",
    "LIMIT",
    "here()",
    "(#~+ #)",
    "(# -~#)",
    "(# % 4)",
    "(-(#))",
    "#.min(#)",
    "twice(#)",
    "(if ? { # }~else { # })",
    "(match # { 0..=2 => #,~n if n > b => n, _ => # })",
    "{ let y = #;~y * 2 }",
    "(|y: i64| y & #)(#)",
    "(vec![#,~#].iter().rev().filter(|y| **y != 1).sum::<i64>())",
    "(vec![#,~#].iter()~.rev()~.map(|y| y + here())~.sum::<i64>())",
    "note(#)",
    "Guard(#).len()",
    "(match Guard(#).as_ref().len() + 1 { 0 => #,~_ => note(#) })",
    "bump!(#)",
    "down(#, 3)",
    "{ let w = 1 << 3;~let seen = w < #; width(&w) + seen as i64 }",
    "{ let ws = [2, 5];~let mut y = 0i64; if # > ws[1] { y = 1; }~y + width(&ws) }",
];
const LEAF_NUMBERS: usize = 5;
const CONDITIONS: [&str; 6] = ["a < b", "(# >=~#)", "(# == #)", "(?~&& ?)", "(? || ?)", "!(?)"];
const STATEMENTS: [&str; 14] = [
    "x += #;",
    "x = #;~@",
    "if ? { @ }~@",
    "if ? {~@ } else { @ }",
    "for i in 0..3 { if ? { continue; }~x ^= i; @ }",
    "if ? { return (#,~line!()); }",
    "match ? { true => x -= 1,~false => { @ } }",
    "let mut all = vec![x];~all.push(#); x = all[all.len() - 1];",
    "{ let guard = Guard(#);~if ? { drop(guard); }~note(x); }",
    "{ let guard = Guard(#);~let take = move || { if ? { drop(guard); } };~note(2); take(); }",
    "{ let n = 7;~x += n; x ^= width(&n); }",
    "for i in 1..3 { if i < # { x += 1; }~x ^= width(&i); }",
    "{ let mut best = None;~if ? { best = Some(1); }~if best == Some(x) { x = 0; } x ^= width(&best); }",
    "if let 1..=4 = Guard(#).len() - 1 { note(5); } else {~note(6); }",
];

fn expand(form: &str, depth: usize, source: &mut Source) -> String {
    let mut text = String::new();
    for letter in form.chars() {
        let (forms, leaves): (&[&str], _) = match letter {
            '#' => (&NUMBERS, LEAF_NUMBERS),
            '?' => (&CONDITIONS, 1),
            '@' => (&STATEMENTS, 1),
            '~' => (&[" ", "\n", " // é }\n", " /* \" */ ", "\r\n"], 5),
            _ => {
                text.push(letter);
                continue;
            }
        };
        let form = source.draw(generate::choice(&forms[..if depth == 0 { leaves } else { forms.len() }]));
        text += &if letter == '~' { (*form).to_owned() } else { expand(form, depth.saturating_sub(1), source) };
    }
    text
}

fn program(seed: u64) -> String {
    let text =
        samples(generate::from_fn(|source: &mut Source| expand(PROGRAM, 3, source))).seed(seed).nth(seed as usize % 16);
    // Most of a program's mutants need their own builds if it shows its lines, so only some programs do.
    let text = text.unwrap();
    let text = if seed.is_multiple_of(8) { text } else { text.replace("line!()", "0").replace("here()", "note(0)") };
    // A recursion that had no end would take all the programs with it.
    format!("{SUPPORT}// fitcheck: skip\nconst FUEL: u8 = 1;\n{text}")
}

/// What plain rustc makes of each text.
fn observe(texts: &[&str]) -> Vec<String> {
    let calls: String =
        (0..texts.len()).map(|n| format!("println!(\"{{}}\", observe(p{n}::f, &p{n}::EVENTS));")).collect();
    let modules: String = (0..texts.len()).map(|n| format!("mod p{n};")).collect();
    let main = format!(
        "#![allow(warnings, arithmetic_overflow, unconditional_panic)] {modules} {OBSERVE} fn main() {{ {calls} }}"
    );
    let with_text = |project: Project, (n, text)| project.with(&format!("src/p{n}.rs"), text);
    let project = texts.iter().enumerate().fold(Project::named("plain").with("src/main.rs", main), with_text);
    let mut cargo =
        project.command("cargo", "run -q --config profile.dev.debug=0 --config profile.dev.incremental=false");
    Output::of(cargo.env("RUST_BACKTRACE", "0")).expect(0, "").stdout.lines().map(str::to_owned).collect()
}

/// Returns how many mutants it has compared.
fn check(seeds: &[u64]) -> usize {
    let programs: Vec<String> = seeds.iter().copied().map(program).collect();
    let originals = observe(&programs.iter().map(String::as_str).collect::<Vec<_>>());
    let test = |(n, seen): (usize, &String)| {
        format!("pub mod p{n}; #[test] fn t{n}() {{ assert_eq!(observe(p{n}::f, &p{n}::EVENTS), {seen:?}); }}\n")
    };
    let library = format!("#[cfg(test)] {OBSERVE}\n{}", originals.iter().enumerate().map(test).collect::<String>());
    let with_text = |project: Project, (n, text)| project.with(&format!("src/p{n}.rs"), text);
    let project = programs.iter().enumerate().fold(Project::library(library), with_text);
    let mut mutants = project.judge("--no-doc");
    if let Some(file) = project.report()["fitcheck"]["unwoven"][0]["file"].as_str() {
        panic!("weaving has changed {file}, of the seeds {seeds:?}:\n{}", project.read(file));
    }

    mutants.retain(|it| !matches!(it.status(), "CompileError" | "Ignored"));
    let seen = observe(&mutants.iter().map(|it| it.mutated.as_str()).collect::<Vec<_>>());
    for (mutant, seen) in mutants.iter().zip(seen) {
        let number: usize = mutant.file["src/p".len()..].trim_end_matches(".rs").parse().unwrap();
        let (seed, differs) = (seeds[number], seen != originals[number]);
        assert_eq!(mutant.status() == "Killed", differs, "seed {seed}: {}\n{}", mutant.json, mutant.mutated);
    }
    mutants.len()
}

#[test]
fn weaving_keeps_behaviour_and_line_numbers_and_each_mutant_is_its_plain_edit() {
    let seeds: Vec<u64> = seeds_or(USUAL_SEEDS).collect();
    let compared: usize = seeds.chunks(PROGRAMS_IN_A_CRATE).map(check).sum();
    println!("{compared} mutants of {} programs agree", seeds.len());
    assert!(compared > 20 * seeds.len());
}
