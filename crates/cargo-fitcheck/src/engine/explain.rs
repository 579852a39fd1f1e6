//! The last stage of a run: the search for witnesses and for proofs of equivalence.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use fitcheck_judge::{Explaining, Explanation, Verdict, Witness};
use fitcheck_sandbox::{can_confine_calls, cancel};
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::syntax::with_deep_stack;

use super::RunState;
use super::cache::ExplanationInputs;
use super::passing_build::PassingBuild;
use super::stages::Stages;
use crate::measure::harness::Harness;
use crate::measure::secrets::Secrets;
use crate::measure::trace::Suite;
use crate::search::explain::{self, Budget, Calls, Explainer, Miss};
use crate::search::strengthen::Strengthener;
use crate::text::count;

/// By default, explaining may take the longest of the run so far, [`LEAST_EXPLAINING`], and [`TIME_PER_MUTANT`] for each mutant.
const LEAST_EXPLAINING: Duration = Duration::from_secs(15);
const TIME_PER_MUTANT: Duration = Duration::from_millis(100);
/// The share of the time that made-up calls get. The search among the user's tests gets what they leave.
const SHARE_OF_CALLS: f64 = 0.6;
/// A search with no time finds only proofs, which do not depend on the time.
pub const ONLY_PROOFS: Budget = Budget { time: Duration::ZERO, is_chosen: true };

impl Stages<'_> {
    /// Explains the undetected mutants that lack an explanation.
    pub(super) fn explain(
        &self,
        state: &mut RunState,
        passing: &PassingBuild,
        harness: &Harness,
        suite: &Suite,
        deadline: Option<Instant>,
    ) -> Result<()> {
        let mut unexplained = BTreeMap::new();
        for mutant in state.selection.wanted() {
            if state.store.needs_explaining(self.discovery.key(mutant)) {
                let has_survived = state.verdict(mutant) == Some(Verdict::Survived);
                unexplained.insert(mutant, if has_survived { Miss::Survived } else { Miss::Uncovered });
            }
        }
        if unexplained.is_empty() {
            return Ok(());
        }
        self.checkpoint(state)?;

        let needs = state.store.needs();
        let secrets = self.secrets();
        let explainer = self.explainer(state, passing, &secrets);
        let mut budget = ONLY_PROOFS;
        if needs.explaining == Explaining::Everything {
            self.observer.stage("Explaining", &count(unexplained.len(), "undetected mutant"));
            if explainer.calls == Calls::Forbidden {
                self.observer.warn(
                    "no witnesses are looked for, since this system cannot confine the calls; see --explain-unconfined",
                );
            }
            let usual_time =
                self.discovery.started.elapsed().max(TIME_PER_MUTANT * unexplained.len() as u32).max(LEAST_EXPLAINING);
            budget = Budget { time: needs.search.time.unwrap_or(usual_time), is_chosen: needs.search.time.is_some() };
            if let Some(deadline) = deadline {
                // The other half is for the builds that check what the search finds.
                budget.time = budget.time.min(deadline.saturating_duration_since(Instant::now()) / 2);
            }
        }
        let end = Instant::now() + budget.time;
        let for_calls = Budget { time: budget.time.mul_f64(SHARE_OF_CALLS), ..budget };
        let mut explanations = explainer.explain(&unexplained, for_calls)?;
        let mut remarks = Vec::new();
        if !budget.time.is_zero() {
            let Explainer { sources, catalog, plan, build, secrets, jobs, .. } = explainer;
            let strengthener =
                Strengthener { builder: self.builder, sources, catalog, plan, build, harness, suite, secrets, jobs };
            // The builds and the proofs around the calls may have taken more than their share.
            let end = end.max(Instant::now() + (budget.time - for_calls.time) / 2);
            remarks = with_deep_stack(|| strengthener.improve(&mut explanations, end))??;
            remarks.iter().for_each(|remark| remark.enter_into(&mut explanations));
        }
        // A search that was cancelled would blame the mutants for what it did not find.
        cancel::check()?;
        let inputs_of = ExplanationInputs::new(&self.survey);
        for (mutant, explanation) in explanations {
            let test = if let explain::Explanation::Witness(it) = &explanation { it.strengthened_test } else { None };
            let explanation = self.with_keys(explanation);
            let inputs = state.cache.as_mut().map(|cache| cache.ids(&self.survey, inputs_of.of(mutant, &explanation)));
            let mut inputs = inputs.unwrap_or_default();
            let properties = remarks.iter().filter(|remark| remark.mutant == mutant).map(|remark| remark.test);
            inputs.extend(properties.chain(test).flat_map(|test| &state.store.tests()[test.0].inputs));
            state.store.explain(self.discovery.key(mutant), explanation, inputs);
        }
        Ok(())
    }

    pub(super) fn explainer<'e>(
        &'e self,
        state: &RunState,
        passing: &'e PassingBuild,
        secrets: &'e Arc<Secrets>,
    ) -> Explainer<'e> {
        let calls = if can_confine_calls() {
            Calls::Confined
        } else if state.store.needs().search.may_run_unconfined {
            Calls::Unconfined
        } else {
            Calls::Forbidden
        };
        Explainer {
            sources: &self.discovery.sources,
            catalog: &self.discovery.catalog,
            plan: &passing.plan,
            build: &passing.build,
            scratch: self.builder.scratch,
            secrets,
            jobs: self.engine.options.jobs,
            calls,
        }
    }

    /// The search knows mutants by their positions, and the store knows them by their keys.
    fn with_keys(&self, explanation: explain::Explanation) -> Explanation {
        match explanation {
            explain::Explanation::Witness(explain::Witness {
                name,
                test,
                placement,
                effect,
                kills,
                uses_private,
                ..
            }) => {
                let key = |mutant: MutantIndex| self.discovery.key(mutant).clone();
                Explanation::Witness(Witness {
                    name,
                    test,
                    placement,
                    uses_private,
                    effect,
                    kills: kills.into_iter().map(key).collect(),
                })
            }
            explain::Explanation::Equivalent(proof) => Explanation::Equivalent(proof),
            explain::Explanation::Unexplained(cause, reason, inputs) => {
                Explanation::Unexplained { cause, reason, inputs }
            }
        }
    }
}
