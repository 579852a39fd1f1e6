//! Runs some of a mutant's tests in one process, with the limits and rights that follow from their traces.

use anyhow::Result;
use fitcheck_sandbox::{Limits, Precedent, Resource, Rights};

use super::limits::Stage;
use super::trial::Trial;
use crate::measure::harness::{Ran, Run, Selection, TestResult, Worker};
use crate::measure::trace::{Part, TestIndex};

/// A loop that counts up to a number may take this many steps in each turn.
const STEPS_PER_COUNT: u64 = 20;

impl<'a> Trial<'a> {
    pub(super) fn names(&self, tests: &[TestIndex]) -> Vec<&str> {
        let name = |&test: &TestIndex| match &self.judge.suite[test].part {
            Part::Named(name) => Some(name.as_str()),
            Part::Whole { .. } => None,
        };
        tests.iter().filter_map(name).collect()
    }

    pub(super) fn run(self, worker: &mut Worker, tests: &[TestIndex], stage: Stage) -> Result<Ran> {
        let names = self.names(tests);
        let selection = match self.judge.suite[tests[0]].part {
            Part::Named(_) => Selection::Named(&names),
            Part::Whole { threads } => Selection::Whole { threads },
        };
        let run = self.plan_run(tests, selection, stage);
        let mut ran = self.run_within_memory(worker, &run, stage)?;
        if stage != Stage::Screening
            && ran.ending == TestResult::Exceeded(Resource::Steps)
            && let Some(longer) = self.second_chance(tests, &run, &ran)
        {
            let again = self.run_within_memory(worker, &longer, stage)?;
            if !matches!(again.ending, TestResult::Exceeded(_)) {
                ran = again;
            }
        }
        self.judge.doubts.lock().note_run(tests, self.mutant, &ran);
        Ok(ran)
    }

    /// Jobs share the memory. So that a verdict does not depend on their number, a run that needs more goes alone.
    fn run_within_memory(self, worker: &mut Worker, run: &Run, stage: Stage) -> Result<Ran> {
        let share = self.allowance.memory_share();
        if run.rights.alone || run.limits.memory_bytes <= share {
            return worker.run(run);
        }
        let ran = worker.run(&Run { limits: Limits { memory_bytes: share, ..run.limits }, ..run.clone() })?;
        if stage == Stage::Final && ran.ending == TestResult::Exceeded(Resource::Memory) {
            return worker.run(&Run { rights: Rights { alone: true, ..run.rights.clone() }, ..run.clone() });
        }
        Ok(ran)
    }

    /// A longer run for one that `ran` out of steps, unless all shows that it hangs. Most mutants that do hang spin
    /// in one simple loop, and they must stay cheap.
    fn second_chance<'b>(self, tests: &[TestIndex], run: &Run<'b>, ran: &Ran) -> Option<Run<'b>> {
        let (suite, sources) = (self.judge.suite, self.judge.sources);
        let step_limit = if ran.was_spinning {
            let numbers = self.judge.large_numbers();
            let count = tests.iter().filter_map(|&test| numbers.largest_in(test, suite, sources)).max();
            let guesses = [count.map(|count| STEPS_PER_COUNT * count), ran.forecast.map(|steps| steps + steps / 4)];
            guesses.into_iter().flatten().max().filter(|&steps| steps > run.step_limit)?
        } else {
            u64::MAX
        };
        let cpu = self.allowance.second_chance(tests.iter().map(|&test| &suite[test].trace));
        let longer = Run { step_limit, limits: Limits { cpu, ..run.limits }, ..run.clone() };
        Some(longer).filter(|_| ran.outcome.usage.cpu < cpu)
    }

    /// The `tests` are all of one program.
    pub(super) fn plan_run<'b>(self, tests: &[TestIndex], selection: Selection<'b>, stage: Stage) -> Run<'b>
    where
        'a: 'b,
    {
        let suite = self.judge.suite;
        let traces = || tests.iter().map(|&test| &suite[test].trace);
        let (step_limit, limits) = self.allowance.for_tests(traces(), stage);
        let rights = Rights {
            alone: traces().any(|trace| trace.effects.used_shared),
            precedent: Some(Precedent::of(traces().map(|trace| &trace.effects))),
            starts_cargo: traces().any(|trace| trace.effects.started_cargo),
        };
        // Woven code that passes on the usual stack shows that plain code would. Only a deep stack shows the opposite.
        let has_deep_stack = self.is_woven() && (stage == Stage::Final || traces().any(|trace| trace.needs_deep_stack));
        Run {
            program: &self.programs[suite[tests[0]].program],
            selection,
            arming: self.arming,
            step_limit,
            samples_overrun: stage != Stage::Screening,
            limits,
            has_deep_stack,
            seed: suite[tests[0]].trace.seed,
            rights,
            decisive: stage == Stage::Final,
            is_unwatched: traces().any(|trace| trace.is_unwatched),
            keeps_going: self.judge.is_audit,
            edit: self.edit,
        }
    }
}
