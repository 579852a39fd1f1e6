//! Finds a build in which the tests pass without any mutant.
//!
//! It starts with everything woven, and with every shortcut. If the build or a test fails, it finds out
//! which of those is the cause, and takes back no more than that.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use fitcheck_sandbox::Effects;
use fitcheck_source::weave::{Piece, Plan, fewest};

use super::progress::{Progress, warn};
use super::survey::Selected;
use super::{Cli, Survey};
use crate::build::{Builder, Doctests, Optimised, WovenBuild};
use crate::measure::harness::Harness;
use crate::measure::secrets::Secrets;
use crate::measure::trace::{self, Failure, SlowTest, Suite, TestName, Tracing};
use crate::report::Unwoven;
use crate::text::{count, printable};

/// A test that takes less is not worth a second build by itself.
const LEAST_PATIENCE: Duration = Duration::from_secs(2);
/// The search for what to leave unwoven takes at most this many builds. One cause among a thousand functions needs fewer.
const MOST_BUILDS: usize = 24;

pub struct PassingBuild<'a> {
    survey: &'a Survey,
    cli: &'a Cli,
    progress: &'a Progress,
    /// With those that the build has shown.
    pub secrets: Arc<Secrets>,
    pub plan: Plan<'a>,
    pub build: WovenBuild<'a>,
    /// How far the programs were optimised when the tests' times were taken.
    pub traced_as: Optimised,
    pub unwoven: Vec<Unwoven>,
    /// The tests that fail with nothing woven, and that the user has chosen to do without.
    pub skipped: BTreeSet<TestName>,
}

impl<'a> PassingBuild<'a> {
    /// Weaves the `selected` mutants in, and builds the tests.
    pub fn weave(
        builder: Builder<'a>,
        survey: &'a Survey,
        cli: &'a Cli,
        progress: &'a Progress,
        secrets: &Secrets,
        selected: &Selected,
    ) -> Result<Self> {
        let Survey { sources, catalog, .. } = survey;
        let wanted = selected.values().filter(|skip| skip.is_none()).count();
        progress.stage("Building", &format!("{} into the tests", count(wanted, "mutant")));
        let mut plan = Plan::new(sources, catalog, |mutant| selected.get(&mutant) == Some(&None));
        plan.watches_values = cli.explains();
        let build = WovenBuild::open(builder, sources)?;
        let mut passing = Self {
            survey,
            cli,
            progress,
            secrets: Arc::new(secrets.clone()),
            plan,
            build,
            traced_as: Optimised::Nothing,
            unwoven: Vec::new(),
            skipped: BTreeSet::new(),
        };
        passing.build_all()?;
        Ok(passing)
    }

    fn build_all(&mut self) -> Result<()> {
        while let Err(unbuilt) = self.build.build(&mut self.plan, Doctests::All)? {
            let builds =
                |this: &mut Self, mut plan: Plan<'a>| Ok(this.build.build(&mut plan, Doctests::Named(&[]))?.is_ok());
            if self.plan.pieces().is_empty() || !builds(self, self.plain_plan())? {
                self.build.ensure_project_builds()?;
                return Err(unbuilt.into_error());
            }
            self.unweave(self.plan.suspects(|_| false), "the build fails", builds)?;
        }
        self.secrets = Arc::new(self.secrets.with_build(&self.build, &self.survey.sources));
        self.plan.private_inputs.clone_from(&self.secrets.inputs);
        Ok(())
    }

