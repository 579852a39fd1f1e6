//! Reads every source file of every member, starting from each target's root.

use std::collections::{HashMap, VecDeque};
use std::fs;
use std::ops::Index;

use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Edition, Package, Target};

use super::modules::{Context, Declared, declared_files, doc_files, normalise, parent};
use super::{Ignored, Workspace};
use crate::files::{portable, real_utf8};
use crate::syntax::{Attributes, Code, MAX_FILE_BYTES};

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
    links: HashMap<Utf8PathBuf, Utf8PathBuf>,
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
    pub fn read(workspace: &Workspace) -> Self {
        let mut reader = Reader {
            workspace,
            sources: Self { root: workspace.root().to_owned(), ..Self::default() },
            known: HashMap::new(),
            ignored: Ignored::around(workspace.root()),
        };
        let build_time = workspace.build_time_members();
        for package in workspace.members() {
            for target in &package.targets {
                let library = !(target.is_bin() || target.is_test() || target.is_bench() || target.is_example());
                let early = target.is_custom_build() || library && build_time.contains(package.name.as_str());
                let product = target.is_bin() || library && !target.is_custom_build();
                reader.read_crate(package, target, product, early);
            }
        }
        reader.sources.files.sort_by(|a, b| a.path.cmp(&b.path));
        reader.sources
    }

    pub fn iter(&self) -> impl Iterator<Item = (FileId, &SourceFile)> {
        self.files.iter().enumerate().map(|(index, file)| (FileId(index), file))
    }

    pub fn find(&self, path: &Utf8Path) -> Option<FileId> {
        let path = normalise(path);
        let path = self.links.get(&path).unwrap_or(&path);
        self.files.binary_search_by(|file| file.path.cmp(path)).ok().map(FileId)
    }

    /// A library of one file, for the tests of the stages that need no disk.
    #[cfg(any(test, fuzzing))]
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

struct Reader<'a> {
    workspace: &'a Workspace,
    sources: Sources,
    /// Each path that was tried, and where its file went.
    known: HashMap<Utf8PathBuf, Option<usize>>,
    ignored: Ignored,
}

impl Reader<'_> {
    fn read_crate(&mut self, package: &Package, target: &Target, product: bool, runs_at_build_time: bool) {
        let in_selected_package = self.workspace.is_selected(package);
        let root = normalise(&target.src_path);
        let context = Context { module_dir: parent(&root).to_owned(), ..Context::default() };
        let mut pending = VecDeque::from([Declared { path: root.clone(), context }]);
        let mut visited: HashMap<Utf8PathBuf, Role> = HashMap::new();
        let crate_index = self.sources.crates.len();
        self.sources.crates.extend((product && in_selected_package).then(|| Crate {
            package: package.name.to_string(),
            name: target.name.replace('-', "_"),
            package_dir: portable(
                parent(&package.manifest_path).strip_prefix(self.workspace.root()).unwrap_or("".into()),
            ),
            root: portable(root.strip_prefix(self.workspace.root()).unwrap_or(&root)),
            edition: target.edition,
            is_binary: target.is_bin(),
            has_unit_tests: target.test,
        }));
        while let Some(Declared { path, context }) = pending.pop_front() {
            let wanted = product && in_selected_package && !context.test_only;
            let Some(index) = self.load(&path, target.edition, wanted) else { continue };
            let file = &mut self.sources.files[index];
            let inner = Attributes::inner(&file.code, 0);
            let role = if wanted && !inner.test_only && !file.is_private { Role::Product } else { Role::Support };
            if visited.get(&path).is_some_and(|&earlier| earlier >= role) {
                continue;
            }
            file.role = file.role.max(role);
            if role == Role::Product {
                file.home.get_or_insert((crate_index, context.module.clone()));
            }
            file.skipped |= context.skipped || inner.skip;
            file.excluded.extend(context.excluded.iter().chain(&inner.excluded).cloned());
            file.runs_at_build_time |= runs_at_build_time;
            if path == root {
                file.root = Some(Root { proc_macro: target.is_proc_macro() });
            }
            pending.extend(declared_files(&file.code, &path, &context));
            visited.insert(path, role);
        }
    }

    fn load(&mut self, path: &Utf8Path, edition: Edition, wanted: bool) -> Option<usize> {
        if let Some(&index) = self.known.get(path) {
            return index;
        }
        let relative = portable(path.strip_prefix(self.workspace.root()).unwrap_or(path));
        let root = self.workspace.root();
        if let (Ok(real), Ok(real_root)) = (real_utf8(path), real_utf8(root))
            && let Some(real) = real.strip_prefix(real_root).ok().filter(|&real| real != relative)
        {
            self.sources.links.insert(relative, real.to_owned());
            return self.load(&root.join(real), edition, wanted);
        }
        let index = match self.code_of(path)? {
            Ok(code) => {
                let docs = doc_files(&code, path).into_iter().filter_map(|doc| fs::read_to_string(doc).ok());
                self.sources.included_docs.extend(docs);
                let (role, skipped, runs_at_build_time) = (Role::Support, false, false);
                let is_private = self.ignored.contains(path.as_ref());
                if is_private && wanted {
                    self.sources
                        .unreadable
                        .push(Unreadable { path: relative.clone(), cause: "git ignores it".to_owned() });
                }
                self.sources.files.push(SourceFile {
                    path: relative,
                    code,
                    edition,
                    role,
                    skipped,
                    excluded: Vec::new(),
                    runs_at_build_time,
                    is_private,
                    root: None,
                    home: None,
                });
                Some(self.sources.files.len() - 1)
            }
            Err(cause) => {
                self.sources.unreadable.extend(wanted.then_some(Unreadable { path: relative, cause }));
                None
            }
        };
        self.known.insert(path.to_owned(), index);
        index
    }

    /// `None` if there is no such file: its module may be switched off.
    fn code_of(&self, path: &Utf8Path) -> Option<Result<Code, String>> {
        let metadata = path.metadata().ok().filter(fs::Metadata::is_file)?;
        Some(if !path.starts_with(self.workspace.root()) {
            Err("it is outside the workspace's folder".to_owned())
        } else if metadata.len() > MAX_FILE_BYTES {
            Err(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20))
        } else {
            fs::read_to_string(path).map_err(|error| error.to_string()).and_then(Code::new)
        })
    }
}
