//! Explains undetected mutants: with a witness, which is a test to paste, or with a proof that the mutant is
//! equivalent.
//!
//! For each crate, [`search`] looks for an input on which a mutant and the original differ, [`witness`] writes that
//! input as a draft of a test, and [`check`] compiles and runs the draft. [`proofs`] then tries the mutants that have
//! no witness.
//!
//! Which witnesses are found depends on the time that the search gets. Proofs have no time budget, because they change
//! the score.

mod check;
pub(super) mod expected;
mod hints;
mod home;
pub(super) mod naming;
mod proofs;
mod search;
pub(super) mod unspecified;
mod witness;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use camino::Utf8Path;
use fitcheck_judge::{NoWitnessCause, Placement, TestIndex};
use fitcheck_sandbox::cancel;
use fitcheck_source::api::Api;
use fitcheck_source::mutate::{Catalog, MutantIndex, Operator};
use fitcheck_source::sources::Sources;
use fitcheck_source::syntax::with_deep_stack;
use fitcheck_source::weave::Plan;
use hints::HintTable;
use search::WitnessTarget;
use witness::Draft;
pub(super) use witness::{SoleAssertion, from_first_difference, shortened};

use crate::build::{RuntimeChecks, WovenBuild};
use crate::measure::secrets::Secrets;
use crate::pool::{Pool, in_parallel};
use crate::search::calling::{BuildOutcome, CallLimits, CallProgram, CallTable, Caller, Subject, TermGenerator};

/// The search gets half of its budget, and at least this much time, even if the builds have used up the budget.
const LEAST_SEARCH_TIME: Duration = Duration::from_millis(400);
/// A crate gets this much of the budget, if that much is left. A smaller share would be used up by the builds.
const LEAST_TIME_PER_CRATE: Duration = Duration::from_secs(3);
/// The builds and checks after the search take about this many times as long as the build before the search.
const LATER_BUILDS: f64 = 2.0;

/// See [`part_count`].
const MUTANTS_PER_PART: usize = 150;

const NEEDS_OWN_BUILD: &str = "the search cannot try a mutant that needs a build of its own";

#[derive(Clone)]
pub enum Explanation {
    Witness(Witness),
    /// The mutant changes nothing. The text names the proof.
    Equivalent(String),
    /// The reason why there is no witness, and the number of inputs on which the mutant behaved like the original.
    Unexplained(NoWitnessCause, String, u64),
}

/// A test that passes on the original code and fails on the mutant.
#[derive(Clone)]
pub struct Witness {
    /// The name of the test function.
    pub name: String,
    /// See [`fitcheck_judge::Witness::test`].
    pub test: String,
    pub placement: Placement,
    /// The test as another crate would write it, if it uses only the public API.
    pub outside_test: Option<String>,
    pub compares_debug_text: bool,
    pub uses_private: bool,
    pub sole_assertion: Option<Box<SoleAssertion>>,
    /// The user's test that the witness changes or copies.
    pub strengthened_test: Option<TestIndex>,
    /// A sentence that says what the original does, and what the mutant does.
    pub effect: String,
    /// All the undetected mutants that the test is known to kill.
    pub kills: Vec<MutantIndex>,
}

pub type Explanations = BTreeMap<MutantIndex, Explanation>;

/// How the tests miss an undetected mutant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Miss {
    /// Tests reach the mutant, and pass.
    Survived,
    /// No test reaches the mutant.
    Uncovered,
}

/// The time for finding witnesses.
#[derive(Clone, Copy)]
pub struct Budget {
    pub time: Duration,
    /// Whether the user chose the time. If so, the search goes on even when it has stopped making progress.
    pub is_chosen: bool,
}

pub struct Explainer<'a> {
    pub sources: &'a Sources,
    pub catalog: &'a Catalog,
    pub plan: &'a Plan<'a>,
    pub build: &'a WovenBuild<'a>,
    /// The folder for the files of shared memory.
    pub scratch: &'a Utf8Path,
    pub secrets: &'a Arc<Secrets>,
    pub jobs: usize,
    pub calls: Calls,
}

