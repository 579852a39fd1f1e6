//! Tests cases in a child process, so that a crash or a hang is a failure like any other.
//!
//! The child is this test program again, running only this test. It reads choices, a case a line, and
//! answers each. One child serves many cases.

mod child;
mod group;
mod patience;
mod wire;
mod worker;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::case::{Fault, Stop, Subject};
use super::labels::{self, Mark};
use super::test_id::TestId;
use super::{premises, token};
use crate::Source;
use crate::choice::Discard;
use patience::Patience;
use worker::{Silence, Worker};

pub use child::{Role, role, serve};

/// The parent's side: it generates each value too, to describe it.
pub struct Isolated<'a> {
    inner: &'a mut dyn Subject,
    id: &'a TestId,
    patience: Patience,
    choices: String,
    worker: Option<Worker>,
    discards: BTreeSet<&'static str>,
    /// What the latest failing case printed. Once one has failed, nothing is passed on as it comes.
    held_output: Option<String>,
}

impl Drop for Isolated<'_> {
    fn drop(&mut self) {
        // A replayed or a flaky case has no final run to show this.
        print!("{}", self.take_output());
        self.worker.take().into_iter().for_each(Worker::dismiss);
    }
}

impl<'a> Isolated<'a> {
    pub fn start(inner: &'a mut dyn Subject, id: &'a TestId, limit: Duration) -> Result<Self, String> {
        let worker =
            Some(Worker::start(id).map_err(|error| format!("cannot be isolated in a child process: {error}"))?);
        let (choices, discards, held_output) = Default::default();
        Ok(Self { inner, id, patience: Patience::new(limit), choices, worker, discards, held_output })
    }

    fn ask(&mut self, worker: &mut Worker) -> Result<Result<(), Stop>, Silence> {
        let (limit, started) = (self.patience.limit(), Instant::now());
        worker.send(&self.choices);
        loop {
            let answer = worker.next_answer(started + limit);
            match answer {
                Err(Silence::TimedOut) => self.patience.note_hang(),
                _ => self.patience.note_end(started.elapsed()),
            }
            if let Some(result) = self.read(&answer?) {
                return Ok(result);
            }
        }
    }

    /// `None` if the case has more to say.
    fn read(&mut self, answer: &[String]) -> Option<Result<(), Stop>> {
        let fault = match answer.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["label", label, applies, percent] => {
                let (label, required_percent) = (label.to_owned(), percent.parse().ok());
                labels::mark(Mark { label, applies: applies == "true", required_percent });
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

    fn explain(&self, silence: Silence, output: &str) -> Fault {
        match silence {
            Silence::TimedOut => Fault::Hang(self.patience.full),
            _ if output.contains("has overflowed its stack") => Fault::Crash("a stack overflow".to_owned()),
            Silence::Ended(status) => Fault::Crash(status.to_string()),
        }
    }

    /// There is one for each place in the source that discards.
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
        let (answer, output) = (self.ask(&mut worker), worker.take_output());
        self.worker = answer.is_ok().then_some(worker);
        let result = answer.unwrap_or_else(|silence| Err(Stop::Fault(self.explain(silence, &output))));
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
        self.patience.restore();
    }

    fn take_output(&mut self) -> String {
        self.held_output.take().unwrap_or_default()
    }
}
