//! The tests, and what tracing has shown about each.

use std::collections::{BTreeSet, HashMap};
use std::ops::Index;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use fitcheck_judge::{TestIndex, TestList};
use fitcheck_sandbox::{Effects, Precedent, ResourceUse, Rights};
use fitcheck_source::weave::{Site, Woven};
use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use super::constants::ConstantsTrace;
use super::{Failure, unmutated};
use crate::build::{LONGEST_COMMAND_BYTES, Program, ProgramKind, ProgramSet};
use crate::measure::build_steps::TracedStep;
use crate::measure::harness::{Digest, ProbeRecord, Run, TestFilter, Worker, on_free_cores};

/// The name of a program that runs as one test starts with this.
const WHOLE_PROGRAM: &str = "all of ";
/// A quicker test is not worth leaving out of its whole program.
const SLOW_TEST: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Suite {
    pub programs: Vec<Program>,
    pub tests: Vec<Test>,
    /// The tests that pass neither alone nor in their whole program.
    pub failures: Vec<Failure>,
    /// The tests that the programs have, but that are skipped or not selected.
    pub left_out: BTreeSet<TestName>,
    /// The programs whose tests pass only when each test has a process of its own.
    pub isolated: BTreeSet<usize>,
    /// The programs in which one test may affect the next.
    pub stateful: BTreeSet<usize>,
    /// The stateful programs that run whole without their bystanders. See [`Trace::is_bystander`].
    pub abridged: BTreeSet<usize>,
    /// One for each test program, if any constant has become a function.
    pub(super) constants: Vec<ConstantsTrace>,
    /// The steps of the build that may run mutated code. `None` if the build may run such code in other ways too.
    pub build_steps: Option<Vec<TracedStep>>,
    /// The tests that reach each site of a mutant. A large workspace has too many tests to ask each one every time.
    tests_by_site: HashMap<usize, TestList>,
    /// The tests that read each file.
    tests_by_file: HashMap<PathBuf, BTreeSet<TestIndex>>,
    /// The tests that may compile any source file.
    compiling_tests: BTreeSet<TestIndex>,
}

/// The smallest thing that can be run by itself.
pub struct Test {
    /// A position in [`Suite::programs`].
    pub program: usize,
    pub part: Part,
    pub trace: Trace,
}

/// The part of a program that a test consists of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// One `#[test]` function.
    Named(String),
    /// The whole program, on several threads or on one. A doctest is a whole program too.
    Whole { threads: bool },
}

/// A test's name for people.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TestName {
    pub file: Utf8PathBuf,
    pub name: String,
}

/// What a test did without any mutant.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Trace {
    /// The sites whose mutants the test must run against.
    #[serde(with = "super::sparse")]
    pub reached: FixedBitSet,
    /// The sites in `reached` that the test was not seen to reach, but might reach if it takes another path.
    #[serde(with = "super::sparse")]
    pub conjectured: FixedBitSet,
    /// The values at each watched site that the test reached. A site is missing if its values vary or are too many.
    pub(super) values: HashMap<Site, Digest>,
    pub steps: u64,
    pub usage: ResourceUse,
    pub effects: Effects,
    /// Two runs of the test took different paths.
    pub varies: bool,
    /// The test both passed and failed.
    pub is_flaky: bool,
    /// The test passes only where its system calls are not watched, so not all of its effects are known.
    pub is_unwatched: bool,
    /// The test binds a fixed port, and passes with a loopback of its own.
    pub has_own_network: bool,
    /// The woven code overflows the usual stack in this test.
    pub needs_deep_stack: bool,
    /// The seed of the random bytes with which the test passes.
    pub seed: u64,
    pub probe: ProbeRecord,
    /// The test fails when the source files hold nonsense. This is tried only on a system that does not show reads.
    pub(super) needs_source: bool,
}

impl Index<TestIndex> for Suite {
    type Output = Test;

    fn index(&self, index: TestIndex) -> &Test {
        &self.tests[index.0]
    }
}

impl Suite {
    pub(super) fn of_programs(programs: &ProgramSet) -> Self {
        Self { programs: programs.to_vec(), ..Self::default() }
    }

    /// Has the tests run in another build of the same source.
    pub fn move_to(&mut self, programs: &ProgramSet) -> Result<()> {
        let counterparts: Option<Vec<Program>> = programs.counterparts(&self.programs).into_iter().collect();
        self.programs = counterparts.context("a new build of the same source lacks a test program")?;
        Ok(())
    }

    /// Whether the tests pass in their present programs. Flaky tests and doctests are not tried.
    pub fn still_passes(&self, workers: &mut [Worker]) -> Result<bool> {
        let tests = self.tests.iter().filter(|test| !test.trace.is_flaky && !self.programs[test.program].is_doctest());
        let passes = on_free_cores(workers, tests, |worker, test| {
            unmutated::passes(worker, &self.programs[test.program], test)
        })?;
        Ok(!passes.contains(&false))
    }

    pub(super) fn build_indexes(&mut self, woven: &Woven) {
        let sites = woven.triggers.values().flat_map(|trigger| [trigger.site.0, trigger.reach.0]);
        let mut tests_by_site: HashMap<usize, Vec<TestIndex>> = sites.map(|site| (site, Vec::new())).collect();
        for (position, Test { trace, .. }) in self.tests.iter().enumerate() {
            let test = TestIndex(position);
            for site in trace.reached.ones() {
                if let Some(tests) = tests_by_site.get_mut(&site) {
                    tests.push(test);
                }
            }
            for file in &trace.effects.read {
                self.tests_by_file.entry(file.clone()).or_default().insert(test);
            }
            if trace.may_build_source() {
                self.compiling_tests.insert(test);
            }
        }
        self.tests_by_site = tests_by_site.into_iter().map(|(site, tests)| (site, tests.into())).collect();
    }

