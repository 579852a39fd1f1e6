//! Tells which files git ignores. Users keep their secrets in such files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use camino::Utf8Path;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::repository_root;

/// The set of files that git ignores.
///
/// `.gitignore` files count even if there is no repository, as in an unpacked archive.
pub struct Ignored {
    /// The highest folder whose `.gitignore` counts: the top of the repository, or else the workspace's root.
    top: PathBuf,
    /// The rules that hold in every folder: `.git/info/exclude`, and the user's global list.
    general_rules: Vec<Gitignore>,
    /// The `.gitignore` of each folder that has been looked at.
    rules_by_folder: HashMap<PathBuf, Gitignore>,
}

impl Ignored {
    /// The ignored files of the repository that holds the workspace at `root`.
    pub fn around(root: &Utf8Path) -> Self {
        let top = repository_root(root).unwrap_or(root).as_std_path();
        let mut exclude_file = GitignoreBuilder::new(top);
        exclude_file.add(top.join(".git/info/exclude"));
        let (global_rules, _) = GitignoreBuilder::new(top).build_global();
        let general_rules = exclude_file.build().into_iter().chain([global_rules]).collect();
        let mut ignored = Self { top: top.to_owned(), general_rules, rules_by_folder: HashMap::new() };
        // The workspace may lie in an ignored folder of an unrelated repository. Then only its own rules count.
        if ignored.contains(root.join("Cargo.toml").as_ref()) {
            log::debug!("Git ignores the whole workspace, so only the .gitignore files inside {root} count.");
            ignored.top = root.into();
            ignored.general_rules.clear();
        }
        ignored
    }

    pub fn is_in_project(&self, path: &Path) -> bool {
        path.starts_with(&self.top)
    }

    /// Whether git ignores the file at this absolute path, by a rule for the file or for a folder above it.
    pub fn contains(&mut self, path: &Path) -> bool {
        let top = self.top.clone();
        let mut entries = path.ancestors().take_while(|entry| entry.starts_with(&top) && *entry != top);
        let has_rule = entries.any(|entry| {
            let is_folder = entry != path;
            self.has_rule_for(entry, is_folder)
        });
        // Git does not ignore a file that was added with `git add --force`.
        has_rule && !is_tracked(path)
    }

    /// Whether the rules ignore one file or folder. The nearest `.gitignore` that has a rule for the entry decides.
    pub(super) fn has_rule_for(&mut self, entry: &Path, is_folder: bool) -> bool {
        for folder in entry.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.top)) {
            let read_rules = || Gitignore::new(folder.join(".gitignore")).0;
            let rules = self.rules_by_folder.entry(folder.to_owned()).or_insert_with(read_rules);
            let found = rules.matched(entry, is_folder);
            if !found.is_none() {
                return found.is_ignore();
            }
        }
        self.general_rules.iter().any(|rules| rules.matched(entry, is_folder).is_ignore())
    }
}

fn is_tracked(path: &Path) -> bool {
    let mut git = Command::new("git");
    git.args(["--literal-pathspecs", "ls-files", "--"]).arg(path).current_dir(path.parent().unwrap_or(path));
    git.output().is_ok_and(|output| !output.stdout.is_empty())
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
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let contains = |root: &str, path: &str| Ignored::around(&top.join(root)).contains(top.join(path).as_ref());
        assert!(contains("a", "a/api.key") && contains("a", "a/gen/x.rs") && contains("gen/b", "gen/b/.env"));
        assert!(!contains("a", "a/ok.key") && !contains("a", "a/src/lib.rs") && !contains("gen/b", "gen/b/src/lib.rs"));
    }
}
