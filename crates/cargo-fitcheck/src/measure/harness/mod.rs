//! Runs tests in a sandbox, with one mutant switched on or with none.

mod environment;
mod forecast;
mod libtest;
mod shared_memory;
mod worker;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};

use anyhow::Result;
use camino::Utf8Path;
pub use environment::Environment;
use fitcheck_sandbox::files::{empty_folder, real, remove_all};
use fitcheck_sandbox::{Confinement, Effects, Protection, Sandbox, Watching};
use fitcheck_source::weave::Woven;
pub use libtest::{complete_list, listed_tests, unpassed};
pub use shared_memory::{Arming, Digest, MEMORY_VARIABLE, SharedMemory};
pub use worker::{Ran, Run, Selection, TestResult, WORKER_VARIABLE, Worker};

use crate::build::{Program, TestOptions};
use crate::measure::nextest::Nextest;
use crate::project::{Layout, Workspace, WorkspaceCopy};

/// What the workers of one run share.
pub struct Harness<'a> {
    layout: &'a Layout,
    scratch: &'a Utf8Path,
    tests: &'a TestOptions,
    pub nextest: Option<Nextest>,
    pub environment: Environment,
    pub sandbox: &'a Sandbox,
    /// That of a supervisor which does not watch, once a test has needed one.
    unwatched_protection: OnceLock<Protection>,
    build_output: Vec<PathBuf>,
    /// What mutants have read, and nobody has taken yet.
    read_by_mutants: Mutex<Reads>,
    /// Some test has written to the tree, where writes are not seen. From then on, each run has the tree to itself.
    has_unseen_writer: AtomicBool,
    /// Held for writing by a test that needs the tree, a fixed file or a port to itself.
    turn: RwLock<()>,
}

/// Paths as tests named them.
#[derive(Default)]
pub struct Reads {
    pub files: BTreeSet<PathBuf>,
    /// Of these, only that they exist can matter.
    pub folders: BTreeSet<PathBuf>,
}

impl Reads {
    pub fn add(&mut self, effects: &Effects) {
        self.files.extend(effects.read.iter().cloned());
        self.folders.extend(effects.found_folders.iter().cloned());
    }
}

impl<'a> Harness<'a> {
    pub fn new(
        workspace: &Workspace,
        layout: &'a Layout,
        scratch: &'a Utf8Path,
        tests: &'a TestOptions,
        nextest: Option<Nextest>,
        sandbox: &'a Sandbox,
    ) -> Result<Self> {
        empty_folder(layout.target_tmp().as_ref())?;
        Ok(Self {
            layout,
            scratch,
            tests,
            nextest,
            environment: Environment::new(workspace, layout),
            sandbox,
            unwatched_protection: OnceLock::new(),
            build_output: [workspace.target_dir(), workspace.build_dir()].into_iter().flat_map(real).collect(),
            read_by_mutants: Mutex::default(),
            has_unseen_writer: AtomicBool::new(false),
            turn: RwLock::default(),
        })
    }

    /// That of a test, with a private folder of its own.
    pub fn confinement(&self, watching: Watching) -> Result<Confinement> {
        let layout = self.layout;
        let shared: Vec<PathBuf> =
            vec![layout.tree.base().into(), layout.tree_target().into(), layout.target_tmp().into()];
        shared.iter().try_for_each(std::fs::create_dir_all)?;
        Ok(Confinement {
            shared,
            extensible: self.build_output.clone(),
            cargo_cache: Some(layout.tree_target().into()),
            ..self.sandbox.confinement(watching)?
        })
    }

    pub fn tree(&self) -> &WorkspaceCopy {
        &self.layout.tree
    }

    pub fn workers(&self, count: usize, woven: &Woven) -> Result<Vec<Worker<'_>>> {
        (0..count).map(|slot| Worker::start(self, slot, woven)).collect()
    }

    /// What holds for a test that minds being watched.
    pub fn unwatched_protection(&self) -> Protection {
        *self.unwatched_protection.get_or_init(|| self.sandbox.prove(Watching::Nothing).unwrap_or_default())
    }

    /// Does `work`. Where writes are not seen, it then looks at the tree, and if that shows that tests write to it,
    /// does the work again with each run alone.
    pub fn minding_unseen_writes<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        if self.sandbox.protection.sees_effects || self.has_unseen_writer.load(Ordering::Relaxed) {
            return work();
        }
        let result = work()?;
        let turn = self.turn.write();
        self.has_unseen_writer.fetch_or(self.restore_shared()?, Ordering::Relaxed);
        drop(turn);
        if self.has_unseen_writer.load(Ordering::Relaxed) { work() } else { Ok(result) }
    }

    /// Puts back the folders that tests share, and says whether anything had changed. The caller must have the turn.
    fn restore_shared(&self) -> Result<bool> {
        // The folder itself stays, since the sandbox's rules know it by its identity.
        let left: Vec<_> = std::fs::read_dir(self.layout.target_tmp())?.collect::<Result<_, _>>()?;
        left.iter().try_for_each(|entry| remove_all(&entry.path()))?;
        Ok(self.layout.tree.create()? || !left.is_empty())
    }

    pub fn take_mutants_reads(&self) -> Reads {
        std::mem::take(&mut self.read_by_mutants.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn note_mutants_reads(&self, effects: &Effects) {
        self.read_by_mutants.lock().unwrap_or_else(PoisonError::into_inner).add(effects);
    }

    /// Whether the user's configuration has this test run. The program itself applies the test arguments.
    pub fn selects(&self, program: &Program, test: &str) -> bool {
        self.nextest.as_ref().is_none_or(|nextest| nextest.selects(program, test))
    }

    /// Runs the setup scripts that these tests need, unless they have run.
    pub fn set_up(&self, tests: &[(&Program, &str)]) -> Result<()> {
        if let Some(nextest) = &self.nextest
            && nextest.run_setup_scripts(tests, self.scratch)?
        {
            // A script may have written to the workspace.
            self.layout.tree.create()?;
        }
        Ok(())
    }
}
