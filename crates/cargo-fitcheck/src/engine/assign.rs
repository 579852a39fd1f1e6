//! Tells the judge about the mutants and the tests, once the woven build has been traced.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::Result;
use fitcheck_judge::{Assignment, Route, SuiteFacts, Switch, TestIndex, TestList, Verdict};
use fitcheck_source::mutate::{Function, MutantIndex, ScopeKind};
use fitcheck_source::sources::FileId;
use fitcheck_source::weave::{self, Trigger};

use super::cache::Input;
use super::neighbourhoods::neighbourhood;
use super::passing_build::PassingBuild;
use super::stages::Stages;
use super::{Goal, RunState, VerdictKind};
use crate::build::{LONGEST_COMMAND_BYTES, Optimised};
use crate::measure::harness::Harness;
use crate::measure::plain::read_by_scripts;
use crate::measure::trace::Suite;

/// What the judge is to do.
pub struct Work {
    /// One for each wanted mutant that the build has not settled, even if it has a verdict from an earlier run.
    pub assignments: Vec<Assignment>,
    pub files_read_by_scripts: BTreeSet<FileId>,
}

/// What is left to do for a mutant once the woven build exists.
pub enum Triage {
    /// The build has given the verdict.
    Settled(Verdict),
    Switched(Trigger),
    /// With the reason.
    OwnBuild(String),
}

/// `suite` is absent if the tests have not been traced.
pub fn triage(mutant: MutantIndex, passing: &PassingBuild, suite: Option<&Suite>) -> Triage {
    let PassingBuild { plan, build, stages, .. } = passing;
    let catalog = &stages.discovery.catalog;
    let scope = catalog[mutant].scope;
    let region = catalog[mutant].region;
    let trigger = build.woven.triggers.get(&mutant).copied();
    let is_reached = trigger.zip(suite).is_some_and(|(trigger, suite)| !suite.reaching(trigger.site).is_empty());
    // A macro that only doctests expand leaves no marker in the build, so a test that reaches it must count as proof
    // that it is compiled. That does not hold under a `cfg`, since the switch may stand outside the `cfg`.
    let is_seen_to_run =
        catalog[scope].in_macro_rules && catalog[region].cfgs.is_empty() && (is_reached || plan.is_unwoven(scope));
    let is_compiled = !build.absent.contains(&region) || is_seen_to_run;
    let runs_at_build_time = stages.discovery.sources[catalog[mutant].file].runs_at_build_time;
    // Only a mutant that has a switch is known to compile.
    if let Some(equivalence) = catalog[mutant].equivalence.filter(|_| is_compiled && trigger.is_some()) {
        return Triage::Settled(Verdict::Equivalent(equivalence.reason().to_owned()));
    }
    match (plan.route(mutant), trigger) {
        (weave::Route::Invalid(message), _) => Triage::Settled(Verdict::Invalid(stages.secrets().redact(message))),
        (weave::Route::SameValue, _) => Triage::Settled(Verdict::Equivalent("the constant keeps its value".to_owned())),
        _ if !is_compiled => Triage::Settled(Verdict::Skipped("not compiled in this build".to_owned())),
        (_, Some(_)) if runs_at_build_time && suite.is_some_and(|suite| suite.build_steps.is_none()) => {
            Triage::OwnBuild(
                "its code runs at build time, in steps that fitcheck cannot repeat by themselves".to_owned(),
            )
        }
        (_, Some(trigger)) => Triage::Switched(trigger),
        (weave::Route::OwnBuild(reason), None) => Triage::OwnBuild(stages.secrets().redact(&reason.to_string())),
        (weave::Route::Switched(_) | weave::Route::Unused, None) => Triage::OwnBuild("it has no switch".to_owned()),
    }
}

