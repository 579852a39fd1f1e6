//! Tests that fail without any mutant, and the message for them.

use std::fmt::Write;

use fitcheck_sandbox::{Address, Effects, Outcome, ProcessEnd, Refusal};
use fixedbitset::FixedBitSet;

use super::TestName;
use crate::build::BrokenDoctest;

/// The output of this many failing tests is shown. Any further tests are only named.
const SHOWN_IN_FULL: usize = 5;
const SHOWN_LINES: usize = 40;
const SHOWN_REFUSALS: usize = 3;

#[derive(Clone)]
pub struct Failure {
    pub test: TestName,
    /// A position in the suite's programs. A doctest that does not build has no program.
    pub(super) program: Option<usize>,
    pub is_doctest: bool,
    /// The sites that the test reached before it failed.
    pub reached: FixedBitSet,
    output: String,
    pub effects: Effects,
}

impl Failure {
    pub(super) fn of_run(
        test: TestName,
        program: usize,
        is_doctest: bool,
        outcome: Outcome,
        reached: FixedBitSet,
    ) -> Self {
        Self {
            test,
            program: Some(program),
            is_doctest,
            reached,
            output: failure_output(&outcome),
            effects: outcome.effects,
        }
    }

    pub fn of_build(BrokenDoctest { name, output }: BrokenDoctest) -> Self {
        let test = TestName { file: name.split(" - ").next().unwrap_or_default().into(), name };
        Self { test, program: None, is_doctest: true, reached: FixedBitSet::new(), output, effects: Effects::default() }
    }
}

/// The error message for tests that fail even when nothing is woven.
pub fn describe_failures(failures: &[Failure]) -> String {
    let (mut text, them) = match failures.len() {
        1 => ("a test fails without any mutant\n".to_owned(), "it"),
        count => (format!("{count} tests fail without any mutant\n"), "them"),
    };
    for (index, Failure { test, output, effects, .. }) in failures.iter().enumerate() {
        let _ = writeln!(text, "\n---- {test} ----");
        if index < SHOWN_IN_FULL {
            let _ = writeln!(text, "{output}");
        }
        text += &advice_on_refusals(effects);
    }
    text + &format!("\nhelp: pass `--skip-failing` to go on without {them}")
}

/// Says what the sandbox refused, and which flags would allow it.
pub fn advice_on_refusals(effects: &Effects) -> String {
    let on_server = |address: &Address| {
        format!(
            "\nnote: the sandbox refused a connection to {address}\n\
             help: if you can throw away what is on that server, pass `--allow-connect {}`\n",
            shell_words::quote(&address.to_string())
        )
    };
    let servers = effects.refused_servers.iter().map(on_server);
    effects.refused.iter().map(advice).chain(servers).take(SHOWN_REFUSALS).collect()
}

fn advice(Refusal { path, call }: &Refusal) -> String {
    let Some(path) = path else {
        let what = match call.as_str() {
            "execve" => "a program that raises its privileges, such as sudo, cannot do so in the sandbox",
            "kill" => "the sandbox keeps a test from signalling processes that it did not start",
            _ => "the sandbox does not allow this call",
        };
        return format!("\nnote: the test called `{call}`, and {what}\n");
    };
    let folder = if path.exists() { path } else { path.parent().unwrap_or(path) };
    let mut text = format!(
        "\nnote: the sandbox refused a write to {}, by the call `{call}`\n\
         help: if mutants may change what is there, pass `--allow-write {}`\n",
        path.display(),
        folder.display()
    );
    if let Some(work) = path.ancestors().find(|folder| folder.ends_with("fitcheck-work")) {
        let _ = writeln!(text, "help: if a run that crashed has left that file, delete {}", work.display());
    } else if path.exists() && ["/tmp", "/var/tmp"].iter().any(|folder| path.parent() == Some(folder.as_ref())) {
        let _ = writeln!(text, "help: if an earlier run of the test has left {}, delete it", path.display());
    }
    text
}

/// The last lines that a failing test printed, without the harness's summary, and how the test ended.
pub fn failure_output(outcome: &Outcome) -> String {
    let captured = outcome.stdout.split_once(" stdout ----\n").and_then(|(_, rest)| rest.split("\nfailures:\n").next());
    let ending = match outcome.end {
        ProcessEnd::Signalled(signal) => format!("it ended by signal {signal}"),
        ProcessEnd::Exceeded(resource) => format!("it was stopped for {resource}"),
        ProcessEnd::Exited(0) => "it should have panicked".to_owned(),
        _ => String::new(),
    };
    let parts = [captured.unwrap_or(&outcome.stdout), &outcome.stderr, &ending];
    let lines = parts.iter().flat_map(|part| part.trim().lines()).filter(|line| !line.contains("RUST_BACKTRACE=1"));
    let lines: Vec<&str> = lines.collect();
    lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
}
