//! Makes the builds that the judge requests for single mutants.

use anyhow::{Context, Result};
use fitcheck_judge::{BuildKind, BuildResult, MutantKey, TestResult};
use fitcheck_sandbox::{Limits, Precedent, Rights, Watching};

use super::{Bench, Executor};
use crate::build::{OpenedBuilder, Optimised, OwnBuilder, OwnDoctests, OwnOutcome, Program, ProgramKind, ProgramSet};
use crate::measure::harness::{Run, TestFilter, listed_tests};
use crate::measure::trace::{Part, failure_output};

pub(super) struct OwnBuilds<'a> {
    kind: BuildKind,
    builder: OpenedBuilder<'a>,
    /// For each of the suite's programs, its counterpart in the last build, if that has been built.
    pub programs: Vec<Option<Program>>,
}

impl<'a> OwnBuilds<'a> {
    fn open(bench: &Bench<'a>, kind: BuildKind) -> Result<Self> {
        let confinement = match kind {
            BuildKind::Confined => Some(bench.harness.sandbox.confinement(Watching::Writes)?),
            BuildKind::AsTraced | BuildKind::Unoptimised => None,
        };
        let optimised = if kind == BuildKind::AsTraced { bench.traced_as } else { Optimised::Nothing };
        let builder = OwnBuilder::open(bench.builder, confinement, bench.build, optimised)?;
        Ok(Self { kind, builder, programs: Vec::new() })
    }

    /// Takes on programs that have just been built.
    fn add(&mut self, built: &ProgramSet, bench: &Bench) -> BuildResult {
        let mut numbers = Vec::new();
        for (number, counterpart) in built.counterparts(&bench.suite.programs).into_iter().enumerate() {
            if counterpart.is_some() {
                self.programs[number] = counterpart;
                numbers.push(number);
            }
        }
        BuildResult::Programs(numbers)
    }
}

impl Executor<'_> {
    /// Builds the test programs with one edit. With `only`, it builds just the program of that number.
    pub(super) fn build(&mut self, key: &MutantKey, kind: BuildKind, only: Option<usize>) -> Result<BuildResult> {
        let bench = self.bench;
        let _turn = bench.turn_for_build()?;
        let own_builds = match self.own_builds.take() {
            Some(open) if open.kind == kind => open,
            other => {
                // All kinds use one folder, so the old builder must be gone before the new one opens.
                drop(other);
                OwnBuilds::open(bench, kind)?
            }
        };
        let own_builds = self.own_builds.insert(own_builds);
        own_builds.programs = vec![None; bench.suite.programs.len()];
        let builder = match &mut own_builds.builder {
            OpenedBuilder::Ready(builder) => builder,
            OpenedBuilder::Unavailable(reason) => return Ok(BuildResult::Unavailable(reason.clone())),
        };

        let mutant = &bench.catalog[bench.mutants[key]];
        let home = bench.sources[mutant.file].home.as_ref().map(|(home, _)| &bench.sources.crates[*home]);
        // The body of a `macro_rules!` is compiled only where it is used, so an error there may be the edit's own.
        let library = home.filter(|home| !home.is_binary && !bench.catalog[mutant.scope].in_macro_rules);
        let only = only.map(|number| &bench.suite.programs[number]);
        Ok(match builder.build(&bench.edit(key).replacements(), library, only)? {
            OwnOutcome::Built(programs) => own_builds.add(&programs, bench),
            OwnOutcome::Invalid(message) => BuildResult::Invalid(message),
            OwnOutcome::TestsDoNotBuild(message) => BuildResult::TestsDoNotBuild(message),
        })
    }

    pub(super) fn build_doctests(&mut self) -> Result<BuildResult> {
        let _turn = self.bench.turn_for_build()?;
        let own_builds = self.own_builds.as_mut().context("doctests were requested before any build")?;
        let doctests = match &mut own_builds.builder {
            OpenedBuilder::Ready(builder) => builder.doctests()?,
            OpenedBuilder::Unavailable(reason) => return Ok(BuildResult::Unavailable(reason.clone())),
        };
        let suite = self.bench.suite;
        Ok(match doctests {
            OwnDoctests::Built(programs) => own_builds.add(&programs, self.bench),
            OwnDoctests::Broken(broken) => {
                let test =
                    suite.each_test().map(|(test, _)| test).find(|&test| suite.name_of(test).name == broken.name);
                BuildResult::BrokenDoctest { test, name: broken.name, output: broken.output }
            }
        })
    }

    /// Runs the tests that the last build has and the suite lacks. Returns the name and the output of the first that does
    /// not pass.
    pub(super) fn run_new_tests(&mut self, limits: Limits) -> Result<Option<(String, String)>> {
        let own_builds = self.own_builds.as_ref().context("new tests were requested before any build")?;
        let rights = Rights { precedent: Some(Precedent::default()), ..Rights::default() };
        for (number, program) in own_builds.programs.iter().enumerate() {
            let Some(program) = program.as_ref().filter(|program| program.kind == ProgramKind::Libtest) else {
                continue;
            };
            let mut run = |selection: TestFilter| {
                self.worker.run(&Run {
                    limits,
                    rights: rights.clone(),
                    is_decisive: true,
                    ..Run::new(program, selection)
                })
            };
            for name in listed_tests(&run(TestFilter::List)?.outcome.stdout) {
                if self.bench.is_new_test(number, &name) {
                    let output = run(TestFilter::Named(&[&name]))?;
                    if output.result != TestResult::Passed {
                        return Ok(Some((name, failure_output(&output.outcome))));
                    }
                }
            }
        }
        Ok(None)
    }
}

impl Bench<'_> {
    /// Macros and build scripts may read the test tree. So no test may change the tree while a build goes on.
    fn turn_for_build(&self) -> Result<Option<impl Sized + use<'_>>> {
        self.suite.programs.first().map(|woven| self.harness.shared_turn(&woven.output)).transpose()
    }

    /// If a program has run whole, its new tests have run with it, and none counts as new.
    fn is_new_test(&self, program_number: usize, name: &str) -> bool {
        let program = &self.suite.programs[program_number];
        let mut known = self.suite.tests.iter().filter(|test| test.program == program_number);
        known.all(|test| matches!(&test.part, Part::Named(known_name) if known_name != name))
            && !self.suite.left_out.contains(&Part::Named(name.to_owned()).test_name(program))
            && self.harness.selects(program, name)
    }
}
