//! The work that the judge asks for, and the answers that it expects.

use std::time::Duration;

use fitcheck_sandbox::{Limits, Resource, ResourceUse};
use serde::{Deserialize, Serialize};

use crate::{MutantKey, RunKind, TestIndex};

/// One piece of work for one worker.
#[derive(Clone, Debug)]
pub enum Request {
    /// Run tests in one process. The answer is [`Response::Ran`].
    Run(TestRun),
    /// Run whole programs one after another, and clean nothing up in between. Stop at the first program that does not
    /// pass. The answer is [`Response::RanInSequence`].
    RunInSequence(Vec<TestRun>),
    /// Wait, so that a test which has failed without any mutant can recover. The answer is [`Response::Done`].
    Wait(Duration),
    /// Does some test write to the test tree, on a system that does not show writes? If so, the worker gives each later
    /// run the tree to itself. The answer is [`Response::Answer`].
    FindUnseenWrites,
    /// Find out what a switched mutant would do to the build. For that, evaluate the constants that have become functions,
    /// within these limits, and repeat the build's steps that run the mutant. The answer is [`Response::Forecast`].
    ForecastBuild(MutantKey, Limits),
    /// Build the test programs, except the doctests, with this one edit. The answer is [`Response::Built`].
    ///
    /// The later requests for this mutant go to the same worker, and use this build.
    Build(MutantKey, BuildKind),
    /// As [`Self::Build`], but build only the program with this number.
    BuildProgram(MutantKey, BuildKind, usize),
    /// Build the doctests of the last build too. The answer is [`Response::Built`].
    BuildDoctests,
    /// Run the tests that only the last build has, which a mutated macro may have generated. The answer is
    /// [`Response::NewTestFailure`].
    RunNewTests(Limits),
    /// Undo what a mutant wrote to the test tree during its build. The answer is [`Response::Done`].
    RestoreTree,
    /// Make the edit, and run the user's own `cargo test`. The answer is [`Response::CargoTest`].
    CargoTest(MutantKey),
    /// Stop the run with an error unless `cargo test` passes without any edit. The answer is [`Response::Done`].
    CheckCargoTest,
}

#[derive(Clone, Debug)]
pub enum Response {
    Ran(Observation),
    /// The position of the first program that did not pass, and what was seen of it.
    RanInSequence(Option<(usize, Observation)>),
    Answer(bool),
    Forecast(BuildForecast),
    Built(BuildResult),
    /// The name and the output of the first new test that did not pass.
    NewTestFailure(Option<(String, String)>),
    CargoTest(CargoTestResult),
    Done,
}

/// Which version of the code the tests run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Code {
    /// The woven programs, with every switch off.
    Original,
    /// The woven programs, with the mutant switched on.
    Switched,
    /// The woven programs, switched to a copy that is laid out like the mutant's but has no edit.
    UneditedCopy,
    /// The programs of the mutant's own build.
    OwnBuild,
}

#[derive(Clone, Debug)]
pub struct TestRun {
    /// The mutant that is being judged. It is absent only when the code is [`Code::Original`].
    pub mutant: Option<MutantKey>,
    pub code: Code,
    /// The tests, in the order in which they run. All belong to one program.
    pub tests: Vec<TestIndex>,
    pub kind: RunKind,
    pub step_limit: u64,
    pub limits: Limits,
    /// No other run may go on at the same time.
    pub is_alone: bool,
    /// The tests' threads get a much larger stack than usual, since woven functions have larger frames.
    pub has_deep_stack: bool,
    /// The mutant's file in the test tree holds the edit, for tests that read or compile the source.
    pub shows_edit: bool,
    /// The remaining tests still run after one has failed.
    pub keeps_going: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TestResult {
    #[default]
    Passed,
    Failed,
    Exceeded(Resource),
}

/// What was seen of one run.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub result: TestResult,
    pub steps: u64,
    pub usage: ResourceUse,
    /// For `#[test]` functions, whether each passed. The list ends before the first test that was not seen to end.
    pub passes: Vec<bool>,
    /// For a whole program, the name of the first test in it that did not pass.
    pub first_unpassed: Option<String>,
    /// What the tests printed, if they did not pass.
    pub output: String,
    /// What the tests were doing, if they passed the limit on steps.
    pub overrun: Overrun,
    /// The tests came to the mutant's switch.
    pub reached_switch: bool,
    /// Whether the switched expression had other values than without the mutant, if that is known.
    pub changed_value: Option<bool>,
    /// The tests left the test tree other than they found it. The worker has undone that.
    pub left_files: bool,
    /// How many temporary files the tests left behind.
    pub left_temporaries: usize,
    /// The tests used something that lasts as long as their process, such as a static that can change.
    pub used_state: bool,
    /// The tests wrote to a file that a later test could read.
    pub wrote_shared: bool,
    /// The tests used a shared file, a fixed port or a server.
    pub used_shared: bool,
}

