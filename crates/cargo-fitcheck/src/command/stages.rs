//! Takes the mutants that lack a result through the stages, from the build to their explanations.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::ledger::{Entries, Ledger};
use super::progress::{Progress, warn};
use super::survey::Selected;
use super::{Cli, Survey};
use crate::build::{Builder, Optimised, OwnBuilder, Toolchain, WovenBuild};
use crate::cache::digest_of_inputs;
use crate::explain::{Budget, Explainer, Explanations};
use crate::harness::Harness;
use crate::judge::{Allowance, Doubts, Judge, Judgement, Judgements, Triage, Verdict, worth_optimising};
use crate::mutate::MutantIndex;
use crate::report::{Results, TestSummary, Timings};
use crate::sandbox::{Scratch, can_confine_calls};
use crate::text::count;
use crate::trace::{SlowTest, Suite, TestIndex};
use crate::weave::{Plan, Trigger};
use crate::workspace::Layout;

/// By default explaining adds half to a run's time, or this if it is more.
const LEAST_EXPLAINING: Duration = Duration::from_secs(5);

/// A test that takes less is not worth a second build by itself.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);

/// What a run holds for as long as it lasts.
pub struct Resources {
    pub layout: Layout,
    pub toolchain: Toolchain,
    scratch: Scratch,
}

impl Resources {
    pub fn claim(survey: &Survey) -> Result<Self> {
        Ok(Self {
            layout: Layout::claim(&survey.workspace)?,
            toolchain: Toolchain::detect()?,
            scratch: Scratch::create()?,
        })
    }
}

pub struct Pipeline<'a> {
    survey: &'a Survey,
    cli: &'a Cli,
    builder: Builder<'a>,
    progress: &'a Progress,
}

/// Gives the time since it last did to one stage.
struct Stopwatch<'a>(&'a Ledger<'a>, Instant);

impl Stopwatch<'_> {
    fn lap(&mut self, stage: fn(&mut Timings) -> &mut f64) {
        *stage(&mut self.0.entries().seconds) += std::mem::replace(&mut self.1, Instant::now()).elapsed().as_secs_f64();
    }
}

impl<'a> Pipeline<'a> {
    pub fn new(survey: &'a Survey, resources: &'a Resources, cli: &'a Cli, progress: &'a Progress) -> Self {
        let Resources { layout, toolchain, scratch } = resources;
        let (workspace, scratch) = (&survey.workspace, scratch.path());
        let builder = Builder { workspace, layout, toolchain, cargo: &cli.cargo, tests: &cli.tests, scratch };
        Self { survey, cli, builder, progress }
    }

    pub fn build(&self, selected: &Selected) -> Result<(Plan<'a>, WovenBuild<'a>)> {
        let Survey { sources, catalog, .. } = self.survey;
        let wanted = selected.values().filter(|skip| skip.is_none()).count();
        self.progress.stage("Building", &format!("{} into the tests", count(wanted, "mutant")));
        let mut plan = Plan::new(sources, catalog, |mutant| selected.get(&mutant) == Some(&None));
        plan.watches_values = self.cli.explains();
        let build = WovenBuild::new(self.builder, sources, &mut plan)?;
        Ok((plan, build))
    }

    pub fn measure(&self, ledger: &Ledger) -> Result<(Plan<'a>, WovenBuild<'a>)> {
        let Builder { workspace, layout, scratch, tests, .. } = self.builder;
        let mut watch = Stopwatch(ledger, self.survey.started);
        // An earlier verdict may yet be doubted, so those mutants are built in too.
        let selected = ledger.entries().selected.clone();
        let (plan, mut build) = self.build(&selected)?;
        watch.lap(|seconds| &mut seconds.build);

        let harness = Harness::new(workspace, layout, scratch, tests, self.cli.run.allow_write.clone())?;
        let suite = self.trace(&harness, &mut build, &mut watch)?;
        self.open_ledger(&mut ledger.entries(), &plan, &build, &suite);
        ledger.checkpoint()?;
        watch.lap(|seconds| &mut seconds.trace);

        self.judge(ledger, &harness, &plan, &mut build, &suite, &mut watch)?;
        let unexplained: Judgements = {
            let entries = ledger.entries();
            entries
                .unfinished(self.cli.explains())
                .keys()
                .map(|mutant| (*mutant, entries.results.judgements[mutant].clone()))
                .collect()
        };
        if !unexplained.is_empty() {
            ledger.checkpoint()?;
            let explanations = self.explain(&plan, &build, &unexplained)?;
            ledger.entries().results.explanations.extend(explanations);
        }
        watch.lap(|seconds| &mut seconds.explain);
        Ok((plan, build))
    }

