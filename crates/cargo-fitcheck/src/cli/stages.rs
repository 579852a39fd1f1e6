//! Takes the mutants that lack a result through the stages, from the build to their explanations.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow, ensure};
use fitcheck_sandbox::can_confine_calls;
use fitcheck_source::error::UsageError;
use fitcheck_source::mutate::MutantIndex;

use super::ledger::{Entries, Ledger};
use super::passing_build::PassingBuild;
use super::progress::{Progress, warn};
use super::resources::Resources;
use super::survey::Selected;
use super::{Cli, Survey};
use crate::build::Builder;
use crate::engine::cache::digest_of_inputs;
use crate::measure::harness::{Harness, Reads};
use crate::measure::judge::{Judgements, Verdict};
use crate::measure::nextest::Nextest;
use crate::measure::secrets::Secrets;
use crate::measure::trace::{Suite, UnallowedServers};
use crate::report::{Results, TestSummary, Timings};
use crate::search::explain::{Budget, Explainer, Explanations, Miss};
use crate::text::count;

/// By default explaining adds half to a run's time, or this if it is more.
const LEAST_EXPLAINING: Duration = Duration::from_secs(5);

pub struct Pipeline<'a> {
    pub(super) survey: &'a Survey,
    pub(super) cli: &'a Cli,
    pub(super) builder: Builder<'a>,
    pub(super) resources: &'a Resources,
    pub(super) progress: &'a Progress,
}

/// Gives the time since it last did to one stage.
pub(super) struct Stopwatch<'a>(&'a Ledger<'a>, Instant);

impl Stopwatch<'_> {
    pub(super) fn lap(&mut self, stage: fn(&mut Timings) -> &mut f64) {
        *stage(&mut self.0.entries().seconds) += std::mem::replace(&mut self.1, Instant::now()).elapsed().as_secs_f64();
    }
}

impl<'a> Pipeline<'a> {
    pub fn new(survey: &'a Survey, resources: &'a Resources, cli: &'a Cli, progress: &'a Progress) -> Self {
        let Resources { layout, toolchain, scratch, .. } = resources;
        let (workspace, scratch) = (&survey.workspace, scratch.path());
        let builder = Builder { workspace, layout, toolchain, cargo: &cli.cargo, tests: &cli.tests, scratch };
        Self { survey, cli, builder, resources, progress }
    }

