//! Sorts mutants by what is still to be done with them once the woven build exists.

use std::collections::BTreeMap;

use fitcheck_source::mutate::{Catalog, MutantIndex};
use fitcheck_source::weave::{Plan, Route, Trigger};

use super::{Judgements, Verdict};
use crate::build::WovenBuild;

#[derive(Default)]
pub struct Triage {
    pub settled: Judgements,
    pub switched: Vec<(MutantIndex, Trigger)>,
    pub own_builds: Vec<MutantIndex>,
}

impl Triage {
    /// `selected` gives each mutant with any reason to skip it.
    pub fn of(
        selected: &BTreeMap<MutantIndex, Option<String>>,
        catalog: &Catalog,
        plan: &Plan,
        build: &WovenBuild,
        is_reached: impl Fn(Trigger) -> bool,
    ) -> Self {
        let mut triage = Self::default();
        for (&mutant, skip) in selected {
            let (region, trigger) = (catalog[mutant].region, build.woven.triggers.get(&mutant).copied());
            // A macro that only doctests expand leaves no marker. But a switch may also stand outside a `cfg`.
            let scope = catalog[mutant].scope;
            let is_seen_to_run = catalog[scope].in_macro_rules
                && catalog[region].cfgs.is_empty()
                && (trigger.is_some_and(&is_reached) || plan.is_unwoven(scope));
            let is_compiled = !build.absent.contains(&region) || is_seen_to_run;
            let mut settle = |verdict: Verdict| drop(triage.settled.insert(mutant, verdict.into()));
            match (skip, plan.route(mutant), trigger) {
                (Some(reason), ..) => settle(Verdict::Skipped(reason.clone())),
                (_, Route::Invalid(message), _) => settle(Verdict::Invalid(message.clone())),
                (_, Route::SameValue, _) => settle(Verdict::Equivalent("the constant keeps its value".to_owned())),
                _ if !is_compiled => settle(Verdict::Skipped("not compiled in this build".to_owned())),
                (_, _, Some(trigger)) => triage.switched.push((mutant, trigger)),
                (_, _, None) => triage.own_builds.push(mutant),
            }
        }
        triage
    }
}