    /// A test that takes longer than the build is not waited for, but optimised. If the tests fail, each
    /// shortcut of the build is taken back in turn.
    fn trace(&self, harness: &Harness, build: &mut WovenBuild, watch: &mut Stopwatch) -> Result<Suite> {
        let mut patience = build.compile_time().max(LEAST_PATIENCE);
        loop {
            let error = match self.trace_once(harness, build, patience) {
                Ok(suite) => return Ok(suite),
                Err(error) => error,
            };
            watch.lap(|seconds| &mut seconds.trace);
            patience = Duration::MAX;
            if error.is::<SlowTest>() {
                self.optimise(build, Optimised::Workspace, || Ok(true))?;
            } else if build.optimised() != Optimised::Nothing {
                build.rebuild(Optimised::Nothing)?;
            } else if !build.separate_doctests()? {
                return Err(error);
            }
            watch.lap(|seconds| &mut seconds.build);
        }
    }

    /// Goes back to the programs as they were unless the new ones are `good`.
    fn optimise(&self, build: &mut WovenBuild, wanted: Optimised, good: impl FnOnce() -> Result<bool>) -> Result<()> {
        self.progress.stage("Optimising", "the tests, since some are slow");
        let before = build.optimised();
        if build.rebuild(wanted).is_err() || !good()? {
            build.rebuild(before)?;
        }
        Ok(())
    }

    fn trace_once(&self, harness: &Harness, build: &WovenBuild, patience: Duration) -> Result<Suite> {
        self.progress.stage("Tracing", "the tests without any mutant");
        let mut tracers = harness.workers(self.cli.run.jobs(), build.woven.site_count, true)?;
        if !tracers[0].protection().refuses_writes {
            warn("tests run in a copy, but this system cannot keep them from writing outside it");
        }
        let advance = |total| self.progress.advance(total);
        let suite =
            Suite::trace(&mut tracers, build.programs.clone(), &self.survey.catalog, &build.woven, patience, &advance)?;
        ensure!(
            !suite.tests.is_empty() || self.cli.suggests(),
            "there are no tests to run, so nothing can be measured; `cargo fitcheck suggest` can propose some"
        );
        Ok(suite)
    }

    /// Enters what the build and the trace have shown.
    fn open_ledger(&self, entries: &mut Entries, plan: &Plan, build: &WovenBuild, suite: &Suite) {
        let Survey { sources, catalog, changes, .. } = self.survey;
        let tests = TestSummary::of(suite);
        let key = |test: &TestSummary| (test.file.clone(), test.name.clone());
        // Earlier results know their tests by number.
        if !tests.iter().map(key).eq(entries.results.tests.iter().map(key)) {
            entries.results = Results { tests, ..Results::default() };
        }
        let is_probed = |block| plan.is_traced(block) && build.compiled.contains(&catalog[block].region);
        entries.results.lines = suite.line_coverage(sources, catalog, is_probed);
        entries.results.inputs =
            self.cli.part.shard.map(|_| digest_of_inputs(self.builder, suite, build)).unwrap_or_default();
        entries.cache.note_inputs(suite.inputs().map(|read| &read | &build.inputs));
        if let Some(changes) = changes
            && let Some(tests) = &changes.tests
        {
            let is_concerned = tests.selector(suite, sources, catalog, self.builder.layout.tree.root());
            entries
                .selected
                .retain(|&it, _| changes.edited.contains(&it) || is_concerned(it, build.woven.triggers.get(&it)));
        }
        entries.count_reused();
    }

    fn last_killers(&self, entries: &Entries) -> BTreeMap<MutantIndex, TestIndex> {
        let tests: HashMap<&String, usize> =
            entries.results.tests.iter().enumerate().map(|(at, test)| (&test.name, at)).collect();
        let killer = |&mutant: &MutantIndex| {
            let name = entries.cache.last_killers.get(&self.survey.catalog[mutant].id)?;
            Some((mutant, TestIndex(*tests.get(name)?)))
        };
        entries.selected.keys().filter_map(killer).collect()
    }

