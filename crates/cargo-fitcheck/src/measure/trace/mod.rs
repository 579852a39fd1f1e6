//! The unmutated run: which test reaches which mutant, and what each test costs.

mod baseline;
mod failures;
mod lines;
mod servers;

use std::collections::{BTreeSet, HashMap};
use std::ops::Index;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use baseline::Baseline;
pub use baseline::SlowTest;
use camino::Utf8PathBuf;
pub use failures::{Failure, describe, own_words};
use fitcheck_sandbox::{Effects, ResourceUse};
use fitcheck_source::mutate::{Catalog, ScopeIndex};
use fitcheck_source::sources::{Role, Sources};
use fitcheck_source::weave::{Site, Woven};
use fixedbitset::FixedBitSet;
pub use lines::LineCoverage;
pub use servers::UnallowedServers;

use crate::build::{Program, ProgramKind};
use crate::measure::harness::{Digest, Reads, Selection, Worker};
use crate::pool::in_parallel;
use crate::project::Replacements;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct TestIndex(pub usize);

/// Names a test in any build of the same source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestName {
    pub file: Utf8PathBuf,
    pub name: String,
}

/// Starts the name of a program that runs as one test.
const WHOLE_PROGRAM: &str = "all of ";

impl TestName {
    pub fn is_doctest(&self) -> bool {
        self.name.contains(" - ")
    }

    pub fn is_whole_program(&self) -> bool {
        self.name.starts_with(WHOLE_PROGRAM)
    }
}

impl std::fmt::Display for TestName {
    /// A doctest has its file in its name.
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { file, name } = self;
        if self.is_doctest() { f.write_str(name) } else { write!(f, "{name} ({file})") }
    }
}

/// What a trace needs besides the programs.
pub struct Tracing<'a> {
    pub sources: &'a Sources,
    pub catalog: &'a Catalog,
    pub woven: &'a Woven,
    /// A test that computes for longer ends the trace with [`SlowTest`].
    pub patience: Duration,
    /// These never run.
    pub skipped: &'a BTreeSet<TestName>,
    /// Any other test runs only as a part of its whole program.
    pub is_wanted: &'a dyn Fn(&TestName) -> bool,
    /// Called after each test, with the number of tests in all.
    pub progress: &'a (dyn Fn(usize) + Sync),
}

/// The least that can be run by itself.
pub struct Test {
    /// An index into the build's programs.
    pub program: usize,
    pub part: Part,
    pub trace: Trace,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Named(String),
    Whole { threads: bool },
}

#[derive(Clone, Default)]
pub struct Trace {
    /// The sites whose mutants it must meet.
    pub reached: FixedBitSet,
    /// Those of them that it was not seen to reach, but might if it takes another path.
    pub conjectured: FixedBitSet,
    /// For the watched sites that it reached, but for those whose values are too many, or vary.
    values: HashMap<Site, Digest>,
    pub steps: u64,
    pub usage: ResourceUse,
    pub effects: Effects,
    /// Two runs took different paths.
    pub varies: bool,
    /// It both passed and failed.
    pub flaky: bool,
    /// It passes only where its system calls are not watched, so not all of its effects are known.
    pub is_unwatched: bool,
    /// The woven code overflows the usual stack in it.
    pub needs_deep_stack: bool,
    /// That of the random bytes with which it passes.
    pub seed: u64,
    pub reads_date: bool,
    /// It fails once the source files are spoilt, on a system that does not show what it reads.
    needs_source: bool,
}

#[derive(Default)]
pub struct Suite {
    pub programs: Vec<Program>,
    pub tests: Vec<Test>,
    /// The tests that pass neither alone nor in their whole program.
    pub failures: Vec<Failure>,
    /// The tests that the programs have, but that are skipped or not selected.
    pub left_out: BTreeSet<TestName>,
    /// Programs whose tests pass only in a process each.
    pub isolated: BTreeSet<usize>,
    /// Programs in which one test may affect the next.
    pub stateful: BTreeSet<usize>,
    /// The tests that reach each site of a mutant. A large workspace has too many to ask each test.
    reachers: HashMap<usize, Vec<TestIndex>>,
    /// The tests that read each file, and under `None` those that start cargo.
    readers: HashMap<Option<PathBuf>, BTreeSet<TestIndex>>,
}

impl Index<TestIndex> for Suite {
    type Output = Test;

    fn index(&self, index: TestIndex) -> &Test {
        &self.tests[index.0]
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
    pub fn select<T>(&self, run: impl FnOnce(Selection) -> T) -> T {
        match self {
            Self::Named(name) => run(Selection::Named(&[name])),
            &Self::Whole { threads } => run(Selection::Whole { threads }),
        }
    }
}

impl Trace {
    /// The values that a watched expression has in this test, if they are known.
    pub fn digest(&self, site: Site) -> Option<Digest> {
        if self.reached.contains(site.0) { self.values.get(&site).copied() } else { Some(Digest::default()) }
    }

    /// Whether it may read or build any source file in the tree.
    pub fn may_build_source(&self) -> bool {
        self.effects.started_cargo || self.needs_source
    }