/// How the search may call the user's functions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Calls {
    /// The system keeps the calls away from files, the network and other processes.
    Confined,
    /// The system cannot confine the calls, and the user has allowed them all the same.
    Unconfined,
    /// The system cannot confine the calls, so none are made.
    Forbidden,
}

/// What the search found for the mutants of one crate. Each mutant has a draft or an explanation.
#[derive(Default)]
struct SearchResults {
    drafts: Vec<Draft>,
    explanations: Explanations,
}

impl SearchResults {
    fn none(mutants: &BTreeSet<MutantIndex>, reason: &str) -> Self {
        log::debug!("There is no search for witnesses for {}: {reason}.", crate::text::count(mutants.len(), "mutant"));
        Self { drafts: Vec::new(), explanations: unexplained(mutants, NoWitnessCause::NotSearched, reason) }
    }
}

fn unexplained<'a>(
    mutants: impl IntoIterator<Item = &'a MutantIndex>,
    cause: NoWitnessCause,
    reason: &str,
) -> Explanations {
    mutants.into_iter().map(|&mutant| (mutant, Explanation::Unexplained(cause, reason.to_owned(), 0))).collect()
}

/// Into how many searches the mutants of a crate are divided. The number of jobs has no part in that, so it changes no witness.
fn part_count(mutants: usize) -> usize {
    (mutants / MUTANTS_PER_PART).clamp(1, 8) * 2
}

/// Runs `there` on a pool's thread while `here` runs on this thread.
pub(super) fn side_by_side<A, B: Send>(here: impl FnOnce() -> A, there: impl FnOnce() -> B + Send) -> (A, B) {
    fn call<B>(_worker: &mut (), task: impl FnOnce() -> B) -> B {
        task()
    }
    Pool::scope(&mut [()], call, |pool| {
        pool.start(0, there);
        let first = here();
        let (_, second) = pool.wait().expect("a task was started");
        (first, second)
    })
}

