//! Made-up programs, judged by fitcheck and by plain rustc.

use fitcheck::{Source, generate, samples};

use crate::project::{Output, Project};

const PROGRAMS: usize = 12;
const OBSERVE: &str = "pub fn observe(f: fn(i64, i64) -> (i64, u32)) -> String {
    let inputs = [(0, 0), (1, 7), (5, 2), (-3, 3), (9, 9)];
    format!(\"{:?}\", inputs.map(|(a, b)| std::panic::catch_unwind(|| f(a, b)).ok()))
}";

/// In a form, `#` is a number, `?` a condition, `$` statements, and `~` a space, a comment or a new line.
const NUMBERS: [&str; 16] = [
    "a",
    "b",
    "x",
    "3i64",
    "LIMIT",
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
];
const CONDITIONS: [&str; 6] = ["a < b", "(# >=~#)", "(# == #)", "(?~&& ?)", "(? || ?)", "!(?)"];
const STATEMENTS: [&str; 8] = [
    "x += #;",
    "x = #;~$",
    "if ? { $ }~$",
    "if ? {~$ } else { $ }",
    "for i in 0..3 { if ? { continue; }~x ^= i; $ }",
    "if ? { return (#,~line!()); }",
    "match ? { true => x -= 1,~false => { $ } }",
    "let mut all = vec![x];~all.push(#); x = all[all.len() - 1];",
];

fn expand(form: &str, depth: usize, source: &mut Source) -> String {
    let mut text = String::new();
    for letter in form.chars() {
        let (forms, leaves): (&[&str], _) = match letter {
            '#' => (&NUMBERS, 5),
            '?' => (&CONDITIONS, 1),
            '$' => (&STATEMENTS, 1),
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

/// What plain rustc makes of each text.
fn observe(texts: &[&str]) -> Vec<String> {
    let calls: String = (0..texts.len()).map(|n| format!("println!(\"{{}}\", observe(p{n}::f));")).collect();
    let modules: String = (0..texts.len()).map(|n| format!("mod p{n};")).collect();
    let main = format!("#![allow(warnings)] {modules} {OBSERVE} fn main() {{ {calls} }}");
    let with_text = |project: Project, (n, text)| project.with(&format!("src/p{n}.rs"), text);
    let project = texts.iter().enumerate().fold(Project::named("plain").with("src/main.rs", main), with_text);
    let output = Output::of(project.command("cargo", "run -q").env("RUST_BACKTRACE", "0")).expect(0, "");
    output.stdout.lines().map(str::to_owned).collect()
}

#[test]
fn weaving_keeps_behaviour_and_line_numbers_and_each_mutant_is_its_plain_edit() {
    let form = "const LIMIT: i64 = 4;~const fn twice(n: i64) -> i64 { n * 2 }~pub fn f(a: i64, b: i64) -> (i64, u32) { let mut x = a;~$~$~(x, line!()) }";
    let programs: Vec<String> =
        samples(generate::from_fn(|source: &mut Source| expand(form, 3, source))).seed(5).take(PROGRAMS).collect();
    let originals = observe(&programs.iter().map(String::as_str).collect::<Vec<_>>());
    let test = |(n, seen): (usize, &String)| {
        format!("pub mod p{n}; #[test] fn t{n}() {{ assert_eq!(observe(p{n}::f), {seen:?}); }}\n")
    };
    let library = format!("#[cfg(test)] {OBSERVE}\n{}", originals.iter().enumerate().map(test).collect::<String>());
    let with_text = |project: Project, (n, text)| project.with(&format!("src/p{n}.rs"), text);
    let mut mutants = programs.iter().enumerate().fold(Project::library(library), with_text).judge("--no-doc");

    mutants.retain(|it| !matches!(it.status(), "CompileError" | "Ignored"));
    assert!(mutants.len() > 20 * PROGRAMS, "{}", mutants.len());
    for (mutant, seen) in mutants.iter().zip(observe(&mutants.iter().map(|it| it.mutated.as_str()).collect::<Vec<_>>()))
    {
        let original = &originals[mutant.file["src/p".len()..].trim_end_matches(".rs").parse::<usize>().unwrap()];
        assert_eq!(mutant.status() == "Killed", seen != *original, "{}\n{}", mutant.json, mutant.mutated);
    }
}
