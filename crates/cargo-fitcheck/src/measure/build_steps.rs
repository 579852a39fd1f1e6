//! Repeats the [steps of the build](BuildStep) that run mutated code, and compares what they make.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use fitcheck_judge::{BuildForecast, TestResult};
use fitcheck_sandbox::files::{empty_folder, mode};
use fitcheck_sandbox::{Limits, Precedent, ProcessEnd, Rights};
use fitcheck_source::weave::{Site, Trigger};
use fixedbitset::FixedBitSet;

use super::harness::{Arming, Run, RunOutput, TestFilter, Worker, on_free_cores};
use crate::build::{BuildStep, Depth, Program, StepKind, limits_after};
use crate::project::walk;

/// A crate that takes longer than this to compile is not compiled from scratch for each mutant. An own build is
/// incremental, and so is quicker.
const LONGEST_COMPILATION: Duration = Duration::from_secs(4);
/// Without any mutant, a step is not waited for beyond this time.
const PATIENCE: Duration = Duration::from_secs(120);
/// Under a mutant, a step may take this many times its usual steps, plus the floor. One that takes more is left to
/// an own build.
const STEP_FACTOR: u64 = 20;
const STEP_FLOOR: u64 = 2_000_000;

/// A step, and what it did without any mutant.
pub struct TracedStep {
    step: BuildStep,
    /// The sites that the step reaches. `None` if it did not run to its end, and so may reach any.
    pub reached: Option<FixedBitSet>,
    /// `None` if the step cannot be repeated faithfully, or is too slow for that.
    usual: Option<UsualResult>,
    /// The files in a script's output folder that the build or a test reads, by their paths in that folder. `None`
    /// stands for every file.
    used_files: Option<BTreeSet<PathBuf>>,
}

struct UsualResult {
    digest: blake3::Hash,
    steps: u64,
    cpu: Duration,
    precedent: Precedent,
}

/// What a mutant does to one step.
enum Effect {
    Nothing,
    /// The step fails as it would with the plain edit, with the compiler's message.
    Fails(String),
    /// The step makes something else, or its result says nothing for certain.
    Unclear,
}

/// Runs each step without any mutant. `used_files` are the files that the build or some test reads, if all are known.
pub fn trace(
    steps: Vec<BuildStep>,
    used_files: Option<&BTreeSet<PathBuf>>,
    workers: &mut [Worker],
) -> Result<Vec<TracedStep>> {
    on_free_cores(workers, steps, |worker, step| {
        let used_files = match (&step.kind, used_files) {
            (StepKind::Script { out_dir, .. }, Some(files)) => {
                Some(files.iter().filter_map(|file| file.strip_prefix(out_dir).ok()).map(Path::to_owned).collect())
            }
            _ => None,
        };
        let mut traced = TracedStep { step, reached: None, usual: None, used_files };
        traced.trace(worker)?;
        Ok(traced)
    })
}

/// Says what a mutant would do to the build, by repeating the steps that reach it.
pub fn forecast(
    steps: &[TracedStep],
    programs: &[Program],
    trigger: Trigger,
    worker: &mut Worker,
) -> Result<BuildForecast> {
    let mut reaching: Vec<&TracedStep> = steps.iter().filter(|step| step.may_reach(trigger.site)).collect();
    reaching.sort_by_key(|step| step.usual.as_ref().map(|usual| usual.cpu));
    let (upstream, leaves): (Vec<_>, Vec<_>) = reaching.into_iter().partition(|step| step.has_dependants());
    let in_doubt = |step: &TracedStep| BuildForecast::InDoubt {
        reason: format!("it runs during the build, and may change what is built: {}", step.step.name),
        // The steps after one that has dependants have not been tried, so they may not compile.
        changed_program: programs
            .iter()
            .position(|program| !step.has_dependants() && !program.is_doctest() && program.file == step.step.name),
    };

    // Each step runs against the unmutated results of the steps before it. So its failure counts only if those results
    // are as they would be under the mutant.
    let mut failure = None;
    for step in upstream {
        match step.under(trigger, worker)? {
            Effect::Nothing => {}
            Effect::Fails(error) => failure = failure.or(Some(error)),
            Effect::Unclear => return Ok(in_doubt(step)),
        }
    }
    let mut doubt = None;
    for step in leaves {
        // The doctests cannot settle a doubt, since their failure is only a doubt too.
        if failure.is_some() || doubt.is_some() && matches!(step.step.kind, StepKind::Doctests) {
            continue;
        }
        match step.under(trigger, worker)? {
            Effect::Nothing => {}
            Effect::Fails(error) => failure = Some(error),
            Effect::Unclear => doubt = doubt.or(Some(in_doubt(step))),
        }
    }
    Ok(failure.map(BuildForecast::TestsDoNotBuild).or(doubt).unwrap_or(BuildForecast::Unchanged))
}

impl TracedStep {
    pub fn may_reach(&self, Site(site): Site) -> bool {
        self.reached.as_ref().is_none_or(|reached| reached.contains(site))
    }