    pub fn build(&self, selected: &Selected) -> Result<PassingBuild<'a>> {
        PassingBuild::weave(self.builder, self.survey, self.cli, self.progress, &self.resources.secrets, selected)
    }

    /// `baseline` has the undetected mutants that do not stop a run with `--stop-at-survivor`.
    pub fn measure(&self, ledger: &Ledger, baseline: &HashSet<String>) -> Result<PassingBuild<'a>> {
        self.resources.ensure_safe_to_run(self.cli)?;
        let mut watch = Stopwatch(ledger, self.survey.started);
        let harness = self.harness()?;
        // An earlier verdict may yet be doubted, so those mutants are built in too.
        let selected = ledger.entries().selected.clone();
        let mut passing = self.build(&selected)?;
        watch.lap(|seconds| &mut seconds.build);

        let suite = passing.trace(&harness)?;
        ensure!(!suite.tests.is_empty() || self.cli.suggests(), self.no_tests());
        self.warn_of_open_network(&harness, &suite);
        self.open_ledger(&mut ledger.entries(), &passing, &harness, &suite);
        ledger.checkpoint()?;
        watch.lap(|seconds| &mut seconds.trace);

        let is_news = |mutant: MutantIndex| !baseline.contains(self.survey.catalog[mutant].id.as_str());
        // A survivor that stopped the run may yet be proved equivalent, and then the run goes on.
        loop {
            let judged = self.judge(ledger, &harness, &mut passing, &suite, &is_news, &mut watch);
            judged.map_err(|error| {
                let effects = suite.tests.iter().map(|test| &test.trace.effects);
                redacted(error, &passing.secrets_of_tests(&harness, effects))
            })?;
            self.explain_the_rest(ledger, &passing)?;
            watch.lap(|seconds| &mut seconds.explain);
            let entries = ledger.entries();
            if entries.unfinished(false).is_empty() || entries.undetected().any(is_news) {
                return Ok(passing);
            }
        }
    }

    /// An error may quote a test or the compiler.
    pub fn without_secrets(&self, error: Error) -> Error {
        redacted(error, &self.resources.secrets)
    }

    fn warn_of_open_network(&self, harness: &Harness, suite: &Suite) {
        if let Some((test, _)) = suite.each_test().find(|(_, test)| test.trace.is_unwatched)
            && !harness.unwatched_protection().refuses_connections
        {
            warn(&format!(
                "the test {} runs unwatched, so its mutants cannot be kept from any server",
                suite.name_of(test)
            ));
        }
    }

    /// The paths as the user's project has them, without our own. `None` if a path shows a secret, which no cache may hold.
    pub(super) fn lasting(&self, reads: Reads) -> Option<Reads> {
        let Builder { layout, scratch, .. } = self.builder;
        let lasting = |paths: BTreeSet<PathBuf>| -> BTreeSet<PathBuf> {
            paths.iter().filter(|path| !path.starts_with(scratch)).map(|path| layout.tree.original_of(path)).collect()
        };
        let reads = Reads { files: lasting(reads.files), folders: lasting(reads.folders) };
        let shows_secret = |path: &PathBuf| !path.exists() && self.resources.secrets.are_in(&path.to_string_lossy());
        (!reads.files.iter().any(shows_secret)).then_some(reads)
    }

    pub(super) fn harness(&self) -> Result<Harness<'a>> {
        let Builder { workspace, layout, scratch, tests, .. } = self.builder;
        let nextest = tests.uses_nextest().then(|| Nextest::load(self.builder, self.cli.run.jobs())).transpose()?;
        for key in nextest.iter().flat_map(|nextest| &nextest.unfollowed_keys) {
            warn(&format!("`{key}` in nextest's configuration is not followed"));
        }
        Harness::new(workspace, layout, scratch, tests, nextest, &self.resources.sandbox)
    }

    fn no_tests(&self) -> String {
        let workspace = &self.survey.workspace;
        let advice = if !workspace.members().iter().all(|package| workspace.is_tested(package)) {
            "if they are in another member, pass --test-workspace, or --workspace to mutate all members"
        } else if self.cli.tests.uses_nextest() {
            "check the filters, among them nextest's `default-filter`"
        } else if self.cli.tests.is_narrowing() {
            "check the flags and arguments that choose tests"
        } else {
            "`cargo fitcheck suggest` can propose some"
        };
        format!("there are no tests to run, so nothing can be measured; {advice}")
    }

    fn explain_the_rest(&self, ledger: &Ledger, passing: &PassingBuild) -> Result<()> {
        let unexplained: Judgements = {
            let entries = ledger.entries();
            let judged = |mutant: MutantIndex| Some((mutant, entries.results.judgements.get(&mutant)?.clone()));
            entries.unfinished(self.cli.explains()).into_keys().filter_map(judged).collect()
        };
        if !unexplained.is_empty() {
            ledger.checkpoint()?;
            let explanations = self.explain(passing, &unexplained)?;
            ledger.entries().results.explanations.extend(explanations);
        }
        Ok(())
    }

    /// Enters what the build and the trace have shown.
    fn open_ledger(&self, entries: &mut Entries, passing: &PassingBuild, harness: &Harness, suite: &Suite) {
        let PassingBuild { plan, build, unwoven, skipped, .. } = passing;
        let Survey { sources, catalog, changes, .. } = self.survey;
        let tests = TestSummary::of(suite);
        let key = |test: &TestSummary| (test.file.clone(), test.name.clone());
        // Earlier results know their tests by number.
        if !tests.iter().map(key).eq(entries.results.tests.iter().map(key)) {
            entries.results = Results { tests, ..Results::default() };
        }
        entries.results.unwoven.clone_from(unwoven);
        entries.results.skipped_tests = skipped.iter().map(ToString::to_string).collect();
        let is_probed = |block| plan.is_traced(block) && !build.absent.contains(&catalog[block].region);
        entries.results.lines = suite.line_coverage(sources, catalog, is_probed);
        entries.results.inputs =
            self.cli.part.shard.map(|_| digest_of_inputs(self.builder, suite, build)).unwrap_or_default();
        let read = suite.inputs().filter(|_| !harness.nextest.as_ref().is_some_and(Nextest::has_run_scripts));
        let inputs = read.zip(build.inputs.as_ref()).map(|(read, built)| Reads { files: &read.files | built, ..read });
        entries.cache.note_inputs(inputs.and_then(|reads| self.lasting(reads)));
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

    fn explain(&self, passing: &PassingBuild, undetected: &Judgements) -> Result<Explanations> {
        self.progress.stage("Explaining", &count(undetected.len(), "undetected mutant"));
        let (started, options, explainer) = (self.survey.started, &self.cli.run, self.explainer(passing));
        if explainer.is_confined.is_none() {
            warn("no witnesses are looked for, since this system cannot confine the calls; see --explain-unconfined");
        }
        let usual = (started.elapsed() / 2).max(LEAST_EXPLAINING);
        let budget =
            Budget { time: options.explain_seconds.unwrap_or(usual), is_chosen: options.explain_seconds.is_some() };
        explainer.explain(&misses(undetected), budget)
    }

    pub fn explainer<'b>(&'b self, passing: &'b PassingBuild) -> Explainer<'b> {
        let PassingBuild { plan, build, secrets, .. } = passing;
        let (Survey { sources, catalog, .. }, options) = (self.survey, &self.cli.run);
        let is_confined = can_confine_calls().then_some(true).or(options.explain_unconfined.then_some(false));
        Explainer {
            sources,
            catalog,
            plan,
            build,
            scratch: self.builder.scratch,
            secrets,
            jobs: options.jobs(),
            is_confined,
        }
    }
}

pub fn redacted(error: Error, secrets: &Secrets) -> Error {
    let text = secrets.redact(&format!("{error:#}"));
    if error.is::<UnallowedServers>() {
        // The user needs the address, even if a variable holds it.
        error
    } else if error.is::<UsageError>() {
        UsageError(text).into()
    } else {
        anyhow!(text)
    }
}

pub fn misses(judgements: &Judgements) -> std::collections::BTreeMap<MutantIndex, Miss> {
    let miss = |verdict: &Verdict| if *verdict == Verdict::Survived { Miss::Survived } else { Miss::Uncovered };
    let undetected = judgements.iter().filter(|(_, judgement)| judgement.verdict.is_undetected());
    undetected.map(|(&mutant, judgement)| (mutant, miss(&judgement.verdict))).collect()
}
