//! Runs tests in a sandbox, with one mutant switched on or with none.

mod cores;
mod environment;
mod fixed_names;
mod footprint;
mod job;
mod libtest;
mod loop_end;
mod run;
mod shared_memory;
mod worker;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, Weak};

use anyhow::Result;
use camino::Utf8Path;
pub use cores::Cores;
pub use environment::Environment;
use fitcheck_sandbox::files::{empty_folder, real, remove_all};
use fitcheck_sandbox::{Confinement, Effects, Protection, Sandbox, Watching};
use fitcheck_source::weave::Woven;
pub use footprint::{Footprint, ProbeRecord};
pub use job::WORKER_VARIABLE;
pub use libtest::{complete_list, listed_tests, unpassed};
pub use run::{Run, RunOutput, TestFilter};
pub use shared_memory::{Arming, Digest, MEMORY_VARIABLE, SharedMemory};
pub use worker::{Worker, on_free_cores};

use self::fixed_names::FixedNames;
use crate::build::{BuildOutput, Builder, Program, TestOptions};
use crate::measure::nextest::Nextest;
use crate::project::{Layout, WorkspaceCopy};

/// What the workers of one run share: the test tree, the sandbox's rules and the way to start a test.
pub struct Harness<'a> {
    layout: &'a Layout,
    scratch: &'a Utf8Path,
    tests: &'a TestOptions,
    pub nextest: Option<Nextest>,
    pub environment: Environment,
    pub sandbox: &'a Sandbox,
    pub cores: Cores,
    /// What a supervisor that does not watch system calls can enforce. It is found out when a test first needs one.
    unwatched_protection: OnceLock<Protection>,
    build_output: Vec<PathBuf>,
    /// Some test has written to the test tree, on a system that does not show writes. From then on, each run has the
    /// tree to itself.
    has_unseen_writer: AtomicBool,
    /// Each run holds this lock. A run that must be alone holds it for writing.
    turn: RwLock<LinkedBuild>,
    fixed_names: FixedNames,
}

/// The build whose binaries are linked into the test tree.
type LinkedBuild = Weak<BuildOutput>;

impl<'a> Harness<'a> {
    pub fn new(builder: Builder<'a>, nextest: Option<Nextest>, sandbox: &'a Sandbox, cores: Cores) -> Result<Self> {
        let Builder { workspace, layout, scratch, tests, .. } = builder;
        empty_folder(layout.target_tmp().as_ref())?;
        Ok(Self {
            layout,
            scratch,
            tests,
            nextest,
            environment: Environment::new(workspace, layout),
            sandbox,
            cores,
            unwatched_protection: OnceLock::new(),
            build_output: [workspace.target_dir(), workspace.build_dir()].into_iter().flat_map(real).collect(),
            has_unseen_writer: AtomicBool::new(false),
            turn: RwLock::default(),
            fixed_names: FixedNames::default(),
        })
    }

    /// Where a test may write. Each call makes a new private folder.
    pub fn confinement(&self, watching: Watching) -> Result<Confinement> {
        let layout = self.layout;
        let shared: Vec<PathBuf> =
            vec![layout.tree.base().into(), layout.tree_target().into(), layout.target_tmp().into()];
        for folder in &shared {
            std::fs::create_dir_all(folder)?;
        }
        Ok(Confinement {
            shared,
            extensible: self.build_output.clone(),
            cargo_cache: Some(layout.tree_target().into()),
            ..self.sandbox.confinement(watching)?
        })
    }

    /// The test tree: the copy of the workspace in which tests run.
    pub fn tree(&self) -> &WorkspaceCopy {
        &self.layout.tree
    }