    /// Whether other steps use what this one makes.
    fn has_dependants(&self) -> bool {
        matches!(self.step.kind, StepKind::Compile { is_library: true, .. } | StepKind::Script { .. })
    }

    fn trace(&mut self, worker: &mut Worker) -> Result<()> {
        let limits = Limits { cpu: PATIENCE, idle: PATIENCE, ..Limits::default() };
        let traced = |run: &mut Run| {
            run.arming = Arming::Trace;
            run.limits = limits;
        };
        // Most crates call none of the workspace's macros, and expanding them is enough to show that.
        if let StepKind::Compile { time, .. } = self.step.kind {
            if self.run(worker, Depth::Expansion, traced)?.result != TestResult::Passed {
                log::debug!("The macros in {} cannot be expanded outside cargo", self.step.name);
                return Ok(());
            }
            let reached = self.reached.insert(worker.reached());
            if reached.is_clear() || time > LONGEST_COMPILATION {
                return Ok(());
            }
        }

        let output = self.run(worker, Depth::Whole, traced)?;
        let digest = self.digest(&worker.output_folder(), &output.outcome.stdout);
        let is_as_in_cargo = match &self.step.kind {
            StepKind::Script { printed, out_dir } => digest == self.digest(out_dir.as_ref(), printed),
            _ => true,
        };
        if output.result != TestResult::Passed || !is_as_in_cargo {
            log::debug!("Repeating {} does not give what the build gave:\n{}", self.step.name, output.outcome.stderr);
            return Ok(());
        }
        self.reached = Some(worker.reached());
        if has_only_visible_results(&output) {
            let precedent = Precedent::of([&output.outcome.effects]);
            self.usual = Some(UsualResult { digest, steps: output.steps, cpu: output.outcome.usage.cpu, precedent });
        }
        Ok(())
    }

    fn under(&self, trigger: Trigger, worker: &mut Worker) -> Result<Effect> {
        let Some(usual) = &self.usual else { return Ok(Effect::Unclear) };
        let output = self.run(worker, Depth::Whole, |run| {
            run.arming = Arming::Mutant(trigger);
            run.step_limit = usual.steps * STEP_FACTOR + STEP_FLOOR;
            run.limits = limits_after(usual.cpu);
            run.rights = Rights { precedent: Some(usual.precedent.clone()), ..Rights::default() };
        })?;
        if !has_only_visible_results(&output) {
            return Ok(Effect::Unclear);
        }
        let is_compilation = matches!(self.step.kind, StepKind::Compile { .. });
        Ok(match output.result {
            TestResult::Passed if self.digest(&worker.output_folder(), &output.outcome.stdout) == usual.digest => {
                Effect::Nothing
            }
            TestResult::Failed if is_compilation => compile_error(&output).map_or(Effect::Unclear, Effect::Fails),
            _ => Effect::Unclear,
        })
    }

    fn run(&self, worker: &mut Worker, depth: Depth, adjust: impl FnOnce(&mut Run)) -> Result<RunOutput> {
        let folder = worker.output_folder();
        empty_folder(&folder)?;
        let program = self.step.program(&folder, depth);
        let mut run = Run::new(&program, TestFilter::None);
        adjust(&mut run);
        worker.run(&run)
    }

    /// A digest of all that the rest of the build and the tests can see of a step that has passed. The step has written
    /// to `folder`, and has printed `printed`.
    fn digest(&self, folder: &Path, printed: &str) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        let folder_name = folder.to_string_lossy();
        if let StepKind::Script { .. } = self.step.kind {
            hasher.update(printed.replace(&*folder_name, "").as_bytes());
        }
        // A script that tells cargo about its folder may have a linker or another script read any file there.
        let used_files = self.used_files.as_ref().filter(|_| !printed.contains(&*folder_name));
        for entry in walk(folder, &[]) {
            let name = entry.path.strip_prefix(folder).unwrap_or(&entry.path);
            if used_files.is_none_or(|files| files.iter().any(|used| name.starts_with(used))) {
                hasher.update(format!("{:?}", (name, mode(&entry.metadata), entry.path.read_link().ok())).as_bytes());
                hasher.update(blake3::hash(&std::fs::read(&entry.path).unwrap_or_default()).as_bytes());
            }
        }
        hasher.finalize()
    }
}

/// Whether the step has neither written anywhere but to its own folder, nor been refused anything, nor used a server.
fn has_only_visible_results(output: &RunOutput) -> bool {
    let effects = &output.outcome.effects;
    !effects.used_shared && !effects.used_server && effects.refused.is_empty() && effects.refused_servers.is_empty()
}

/// Rustc's first error, if rustc has failed because of the source. A full disk gives an error that points at no code.
fn compile_error(output: &RunOutput) -> Option<String> {
    let messages = output.outcome.stderr.lines().filter_map(|line| serde_json::from_str::<Diagnostic>(line).ok());
    let mut errors = messages.filter(|message| message.level == DiagnosticLevel::Error && !message.spans.is_empty());
    errors.next().filter(|_| output.outcome.end == ProcessEnd::Exited(1)).map(|error| error.message)
}
