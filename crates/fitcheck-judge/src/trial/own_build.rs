//! The trial of a mutant in a build of its own, which holds just that edit.

use super::runner::Runner;
use super::{Detection, Trial, TrialResult, unexpected};
use crate::limits::UsualWork;
use crate::order::History;
use crate::{
    Assignment, Basis, BuildKind, BuildResult, Code, InputId, Judgement, Killer, Method, Request, Response, RunKind,
    RunRecord, Switch, TestIndex, TestKind, TestList, Verdict,
};

/// Why a mutant gets a build of its own, and what is left to find out there.
#[derive(Clone)]
pub(crate) struct OwnBuild {
    pub reason: String,
    doubt: Option<Doubt>,
    /// The program that is likeliest to detect the mutant. It is built and run before the others are built.
    first_program: Option<usize>,
}

/// What a mutant's switched trial found before it ended in doubt.
#[derive(Clone)]
struct Doubt {
    /// Only these tests must run again.
    tests: Vec<TestIndex>,
    reached_by: TestList,
    is_covered: bool,
    earlier: SwitchedRuns,
}

/// The runs of a mutant's switched trial.
#[derive(Clone)]
pub(super) struct SwitchedRuns {
    pub records: Vec<RunRecord>,
    /// The plain edit runs the same code, so this is also what the verdict of the own build rests on.
    pub basis: Basis,
}

impl OwnBuild {
    /// For a mutant that cannot be switched on. It cannot be traced either, so every test must run.
    pub fn against_all_tests(reason: &str) -> Self {
        Self { reason: reason.to_owned(), doubt: None, first_program: None }
    }

    pub(super) fn to_settle_doubt(reason: &str, tests: Vec<TestIndex>, switch: &Switch, earlier: SwitchedRuns) -> Self {
        let reached_by = switch.tests_seen_at_edit.clone();
        let is_covered = !reached_by.is_empty() || switch.is_run_by_build;
        let doubt = Doubt { tests, reached_by, is_covered, earlier };
        Self { reason: reason.to_owned(), doubt: Some(doubt), first_program: None }
    }

    /// Only an edit that is known to be valid may start with one program, since any other program might not compile.
    pub(super) fn starting_with(self, first_program: Option<usize>) -> Self {
        Self { first_program, ..self }
    }

    pub fn kind(&self, mutant: &Assignment) -> BuildKind {
        if mutant.runs_at_build_time {
            BuildKind::Confined
        } else if self.doubt.is_some() {
            BuildKind::Unoptimised
        } else {
            BuildKind::AsTraced
        }
    }
}

impl Trial {
    pub async fn judge_with_own_build(
        &self,
        mutant: &Assignment,
        own_build: &OwnBuild,
        likely_detector: Option<TestIndex>,
    ) -> TrialResult<Judgement> {
        let doubt = own_build.doubt.as_ref();
        let mut otherwise = Verdict::Survived;
        if let Some(doubt) = doubt {
            self.evidence.borrow_mut().runs.clone_from(&doubt.earlier.records);
            if !doubt.is_covered {
                otherwise = Verdict::Uncovered;
            }
        }
        let mut detections = self.try_first_program(mutant, own_build, likely_detector).await?;
        if detections.is_empty() {
            match self.build(Request::Build(mutant.key.clone(), own_build.kind(mutant))).await {
                BuildResult::Unavailable(reason) => return Ok(Judgement::without_runs(Verdict::Skipped(reason))),
                BuildResult::Invalid(message) => otherwise = Verdict::Invalid(message),
                BuildResult::TestsDoNotBuild(message) => otherwise = Verdict::Killed(Killer::TestsDoNotBuild(message)),
                BuildResult::Programs(programs) => {
                    detections = self.run_own_build(mutant, doubt, &programs, likely_detector).await?
                }
                other @ BuildResult::BrokenDoctest { .. } => unexpected(&Response::Built(other)),
            }
        }
        if mutant.runs_at_build_time {
            self.mailbox.ask(Request::RestoreTree).await;
        }
        let mut judgement = self.conclude(Method::OwnBuild(own_build.reason.clone()), detections, otherwise);
        if let Some(doubt) = doubt {
            judgement.reached_by = doubt.reached_by.to_vec();
            judgement.basis.add(&doubt.earlier.basis);
        } else {
            // An own build has no probe that would show which code its tests run.
            judgement.basis.inputs.insert(InputId::WHOLE_SOURCE);
        }
        Ok(judgement)
    }

