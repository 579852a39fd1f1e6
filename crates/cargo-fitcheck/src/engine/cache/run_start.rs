//! Tells whether a file has changed since a run began. Such a run may have seen either version of the file.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use fitcheck_sandbox::files::Stamp;

use crate::engine::Discovery;

#[derive(Clone)]
pub struct RunStart {
    root: PathBuf,
    /// When the run began to read the project.
    began: SystemTime,
    /// When the target folder and the lock file were there. Making those changes the root folder.
    settled: SystemTime,
}

impl RunStart {
    /// Call this before the project is copied, and once its target folder and its lock file exist.
    pub fn new(discovery: &Discovery) -> Self {
        let now = SystemTime::now();
        Self { root: discovery.workspace.root().into(), began: now - discovery.started.elapsed(), settled: now }
    }

    pub fn was_written(&self, path: &Path) -> bool {
        time_of_change(path).is_some_and(|time| time > self.began)
    }

    /// A missing file of the project counts as removed if its folder has changed.
    pub fn was_written_or_removed(&self, path: &Path) -> bool {
        if path.exists() {
            return self.was_written(path);
        }
        let is_in_project = path.starts_with(&self.root) && !path.starts_with(self.root.join("target"));
        is_in_project && path.ancestors().find_map(time_of_change).is_some_and(|time| time > self.settled)
    }
}

fn time_of_change(path: &Path) -> Option<SystemTime> {
    path.metadata().ok().map(|metadata| Stamp::of(&metadata).changed)
}
