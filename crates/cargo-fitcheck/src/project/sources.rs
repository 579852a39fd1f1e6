//! Reads every source file of every member, starting from each target's root.

use std::collections::{HashMap, VecDeque};
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Edition, Package, Target};
use fitcheck_sandbox::files::{portable, real_utf8};
use fitcheck_source::sources::{Crate, Role, Root, SourceFile, Sources, Unreadable, normalise};
use fitcheck_source::syntax::{Attributes, Code, MAX_FILE_BYTES};

use super::modules::{Context, Declared, declared_files, doc_files, parent};
use super::{Ignored, Workspace};

pub fn read_sources(workspace: &Workspace) -> Sources {
    let mut reader = Reader {
        workspace,
        sources: Sources { root: workspace.root().to_owned(), ..Sources::default() },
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
