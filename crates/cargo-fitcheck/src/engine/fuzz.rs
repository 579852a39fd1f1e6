//! The stages of `cargo fitcheck fuzz`: build with coverage, fuzz, save the failures, and see what code the cases reach.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use camino::Utf8PathBuf;
use fitcheck::__private::protocol::{Request, Shrunk, Task};
use fitcheck::__private::save_failure;
use fitcheck_judge::Explaining;
use fitcheck_sandbox::cancel;
use fitcheck_source::error::bail_usage;
use fitcheck_source::mutate::ScopeKind;
use fitcheck_source::weave::Woven;
use fixedbitset::FixedBitSet;

use super::passing_build::PassingBuild;
use super::stages::Stages;
use super::{Discovery, Selection};
use crate::build::{Program, driven};
use crate::measure::harness::{Arming, Harness};
use crate::measure::secrets::Secrets;
use crate::measure::trace::lines_in;
use crate::pool::in_parallel;
use crate::search::driving::{DrivenTest, has_properties, tests_of};
use crate::search::fuzz::{Failure, Plan, Status, Target, fuzz};
use crate::text::{count, seconds};

/// How often progress is shown.
const PAUSE: Duration = Duration::from_secs(5);
/// The time that one test gets to run its corpus in the woven build.
const REPLAY_TIME: Duration = Duration::from_secs(60);
/// Small and random cases follow for this long. The optimiser merges some branches, so the corpus may have no case for them.
const RANDOM_TIME: Duration = Duration::from_millis(200);

const NO_PROPERTY: &str = "no property was found to fuzz

help: write a `#[fitcheck::property]`, with the library of the same version as this command";

pub struct FuzzGoal {
    pub time: Duration,
    pub seed: u64,
    /// Only tests with this text in their names are fuzzed.
    pub filter: String,
}

/// What became of one test that has properties. No text here shows a secret.
pub struct FuzzedTest {
    pub name: String,
    pub cases: u64,
    pub features: usize,
    pub time: Duration,
    pub status: Status,
}

/// A function of which some lines were never run.
pub struct Unreached {
    pub file: Utf8PathBuf,
    pub function: String,
    pub lines: Vec<usize>,
    /// No line of the function was run.
    pub is_whole: bool,
}

pub struct Fuzzed {
    pub tests: Vec<FuzzedTest>,
    /// This is `None` if a property has failed, or if the user has interrupted the run.
    pub unreached: Option<Vec<Unreached>>,
}

