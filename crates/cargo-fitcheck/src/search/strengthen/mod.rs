//! Finds witnesses in the tests that the user already has. Those tests build the runtimes, files and values that made-up calls cannot.
//!
//! For each test program, the steps are:
//!
//! 1. `choose` picks the tests that come near the mutants which still lack a good witness.
//! 2. `copies` builds a program with copies of those tests, which report their values. `views` says what to look at.
//! 3. `add` looks for a value that differs under a mutant. `assertion` writes the assertion on that value.
//! 4. `vary` does the same with other literals in the tests.
//! 5. `verify` builds and runs each *proposal* as the user would get it.
//!
//! The last step also checks the witnesses that `relocate` moves to the project's folder of tests.
//! All copies run in the sandbox, with the rights of the tests that they are made from.

mod add;
mod anchor;
mod assertion;
mod choose;
mod compile;
mod copies;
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
use crate::build::WovenBuild;
use crate::measure::harness::{Harness, Worker};
use crate::measure::secrets::Secrets;
use crate::measure::trace::Suite;
pub use anchor::locate;
use choose::ChosenTest;
use compile::TestCompiler;
use verify::Proposal;

/// The searches get this much time even if the builds have used up the budget.
const LEAST_SEARCH_TIME: Duration = Duration::from_millis(500);

pub struct Strengthener<'a> {
    pub sources: &'a Sources,
    pub catalog: &'a Catalog,
    pub plan: &'a Plan<'a>,
    pub build: &'a WovenBuild<'a>,
    pub harness: &'a Harness<'a>,
    pub suite: &'a Suite,
    pub secrets: &'a Secrets,
    pub jobs: usize,
}

/// The mutants that still need a witness.
type Open = BTreeMap<MutantIndex, Trigger>;

/// The API of each crate that has such mutants.
type Apis<'a> = Vec<(&'a Crate, Api)>;

impl Strengthener<'_> {
    /// Gives witnesses to mutants that have none, or one that compares `Debug` text. Call it inside
    /// [`fitcheck_source::syntax::with_deep_stack`].
    pub fn improve(&self, explanations: &mut Explanations, deadline: Instant) -> Result<()> {
        let mut open = self.open_mutants(explanations);
        let mut relocations = self.relocations(explanations);
        let mut chosen = self.choose_tests(&open);
        let crates: BTreeSet<usize> =
            open.keys().filter_map(|&mutant| Some(self.sources[self.catalog[mutant].file].home.as_ref()?.0)).collect();
        let apis: Apis = crates.into_iter().map(|it| (&self.sources.crates[it], Api::of(self.sources, it))).collect();

        let mut programs: Vec<usize> = chosen.keys().chain(relocations.keys()).copied().collect();
        let targets_of =
            |tests: &[ChosenTest]| tests.iter().flat_map(|it| &it.targets).copied().collect::<BTreeSet<_>>();
        let weight = |program: &usize| chosen.get(program).map_or(0, |tests| targets_of(tests).len());
        programs
            .sort_by_key(|program| (!relocations.contains_key(program), std::cmp::Reverse(weight(program)), *program));
        programs.dedup();
        let weights: Vec<usize> = programs.iter().map(weight).collect();

        let mut workers = self.harness.workers(self.jobs, &self.build.woven)?;
        let mut cut_short = BTreeSet::new();
        for (position, program) in programs.into_iter().enumerate() {
            let mut tests = chosen.remove(&program).unwrap_or_default();
            tests.retain(|test| test.targets.iter().any(|target| open.contains_key(target)));
            let targets = targets_of(&tests);
            let Some(mut compiler) = TestCompiler::new(self, program) else { continue };
            let mut proposals = relocations.remove(&program).unwrap_or_default();
            let mut has_finished = tests.is_empty();
            if !tests.is_empty() && Instant::now() < deadline {
                let share = weights[position] as f64 / weights[position..].iter().sum::<usize>() as f64;
                let end = Instant::now() + deadline.saturating_duration_since(Instant::now()).mul_f64(share);
                let search = ProgramSearch { strengthener: self, apis: &apis, end };
                has_finished = search.propose(&mut compiler, &mut workers, tests, open.clone(), &mut proposals)?;
            }
            cut_short.extend(targets.into_iter().filter(|_| !has_finished));
            for proposal in self.verify(&mut compiler, &mut workers, proposals)? {
                proposal.enter_into(explanations, &mut open);
            }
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

    fn open_mutants(&self, explanations: &Explanations) -> Open {
        let needs_witness = |(&mutant, explanation): (&MutantIndex, &Explanation)| {
            let is_wanted = match explanation {
                Explanation::Witness(witness) => witness.compares_debug_text,
                Explanation::Unexplained(..) => !self.sources[self.catalog[mutant].file].runs_at_build_time,
                Explanation::Equivalent(_) => false,
            };
            Some((mutant, *self.build.woven.triggers.get(&mutant).filter(|_| is_wanted)?))
        };
        explanations.iter().filter_map(needs_witness).collect()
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
        mut open: Open,
        proposals: &mut Vec<Proposal>,
    ) -> Result<bool> {
        let Some(copies) = self.build_copies(compiler, workers, tests)? else { return Ok(true) };
        // The check of the proposals needs another build.
        self.end = (self.end - compiler.last_build_time).max(Instant::now() + LEAST_SEARCH_TIME);
        proposals.extend(self.add_assertions(&copies, workers, &mut open)?);
        proposals.extend(self.vary_literals(&copies, workers, &mut open)?);
        Ok(!self.is_out_of_time())
    }

    fn is_out_of_time(&self) -> bool {
        Instant::now() >= self.end || cancel::is_cancelled()
    }
}
