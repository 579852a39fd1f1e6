//! Digests of everything that goes into the verdicts and is known before any build.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use blake3::Hasher;
use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_sandbox::files::{self, Stamp};
use fitcheck_sandbox::usable_memory;
use serde::{Deserialize, Serialize};

use crate::build::Toolchain;
use crate::project::{ToolFolder, TreeEntry, Workspace, is_profile_folder, walk};

/// The shell sets these variables anew for each command or each window, so they do not count as a change.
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
    pub(super) digests: Digests,
    root: PathBuf,
    /// The paths that fitcheck and cargo write, which the digests leave out.
    outputs: Vec<PathBuf>,
    /// The workspace's bulky paths. The digests leave them out, so a file there counts as outside the workspace.
    bulky: Vec<PathBuf>,
    /// A digest of the times at which the workspace's files were last written.
    stamps: blake3::Hash,
}

/// The part of a fingerprint that is stored. It has several digests, so that a cache miss can name its cause.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Digests {
    /// The digest of each setting, by the words that name the setting in a message.
    settings: BTreeMap<String, String>,
    variables: String,
    /// One byte of each variable's digest. That is enough to name the variable that has changed, nearly always, and too
    /// little to reveal a secret.
    variable_hints: BTreeMap<String, u8>,
    files: String,
    taken: SystemTime,
}

impl Fingerprint {
    pub fn take(workspace: &Workspace, outputs: &[Utf8PathBuf], toolchain: &Toolchain) -> Self {
        let real = |path: &Utf8Path| files::real(path).unwrap_or(path.into());
        let root = real(workspace.root());
        let bulky: Vec<PathBuf> = workspace.bulky().iter().filter_map(|path| files::real(path).ok()).collect();
        let outputs: Vec<PathBuf> = outputs.iter().map(|path| real(path)).collect();
        let left_out = [&outputs[..], &bulky].concat();
        let taken = SystemTime::now();
        let stamps = digest_of_stamps(&root, &left_out);

        let own_program = std::env::current_exe().ok().and_then(|path| stamp(&path));
        let settings = [
            ("the compiler", toolchain.version.clone()),
            ("cargo's configuration", toolchain.config.digest().to_string()),
            ("the program cargo-fitcheck", format!("{own_program:?}")),
            ("the current folder", format!("{:?}", std::env::current_dir().unwrap_or_default())),
            ("the machine's memory", usable_memory().to_string()),
        ];
        let mut variables: BTreeMap<_, _> = std::env::vars_os().collect();
        variables.retain(|name, _| !INCIDENTAL_VARIABLES.iter().any(|incidental| name == incidental));
        let hints = variables.iter().map(|(name, value)| {
            (name.to_string_lossy().into_owned(), blake3::hash(value.as_encoded_bytes()).as_bytes()[0])
        });
        let digests = Digests {
            settings: settings.into_iter().map(|(name, value)| (name.to_owned(), digest(&value))).collect(),
            variables: digest(&format!("{variables:?}")),
            variable_hints: hints.collect(),
            // A test that lists a folder sees the names and the sizes of the bulky files in it.
            files: digest(&format!(
                "{}{:?}",
                digest_of_contents(&root, &left_out),
                bulky.iter().map(name_and_size).collect::<Vec<_>>()
            )),
            taken,
        };
        Self { digests, root, outputs, bulky, stamps }
    }

    /// The first difference from an earlier fingerprint, in words.
    pub(super) fn change_since(&self, earlier: &Digests) -> Option<String> {
        let now = &self.digests;
        if let Some(setting) = first_difference(&earlier.settings, &now.settings) {
            return Some(format!("{setting} has changed"));
        }
        if earlier.variables != now.variables {
            return Some(match first_difference(&earlier.variable_hints, &now.variable_hints) {
                Some(name) => format!("the environment variable {name} has changed"),
                None => "an environment variable has changed".to_owned(),
            });
        }
        if earlier.files != now.files {
            let is_written_since =
                |entry: &TreeEntry| !entry.metadata.is_dir() && Stamp::of(&entry.metadata).changed > earlier.taken;
            return Some(match entries(&self.root, &self.left_out()).find(is_written_since) {
                Some(TreeEntry { path, .. }) => {
                    format!("{} has changed", path.strip_prefix(&self.root).unwrap_or(&path).display())
                }
                None => "a file or a folder of the workspace has come or gone".to_owned(),
            });
        }
        None
    }

