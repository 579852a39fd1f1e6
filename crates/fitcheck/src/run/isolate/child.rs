//! The child's side: it goes through the test up to its property, and serves that.

use std::panic::resume_unwind;
use std::process::{self, Command};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, io, thread};

use super::group;
use super::wire::answer;
use crate::run::case::{Cases, Fault, Stop};
use crate::run::labels::{self, Mark};
use crate::run::test_id::TestId;
use crate::run::{panics, premises, token};

/// Holds the key of the property to serve, and the parent's process id.
const VARIABLE: &str = "FITCHECK_CHILD_OF";
/// For the destructors of what the test made before the property.
pub const LONGEST_TEARDOWN: Duration = Duration::from_secs(10);

/// For the whole process, because a case may run a property on any thread.
static IS_IN_CASE: AtomicBool = AtomicBool::new(false);

/// What this process does with a property that it meets.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Parent,
    /// The parent runs it.
    Skip,
    Serve,
    /// It is part of a case, which is isolated already.
    Nested,
}

pub fn appoint(command: &mut Command, id: &TestId) {
    command.args(id.harness_arguments()).env(VARIABLE, format!("{} {}", id.key(), process::id()));
}

pub fn role(id: &TestId) -> Role {
    match env::var(VARIABLE).unwrap_or_default().split_once(' ') {
        Some(_) if IS_IN_CASE.load(SeqCst) => Role::Nested,
        Some((key, parent)) if is_parent(parent) && key == id.key() => Role::Serve,
        Some((_, parent)) if is_parent(parent) => Role::Skip,
        _ => Role::Parent,
    }
}

/// A test program that a case starts inherits the variable, and must not skip its properties.
#[cfg(unix)]
fn is_parent(process: &str) -> bool {
    process.parse() == Ok(std::os::unix::process::parent_id())
}

#[cfg(not(unix))]
fn is_parent(_: &str) -> bool {
    true
}

pub fn serve(cases: &mut Cases) -> ! {
    let (sender, requests) = mpsc::channel();
    // This ends the child with its parent, even in the middle of an endless case.
    thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).for_each(move |line| drop(sender.send(line)));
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
    // This drops the test's fixtures, and runs none of its code after the property.
    resume_unwind(Box::new("the parent has no more cases"))
}

fn report(result: Result<(), Stop>) {
    print!("{}", panics::take_swallowed());
    for Mark { label, applies, required_percent } in labels::take_marks() {
        let percent = required_percent.map(|it| it.to_string()).unwrap_or_default();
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
