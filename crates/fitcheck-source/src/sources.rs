//! The text of a workspace's source files, with what cargo says of each file.

use std::collections::HashMap;
use std::ops::Index;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use cargo_metadata::Edition;

use crate::syntax::Code;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct FileId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Tests, examples, build scripts, and packages that are not selected.
    Support,
    /// Code to mutate.
    Product,
}

/// The first file of a crate.
#[derive(Clone, Copy, Debug)]
pub struct Root {
    pub proc_macro: bool,
}

#[derive(Debug)]
pub struct SourceFile {
    /// Relative to the workspace root.
    pub path: Utf8PathBuf,
    pub code: Code,
    pub edition: Edition,
    pub role: Role,
    /// Its `mod` declaration is marked to be skipped.
    pub skipped: bool,
    /// The patterns of `#[mutants::exclude_re]` that cover all of it.
    pub excluded: Vec<String>,
    pub runs_at_build_time: bool,
    /// Git ignores it, so it may hold secrets. It is not mutated, since a report holds the text of each mutated file.
    pub is_private: bool,
    pub root: Option<Root>,
    /// The first crate that has it as code to mutate, and its module there.
    pub home: Option<(usize, Vec<String>)>,
}

/// A library or a binary that is mutated.
#[derive(Debug)]
pub struct Crate {
    pub package: String,
    pub name: String,
    /// Relative to the workspace root, as is its first file.
    pub package_dir: Utf8PathBuf,
    pub root: Utf8PathBuf,
    pub edition: Edition,
    pub is_binary: bool,
    pub has_unit_tests: bool,
}

/// A file that holds code to mutate, and the reason why it cannot be.
#[derive(Clone, Debug)]
pub struct Unreadable {
    pub path: Utf8PathBuf,
    pub cause: String,
}

#[derive(Debug, Default)]
pub struct Sources {
    pub root: Utf8PathBuf,
    /// The real path of each file that the compiler reaches through a link.
    pub links: HashMap<Utf8PathBuf, Utf8PathBuf>,
    pub files: Vec<SourceFile>,
    pub crates: Vec<Crate>,
    pub unreadable: Vec<Unreadable>,
    /// Markdown that doc attributes include, and so may hold doctests.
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

    pub fn find(&self, path: &Utf8Path) -> Option<FileId> {
        let path = normalise(path);
        let path = self.links.get(&path).unwrap_or(&path);
        self.files.binary_search_by(|file| file.path.cmp(path)).ok().map(FileId)
    }

    /// A library of one file, for the tests of the stages that need no disk.
    pub fn of_text(text: &str) -> Self {
        let file = SourceFile {
            path: "src/lib.rs".into(),
            code: Code::new(text.to_owned()).unwrap(),
            edition: Edition::E2024,
            role: Role::Product,
            skipped: false,
            excluded: Vec::new(),
            runs_at_build_time: false,
            is_private: false,
            root: Some(Root { proc_macro: false }),
            home: Some((0, Vec::new())),
        };
        let (package, name, root) = ("subject".to_owned(), "subject".to_owned(), file.path.clone());
        let only = Crate {
            package,
            name,
            package_dir: "".into(),
            root,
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
            Utf8Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}