    fn left_out(&self) -> Vec<PathBuf> {
        [&self.outputs[..], &self.bulky].concat()
    }

    /// Whether no file in the workspace has been written since the fingerprint was taken, even with the same text.
    pub fn is_current(&self) -> bool {
        digest_of_stamps(&self.root, &self.left_out()) == self.stamps
    }

    /// Whether the fingerprint was taken after a file was last written.
    pub fn is_newer_than(&self, stamp: Stamp) -> bool {
        stamp.changed <= self.digests.taken
    }

    /// Whether a path is neither covered by the digests nor the output of a build.
    pub fn is_outside(&self, path: &Path) -> bool {
        let climbs = path.components().any(|part| part.as_os_str() == "..");
        if climbs && let Ok(resolved) = files::real(path) {
            return self.is_outside(&resolved);
        }
        if self.outputs.iter().any(|output| path.starts_with(output)) {
            // A test may also read what someone else has put into the target folder.
            let is_built = |folder: &Path| folder.ends_with("fitcheck-work") || is_profile_folder(folder);
            return !path.ancestors().any(is_built);
        }
        let mut below_root = path.ancestors().take_while(|&ancestor| ancestor != self.root);
        let is_left_out =
            |folder: &Path| ToolFolder::at(folder).is_some() || self.bulky.iter().any(|bulky| bulky == folder);
        climbs || !path.starts_with(&self.root) || below_root.any(is_left_out)
    }
}

fn name_and_size(path: &PathBuf) -> (&PathBuf, Option<u64>) {
    (path, path.metadata().ok().filter(fs::Metadata::is_file).map(|file| file.len()))
}

/// The files, folders and links of the workspace that the digests cover.
fn entries<'a>(root: &Path, outputs: &'a [PathBuf]) -> impl Iterator<Item = TreeEntry> + use<'a> {
    walk(root, outputs).filter(|entry| entry.tool_folder.is_none())
}

fn digest_of_contents(root: &Path, outputs: &[PathBuf]) -> String {
    let mut hasher = Hasher::new();
    for TreeEntry { path, metadata, .. } in entries(root, outputs) {
        let mut contents = Hasher::new();
        if let Ok(target) = fs::read_link(&path) {
            contents.update(target.as_os_str().as_encoded_bytes());
        } else if metadata.is_file()
            && let Ok(file) = fs::File::open(&path)
        {
            // The tests cannot read any further than this does.
            let _ = contents.update_reader(file);
        }
        hasher.update(path.as_os_str().as_encoded_bytes());
        hasher.update(&files::mode(&metadata).to_le_bytes());
        hasher.update(contents.finalize().as_bytes());
    }
    hasher.finalize().to_string()
}

fn digest_of_stamps(root: &Path, outputs: &[PathBuf]) -> blake3::Hash {
    let mut hasher = Hasher::new();
    for entry in entries(root, outputs).filter(|entry| !entry.metadata.is_dir()) {
        hasher.update(format!("{:?}{:?}", entry.path, stamp(&entry.path)).as_bytes());
    }
    hasher.finalize()
}

fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|metadata| Stamp::of(&metadata))
}

fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_string()
}

/// The first name that only one of two maps has, or that has different values in them.
fn first_difference<'a, T: PartialEq>(one: &'a BTreeMap<String, T>, other: &'a BTreeMap<String, T>) -> Option<&'a str> {
    let names: BTreeSet<&String> = one.keys().chain(other.keys()).collect();
    names.into_iter().find(|&name| one.get(name) != other.get(name)).map(String::as_str)
}
