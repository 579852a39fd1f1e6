//! Takes the wanted mutants through the stages, from the build to the report.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::progress::{Progress, warn};
use super::{Cli, Survey};
use crate::build::{Builder, OwnBuilder, Toolchain, WovenBuild};
use crate::explain::{Budget, Explainer, Explanations};
use crate::harness::Harness;
use crate::judge::{Allowance, Doubts, Judge, Judgement, Judgements, Triage, Verdict, is_worth_optimising};
use crate::mutate::MutantIndex;
use crate::report::{Findings, Report, Timings, assemble, count};
use crate::sandbox::{Scratch, can_confine_calls};
use crate::trace::Suite;
use crate::weave::{Plan, Trigger};
use crate::workspace::Layout;

/// By default explaining adds half to a run's time, or this if it is more.
const LEAST_EXPLAINING: Duration = Duration::from_secs(5);

/// What a run holds for as long as it lasts.
pub struct Resources {
    layout: Layout,
    toolchain: Toolchain,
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

impl<'a> Pipeline<'a> {
    pub fn new(survey: &'a Survey, resources: &'a Resources, cli: &'a Cli, progress: &'a Progress) -> Self {
        let Resources { layout, toolchain, scratch } = resources;
        let (workspace, scratch) = (&survey.workspace, scratch.path());
        let builder = Builder { workspace, layout, toolchain, cargo: &cli.cargo, tests: &cli.tests, scratch };
        Self { survey, cli, builder, progress }
    }

    pub fn build(&self) -> Result<(Plan<'a>, WovenBuild<'a>)> {
        let Survey { sources, catalog, selected, .. } = self.survey;
        let wanted = selected.keys().filter(|&&mutant| self.survey.is_wanted(mutant)).count();
        self.progress.stage("Building", &format!("{} into the tests", count(wanted, "mutant")));
        let mut plan = Plan::new(sources, catalog, |mutant| self.survey.is_wanted(mutant));
        plan.watches_values = self.cli.explains();
        let build = WovenBuild::new(self.builder, sources, &mut plan)?;
        Ok((plan, build))
    }

    fn explain(&self, plan: &Plan, build: &WovenBuild, judgements: &Judgements) -> Result<Explanations> {
        let undetected =
            judgements.values().filter(|it| matches!(it.verdict, Verdict::Survived | Verdict::Uncovered)).count();
        if undetected == 0 || !self.cli.explains() {
            return Ok(Explanations::new());
        }
        self.progress.stage("Explaining", &count(undetected, "undetected mutant"));
        let (Survey { sources, catalog, started, .. }, options) = (self.survey, &self.cli.run);
        let is_confined = can_confine_calls().then_some(true).or(options.explain_unconfined.then_some(false));
        if is_confined.is_none() {
            warn("no witnesses are looked for, since this system cannot confine the calls; see --explain-unconfined");
        }
        let usual = (started.elapsed() / 2).max(LEAST_EXPLAINING);
        let budget =
            Budget { time: options.explain_seconds.unwrap_or(usual), is_chosen: options.explain_seconds.is_some() };
        Explainer { sources, catalog, plan, build, scratch: self.builder.scratch, jobs: options.jobs(), is_confined }
            .explain(judgements, budget)
    }

    pub fn measure(&self) -> Result<Report> {
        let Survey { workspace, sources, catalog, selected, started } = self.survey;
        let Builder { layout, scratch, tests, .. } = self.builder;
        let (jobs, mut seconds, mut lap) = (self.cli.run.jobs(), Timings::default(), *started);
        let mut lap = || std::mem::replace(&mut lap, Instant::now()).elapsed().as_secs_f64();

        let (plan, mut build) = self.build()?;
        seconds.build = lap();

        self.progress.stage("Tracing", "the tests without any mutant");
        let harness = Harness::new(workspace, layout, scratch, tests, self.cli.run.allow_write.clone())?;
        let mut tracers = harness.workers(jobs, build.woven.site_count, true)?;
        if !tracers[0].protection().refuses_writes {
            warn("this system has no Landlock: tests run in a copy, but can write outside it");
        }
        let suite = Suite::trace(&mut tracers, build.programs.clone(), catalog, &build.woven, &|total| {
            self.progress.advance(total)
        })?;
        drop(tracers);
        seconds.trace = lap();

        let is_reached = |trigger: Trigger| !suite.reaching(trigger.site).is_empty();
        let Triage { mut settled, switched, own_builds } = Triage::of(selected, catalog, &plan, &build, is_reached);
        let describe = self.survey.describer();
        let observer = |mutant: MutantIndex, judgement: &Judgement| {
            if judgement.verdict == Verdict::Survived && !self.cli.is_audit() {
                self.progress.alert("Survived", &describe(mutant));
            }
            self.progress.advance(if judgement.own_build { own_builds.len() } else { switched.len() });
        };
        let allowance = Allowance::new(self.cli.run.limit_factor.get(), jobs);
        let judge = Judge {
            sources,
            catalog,
            suite: &suite,
            tree: &layout.tree,
            allowance,
            observer: &observer,
            doubts: Doubts::of(&suite),
            is_audit: self.cli.is_audit(),
        };
        let mut workers = harness.workers(jobs, build.woven.site_count, false)?;
        if is_worth_optimising(&suite, &switched, &build.woven) {
            self.progress.stage("Optimising", "the tests, since some are slow");
            if build.optimise().is_err() || !suite.still_passes(&mut workers)? {
                build.deoptimise()?;
            }
            seconds.build += lap();
        }
        let tests = count(suite.tests.len(), "test");
        if !switched.is_empty() {
            self.progress.stage("Testing", &format!("{} against {tests}", count(switched.len(), "mutant")));
            settled.extend(judge.switched(&mut workers, &switched)?);
        }
        seconds.switched = lap();

        if !own_builds.is_empty() {
            self.progress.stage(
                "Rebuilding",
                &format!("for {} that cannot be switched at run time", count(own_builds.len(), "mutant")),
            );
            let open = |is_confined: bool| {
                OwnBuilder::new(self.builder, is_confined.then(|| harness.confinement()).transpose()?, build.cpu())
            };
            settled.extend(judge.own_builds(&mut workers, &own_builds, open)?);
        }
        seconds.own_builds = lap();
        drop(workers);
        let explanations = self.explain(&plan, &build, &settled)?;
        seconds.explain = lap();
        seconds.total = started.elapsed().as_secs_f64();

        let (flaky, left_out) = (judge.doubts.flaky(), self.survey.left_out());
        Ok(assemble(Findings {
            sources,
            catalog,
            suite: &suite,
            flaky,
            judgements: settled,
            explanations,
            left_out,
            seconds,
        }))
    }
}
