//! The slow way to a verdict, against which all others are measured: make the edit in the tests' copy of the
//! workspace, and run the user's own `cargo test` there, confined.

mod sample;
mod scripts;

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use fitcheck_sandbox::files::empty_folder;
use fitcheck_sandbox::{
    Entropy, Invocation, Job, Limits, Outcome, Precedent, ProcessEnd, Resource, Rights, Supervisor, Watching,
    usable_memory,
};
pub use sample::sample;
pub use scripts::read_by_scripts;

use crate::build::{Builder, PlainBuild, PlainCargo};
use crate::measure::harness::{Harness, WORKER_VARIABLE};
use crate::measure::trace::own_words;
use crate::project::{Replacements, WorkspaceCopy};

/// The tests may take this many times as long as without a mutant, and this much longer.
const TIME_FACTOR: u32 = 5;
const TIME_FLOOR: Duration = Duration::from_secs(5);
const BYTES_FLOOR: u64 = 1 << 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PlainResult {
    Passes,
    Fails,
    Exceeds(Resource),
    /// With the compiler's words.
    DoesNotBuild(String),
}

pub struct PlainTester<'a> {
    harness: &'a Harness<'a>,
    tree: &'a WorkspaceCopy,
    cargo: PlainCargo<'a>,
    supervisor: Supervisor,
    build: Job,
    test: Job,
}

impl<'a> PlainTester<'a> {
    /// Builds and tests the unmutated code, which must pass. `skipped` are the names of tests to leave out, and
    /// `harmless` is an edit that changes nothing, but makes cargo do what it would for a mutant.
    pub fn start(
        builder: Builder<'a>,
        harness: &'a Harness<'a>,
        skipped: &[&str],
        harmless: &Replacements,
    ) -> Result<Self> {
        let (cargo, tree) = (PlainCargo::new(builder)?, &builder.layout.tree);
        let job = |invocation: Invocation| {
            let mut invocation = harness.environment.invocation(&invocation, 1, true);
            invocation.env.insert(WORKER_VARIABLE.to_owned(), "0".to_owned());
            Job { invocation, rights: Rights { alone: true, starts_cargo: true, precedent: None }, ..Job::default() }
        };
        let (build, test) = (Job { whole_output: true, ..job(cargo.build()?) }, job(cargo.test(skipped)?));
        tree.create()?;
        // No mutant runs in this build, and the dependencies' build scripts may need more than the sandbox allows.
        let built = Supervisor::start(None)?.run(&build)?;
        let PlainBuild::Built(binaries) = cargo.read_build(&built)? else {
            bail!("plain `cargo test` does not build in a copy of the workspace\n\n{}", built.stderr.trim_end());
        };
        binaries.show()?;

        let mut confinement = harness.confinement(Watching::Writes)?;
        confinement.allowed.push(cargo.target_dir.clone().into());
        let mut tester = Self { harness, tree, cargo, supervisor: Supervisor::start(Some(&confinement))?, build, test };
        tree.sync(harmless)?;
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
        built.and_then(|_| self.pass_unmutated()).map(drop)
    }

    fn pass_unmutated(&mut self) -> Result<Outcome> {
        let outcome = self.run_tests(0)?;
        ensure!(
            outcome.end == ProcessEnd::Exited(0),
            "plain `cargo test` fails without any mutant, in the sandbox and in a copy of the workspace\n\n{}",
            own_words(&outcome)
        );
        Ok(outcome)
    }

    /// `seed` is that of the random bytes which the tests get.
    pub fn test(&mut self, edit: &Replacements, seed: u64) -> Result<PlainResult> {
        self.tree.sync(edit)?;
        let built = self.supervisor.run(&self.build)?;
        let result = match self.cargo.read_build(&built)? {
            PlainBuild::Failed(message) => PlainResult::DoesNotBuild(message),
            PlainBuild::Built(_) => match self.run_tests(seed)?.end {
                ProcessEnd::Exited(0) => PlainResult::Passes,
                ProcessEnd::Exceeded(resource) => PlainResult::Exceeds(resource),
                _ => PlainResult::Fails,
            },
        };
        self.tree.create()?;
        Ok(result)
    }

    fn run_tests(&mut self, seed: u64) -> Result<Outcome> {
        // Cargo gives tests this folder as `CARGO_TARGET_TMPDIR`.
        empty_folder(self.cargo.target_dir.join("tmp").as_ref())?;
        self.test.entropy = if self.harness.sandbox.may_fix_entropy() { Entropy::Fixed(seed) } else { Entropy::Real };
        self.supervisor.run(&self.test)
    }
}