/// What a run was doing when it passed its limit on steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overrun {
    /// The run was doing work that usually ends, such as a `for` loop.
    #[default]
    MayEnd,
    /// The run was in one simple loop, which seems set to end within this many steps in all.
    EndsWithin(u64),
    /// The run was in one simple loop with no end in sight.
    Endless,
}

/// What a build with the plain edit would give, as far as that shows without making the build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BuildForecast {
    /// The build would give programs that behave as the woven ones do with the mutant switched on.
    Unchanged,
    /// The edit would not compile, with the reason.
    Invalid(String),
    /// The mutated proc macro would compile, but code that uses it would not. With the compiler's message.
    TestsDoNotBuild(String),
    /// Only a real build can tell.
    InDoubt {
        /// The text completes "The mutant had its own build, because …".
        reason: String,
        /// A test program that the mutant is known to change. There is one only if the edit is known to be valid.
        changed_program: Option<usize>,
    },
}

/// The kinds of own build. Each kind needs other settings, so the builds of one kind are made together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BuildKind {
    /// The build is optimised as far as the traced programs were.
    AsTraced,
    /// The build follows the user's profile exactly, to settle a doubt that the switched runs left.
    Unoptimised,
    /// The build runs in the sandbox, because it runs the mutant. It follows the user's profile exactly.
    Confined,
}

#[derive(Clone, Debug)]
pub enum BuildResult {
    /// The numbers of the programs that were built.
    Programs(Vec<usize>),
    /// The edit does not compile, with the compiler's message.
    Invalid(String),
    /// The mutated proc macro compiles, but a test that uses it does not. With the compiler's message.
    TestsDoNotBuild(String),
    /// A doctest no longer compiles, or a `compile_fail` doctest now does. Only doctests that run are in the suite.
    BrokenDoctest { test: Option<TestIndex>, name: String, output: String },
    /// No mutant can have a build of this kind, with the reason.
    Unavailable(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CargoTestResult {
    Passes,
    /// With what the tests printed.
    Fails(String),
    Exceeds(Resource),
    /// With the compiler's message.
    DoesNotBuild(String),
    /// `cargo test` does not work in the sandbox, even without any edit.
    Unavailable,
}

impl Request {
    /// The runs of the suite's tests that the request asks for.
    pub fn runs(&self) -> &[TestRun] {
        match self {
            Self::Run(run) => std::slice::from_ref(run),
            Self::RunInSequence(runs) => runs,
            _ => &[],
        }
    }

    /// Whether the request makes or uses a build for one mutant.
    pub fn is_for_own_build(&self) -> bool {
        match self {
            Self::Run(run) => run.code == Code::OwnBuild,
            Self::RunInSequence(runs) => runs.iter().any(|run| run.code == Code::OwnBuild),
            Self::Build(..) | Self::BuildProgram(..) | Self::BuildDoctests => true,
            Self::RunNewTests(_) | Self::RestoreTree => true,
            Self::CargoTest(_) | Self::CheckCargoTest => true,
            Self::Wait(_) | Self::FindUnseenWrites | Self::ForecastBuild(..) => false,
        }
    }
}

impl Response {
    /// The text that came from a test or from the compiler, and so may show a secret.
    pub fn foreign_text(&mut self) -> Option<&mut String> {
        match self {
            Self::Ran(observation) | Self::RanInSequence(Some((_, observation))) => Some(&mut observation.output),
            Self::Built(
                BuildResult::Invalid(text)
                | BuildResult::TestsDoNotBuild(text)
                | BuildResult::BrokenDoctest { output: text, .. }
                | BuildResult::Unavailable(text),
            )
            | Self::Forecast(BuildForecast::Invalid(text) | BuildForecast::TestsDoNotBuild(text))
            | Self::NewTestFailure(Some((_, text)))
            | Self::CargoTest(CargoTestResult::Fails(text) | CargoTestResult::DoesNotBuild(text)) => Some(text),
            Self::RanInSequence(None)
            | Self::Answer(_)
            | Self::Forecast(BuildForecast::Unchanged | BuildForecast::InDoubt { .. })
            | Self::Built(BuildResult::Programs(_))
            | Self::NewTestFailure(None)
            | Self::CargoTest(CargoTestResult::Passes | CargoTestResult::Exceeds(_) | CargoTestResult::Unavailable)
            | Self::Done => None,
        }
    }
}
