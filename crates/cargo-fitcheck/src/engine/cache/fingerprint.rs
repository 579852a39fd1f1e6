//! A digest of what is known, before any build, to go into the verdicts.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use blake3::Hasher;
use camino::Utf8Path;
use fitcheck_sandbox::files::{self, Stamp};

use crate::build::Toolchain;
use crate::project::is_profile_folder;

/// The shell sets these anew for each command, or each window.
const INCIDENTAL_VARIABLES: [&str; 12] = [
    "_",
    "OLDPWD",
    "SHLVL",
    "COLUMNS",
    "LINES",
    "WINDOWID",
    "TERM_SESSION_ID",
    "TMUX_PANE",
    "SSH_CLIENT",
    "SSH_CONNECTION",
    "SSH_TTY",
    "XDG_SESSION_ID",
];

pub struct Fingerprint {
    pub digest: String,
    root: PathBuf,
    /// What the tool and cargo write.
    outputs: Vec<PathBuf>,
    stamps: blake3::Hash,
    taken: SystemTime,
}

fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|it| Stamp::of(&it))
}

/// A copy of the workspace only links to these. What is read there is seen as outside.
fn is_linked(folder: &Path) -> bool {
    folder.ends_with(".git") || folder.join("CACHEDIR.TAG").exists()
}

impl Fingerprint {
    pub fn take(root: &Utf8Path, outputs: &[&Utf8Path], toolchain: &Toolchain) -> Self {
        let real = |path: &Utf8Path| files::real(path).unwrap_or(path.into());
        let (root, outputs) = (real(root), outputs.iter().map(|it| real(it)).collect());
        let mut fingerprint =
            Self { digest: String::new(), root, outputs, stamps: Hasher::new().finalize(), taken: SystemTime::now() };
        fingerprint.stamps = fingerprint.stamps();

        let mut variables: Vec<_> =
            std::env::vars_os().filter(|(name, _)| !INCIDENTAL_VARIABLES.iter().any(|it| name == it)).collect();
        variables.sort();
        let here = std::env::current_dir().unwrap_or_default();
        let tool = std::env::current_exe().ok().and_then(|path| stamp(&path));
        let config = toolchain.config.digest();
        let mut hasher = Hasher::new();
        hasher.update(
            format!("{}{tool:?}{here:?}{variables:?}{config}{}", toolchain.version, fitcheck_sandbox::usable_memory())
                .as_bytes(),
        );
        fingerprint.walk(&fingerprint.root, &mut |path, metadata| {
            let mut contents = Hasher::new();
            match fs::read_link(path) {
                Ok(target) => drop(contents.update(target.as_os_str().as_encoded_bytes())),
                Err(_) if metadata.is_file() => {
                    drop(fs::File::open(path).and_then(|file| contents.update_reader(file).map(drop)))
                }
                Err(_) => {}
            }
            hasher
                .update(path.as_os_str().as_encoded_bytes())
                .update(&files::mode(metadata).to_le_bytes())
                .update(contents.finalize().as_bytes());
        });
        Self { digest: hasher.finalize().to_string(), ..fingerprint }
    }

    /// Whether no file in the workspace has been written since, even with the same text.
    pub fn is_current(&self) -> bool {
        self.stamps() == self.stamps
    }

    /// Whether a file was last written before the run began.
    pub fn is_after(&self, stamp: Stamp) -> bool {
        stamp.changed <= self.taken
    }

    /// Whether a path is neither in the digest nor the output of a build.
    pub fn is_outside(&self, path: &Path) -> bool {
        let climbs = path.components().any(|part| part.as_os_str() == "..");
        if climbs && let Ok(resolved) = files::real(path) {
            return self.is_outside(&resolved);
        }
        let is_digested = !climbs
            && path.starts_with(&self.root)
            && !path.ancestors().take_while(|&it| it != self.root).any(is_linked);
        // A test may also read what someone else has put in the target folder.
        let is_built = |folder: &Path| folder.ends_with("fitcheck-work") || is_profile_folder(folder);
        if self.outputs.iter().any(|output| path.starts_with(output)) {
            !path.ancestors().any(is_built)
        } else {
            !is_digested
        }
    }

    fn stamps(&self) -> blake3::Hash {
        let mut hasher = Hasher::new();
        self.walk(&self.root, &mut |path, metadata| {
            if !metadata.is_dir() {
                hasher.update(format!("{path:?}{:?}", stamp(path)).as_bytes());
            }
        });
        hasher.finalize()
    }

    fn walk(&self, folder: &Path, visit: &mut impl FnMut(&Path, &fs::Metadata)) {
        let mut paths: Vec<PathBuf> =
            fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        paths.sort();
        for path in paths.iter().filter(|path| !self.outputs.contains(path)) {
            let Some(metadata) = path.symlink_metadata().ok().filter(|it| !it.is_dir() || !is_linked(path)) else {
                continue;
            };
            visit(path, &metadata);
            if metadata.is_dir() {
                self.walk(path, visit);
            }
        }
    }
}
