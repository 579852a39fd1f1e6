//! Takes the wanted mutants through the stages, from the build to the report.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;

use super::progress::{Progress, warn};
use super::{Cli, Survey};
use crate::build::{Builder, OwnBuilder, Toolchain, WovenBuild};
use crate::harness::{Harness, Worker};
use crate::judge::{Allowance, Doubts, Judge, Judgement, Verdict, is_worth_optimising};
use crate::mutate::MutantIndex;
use crate::report::{Findings, Report, Timings, assemble, count};
use crate::sandbox::Scratch;
use crate::trace::Suite;
use crate::weave::{Plan, Route, Trigger};
use crate::workspace::Layout;

type Judgements = BTreeMap<MutantIndex, Judgement>;

/// What a run holds for as long as it lasts.
pub struct Premises {
    layout: Layout,
    toolchain: Toolchain,
    scratch: Scratch,
}

impl Premises {
    pub fn claim(survey: &Survey) -> Result<Self> {
        Ok(Self {
            layout: Layout::claim(&survey.workspace)?,
            toolchain: Toolchain::detect()?,
            scratch: Scratch::create()?,
        })
    }
}

/// The selected mutants, by what is still to be done with them.
#[derive(Default)]
pub struct Sorted {
    pub settled: Judgements,
    switched: Vec<(MutantIndex, Trigger)>,
    own_builds: Vec<MutantIndex>,
}

pub struct Course<'a> {
    survey: &'a Survey,
    cli: &'a Cli,
    builder: Builder<'a>,
    progress: &'a Progress,
}

impl<'a> Course<'a> {
    pub fn new(survey: &'a Survey, premises: &'a Premises, cli: &'a Cli, progress: &'a Progress) -> Self {
        let Premises { layout, toolchain, scratch } = premises;
        let (workspace, scratch) = (&survey.workspace, scratch.path());
        let builder = Builder { workspace, layout, toolchain, cargo: &cli.cargo, tests: &cli.tests, scratch };
        Self { survey, cli, builder, progress }
    }

    pub fn build(&self) -> Result<(Plan<'a>, WovenBuild<'a>)> {
        let Survey { sources, catalog, selected, .. } = self.survey;
        let wanted = selected.keys().filter(|&&mutant| self.survey.is_wanted(mutant)).count();
        self.progress.stage("Building", &format!("{} into the tests", count(wanted, "mutant")));
        let mut plan = Plan::new(sources, catalog, |mutant| self.survey.is_wanted(mutant));
        let build = WovenBuild::new(self.builder, sources, &mut plan)?;
        Ok((plan, build))
    }

    pub fn sort(&self, plan: &Plan, build: &WovenBuild, is_reached: impl Fn(Trigger) -> bool) -> Sorted {
        let mut sorted = Sorted::default();
        for (&mutant, skip) in &self.survey.selected {
            let (region, trigger) = (self.survey.catalog[mutant].region, build.woven.triggers.get(&mutant).copied());
            let is_compiled =
                build.compiled.contains(&region) || !plan.is_marked(region) || trigger.is_some_and(&is_reached);
            let mut settle = |verdict: Verdict| drop(sorted.settled.insert(mutant, verdict.into()));
            match (skip, plan.route(mutant), trigger) {
                (Some(reason), ..) => settle(Verdict::Skipped(reason.clone())),
                (_, Route::Invalid(message), _) => settle(Verdict::Invalid(message.clone())),
                (_, Route::SameValue, _) => settle(Verdict::Equivalent("the constant keeps its value".to_owned())),
                _ if !is_compiled => settle(Verdict::Skipped("not compiled in this build".to_owned())),
                (_, _, Some(trigger)) => sorted.switched.push((mutant, trigger)),
                (_, _, None) => sorted.own_builds.push(mutant),
            }
        }
        sorted
    }

    pub fn measure(&self) -> Result<Report> {
        let Survey { workspace, sources, catalog, started, .. } = self.survey;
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

        let Sorted { mut settled, switched, own_builds } =
            self.sort(&plan, &build, |trigger| !suite.reaching(trigger.reach).is_empty());
        let describe = self.survey.describer();
        let observer = |mutant: MutantIndex, judgement: &Judgement| {
            if judgement.verdict == Verdict::Survived {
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
        };
        let mut workers = harness.workers(jobs, build.woven.site_count, false)?;
        if is_worth_optimising(&suite, &switched, &build.woven) {
            self.progress.stage("Optimising", "the tests, since some are slow");
            if build.optimise().is_err() || !suite.still_passes(&mut workers)? {
                build.deoptimise()?;
            }
            seconds.build += lap();
        }
        self.progress.stage(
            "Testing",
            &format!("{} against {}", count(switched.len(), "mutant"), count(suite.tests.len(), "test")),
        );
        settled.extend(judge.switched(&mut workers, &switched)?);
        seconds.switched = lap();

        settled.extend(self.own_builds(&judge, &harness, &mut workers[0], &build, &own_builds)?);
        seconds.own_builds = lap();
        seconds.total = started.elapsed().as_secs_f64();

        let (flaky, left_out) = (judge.doubts.flaky(), self.survey.left_out());
        Ok(assemble(Findings { sources, catalog, suite: &suite, flaky, judgements: settled, left_out, seconds }))
    }

    /// One at a time: cargo locks its build folder, and keeps the cores busy by itself.
    fn own_builds(
        &self,
        judge: &Judge,
        harness: &Harness,
        worker: &mut Worker,
        woven: &WovenBuild,
        mutants: &[MutantIndex],
    ) -> Result<Judgements> {
        let mut judgements = Judgements::new();
        if mutants.is_empty() {
            return Ok(judgements);
        }
        self.progress.stage("Testing", &format!("{}, each with a build of its own", count(mutants.len(), "mutant")));
        let runs_in_build =
            |mutant: &&MutantIndex| self.survey.sources[self.survey.catalog[**mutant].file].runs_at_build_time;
        let (early, late): (Vec<_>, Vec<_>) = mutants.iter().partition(runs_in_build);
        for (group, is_confined) in [(late, false), (early, true)].into_iter().filter(|(group, _)| !group.is_empty()) {
            let confinement = is_confined.then(|| harness.confinement()).transpose()?;
            let mut builder = OwnBuilder::new(self.builder, confinement, woven.cpu())?;
            for &mutant in group {
                let judgement = match &mut builder {
                    Ok(builder) => judge.with_own_build(worker, builder, mutant)?,
                    Err(reason) => Verdict::Skipped(reason.clone()).into(),
                };
                judgements.insert(mutant, judgement);
            }
        }
        Ok(judgements)
    }
}
