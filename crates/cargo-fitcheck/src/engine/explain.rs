//! The last stage of a run: the search for witnesses and for proofs of equivalence.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use fitcheck_judge::{Explaining, Explanation, Verdict, Witness};
use fitcheck_sandbox::{can_confine_calls, cancel};
use fitcheck_source::mutate::MutantIndex;

use super::RunState;
use super::cache::ExplanationInputs;
use super::passing_build::PassingBuild;
use super::stages::Stages;
use crate::measure::secrets::Secrets;
use crate::search::explain::{self, Budget, Calls, Explainer, Miss};
use crate::text::count;

/// By default, explaining takes half as long as the run so far, but at least this long.
const LEAST_EXPLAINING: Duration = Duration::from_secs(5);
/// A search with no time finds only proofs, which do not depend on the time.
pub const ONLY_PROOFS: Budget = Budget { time: Duration::ZERO, is_chosen: true };

impl Stages<'_> {
    /// Explains the undetected mutants that lack an explanation.
    pub(super) fn explain(
        &self,
        state: &mut RunState,
        passing: &PassingBuild,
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
            let usual_time = (self.discovery.started.elapsed() / 2).max(LEAST_EXPLAINING);
            budget = Budget { time: needs.search.time.unwrap_or(usual_time), is_chosen: needs.search.time.is_some() };
            if let Some(deadline) = deadline {
                // The other half is for the builds that check what the search finds.
                budget.time = budget.time.min(deadline.saturating_duration_since(Instant::now()) / 2);
            }
        }
        let explanations = explainer.explain(&unexplained, budget)?;
        // A search that was cancelled would blame the mutants for what it did not find.
        cancel::check()?;
        let inputs_of = ExplanationInputs::new(&self.survey);
        for (mutant, explanation) in explanations {
            let explanation = self.with_keys(explanation);
            let inputs = state.cache.as_mut().map(|cache| cache.ids(&self.survey, inputs_of.of(mutant, &explanation)));
            state.store.explain(self.discovery.key(mutant), explanation, inputs.unwrap_or_default());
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
            explain::Explanation::Witness(explain::Witness { name, test, effect, kills }) => {
                let key = |mutant: MutantIndex| self.discovery.key(mutant).clone();
                Explanation::Witness(Witness { name, test, effect, kills: kills.into_iter().map(key).collect() })
            }
            explain::Explanation::Equivalent(proof) => Explanation::Equivalent(proof),
            explain::Explanation::Unexplained(reason, inputs) => Explanation::Unexplained { reason, inputs },
        }
    }
}
