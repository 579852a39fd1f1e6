//! Turns the judge's test runs into processes, and tells the judge what they did.

use anyhow::Result;
use fitcheck_judge::{Code, MutantKey, Observation, Overrun, RunKind, TestIndex, TestResult, TestRun};
use fitcheck_sandbox::Rights;
use fitcheck_source::weave::Trigger;

use super::{Bench, Executor};
use crate::build::Program;
use crate::measure::harness::{Arming, Digest, Run, RunOutput, TestFilter};
use crate::measure::large_numbers::LargeNumbers;
use crate::measure::trace::{Part, Test, Trace, failure_output};
use crate::project::Replacements;

/// A loop that counts up to a number may take this many steps in each turn.
const STEPS_PER_COUNT: u64 = 20;

impl Executor<'_> {
    pub(super) fn run(&mut self, run: &TestRun) -> Result<Observation> {
        let bench = self.bench;
        let names = bench.names(&run.tests);
        let abridged = bench.abridged_program(run);
        let selection = match (&bench.suite[run.tests[0]].part, &abridged) {
            (Part::Named(_), _) => TestFilter::Named(&names),
            (Part::Whole { .. }, Some(names)) => TestFilter::Among(names),
            (&Part::Whole { threads }, None) => TestFilter::Whole { threads },
        };
        let edit = run.mutant.as_ref().filter(|_| run.shows_edit).map(|mutant| bench.edit(mutant));
        let replacements = edit.as_ref().map(|edit| edit.replacements());
        let program = bench.program(run, self.own_builds.as_ref().map(|own| own.programs.as_slice()));
        let output = self.worker.run(&bench.harness_run(run, program, selection, replacements.as_ref()))?;

        let mut observation = bench.observe(run, &output);
        observation.passes = output.passes(&names);
        if let Arming::Mutant(trigger) = bench.arming(run) {
            observation.reached_switch = self.worker.has_reached(trigger.site);
            observation.changed_value = self.changed_value(trigger, &run.tests);
        }
        Ok(observation)
    }

    pub(super) fn run_in_sequence(&mut self, runs: &[TestRun]) -> Result<Option<(usize, Observation)>> {
        let bench = self.bench;
        let own_programs = self.own_builds.as_ref().map(|own| own.programs.as_slice());
        let whole = TestFilter::Whole { threads: false };
        let harness_runs: Vec<Run> =
            runs.iter().map(|run| bench.harness_run(run, bench.program(run, own_programs), whole, None)).collect();
        let unpassed = self.worker.run_in_sequence(&harness_runs)?;
        Ok(unpassed.map(|(position, output)| (position, bench.observe(&runs[position], &output))))
    }

    /// Compares the values of the switched expression in the last run with its values in the traces of the same tests.
    fn changed_value(&self, trigger: Trigger, tests: &[TestIndex]) -> Option<bool> {
        let site = trigger.watch?;
        let mut traced = Digest::default();
        for &test in tests {
            traced = traced.then(self.bench.suite[test].trace.digest(site)?);
        }
        Some(traced != self.worker.digest(site)?)
    }
}

impl Bench<'_> {
    pub(super) fn trigger(&self, mutant: &MutantKey) -> Trigger {
        self.build.woven.triggers[&self.mutants[mutant]]
    }

    fn arming(&self, run: &TestRun) -> Arming {
        match (run.code, &run.mutant) {
            (Code::Switched, Some(mutant)) => Arming::Mutant(self.trigger(mutant)),
            (Code::UneditedCopy, Some(mutant)) => self.trigger(mutant).control().map_or(Arming::Off, Arming::Mutant),
            _ => Arming::Off,
        }
    }

    /// The tests that stand for a whole program under a switched mutant, if that program has bystanders. A run that
    /// decides is never abridged, since only the full program is known to pass without a mutant.
    fn abridged_program(&self, run: &TestRun) -> Option<Vec<&str>> {
        let Test { program, part, .. } = &self.suite[run.tests[0]];
        let Arming::Mutant(trigger) = self.arming(run) else { return None };
        let may_abridge = part.is_whole() && self.suite.abridged.contains(program) && !run.shows_edit;
        let is_abridged = may_abridge && run.kind != RunKind::Final;
        is_abridged.then(|| self.suite.without_bystanders(*program, trigger.site, &self.build.woven))
    }

    /// The names of those tests that are `#[test]` functions.
    fn names(&self, tests: &[TestIndex]) -> Vec<&str> {
        let name = |&test: &TestIndex| match &self.suite[test].part {
            Part::Named(name) => Some(name.as_str()),
            Part::Whole { .. } => None,
        };
        tests.iter().filter_map(name).collect()
    }

    /// A sequence of programs may include a doctest that the own build lacks so far. The woven doctest stands in for it.
    fn program<'p>(&'p self, run: &TestRun, own_programs: Option<&'p [Option<Program>]>) -> &'p Program {
        let number = self.suite[run.tests[0]].program;
        let own = own_programs.filter(|_| run.code == Code::OwnBuild).and_then(|programs| programs[number].as_ref());
        own.unwrap_or(&self.suite.programs[number])
    }

    fn harness_run<'r>(
        &self,
        run: &TestRun,
        program: &'r Program,
        selection: TestFilter<'r>,
        edit: Option<&'r Replacements<'r>>,
    ) -> Run<'r> {
        let traces: Vec<&Trace> = run.tests.iter().map(|&test| &self.suite[test].trace).collect();
        let as_traced = Trace::run_like(&traces, program, selection);
        Run {
            arming: self.arming(run),
            step_limit: run.step_limit,
            samples_overrun: run.kind != RunKind::Screening,
            limits: run.limits,
            has_deep_stack: run.has_deep_stack,
            rights: Rights { alone: run.is_alone, ..as_traced.rights.clone() },
            is_decisive: run.kind == RunKind::Final,
            keeps_going: run.keeps_going,
            edit,
            ..as_traced
        }
    }

    fn observe(&self, run: &TestRun, output: &RunOutput) -> Observation {
        let effects = &output.outcome.effects;
        let has_passed = output.result == TestResult::Passed;
        Observation {
            result: output.result,
            steps: output.steps,
            usage: output.outcome.usage,
            first_unpassed: if has_passed { None } else { output.first_unpassed().map(str::to_owned) },
            output: if has_passed { String::new() } else { failure_output(&output.outcome) },
            overrun: self.overrun(run, output),
            left_files: output.left_files,
            left_temporaries: effects.left_temporaries,
            used_state: output.used_state,
            wrote_shared: effects.wrote_shared || !effects.temporaries.is_empty(),
            used_shared: effects.used_shared || effects.used_server,
            ..Observation::default()
        }
    }

    /// A simple loop may end if its variables move towards a bound, or if the tests' code names a large number that the
    /// loop could be counting up to.
    fn overrun(&self, run: &TestRun, output: &RunOutput) -> Overrun {
        if !output.was_spinning {
            return Overrun::MayEnd;
        }
        let numbers =
            self.large_numbers.get_or_init(|| LargeNumbers::of(self.sources, self.catalog, &self.build.woven.sites));
        let count = run.tests.iter().filter_map(|&test| numbers.largest_in(test, self.suite, self.sources)).max();
        let by_count = count.map(|count| STEPS_PER_COUNT * count);
        let by_prediction = output.predicted_end.map(|steps| steps + steps / 4);
        by_count.max(by_prediction).map_or(Overrun::Endless, Overrun::EndsWithin)
    }
}