    /// A test's output may show what it read from a file that git ignores.
    pub fn secrets_of_tests<'e>(&self, harness: &Harness, tests: impl Iterator<Item = &'e Effects>) -> Secrets {
        let read: BTreeSet<&PathBuf> = tests.flat_map(|effects| &effects.read).collect();
        let read: Vec<PathBuf> = read.into_iter().map(|path| harness.tree().original_of(path)).collect();
        self.secrets.with_files(&read, &self.survey.sources)
    }

    fn describe(&self, harness: &Harness, failures: &[Failure]) -> String {
        let secrets = self.secrets_of_tests(harness, failures.iter().map(|failure| &failure.effects));
        let mut text = secrets.redact(&trace::describe(failures));
        let protection = harness.sandbox.protection;
        if !protection.sees_effects && protection.refuses_writes {
            text += "\nnote: this system does not show what the sandbox refuses. A test that writes outside its copy and its \
                     TMPDIR needs `--allow-write PATH`, and one that uses a server needs `--allow-connect ADDRESS`";
        }
        text
    }

    fn plain_plan(&self) -> Plan<'a> {
        self.plan.without(&self.plan.pieces())
    }

    /// Traces the tests until they all pass. One that takes longer than the build is not waited for, but optimised.
    pub fn trace(&mut self, harness: &Harness) -> Result<Suite> {
        let mut patience = self.build.compile_time().max(LEAST_PATIENCE);
        loop {
            self.progress.stage("Tracing", "the tests without any mutant");
            let advance = |total| self.progress.advance(total);
            let suite = match self.run_tests(harness, patience, &|_| true, &advance) {
                Err(error) if error.is::<SlowTest>() => {
                    patience = Duration::MAX;
                    self.optimise(Optimised::Workspace, || Ok(true))?;
                    continue;
                }
                other => other?,
            };
            let has_failing_doctest = suite.failures.iter().any(|failure| failure.is_doctest);
            if suite.failures.is_empty() && self.build.broken_doctests.is_empty() {
                self.traced_as = self.build.optimised();
                return Ok(suite);
            } else if self.build.optimised() != Optimised::Nothing {
                self.build.rebuild(Optimised::Nothing)?;
            } else if !(has_failing_doctest && self.build.separate_doctests()?) {
                self.get_past(harness, &self.failures(suite))?;
                self.build_all()?;
            }
        }
    }

    /// Goes back to the programs as they were unless the new ones are `good`.
    pub fn optimise(&mut self, wanted: Optimised, good: impl FnOnce() -> Result<bool>) -> Result<()> {
        self.progress.stage("Optimising", "the tests, since some are slow");
        let before = self.build.optimised();
        if self.build.rebuild(wanted).is_err() || !good()? {
            self.build.rebuild(before)?;
        }
        Ok(())
    }

    fn run_tests(
        &self,
        harness: &Harness,
        patience: Duration,
        is_wanted: &dyn Fn(&TestName) -> bool,
        progress: &(dyn Fn(usize) + Sync),
    ) -> Result<Suite> {
        let (catalog, woven) = (&self.survey.catalog, &self.build.woven);
        let mut tracers = harness.workers(self.cli.run.jobs(), woven)?;
        Suite::trace(
            &mut tracers,
            self.build.programs.clone(),
            &Tracing {
                sources: &self.survey.sources,
                catalog,
                woven,
                patience,
                skipped: &self.skipped,
                is_wanted,
                progress,
            },
        )
    }

    fn failures(&self, suite: Suite) -> Vec<Failure> {
        let broken = self.build.broken_doctests.iter().cloned().map(Failure::of_build);
        suite.failures.into_iter().chain(broken).collect()
    }

    /// Builds by another plan, and gives those of the `failures` that happen there too.
    fn repeat(&mut self, harness: &Harness, mut plan: Plan<'a>, failures: &[Failure]) -> Result<Vec<Failure>> {
        let doctests: Vec<&str> = failures.iter().filter(|it| it.is_doctest).map(|it| it.test.name.as_str()).collect();
        if self.build.build(&mut plan, Doctests::Named(&doctests))?.is_err() {
            return Ok(failures.to_vec());
        }
        let is_among = |test: &TestName| failures.iter().any(|failure| failure.test == *test);
        let mut again = self.failures(self.run_tests(harness, Duration::MAX, &is_among, &|_| ())?);
        again.retain(|failure| is_among(&failure.test));
        Ok(again)
    }

    /// Changes the plan, the kind of build or the choice of tests, so that fewer of the `failures` happen.
    fn get_past(&mut self, harness: &Harness, failures: &[Failure]) -> Result<()> {
        self.progress.stage("Checking", &format!("{} with nothing woven", count(failures.len(), "failing test")));
        let plain = self.repeat(harness, self.plain_plan(), failures)?;
        if !plain.is_empty() && !self.build.is_faithful() {
            self.build.set_faithful(true);
            if self.repeat(harness, self.plain_plan(), &plain)?.len() < plain.len() {
                warn("a test needs debug information, backtraces or a process of its own, so this run is slower");
                return Ok(());
            }
            self.build.set_faithful(false);
        }
        ensure!(plain.is_empty() || self.cli.tests.skip_failing, self.describe(harness, &plain));
        for Failure { test, is_doctest, .. } in plain {
            if is_doctest {
                self.build.excuse_doctest(&test.name);
            }
            self.skipped.insert(test);
        }

        let woven_only: Vec<Failure> = failures.iter().filter(|it| !self.skipped.contains(&it.test)).cloned().collect();
        let Some(first) = woven_only.first() else { return Ok(()) };
        if self.plan.pieces().is_empty() {
            bail!(self.describe(harness, &woven_only));
        }
        let suspects = self.plan.suspects(|site| woven_only.iter().any(|failure| failure.reached.contains(site)));
        let passes = |this: &mut Self, plan| Ok(this.repeat(harness, plan, &woven_only)?.is_empty());
        self.unweave(suspects, &format!("the test `{}` fails", first.test.name), passes)
    }

    /// Leaves as little unwoven as it takes for a plan to `work`. The plain plan must work, and the present one not.
    fn unweave(
        &mut self,
        suspects: Vec<Piece>,
        cause: &str,
        works: impl Fn(&mut Self, Plan<'a>) -> Result<bool>,
    ) -> Result<()> {
        self.progress.stage("Narrowing", &printable(&format!("down the code in which {cause} once it is woven")));
        let others = self.plan.pieces().into_iter().filter(|piece| !suspects.contains(piece)).collect();
        let needed = fewest(suspects, others, MOST_BUILDS, |pieces| {
            let plan = self.plan.without(pieces);
            works(self, plan)
        })?;
        self.plan = self.plan.without(&needed);
        let Survey { sources, catalog, .. } = self.survey;
        for piece in needed {
            if let Piece::Scope(scope) = piece {
                let (file, function) = (sources[catalog[scope].file].path.clone(), catalog[scope].name.clone());
                self.unwoven.push(Unwoven { file, function, cause: cause.to_owned() });
            }
        }
        Ok(())
    }
}
