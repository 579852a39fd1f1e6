//! The child's side of isolation. The child runs the test until it reaches its property, and then runs the cases
//! that the parent sends.

use std::panic::resume_unwind;
use std::process::{self, Command};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, io, thread};

use super::group;
use super::wire::answer;
use crate::run::case::{CaseRunner, Fault, Stop};
use crate::run::labels::{self, CaseLabel};
use crate::run::test_id::TestId;
use crate::run::{panics, premises, token};

/// The variable that marks a process as a child. It holds the key of the property to serve, and the parent's
/// process id.
const VARIABLE: &str = "FITCHECK_CHILD_OF";
/// How long a child may take at its end, to run the destructors of whatever the test made before the property.
pub const LONGEST_TEARDOWN: Duration = Duration::from_secs(10);

/// Whether the child is running a case. This is not a thread-local, because a case may start a nested property on
/// any thread.
static IS_IN_CASE: AtomicBool = AtomicBool::new(false);

/// What this process does with a property that it meets.
#[derive(Clone, Copy, PartialEq)]
pub enum ProcessRole {
    /// This process is not a child, and runs the property as usual.
    Parent,
    /// This process is a child for another property of the same test. The parent runs this property.
    Skip,
    /// This process is the child for this property.
    Serve,
    /// The property is nested in a case that this child is running, and so is isolated already.
    Nested,
}

/// Makes `command` start the child for this property.
pub fn appoint(command: &mut Command, id: &TestId) {
    command.args(id.harness_arguments()).env(VARIABLE, format!("{} {}", id.key(), process::id()));
}

pub fn role(id: &TestId) -> ProcessRole {
    match env::var(VARIABLE).unwrap_or_default().split_once(' ') {
        Some(_) if IS_IN_CASE.load(SeqCst) => ProcessRole::Nested,
        Some((key, parent)) if is_parent(parent) && key == id.key() => ProcessRole::Serve,
        Some((_, parent)) if is_parent(parent) => ProcessRole::Skip,
        _ => ProcessRole::Parent,
    }
}

/// Returns whether `process` is the id of this process's parent.
///
/// If a case starts another test program, that program inherits the variable too. It is not a child in this sense,
/// and must not skip its properties.
#[cfg(unix)]
fn is_parent(process: &str) -> bool {
    process.parse() == Ok(std::os::unix::process::parent_id())
}

#[cfg(not(unix))]
fn is_parent(_: &str) -> bool {
    true
}

/// Runs the cases that arrive on stdin, and answers each, until the parent closes stdin.
pub fn serve(cases: &mut CaseRunner) -> ! {
    let (sender, requests) = mpsc::channel();
    // A separate thread reads stdin, so that the child ends with its parent even during an endless case.
    thread::spawn(move || {
        for line in io::stdin().lines().map_while(Result::ok) {
            let _ = sender.send(line);
        }
        drop(sender);
        if !IS_IN_CASE.load(SeqCst) {
            thread::sleep(LONGEST_TEARDOWN);
        }
        group::kill(process::id());
        process::exit(0)
    });
    answer(&["ready"]);
    for choices in requests.iter().filter_map(|line| token::decode(&line)) {
        IS_IN_CASE.store(true, SeqCst);
        let result = cases.generate_from(&choices).and_then(|()| cases.test());
        IS_IN_CASE.store(false, SeqCst);
        report(result);
    }
    // Unwinding drops the test's fixtures, and skips the test's code after the property.
    resume_unwind(Box::new("the parent has no more cases"))
}

fn report(result: Result<(), Stop>) {
    print!("{}", panics::take_swallowed());
    let marks = labels::take_marks().unwrap_or_default();
    if let Some(score) = marks.score {
        answer(&["score", &score.to_string()]);
    }
    for CaseLabel { label, applies, required_percent } in marks.labels {
        let percent = required_percent.map(|percent| percent.to_string()).unwrap_or_default();
        answer(&["label", &label, &applies.to_string(), &percent]);
    }
    for premise in premises::take() {
        answer(&["premise", &premise.warning, &premise.has_held.to_string()]);
    }
    match result {
        Ok(()) => answer(&["passed"]),
        Err(Stop::Discard(discard)) => answer(&["discarded", &discard.to_string()]),
        Err(Stop::Fault(fault) | Stop::GeneratorFault(fault)) => match fault {
            Fault::Panic { message, place, identity } => {
                answer(&["panicked", &message, &place.unwrap_or_default(), &identity])
            }
            Fault::Error(text) => answer(&["error", &text]),
            _ => answer(&["false"]),
        },
    }
}
