//! A trial takes one mutant to a verdict.
//!
//! A trial starts in `switched`, `own_build` or `cargo_test`. The first two go through these steps:
//!
//! 1. `screen` runs the mutant's tests, several to a process. A failure there is only a suspicion.
//! 2. `confirm` makes sure that a failure is the mutant's doing.
//! 3. `leftovers` looks for a test that fails only because of what an earlier test left behind.
//!
//! Each run goes through `runner`, which sets its limits and keeps the evidence.

mod cargo_test;
mod confirm;
mod leftovers;
mod own_build;
mod runner;
mod screen;
mod switched;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use crate::reliability::Reliability;
use crate::task::Mailbox;
use crate::{
    Allowance, Basis, Evidence, InputId, Judgement, Killer, Method, MutantKey, PassedLimit, Policy, Request, Response,
    SuiteFacts, TestIndex, TestResult, Verdict,
};
use leftovers::Leftovers;
pub(crate) use own_build::OwnBuild;
use runner::FinishedRun;
pub(crate) use switched::SwitchedResult;

/// What all the trials of a run share.
pub(crate) struct Shared {
    pub suite: SuiteFacts,
    pub policy: Policy,
    pub allowance: Cell<Allowance>,
    /// All trials run on one thread, and no trial keeps this borrowed while it waits for a response.
    pub reliability: RefCell<Reliability>,
}

/// A test has begun to fail without any mutant, and does not recover. No further verdict can be trusted.
#[derive(Debug)]
pub struct BrokenTest {
    pub test: TestIndex,
    pub output: String,
    /// The mutants that ran just before the test broke: at most two, the latest first.
    pub suspects: Vec<MutantKey>,
}

pub(crate) type TrialResult<T> = Result<T, BrokenTest>;

pub(crate) struct Trial {
    shared: Rc<Shared>,
    mailbox: Rc<Mailbox>,
    /// Absent where a test is only checked for flakiness.
    mutant: Option<MutantKey>,
    flaky_at_start: BTreeSet<TestIndex>,
    evidence: RefCell<Evidence>,
    leftovers: RefCell<Leftovers>,
    /// The CPU time of the runs that ended only because they got a second chance.
    cpu_of_second_chances: Cell<Duration>,
    /// Some run has left state or files that any later test could find, even a test that is yet to be written.
    has_left_anything: Cell<bool>,
}

/// The finding that one test detects the mutant.
struct Detection {
    /// Either killed or a timeout.
    verdict: Verdict,
    output: String,
    limit: Option<PassedLimit>,
    /// Absent if no one run shows the detection.
    basis: Option<Basis>,
}

impl Detection {
    /// `run` is a run of `test` that did not pass.
    fn by(test: TestIndex, run: FinishedRun) -> Self {
        let verdict = match run.seen.result {
            TestResult::Exceeded(resource) => Verdict::Timeout(test, resource),
            _ => Verdict::Killed(Killer::Test(test)),
        };
        let mut basis = run.basis;
        // The test failed only after others had run, and a new test could come between them.
        if basis.tests.len() > 1 {
            basis.inputs.insert(InputId::ALL_TESTS);
        }
        Self { verdict, output: run.seen.output, limit: run.passed_limit, basis: Some(basis) }
    }

    fn kill(killer: Killer, output: String) -> Self {
        Self { verdict: Verdict::Killed(killer), output, limit: None, basis: None }
    }
}

impl Trial {
    pub fn new(shared: Rc<Shared>, mailbox: Rc<Mailbox>, mutant: Option<MutantKey>) -> Self {
        let flaky_at_start = shared.reliability.borrow().flaky().clone();
        Self {
            shared,
            mailbox,
            mutant,
            flaky_at_start,
            evidence: RefCell::default(),
            leftovers: RefCell::default(),
            cpu_of_second_chances: Cell::default(),
            has_left_anything: Cell::default(),
        }
    }

    fn is_flaky(&self, test: TestIndex) -> bool {
        self.shared.reliability.borrow().flaky().contains(&test)
    }

    /// For the requests whose response is a yes or a no.
    async fn ask_whether(&self, request: Request) -> bool {
        match self.mailbox.ask(request).await {
            Response::Answer(answer) => answer,
            other => unexpected(&other),
        }
    }

    /// What all the runs so far rest on.
    fn whole_basis(&self) -> Basis {
        let mut basis = self.mailbox.whole_basis();
        if self.has_left_anything.get() {
            basis.inputs.insert(InputId::ALL_TESTS);
        }
        basis
    }

    /// Ends the trial. The first of the `detections` gives the verdict. If there is none, `otherwise` is the verdict.
    fn conclude(&self, method: Method, detections: Vec<Detection>, otherwise: Verdict) -> Judgement {
        let detectors: BTreeSet<TestIndex> =
            detections.iter().filter_map(|detection| detection.verdict.detector()).collect();
        let mut judgement = Judgement {
            flaky_detectors: detectors.intersection(&self.flaky_at_start).copied().collect(),
            detectors: detectors.into_iter().collect(),
            duration: self.mailbox.elapsed(),
            evidence: Evidence { method, ..self.evidence.take() },
            basis: self.whole_basis(),
            ..Judgement::without_runs(otherwise)
        };
        if let Some(first) = detections.into_iter().next() {
            judgement.verdict = first.verdict;
            judgement.evidence.output = first.output;
            judgement.evidence.limit = first.limit;
            match first.basis {
                Some(basis) if self.shared.policy.runs_every_test() => judgement.basis.add(&basis),
                Some(basis) => judgement.basis = basis,
                None => {}
            }
        }
        judgement
    }
}

fn unexpected(response: &Response) -> ! {
    panic!("the response does not fit the request: {response:?}")
}