    fn judge(
        &self,
        ledger: &Ledger,
        harness: &Harness,
        plan: &Plan,
        build: &mut WovenBuild,
        suite: &Suite,
        watch: &mut Stopwatch,
    ) -> Result<()> {
        let Survey { sources, catalog, .. } = self.survey;
        let (jobs, describe) = (self.cli.run.jobs(), self.survey.describer());
        let observer = |mutant: MutantIndex, judgement: &Judgement, total: usize| {
            if judgement.verdict == Verdict::Survived && self.cli.command.is_none() {
                self.progress.alert("Survived", &describe(mutant));
            }
            ledger.note(mutant, judgement);
            self.progress.advance(total);
        };
        let judge = Judge {
            sources,
            catalog,
            suite,
            tree: &self.builder.layout.tree,
            allowance: Allowance::new(self.cli.run.limit_factor.get(), jobs),
            observer: &observer,
            doubts: Doubts::of(suite),
            last_killers: self.last_killers(&ledger.entries()),
            is_audit: self.cli.is_audit(),
        };
        let mut workers = harness.workers(jobs, build.woven.site_count, false)?;
        let Triage { mut switched, mut own_builds, .. } = {
            let mut entries = ledger.entries();
            if !entries.results.is_vetted {
                judge.keep_believed(&mut workers, &mut entries.results.judgements)?;
            }
            let is_reached = |trigger: Trigger| !suite.reaching(trigger.site).is_empty();
            let mut triage = Triage::of(&entries.unfinished(false), catalog, plan, build, is_reached);
            entries.results.judgements.append(&mut triage.settled);
            triage
        };
        if build.woven.defers_constants {
            let broken = judge.breaking_constants(&mut workers, &switched)?;
            switched.retain(|(mutant, _)| !broken.contains(mutant));
            own_builds.extend(broken);
        }
        let optimised = worth_optimising(suite, &switched, &build.woven, build.compile_time());
        let as_traced = build.optimised();
        if optimised > as_traced {
            self.optimise(build, optimised, || suite.still_passes(&mut workers))?;
            watch.lap(|seconds| &mut seconds.build);
        }
        let mut judgements = Judgements::new();
        if !switched.is_empty() {
            self.progress.stage(
                "Testing",
                &format!("{} against {}", count(switched.len(), "mutant"), count(suite.tests.len(), "test")),
            );
            judgements.extend(judge.switched(&mut workers, &switched)?);
        }
        watch.lap(|seconds| &mut seconds.switched);
        if !own_builds.is_empty() {
            self.progress.stage(
                "Rebuilding",
                &format!("for {} that cannot be switched at run time", count(own_builds.len(), "mutant")),
            );
            let open = |is_confined: bool| {
                OwnBuilder::new(self.builder, is_confined.then(|| harness.confinement()).transpose()?, build, as_traced)
            };
            judgements.extend(judge.own_builds(&mut workers, &own_builds, open)?);
        }
        watch.lap(|seconds| &mut seconds.own_builds);
        let results = &mut ledger.entries().results;
        results.judgements.extend(judgements);
        judge.doubts.flaky().into_iter().for_each(|test| results.tests[test.0].is_flaky = true);
        results.is_vetted = true;
        Ok(())
    }

    fn explain(&self, plan: &Plan, build: &WovenBuild, undetected: &Judgements) -> Result<Explanations> {
        self.progress.stage("Explaining", &count(undetected.len(), "undetected mutant"));
        let (started, options, explainer) = (self.survey.started, &self.cli.run, self.explainer(plan, build));
        if explainer.is_confined.is_none() {
            warn("no witnesses are looked for, since this system cannot confine the calls; see --explain-unconfined");
        }
        let usual = (started.elapsed() / 2).max(LEAST_EXPLAINING);
        let budget =
            Budget { time: options.explain_seconds.unwrap_or(usual), is_chosen: options.explain_seconds.is_some() };
        explainer.explain(undetected, budget)
    }

    pub fn explainer<'b>(&'b self, plan: &'b Plan, build: &'b WovenBuild) -> Explainer<'b> {
        let (Survey { sources, catalog, .. }, options) = (self.survey, &self.cli.run);
        let is_confined = can_confine_calls().then_some(true).or(options.explain_unconfined.then_some(false));
        Explainer { sources, catalog, plan, build, scratch: self.builder.scratch, jobs: options.jobs(), is_confined }
    }
}
