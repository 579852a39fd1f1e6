//! Reads the source files of every member, by following the modules from the first file of each target.

use std::collections::{HashMap, VecDeque};
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Edition, Package, Target};
use fitcheck_sandbox::files::{portable, real_utf8};
use fitcheck_source::sources::{
    self, Crate, Role, Root, SourceFile, Sources, TargetFile, TargetKind, Unreadable, normalise,
};
use fitcheck_source::syntax::{Attributes, Code, MAX_FILE_BYTES};

use super::modules::{DeclaredFile, ModuleContext, declared_files, doc_files, parent};
use super::{Ignored, Workspace};

/// `runs_benchmarks` says that the user has asked `cargo test` to run some benchmarks too.
pub fn read_sources(workspace: &Workspace, runs_benchmarks: bool) -> Sources {
    let mut reader = SourceReader {
        workspace,
        sources: Sources { root: workspace.root().to_owned(), ..Sources::default() },
        loaded: HashMap::new(),
        ignored: Ignored::around(workspace.root()),
    };
    let build_time_members = workspace.build_time_members();
    for package in workspace.members() {
        for target in &package.targets {
            let is_mutated = workspace.is_selected(package) && (target.is_bin() || is_library(target));
            let is_build_time_library = is_library(target) && build_time_members.contains(package.name.as_str());
            reader.read_crate(CrateToRead {
                package,
                target,
                is_mutated,
                runs_at_build_time: target.is_custom_build() || is_build_time_library,
            });
        }
    }
    for file in &mut reader.sources.files {
        file.is_only_in_benchmarks &= !runs_benchmarks;
    }
    // `Sources::find` searches by path.
    reader.sources.files.sort_by(|a, b| a.path.cmp(&b.path));
    reader.sources
}

/// Whether a target is a library of any kind, including a proc macro.
fn is_library(target: &Target) -> bool {
    !(target.is_bin() || target.is_test() || target.is_bench() || target.is_example() || target.is_custom_build())
}

fn kind_of(target: &Target) -> TargetKind {
    if target.is_example() {
        TargetKind::Example
    } else if target.is_test() || target.is_bench() {
        TargetKind::Tests
    } else {
        TargetKind::Shared
    }
}

struct CrateToRead<'a> {
    package: &'a Package,
    target: &'a Target,
    /// The crate is a library or a binary of a selected package.
    is_mutated: bool,
    /// The crate is a build script, a proc macro, or a library that one of those uses.
    runs_at_build_time: bool,
}

struct SourceReader<'a> {
    workspace: &'a Workspace,
    sources: Sources,
    /// For each file that has been tried, its index in `sources.files`, or `None` if it could not be read.
    loaded: HashMap<Utf8PathBuf, Option<usize>>,
    ignored: Ignored,
}

impl SourceReader<'_> {
    /// Reads one crate's files. A file that several modules or crates share gets the highest of its roles.
    fn read_crate(&mut self, CrateToRead { package, target, is_mutated, runs_at_build_time }: CrateToRead) {
        let root = normalise(&target.src_path);
        let crate_index = self.sources.crates.len();
        if is_mutated {
            self.sources.crates.push(self.describe_crate(package, target, &root));
        }
        let context = ModuleContext { module_dir: parent(&root).to_owned(), ..ModuleContext::default() };
        let mut pending = VecDeque::from([DeclaredFile { path: root.clone(), context }]);
        let mut visited: HashMap<Utf8PathBuf, Role> = HashMap::new();
        let mut files = Vec::new();
        while let Some(DeclaredFile { path, context }) = pending.pop_front() {
            let declared_role = if is_mutated && !context.test_only { Role::Product } else { Role::Support };
            let Some(index) = self.load(&path, target.edition, declared_role) else { continue };
            let file = &mut self.sources.files[index];
            let inner = Attributes::inner(&file.code, 0);
            let role = if inner.test_only || file.is_private { Role::Support } else { declared_role };
            files.push(TargetFile { path: file.path.clone(), is_test_only: context.test_only });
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
            file.is_only_in_benchmarks &= target.is_bench() && !target.test;
            if path == root {
                file.root = Some(Root { proc_macro: target.is_proc_macro() });
            }
            pending.extend(declared_files(&file.code, &path, &context));
            visited.insert(path, role);
        }
        self.sources.targets.push(sources::Target { root: self.relative(&root), kind: kind_of(target), files });
    }

    fn describe_crate(&self, package: &Package, target: &Target, root: &Utf8Path) -> Crate {
        let package_dir = parent(&package.manifest_path).strip_prefix(self.workspace.root()).unwrap_or("".into());
        Crate {
            package: package.name.to_string(),
            name: target.name.replace('-', "_"),
            package_dir: portable(package_dir),
            root: self.relative(root),
            edition: target.edition,
            is_binary: target.is_bin(),
            has_unit_tests: target.test,
        }
    }

    /// Adds a file to the sources, unless it is there already, and returns its index.
    ///
    /// If the file is declared as code to mutate but cannot be mutated, the reason is kept for the report.
    fn load(&mut self, path: &Utf8Path, edition: Edition, declared_role: Role) -> Option<usize> {
        if let Some(&index) = self.loaded.get(path) {
            return index;
        }
        let relative = self.relative(path);
        if let Some(real) = self.real_path_in_workspace(path).filter(|real| *real != relative) {
            // The path leads through a link. The file is loaded once, under its real path.
            let absolute = self.workspace.root().join(&real);
            self.sources.links.insert(relative, real);
            return self.load(&absolute, edition, declared_role);
        }
        let (index, obstacle) = match self.code_of(path)? {
            Ok(code) => {
                let index = self.add_file(path, code, edition);
                (Some(index), self.sources.files[index].is_private.then(|| "git ignores it".to_owned()))
            }
            Err(cause) => (None, Some(cause)),
        };
        if let Some(cause) = obstacle
            && declared_role == Role::Product
        {
            self.sources.unreadable.push(Unreadable { path: relative, cause });
        }
        self.loaded.insert(path.to_owned(), index);
        index
    }

    /// Adds a file with the lowest role, and returns its index. [`Self::read_crate`] fills in how the file is used.
    fn add_file(&mut self, path: &Utf8Path, code: Code, edition: Edition) -> usize {
        let docs = doc_files(&code, path).into_iter().filter_map(|doc| fs::read_to_string(doc).ok());
        self.sources.included_docs.extend(docs);
        let file = SourceFile {
            path: self.relative(path),
            code,
            edition,
            role: Role::Support,
            skipped: false,
            excluded: Vec::new(),
            runs_at_build_time: false,
            is_only_in_benchmarks: true,
            is_private: self.ignored.contains(path.as_ref()),
            root: None,
            home: None,
        };
        self.sources.files.push(file);
        self.sources.files.len() - 1
    }

    /// The file's code, or the reason why it cannot be used.
    ///
    /// The result is `None` if there is no such file. That is no error, because a `cfg` may switch its module off.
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

    /// The path from the workspace's root, with forward slashes. A path outside the workspace stays absolute.
    fn relative(&self, path: &Utf8Path) -> Utf8PathBuf {
        portable(path.strip_prefix(self.workspace.root()).unwrap_or(path))
    }

    /// The path from the workspace's root with all links resolved, if the file exists and is inside the workspace.
    fn real_path_in_workspace(&self, path: &Utf8Path) -> Option<Utf8PathBuf> {
        let real = real_utf8(path).ok()?;
        let real_root = real_utf8(self.workspace.root()).ok()?;
        real.strip_prefix(real_root).ok().map(Utf8Path::to_owned)
    }
}
