//! Runs tests against one version of the code, with limits that follow from what the tests usually need.

use fitcheck_sandbox::{Limits, Resource};

use super::{Trial, unexpected};
use crate::limits::UsualWork;
use crate::{
    Allowance, Basis, Code, Observation, Overrun, PassedLimit, Policy, Request, Response, RunKind, SuiteFacts,
    TestIndex, TestResult, TestRun,
};

#[derive(Clone, Copy)]
pub(super) struct Runner<'a> {
    pub trial: &'a Trial,
    pub suite: &'a SuiteFacts,
    pub policy: Policy,
    pub code: Code,
    pub allowance: Allowance,
    /// See [`TestRun::shows_edit`].
    pub shows_edit: bool,
}

#[derive(Clone)]
pub(super) struct FinishedRun {
    pub seen: Observation,
    pub passed_limit: Option<PassedLimit>,
    pub basis: Basis,
}

impl FinishedRun {
    pub fn passed(&self) -> bool {
        self.seen.result == TestResult::Passed
    }

    pub fn failed(&self) -> bool {
        self.seen.result == TestResult::Failed
    }

    pub fn ran_out_of(&self, resource: Resource) -> bool {
        self.seen.result == TestResult::Exceeded(resource)
    }
}

impl Trial {
    pub(super) fn runner(&self, code: Code) -> Runner<'_> {
        let shared = &*self.shared;
        Runner {
            trial: self,
            suite: &shared.suite,
            policy: shared.policy,
            code,
            allowance: shared.allowance.get(),
            shows_edit: false,
        }
    }
}

impl Runner<'_> {
    pub fn is_woven(self) -> bool {
        self.code != Code::OwnBuild
    }

    pub fn without_mutant(self) -> Self {
        self.trial.runner(Code::Original)
    }

    pub fn usual_work(self, tests: &[TestIndex]) -> UsualWork {
        UsualWork::of(tests.iter().map(|&test| &self.suite[test]))
    }

    /// Runs tests of one program in one process. A run that is only slow, and not hung, gets a second chance.
    pub async fn run(self, tests: &[TestIndex], kind: RunKind) -> FinishedRun {
        let run = self.plan(tests, kind);
        let mut finished = self.run_within_memory(&run).await;
        if let Some(longer_run) = self.second_chance(&run, &finished) {
            let second = self.run_within_memory(&longer_run).await;
            if second.passed() || second.failed() {
                self.trial.cpu_of_second_chances.update(|cpu| cpu + second.seen.usage.cpu);
                finished = second;
            }
        }
        self.trial.shared.reliability.borrow_mut().add_run(&run, &finished.seen);
        finished
    }

    pub fn plan(self, tests: &[TestIndex], kind: RunKind) -> TestRun {
        let usual = self.usual_work(tests);
        // Woven frames are larger than plain ones. So a pass on the usual stack shows that the plain edit would pass,
        // but only a failure on a deep stack shows that the plain edit would fail.
        let needs_deep_stack = kind == RunKind::Final || tests.iter().any(|&test| self.suite[test].needs_deep_stack);
        TestRun {
            mutant: self.trial.mutant.clone(),
            code: self.code,
            tests: tests.to_vec(),
            kind,
            step_limit: self.allowance.step_limit(&usual, kind),
            limits: self.allowance.limits(&usual, kind),
            is_alone: tests.iter().any(|&test| self.suite[test].uses_shared && !self.suite[test].shares_only_names),
            has_deep_stack: self.is_woven() && needs_deep_stack,
            shows_edit: self.shows_edit,
            keeps_going: self.policy.runs_every_test(),
        }
    }

    /// Workers share the memory. A deciding run that needs more than its share is repeated alone, so that the verdict
    /// does not depend on the number of workers.
    async fn run_within_memory(self, run: &TestRun) -> FinishedRun {
        let share = self.allowance.memory_share();
        if run.is_alone || run.limits.memory_bytes <= share {
            return self.run_once(run.clone()).await;
        }
        let limits = Limits { memory_bytes: share, ..run.limits };
        let finished = self.run_once(TestRun { limits, ..run.clone() }).await;
        if run.kind == RunKind::Final && finished.ran_out_of(Resource::Memory) {
            return self.run_once(TestRun { is_alone: true, ..run.clone() }).await;
        }
        finished
    }

    async fn run_once(self, run: TestRun) -> FinishedRun {
        match self.trial.mailbox.ask(Request::Run(run.clone())).await {
            Response::Ran(seen) => {
                self.add_leftovers(&run.tests, &seen);
                self.record(&run, seen)
            }
            other => unexpected(&other),
        }
    }

    /// Adds a run to the trial's evidence.
    pub fn record(self, run: &TestRun, seen: Observation) -> FinishedRun {
        self.trial.evidence.borrow_mut().add_run(run.code, &run.tests, seen.result);
        let passed_limit = match seen.result {
            TestResult::Exceeded(resource) => self.usual_work(&run.tests).passed_limit(run, resource),
            _ => None,
        };
        FinishedRun { seen, passed_limit, basis: self.trial.mailbox.last_basis() }
    }

    /// Plans a longer run for tests that ran out of steps but may still end. A mutant that spins in one simple loop
    /// gets no second chance once it has outlasted the tests' usual time, which keeps most hangs cheap.
    fn second_chance(self, run: &TestRun, first: &FinishedRun) -> Option<TestRun> {
        if run.kind == RunKind::Screening || !first.ran_out_of(Resource::Steps) {
            return None;
        }
        let usual = self.usual_work(&run.tests);
        let may_be_polling = first.seen.usage.cpu < usual.polling_time();
        let (step_limit, cpu) = match first.seen.overrun {
            Overrun::MayEnd => (u64::MAX, self.allowance.second_chance(&usual)),
            Overrun::EndsWithin(steps) if steps > run.step_limit => {
                (if may_be_polling { u64::MAX } else { steps }, self.allowance.second_chance(&usual))
            }
            Overrun::EndsWithin(_) | Overrun::Endless => (u64::MAX, usual.polling_time()),
        };
        if first.seen.usage.cpu >= cpu {
            return None;
        }
        Some(TestRun { step_limit, limits: Limits { cpu, ..run.limits }, ..run.clone() })
    }
}
