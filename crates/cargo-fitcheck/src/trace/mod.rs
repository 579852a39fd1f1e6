//! The unmutated run: which test reaches which mutant, and what each test costs.

mod baseline;
mod failures;
mod lines;

use std::collections::{BTreeSet, HashMap};
use std::ops::Index;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use fixedbitset::FixedBitSet;

use crate::build::{Program, ProgramKind};
use crate::harness::{Digest, Selection, Worker, in_parallel};
use crate::mutate::{Catalog, ScopeIndex};
use crate::sandbox::{Effects, Usage};
use crate::weave::{Site, Woven};

use baseline::Baseline;

pub use baseline::SlowTest;
pub use lines::LineCoverage;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct TestIndex(pub usize);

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
    /// For the watched sites that it reached, but for those whose values are too many, or vary.
    values: HashMap<Site, Digest>,
    pub steps: u64,
    pub usage: Usage,
    pub effects: Effects,
    /// Two runs took different paths.
    pub varies: bool,
    /// It both passed and failed.
    pub flaky: bool,
}

pub struct Suite {
    pub programs: Vec<Program>,
    pub tests: Vec<Test>,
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
            (Self::Whole { .. }, _) => format!("all of {}", program.file),
        }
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

    /// Whether it may leave something behind for the next test in its process.
    fn leaves_state(&self, woven: &Woven) -> bool {
        self.reached.contains(woven.state_site.0) || self.effects.wrote_shared || !self.effects.temporaries.is_empty()
    }
}

impl Suite {
    /// Runs each test alone, and fails with [`SlowTest`] if one computes for longer than `patience`.
    /// `progress` is called after each, with the number of tests in all.
    pub fn trace(
        workers: &mut [Worker],
        programs: Vec<Program>,
        catalog: &Catalog,
        woven: &Woven,
        patience: Duration,
        progress: &(dyn Fn(usize) + Sync),
    ) -> Result<Self> {
        let listed = in_parallel(workers, &programs, baseline::parts)?;
        let parts =
            listed.into_iter().enumerate().flat_map(|(at, parts)| parts.into_iter().map(move |part| (at, part)));
        let parts: Vec<(usize, Part)> = parts.collect();
        let attempts = in_parallel(workers, &parts, |worker, (program, part)| {
            baseline::attempt(worker, &programs[*program], part, patience).inspect(|_| progress(parts.len()))
        })?;

        let (tests, isolated, stateful, reachers, readers) = Default::default();
        let mut suite = Self { programs, tests, isolated, stateful, reachers, readers };
        let mut failed = Vec::new();
        for ((program, part), attempt) in parts.into_iter().zip(attempts) {
            match attempt {
                Baseline::Passed(trace) => suite.tests.push(Test { program, part, trace }),
                Baseline::Failed(outcome) => failed.push(failures::Failure { program, part, outcome }),
                Baseline::Ignored => {}
            }
        }
        suite.add_whole_programs(workers, woven, failed)?;
        suite.widen_varying(catalog, woven);
        suite.build_indexes(woven);
        Ok(suite)
    }

    fn build_indexes(&mut self, woven: &Woven) {
        self.reachers =
            woven.triggers.values().flat_map(|it| [it.site.0, it.reach.0]).map(|site| (site, Vec::new())).collect();
        for (index, Test { trace, .. }) in self.tests.iter().enumerate() {
            trace
                .reached
                .ones()
                .for_each(|site| _ = self.reachers.get_mut(&site).map(|tests| tests.push(TestIndex(index))));
            let files = trace.effects.read.iter().cloned().map(Some).chain(trace.effects.started_cargo.then_some(None));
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
    pub fn inputs(&self) -> Option<BTreeSet<PathBuf>> {
        let effects = || self.tests.iter().map(|test| &test.trace.effects);
        let is_known = effects().all(|effects| !effects.used_server && !effects.read.is_empty());
        is_known.then(|| {
            effects().flat_map(|effects| &effects.read).collect::<BTreeSet<_>>().into_iter().cloned().collect()
        })
    }

    pub fn each_test(&self) -> impl Iterator<Item = (TestIndex, &Test)> {
        self.tests.iter().enumerate().map(|(index, test)| (TestIndex(index), test))
    }

    pub fn reaching(&self, Site(site): Site) -> Vec<TestIndex> {
        self.reachers.get(&site).cloned().unwrap_or_default()
    }

    /// A test that fails alone may pass after the others. One that leaves state may fail another.
    fn add_whole_programs(
        &mut self,
        workers: &mut [Worker],
        woven: &Woven,
        mut failed: Vec<failures::Failure>,
    ) -> Result<()> {
        let mut wanted = Vec::new();
        for (index, _) in self.programs.iter().enumerate().filter(|(_, program)| program.kind == ProgramKind::Libtest) {
            let tests: Vec<&Trace> =
                self.tests.iter().filter(|test| test.program == index).map(|it| &it.trace).collect();
            let mut stateful = tests.iter().filter(|trace| trace.leaves_state(woven)).peekable();
            if failed.iter().any(|failure| failure.program == index) {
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
                Some((part, trace)) => {
                    failed.retain(|failure| failure.program != program);
                    let trace = match only_for {
                        Some(reached) => Trace { reached, varies: false, ..trace },
                        None => trace,
                    };
                    self.tests.push(Test { program, part, trace });
                }
                None => drop(self.isolated.insert(program)),
            }
        }
        ensure!(failed.is_empty(), failures::describe(&failed, &self.programs));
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
                    trace.reached.extend(sites.iter().copied());
                }
            }
        }
    }
}