    /// A worker starts its sandbox only when it first runs a test, so workers that are never needed cost little.
    pub fn workers(&self, count: usize, woven: &Woven) -> Result<Vec<Worker<'_>>> {
        (0..count).map(|slot| Worker::start(self, slot, woven)).collect()
    }

    /// What the sandbox can enforce for a test whose system calls are not watched.
    pub fn unwatched_protection(&self) -> Protection {
        *self.unwatched_protection.get_or_init(|| self.sandbox.self_test(Watching::Nothing).unwrap_or_default())
    }

    pub fn has_unseen_writer(&self) -> bool {
        self.has_unseen_writer.load(Ordering::Relaxed)
    }

    /// For a system that does not show writes. Looks for changes to the test tree, undoes them, and says whether any
    /// test has written there so far.
    pub fn find_unseen_writes(&self) -> Result<bool> {
        let _turn = self.turn.write();
        if self.restore_shared()? {
            self.has_unseen_writer.store(true, Ordering::Relaxed);
        }
        Ok(self.has_unseen_writer())
    }

    /// Those of the linked `paths` that a run has used in a way for which a link will not do. A write through a link is refused, and a
    /// test that walks the folder around a link may pass over it.
    fn bulky_paths_to_copy(&self, mut paths: Vec<PathBuf>, effects: &Effects) -> Vec<PathBuf> {
        let tree = self.tree();
        // With `..`, a path through a link can lead anywhere in the user's workspace.
        let workspace = tree.original_of(tree.root().as_ref());
        let was_refused =
            effects.refused.iter().flat_map(|refusal| &refusal.path).any(|path| path.starts_with(&workspace));
        let in_tree = || effects.read.iter().filter(|path| path.starts_with(tree.root()));
        paths.retain(|bulky| was_refused || in_tree().any(|path| Some(&*tree.original_of(path)) == bulky.parent()));
        paths
    }

    /// Replaces the test tree's links to these bulky paths by real copies.
    pub fn copy_bulky(&self, paths: &[PathBuf]) -> Result<()> {
        for path in paths {
            log::debug!("{} is copied for the tests after all, since a link to it may not do", path.display());
        }
        let _turn = self.exclusive_turn();
        self.tree().stop_linking(paths);
        self.tree().create()?;
        Ok(())
    }

    /// Waits until a program of this build can run beside others.
    pub(in crate::measure) fn shared_turn(&self, build: &Arc<BuildOutput>) -> Result<RwLockReadGuard<'_, LinkedBuild>> {
        loop {
            let turn = self.turn.read().unwrap_or_else(PoisonError::into_inner);
            if turn.as_ptr() == Arc::as_ptr(build) || !build.has_binaries() {
                return Ok(turn);
            }
            drop(turn);
            self.link_binaries(&mut self.exclusive_turn(), build)?;
        }
    }

    /// Waits until no test is running.
    pub(super) fn exclusive_turn(&self) -> RwLockWriteGuard<'_, LinkedBuild> {
        self.turn.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes sure that a test which starts `target/debug/NAME` gets the binary of its own build.
    pub(super) fn link_binaries(&self, linked: &mut LinkedBuild, build: &Arc<BuildOutput>) -> Result<()> {
        if linked.as_ptr() != Arc::as_ptr(build) {
            build.link_binaries(&self.layout.tree_target())?;
            *linked = Arc::downgrade(build);
        }
        Ok(())
    }

    /// Restores the folders that tests share, and says whether anything had changed. No test may be running.
    fn restore_shared(&self) -> Result<bool> {
        // The folder itself stays, since the sandbox's rules know it by its identity.
        let mut has_changed = false;
        for entry in std::fs::read_dir(self.layout.target_tmp())? {
            remove_all(&entry?.path())?;
            has_changed = true;
        }
        Ok(self.layout.tree.create()? || has_changed)
    }

    /// Whether the user's configuration of nextest has this test run. The program itself applies the test arguments.
    pub fn selects(&self, program: &Program, test: &str) -> bool {
        self.nextest.as_ref().is_none_or(|nextest| nextest.selects(program, test))
    }

    /// Runs the setup scripts that these tests need, unless the scripts have already run.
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
