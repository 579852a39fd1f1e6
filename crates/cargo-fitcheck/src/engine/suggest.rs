//! After the verdicts are known, searches for properties that would kill the undetected mutants.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fitcheck_judge::{Explaining, Verdict};
use fitcheck_sandbox::cancel;
use fitcheck_source::api::Api;
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::syntax::with_deep_stack;

use super::RunState;
use super::explain::ONLY_PROOFS;
use super::passing_build::PassingBuild;
use super::stages::Stages;
use crate::search::calling::Subject;
use crate::search::explain::{Calls, Explainer, Explanation, Miss};
use crate::search::suggest::{Suggester, Suggestion};

pub struct Suggested {
    /// No text in the suggestion shows a secret.
    pub suggestion: Suggestion,
    /// The numbers of mutants that the present tests detect, and that they miss.
    pub detected: usize,
    pub undetected: usize,
    /// How many of the undetected mutants a run with the new properties would prove equivalent, and so not score.
    pub newly_equivalent: usize,
}

impl Stages<'_> {
    pub(super) fn suggest(
        &self,
        state: &RunState,
        passing: &PassingBuild,
        library: usize,
        time: Duration,
    ) -> Result<Suggested> {
        let with_verdict = |is_meant: fn(&Verdict) -> bool| -> BTreeSet<MutantIndex> {
            state.selection.wanted().filter(|&mutant| state.verdict(mutant).as_ref().is_some_and(is_meant)).collect()
        };
        let undetected = with_verdict(Verdict::is_undetected);
        let secrets = self.secrets();
        let explainer = self.explainer(state, passing, &secrets);
        let observer = self.observer;
        let announce = |verb: &str, what: &str| observer.stage(verb, what);
        let mut suggestion = with_deep_stack(|| search(&explainer, library, &undetected, time, &announce))??;

        // Uncovered mutants are not tried for proofs. Once a property reaches such a mutant, a run would try it.
        let mut newly_equivalent = 0;
        if state.store.needs().explaining != Explaining::Nothing {
            let reached = suggestion.reached.difference(&suggestion.kills).copied();
            let newly_reached = reached.filter(|&mutant| state.verdict(mutant) == Some(Verdict::Uncovered));
            let as_survivors: BTreeMap<MutantIndex, Miss> =
                newly_reached.map(|mutant| (mutant, Miss::Survived)).collect();
            let explanations = explainer.explain(&as_survivors, ONLY_PROOFS)?;
            newly_equivalent =
                explanations.values().filter(|found| matches!(found, Explanation::Equivalent(_))).count();
        }
        cancel::check()?;

        ensure!(
            !secrets.are_in(&suggestion.file),
            "the suggested properties would show a secret, so they are not printed"
        );
        for miss in &mut suggestion.near_misses {
            miss.message = secrets.redact(&miss.message);
            for (_, value) in &mut miss.input {
                *value = secrets.redact(value);
            }
        }
        let detected = with_verdict(Verdict::is_detected).len();
        Ok(Suggested { suggestion, detected, undetected: undetected.len(), newly_equivalent })
    }
}

fn search(
    explainer: &Explainer,
    library: usize,
    undetected: &BTreeSet<MutantIndex>,
    time: Duration,
    announce: &(dyn Fn(&str, &str) + Sync),
) -> Result<Suggestion> {
    let Explainer { sources, catalog, plan, build, scratch, secrets, jobs, calls } = *explainer;
    let mut plan = plan.clone();
    plan.is_for_laws = true;
    let target = &sources.crates[library];
    let subject = Subject {
        sources,
        target,
        api: &Api::of(sources, library),
        plan: &plan,
        host: build.host(&target.root, false).context("the library is not part of this build")?,
        scratch,
        secrets,
        is_confined: calls == Calls::Confined,
    };
    Suggester { subject: &subject, catalog, undetected, jobs, time, announce }.suggest()
}
