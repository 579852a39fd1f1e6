//! Traces the tests: runs each without any mutant, to learn which mutants it reaches and what it costs.

mod constants;
mod facts;
mod failures;
mod lines;
mod servers;
mod sparse;
mod suite;
mod unmutated;

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use anyhow::Result;
pub use failures::{Failure, advice_on_refusals, describe_failures, failure_output};
use fitcheck_source::mutate::{Catalog, ScopeIndex};
use fitcheck_source::sources::{Role, Sources};
use fitcheck_source::weave::Woven;
use fixedbitset::FixedBitSet;
pub use lines::{LineCoverage, lines_in};
pub use servers::UnallowedServers;
pub use suite::{Part, Suite, Test, TestName, Trace};
use unmutated::{Behaviour, SlowTest, WholeBehaviour};

use crate::build::{Program, ProgramKind, ProgramSet};
use crate::measure::harness::{Worker, on_free_cores};
use crate::project::Replacements;

/// What to trace, and how.
pub struct Tracer<'a> {
    pub sources: &'a Sources,
    pub catalog: &'a Catalog,
    pub woven: &'a Woven,
    /// If a test computes for longer than this, the trace is given up.
    pub patience: Duration,
    /// These tests never run.
    pub skipped: &'a BTreeSet<TestName>,
    /// A test that is not wanted runs only as a part of its whole program.
    pub is_wanted: &'a dyn Fn(&TestName) -> bool,
    /// Gives a test's trace from an earlier run, if that still holds.
    pub earlier_trace: &'a dyn Fn(&Program, &Part) -> Option<Trace>,
    /// Called after each test, with the total number of tests.
    pub progress: &'a (dyn Fn(usize) + Sync),
}

pub enum Traced {
    Suite(Box<Suite>),
    /// This test computed for longer than [`Tracer::patience`].
    TooSlow(TestName),
}

