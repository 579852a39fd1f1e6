//! Undetected mutants to explanations: a witness with a test to paste, or a proof of equivalence.
//!
//! Witnesses depend on the time that they are given. Proofs do not, since they change the score.

mod aim;
mod check;
mod expected;
mod proofs;
mod search;
mod witness;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use camino::Utf8Path;
use fitcheck_source::api::Api;
use fitcheck_source::mutate::{Catalog, MutantIndex, Operator};
use fitcheck_source::sources::Sources;
use fitcheck_source::syntax::with_deep_stack;
use fitcheck_source::weave::Plan;
use search::{Search, Target};
use serde::{Deserialize, Serialize};
use witness::Draft;

use crate::build::WovenBuild;
use crate::measure::secrets::Secrets;
use crate::pool::each_on_a_thread;
use crate::search::calling::{Caller, Care, Menu, Program, Subject};

/// Even where the builds have used up the time.
const LEAST_SEARCH: Duration = Duration::from_millis(400);
/// The builds and checks after a search take about this many times as long as the one before it.
const LATER_BUILDS: f64 = 2.0;

#[derive(Clone, Serialize, Deserialize)]
pub enum Explanation {
    Witness(Witness),
    /// With the proof.
    Equivalent(String),
    /// Why there is no witness, and on how many inputs it did what the original does.
    Unexplained(String, u64),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Witness {
    pub name: String,
    /// To be appended to the mutant's file.
    pub test: String,
    /// What the original and the mutant do.
    pub effect: String,
    /// All the undetected mutants that the test is known to kill.
    pub kills: Vec<MutantIndex>,
}

pub type Explanations = BTreeMap<MutantIndex, Explanation>;

/// How the tests miss an undetected mutant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Miss {
    Survived,
    Uncovered,
}

#[derive(Clone, Copy)]
pub struct Budget {
    pub time: Duration,
    /// The user chose it, so a search that has stopped finding things goes on.
    pub is_chosen: bool,
}

pub struct Explainer<'a> {
    pub sources: &'a Sources,
    pub catalog: &'a Catalog,
    pub plan: &'a Plan<'a>,
    pub build: &'a WovenBuild<'a>,
    pub scratch: &'a Utf8Path,
    pub secrets: &'a Arc<Secrets>,
    pub jobs: usize,
    /// `None` where no calls may be made.
    pub is_confined: Option<bool>,
}

fn unexplained<'a>(mutants: impl IntoIterator<Item = &'a MutantIndex>, reason: &str) -> Explanations {
    mutants.into_iter().map(|&mutant| (mutant, Explanation::Unexplained(reason.to_owned(), 0))).collect()
}

