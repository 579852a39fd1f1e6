//! `cargo fitcheck fuzz`: prints each failure, what each property has had, and the code that none reached.

use std::fmt::Write as _;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use fitcheck_sandbox::cancel;

use super::discover::UserRequest;
use super::progress::Progress;
use super::terminal::{print, printable_lines};
use crate::engine::{FuzzGoal, Fuzzed, FuzzedTest, Unreached};
use crate::project::Workspace;
use crate::search::fuzz::Status;
use crate::text::{count, printable, seconds};

const SHOWN_FUNCTIONS: usize = 20;

pub fn fuzz(request: &UserRequest, workspace: Workspace, goal: &FuzzGoal) -> Result<ExitCode> {
    ensure!(cfg!(target_os = "linux"), "`fuzz` works only on Linux");
    let (discovery, _) = request.discover(workspace)?;
    let progress = Progress::new(request.cli.quiet);
    let Fuzzed { tests, unreached } =
        request.open_engine(&discovery)?.fuzz(&discovery, &request.goal(), goal, &progress)?;
    progress.clear();

    let mut text = String::new();
    let (mut failures, mut refusals) = (0, 0);
    for test in &tests {
        let (report, counter) = match &test.status {
            Status::Failed(failure) => (&failure.report, &mut failures),
            Status::Refused(report) => (report, &mut refusals),
            _ => continue,
        };
        writeln!(text, "\n{}", printable_lines(report).join("\n"))?;
        *counter += 1;
    }
    text += &table(&tests);
    text += &unreached.as_deref().map(describe_unreached).unwrap_or_default();
    text += &match failures {
        0 if cancel::is_cancelled() => {
            "\nThe run was interrupted. The next one goes on from the cases that were kept.\n".to_owned()
        }
        0 if refusals > 0 => String::new(),
        0 => "\nNo property failed.\n".to_owned(),
        _ => format!("\n{failures} of {} failed.\n", count(tests.len(), "test")),
    };
    print(&text)?;
    ensure!(failures > 0 || refusals == 0, "{} could not be fuzzed in the sandbox", count(refusals, "test"));
    Ok(if failures > 0 || cancel::is_cancelled() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn table(tests: &[FuzzedTest]) -> String {
    let mut text = format!("\n{:>12} {:>9} {:>8}  test\n", "cases", "features", "time");
    for FuzzedTest { name, cases, features, time, status } in tests {
        let note = match status {
            Status::Failed(failure) => format!(": failed after {}", seconds(failure.after)),
            Status::Refused(_) => ": stopped by the sandbox".to_owned(),
            Status::Proved => ": passed on every possible input".to_owned(),
            _ => String::new(),
        };
        let _ = writeln!(text, "{cases:>12} {features:>9} {:>8}  {}{note}", seconds(*time), printable(name));
    }
    text
}

/// Lists the functions that were reached in part first, because a better generator may be all that they lack.
fn describe_unreached(all: &[Unreached]) -> String {
    if all.is_empty() {
        return "\nThe properties reached every line of the chosen packages.\n".to_owned();
    }
    let mut sorted: Vec<&Unreached> = all.iter().collect();
    sorted.sort_by_key(|function| function.is_whole);
    let mut text = "\nNo property reached this code:\n".to_owned();
    for Unreached { file, function, lines, is_whole } in sorted.iter().take(SHOWN_FUNCTIONS) {
        let part = if *is_whole { "all of it".to_owned() } else { ranges(lines) };
        let _ = writeln!(text, "  {}", printable(&format!("{file}:{}: {function}, {part}", lines[0])));
    }
    if all.len() > SHOWN_FUNCTIONS {
        let _ = writeln!(text, "  and code in {}", count(all.len() - SHOWN_FUNCTIONS, "more function"));
    }
    text
}

/// Writes line numbers as in "lines 3-5, 9".
fn ranges(lines: &[usize]) -> String {
    let range =
        |run: &[usize]| if let [first, .., last] = run { format!("{first}-{last}") } else { run[0].to_string() };
    let ranges: Vec<String> = lines.chunk_by(|a, b| a + 1 == *b).map(range).collect();
    format!("{} {}", if lines.len() == 1 { "line" } else { "lines" }, ranges.join(", "))
}
