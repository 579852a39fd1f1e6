//! The text of a workspace's source files, with what cargo says of each file.

use std::collections::HashMap;
use std::ops::Index;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use cargo_metadata::Edition;

use crate::syntax::Code;

/// An index into [`Sources::files`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct FileId(pub usize);

/// Whether a file is mutated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// The file is read but not mutated. Tests, examples, build scripts and unselected packages have this role.
    Support,
    /// The file holds code to mutate.
    Product,
}

/// What is known of a crate, kept with its root file, such as `src/lib.rs`.
#[derive(Clone, Copy, Debug)]
pub struct Root {
    pub proc_macro: bool,
}

#[derive(Debug)]
pub struct SourceFile {
    /// The path, relative to the workspace root.
    pub path: Utf8PathBuf,
    pub code: Code,
    pub edition: Edition,
    pub role: Role,
    /// The `mod` declaration of this file has `#[mutants::skip]`.
    pub skipped: bool,
    /// The patterns of `#[mutants::exclude_re]` that cover the whole file.
    pub excluded: Vec<String>,
    /// The file's code is run by the build itself, as that of a proc macro or a build script is.
    pub runs_at_build_time: bool,
    /// Only benchmarks have this file, and `cargo test` is not asked to run any.
    pub is_only_in_benchmarks: bool,
    /// Git ignores the file, so it may hold secrets. A private file is not mutated, because a report holds the text of
    /// each mutated file.
    pub is_private: bool,
    /// Set if this file is the root of a crate.
    pub root: Option<Root>,
    /// The first crate that has this file as code to mutate, as an index into [`Sources::crates`], and the path of the
    /// file's module in that crate.
    pub home: Option<(usize, Vec<String>)>,
}

/// A library or a binary that is mutated.
#[derive(Debug)]
pub struct Crate {
    pub package: String,
    pub name: String,
    /// The package's folder, relative to the workspace root.
    pub package_dir: Utf8PathBuf,
    /// The crate's root file, relative to the workspace root.
    pub root: Utf8PathBuf,
    pub edition: Edition,
    pub is_binary: bool,
    pub has_unit_tests: bool,
}

/// Any crate of any member, whether or not it is mutated.
#[derive(Debug)]
pub struct Target {
    /// The crate's root file, relative to the workspace root.
    pub root: Utf8PathBuf,
    pub kind: TargetKind,
    pub files: Vec<TargetFile>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetKind {
    /// A library, a binary or a build script, whose code any test may use.
    Shared,
    /// Tests can use an example only by starting it.
    Example,
    /// A crate of tests or of benchmarks.
    Tests,
}

#[derive(Debug)]
pub struct TargetFile {
    pub path: Utf8PathBuf,
    /// The file's module is under `#[cfg(test)]`.
    pub is_test_only: bool,
}

/// A file that should be mutated but cannot be, and the cause.
#[derive(Clone, Debug)]
pub struct Unreadable {
    pub path: Utf8PathBuf,
    pub cause: String,
}

/// All the Rust files of a workspace.
#[derive(Debug, Default)]
pub struct Sources {
    /// The workspace's root folder.
    pub root: Utf8PathBuf,
    /// The real path of each file that the compiler reaches through a link.
    pub links: HashMap<Utf8PathBuf, Utf8PathBuf>,
    /// The files, sorted by path. [`Self::find`] relies on that order.
    pub files: Vec<SourceFile>,
    pub crates: Vec<Crate>,
    pub targets: Vec<Target>,
    pub unreadable: Vec<Unreadable>,
    /// The text of each file that a `#[doc = include_str!(…)]` includes. It may hold doctests.
    pub included_docs: Vec<String>,
}

impl Index<FileId> for Sources {
    type Output = SourceFile;

    fn index(&self, id: FileId) -> &SourceFile {
        &self.files[id.0]
    }
}

impl Sources {
    pub fn iter(&self) -> impl Iterator<Item = (FileId, &SourceFile)> {
        self.files.iter().enumerate().map(|(index, file)| (FileId(index), file))
    }

    /// The file at a path that is relative to the workspace root.
    pub fn find(&self, path: &Utf8Path) -> Option<FileId> {
        let path = normalise(path);
        let path = self.links.get(&path).unwrap_or(&path);
        self.files.binary_search_by(|file| file.path.cmp(path)).ok().map(FileId)
    }

    /// A workspace with one library of one file, for tests. Panics if `text` cannot be split into Rust tokens.
    pub fn of_text(text: &str) -> Self {
        let file = SourceFile {
            path: "src/lib.rs".into(),
            code: Code::new(text.to_owned()).unwrap(),
            edition: Edition::E2024,
            role: Role::Product,
            skipped: false,
            excluded: Vec::new(),
            runs_at_build_time: false,
            is_only_in_benchmarks: false,
            is_private: false,
            root: Some(Root { proc_macro: false }),
            home: Some((0, Vec::new())),
        };
        let only = Crate {
            package: "subject".to_owned(),
            name: "subject".to_owned(),
            package_dir: "".into(),
            root: file.path.clone(),
            edition: file.edition,
            is_binary: false,
            has_unit_tests: true,
        };
        Self { files: vec![file], crates: vec![only], ..Self::default() }
    }
}

/// Resolves `.` and `..` without asking the file system.
pub fn normalise(path: &Utf8Path) -> Utf8PathBuf {
    let mut normal = Utf8PathBuf::new();
    for component in path.components() {
        match component {
            Utf8Component::CurDir => {}
            Utf8Component::ParentDir if normal.file_name().is_some() => {
                normal.pop();
            }
            other => normal.push(other),
        }
    }
    normal
}