    /// Whether it uses something that an earlier mutant, or someone else, may have spoilt.
    pub fn shares(&self) -> bool {
        self.effects.used_shared || self.effects.used_server
    }

    /// Whether it may leave something behind for the next test in its process.
    fn leaves_state(&self, woven: &Woven) -> bool {
        woven.hides_state
            || self.reached.contains(woven.state_site.0)
            || self.effects.wrote_shared
            || !self.effects.temporaries.is_empty()
    }
}

impl Suite {
    /// Runs each test alone, and whole programs where their tests may depend on each other.
    pub fn trace(workers: &mut [Worker], programs: Vec<Program>, tracing: &Tracing) -> Result<Self> {
        let &Tracing { catalog, woven, patience, progress, .. } = tracing;
        let mut suite = Self { programs, ..Self::default() };
        let parts = suite.list(workers, tracing)?;
        let attempts = workers[0].harness().minding_unseen_writes(|| {
            in_parallel(workers, &parts, |worker, (program, part)| {
                baseline::attempt(worker, &suite.programs[*program], part, patience).inspect(|_| progress(parts.len()))
            })
        })?;

        let mut failed = Vec::new();
        for ((program, part), attempt) in parts.into_iter().zip(attempts) {
            match attempt {
                Baseline::Passed(trace) => suite.tests.push(Test { program, part, trace: *trace }),
                Baseline::Failed(outcome, reached) => {
                    let (test, is_doctest) =
                        (part.test_name(&suite.programs[program]), suite.programs[program].is_doctest());
                    failed.push((program, Failure::of_run(test, is_doctest, *outcome, reached)));
                }
                Baseline::Ignored => {}
            }
        }
        servers::ensure_only_allowed(&suite, &failed)?;
        if workers[0].harness().nextest.is_some() {
            suite.isolated = (0..suite.programs.len()).collect();
        } else {
            suite.add_whole_programs(workers, woven, &mut failed)?;
            servers::ensure_none_refused(&suite)?;
        }
        if !workers[0].protection().sees_effects {
            suite.find_readers_blindly(&mut workers[0], tracing.sources)?;
        }
        suite.failures = failed.into_iter().map(|(_, failure)| failure).collect();
        suite.widen_varying(catalog, woven);
        suite.build_indexes(woven);
        Ok(suite)
    }

    /// The parts to run, each with its program. Whatever they need is then set up.
    fn list(&mut self, workers: &mut [Worker], tracing: &Tracing) -> Result<Vec<(usize, Part)>> {
        let (harness, lists) = (workers[0].harness(), in_parallel(workers, &self.programs, baseline::listed)?);
        let mut parts = Vec::new();
        for (index, (program, names)) in self.programs.iter_mut().zip(lists).enumerate() {
            if names.is_none() && program.kind == ProgramKind::Libtest {
                // It was built with `--test`, but for a runner of its own.
                (program.kind, program.invocation.can_fork) = (ProgramKind::Custom, false);
            }
            let own = names.map_or(vec![Part::Whole { threads: true }], |it| it.into_iter().map(Part::Named).collect());
            let is_left_out = |part: &Part| {
                let test = part.test_name(program);
                tracing.skipped.contains(&test) || !harness.selects(program, &test.name)
            };
            let (left_out, kept): (Vec<Part>, Vec<Part>) = own.into_iter().partition(is_left_out);
            if !left_out.is_empty() {
                program.kept_tests = Some(kept.iter().map(|part| part.name(program)).collect());
            }
            self.left_out.extend(left_out.iter().map(|part| part.test_name(program)));
            let wanted = kept.into_iter().filter(|part| (tracing.is_wanted)(&part.test_name(program)));
            parts.extend(wanted.map(|part| (index, part)));
        }
        let named = parts.iter().filter_map(|(program, part)| match part {
            Part::Named(name) => Some((&self.programs[*program], name.as_str())),
            Part::Whole { .. } => None,
        });
        harness.set_up(&named.collect::<Vec<_>>())?;
        Ok(parts)
    }

    /// Where reads cannot be seen, a test that fails once the source files in the tree are spoilt is taken to read and
    /// build them all.
    fn find_readers_blindly(&mut self, worker: &mut Worker, sources: &Sources) -> Result<()> {
        let mutated = sources.iter().filter(|(_, file)| file.role == Role::Product);
        let spoilt: Replacements = mutated.map(|(_, file)| (file.path.as_path(), "?")).collect();
        for (index, program) in self.programs.iter().enumerate() {
            let mut tests: Vec<&mut Test> = self.tests.iter_mut().filter(|test| test.program == index).collect();
            if tests.len() > 1 && baseline::passes_with(worker, program, &Part::Whole { threads: true }, &spoilt)? {
                continue;
            }
            for test in &mut tests {
                test.trace.needs_source = !baseline::passes_with(worker, program, &test.part, &spoilt)?;
            }
        }
        Ok(())
    }