    /// Whether a program's tests can affect each other only through statics, and some slow test uses none of those.
    pub(super) fn has_bystanders(&self, program: usize, woven: &Woven) -> bool {
        let tests = || self.tests.iter().filter(|test| test.program == program);
        let name_bytes: usize = tests().map(|test| test.part.name(&self.programs[program]).len() + 1).sum();
        let leaves_files =
            |effects: &Effects| effects.wrote_shared || !effects.temporaries.is_empty() || effects.left_temporaries > 0;
        woven.marks_all_state
            && name_bytes <= LONGEST_COMMAND_BYTES
            && !tests().any(|test| leaves_files(&test.trace.effects))
            && tests().any(|test| test.trace.is_bystander(woven))
    }

    /// The tests of an abridged program that a mutant at `site` must meet in one process.
    pub fn without_bystanders(&self, program: usize, Site(site): Site, woven: &Woven) -> Vec<&str> {
        let is_concerned = |test: &&Test| test.trace.reached.contains(site) || !test.trace.is_bystander(woven);
        let concerned = self.tests.iter().filter(|test| test.program == program).filter(is_concerned);
        concerned
            .filter_map(|test| if let Part::Named(name) = &test.part { Some(name.as_str()) } else { None })
            .collect()
    }

    /// The tests that reach a site of a mutant.
    pub fn reaching(&self, Site(site): Site) -> TestList {
        self.tests_by_site.get(&site).cloned().unwrap_or_default()
    }

    /// Whether some step of the build was seen to reach a site.
    pub fn is_reached_by_build(&self, Site(site): Site) -> bool {
        self.build_steps.iter().flatten().flat_map(|step| &step.reached).any(|reached| reached.contains(site))
    }

    /// The tests whose result can depend on the text of a source file, given by its path in the test tree.
    pub fn readers(&self, file: &Path) -> TestList {
        match self.tests_by_file.get(file) {
            Some(readers) => readers.union(&self.compiling_tests).copied().collect(),
            None => self.compiling_tests.iter().copied().collect(),
        }
    }

    pub fn name_of(&self, test: TestIndex) -> TestName {
        self[test].part.test_name(&self.programs[self[test].program])
    }

    pub fn each_test(&self) -> impl Iterator<Item = (TestIndex, &Test)> {
        self.tests.iter().enumerate().map(|(position, test)| (TestIndex(position), test))
    }
}

impl Part {
    pub fn name(&self, program: &Program) -> String {
        match (self, &program.kind) {
            (Self::Named(name), _) | (_, ProgramKind::Doctest { name, .. }) => name.clone(),
            (Self::Whole { .. }, _) => format!("{WHOLE_PROGRAM}{}", program.file),
        }
    }

    pub fn test_name(&self, program: &Program) -> TestName {
        TestName { file: program.file.clone(), name: self.name(program) }
    }

    pub fn is_whole(&self) -> bool {
        matches!(self, Self::Whole { .. })
    }

    /// Calls `run` with the selection that runs this part.
    pub fn select<T>(&self, run: impl FnOnce(TestFilter) -> T) -> T {
        match self {
            Self::Named(name) => run(TestFilter::Named(&[name])),
            &Self::Whole { threads } => run(TestFilter::Whole { threads }),
        }
    }
}

impl TestName {
    pub fn is_doctest(&self) -> bool {
        self.name.contains(" - ")
    }

    pub fn is_whole_program(&self) -> bool {
        self.name.starts_with(WHOLE_PROGRAM)
    }
}

impl std::fmt::Display for TestName {
    /// A doctest's name already includes its file.
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { file, name } = self;
        if self.is_doctest() { f.write_str(name) } else { write!(f, "{name} ({file})") }
    }
}

impl Trace {
    /// A run with the rights that some tests used when they were traced, and no more. It has the first test's seed.
    pub fn run_like<'r>(traces: &[&Self], program: &'r Program, selection: TestFilter<'r>) -> Run<'r> {
        let any = |holds: fn(&Self) -> bool| traces.iter().any(|trace| holds(trace));
        Run {
            seed: traces.first().map_or(0, |trace| trace.seed),
            has_deep_stack: any(|trace| trace.needs_deep_stack),
            rights: Rights {
                alone: any(|trace| trace.effects.used_shared && trace.effects.must_run_alone),
                has_fixed_names: any(|trace| trace.effects.used_shared),
                precedent: Some(Precedent::of(traces.iter().map(|trace| &trace.effects))),
                starts_cargo: any(|trace| trace.effects.started_cargo),
            },
            is_unwatched: any(|trace| trace.is_unwatched),
            has_own_network: any(|trace| trace.has_own_network) && !any(|trace| !trace.can_do_without_network()),
            ..Run::new(program, selection)
        }
    }

    /// The values that a watched expression has in this test, if they are known.
    pub fn digest(&self, site: Site) -> Option<Digest> {
        if self.reached.contains(site.0) { self.values.get(&site).copied() } else { Some(Digest::default()) }
    }

    /// Whether the test may read or compile any source file in the test tree.
    pub fn may_build_source(&self) -> bool {
        self.effects.started_cargo || self.needs_source
    }

    /// Whether this is a slow test that has nothing to do with shared state. Only a mutant that it reaches can affect it.
    fn is_bystander(&self, woven: &Woven) -> bool {
        self.usage.wall >= SLOW_TEST && !self.varies && !self.leaves_state(woven)
    }

    /// Whether the test may leave something behind for the next test in its process.
    pub(super) fn leaves_state(&self, woven: &Woven) -> bool {
        woven.hides_state
            || self.reached.contains(woven.sites.state().0)
            || self.effects.wrote_shared
            || !self.effects.temporaries.is_empty()
    }
}
