//! The message for tests that fail without any mutant.

use std::fmt::Write;

use super::Part;
use crate::build::Program;
use crate::sandbox::{End, Outcome};

/// The rest are only named.
const SHOWN_IN_FULL: usize = 5;
const SHOWN_LINES: usize = 40;

pub struct Failure {
    pub program: usize,
    pub part: Part,
    pub outcome: Outcome,
}

pub fn describe(failures: &[Failure], programs: &[Program]) -> String {
    let mut text = match failures.len() {
        1 => "a test fails without any mutant\n".to_owned(),
        count => format!("{count} tests fail without any mutant\n"),
    };
    for (index, Failure { program, part, outcome }) in failures.iter().enumerate() {
        let program = &programs[*program];
        let _ = write!(text, "\n---- {} ({}) ----", part.name(program), program.file);
        if index < SHOWN_IN_FULL {
            let _ = writeln!(text, "\n{}", output(outcome));
        }
        for path in outcome.effects.refused.iter().take(1) {
            let folder = if path.exists() { path } else { path.parent().unwrap_or(path) };
            let _ = writeln!(text, "\nnote: the sandbox refused a write to {}", path.display());
            let _ =
                writeln!(text, "help: if mutants may change what is there, pass `--allow-write {}`", folder.display());
        }
    }
    text.trim_end().to_owned()
}

/// The test's own words, without the harness's summary.
fn output(outcome: &Outcome) -> String {
    let captured = outcome.stdout.split_once(" stdout ----\n").and_then(|(_, rest)| rest.split("\nfailures:\n").next());
    let ending = match outcome.end {
        End::Signalled(signal) => format!("it ended by signal {signal}"),
        End::Exceeded(resource) => format!("it was stopped for {resource}"),
        End::Exited(0) => "it should have panicked".to_owned(),
        _ => String::new(),
    };
    let parts = [captured.unwrap_or(&outcome.stdout), &outcome.stderr, &ending];
    let lines = parts.iter().flat_map(|part| part.trim().lines()).filter(|line| !line.contains("RUST_BACKTRACE=1"));
    let lines: Vec<&str> = lines.collect();
    lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
}
