//! Reads a diff, from git or from a file, into the lines that it touches in each file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Read;
use std::ops::RangeInclusive;
use std::process::Command;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use diffy::Line;
use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use fitcheck_source::error::{UsageError, bail_usage};
use fitcheck_source::sources::normalise;

use crate::project::repository_root;

/// The changes that `--since` or `--in-diff` names.
#[derive(Debug, Default)]
pub struct Diff {
    /// The changed files, by their paths from the workspace's root. A file outside the workspace has its absolute path.
    pub files: BTreeMap<Utf8PathBuf, Edited>,
    /// A submodule has changed, and the diff does not say how.
    pub has_opaque_submodule: bool,
}

/// The changes to one file. All line numbers count from 1, in the file as it is now.
#[derive(Debug, Default, PartialEq)]
pub struct Edited {
    /// The changed lines. Where lines were only removed, the lines on both sides of the gap count as changed.
    pub lines: BTreeSet<usize>,
    /// The lines that hold new text.
    pub added: BTreeSet<usize>,
    /// Each line before which text was removed, with the removed text.
    pub gaps: BTreeMap<usize, String>,
    pub was_renamed: bool,
}

impl Edited {
    /// The run of added lines around `line`, or only `line` if that was not added.
    pub(super) fn added_run(&self, line: usize) -> RangeInclusive<usize> {
        let is_added = |number: &usize| self.added.contains(number);
        let first = (1..=line).rev().take_while(is_added).last().unwrap_or(line);
        let last = (line..).take_while(is_added).last().unwrap_or(line);
        first..=last
    }

    /// The file's text before these changes, given its `text` now.
    pub(super) fn undo(&self, text: &str) -> String {
        let mut old = String::new();
        // Text may also have been removed after the last line.
        for (line, number) in text.split_inclusive('\n').chain([""]).zip(1..) {
            old += self.gaps.get(&number).map_or("", String::as_str);
            if !self.added.contains(&number) {
                old += line;
            }
        }
        old
    }

    /// The changes to a file that counts as new from its first line to its last. Only a Rust file gets any lines.
    fn whole(path: &Utf8Path) -> Self {
        let text = (path.extension() == Some("rs")).then(|| fs::read_to_string(path).ok()).flatten();
        let lines: BTreeSet<usize> = (1..=text.unwrap_or_default().lines().count()).collect();
        Self { added: lines.clone(), lines, ..Self::default() }
    }
}

impl Diff {
    /// The changes from the commit at which this branch left `revision`, to the files as they are now. Uncommitted
    /// changes count, and so do files that git does not track yet.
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
        // Git gives the files in a submodule their whole path only if paths have a prefix.
        let complete = ["--src-prefix=a/", "--dst-prefix=b/", "--submodule=diff", "--ignore-submodules=none"];
        let mut diff = Self::read(root, &git(&[&plain[..], &complete, &[base.trim(), "--"]].concat())?)?;
        let has_submodules = repository_root(root).is_some_and(|top| top.join(".gitmodules").exists());
        let list_submodules = ["submodule", "foreach", "--quiet", "--recursive", "echo \"$displaypath\""];
        let submodules = if has_submodules { git(&list_submodules)? } else { String::new() };
        for folder in submodules.lines().filter(|folder| !folder.starts_with("..")).chain(["."]) {
            let untracked = git(&["-C", folder, "ls-files", "-z", "--others", "--exclude-standard"])?;
            for name in untracked.split_terminator('\0') {
                let path = normalise(&Utf8Path::new(folder).join(name));
                diff.files.insert(path.clone(), Edited::whole(&root.join(path)));
            }
        }
        Ok(diff)
    }

    /// The changes in a file that holds a unified diff. The path `-` means standard input.
    pub fn in_file(root: &Utf8Path, path: &Utf8Path) -> Result<Self> {
        let mut piped = Vec::new();
        let bytes = if path == "-" { std::io::stdin().read_to_end(&mut piped).map(|_| piped) } else { fs::read(path) };
        let bytes = bytes.map_err(|error| UsageError(format!("could not read {path}: {error}")))?;
        if [b"\xff\xfe", b"\xfe\xff"].iter().any(|mark| bytes.starts_with(*mark)) {
            bail_usage!("{path} is UTF-16; write it with `git diff --output={path}`");
        }
        Self::read(root, &String::from_utf8_lossy(&bytes))
            .map_err(|error| UsageError(format!("{path}: {error}")).into())
    }

    fn read(root: &Utf8Path, text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\r\n", "\n").replace("\r\n", "\n");
        let is_from_git = text.lines().any(|line| line.starts_with("diff --git "));
        let options = if is_from_git { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
        let is_opaque = |line: &str| {
            line.starts_with("+Subproject commit ")
                || line.starts_with("Submodule ") && line.ends_with("(commits not present)")
        };
        let mut diff = Self { has_opaque_submodule: text.lines().any(is_opaque), ..Self::default() };
        let text: String = text.split_inclusive('\n').filter(|line| !line.starts_with("Submodule ")).collect();
        if text.trim().is_empty() {
            return Ok(diff);
        }
        for patch in PatchSet::parse(&text, options) {
            let patch = patch.map_err(|error| UsageError(format!("it is not a diff that can be read: {error}")))?;
            let (FileOperation::Delete(name)
            | FileOperation::Create(name)
            | FileOperation::Modify { modified: name, .. }
            | FileOperation::Rename { to: name, .. }
            | FileOperation::Copy { to: name, .. }) = patch.operation();
            let hunks = patch.patch().as_text().map_or(&[][..], |patch| patch.hunks());
            let (edited, lines) = edits(hunks);
            let is_deleted = matches!(patch.operation(), FileOperation::Delete(_));
            let expected = if is_deleted { Expected::Deleted } else { Expected::Lines(lines) };
            if let Some(path) = locate(root, Utf8Path::new(name.trim_end()), &expected)? {
                // `.gitattributes` can make git treat source as binary, and then the diff shows no lines.
                let edited = if patch.patch().as_text().is_some() { edited } else { Edited::whole(&root.join(&path)) };
                let was_renamed = matches!(patch.operation(), FileOperation::Rename { .. });
                diff.files.insert(path, Edited { was_renamed, ..edited });
            }
        }
        Ok(diff)
    }
}

