//! Gives the properties of one test a task, and collects their answers.

use std::time::Duration;

use anyhow::Result;
use fitcheck::__private::protocol::{self, Answer, Request, Unfinished};
use fitcheck_judge::TestResult;
use fitcheck_sandbox::{Limits, Precedent, Rights, usable_memory};

use crate::build::{Program, ProgramKind};
use crate::measure::harness::{Arming, Run, RunOutput, TestFilter, Worker, listed_tests};
use crate::measure::trace::advice_on_refusals;

const MOST_WRITTEN_BYTES: u64 = 4 << 30;

/// A test, which may have any number of properties.
#[derive(Clone)]
pub struct DrivenTest<'a> {
    pub program: &'a Program,
    pub name: String,
}

pub struct Reply {
    /// One answer for each property that has come to its end.
    pub answers: Vec<Answer>,
    pub unfinished: Option<Unfinished>,
    pub output: RunOutput,
}

/// Returns whether a program has a version of the library that can be driven.
pub fn has_properties(program: &Program) -> bool {
    program.holds(protocol::VARIABLE)
}

/// Returns the tests that the user's arguments select, from those programs that have the usual harness.
pub fn tests_of<'a>(
    worker: &mut Worker,
    programs: impl IntoIterator<Item = &'a Program>,
) -> Result<Vec<DrivenTest<'a>>> {
    let mut tests = Vec::new();
    for program in programs.into_iter().filter(|program| program.kind == ProgramKind::Libtest) {
        let listing = worker.run(&Run::new(program, TestFilter::List))?.outcome.stdout;
        tests.extend(listed_tests(&listing).into_iter().map(|name| DrivenTest { program, name }));
    }
    Ok(tests)
}

impl DrivenTest<'_> {
    /// Sends the request and runs the test. It may take `time`, both of computing and of waiting.
    pub fn drive(&self, worker: &mut Worker, request: &Request, arming: Arming, time: Duration) -> Result<Reply> {
        request.send(&worker.output_folder())?;
        self.run(worker, arming, time)
    }

    /// Runs the test on the request that is already in the worker's folder.
    pub fn run(&self, worker: &mut Worker, arming: Arming, time: Duration) -> Result<Reply> {
        let limits = Limits {
            cpu: time,
            idle: time,
            memory_bytes: usable_memory() / 4,
            written_bytes: MOST_WRITTEN_BYTES,
            ..Limits::default()
        };
        // New inputs can lead the code anywhere, so it gets no more rights than a mutant.
        let rights = Rights { precedent: Some(Precedent::default()), ..Rights::default() };
        let names = [self.name.as_str()];
        let output = worker.run(&Run {
            arming,
            limits,
            rights,
            is_driven: true,
            ..Run::new(self.program, TestFilter::Named(&names))
        })?;
        let folder = worker.output_folder();
        Ok(Reply { answers: Answer::receive_all(&folder)?, unfinished: Unfinished::receive(&folder)?, output })
    }
}

impl Reply {
    pub fn has_passed(&self) -> bool {
        self.output.result == TestResult::Passed && self.unfinished.is_none()
    }

    /// Says what the sandbox refused, and which flags would allow it. The text is empty if nothing was refused.
    pub fn refusals(&self) -> String {
        advice_on_refusals(&self.output.outcome.effects)
    }
}
