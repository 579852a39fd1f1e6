//! What the build and the tests found at paths that the fingerprint does not cover.

use std::path::{Path, PathBuf};

use fitcheck_sandbox::files::{Stamp, mode, real};
use serde::{Deserialize, Serialize};

/// How a path was used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Use {
    /// What is in it does not matter. Folders such as `/tmp` change all the time.
    FoundFolder,
    Read,
}

/// All about a path that its use could show.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// A link on the way may be turned elsewhere.
    real: Option<PathBuf>,
    /// Also that of a link which leads nowhere.
    link_target: Option<PathBuf>,
    mode: Option<u32>,
    pub stamp: Option<Stamp>,
}

impl Observation {
    pub fn of(path: &Path, how: Use) -> Self {
        let metadata = path.metadata().ok();
        Self {
            real: metadata.as_ref().and_then(|_| real(path).ok()),
            link_target: path.read_link().ok(),
            mode: metadata.as_ref().map(mode),
            stamp: metadata.as_ref().filter(|_| how == Use::Read).map(Stamp::of),
        }
    }
}
