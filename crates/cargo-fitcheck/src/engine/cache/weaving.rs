//! Keeps what a run's weaving has learned, so that the next woven build is incremental and succeeds at the first try.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_source::digest::Digest;
use fitcheck_source::weave::WeavingMemory;
use serde::{Deserialize, Serialize};

use super::checked_file;
use crate::measure::secrets::Secrets;

#[derive(Default, Serialize, Deserialize)]
pub struct KeptWeaving {
    pub memory: WeavingMemory,
    /// The digest of all that the build depended on, apart from the source. The repairs hold only while that is the same.
    pub setup: Option<Digest>,
}

impl KeptWeaving {
    pub fn read(work: &Utf8Path) -> Self {
        checked_file::read(&path(work)).unwrap_or_default()
    }

    pub fn write(mut self, work: &Utf8Path, secrets: &Secrets) -> Result<()> {
        // A repair quotes the compiler, and the compiler may quote a secret.
        if secrets.are_in(&serde_json::to_string(&self)?) {
            self.memory.forget_repairs();
        }
        checked_file::write(&path(work), &serde_json::to_string(&self)?).map(drop)
    }
}

fn path(work: &Utf8Path) -> Utf8PathBuf {
    work.join("weaving")
}