    fn build_indexes(&mut self, woven: &Woven) {
        self.reachers =
            woven.triggers.values().flat_map(|it| [it.site.0, it.reach.0]).map(|site| (site, Vec::new())).collect();
        for (index, Test { trace, .. }) in self.tests.iter().enumerate() {
            trace
                .reached
                .ones()
                .for_each(|site| _ = self.reachers.get_mut(&site).map(|tests| tests.push(TestIndex(index))));
            let files = trace.effects.read.iter().cloned().map(Some).chain(trace.may_build_source().then_some(None));
            files.for_each(|file| _ = self.readers.entry(file).or_default().insert(TestIndex(index)));
        }
    }

    /// The tests whose result the text of `file`, in the tree, can change.
    pub fn readers(&self, file: &Path) -> Vec<TestIndex> {
        let lists = [Some(file.to_owned()), None].into_iter().filter_map(|key| self.readers.get(&key));
        lists.flatten().copied().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// For programs that were built anew.
    pub fn still_passes(&self, workers: &mut [Worker]) -> Result<bool> {
        let tests = self.tests.iter().filter(|test| !test.trace.flaky && !self.programs[test.program].is_doctest());
        let passes =
            in_parallel(workers, tests, |worker, test| baseline::passes(worker, &self.programs[test.program], test))?;
        Ok(!passes.contains(&false))
    }

    /// The files that tests read. `None` if they may depend on more: on a server, or on what we cannot see.
    pub fn inputs(&self) -> Option<Reads> {
        let mut reads = Reads::default();
        for Test { trace: Trace { effects, is_unwatched, .. }, .. } in &self.tests {
            if effects.used_server || effects.used_network || effects.read.is_empty() || *is_unwatched {
                return None;
            }
            reads.add(effects);
        }
        Some(reads)
    }

    pub fn name_of(&self, test: TestIndex) -> TestName {
        self[test].part.test_name(&self.programs[self[test].program])
    }

    pub fn each_test(&self) -> impl Iterator<Item = (TestIndex, &Test)> {
        self.tests.iter().enumerate().map(|(index, test)| (TestIndex(index), test))
    }

    pub fn reaching(&self, Site(site): Site) -> Vec<TestIndex> {
        self.reachers.get(&site).cloned().unwrap_or_default()
    }

    /// A test that fails alone may pass after the others. One that leaves state may fail another.
    ///
    /// `failed` has the program of each failure, and loses those that pass in their whole program.
    fn add_whole_programs(
        &mut self,
        workers: &mut [Worker],
        woven: &Woven,
        failed: &mut Vec<(usize, Failure)>,
    ) -> Result<()> {
        let mut wanted = Vec::new();
        for (index, _) in self.programs.iter().enumerate().filter(|(_, program)| program.kind == ProgramKind::Libtest) {
            let tests: Vec<&Trace> =
                self.tests.iter().filter(|test| test.program == index).map(|it| &it.trace).collect();
            let mut stateful = tests.iter().filter(|trace| trace.leaves_state(woven)).peekable();
            if failed.iter().any(|(program, _)| *program == index) {
                wanted.push((index, None));
            } else if tests.len() > 1 && stateful.peek().is_some() {
                wanted.push((index, Some(stateful.flat_map(|trace| trace.reached.ones()).collect::<FixedBitSet>())));
            }
        }
        self.stateful = wanted.iter().map(|&(program, _)| program).collect();
        let wholes =
            in_parallel(workers, &wanted, |worker, (index, _)| baseline::whole(worker, &self.programs[*index]))?;
        for ((program, only_for), whole) in wanted.into_iter().zip(wholes) {
            match whole {
                Ok((part, trace)) => {
                    failed.retain(|(other, _)| *other != program);
                    let trace = match only_for {
                        Some(reached) => Trace { reached, varies: false, ..trace },
                        None => trace,
                    };
                    self.tests.push(Test { program, part, trace });
                }
                Err(culprits) => {
                    self.isolated.insert(program);
                    // The other failures may pass in the whole program, once those that fail there too are dealt with.
                    let is_culprit =
                        |(other, it): &(usize, Failure)| *other == program && culprits.contains(&it.test.name);
                    if failed.iter().any(is_culprit) {
                        failed.retain(|entry| entry.0 != program || is_culprit(entry));
                    }
                }
            }
        }
        Ok(())
    }

    /// Next time, a test that varies may take any path through the functions that it reached.
    fn widen_varying(&mut self, catalog: &Catalog, woven: &Woven) {
        let mut sites: HashMap<ScopeIndex, Vec<usize>> = HashMap::new();
        for (&mutant, trigger) in &woven.triggers {
            sites.entry(catalog[mutant].scope).or_default().extend([trigger.site.0, trigger.reach.0]);
        }
        for trace in self.tests.iter_mut().map(|test| &mut test.trace).filter(|trace| trace.varies) {
            for sites in sites.values() {
                if sites.iter().any(|&site| trace.reached.contains(site)) {
                    trace.conjectured.extend(sites.iter().copied().filter(|&site| !trace.reached.contains(site)));
                }
            }
            trace.reached.union_with(&trace.conjectured);
        }
    }
}
