//! Finds witnesses in the tests that the user already has. Those tests build the runtimes, files and values that made-up calls cannot.
//!
//! For each test program, the steps are:
//!
//! 1. `choose` picks the tests that come near the mutants which have no witness, or only a new test.
//! 2. `copies` builds a program with copies of those tests, which report their values. `views` says what to look at.
//! 3. `add` looks for a value that differs under a mutant. `assertion` writes the assertion on that value.
//! 4. `vary` does the same with other literals in the tests.
//! 5. `verify` builds and runs each *proposal* as the user would get it.
//!
//! The last step also checks the made-up witnesses that `join` adds to the user's tests, and those that `relocate` moves to the
//! project's folder of tests, and the `#[example]`s that `properties` finds.
//! All copies run in the sandbox, with the rights of the tests that they are made from.

mod add;
mod anchor;
mod assertion;
mod choose;
mod compile;
mod copies;
mod join;
mod properties;
mod relocate;
mod runs;
mod vary;
mod verify;
mod views;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use fitcheck_judge::NoWitnessCause;
use fitcheck_sandbox::cancel;
use fitcheck_source::api::Api;
use fitcheck_source::mutate::{Catalog, MutantIndex};
use fitcheck_source::sources::{Crate, Sources};
use fitcheck_source::weave::{Plan, Trigger};

use super::explain::{Explanation, Explanations};
use crate::build::{Builder, WovenBuild};
use crate::measure::harness::{Harness, Worker};
use crate::measure::secrets::Secrets;
use crate::measure::trace::Suite;
pub use anchor::locate;
use choose::ChosenTest;
use compile::TestCompiler;
use properties::Remark;
use verify::Proposal;

/// The searches get this much time even if the builds have used up the budget.
const LEAST_SEARCH_TIME: Duration = Duration::from_millis(500);

/// The share of the time that the search of properties may take.
const SHARE_OF_PROPERTIES: f64 = 0.3;

pub struct Strengthener<'a> {
    pub builder: Builder<'a>,
    pub sources: &'a Sources,
    pub catalog: &'a Catalog,
    pub plan: &'a Plan<'a>,
    pub build: &'a WovenBuild<'a>,
    pub harness: &'a Harness<'a>,
    pub suite: &'a Suite,
    pub secrets: &'a Secrets,
    pub jobs: usize,
}

/// Mutants for which the search has yet to find an edit.
type Open = BTreeMap<MutantIndex, Trigger>;

/// The mutants for which an edit would be better than what they have.
struct Wanted {
    /// These have no witness, or one that compares `Debug` text.
    open: Open,
    /// These have a good new test. Only an assertion on a value that a test has at hand is better.
    improvable: Open,
}

/// The API of each crate that has such mutants.
type Apis<'a> = Vec<(&'a Crate, Api)>;