impl Tracer<'_> {
    /// Runs each test alone. A program also runs whole if its tests may depend on each other.
    pub fn trace(&self, workers: &mut [Worker], programs: &ProgramSet) -> Result<Traced> {
        let harness = workers[0].harness();
        let mut suite = Suite::of_programs(programs);
        let parts = self.list(&mut suite, workers)?;
        let behaviours = match self.run_each_alone(&suite, &parts, workers) {
            Ok(behaviours) => behaviours,
            Err(error) => return error.downcast().map(|SlowTest(test)| Traced::TooSlow(test)),
        };
        for ((program, part), behaviour) in parts.into_iter().zip(behaviours) {
            match behaviour {
                Behaviour::Passed(trace) => suite.tests.push(Test { program, part, trace: *trace }),
                Behaviour::Failed(outcome, reached) => {
                    let test = part.test_name(&suite.programs[program]);
                    let is_doctest = suite.programs[program].is_doctest();
                    suite.failures.push(Failure::of_run(test, program, is_doctest, *outcome, reached));
                }
                Behaviour::Ignored => {}
            }
        }
        servers::ensure_only_allowed(&suite)?;
        if harness.nextest.is_some() {
            suite.isolated = (0..suite.programs.len()).collect();
        } else {
            self.add_whole_programs(&mut suite, workers)?;
            servers::ensure_none_refused(&suite)?;
        }
        if !harness.sandbox.protection.sees_effects {
            self.find_readers_blindly(&mut suite, &mut workers[0])?;
        }
        if self.woven.defers_constants {
            suite.trace_constants(workers)?;
        }
        self.widen_varying_tests(&mut suite);
        suite.build_indexes(self.woven);
        Ok(Traced::Suite(Box::new(suite)))
    }

    /// Lists the parts to run, each with the number of its program, and runs any setup scripts that they need.
    fn list(&self, suite: &mut Suite, workers: &mut [Worker]) -> Result<Vec<(usize, Part)>> {
        let harness = workers[0].harness();
        let listings = on_free_cores(workers, &suite.programs, unmutated::list_tests)?;
        let mut parts = Vec::new();
        for (number, (program, names)) in suite.programs.iter_mut().zip(listings).enumerate() {
            if names.is_none() && program.kind == ProgramKind::Libtest {
                // The program was built with `--test`, but has a test runner of its own.
                program.set_kind(ProgramKind::Custom);
            }
            let all_parts = match names {
                Some(names) => names.into_iter().map(Part::Named).collect(),
                None => vec![Part::Whole { threads: true }],
            };
            let (left_out, kept): (Vec<Part>, Vec<Part>) = all_parts.into_iter().partition(|part| {
                let test = part.test_name(program);
                self.skipped.contains(&test) || !harness.selects(program, &test.name)
            });
            if !left_out.is_empty() {
                program.kept_tests = Some(kept.iter().map(|part| part.name(program)).collect());
            }
            suite.left_out.extend(left_out.iter().map(|part| part.test_name(program)));
            let wanted = kept.into_iter().filter(|part| (self.is_wanted)(&part.test_name(program)));
            parts.extend(wanted.map(|part| (number, part)));
        }
        let named_tests = parts.iter().filter_map(|(program, part)| match part {
            Part::Named(name) => Some((&suite.programs[*program], name.as_str())),
            Part::Whole { .. } => None,
        });
        harness.set_up(&named_tests.collect::<Vec<_>>())?;
        Ok(parts)
    }

    fn run_each_alone<'p>(
        &self,
        suite: &Suite,
        parts: &'p [(usize, Part)],
        workers: &mut [Worker],
    ) -> Result<Vec<Behaviour>> {
        let Self { patience, progress, .. } = *self;
        let harness = workers[0].harness();
        let mut run_all = || {
            let with_earlier_trace = |(program, part): &'p (usize, Part)| {
                let program = &suite.programs[*program];
                (program, part, (self.earlier_trace)(program, part))
            };
            let tasks: Vec<_> = parts.iter().map(with_earlier_trace).collect();
            log::debug!(
                "Earlier runs give {} of {} traces",
                tasks.iter().filter(|task| task.2.is_some()).count(),
                tasks.len()
            );
            on_free_cores(workers, tasks, |worker, (program, part, earlier_trace)| {
                let behaviour = match earlier_trace {
                    Some(trace) => Behaviour::Passed(Box::new(trace)),
                    None => unmutated::of_part(worker, program, part, patience)?,
                };
                progress(parts.len());
                Ok(behaviour)
            })
        };
        let may_have_unseen_writer = !harness.sandbox.protection.sees_effects && !harness.has_unseen_writer();
        let behaviours = run_all()?;
        if may_have_unseen_writer && harness.find_unseen_writes()? {
            log::debug!("Some test writes to the project, so each test is traced again while no other runs");
            return run_all();
        }
        Ok(behaviours)
    }

    /// For a system that does not show what a test reads. The source files in the test tree are replaced by nonsense.
    /// A test that then fails is taken to read and compile all of them.
    fn find_readers_blindly(&self, suite: &mut Suite, worker: &mut Worker) -> Result<()> {
        let mutated_files = self.sources.iter().filter(|(_, file)| file.role == Role::Product);
        let nonsense: Replacements = mutated_files.map(|(_, file)| (file.path.as_path(), "?")).collect();
        for (number, program) in suite.programs.iter().enumerate() {
            let tests: Vec<&mut Test> = suite.tests.iter_mut().filter(|test| test.program == number).collect();
            if tests.len() > 1 && unmutated::passes_with(worker, program, &Part::Whole { threads: true }, &nonsense)? {
                continue;
            }
            for test in tests {
                test.trace.needs_source = !unmutated::passes_with(worker, program, &test.part, &nonsense)?;
            }
        }
        Ok(())
    }

    /// Adds a program as one more test if its tests may depend on each other. A test that fails alone may pass after the
    /// others, and a test that leaves state may make another fail.
    fn add_whole_programs(&self, suite: &mut Suite, workers: &mut [Worker]) -> Result<()> {
        // Each program comes with the sites whose mutants it must meet. `None` stands for all that the program reaches.
        let mut wanted: Vec<(usize, Option<FixedBitSet>)> = Vec::new();
        for (number, program) in suite.programs.iter().enumerate() {
            if program.kind != ProgramKind::Libtest {
                continue;
            }
            let tests: Vec<&Test> = suite.tests.iter().filter(|test| test.program == number).collect();
            let stateful: Vec<&&Test> = tests.iter().filter(|test| test.trace.leaves_state(self.woven)).collect();
            if suite.failures.iter().any(|failure| failure.program == Some(number)) {
                wanted.push((number, None));
            } else if tests.len() > 1 && !stateful.is_empty() {
                wanted.push((number, Some(stateful.iter().flat_map(|test| test.trace.reached.ones()).collect())));
            }
        }
        suite.stateful = wanted.iter().map(|&(program, _)| program).collect();
        let behaviours = on_free_cores(workers, &wanted, |worker, (program, _)| {
            unmutated::of_whole_program(worker, &suite.programs[*program])
        })?;
        for ((program, sites), behaviour) in wanted.into_iter().zip(behaviours) {
            let is_in_program = |failure: &Failure| failure.program == Some(program);
            match behaviour {
                WholeBehaviour::Passed(part, mut trace) => {
                    suite.failures.retain(|failure| !is_in_program(failure));
                    if let Some(sites) = sites {
                        // Some code runs only after one test has left state for another.
                        for test in suite.tests.iter().filter(|test| test.program == program) {
                            trace.reached.difference_with(&test.trace.reached);
                        }
                        trace.reached.union_with(&sites);
                        trace.varies = false;
                        if part == (Part::Whole { threads: false }) && suite.has_bystanders(program, self.woven) {
                            let file = &suite.programs[program].file;
                            log::debug!("When {file} runs whole, its slow tests that use no static are left out");
                            suite.abridged.insert(program);
                        }
                    }
                    suite.tests.push(Test { program, part, trace: *trace });
                }
                WholeBehaviour::Failed { culprits } => {
                    log::debug!("The tests of {} fail together, so each gets a process", suite.programs[program].file);
                    suite.isolated.insert(program);
                    // The program's other failures may go away once the tests that fail here too have been dealt with.
                    let is_culprit =
                        |failure: &Failure| is_in_program(failure) && culprits.contains(&failure.test.name);
                    if suite.failures.iter().any(is_culprit) {
                        suite.failures.retain(|failure| !is_in_program(failure) || is_culprit(failure));
                    }
                }
            }
        }
        Ok(())
    }

    /// Next time, a test that varies may take any path through the functions that it reached. So it counts as reaching
    /// every site in those functions.
    fn widen_varying_tests(&self, suite: &mut Suite) {
        let mut sites_by_scope: HashMap<ScopeIndex, Vec<usize>> = HashMap::new();
        for (&mutant, trigger) in &self.woven.triggers {
            sites_by_scope.entry(self.catalog[mutant].scope).or_default().extend([trigger.site.0, trigger.reach.0]);
        }
        for trace in suite.tests.iter_mut().map(|test| &mut test.trace).filter(|trace| trace.varies) {
            for sites in sites_by_scope.values() {
                if sites.iter().any(|&site| trace.reached.contains(site)) {
                    trace.conjectured.extend(sites.iter().copied().filter(|&site| !trace.reached.contains(site)));
                }
            }
            trace.reached.union_with(&trace.conjectured);
        }
    }
}