impl Stages<'_> {
    /// Stores the verdicts that the build has given, and lets the earlier verdicts count that still hold.
    pub(super) fn assign(
        &self,
        state: &mut RunState,
        goal: &Goal,
        passing: &PassingBuild,
        harness: &Harness,
        suite: &Suite,
    ) -> Result<Work> {
        let sources = &self.discovery.sources;
        let tree_root = self.builder.layout.tree.root();
        let files_read_by_scripts = self.files_read_by_scripts(state, passing, harness)?;
        let mut readers_by_file: HashMap<FileId, TestList> = HashMap::new();
        let mut assignments = Vec::new();
        let mut newly_settled = Vec::new();
        for mutant in state.selection.clone().wanted() {
            let key = self.discovery.key(mutant);
            let route = match triage(mutant, passing, Some(suite)) {
                Triage::Settled(verdict) => {
                    let kind = VerdictKind::of(Some(&verdict)).word();
                    let inputs = self.inputs_of_mutant(state, mutant, None);
                    if !state.store.settle(key, verdict, inputs) {
                        log::debug!("The mutant {key} is judged {kind} by the build alone");
                        newly_settled.push(mutant);
                    }
                    continue;
                }
                Triage::Switched(trigger) => Route::Switch(self.switch(mutant, trigger, passing, suite)),
                Triage::OwnBuild(reason) => {
                    log::debug!("The mutant {key} needs a build of its own, because {reason}");
                    Route::OwnBuild(reason)
                }
            };
            let file = self.discovery.catalog[mutant].file;
            let runs_at_build_time = sources[file].runs_at_build_time;
            let is_read_by_build_script = files_read_by_scripts.contains(&file);
            let further_input = match &route {
                _ if runs_at_build_time || is_read_by_build_script => Some(Input::WholeSource),
                Route::OwnBuild(_) => Some(Input::WholeSource),
                Route::Switch(switch) => switch.may_change_build.then_some(Input::Constants),
            };
            let readers = readers_by_file
                .entry(file)
                .or_insert_with(|| suite.readers(tree_root.join(&sources[file].path).as_std_path()));
            let assignment = Assignment {
                key: key.clone(),
                route,
                runs_at_build_time,
                is_read_by_build_script,
                readers: readers.clone(),
                stops_run_if_undetected: goal.stop_at.contains(&mutant),
                is_urgent: goal.urgent.contains(&mutant),
                inputs: self.inputs_of_mutant(state, mutant, further_input),
            };
            state.store.take_back(&assignment);
            assignments.push(assignment);
        }
        state.count_verdicts_as_reused(newly_settled);
        Ok(Work { assignments, files_read_by_scripts })
    }

    /// The files of the wanted mutants that a build script reads as text.
    fn files_read_by_scripts(
        &self,
        state: &RunState,
        passing: &PassingBuild,
        harness: &Harness,
    ) -> Result<BTreeSet<FileId>> {
        let sources = &self.discovery.sources;
        let files: BTreeSet<FileId> =
            state.selection.wanted().map(|mutant| self.discovery.catalog[mutant].file).collect();
        let by_path: HashMap<PathBuf, FileId> =
            files.into_iter().map(|file| (sources.root.join(&sources[file].path).into(), file)).collect();
        let read = read_by_scripts(self.builder, harness, &passing.build, &by_path.keys().cloned().collect())?;
        Ok(read.iter().filter_map(|path| by_path.get(path).copied()).collect())
    }

    fn switch(&self, mutant: MutantIndex, trigger: Trigger, passing: &PassingBuild, suite: &Suite) -> Switch {
        let catalog = &self.discovery.catalog;
        let tests_at_switch = suite.reaching(trigger.site);
        let tests_at_edit = suite.reaching(trigger.reach);
        let was_seen = |test: &TestIndex| !suite[*test].trace.conjectured.contains(trigger.reach.0);
        let tests_seen_at_edit = if tests_at_edit.iter().all(was_seen) {
            tests_at_edit.clone()
        } else {
            tests_at_edit.iter().copied().filter(was_seen).collect()
        };
        let permissions = &self.engine.options.permissions;
        let uses_outside = tests_at_switch.iter().map(|&test| &suite[test].trace.effects).any(|effects| {
            effects.used_server && !permissions.has_server_per_job
                || effects.used_shared && !permissions.paths.is_empty()
        });
        let is_in_ordinary_function =
            matches!(catalog[catalog[mutant].scope].kind, ScopeKind::Function(Function { const_keyword: None, .. }));
        let may_break_constants = !is_in_ordinary_function && suite.constants_reaching(trigger.site).next().is_some();
        let runs_at_build_time = self.discovery.sources[catalog[mutant].file].runs_at_build_time;
        Switch {
            description: self.secrets().redact(&passing.plan.how_switched(mutant).unwrap_or_default()),
            neighbourhood: neighbourhood(catalog, mutant),
            tests_at_switch,
            tests_at_edit,
            tests_seen_at_edit,
            is_at_edit: trigger.site == trigger.reach,
            unedited_copy: trigger.control().map(|control| control.site.0),
            uses_outside,
            may_change_build: may_break_constants || runs_at_build_time,
            is_run_by_build: suite.is_reached_by_build(trigger.reach),
        }
    }
}

pub fn suite_facts(suite: &Suite, passing: &PassingBuild, harness: &Harness) -> SuiteFacts {
    SuiteFacts {
        tests: suite.test_facts(),
        isolated_programs: suite.isolated.clone(),
        stateful_programs: suite.stateful.clone(),
        abridged_programs: suite.abridged.clone(),
        has_state: passing.build.woven.has_state,
        uses_nextest: harness.nextest.is_some(),
        hides_writes: !harness.sandbox.protection.sees_effects,
        is_optimised: passing.build.optimised() != Optimised::Nothing,
        was_traced_optimised: passing.traced_as != Optimised::Nothing,
        longest_command_bytes: LONGEST_COMMAND_BYTES,
    }
}
