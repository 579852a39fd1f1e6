//! The slow way to a verdict, against which all other ways are measured: make the edit in the test tree, and run the
//! user's own `cargo test` there, in the sandbox.

mod sample;
mod scripts;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::PlainEdit;
use anyhow::{Result, bail, ensure};
use fitcheck_judge::CargoTestResult;
use fitcheck_sandbox::files::empty_folder;
use fitcheck_sandbox::{
    Entropy, Invocation, Job, Limits, Outcome, Precedent, ProcessEnd, Rights, Supervisor, Watching, usable_memory,
};
use fitcheck_source::sources::{FileId, Sources};
pub use sample::sample;
pub use scripts::read_by_scripts;

use crate::build::{BuildOutput, Builder, PlainBuild, PlainCargo};
use crate::measure::harness::{Harness, WORKER_VARIABLE};
use crate::measure::trace::{TestName, failure_output};
use crate::project::WorkspaceCopy;

/// Under a mutant, the tests may take this many times as long as without one, plus the floor.
const TIME_FACTOR: u32 = 5;
const TIME_FLOOR: Duration = Duration::from_secs(5);
const BYTES_FLOOR: u64 = 1 << 30;

pub struct PlainTester<'a> {
    harness: &'a Harness<'a>,
    tree: &'a WorkspaceCopy,
    cargo: PlainCargo<'a>,
    /// Every build here has its binaries at the same paths as the first one.
    output: Arc<BuildOutput>,
    supervisor: Supervisor,
    build: Job,
    test: Job,
}

impl<'a> PlainTester<'a> {
    /// Builds and tests the unmutated code, which must pass. `edited_files` are the files that mutants will edit.
    pub fn start(
        builder: Builder<'a>,
        harness: &'a Harness<'a>,
        sources: &Sources,
        skipped_tests: &BTreeSet<TestName>,
        edited_files: &BTreeSet<FileId>,
    ) -> Result<Self> {
        let cargo = PlainCargo::new(builder)?;
        let tree = &builder.layout.tree;
        let job = |invocation: Invocation| {
            let mut invocation = harness.environment.invocation(&invocation, 1, true);
            invocation.env.insert(WORKER_VARIABLE.to_owned(), "0".to_owned());
            Job {
                invocation,
                rights: Rights { alone: true, starts_cargo: true, ..Rights::default() },
                ..Job::default()
            }
        };
        let build = Job { whole_output: true, ..job(cargo.build()?) };
        let skipped_names: Vec<&str> = skipped_tests.iter().map(|test| test.name.as_str()).collect();
        let test = job(cargo.test(&skipped_names)?);
        harness.copy_bulky(&tree.linked())?;
        // No mutant runs in this build, and the dependencies' build scripts may need more than the sandbox allows.
        let built = Supervisor::start(None)?.run(&build)?;
        let PlainBuild::Built(output) = cargo.read_build(&built)? else {
            bail!("plain `cargo test` does not build in a copy of the workspace\n\n{}", built.stderr.trim_end());
        };
        let output = Arc::new(output);

        let mut confinement = harness.confinement(Watching::Writes)?;
        confinement.allowed.push(cargo.target_dir.clone().into());
        let mut tester =
            Self { harness, tree, cargo, output, supervisor: Supervisor::start(Some(&confinement))?, build, test };
        // A blank line changes nothing, but makes cargo do all that it will do for a mutant.
        let files = edited_files.iter().map(|&file| &sources[file]);
        let texts: Vec<_> = files.map(|file| (file.path.as_path(), format!("{}\n", file.code.text()))).collect();
        tree.sync(&texts.iter().map(|(path, text)| (*path, text.as_str())).collect())?;
        let rebuilt = tester.supervisor.run(&tester.build)?;
        ensure!(
            rebuilt.end == ProcessEnd::Exited(0),
            "plain `cargo test` does not build in the sandbox\n\n{}",
            rebuilt.stderr.trim_end()
        );
        tester.build.limits =
            PlainCargo::build_limits(if built.usage.cpu > rebuilt.usage.cpu { &built } else { &rebuilt });
        tree.create()?;
        tester.supervisor.run(&tester.build)?;
        let Outcome { usage, effects, .. } = tester.pass_unmutated()?;
        let time = |taken: Duration| taken * TIME_FACTOR + TIME_FLOOR;
        tester.test.limits = Limits {
            cpu: time(usage.cpu),
            idle: time(usage.wall),
            memory_bytes: (2 * usage.memory_bytes + BYTES_FLOOR).min(usable_memory() / 4 * 3),
            written_bytes: 2 * usage.written_bytes + BYTES_FLOOR,
            stops_at_standstill: false,
        };
        tester.test.rights.precedent = Some(Precedent::of([&effects]));
        tester.build.rights.precedent = Some(Precedent::default());
        Ok(tester)
    }

    /// Fails if the tests do not pass without any mutant.
    pub fn ensure_unmutated_passes(&mut self) -> Result<()> {
        self.tree.create()?;
        let limits = std::mem::take(&mut self.build.limits);
        let built = self.supervisor.run(&self.build);
        self.build.limits = limits;
        built?;
        self.pass_unmutated()?;
        Ok(())
    }

    fn pass_unmutated(&mut self) -> Result<Outcome> {
        let outcome = self.run_tests(0)?;
        ensure!(
            outcome.end == ProcessEnd::Exited(0),
            "plain `cargo test` fails without any mutant, in the sandbox and in a copy of the workspace\n\n{}",
            failure_output(&outcome)
        );
        Ok(outcome)
    }

    /// Tests one mutant. `seed` decides the random bytes that the tests get.
    pub fn test(&mut self, edit: &PlainEdit, seed: u64) -> Result<CargoTestResult> {
        self.tree.sync(&edit.replacements())?;
        let built = self.supervisor.run(&self.build)?;
        let result = match self.cargo.read_build(&built)? {
            PlainBuild::Failed(message) => CargoTestResult::DoesNotBuild(message),
            PlainBuild::Built(_) => {
                let outcome = self.run_tests(seed)?;
                match outcome.end {
                    ProcessEnd::Exited(0) => CargoTestResult::Passes,
                    ProcessEnd::Exceeded(resource) => CargoTestResult::Exceeds(resource),
                    _ => CargoTestResult::Fails(failure_output(&outcome)),
                }
            }
        };
        self.tree.create()?;
        Ok(result)
    }

    fn run_tests(&mut self, seed: u64) -> Result<Outcome> {
        self.harness.link_binaries(&mut self.harness.exclusive_turn(), &self.output)?;
        // Cargo gives tests this folder as `CARGO_TARGET_TMPDIR`.
        empty_folder(self.cargo.target_dir.join("tmp").as_ref())?;
        self.test.entropy = if self.harness.sandbox.may_fix_entropy() { Entropy::Fixed(seed) } else { Entropy::Real };
        self.supervisor.run(&self.test)
    }
}
