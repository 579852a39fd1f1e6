//! The record of how a verdict came about, which `cargo fitcheck why` shows.

use fitcheck_sandbox::Resource;
use serde::{Deserialize, Serialize};

use crate::{Code, TestIndex, TestResult};

/// A record names this many of its tests. A survivor may meet thousands.
const NAMED_TESTS: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub method: Method,
    /// The runs of tests, in order.
    pub runs: Vec<RunRecord>,
    /// What the test that detected the mutant printed.
    pub output: String,
    /// For a timeout, the limit that the test passed.
    pub limit: Option<PassedLimit>,
}

/// How the mutant got into the tests that gave its verdict.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// No test ran: the build gave the verdict, or the mutant was skipped.
    #[default]
    NotRun,
    /// The text completes "The mutant was switched on at run time, by …".
    Switched(String),
    /// The text completes "The mutant had its own build, because …".
    OwnBuild(String),
}

/// One run, or several similar runs in a row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunRecord {
    pub code: Code,
    pub result: TestResult,
    /// The first few of the tests.
    pub first_tests: Vec<TestIndex>,
    /// How many more tests ran.
    pub further_tests: usize,
    pub processes: usize,
}

/// The amounts are in steps, in milliseconds or in bytes, as suits the resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PassedLimit {
    pub resource: Resource,
    pub limit: u64,
    /// What the test used without any mutant.
    pub unmutated: u64,
}

impl Evidence {
    /// Adds a run. A repeat of the last run joins its record, and so does a pass that follows a pass.
    pub(crate) fn add_run(&mut self, code: Code, tests: &[TestIndex], result: TestResult) {
        if let Some(last) = self.runs.last_mut()
            && (last.code, last.result) == (code, result)
        {
            let is_repeat = last.first_tests == tests;
            if is_repeat || result == TestResult::Passed {
                last.processes += 1;
                last.add_tests(tests);
                return;
            }
        }
        let mut record = RunRecord { code, result, first_tests: Vec::new(), further_tests: 0, processes: 1 };
        record.add_tests(tests);
        self.runs.push(record);
    }
}

impl RunRecord {
    fn add_tests(&mut self, tests: &[TestIndex]) {
        for test in tests {
            if self.first_tests.contains(test) {
                continue;
            }
            if self.first_tests.len() < NAMED_TESTS {
                self.first_tests.push(*test);
            } else {
                self.further_tests += 1;
            }
        }
    }
}
