//! Finds a build in which the tests pass without any mutant.
//!
//! The first build has everything woven, and takes every shortcut. If that build or one of its tests fails, further
//! builds find the cause, and only what causes the failure is given up.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use fitcheck_judge::Explaining;
use fitcheck_sandbox::cancel;
use fitcheck_source::weave::{Piece, Plan, fewest_that_suffice};

use super::assign::{Triage, triage};
use super::cache::{KeptTraces, KeptWeaving};
use super::stages::Stages;
use super::{Discovery, RunState, Selection, Unwoven, optimise};
use crate::build::{Doctests, Optimised, Program, WovenBuild, WovenOutcome};
use crate::measure::build_steps;
use crate::measure::harness::Harness;
use crate::measure::nextest::Nextest;
use crate::measure::trace::{Failure, Part, Suite, TestName, Traced, Tracer, describe_failures};
use crate::text::{count, printable};

/// A test that takes less time than this never brings about an optimised build by itself.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);
/// The search for what to leave unwoven takes at most this many builds. That is enough to find one function in a thousand.
const MOST_BUILDS: usize = 24;

/// A run with a deadline is optimised only if the time that is left would do for this many unoptimised builds.
const BUILDS_OF_TIME_TO_OPTIMISE: u32 = 10;

pub struct PassingBuild<'a> {
    pub stages: &'a Stages<'a>,
    pub plan: Plan<'a>,
    pub build: WovenBuild<'a>,
    /// How far the programs were optimised when the tests' times were taken.
    pub traced_as: Optimised,
    pub unwoven: Vec<Unwoven>,
    /// The tests that fail with nothing woven, and that the user has chosen to leave out.
    pub skipped: BTreeSet<TestName>,
}

impl<'a> PassingBuild<'a> {
    /// Weaves the wanted mutants in, and builds the tests.
    pub fn weave(stages: &'a Stages<'a>, selection: &Selection, explaining: Explaining) -> Result<Self> {
        let Discovery { sources, catalog, .. } = &**stages.discovery;
        let woven = match selection.wanted().count() {
            0 => "the probes".to_owned(),
            mutants => count(mutants, "mutant"),
        };
        stages.observer.stage("Building", &format!("{woven} into the tests"));
        let work = stages.builder.layout.work();
        let mut kept = KeptWeaving::read(work);
        if stages.builder.is_fresh {
            kept.memory.forget_repairs();
        }
        let new_plan = |kept: &KeptWeaving| {
            let mut plan = Plan::remembering(sources, catalog, |mutant| selection.wants(mutant), &kept.memory);
            plan.watches_values = explaining == Explaining::Everything;
            plan
        };
        let mut passing = Self {
            stages,
            plan: new_plan(&kept),
            build: WovenBuild::open(stages.builder, sources)?,
            traced_as: Optimised::Nothing,
            unwoven: Vec::new(),
            skipped: BTreeSet::new(),
        };
        passing.build_all()?;
        let setup = stages.survey.digest_of_all(stages.survey.inputs_of_build());
        if kept.memory.has_repairs() && setup != kept.setup {
            log::debug!("The last run's fallbacks are dropped, because more than the source has changed");
            kept.memory.forget_repairs();
            (passing.plan, passing.unwoven) = (new_plan(&kept), Vec::new());
            passing.build_all()?;
        }
        KeptWeaving { memory: passing.plan.memory(&kept.memory), setup }.write(work, &stages.secrets())?;
        Ok(passing)
    }

    /// Builds every test program. If the compiler rejects something that no repair can remove, some code is left unwoven.
    fn build_all(&mut self) -> Result<()> {
        while let WovenOutcome::Rejected(errors) = self.build.build(&mut self.plan, Doctests::All)? {
            log::debug!("The woven code does not build, and no switch is to blame:\n{errors}");
            self.build.ensure_project_builds()?;
            if self.plan.pieces().is_empty() || !self.builds(self.plain_plan())? {
                bail!("the project builds under cargo, but not under fitcheck\n\n{errors}");
            }
            self.unweave(self.plan.suspects(|_| false), "the build fails", Self::builds)?;
        }
        self.stages.set_secrets(self.stages.secrets().with_build(&self.build, &self.stages.discovery.sources));
        self.stages.survey.take_in_build(&self.build);
        self.plan.private_inputs.clone_from(&self.stages.secrets().inputs);
        for fallback in self.plan.take_fallbacks() {
            log::debug!("{fallback}");
        }
        Ok(())
    }

