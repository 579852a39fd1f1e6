//! Evaluates the constants under a mutant, to find out without a build whether rustc would accept them.

use anyhow::Result;
use fitcheck_judge::{BuildForecast, MutantKey, TestResult};
use fitcheck_sandbox::{Limits, Precedent, Resource, Rights};

use super::Executor;
use crate::build::TOO_LONG_EVALUATION;
use crate::measure::harness::{Arming, Run, RunOutput, TestFilter};

/// Rustc counts more than our steps towards its limit, such as calls into `core`. So if a mutant makes the constants take
/// more steps than before, they are sure to stay within that limit only up to this number.
const SURELY_SHORT_STEPS: u64 = 100_000;

impl Executor<'_> {
    /// Starts each test program whose constants run the mutant's code, without running any test.
    pub(super) fn evaluate_constants(&mut self, mutant: &MutantKey, limits: Limits) -> Result<BuildForecast> {
        let suite = self.bench.suite;
        let trigger = self.bench.trigger(mutant);
        for trace in suite.constants_reaching(trigger.site) {
            let output = self.worker.run(&Run {
                arming: Arming::Constants(trigger),
                limits,
                rights: Rights { precedent: Some(Precedent::default()), ..Rights::default() },
                ..Run::new(&suite.programs[trace.program], TestFilter::None)
            })?;
            if output.result != TestResult::Passed {
                let is_certain = trace.has_passed && self.worker.ended_in_required_constant();
                let error = if is_certain { compile_error(&output) } else { None };
                return Ok(error.map_or_else(in_doubt, BuildForecast::Invalid));
            }
            if output.steps > trace.steps.max(SURELY_SHORT_STEPS) {
                return Ok(in_doubt());
            }
        }
        Ok(BuildForecast::Unchanged)
    }
}

fn in_doubt() -> BuildForecast {
    let reason = "it makes a constant fail or take long, and only the compiler can tell if the edit builds";
    BuildForecast::InDoubt { reason: reason.to_owned(), changed_program: None }
}

/// The error that rustc would give for a constant that ended in this way. Returns `None` for an end that says nothing
/// about rustc, such as an overflow of the stack.
fn compile_error(output: &RunOutput) -> Option<String> {
    match output.result {
        TestResult::Exceeded(Resource::Steps) => Some(TOO_LONG_EVALUATION.to_owned()),
        TestResult::Failed => {
            let mut panic = output.outcome.stderr.lines().skip_while(|line| !line.contains(" panicked at "));
            Some(format!("evaluating a constant fails: {}", panic.nth(1)?))
        }
        TestResult::Passed | TestResult::Exceeded(_) => None,
    }
}