/// The changes that the hunks of one file make. Also returns the lines that the hunks say the file now holds, each with
/// its number.
fn edits<'a>(hunks: &[diffy::Hunk<'a, str>]) -> (Edited, Vec<(usize, &'a str)>) {
    let mut edited = Edited::default();
    let mut expected = Vec::new();
    for hunk in hunks {
        // An empty range names the line before it.
        let mut next = hunk.new_range().start() + usize::from(hunk.new_range().is_empty());
        for line in hunk.lines() {
            match *line {
                Line::Delete(text) => *edited.gaps.entry(next).or_default() += text,
                Line::Insert(text) | Line::Context(text) => {
                    if matches!(line, Line::Insert(_)) {
                        edited.added.insert(next);
                    }
                    expected.push((next, text));
                    next += 1;
                }
            }
        }
    }
    let pure_removals = edited.gaps.keys().filter(|after| !edited.added.contains(after));
    let beside_removals = pure_removals.flat_map(|&after| [after.saturating_sub(1), after]);
    edited.lines = beside_removals.chain(edited.added.iter().copied()).collect();
    (edited, expected)
}

/// What a diff says about the present state of a file.
enum Expected<'a> {
    Deleted,
    /// The file exists and holds these lines, each with its number.
    Lines(Vec<(usize, &'a str)>),
}

impl Expected<'_> {
    fn fits(&self, path: &Utf8Path) -> bool {
        match (self, fs::read(path)) {
            (Self::Deleted, read) => read.is_err() && path.parent().is_some_and(Utf8Path::is_dir),
            (Self::Lines(_), Err(_)) => false,
            (Self::Lines(expected), Ok(bytes)) => {
                let text = String::from_utf8_lossy(&bytes);
                let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
                expected.iter().all(|&(number, line)| lines.get(number.wrapping_sub(1)) == Some(&line.trim_end()))
            }
        }
    }
}

/// Finds the file that a diff calls `name`. Returns `None` if there is no such file.
///
/// The name may have a prefix such as `b/`, and may start at the repository's root, at the workspace's or at any
/// folder above. The first reading that fits what is `expected` wins. It is an error if none fits, although one
/// names a Rust file of the workspace: the diff is then out of date.
fn locate(root: &Utf8Path, name: &Utf8Path, expected: &Expected) -> Result<Option<Utf8PathBuf>> {
    let unprefixed: Utf8PathBuf = name.iter().skip(1).collect();
    let bases = repository_root(root).into_iter().chain(root.ancestors());
    let places: Vec<_> = bases.flat_map(|base| [name, &unprefixed].map(|name| normalise(&base.join(name)))).collect();
    if let Some(path) = places.iter().find(|path| expected.fits(path)) {
        return Ok(Some(path.strip_prefix(root).unwrap_or(path).to_owned()));
    }
    if let Expected::Deleted = expected {
        // The file's whole folder is gone.
        return Ok(Some(unprefixed));
    }
    let is_source = |path: &&Utf8PathBuf| path.extension() == Some("rs") && path.starts_with(root) && path.is_file();
    if let Some(path) = places.iter().find(is_source) {
        bail_usage!("it does not match {path} as that is now; make the diff again");
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The changed lines of each file, in a repository whose workspace is `sub` and which also has a `src/a.rs` outside
    /// that.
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
