//! Tells which paths matter to a verdict, names them without saying where the project lies, and digests what is there.

use std::fs;
use std::path::{Component, Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_sandbox::files::{Stamp, mode, real};
use fitcheck_source::digest::Digest;

use super::input::{Access, Input};
use crate::build::Builder;
use crate::project::is_profile_folder;

/// A larger file is known by its stamp, since reading it would take too long. Its digest then holds on one machine only.
const LARGEST_HASHED_FILE: u64 = 64 << 20;

pub struct Places<'a> {
    builder: Builder<'a>,
    home: Option<PathBuf>,
    /// The paths that fitcheck and cargo write.
    outputs: Vec<PathBuf>,
    /// The folders whose contents are fixed by the compiler's version or by a package's id.
    versioned: Vec<PathBuf>,
}

impl<'a> Places<'a> {
    /// `reports` are the files that the run will write.
    pub fn new(builder: Builder<'a>, reports: &[Utf8PathBuf]) -> Self {
        let workspace = builder.workspace;
        let home = std::env::home_dir().filter(|home| home.parent().is_some());
        let tool_home =
            |variable, name| std::env::var_os(variable).map(PathBuf::from).or_else(|| Some(home.as_ref()?.join(name)));
        let of_cargo =
            tool_home("CARGO_HOME", ".cargo").into_iter().flat_map(|home| [home.join("registry"), home.join("git")]);
        let folders = [workspace.users_target_dir(), workspace.build_dir()].map(Utf8Path::to_owned);
        let named = folders.iter().chain(reports).map(|path| path.clone().into_std_path_buf());
        Self {
            builder,
            outputs: named.flat_map(|path| real(&path).into_iter().chain([path])).collect(),
            versioned: of_cargo.chain(tool_home("RUSTUP_HOME", ".rustup")).collect(),
            home,
        }
    }

    fn root(&self) -> &Path {
        self.builder.workspace.root().as_std_path()
    }

    /// The text with a fixed word in place of the workspace's path and of the home folder's.
    pub fn without_own_paths(&self, text: &str) -> String {
        let Builder { workspace, layout, .. } = self.builder;
        let mut text = text.to_owned();
        let paths = [layout.tree.root(), layout.tree.base(), layout.work(), workspace.root()].map(Utf8Path::as_str);
        for (path, word) in paths.into_iter().zip([".", "", "target", "."]).filter(|(path, _)| path.len() > 1) {
            text = replace_path(&text, path, word);
        }
        self.home.as_deref().and_then(Path::to_str).map_or(text.clone(), |home| replace_path(&text, home, "~"))
    }

    pub fn is_output(&self, path: &Path) -> bool {
        self.outputs.iter().any(|output| path.starts_with(output))
    }

    /// Whether this run's build made this file. A test may also read what someone else has put into the target folder,
    /// such as a plug-in from the user's own `cargo build`.
    pub fn is_built(&self, used: &Path) -> bool {
        let path = self.builder.layout.tree.original_of(used);
        let is_ours = |path: &Path| path.ancestors().any(|folder| folder.ends_with("fitcheck-work"));
        if !self.is_output(&path) && !path.starts_with(self.root().join("target")) {
            false
        } else if path.parent().is_some_and(is_profile_folder) {
            is_ours(&path) || real(used).is_ok_and(|real| is_ours(&real))
        } else {
            is_ours(&path) || path.ancestors().any(is_profile_folder)
        }
    }

    /// The input for a path that a test has used, with the user's path that it stands for. Returns `None` if no change
    /// there can matter.
    pub fn input(&self, used: &Path, access: Access) -> Option<(Input, PathBuf)> {
        let Builder { layout, scratch, .. } = self.builder;
        let path = layout.tree.original_of(used);
        // The loader's own files only say where libraries are. The test harness reads about the terminal.
        let is_of_tool = path.starts_with("/etc") && path.to_string_lossy().contains("ld.so.")
            || !path.starts_with(self.root())
                && path.iter().any(|name| ["rustlib", "terminfo", ".terminfo"].iter().any(|it| name == *it))
            || self.versioned.iter().any(|folder| path.starts_with(folder) && !self.root().starts_with(folder));
        let always_exists = access == Access::FoundFolder
            && [self.root(), layout.tree.root().as_std_path()].iter().any(|folder| folder.starts_with(&path));
        if scratch.parent().is_some_and(|folder| used.starts_with(folder))
            || is_of_tool
            || always_exists
            || self.is_built(used)
        {
            return None;
        }
        let is_near = path != used || path.starts_with(self.root());
        let input = match Utf8PathBuf::try_from(if is_near { self.relative(&path) } else { path.clone() }) {
            Ok(relative) if is_near => Input::File(relative, access),
            Ok(absolute) => Input::OutsideFile(Digest::of(self.without_own_paths(absolute.as_str())), access),
            Err(_) => Input::Unknowable("a test uses a file whose name is not UTF-8".to_owned()),
        };
        Some((input, path))
    }

    /// The way to a path from the workspace's root.
    pub fn relative(&self, path: &Path) -> PathBuf {
        let from_ancestor = |(levels, folder): (usize, &Path)| {
            Some(
                std::iter::repeat_n(Component::ParentDir, levels)
                    .chain(path.strip_prefix(folder).ok()?.components())
                    .collect(),
            )
        };
        self.root().ancestors().enumerate().find_map(from_ancestor).unwrap_or_else(|| path.to_owned())
    }

    /// A digest of all that a use of the path can show, apart from times.
    pub fn digest(&self, path: &Path, access: Access) -> Digest {
        let link = path.read_link().ok().map(|target| self.without_own_paths(&target.to_string_lossy()));
        let metadata = path.metadata().ok();
        let contents = metadata.as_ref().filter(|_| access == Access::Read).map(|metadata| {
            if metadata.is_dir() {
                let entries =
                    fs::read_dir(path).into_iter().flatten().flatten().filter(|entry| !self.is_output(&entry.path()));
                let mut names: Vec<_> = entries.map(|entry| (entry.file_name(), entry.path().is_dir())).collect();
                names.sort();
                Digest::of(names)
            } else if metadata.is_file() && metadata.len() <= LARGEST_HASHED_FILE {
                Digest::of(fs::read(path).ok())
            } else {
                Digest::of(format!("{:?}", Stamp::of(metadata)))
            }
        });
        Digest::of((link, metadata.as_ref().map(mode), contents))
    }
}

/// Replaces an absolute path where it stands as a whole. So `/root` is not found in `src/root.rs`.
fn replace_path(text: &str, path: &str, word: &str) -> String {
    let is_in_name = |character: char| character.is_alphanumeric() || "_-.".contains(character);
    let mut result = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(path) {
        let (before, after) = (&text[..start], &text[start + path.len()..]);
        // In JSON, a line break ends in a letter. And a full stop may end a sentence.
        let starts_path = !before.ends_with(is_in_name) || before.ends_with("\\n") || before.ends_with("\\t");
        if starts_path && !after.trim_start_matches('.').starts_with(is_in_name) {
            result.extend([&text[copied..start], word]);
            copied = start + path.len();
        }
    }
    result + &text[copied..]
}

#[test]
fn a_path_is_replaced_only_where_it_stands_as_a_whole() {
    let text = r"src/root.rs a/root/b /rooted /root.rs /root/a x=/root\n/root.";
    assert_eq!(replace_path(text, "/root", "~"), r"src/root.rs a/root/b /rooted /root.rs ~/a x=~\n~.");
}