impl Stages<'_> {
    pub(super) fn fuzz(&self, goal: &FuzzGoal) -> Result<Fuzzed> {
        self.engine.ensure_safe_to_run(self.observer)?;
        self.observer.stage("Building", "the tests, optimised and with coverage");
        let programs = driven::with_coverage(self.builder)?;
        let harness = self.harness()?;
        let mut workers = harness.workers(self.engine.options.jobs, &Woven::default())?;
        let mut tests = tests_of(&mut workers[0], programs.iter().filter(|program| has_properties(program)))?;
        if tests.is_empty() {
            bail_usage!("{NO_PROPERTY}");
        }
        tests.retain(|test| test.name.contains(&goal.filter));
        if tests.is_empty() {
            bail_usage!("no property was found to fuzz, because none has `{}` in its name", goal.filter);
        }

        self.observer.stage("Fuzzing", &format!("for {}, with the seed {}", seconds(goal.time), goal.seed));
        let corpus_folder = self.builder.layout.work().join("corpus");
        let plan =
            Plan { time: goal.time, seed: goal.seed, corpus_folder: &corpus_folder, is_fresh: self.builder.is_fresh };
        let (mut last_line, mut announced) = (Duration::ZERO, HashSet::new());
        let mut targets = fuzz(&mut workers, tests, &plan, |targets, now| {
            for (position, target) in targets.iter().enumerate() {
                if matches!(target.status, Status::Failed(_)) && announced.insert(position) {
                    self.observer.stage("Failed", &format!("{}, after {}", target.test.name, seconds(now)));
                }
            }
            if now >= last_line + PAUSE {
                last_line = now;
                self.observer.stage("", &progress(targets, now));
            }
        })?;
        drop(workers);
        self.warn_of_left_out(&targets);
        targets.retain(|target| !matches!(target.status, Status::NoProperty(_) | Status::Untried));
        if targets.is_empty() && !cancel::is_cancelled() {
            bail_usage!("{NO_PROPERTY}");
        }

        self.add_secrets_in(targets.iter().flat_map(|target| &target.read));
        for target in &mut targets {
            self.conclude(target, goal.time)?;
        }
        let has_failed = targets.iter().any(|target| matches!(target.status, Status::Failed(_) | Status::Refused(_)));
        let unreached =
            if has_failed || cancel::is_cancelled() { None } else { Some(self.unreached(&harness, &targets)?) };
        let summary = |target: Target| FuzzedTest {
            features: target.features(),
            time: target.time(),
            name: target.test.name,
            cases: target.cases,
            status: target.status,
        };
        Ok(Fuzzed { tests: targets.into_iter().map(summary).collect(), unreached })
    }

    fn warn_of_left_out(&self, targets: &[Target]) {
        for target in targets.iter().filter(|target| matches!(target.status, Status::NoProperty(false))) {
            self.observer.warn(&format!("the test {} failed before it came to any property", target.test.name));
        }
        let untried = targets.iter().filter(|target| matches!(target.status, Status::Untried)).count();
        if untried > 0 {
            self.observer.warn(&format!("the time was up before {} had a turn", count(untried, "test")));
        }
    }

    /// Stores what a test has found, and takes the secrets out of its report.
    fn conclude(&self, target: &mut Target, time: Duration) -> Result<()> {
        let secrets = self.secrets();
        match &mut target.status {
            Status::Failed(failure) => {
                failure.report = without_secrets(&failure.report, &secrets);
                self.save(target.test.program, failure);
            }
            Status::Refused(report) => *report = without_secrets(report, &secrets),
            Status::Passing if target.passed == 0 && !cancel::is_cancelled() => {
                let report = format!(
                    "the test `{}` discarded all its {}",
                    target.test.name,
                    count(target.cases as usize, "case")
                );
                target.status = Status::Failed(Failure { after: time, report, shrunk: None });
            }
            _ => {}
        }
        // The search copies the operands of comparisons to its cases, and one of those may be a secret.
        if secrets.use_by_project.is_none() { target.save_corpus() } else { Ok(()) }
    }

    /// Saves a failure in the user's package, and adds to its report where.
    fn save(&self, program: &Program, Failure { report, shrunk, .. }: &mut Failure) {
        let secrets = self.secrets();
        let Some(Shrunk { choices, input, tries, path }) = shrunk.as_ref().filter(|shrunk| !shrunk.path.is_empty())
        else {
            return;
        };
        let save = || {
            // The path comes out of the sandbox.
            let is_inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
            ensure!(is_inside && path.ends_with(".txt"), "that is outside the package");
            ensure!(secrets.redact_fragments(input) == *input, "the input holds a secret");
            if let Some(cause) = &secrets.use_by_project {
                bail!("the input may hold a secret, because {cause}");
            }
            let package =
                self.builder.workspace.members().iter().find(|package| package.name.as_str() == program.package);
            let file = package.context("its package is not a member")?.manifest_path.with_file_name(path);
            Ok(save_failure(file.as_ref(), choices, input, *tries)?)
        };
        *report += &match save() {
            Ok(()) => format!("\nsaved:  {path}"),
            Err(error) => format!("\nnot saved to {path}: {error}"),
        };
    }

    /// Runs each corpus in a woven build, whose probes know the source. The counters of an optimised build do not.
    fn unreached(&self, harness: &Harness, targets: &[Target]) -> Result<Vec<Unreached>> {
        let PassingBuild { plan, build, .. } = PassingBuild::weave(self, &Selection::default(), Explaining::Nothing)?;
        self.observer.stage("Tracing", "the cases that were kept");
        let mut workers = harness.workers(self.engine.options.jobs, &build.woven)?;
        let traces = in_parallel(&mut workers, targets, |worker, target| {
            let program = build
                .programs
                .iter()
                .find(|program| program.is_same(target.test.program))
                .context("a test program is gone")?;
            let task = Task::Search { seed: 0, time: RANDOM_TIME, size_factor: 1 };
            let request = Request { task, cases: target.corpus() };
            DrivenTest { program, name: target.test.name.clone() }.drive(
                worker,
                &request,
                Arming::Trace,
                REPLAY_TIME,
            )?;
            Ok(worker.reached())
        })?;
        let reached: FixedBitSet = traces.iter().flat_map(FixedBitSet::ones).collect();

        let Discovery { sources, catalog, .. } = &**self.discovery;
        let is_probed = |block| plan.is_traced(block) && !build.absent.contains(&catalog[block].region);
        let coverage: BTreeMap<_, _> = lines_in(&reached, sources, catalog, &plan.sites, is_probed);
        let names = self.discovery.names();
        let functions = catalog.scopes.iter().filter(|scope| matches!(scope.kind, ScopeKind::Function(_)));
        let unreached = functions.filter_map(|scope| {
            let (file, numbers) = (coverage.get(&scope.file)?, names.lines(scope.file));
            let own = numbers.line(scope.span.start)..=numbers.line(scope.span.end);
            let lines: Vec<usize> = file.missed.iter().copied().filter(|line| own.contains(line)).collect();
            let is_whole = !file.run.iter().any(|line| own.contains(line));
            (!lines.is_empty()).then(|| Unreached {
                file: sources[scope.file].path.clone(),
                function: scope.name.clone(),
                lines,
                is_whole,
            })
        });
        Ok(unreached.collect())
    }
}

/// Hides the secrets in a report. If it has any, its replay line goes too, because that spells the input in numbers.
fn without_secrets(report: &str, secrets: &Secrets) -> String {
    let hidden = secrets.redact_fragments(report);
    let lines = hidden.lines().filter(|line| hidden == report || !line.contains("FITCHECK_REPLAY="));
    lines.collect::<Vec<_>>().join("\n")
}

fn progress(targets: &[Target], now: Duration) -> String {
    let cases: u64 = targets.iter().map(|target| target.cases).sum();
    let features: usize = targets.iter().map(Target::features).sum();
    let open = targets.iter().filter(|target| matches!(target.status, Status::Passing)).count();
    format!(
        "{}: {}, {}, {} still passing",
        seconds(now),
        count(cases as usize, "case"),
        count(features, "feature"),
        count(open, "test")
    )
}