impl Explainer<'_> {
    pub fn explain(&self, undetected: &BTreeMap<MutantIndex, Miss>, budget: Budget) -> Result<Explanations> {
        let mut crates: BTreeMap<usize, Vec<MutantIndex>> = BTreeMap::new();
        for &mutant in undetected.keys() {
            let home = self.sources[self.catalog[mutant].file].home.as_ref();
            home.into_iter().for_each(|(subject, _)| crates.entry(*subject).or_default().push(mutant));
        }
        let (end, mut left) = (Instant::now() + budget.time, crates.values().map(Vec::len).sum::<usize>());
        let mut explanations = Explanations::new();
        for (subject, mutants) in crates {
            let time = end.saturating_duration_since(Instant::now());
            // A share too small for the builds would be wasted.
            let time = time.mul_f64(mutants.len() as f64 / left as f64).max(time.min(Duration::from_secs(3)));
            left -= mutants.len();
            // No test has tried what is uncovered, and nearly all of that differs.
            let may_be_equivalent = |mutant: &MutantIndex| {
                undetected[mutant] == Miss::Survived || self.catalog[*mutant].operator == Operator::Boundary
            };
            let doubtful = mutants.iter().copied().filter(may_be_equivalent).collect();
            explanations
                .extend(with_deep_stack(|| self.of_crate(subject, &mutants, doubtful, Budget { time, ..budget }))??);
        }
        // A reason may quote the compiler.
        for explanation in explanations.values_mut() {
            if let Explanation::Unexplained(reason, _) = explanation {
                *reason = self.secrets.redact(reason);
            }
        }
        Ok(explanations)
    }

    fn of_crate(
        &self,
        index: usize,
        mutants: &[MutantIndex],
        mut doubtful: BTreeSet<MutantIndex>,
        budget: Budget,
    ) -> Result<Explanations> {
        let (target, api) = (&self.sources.crates[index], Api::of(self.sources, index));
        let subject = |prefers_tests| {
            let Self { sources, plan, scratch, secrets, .. } = *self;
            let (host, is_confined) = (self.build.host(target, prefers_tests)?, self.is_confined != Some(false));
            Some(Subject { sources, target, api: &api, plan, host, scratch, secrets, is_confined })
        };
        let (Some(tested), Some(product)) = (subject(true), subject(false)) else {
            return Ok(unexplained(mutants, "its crate is not part of this build"));
        };
        let (switched, others): (Vec<_>, Vec<_>) =
            mutants.iter().partition(|it| self.build.woven.triggers.contains_key(it));
        let mut explanations = unexplained(&others, "it needs a build of its own");
        let mut drafts = Vec::new();
        match self.is_confined {
            _ if switched.is_empty() => {}
            None => explanations
                .extend(unexplained(&switched, "this system cannot confine the search; see --explain-unconfined")),
            _ if !target.has_unit_tests => explanations.extend(unexplained(&switched, "its crate has `test = false`")),
            _ => drafts = self.search(&tested, &switched, budget, &mut explanations)?,
        }
        doubtful.retain(|mutant| !matches!(explanations.get(mutant), Some(Explanation::Equivalent(_))));
        drafts.iter().for_each(|draft: &Draft| _ = doubtful.remove(&draft.mutant));
        let (witnesses, proofs) = std::thread::scope(|scope| {
            let proofs = scope.spawn(|| proofs::by_optimised_code([&product, &tested], self.catalog, &doubtful));
            let witnesses = check::witnesses(&tested, self.catalog, drafts, self.jobs);
            (witnesses, proofs.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        explanations.extend(witnesses?);
        explanations.extend(proofs?);
        Ok(explanations)
    }

    /// Gives a draft for each mutant that it can, and explains the others.
    fn search(
        &self,
        subject: &Subject,
        mutants: &[MutantIndex],
        budget: Budget,
        explanations: &mut Explanations,
    ) -> Result<Vec<Draft>> {
        let started = Instant::now();
        let mutants = match budget.time {
            Duration::ZERO => {
                explanations.extend(unexplained(mutants, "the time for the search ran out"));
                &mutants
                    .iter()
                    .copied()
                    .filter(|&it| proofs::has_few_inputs(subject, self.catalog, it))
                    .collect::<Vec<_>>()
            }
            _ => mutants,
        };
        if mutants.is_empty() {
            return Ok(Vec::new());
        }
        let chosen = aim::operations_for(subject.api, self.catalog, mutants);
        let guests = chosen
            .iter()
            .map(|&id| Program::registering_item(&subject.api.operations[id], id))
            .chain(subject.api.makers.iter().cloned());
        let built = subject.build(guests.collect(), |mutant| mutants.binary_search(&mutant).is_ok(), true)?;
        let started_all = built.and_then(|program| {
            let callers = (0..self.jobs.min(mutants.len())).map(|_| Caller::start(subject, &program, Care::Search));
            Ok((callers.collect::<Result<Vec<_>>>().map_err(|error| format!("{error:#}"))?, program))
        });
        let (mut callers, program) = match started_all {
            Ok(ready) => ready,
            Err(cause) => {
                explanations.extend(unexplained(mutants, &format!("the program for the search fails: {cause}")));
                return Ok(Vec::new());
            }
        };
        let menu = Menu::read(subject.api, &subject.target.name, &callers[0].listing);
        let rejected =
            program.rejected.iter().filter_map(|(&guest, error)| Some((*chosen.get(guest)?, error.as_str()))).collect();
        let aims = aim::Aims::new(subject, self.catalog, &menu, mutants, rejected);
        let mut targets = Vec::new();
        for &mutant in mutants {
            let Some(&trigger) = program.woven.triggers.get(&mutant) else {
                explanations.extend(unexplained([&mutant], "it needs a build of its own"));
                continue;
            };
            match proofs::by_all_inputs(subject, self.catalog, &menu, &mut callers[0], mutant, trigger) {
                Some(proof) => drop(explanations.insert(mutant, proof)),
                None => targets.push(Target::new(
                    mutant,
                    trigger,
                    aims.of(self.catalog[mutant].scope),
                    &aims.lines[&mutant],
                )),
            }
        }
        let time = budget.time.saturating_sub(started.elapsed().mul_f64(1.0 + LATER_BUILDS)).max(LEAST_SEARCH);
        // Neighbours stay together, since the same inputs reach them.
        let shares = targets.len().div_ceil(callers.len()).max(1);
        let searches = targets.chunks_mut(shares).zip(&mut callers).enumerate();
        each_on_a_thread(searches, |(seed, (targets, caller))| {
            caller.share_core(seed);
            Search::new(subject, &menu, &aims.literals, caller, targets, seed as u64).run(Budget { time, ..budget });
        });
        let mut drafts = Vec::new();
        for target in targets {
            let mutant = target.mutant;
            match target.outcome() {
                Ok(draft) => drafts.push(draft),
                Err(explanation) => drop(explanations.insert(mutant, explanation)),
            }
        }
        Ok(drafts)
    }
}
