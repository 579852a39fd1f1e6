//! One run of a test program: what to run, and what came of it.

use fitcheck_judge::TestResult;
use fitcheck_sandbox::{Limits, Outcome, Rights};

use super::{Arming, ProbeRecord, libtest};
use crate::build::Program;
use crate::project::Replacements;

/// Which of a program's tests to run.
#[derive(Clone, Copy)]
pub enum TestFilter<'a> {
    /// The program prints the names of its tests, and runs none.
    List,
    /// The program starts, and runs no test.
    None,
    /// The tests of these names run one after another, in the order of their names.
    Named(&'a [&'a str]),
    /// All the tests run, either on several threads as under `cargo test`, or on one.
    Whole { threads: bool },
    /// The whole program on one thread, but with only these of its tests.
    Among(&'a [&'a str]),
}

#[derive(Clone)]
pub struct Run<'a> {
    pub program: &'a Program,
    pub selection: TestFilter<'a>,
    pub arming: Arming,
    pub step_limit: u64,
    /// If the run passes its limit on steps, it goes on for a moment, to show whether it was in one simple loop.
    pub samples_overrun: bool,
    pub limits: Limits,
    /// The program's threads get a much larger stack than usual.
    pub has_deep_stack: bool,
    /// The seed of the random bytes that the program gets from the system.
    pub seed: u64,
    pub rights: Rights,
    /// The run decides a verdict or checks a failure. Where the sandbox cannot see what runs share, it runs alone.
    pub is_decisive: bool,
    /// The program runs alone, in a stricter sandbox that pauses none of its system calls.
    pub is_unwatched: bool,
    /// The program gets a loopback of its own, so that it can use fixed ports while other programs run.
    pub has_own_network: bool,
    /// Named tests go on after one has failed.
    pub keeps_going: bool,
    /// The program's properties do the task that is in the worker's output folder.
    pub is_driven: bool,
    /// An edit to make in the test tree, for tests that read or compile the source.
    pub edit: Option<&'a Replacements<'a>>,
}

impl<'a> Run<'a> {
    /// A run without any mutant, and without limits.
    pub fn new(program: &'a Program, selection: TestFilter<'a>) -> Self {
        Self {
            program,
            selection,
            arming: Arming::Off,
            step_limit: u64::MAX,
            samples_overrun: false,
            has_deep_stack: false,
            seed: 0,
            limits: Limits::default(),
            rights: Rights::default(),
            is_decisive: false,
            is_unwatched: false,
            has_own_network: false,
            keeps_going: false,
            is_driven: false,
            edit: None,
        }
    }
}

pub struct RunOutput {
    pub result: TestResult,
    pub steps: u64,
    pub outcome: Outcome,
    /// The run left the test tree other than it found it. The worker has undone that.
    pub left_files: bool,
    /// The run used something that lasts as long as its process, such as a static that can change.
    pub used_state: bool,
    pub probe: ProbeRecord,
    /// More tests than cores were awake, or a build went on, at some time during the run.
    pub was_crowded: bool,
    /// Another job may have used a fixed port or a fixed temporary file during the run.
    pub overlapped_fixed_names: bool,
    /// The run passed its limit on steps in one simple loop. See [`Run::samples_overrun`].
    pub was_spinning: bool,
    /// The total number of steps after which that loop seems set to end.
    pub predicted_end: Option<u64>,
}

impl RunOutput {
    /// Whether each of the named tests passed. The list ends before the first test that was not seen to end.
    pub fn passes(&self, names: &[&str]) -> Vec<bool> {
        libtest::results(&self.outcome.stdout, names)
    }

    pub fn first_unpassed(&self) -> Option<&str> {
        libtest::unpassed(&self.outcome.stdout).next()
    }

    pub fn was_ignored(&self) -> bool {
        libtest::was_ignored(&self.outcome.stdout)
    }
}
