//! The stages of one run, in order: load the cache, build, trace, judge, explain.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Error, Result, anyhow, bail, ensure};
use camino::Utf8PathBuf;
use fitcheck_judge::Verdict;
use fitcheck_sandbox::cancel;
use fitcheck_source::digest::Digest;
use fitcheck_source::error::UsageError;
use fitcheck_source::mutate::MutantIndex;

use super::assign::{Triage, triage};
use super::cache::{Cache, Origin, Survey, digest_of_inputs};
use super::passing_build::PassingBuild;
use super::state::SuiteSummary;
use super::{Discovery, Engine, Goal, Observer, RunState, Treatment};
use crate::build::{Builder, Toolchain};
use crate::measure::harness::{Cores, Harness};
use crate::measure::nextest::Nextest;
use crate::measure::secrets::Secrets;
use crate::measure::trace::{Suite, UnallowedServers};
use crate::project::is_profile_folder;

/// What is found out anew for each run, since the user may have changed it.
pub struct Preparation {
    toolchain: Toolchain,
    /// The run's private folder.
    folder: Utf8PathBuf,
}

impl Preparation {
    pub fn new(engine: &Engine) -> Result<Self> {
        let folder = engine.scratch.path().join(format!("run{}", engine.run_count));
        std::fs::create_dir(&folder)?;
        Ok(Self { toolchain: Toolchain::detect(&engine.options.cargo)?, folder })
    }
}

/// What the stages of one run have in common. The later stages are methods in the neighbouring files.
pub struct Stages<'a> {
    pub engine: &'a Engine,
    pub discovery: &'a Arc<Discovery>,
    pub builder: Builder<'a>,
    pub survey: Survey<'a>,
    pub observer: &'a dyn Observer,
    /// The secrets found so far. The build and the tests reveal more of them.
    secrets: RefCell<Arc<Secrets>>,
    /// The paths that tests have read, as they named them. Those files have been searched for secrets.
    read_by_tests: RefCell<HashSet<PathBuf>>,
}

impl<'a> Stages<'a> {
    pub fn new(
        engine: &'a Engine,
        preparation: &'a Preparation,
        discovery: &'a Arc<Discovery>,
        goal: &Goal,
        observer: &'a dyn Observer,
    ) -> Self {
        let builder = Builder {
            workspace: &discovery.workspace,
            layout: &engine.layout,
            toolchain: &preparation.toolchain,
            cargo: &engine.options.cargo,
            tests: &engine.options.tests,
            scratch: &preparation.folder,
            sees_reads: engine.sandbox.protection.sees_effects,
            is_fresh: goal.is_fresh,
        };
        // The build would write a missing lock file, and so count as another set-up than the next. If this fails, the build says why.
        if !discovery.workspace.root().join("Cargo.lock").exists() {
            let _ = builder.toolchain.resolve(builder.cargo);
        }
        let secrets = Arc::new(Secrets::of_project(&discovery.sources, preparation.toolchain.config.variables()));
        observer.secrets_found(&secrets);
        Self {
            engine,
            discovery,
            builder,
            survey: Survey::new(discovery, builder, &goal.outputs),
            observer,
            secrets: RefCell::new(secrets),
            read_by_tests: RefCell::default(),
        }
    }

    /// The state with all that earlier runs found and that still holds.
    pub fn load_state(&self, goal: &Goal) -> Result<RunState> {
        let Discovery { catalog, .. } = &**self.discovery;
        if let Some(file) = catalog.unreadable.first().filter(|_| catalog.mutants.is_empty()) {
            bail!("nothing can be measured, because {} cannot be mutated: {}", file.path, file.cause);
        }
        ensure!(!catalog.mutants.is_empty(), "there is no code to mutate, so nothing can be measured");
        let origin = Origin {
            folder: std::env::current_dir()?,
            flags: self.flags_without_secrets(&goal.flags),
            sources_digest: self.discovery.sources_digest(),
        };
        let mut cache = Cache::new(&self.survey, self.builder.layout.work(), self.digest_of_options(), origin);

        let mut state = RunState::new(self.discovery.clone());
        if goal.is_fresh {
            log::debug!("No verdict is reused, because of --fresh");
            cache.load_detections(&self.survey);
        } else {
            (state.store, state.suite) = cache.load(&self.survey);
        }
        if let Some(mutant) = goal.rerun {
            state.store.forget(self.discovery.key(mutant));
            // A run of one mutant must not erase the evidence on all others.
            cache.is_read_only = cache.is_outdated;
        }
        self.forget_misplaced_witnesses(&mut state);
        state.store.set_needs(goal.needs);
        state.cache = Some(cache);
        state.select_earlier_detections(goal);
        state.count_verdicts_as_reused([]);
        Ok(state)
    }

