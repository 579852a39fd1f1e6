//! Which lines of the workspace's files a diff touches.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use diffy::Line;
use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use fitcheck_source::error::{UsageError, bail_usage};
use fitcheck_source::sources::normalise;

use crate::project::repository_root;

#[derive(Debug, Default)]
pub struct Diff {
    /// By their paths from the workspace's root. A file outside the workspace has its absolute path.
    pub files: BTreeMap<Utf8PathBuf, Edited>,
    /// A submodule has changed, and the diff does not say how.
    pub has_opaque_submodule: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Edited {
    /// In the file as it is now, from 1. Where lines were only removed, those on both sides of the gap.
    pub lines: BTreeSet<usize>,
    /// Of those, the ones that hold new text.
    pub added: BTreeSet<usize>,
    /// The lines before which text was removed, with that text.
    pub gaps: BTreeMap<usize, String>,
    pub was_renamed: bool,
}

impl Edited {
    fn whole(path: &Utf8Path) -> Self {
        let text = (path.extension() == Some("rs")).then(|| fs::read_to_string(path).ok()).flatten();
        let lines: BTreeSet<usize> = (1..=text.unwrap_or_default().lines().count()).collect();
        Self { added: lines.clone(), lines, ..Self::default() }
    }
}

impl Diff {
    /// From where this branch left `revision`, to the files as they are, with those that git does not know yet.
    pub fn since(root: &Utf8Path, revision: &str) -> Result<Self> {
        let git = |args: &[&str]| -> Result<String> {
            let output = Command::new("git").args(args).current_dir(root).output().context("could not run git")?;
            if !output.status.success() {
                let words = String::from_utf8_lossy(&output.stderr);
                bail_usage!(
                    "`--since {revision}`: {}\nA clone for CI may need `git fetch --unshallow`, and a name such as origin/main.",
                    words.lines().next().unwrap_or("no common ancestor")
                );
            }
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        };
        let base = git(&["merge-base", "--end-of-options", revision, "HEAD"])?;
        let plain = ["diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "-M", "-U0"];
        // Git gives the files in a submodule their whole path only after a prefix.
        let complete = ["--src-prefix=a/", "--dst-prefix=b/", "--submodule=diff", "--ignore-submodules=none"];
        let mut diff = Self::read(root, &git(&[&plain[..], &complete, &[base.trim(), "--"]].concat())?)?;
        let has_submodules = repository_root(root).is_some_and(|top| top.join(".gitmodules").exists());
        let list_submodules = ["submodule", "foreach", "--quiet", "--recursive", "echo \"$displaypath\""];
        let submodules = if has_submodules { git(&list_submodules)? } else { String::new() };
        for folder in submodules.lines().filter(|folder| !folder.starts_with("..")).chain(["."]) {
            for name in git(&["-C", folder, "ls-files", "-z", "--others", "--exclude-standard"])?.split_terminator('\0')
            {
                let path = normalise(&Utf8Path::new(folder).join(name));
                diff.files.insert(path.clone(), Edited::whole(&root.join(path)));
            }
        }
        Ok(diff)
    }

    /// `-` is standard input.
    pub fn in_file(root: &Utf8Path, path: &Utf8Path) -> Result<Self> {
        let mut piped = Vec::new();
        let bytes = if path == "-" {
            std::io::Read::read_to_end(&mut std::io::stdin(), &mut piped).map(|_| piped)
        } else {
            fs::read(path)
        };
        let bytes = bytes.map_err(|error| UsageError(format!("could not read {path}: {error}")))?;
        if [b"\xff\xfe", b"\xfe\xff"].iter().any(|mark| bytes.starts_with(*mark)) {
            bail_usage!("{path} is UTF-16; write it with `git diff --output={path}`");
        }
        Self::read(root, &String::from_utf8_lossy(&bytes))
            .map_err(|error| UsageError(format!("{path}: {error}")).into())
    }

    fn read(root: &Utf8Path, text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\r\n", "\n").replace("\r\n", "\n");
        let is_gits = text.lines().any(|line| line.starts_with("diff --git "));
        let options = if is_gits { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
        let is_opaque = |line: &str| {
            line.starts_with("+Subproject commit ")
                || line.starts_with("Submodule ") && line.ends_with("(commits not present)")
        };
        let mut diff = Self { has_opaque_submodule: text.lines().any(is_opaque), ..Self::default() };
        let text: String = text.split_inclusive('\n').filter(|line| !line.starts_with("Submodule ")).collect();
        for patch in PatchSet::parse(&text, options).take_while(|_| !text.trim().is_empty()) {
            let patch = patch.map_err(|error| UsageError(format!("it is not a diff that can be read: {error}")))?;
            let (name, is_deleted) = match patch.operation() {
                FileOperation::Delete(name) => (name, true),
                FileOperation::Create(name)
                | FileOperation::Modify { modified: name, .. }
                | FileOperation::Rename { to: name, .. }
                | FileOperation::Copy { to: name, .. } => (name, false),
            };
            let hunks = patch.patch().as_text().map_or(&[][..], |patch| patch.hunks());
            let (edited, expected) = edits(hunks);
            if let Some(path) = locate(root, Utf8Path::new(name.trim_end()), &expected, is_deleted)? {
                // `.gitattributes` can have git treat source as binary.
                let edited = if patch.patch().as_text().is_some() { edited } else { Edited::whole(&root.join(&path)) };
                let was_renamed = matches!(patch.operation(), FileOperation::Rename { .. });
                diff.files.insert(path, Edited { was_renamed, ..edited });
            }
        }
        Ok(diff)
    }
}

/// With what the diff says that some lines now hold.
fn edits<'a>(hunks: &[diffy::Hunk<'a, str>]) -> (Edited, Vec<(usize, &'a str)>) {
    let (mut edited, mut expected) = (Edited::default(), Vec::new());
    for hunk in hunks {
        // An empty range names the line before it.
        let mut next = hunk.new_range().start() + usize::from(hunk.new_range().is_empty());
        for line in hunk.lines() {
            match *line {
                Line::Delete(text) => *edited.gaps.entry(next).or_default() += text,
                Line::Insert(text) | Line::Context(text) => {
                    edited.added.extend(matches!(line, Line::Insert(_)).then_some(next));
                    expected.push((next, text));
                    next += 1;
                }
            }
        }
    }
    let bare_gaps =
        edited.gaps.keys().filter(|it| !edited.added.contains(it)).flat_map(|&after| [after.saturating_sub(1), after]);
    edited.lines = bare_gaps.chain(edited.added.iter().copied()).collect();
    (edited, expected)
}

/// A name may have a prefix, and may start at the repository or at the workspace. `None` if there is no such file.
fn locate(
    root: &Utf8Path,
    name: &Utf8Path,
    expected: &[(usize, &str)],
    is_deleted: bool,
) -> Result<Option<Utf8PathBuf>> {
    let unprefixed: Utf8PathBuf = name.iter().skip(1).collect();
    let bases = repository_root(root).into_iter().chain(root.ancestors());
    let places: Vec<_> = bases.flat_map(|base| [name, &unprefixed].map(|name| normalise(&base.join(name)))).collect();
    let matches = |path: &&Utf8PathBuf| {
        let Ok(bytes) = fs::read(path) else { return is_deleted && path.parent().is_some_and(Utf8Path::is_dir) };
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<&str> = text.lines().collect();
        !is_deleted
            && expected.iter().all(|&(number, line)| {
                lines.get(number.wrapping_sub(1)).map(|it| it.trim_end()) == Some(line.trim_end())
            })
    };
    let is_source = |path: &&Utf8PathBuf| path.extension() == Some("rs") && path.starts_with(root) && path.is_file();
    match (places.iter().find(matches), places.iter().find(is_source)) {
        (Some(path), _) => Ok(Some(path.strip_prefix(root).unwrap_or(path).to_owned())),
        (None, Some(path)) if !is_deleted => {
            bail_usage!("it does not match {path} as that is now; make the diff again")
        }
        // Its whole folder is gone.
        (None, _) if is_deleted => Ok(Some(unprefixed)),
        (None, _) => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In a repository whose workspace is `sub`, and which has a `src/a.rs` outside it too.
    fn lines(diff: &str) -> Result<Vec<(String, Vec<usize>)>> {
        let dir = tempfile::tempdir().unwrap();
        let top = Utf8Path::from_path(dir.path()).unwrap();
        for (path, text) in
            [(".git/HEAD", ""), ("src/a.rs", "other\n"), ("sub/src/a.rs", "1\r\n2\r\n3\r\n"), ("sub/src/é b.rs", "1\n")]
        {
            fs::create_dir_all(top.join(path).parent().unwrap())
                .and_then(|()| fs::write(top.join(path), text))
                .unwrap();
        }
        let diff = Diff::read(&top.join("sub"), diff)?;
        Ok(diff
            .files
            .into_iter()
            .filter(|(path, _)| path.is_relative())
            .map(|(path, edited)| (path.into(), edited.lines.into_iter().collect()))
            .collect())
    }

    fn git(old: &str, new: &str, hunk: &str) -> String {
        format!("diff --git {old} {new}\nindex 1..2 100644\n--- {old}\n+++ {new}\n{hunk}")
    }

    #[test]
    fn every_spelling_of_a_name_gives_the_same_lines() {
        let hunk = "@@ -1,3 +1,3 @@\n 1\n-x\n+2\n 3\n";
        for (old, new) in [("a/sub/", "b/sub/"), ("i/sub/", "w/sub/"), ("sub/", "sub/"), ("a/", "b/"), ("", "")] {
            let diff = git(&format!("{old}src/a.rs"), &format!("{new}src/a.rs"), hunk);
            let plain = diff.splitn(3, '\n').last().unwrap().to_owned();
            for text in [format!("\u{feff}{}", diff.replace('\n', "\r\n")), diff, plain] {
                assert_eq!(lines(&text).unwrap(), [("src/a.rs".to_owned(), vec![2])], "{text}");
            }
        }
        let quoted = git("\"a/sub/src/\\303\\251 b.rs\"", "\"b/sub/src/\\303\\251 b.rs\"", "@@ -1 +1 @@\n-0\n+1\n");
        assert_eq!(lines(&quoted).unwrap(), [("src/é b.rs".to_owned(), vec![1])]);
    }

    #[test]
    fn renames_binaries_removals_and_files_elsewhere_are_understood() {
        let binary = "diff --git a/x.png b/x.png\nindex 1..2 100644\nBinary files a/x.png and b/x.png differ\n";
        let renamed = "diff --git a/sub/old.rs b/sub/src/a.rs\nsimilarity index 90%\nrename from sub/old.rs\nrename to sub/src/a.rs\n\
                       --- a/sub/old.rs\n+++ b/sub/src/a.rs\n@@ -2 +1,0 @@\n-gone\n";
        let outside = git("a/src/a.rs", "b/src/a.rs", "@@ -1 +1 @@\n-x\n+other\n");
        assert_eq!(lines(&format!("{binary}{renamed}{outside}")).unwrap(), [("src/a.rs".to_owned(), vec![1, 2])]);
        assert_eq!(lines("\n").unwrap(), []);
    }

    #[test]
    fn a_stale_diff_and_other_text_are_refused() {
        let stale = git("a/sub/src/a.rs", "b/sub/src/a.rs", "@@ -1 +1 @@\n-x\n+y\n");
        assert!(lines(&stale).unwrap_err().to_string().contains("does not match"));
        assert!(lines("hello\n").unwrap_err().to_string().contains("not a diff"));
    }
}