impl Strengthener<'_> {
    /// Finds edits for mutants that have no witness or a new test. Call it inside [`fitcheck_source::syntax::with_deep_stack`].
    ///
    /// Returns what is to be said of the properties that miss such mutants.
    pub fn improve(&self, explanations: &mut Explanations, deadline: Instant) -> Result<Vec<Remark>> {
        let wanted = self.wanted(explanations);
        if wanted.open.is_empty() && wanted.improvable.is_empty() {
            return Ok(Vec::new());
        }
        let mut workers = self.harness.workers(self.jobs, &self.build.woven)?;
        let properties = self.properties();
        let time =
            deadline.saturating_duration_since(Instant::now()).mul_f64(SHARE_OF_PROPERTIES).max(LEAST_SEARCH_TIME);
        let searched = self.search_properties(&mut workers, &properties, &wanted, time)?;
        self.edit_tests(workers, self.examples(&searched), explanations, deadline)?;
        self.remarks(&searched, explanations, deadline)
    }

    /// Searches each test program for edits. Enters those that hold, and the `examples` that hold, which are by their program.
    fn edit_tests(
        &self,
        mut workers: Vec<Worker>,
        mut examples: BTreeMap<usize, Vec<Proposal>>,
        explanations: &mut Explanations,
        deadline: Instant,
    ) -> Result<()> {
        let mut wanted = self.wanted(explanations);
        let candidates = self.candidates();
        let mut placings = self.joins(explanations, &candidates.iter().map(|it| &it.chosen).collect::<Vec<_>>());
        for (program, moves) in self.relocations(explanations) {
            placings.entry(program).or_default().extend(moves);
        }
        let mut chosen = self.choose_tests(candidates, &wanted);
        let mutants = wanted.open.keys().chain(wanted.improvable.keys());
        let crates: BTreeSet<usize> =
            mutants.filter_map(|&mutant| Some(self.sources[self.catalog[mutant].file].home.as_ref()?.0)).collect();
        let apis: Apis = crates.into_iter().map(|it| (&self.sources.crates[it], Api::of(self.sources, it))).collect();

        let mut programs: Vec<usize> = chosen.keys().chain(placings.keys()).chain(examples.keys()).copied().collect();
        let targets_of =
            |tests: &[ChosenTest]| tests.iter().flat_map(|it| &it.targets).copied().collect::<BTreeSet<_>>();
        let weight = |program: &usize| chosen.get(program).map_or(0, |tests| targets_of(tests).len());
        programs.sort_by_key(|program| {
            (
                !examples.contains_key(program),
                !placings.contains_key(program),
                std::cmp::Reverse(weight(program)),
                *program,
            )
        });
        programs.dedup();
        let weights: Vec<usize> = programs.iter().map(weight).collect();

        let mut cut_short = BTreeSet::new();
        for (position, program) in programs.into_iter().enumerate() {
            let mut tests = chosen.remove(&program).unwrap_or_default();
            let is_wanted =
                |mutant: &MutantIndex| wanted.open.contains_key(mutant) || wanted.improvable.contains_key(mutant);
            tests.retain(|test| test.targets.iter().any(is_wanted));
            let targets = targets_of(&tests);
            let Some(mut compiler) = TestCompiler::new(self, program) else { continue };
            let mut proposals = examples.remove(&program).unwrap_or_default();
            let mut has_finished = tests.is_empty();
            if !tests.is_empty() && Instant::now() < deadline {
                let share = weights[position] as f64 / weights[position..].iter().sum::<usize>() as f64;
                let end = Instant::now() + deadline.saturating_duration_since(Instant::now()).mul_f64(share);
                let search = ProgramSearch { strengthener: self, apis: &apis, end };
                has_finished = search.propose(&mut compiler, &mut workers, tests, &wanted, &mut proposals)?;
            }
            cut_short.extend(targets.into_iter().filter(|_| !has_finished));
            // The first proposal that holds is taken, so the better kinds come first.
            proposals.extend(placings.remove(&program).unwrap_or_default());
            for proposal in self.verify(&mut compiler, &mut workers, proposals)? {
                proposal.enter_into(explanations);
            }
            wanted = self.wanted(explanations);
            cancel::check()?;
        }
        for mutant in cut_short {
            if let Some(Explanation::Unexplained(cause, reason, _)) = explanations.get_mut(&mutant)
                && *cause != NoWitnessCause::OutOfTime
            {
                *cause = NoWitnessCause::OutOfTime;
                *reason += "; time ran out in the search among its tests";
            }
        }
        Ok(())
    }

    fn wanted(&self, explanations: &Explanations) -> Wanted {
        let (mut open, mut improvable) = (Open::new(), Open::new());
        for (&mutant, explanation) in explanations {
            let Some(&trigger) = self.build.woven.triggers.get(&mutant) else { continue };
            let group = match explanation {
                Explanation::Witness(witness) if witness.compares_debug_text => &mut open,
                Explanation::Witness(witness) if witness.strengthened_test.is_none() => &mut improvable,
                Explanation::Unexplained(..) if !self.sources[self.catalog[mutant].file].runs_at_build_time => {
                    &mut open
                }
                _ => continue,
            };
            group.insert(mutant, trigger);
        }
        Wanted { open, improvable }
    }
}

/// The search in the tests of one program.
struct ProgramSearch<'a> {
    strengthener: &'a Strengthener<'a>,
    apis: &'a Apis<'a>,
    /// The end of this program's share of the time.
    end: Instant,
}

impl<'a> ProgramSearch<'a> {
    /// Adds to the `proposals`. Returns false if time ran out.
    fn propose(
        mut self,
        compiler: &mut TestCompiler,
        workers: &mut [Worker],
        tests: Vec<ChosenTest<'a>>,
        wanted: &Wanted,
        proposals: &mut Vec<Proposal>,
    ) -> Result<bool> {
        let Some(copies) = self.build_copies(compiler, workers, tests)? else { return Ok(true) };
        // The check of the proposals needs another build.
        self.end = (self.end - compiler.last_build_time).max(Instant::now() + LEAST_SEARCH_TIME);
        let mut open: Open = wanted.open.clone().into_iter().chain(wanted.improvable.clone()).collect();
        proposals.extend(self.add_assertions(&copies, workers, &mut open)?);
        open.retain(|mutant, _| wanted.open.contains_key(mutant));
        proposals.extend(self.vary_literals(&copies, workers, &mut open)?);
        Ok(!self.is_out_of_time())
    }

    fn is_out_of_time(&self) -> bool {
        Instant::now() >= self.end || cancel::is_cancelled()
    }
}