    /// A digest of every option that can change a verdict.
    pub fn digest_of_options(&self) -> Digest {
        let options = &self.engine.options;
        let text =
            format!("{}{:?}{:?}", options.for_verdicts(), options.permissions, self.builder.workspace.selected());
        Digest::of(self.survey.places.without_own_paths(&text))
    }

    /// The address after `--allow-connect` stays as it is, even if a variable holds it too. A command needs that
    /// address in order to repeat a verdict.
    fn flags_without_secrets(&self, flags: &[String]) -> Vec<String> {
        let mut words: Vec<String> = Vec::new();
        for flag in flags {
            let is_address = words.last().is_some_and(|last| last == "--allow-connect");
            words.push(if is_address { flag.clone() } else { self.secrets().redact(flag) });
        }
        words
    }

    /// Builds, traces, judges and explains. The build is returned for further searches.
    pub fn measure<'s>(&'s self, state: &mut RunState, goal: &Goal) -> Result<PassingBuild<'s>> {
        self.observer.checkpoint(state)?;
        self.engine.ensure_safe_to_run(self.observer)?;
        let harness = self.harness()?;
        // An earlier verdict may yet be withdrawn, so its mutant is woven in too.
        let mut passing = PassingBuild::weave(self, &state.selection, goal.needs.explaining)?;
        state.lap(|seconds| &mut seconds.build);

        let mut suite = passing.trace(&harness)?;
        ensure!(!suite.tests.is_empty() || goal.allows_empty_suite, self.advice_for_empty_suite());
        self.warn_of_open_network(&harness, &suite);
        self.record_trace(state, goal, &passing, &harness, &suite)?;
        let work = self.assign(state, goal, &passing, &harness, &suite)?;
        self.checkpoint(state)?;
        state.lap(|seconds| &mut seconds.trace);

        if passing.optimise_if_worth_it(&mut suite, state, &harness, goal.deadline)?
            && let Some(cache) = &mut state.cache
        {
            cache.check_files_of_build(&self.survey);
        }
        state.lap(|seconds| &mut seconds.build);

        // A survivor that has stopped the run may then be proved equivalent. In that case the run goes on.
        loop {
            self.judge(state, goal, &passing, &harness, &suite, &work)?;
            if goal.only.is_none() {
                self.explain(state, &passing, &harness, &suite, goal.deadline)?;
            }
            state.lap(|seconds| &mut seconds.explain);
            let is_undetected =
                |&mutant: &MutantIndex| state.verdict(mutant).is_some_and(|found| found.is_undetected());
            let needs_judging = |mutant: MutantIndex| state.store.needs_judging(self.discovery.key(mutant));
            if goal.stop_at.iter().any(is_undetected) || !state.selection.wanted().any(needs_judging) {
                state.save(Some(&self.survey))?;
                return Ok(passing);
            }
        }
    }

    pub fn find_skipped(&self) -> Result<Vec<(MutantIndex, String)>> {
        let selection = &self.discovery.selection;
        let passing = PassingBuild::weave(self, selection, Default::default())?;
        let mut skipped = Vec::new();
        for (&mutant, choice) in &selection.0 {
            if let Treatment::Skip(reason) = choice {
                skipped.push((mutant, reason.clone()));
            } else if let Triage::Settled(Verdict::Skipped(reason)) = triage(mutant, &passing, None) {
                skipped.push((mutant, reason));
            }
        }
        Ok(skipped)
    }

    pub fn harness(&self) -> Result<Harness<'a>> {
        let mut nextest = None;
        if self.builder.tests.uses_nextest() {
            let configuration = nextest.insert(Nextest::load(self.builder, self.engine.options.jobs)?);
            for key in &configuration.unfollowed_keys {
                self.observer.warn(&format!("`{key}` in nextest's configuration is not followed"));
            }
        }
        Harness::new(self.builder, nextest, &self.engine.sandbox, Cores::new(self.engine.options.jobs))
    }

    /// Saves the state, and lets the observer write a partial report.
    pub fn checkpoint(&self, state: &RunState) -> Result<()> {
        state.save(None)?;
        self.observer.checkpoint(state)
    }

    /// Enters into the state what the build and the trace have shown.
    fn record_trace(
        &self,
        state: &mut RunState,
        goal: &Goal,
        passing: &PassingBuild,
        harness: &Harness,
        suite: &Suite,
    ) -> Result<()> {
        cancel::check()?;
        let Discovery { sources, catalog, changes, .. } = &**self.discovery;
        let PassingBuild { plan, build, .. } = passing;
        self.update_store(state, passing, harness, suite);
        let is_probed = |block| plan.is_traced(block) && !build.absent.contains(&catalog[block].region);
        let lines = suite.line_coverage(sources, catalog, &plan.sites, is_probed);
        state.suite = Arc::new(SuiteSummary {
            lines: lines.into_iter().map(|(file, lines)| (sources[file].path.clone(), lines)).collect(),
            inputs: if goal.is_shard { digest_of_inputs(self.builder, suite, build) } else { String::new() },
            unwoven: passing.unwoven.clone(),
            skipped_tests: passing.skipped.clone(),
        });
        if let Some(changes) = changes
            && let Some(changed_tests) = &changes.tests
        {
            let is_concerned = changed_tests.selector(suite, sources, catalog, harness.tree().root());
            state.narrow(|mutant| {
                changes.edited.contains(&mutant) || is_concerned(mutant, build.woven.triggers.get(&mutant))
            });
        }
        if let Some(only) = &goal.only {
            Arc::make_mut(&mut state.selection).0.retain(|mutant, _| only.contains(mutant));
        }
        state.is_traced = true;
        // If the sandbox does not show what a test reads, the test may have read any file that git ignores.
        let has_unseen_reads =
            !harness.sandbox.protection.sees_effects || suite.tests.iter().any(|test| test.trace.is_unwatched);
        if let Some(cause) = &self.secrets().use_by_project {
            state.withhold_outputs(cause);
        } else if has_unseen_reads {
            state.withhold_outputs("the sandbox cannot see which files a test reads");
        }
        Ok(())
    }

    pub fn secrets(&self) -> Arc<Secrets> {
        self.secrets.borrow().clone()
    }

    pub fn set_secrets(&self, secrets: Secrets) {
        let secrets = Arc::new(secrets);
        self.observer.secrets_found(&secrets);
        self.secrets.replace(secrets);
    }

    /// A test's output may show what the test read from a file that git ignores. `paths` are as the test named them.
    pub fn add_secrets_in<'p>(&self, paths: impl IntoIterator<Item = &'p PathBuf>) {
        let mut known = self.read_by_tests.borrow_mut();
        let new_paths = paths.into_iter().filter(|&path| known.insert(path.clone()));
        let originals = new_paths.map(|path| self.builder.layout.tree.original_of(path));
        // Each test reads its own program. Git ignores that file too, but it holds no settings of the user's.
        let is_built =
            |path: &Path| path.starts_with(self.builder.layout.work()) || path.ancestors().any(is_profile_folder);
        let files: Vec<PathBuf> = originals.filter(|path| path.is_file() && !is_built(path)).collect();
        if !files.is_empty() {
            self.set_secrets(self.secrets().with_files(&files, &self.discovery.sources));
        }
    }

    /// The files in and beside the workspace that tests have read in this run, even if those tests failed.
    pub fn files_read_by_tests(&self) -> Vec<PathBuf> {
        self.survey.near_files(self.read_by_tests.borrow().iter())
    }

    pub fn without_secrets(&self, error: Error) -> Error {
        let text = self.secrets().redact(&format!("{error:#}"));
        if error.is::<UnallowedServers>() {
            // The user needs the server's address, even if a variable holds it.
            error
        } else if error.is::<UsageError>() {
            UsageError(text).into()
        } else {
            anyhow!(text)
        }
    }

    fn warn_of_open_network(&self, harness: &Harness, suite: &Suite) {
        if let Some((test, _)) = suite.each_test().find(|(_, test)| test.trace.is_unwatched)
            && !harness.unwatched_protection().refuses_connections
        {
            let name = suite.name_of(test);
            self.observer
                .warn(&format!("the test {name} runs unwatched, so its mutants cannot be kept from any server"));
        }
    }

    fn advice_for_empty_suite(&self) -> String {
        let Builder { workspace, tests, .. } = self.builder;
        let advice = if !workspace.members().iter().all(|package| workspace.is_tested(package)) {
            "if they are in another member, pass --test-workspace, or --workspace to mutate all members"
        } else if tests.uses_nextest() {
            "check the filters, among them nextest's `default-filter`"
        } else if tests.is_narrowing() {
            "check the flags and arguments that choose tests"
        } else {
            "`cargo fitcheck suggest` can propose some"
        };
        format!("there are no tests to run, so nothing can be measured; {advice}")
    }
}
