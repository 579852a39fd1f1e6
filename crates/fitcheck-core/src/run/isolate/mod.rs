//! Tests cases in a child process, so that a crash or a hang is a failure like any other.
//!
//! The child is this same test program, started to run only this test. The parent sends the choices of each case as
//! one line, and the child answers with the result. One child serves many cases.

mod child;
mod group;
mod time_limit;
mod wire;
mod worker;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::case::{Fault, Stop, Subject};
use super::labels::{self, CaseLabel};
use super::test_id::TestId;
use super::{premises, token};
use crate::Source;
use crate::choice::Discard;
use time_limit::TimeLimit;
use worker::{NoAnswer, Worker};

pub use child::{ProcessRole, role, serve};

/// The parent's side of isolation: a [`Subject`] whose property runs in a child.
///
/// The parent generates each value too, so that it can describe the value even if the child crashes.
pub struct Isolated<'a> {
    inner: &'a mut dyn Subject,
    id: &'a TestId,
    time_limit: TimeLimit,
    /// The latest case's choices, as text.
    choices: String,
    /// The child. It is `None` after a crash or a hang, until the next case starts another.
    worker: Option<Worker>,
    discards: BTreeSet<&'static str>,
    /// What the latest failing case printed. Until a case fails, output is passed on as it comes. After that, it is
    /// held back.
    held_output: Option<String>,
}

/// The child's result for a case that it finished.
type CaseResult = Result<(), Stop>;

impl Drop for Isolated<'_> {
    fn drop(&mut self) {
        // A replayed or flaky case has no final run, so its output has not been shown yet.
        print!("{}", self.take_output());
        if let Some(worker) = self.worker.take() {
            worker.dismiss();
        }
    }
}

impl<'a> Isolated<'a> {
    pub fn start(inner: &'a mut dyn Subject, id: &'a TestId, limit: Duration) -> Result<Self, String> {
        let worker =
            Some(Worker::start(id).map_err(|error| format!("cannot be isolated in a child process: {error}"))?);
        Ok(Self {
            inner,
            id,
            time_limit: TimeLimit::new(limit),
            choices: String::new(),
            worker,
            discards: BTreeSet::new(),
            held_output: None,
        })
    }

    /// Sends the latest case to the child, and waits for its result.
    fn ask(&mut self, worker: &mut Worker) -> Result<CaseResult, NoAnswer> {
        let limit = self.time_limit.current();
        let started = Instant::now();
        worker.send(&self.choices);
        loop {
            let answer = worker.next_answer(started + limit);
            match answer {
                Err(NoAnswer::TimedOut) => self.time_limit.note_hang(),
                _ => self.time_limit.note_end(started.elapsed()),
            }
            if let Some(result) = self.read(&answer?) {
                return Ok(result);
            }
        }
    }

    /// Handles one answer from the child. Returns `None` for a label, a score or a premise, after which the case's result is
    /// still to come.
    fn read(&mut self, answer: &[String]) -> Option<CaseResult> {
        let fault = match answer.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["label", label, applies, percent] => {
                labels::mark(CaseLabel {
                    label: label.to_owned(),
                    applies: applies == "true",
                    required_percent: percent.parse().ok(),
                });
                return None;
            }
            ["score", score] => {
                labels::target(score.parse().unwrap_or(f64::NAN));
                return None;
            }
            ["premise", warning, has_held] => {
                premises::merge(warning, has_held == "true");
                return None;
            }
            ["passed"] => return Some(Ok(())),
            ["discarded", cause] => return Some(Err(Stop::Discard(Discard::InChild(self.interned(cause))))),
            ["panicked", message, place, identity] => {
                let place = Some(place.to_owned()).filter(|place| !place.is_empty());
                Fault::Panic { message: message.to_owned(), place, identity: identity.to_owned() }
            }
            ["error", text] => Fault::Error(text.to_owned()),
            _ => Fault::False,
        };
        Some(Err(Stop::Fault(fault)))
    }

    fn explain(&self, no_answer: NoAnswer, output: &str) -> Fault {
        match no_answer {
            NoAnswer::TimedOut => Fault::Hang(self.time_limit.full),
            _ if output.contains("has overflowed its stack") => Fault::Crash("a stack overflow".to_owned()),
            NoAnswer::Ended(status) => Fault::Crash(status.to_string()),
        }
    }

    /// Returns a `'static` copy of a discard's cause. Each distinct cause is leaked once, and there is only one for
    /// each place in the source that discards.
    fn interned(&mut self, cause: &str) -> &'static str {
        let known = self.discards.get(cause).copied().unwrap_or_else(|| cause.to_owned().leak());
        self.discards.insert(known);
        known
    }
}

impl Subject for Isolated<'_> {
    fn generate(&mut self, source: &mut Source) {
        self.inner.generate(source);
        self.choices = token::encode(source.choices());
    }

    fn describe(&self) -> String {
        self.inner.describe()
    }

    fn test(&mut self) -> Result<(), Fault> {
        let worker = self.worker.take().map_or_else(|| Worker::start(self.id), Ok);
        let mut worker = worker.unwrap_or_else(|error| panic!("could not start a child process: {error}"));
        let answer = self.ask(&mut worker);
        let output = worker.take_output();
        if answer.is_ok() {
            self.worker = Some(worker);
        } else {
            // This ends a child that hangs.
            drop(worker);
        }
        let result = answer.unwrap_or_else(|no_answer| Err(Stop::Fault(self.explain(no_answer, &output))));
        if matches!(result, Err(Stop::Fault(_))) {
            self.held_output = Some(output);
        } else if self.held_output.is_none() {
            print!("{output}");
        }
        match result {
            Ok(()) => Ok(()),
            Err(Stop::Discard(discard)) => discard.raise(),
            Err(Stop::Fault(fault) | Stop::GeneratorFault(fault)) => Err(fault),
        }
    }

    fn allow_full_time(&mut self) {
        self.time_limit.restore();
    }

    fn take_output(&mut self) -> String {
        self.held_output.take().unwrap_or_default()
    }
}
