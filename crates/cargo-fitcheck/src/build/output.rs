//! The files that one build has made, for as long as no later build has replaced them.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Artifact;
use fitcheck_sandbox::files::{link_program, remove_all};

use crate::project::mark_as_built;

/// Cargo reuses its paths from build to build, and test programs have the paths of binaries compiled in. So a build's
/// files cannot be moved aside, and the next build in the same folder ends their use.
#[derive(Debug, Default)]
pub struct BuildOutput {
    target_dir: Utf8PathBuf,
    /// The package's binaries, relative to the target folder.
    binaries: Vec<Utf8PathBuf>,
    is_replaced: AtomicBool,
}

impl BuildOutput {
    pub(super) fn of(artifacts: &[Artifact], target_dir: &Utf8Path) -> Self {
        let executables = artifacts.iter().filter(|artifact| !artifact.profile.test);
        let paths = executables.filter_map(|artifact| artifact.executable.as_ref()?.strip_prefix(target_dir).ok());
        Self { target_dir: target_dir.to_owned(), binaries: paths.map(Utf8Path::to_owned).collect(), ..Self::default() }
    }

    pub(super) fn mark_replaced(&self) {
        self.is_replaced.store(true, Ordering::Relaxed);
    }

    /// A program of a replaced build would hold some other mutant, and so give a wrong verdict.
    pub fn ensure_current(&self) -> Result<()> {
        ensure!(!self.is_replaced.load(Ordering::Relaxed), "a test program was used after a later build replaced it");
        Ok(())
    }

    pub fn has_binaries(&self) -> bool {
        !self.binaries.is_empty()
    }

    /// Links the binaries into the target folder of the test tree, for tests that start `target/debug/NAME`.
    pub fn link_binaries(&self, tree_target: &Utf8Path) -> Result<()> {
        for binary in &self.binaries {
            let link = tree_target.join(binary);
            fs::create_dir_all(link.parent().unwrap_or(&link))?;
            mark_as_built(tree_target.join(binary.iter().next().unwrap_or_default()).as_ref())?;
            remove_all(link.as_ref())?;
            link_program(self.target_dir.join(binary).as_ref(), link.as_ref())?;
        }
        Ok(())
    }
}