impl Explainer<'_> {
    /// Explains the mutants, one crate after another. Fails soon after the run is cancelled.
    pub fn explain(&self, undetected: &BTreeMap<MutantIndex, Miss>, budget: Budget) -> Result<Explanations> {
        let mut by_crate: BTreeMap<usize, BTreeMap<MutantIndex, Miss>> = BTreeMap::new();
        for (&mutant, &miss) in undetected {
            if let Some((crate_index, _)) = self.sources[self.catalog[mutant].file].home {
                by_crate.entry(crate_index).or_default().insert(mutant, miss);
            }
        }
        let deadline = Instant::now() + budget.time;
        let mut mutants_left: usize = by_crate.values().map(BTreeMap::len).sum();
        let mut explanations = Explanations::new();
        for (crate_index, mutants) in by_crate {
            let time_left = deadline.saturating_duration_since(Instant::now());
            let share = time_left.mul_f64(mutants.len() as f64 / mutants_left as f64);
            let budget = Budget { time: share.max(time_left.min(LEAST_TIME_PER_CRATE)), ..budget };
            mutants_left -= mutants.len();
            explanations.extend(with_deep_stack(|| self.explain_crate(crate_index, &mutants, budget))??);
            // Calls fail once the run is cancelled, so the explanations would be wrong.
            cancel::check()?;
        }
        // A reason may quote the compiler, and the compiler may quote a secret.
        for explanation in explanations.values_mut() {
            if let Explanation::Unexplained(_, reason, _) = explanation {
                *reason = self.secrets.redact(reason);
            }
        }
        Ok(explanations)
    }

    fn explain_crate(
        &self,
        crate_index: usize,
        mutants: &BTreeMap<MutantIndex, Miss>,
        budget: Budget,
    ) -> Result<Explanations> {
        let target = &self.sources.crates[crate_index];
        let root = self.sources.find(&target.root).and_then(|file| self.sources[file].root);
        if root.is_some_and(|root| root.proc_macro) {
            return Ok(unexplained(
                mutants.keys(),
                NoWitnessCause::NotSearched,
                "it is in a proc macro, which only the compiler can call",
            ));
        }
        let api = Api::of(self.sources, crate_index);
        let subject = |host| {
            let Self { sources, plan, scratch, secrets, .. } = *self;
            Subject {
                sources,
                target,
                api: &api,
                plan,
                host,
                scratch,
                secrets,
                is_confined: self.calls != Calls::Unconfined,
            }
        };
        // The crate as it is compiled for its unit tests, and as it is compiled for its users.
        let as_tested = self.build.host(&target.root, true).map(subject);
        let as_shipped = self.build.host(&target.root, false).map(subject);
        let (Some(as_tested), Some(as_shipped)) = (as_tested, as_shipped) else {
            return Ok(unexplained(mutants.keys(), NoWitnessCause::NotSearched, "its crate is not part of this build"));
        };

        let (switched, with_own_build): (BTreeSet<_>, BTreeSet<_>) =
            mutants.keys().copied().partition(|mutant| self.build.woven.triggers.contains_key(mutant));
        let SearchResults { drafts, mut explanations } = self.search(&as_tested, &switched, budget)?;
        explanations.extend(unexplained(&with_own_build, NoWitnessCause::NotSearched, NEEDS_OWN_BUILD));

        // Nearly all uncovered mutants do change something, so of those only a moved boundary is worth a proof.
        let may_be_equivalent = |mutant: &MutantIndex| {
            let is_proved = matches!(explanations.get(mutant), Some(Explanation::Equivalent(_)));
            !is_proved && (mutants[mutant] == Miss::Survived || self.catalog[*mutant].operator == Operator::Boundary)
        };
        let has_draft: BTreeSet<MutantIndex> = drafts.iter().map(|draft| draft.mutant).collect();
        let (mut drafted, undrafted): (BTreeSet<_>, BTreeSet<_>) =
            mutants.keys().copied().filter(may_be_equivalent).partition(|mutant| has_draft.contains(mutant));
        let catalog = self.catalog;
        let prove = |mutants: &BTreeSet<_>| proofs::by_optimised_code(&as_shipped, &as_tested, catalog, mutants);
        let (witnesses, proofs) =
            side_by_side(|| check::witnesses(&as_tested, catalog, &drafts, self.jobs), || prove(&undrafted));
        explanations.extend(witnesses?);
        explanations.extend(proofs?);

        // A draft that failed its checks may have come from chance, such as the order of a hash set. Its mutant must
        // still get its proof, or the score would depend on how long the search ran.
        drafted.retain(|mutant| !matches!(explanations[mutant], Explanation::Witness(_)));
        explanations.extend(prove(&drafted)?);
        Ok(explanations)
    }

    /// Calls the crate's functions, as far as the system, the crate and the budget allow.
    fn search(&self, subject: &Subject, mutants: &BTreeSet<MutantIndex>, budget: Budget) -> Result<SearchResults> {
        if mutants.is_empty() {
            return Ok(SearchResults::default());
        }
        if self.calls == Calls::Forbidden {
            return Ok(SearchResults::none(mutants, "this system cannot confine the search; see --explain-unconfined"));
        }
        if !subject.target.has_unit_tests {
            return Ok(SearchResults::none(mutants, "its crate has `test = false`"));
        }
        if !budget.time.is_zero() {
            return self.build_and_search(subject, mutants, budget);
        }
        // The proof by all inputs needs calls too, and must not depend on the budget.
        let explanations = unexplained(mutants, NoWitnessCause::OutOfTime, "time ran out before the search began");
        let mut results = SearchResults { drafts: Vec::new(), explanations };
        let has_few_inputs = |mutant: &MutantIndex| proofs::has_few_inputs(subject, self.catalog, *mutant);
        let provable: BTreeSet<MutantIndex> = mutants.iter().copied().filter(has_few_inputs).collect();
        if !provable.is_empty() {
            let found = self.build_and_search(subject, &provable, budget)?;
            results.explanations.extend(found.explanations);
            results.drafts = found.drafts;
        }
        Ok(results)
    }

    fn build_and_search(
        &self,
        subject: &Subject,
        mutants: &BTreeSet<MutantIndex>,
        budget: Budget,
    ) -> Result<SearchResults> {
        let started = Instant::now();
        let failure = |cause| Ok(SearchResults::none(mutants, &format!("the program for the search fails: {cause}")));
        let items = subject.operation_items(hints::operations_for(subject.api, self.catalog, mutants));
        let program = match subject.build(items, mutants, RuntimeChecks::All)? {
            BuildOutcome::Built(program) => program,
            BuildOutcome::Failed(error) => return failure(error),
        };
        match Caller::start_many(subject, &program, CallLimits::SEARCH, self.jobs.min(part_count(mutants.len()))) {
            Ok(mut callers) => self.search_in(subject, &program, &mut callers, mutants, budget, started),
            Err(error) => failure(format!("{error:#}")),
        }
    }

    /// Proves what trying all inputs can prove, and looks for witnesses for the other mutants.
    ///
    /// The budget counts from `started`, which is before the program was built.
    fn search_in(
        &self,
        subject: &Subject,
        program: &CallProgram,
        callers: &mut [Caller],
        mutants: &BTreeSet<MutantIndex>,
        budget: Budget,
        started: Instant,
    ) -> Result<SearchResults> {
        let table = CallTable::read(subject.api, &subject.target.name, &callers[0].listing);
        let hints = HintTable::new(subject, self.catalog, &table, mutants, program);
        let mut results = SearchResults::default();
        let mut targets = Vec::new();
        for &mutant in mutants {
            let Some(&trigger) = program.woven.triggers.get(&mutant) else {
                results.explanations.extend(unexplained([&mutant], NoWitnessCause::NotSearched, NEEDS_OWN_BUILD));
                continue;
            };
            if let Some(proof) = proofs::by_all_inputs(subject, self.catalog, &table, &mut callers[0], mutant, trigger)
            {
                results.explanations.insert(mutant, proof);
            } else {
                let of_scope = &hints.by_scope[&self.catalog[mutant].scope];
                targets.push(WitnessTarget::new(mutant, trigger, of_scope, &hints.line_literals[&mutant]));
            }
        }

        let time = budget.time.saturating_sub(started.elapsed().mul_f64(1.0 + LATER_BUILDS));
        let time = time.max(budget.time / 2).max(LEAST_SEARCH_TIME);
        let deadline = Instant::now() + time;
        // Each part is one run of neighbouring mutants, because the same inputs reach neighbours.
        let part_size = targets.len().div_ceil(part_count(targets.len())).max(1);
        let (parts, caller_count) = (targets.len().div_ceil(part_size), callers.len());
        in_parallel(callers, targets.chunks_mut(part_size).enumerate(), |caller, (part, targets)| {
            caller.share_core();
            let turns_left = (parts - part).div_ceil(caller_count) as u32;
            let time = (deadline.saturating_duration_since(Instant::now()) / turns_left).max(LEAST_SEARCH_TIME / 4);
            let generator = TermGenerator::new(&table, &hints.package_literals, part as u64);
            search::find_drafts(subject, generator, caller, targets, Budget { time, ..budget });
            Ok(())
        })?;
        for mut target in targets {
            match target.take_draft() {
                Some(draft) => results.drafts.push(draft),
                None => {
                    results.explanations.insert(target.mutant, target.why_no_witness());
                }
            }
        }
        Ok(results)
    }
}
