//! The files that git ignores. Users keep their secrets there.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use camino::Utf8Path;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::repository_root;

/// It reads `.gitignore` files even where there is no repository, as in an unpacked archive.
pub struct Ignored {
    top: PathBuf,
    /// The rules of the repository's own list, and the user's global ones.
    outer: Vec<Gitignore>,
    by_folder: HashMap<PathBuf, Gitignore>,
}

impl Ignored {
    /// `root` is the workspace's.
    pub fn around(root: &Utf8Path) -> Self {
        let top = repository_root(root).unwrap_or(root).as_std_path();
        let mut own_list = GitignoreBuilder::new(top);
        own_list.add(top.join(".git/info/exclude"));
        let outer = own_list.build().into_iter().chain([GitignoreBuilder::new(top).build_global().0]).collect();
        let mut ignored = Self { top: top.to_owned(), outer, by_folder: HashMap::new() };
        // A workspace may stand in an ignored folder of a repository that is about something else.
        if ignored.contains(root.join("Cargo.toml").as_ref()) {
            (ignored.top, ignored.outer) = (root.into(), Vec::new());
        }
        ignored
    }

    pub fn is_in_project(&self, path: &Path) -> bool {
        path.starts_with(&self.top)
    }

    /// For the absolute path of a file.
    pub fn contains(&mut self, path: &Path) -> bool {
        let top = self.top.clone();
        let mut entries = path.ancestors().take_while(|entry| entry.starts_with(&top) && *entry != top);
        entries.any(|entry| self.matches(entry, entry != path)) && !self.is_tracked(path)
    }

    /// The nearest rule for an entry decides.
    fn matches(&mut self, entry: &Path, is_folder: bool) -> bool {
        for folder in entry.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.top)) {
            let rules =
                self.by_folder.entry(folder.to_owned()).or_insert_with(|| Gitignore::new(folder.join(".gitignore")).0);
            let found = rules.matched(entry, is_folder);
            if !found.is_none() {
                return found.is_ignore();
            }
        }
        self.outer.iter().any(|rules| rules.matched(entry, is_folder).is_ignore())
    }

    /// Git does not ignore a file that was added by force.
    fn is_tracked(&self, path: &Path) -> bool {
        let mut git = Command::new("git");
        git.args(["--literal-pathspecs", "ls-files", "--"]).arg(path).current_dir(path.parent().unwrap_or(path));
        git.output().is_ok_and(|output| !output.stdout.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_rule_decides_and_an_ignored_workspace_keeps_only_its_own() {
        let dir = tempfile::tempdir().unwrap();
        let top = Utf8Path::from_path(dir.path()).unwrap();
        let rules = [
            (".git/HEAD", ""),
            (".gitignore", "*.key\ngen/\n"),
            ("a/.gitignore", "!ok.key\n"),
            ("gen/b/.gitignore", ".env"),
        ];
        for (path, text) in rules.map(|(path, text)| (top.join(path), text)) {
            std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, text)).unwrap();
        }
        let contains = |root: &str, path: &str| Ignored::around(&top.join(root)).contains(top.join(path).as_ref());
        assert!(contains("a", "a/api.key") && contains("a", "a/gen/x.rs") && contains("gen/b", "gen/b/.env"));
        assert!(!contains("a", "a/ok.key") && !contains("a", "a/src/lib.rs") && !contains("gen/b", "gen/b/src/lib.rs"));
    }
}
