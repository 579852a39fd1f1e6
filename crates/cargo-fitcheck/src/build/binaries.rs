//! Shows a build's binaries in the tests' copy, for tests that start `target/debug/NAME`.

use std::fs;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Artifact;
use fitcheck_sandbox::files::{link_program, remove_all};

use crate::project::mark_as_built;

/// Only one build's are shown at a time.
#[derive(Default)]
pub struct Binaries {
    built_in: Utf8PathBuf,
    shown_in: Utf8PathBuf,
    /// Relative to both target folders.
    paths: Vec<Utf8PathBuf>,
}

impl Binaries {
    pub(super) fn of(artifacts: &[Artifact], built_in: &Utf8Path, shown_in: Utf8PathBuf) -> Self {
        let built = artifacts.iter().filter(|it| !it.profile.test).filter_map(|it| it.executable.as_ref());
        let paths = built.filter_map(|path| Some(path.strip_prefix(built_in).ok()?.to_owned())).collect();
        Self { built_in: built_in.to_owned(), shown_in, paths }
    }

    pub fn show(&self) -> Result<()> {
        for path in &self.paths {
            let shown = self.shown_in.join(path);
            fs::create_dir_all(shown.parent().unwrap_or(&shown))?;
            mark_as_built(self.shown_in.join(path.iter().next().unwrap_or_default()).as_ref())?;
            remove_all(shown.as_ref())
                .and_then(|()| link_program(self.built_in.join(path).as_ref(), shown.as_ref()))?;
        }
        Ok(())
    }
}
