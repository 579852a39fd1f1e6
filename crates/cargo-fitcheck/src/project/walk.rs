//! Lists a tree of the user's files, and says which folders in it belong to other tools.

use std::fs::Metadata;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

/// The file by which a tool marks its folder as a cache. See <https://bford.info/cachedir/>.
pub(super) const CACHE_TAG: &str = "CACHEDIR.TAG";

/// A folder that another tool fills, and that fitcheck never lists or copies.
///
/// These folders are large, and they change when the user's code does not. A copy of the workspace only links to them.
/// So a file that a test reads there counts as a file outside the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolFolder {
    /// Git's own data, named `.git`.
    Git,
    /// A folder that holds a `CACHEDIR.TAG` file, such as `target` or `.mypy_cache`.
    Cache,
}

impl ToolFolder {
    /// The kind of tool folder at `path`, if there is one. A link to a cache counts as a cache.
    pub fn at(path: &Path) -> Option<Self> {
        if path.ends_with(".git") { Some(Self::Git) } else { path.join(CACHE_TAG).exists().then_some(Self::Cache) }
    }

    /// Like [`Self::at`], but faster for a file, because a file cannot hold a tag.
    ///
    /// A file named `.git` still counts as [`Self::Git`].
    /// A submodule or a linked worktree has one in place of the folder.
    pub(super) fn of_entry(path: &Path, metadata: &Metadata) -> Option<Self> {
        if metadata.is_dir() || path.ends_with(".git") { Self::at(path) } else { None }
    }
}

/// A file, folder or link that [`walk`] found.
pub struct TreeEntry {
    pub path: PathBuf,
    /// For a link, this describes the link itself and not its target.
    pub metadata: Metadata,
    /// Set if the entry is a folder that the walk did not enter. It is never set for a file or a link.
    pub tool_folder: Option<ToolFolder>,
}

/// Lists everything below `root`, sorted by name, with each folder before its contents.
///
/// - The list has neither `root` itself, nor the paths in `left_out` and their contents.
/// - A [`ToolFolder`] below `root` is listed, but its contents are not.
/// - A link is listed, but never followed. If `root` is a link, the list is empty.
/// - An entry that cannot be read is left out.
pub fn walk<'a>(root: &Path, left_out: &'a [PathBuf]) -> impl Iterator<Item = TreeEntry> + use<'a> {
    let mut walker = WalkDir::new(root).follow_root_links(false).min_depth(1).sort_by_file_name().into_iter();
    std::iter::from_fn(move || {
        loop {
            let Ok(entry) = walker.next()? else { continue };
            let is_folder = entry.file_type().is_dir();
            let is_left_out = left_out.iter().any(|path| path == entry.path());
            let tool_folder = if is_folder { ToolFolder::at(entry.path()) } else { None };
            if is_folder && (is_left_out || tool_folder.is_some()) {
                walker.skip_current_dir();
            }
            if !is_left_out && let Ok(metadata) = entry.metadata() {
                return Some(TreeEntry { path: entry.into_path(), metadata, tool_folder });
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn tree_with(files: &[&str]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for file in files {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        root
    }

    fn listing(root: &Path, left_out: &[PathBuf]) -> Vec<String> {
        let describe = |entry: TreeEntry| {
            let path = entry.path.strip_prefix(root).unwrap().to_str().unwrap().replace('\\', "/");
            match entry.tool_folder {
                Some(kind) => format!("{path} ({kind:?})"),
                None => path,
            }
        };
        walk(root, left_out).map(describe).collect()
    }

    #[test]
    fn entries_are_sorted_and_left_out_paths_hide_nothing_else() {
        let root = tree_with(&["z", "b/2", "b/1", "b.rs", "out/report", "log", "a"]);
        let left_out = ["out", "log"].map(|name| root.path().join(name));
        assert_eq!(listing(root.path(), &left_out), ["a", "b", "b/1", "b/2", "b.rs", "z"]);
    }

    #[test]
    fn tool_folders_below_the_root_are_listed_but_not_entered() {
        let root = tree_with(&[".git/HEAD", "CACHEDIR.TAG", "cache/CACHEDIR.TAG", "cache/data", "sub/.git"]);
        assert_eq!(listing(root.path(), &[]), [".git (Git)", "CACHEDIR.TAG", "cache (Cache)", "sub", "sub/.git"]);
    }

    #[cfg(unix)]
    #[test]
    fn links_are_not_followed() {
        let root = tree_with(&["folder/file"]);
        let link = root.path().join("link");
        std::os::unix::fs::symlink("folder", &link).unwrap();
        assert_eq!(listing(root.path(), &[]), ["folder", "folder/file", "link"]);
        assert!(listing(&link, &[]).is_empty());
    }
}