    /// Builds and runs the likeliest program by itself, if there are others whose build that may save.
    async fn try_first_program(
        &self,
        mutant: &Assignment,
        own_build: &OwnBuild,
        likely_detector: Option<TestIndex>,
    ) -> TrialResult<Vec<Detection>> {
        let (runner, tests) = self.runner_and_tests(mutant, own_build.doubt.as_ref());
        let has_others = |program: &usize| {
            runner.suite.tests.iter().any(|test| test.program != *program && test.kind != TestKind::Doctest)
        };
        if let Some(program) = own_build.first_program.filter(has_others)
            && !runner.policy.runs_every_test()
            && let BuildResult::Programs(built) =
                self.build(Request::BuildProgram(mutant.key.clone(), own_build.kind(mutant), program)).await
        {
            return runner.screen_programs(&built, &tests, likely_detector).await;
        }
        Ok(Vec::new())
    }

    /// How the tests run in a mutant's own build, and which of them must run.
    fn runner_and_tests(&self, mutant: &Assignment, doubt: Option<&Doubt>) -> (Runner<'_>, Vec<TestIndex>) {
        let mut runner = Runner { shows_edit: !mutant.readers.is_empty(), ..self.runner(Code::OwnBuild) };
        if (doubt.is_some() || mutant.runs_at_build_time) && runner.suite.was_traced_optimised {
            runner.allowance = runner.allowance.unoptimised();
        }
        (runner, doubt.map_or_else(|| runner.suite.all_tests().collect(), |doubt| doubt.tests.clone()))
    }

    /// Runs the `programs` that were just built. Doctests cost much to build, so they come last, and only if needed.
    async fn run_own_build(
        &self,
        mutant: &Assignment,
        doubt: Option<&Doubt>,
        programs: &[usize],
        likely_detector: Option<TestIndex>,
    ) -> TrialResult<Vec<Detection>> {
        let (runner, tests) = self.runner_and_tests(mutant, doubt);
        let mut detections = runner.screen_programs(programs, &tests, likely_detector).await?;
        if detections.is_empty() && mutant.runs_at_build_time {
            detections.extend(self.run_new_tests().await);
        }

        // Without a doubt to narrow the tests, even a doctest that is only compiled can detect the mutant.
        let needs_doctests = doubt.is_none() || tests.iter().any(|&test| runner.suite[test].kind == TestKind::Doctest);
        if needs_doctests && runner.policy.wants_more(detections.len()) {
            match self.build(Request::BuildDoctests).await {
                BuildResult::Programs(doctests) => {
                    detections.extend(runner.screen_programs(&doctests, &tests, likely_detector).await?)
                }
                BuildResult::BrokenDoctest { test, name, output } => {
                    detections.push(Detection::kill(test.map_or(Killer::OtherTest(name), Killer::Test), output));
                }
                other => unexpected(&Response::Built(other)),
            }
        }
        Ok(detections)
    }

    async fn build(&self, request: Request) -> BuildResult {
        match self.mailbox.ask(request).await {
            Response::Built(result) => result,
            other => unexpected(&other),
        }
    }

    /// A mutated macro may generate tests that the suite does not have. Each gets the limits of the whole suite.
    async fn run_new_tests(&self) -> Option<Detection> {
        let limits = self.shared.allowance.get().limits(&UsualWork::of(&self.shared.suite.tests), RunKind::Final);
        match self.mailbox.ask(Request::RunNewTests(limits)).await {
            Response::NewTestFailure(failure) => {
                failure.map(|(name, output)| Detection::kill(Killer::OtherTest(name), output))
            }
            other => unexpected(&other),
        }
    }
}

impl Runner<'_> {
    /// Runs those of the `tests` that belong to the `programs`.
    async fn screen_programs(
        self,
        programs: &[usize],
        tests: &[TestIndex],
        likely_detector: Option<TestIndex>,
    ) -> TrialResult<Vec<Detection>> {
        let is_built = |test: &TestIndex| programs.contains(&self.suite[*test].program);
        let built_tests: Vec<TestIndex> = tests.iter().copied().filter(is_built).collect();
        Ok(self.screen_thoroughly(&built_tests, &History::default(), likely_detector).await?.detections)
    }
}
