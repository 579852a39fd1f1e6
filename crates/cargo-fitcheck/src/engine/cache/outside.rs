//! What the build and the tests found at paths that the fingerprint does not cover.

use std::path::{Path, PathBuf};

use fitcheck_sandbox::files::{Stamp, mode, real};
use serde::{Deserialize, Serialize};

/// How a path was used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Access {
    /// The path was only found to be a folder. Its contents do not matter, and in a folder such as `/tmp` they always change.
    FoundFolder,
    Read,
}

/// All about a path that its use could show.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PathState {
    /// The path with all links resolved. It changes when a link on the way is pointed elsewhere.
    real: Option<PathBuf>,
    /// Where the path points if it is a link, even a link that leads nowhere.
    link_target: Option<PathBuf>,
    mode: Option<u32>,
    pub stamp: Option<Stamp>,
}

impl PathState {
    pub fn of(path: &Path, access: Access) -> Self {
        let metadata = path.metadata().ok();
        Self {
            real: metadata.as_ref().and_then(|_| real(path).ok()),
            link_target: path.read_link().ok(),
            mode: metadata.as_ref().map(mode),
            stamp: metadata.as_ref().filter(|_| access == Access::Read).map(Stamp::of),
        }
    }
}