    /// Whether another plan builds, leaving the doctests aside.
    fn builds(&mut self, mut plan: Plan<'a>) -> Result<bool> {
        Ok(matches!(self.build.build(&mut plan, Doctests::Named(&[]))?, WovenOutcome::Built))
    }

    /// The plan with nothing woven.
    fn plain_plan(&self) -> Plan<'a> {
        self.plan.without(&self.plan.pieces())
    }

    /// Traces the tests, and changes the build until they all pass. A test that takes longer than the build did is not
    /// waited for: the tests are optimised first.
    pub fn trace(&mut self, harness: &Harness) -> Result<Suite> {
        let observer = self.stages.observer;
        let mut patience = self.build.compile_time().max(LEAST_PATIENCE);
        loop {
            observer.stage("Tracing", "the tests without any mutant");
            let mut suite = match self.trace_or_recall(harness, patience)? {
                Traced::Suite(suite) => *suite,
                Traced::TooSlow(test) => {
                    log::debug!("The test {test} takes longer than the build did, so the tests are optimised");
                    patience = Duration::MAX;
                    self.optimise(Optimised::Workspace)?;
                    continue;
                }
            };
            let failures = self.failures(&suite);
            let Some(Failure { test, .. }) = failures.first() else {
                self.traced_as = self.build.optimised();
                self.stages.add_secrets_in(suite.tests.iter().flat_map(|test| &test.trace.effects.read));
                self.kept_traces().write(&suite, &self.stages.secrets())?;
                self.trace_build_steps(harness, &mut suite)?;
                return Ok(suite);
            };
            let linked = harness.tree().linked();
            if !linked.is_empty() {
                harness.copy_bulky(&linked)?;
            } else if self.build.optimised() != Optimised::Nothing {
                log::debug!("The test {test} fails when it is optimised, so the tests are built unoptimised again");
                self.build.rebuild(Optimised::Nothing)?;
            } else if suite.failures.iter().any(|failure| failure.is_doctest) && self.build.separate_doctests()? {
                log::debug!(
                    "A doctest fails as edition 2024, so the doctests are built one by one in their own edition"
                );
            } else {
                self.get_past(harness, &failures)?;
                self.build_all()?;
            }
        }
    }

    fn kept_traces(&self) -> KeptTraces<'_> {
        KeptTraces::new(&self.stages.survey, self.stages.builder, &self.build, self.stages.digest_of_options())
    }

    /// Traces all the tests, except those whose traces from an earlier run still hold.
    fn trace_or_recall(&self, harness: &Harness, patience: Duration) -> Result<Traced> {
        let mut kept = self.kept_traces();
        if !self.stages.builder.is_fresh && !harness.nextest.as_ref().is_some_and(Nextest::has_scripts) {
            kept.read();
        }
        let observer = self.stages.observer;
        let tracer = Tracer {
            patience,
            earlier_trace: &|program: &Program, part: &Part| kept.get(program, part),
            progress: &|total| observer.advance(total),
            ..self.tracer()
        };
        self.run_tests(harness, tracer)
    }

    /// Optimises the traced tests if that will pay, and if they then still pass. Returns whether anything was built.
    pub fn optimise_if_worth_it(
        &mut self,
        suite: &mut Suite,
        state: &RunState,
        harness: &Harness,
        deadline: Option<Instant>,
    ) -> Result<bool> {
        let least_time = self.build.compile_time() * BUILDS_OF_TIME_TO_OPTIMISE;
        if deadline.is_some_and(|deadline| deadline < Instant::now() + least_time) {
            return Ok(false);
        }
        let mut triggers = Vec::new();
        for mutant in state.selection.wanted() {
            if state.store.needs_judging(state.discovery.key(mutant))
                && let Triage::Switched(trigger) = triage(mutant, self, Some(suite))
            {
                triggers.push(trigger);
            }
        }
        let before = self.build.optimised();
        let best = optimise::best_level(suite, &triggers, &self.build);
        if best <= before {
            return Ok(false);
        }
        self.optimise(best)?;
        suite.move_to(&self.build.programs)?;
        if !suite.still_passes(&mut harness.workers(self.stages.engine.options.workers, &self.build.woven)?)? {
            log::debug!("A test fails when it is optimised, so the tests are built again as they were");
            self.build.rebuild(before)?;
            suite.move_to(&self.build.programs)?;
        }
        // What a step makes depends on the libraries that it is compiled against.
        self.trace_build_steps(harness, suite)?;
        Ok(true)
    }

    /// Finds out which steps of the build run which mutants, if any mutant is in code that runs during the build.
    fn trace_build_steps(&self, harness: &Harness, suite: &mut Suite) -> Result<()> {
        let Discovery { workspace, sources, catalog, .. } = &**self.stages.discovery;
        let woven = &self.build.woven;
        if !woven.triggers.keys().any(|&mutant| sources[catalog[mutant].file].runs_at_build_time) {
            return Ok(());
        }
        let can_repeat_steps = harness.sandbox.protection.sees_effects
            && self.stages.builder.toolchain.runners.values().all(Vec::is_empty)
            && !workspace.may_lend_build_time_code();
        if !can_repeat_steps {
            return Ok(());
        }
        // A doctest or a macro can read a script's output without telling cargo. It must name the variable to do so.
        let may_hide_reads =
            sources.iter().any(|(_, file)| !file.path.ends_with("build.rs") && file.code.text().contains("OUT_DIR"));
        let read_by_tests = suite.tests.iter().flat_map(|test| &test.trace.effects.read);
        let inputs = self.build.inputs.files().filter(|_| !may_hide_reads);
        let used_files = inputs.map(|inputs| inputs.into_iter().chain(read_by_tests.cloned()).collect());
        let mut workers = harness.workers(self.stages.engine.options.jobs, woven)?;
        suite.build_steps = Some(build_steps::trace(self.build.steps()?, used_files.as_ref(), &mut workers)?);
        Ok(())
    }

    /// Builds the tests at a higher level of optimisation. If that build fails, they are built as they were.
    fn optimise(&mut self, level: Optimised) -> Result<()> {
        self.stages.observer.stage("Optimising", "the tests, since some are slow");
        let before = self.build.optimised();
        if let Err(error) = self.build.rebuild(level) {
            cancel::check()?;
            log::debug!("The optimised build fails, so the tests are built again as they were: {error:#}");
            self.build.rebuild(before)?;
        }
        Ok(())
    }

    /// A tracer that runs every test, however long that takes.
    fn tracer(&self) -> Tracer<'_> {
        Tracer {
            sources: &self.stages.discovery.sources,
            catalog: &self.stages.discovery.catalog,
            woven: &self.build.woven,
            patience: Duration::MAX,
            skipped: &self.skipped,
            is_wanted: &|_| true,
            earlier_trace: &|_, _| None,
            progress: &|_| (),
        }
    }

    fn run_tests(&self, harness: &Harness, tracer: Tracer) -> Result<Traced> {
        tracer.trace(&mut harness.workers(self.stages.engine.options.workers, &self.build.woven)?, &self.build.programs)
    }

    /// The tests that fail, and the doctests that do not build.
    fn failures(&self, suite: &Suite) -> Vec<Failure> {
        let broken_doctests = self.build.broken_doctests.iter().cloned().map(Failure::of_build);
        suite.failures.iter().cloned().chain(broken_doctests).collect()
    }

    /// Builds by another plan, and returns those of the `failures` that happen there too.
    fn repeat(&mut self, harness: &Harness, mut plan: Plan<'a>, failures: &[Failure]) -> Result<Vec<Failure>> {
        let doctests = failures.iter().filter(|failure| failure.is_doctest);
        let doctest_names: Vec<&str> = doctests.map(|failure| failure.test.name.as_str()).collect();
        if let WovenOutcome::Rejected(_) = self.build.build(&mut plan, Doctests::Named(&doctest_names))? {
            return Ok(failures.to_vec());
        }
        let has_failed = |test: &TestName| failures.iter().any(|failure| failure.test == *test);
        let mut repeated = match self.run_tests(harness, Tracer { is_wanted: &has_failed, ..self.tracer() })? {
            Traced::Suite(suite) => self.failures(&suite),
            Traced::TooSlow(test) => bail!("the test {test} was stopped for computing too long"),
        };
        repeated.retain(|failure| has_failed(&failure.test));
        Ok(repeated)
    }

    /// Changes the plan, the kind of build or the choice of tests, so that fewer of the `failures` happen.
    fn get_past(&mut self, harness: &Harness, failures: &[Failure]) -> Result<()> {
        let observer = self.stages.observer;
        observer.stage("Checking", &format!("{} with nothing woven", count(failures.len(), "failing test")));
        let plain_failures = self.repeat(harness, self.plain_plan(), failures)?;
        if !plain_failures.is_empty() && !self.build.is_faithful() {
            self.build.set_faithful(true);
            if self.repeat(harness, self.plain_plan(), &plain_failures)?.len() < plain_failures.len() {
                observer
                    .warn("a test needs debug information, backtraces or a process of its own, so this run is slower");
                return Ok(());
            }
            self.build.set_faithful(false);
        }
        let may_skip = self.stages.builder.tests.skip_failing;
        ensure!(plain_failures.is_empty() || may_skip, self.describe(harness, &plain_failures));
        for Failure { test, is_doctest, .. } in plain_failures {
            log::debug!("The test {test} is left out, because it fails with nothing woven");
            if is_doctest {
                self.build.excuse_doctest(&test.name);
            }
            self.skipped.insert(test);
        }

        let mut woven_failures = failures.to_vec();
        woven_failures.retain(|failure| !self.skipped.contains(&failure.test));
        let Some(first) = woven_failures.first() else { return Ok(()) };
        ensure!(!self.plan.pieces().is_empty(), self.describe(harness, &woven_failures));
        let suspects = self.plan.suspects(|site| woven_failures.iter().any(|failure| failure.reached.contains(site)));
        let passes = |this: &mut Self, plan| Ok(this.repeat(harness, plan, &woven_failures)?.is_empty());
        self.unweave(suspects, &format!("the test `{}` fails", first.test.name), passes)
    }

    /// The error message for tests that fail without any mutant.
    fn describe(&self, harness: &Harness, failures: &[Failure]) -> String {
        self.stages.add_secrets_in(failures.iter().flat_map(|failure| &failure.effects.read));
        let mut text = describe_failures(failures);
        let protection = harness.sandbox.protection;
        if !protection.sees_effects && protection.refuses_writes {
            text += "\nnote: this system does not show what the sandbox refuses. A test that writes outside its copy and its \
                     TMPDIR needs `--allow-write PATH`, and one that uses a server needs `--allow-connect ADDRESS`";
        }
        text
    }

    /// Leaves as little unwoven as it takes for a plan to work. The plan with nothing woven must work, and the present
    /// plan must not. `cause` says what goes wrong.
    fn unweave(
        &mut self,
        suspects: Vec<Piece>,
        cause: &str,
        works: impl Fn(&mut Self, Plan<'a>) -> Result<bool>,
    ) -> Result<()> {
        self.stages
            .observer
            .stage("Narrowing", &printable(&format!("down the code in which {cause} once it is woven")));
        let others = self.plan.pieces().into_iter().filter(|piece| !suspects.contains(piece)).collect();
        let needed = fewest_that_suffice(suspects, others, MOST_BUILDS, |pieces| {
            let plan = self.plan.without(pieces);
            works(self, plan)
        })?;
        self.plan = self.plan.without(&needed);
        let Discovery { sources, catalog, .. } = &**self.stages.discovery;
        for piece in needed {
            if let Piece::Scope(scope) = piece {
                let file = sources[catalog[scope].file].path.clone();
                let function = catalog[scope].name.clone();
                log::debug!("`{function}` in {file} is left unwoven, because {cause} otherwise");
                self.unwoven.push(Unwoven { file, function, cause: cause.to_owned() });
            }
        }
        Ok(())
    }
}
