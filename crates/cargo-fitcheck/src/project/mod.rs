//! The user's project as cargo sees it: packages, targets and source files. Also the copies of it that a run works in.

mod bulky;
mod copy;
mod ignored;
mod layout;
mod lock_file;
mod modules;
mod options;
mod outputs;
mod saves;
mod selection;
mod sources;
mod toml_file;
mod walk;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{DependencyKind, Metadata, MetadataCommand, Package, Target};
pub use copy::{Contents, Replacements, WorkspaceCopy};
use fitcheck_source::error::bail_usage;
use fitcheck_source::sources::normalise;
pub use ignored::Ignored;
pub use layout::Layout;
pub use options::{CargoOptions, switched_flags, valued_flags};
pub use outputs::{is_profile_folder, mark_as_built};
pub use saves::Saves;
use selection::{selected_members, tested_members};
pub use sources::read_sources;
pub use toml_file::read_optional_toml;
pub use walk::{ToolFolder, walk};

/// A cargo workspace, with the user's choice of the members to mutate and to test.
pub struct Workspace {
    metadata: Metadata,
    /// The names of the members that are mutated.
    selected: HashSet<String>,
    /// The names of the members whose tests run.
    tested: HashSet<String>,
    bulky: OnceLock<Vec<PathBuf>>,
    /// The target folder of the user's own cargo. See [`Self::set_resident`].
    users_target_dir: Utf8PathBuf,
}

/// A command that goes on running while the user works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resident {
    Watch,
    LanguageServer,
}

impl Workspace {
    /// Asks cargo about the members. Dependencies are not resolved, so this is quick and needs no network.
    pub fn metadata(options: &CargoOptions) -> Result<Metadata> {
        let mut command = MetadataCommand::new();
        command.other_options(options.general_arguments());
        if let Some(folder) = &options.target_dir {
            command.env("CARGO_TARGET_DIR", normalise(&camino::absolute_utf8(folder)?));
        }
        match command.no_deps().exec() {
            Err(cargo_metadata::Error::CargoMetadata { stderr }) => {
                bail_usage!("{}", stderr.trim().trim_start_matches("error: "))
            }
            other => other.context("could not run `cargo metadata`"),
        }
    }

    pub fn new(metadata: Metadata, options: &CargoOptions) -> Result<Self> {
        let selected = selected_members(&metadata, options)?;
        if selected.is_empty() {
            bail_usage!("no package is selected");
        }
        let tested = tested_members(&metadata, options, &selected)?;
        let users_target_dir = metadata.target_directory.clone();
        Ok(Self { metadata, selected, tested, bulky: OnceLock::new(), users_target_dir })
    }

    /// Gives a resident command a target folder of its own. Cargo locks the folder that it builds in, so sharing the user's
    /// folder would make the user's cargo wait.
    pub fn set_resident(&mut self, resident: Resident) {
        let name = match resident {
            Resident::Watch => "watch",
            Resident::LanguageServer => "lsp",
        };
        self.metadata.target_directory = self.users_target_dir.join("fitcheck-work").join(name);
        self.metadata.build_directory = None;
    }

    /// The folder for reports and for the cache. It differs from [`Self::target_dir`] only for a resident command.
    pub fn users_target_dir(&self) -> &Utf8Path {
        &self.users_target_dir
    }

    /// The name of the package in the workspace's root, or else of that folder.
    pub fn name(&self) -> &str {
        let in_root = self.members().iter().find(|package| package.manifest_path.parent() == Some(self.root()));
        in_root.map_or(self.root().file_name().unwrap_or_default(), |package| package.name.as_str())
    }

    /// The short name of the commit that is checked out, with a `+` if tracked files have changed since.
    pub fn commit(&self) -> Option<String> {
        let git = |args: &[&str]| {
            let mut command = std::process::Command::new("git");
            let output = command.arg("--no-optional-locks").args(args).current_dir(self.root()).output().ok()?;
            output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
        };
        let commit = git(&["rev-parse", "--short", "HEAD"])?;
        Some(commit + if git(&["status", "--porcelain", "--untracked-files=no", "."])?.is_empty() { "" } else { "+" })
    }

    pub fn root(&self) -> &Utf8Path {
        &self.metadata.workspace_root
    }

    /// The large files and folders that git ignores. See [`bulky`].
    pub fn bulky(&self) -> &[PathBuf] {
        self.bulky.get_or_init(|| bulky::find(self))
    }

    pub fn target_dir(&self) -> &Utf8Path {
        &self.metadata.target_directory
    }

    /// The folder in which cargo keeps compiled dependencies. It is the target folder, unless `build.build-dir` is set.
    pub fn build_dir(&self) -> &Utf8Path {
        self.metadata.build_directory.as_deref().unwrap_or(self.target_dir())
    }

    /// Whether cargo gives some output the same file name in every build, as it does for a shared library.
    ///
    /// If so, fitcheck's builds cannot share a folder with the user's builds: each would overwrite the other's file.
    pub fn has_fixed_output_names(&self) -> bool {
        let is_shared_library = |target: &Target| target.is_cdylib() || target.is_dylib();
        self.targets().any(is_shared_library) || cfg!(windows) && self.has_programs()
    }

    /// Whether some member has a binary or an example. `cargo test` puts those under `target/debug`,
    /// by their own names.
    pub fn has_programs(&self) -> bool {
        self.targets().any(|target| target.is_bin() || target.is_example())
    }

    fn targets(&self) -> impl Iterator<Item = &Target> {
        self.members().iter().flat_map(|package| &package.targets)
    }

    pub fn members(&self) -> &[Package] {
        &self.metadata.packages
    }

    /// The names of the members that are mutated, in sorted order.
    pub fn selected(&self) -> BTreeSet<&String> {
        self.selected.iter().collect()
    }

    pub fn is_selected(&self, package: &Package) -> bool {
        self.selected.contains(package.name.as_str())
    }

    pub fn is_tested(&self, package: &Package) -> bool {
        self.tested.contains(package.name.as_str())
    }

    /// The folders of the members and of their path dependencies.
    pub fn package_dirs(&self) -> impl Iterator<Item = &Utf8Path> {
        self.members().iter().flat_map(|package| {
            let dependencies = package.dependencies.iter().filter_map(|dependency| dependency.path.as_deref());
            package.manifest_path.parent().into_iter().chain(dependencies)
        })
    }

    /// The real paths of the folders that make up the user's project.
    ///
    /// These are its packages, its build output, and every git repository that holds one of those.
    pub fn project_folders(&self) -> Vec<PathBuf> {
        let own = [self.root(), self.target_dir(), self.build_dir()].into_iter().chain(self.package_dirs());
        let own: BTreeSet<&Utf8Path> = own.collect();
        // The root of the file system never counts as a repository.
        let above = own.iter().flat_map(|folder| folder.ancestors()).filter(|folder| folder.parent().is_some());
        let repositories: BTreeSet<&Utf8Path> = above.filter(|folder| folder.join(".git").exists()).collect();
        own.union(&repositories).filter_map(|folder| fitcheck_sandbox::files::real(folder).ok()).collect()
    }

    /// The names of the members that are proc macros, and of the packages on a path that they depend on.
    pub fn macro_members(&self) -> HashSet<&str> {
        let proc_macros =
            self.members().iter().filter(|package| package.targets.iter().any(|target| target.is_proc_macro()));
        self.with_dependencies(proc_macros.map(|package| package.name.as_str()).collect())
    }

    /// The names of the members whose library runs during a build, in a proc macro or in a build script.
    fn build_time_members(&self) -> HashSet<&str> {
        let for_scripts = self.members().iter().flat_map(|package| path_dependencies(package, DependencyKind::Build));
        &self.macro_members() | &self.with_dependencies(for_scripts.collect())
    }

    /// Whether a package's build script depends on some package by its path.
    pub fn has_members_in_script(&self, package: &Package) -> bool {
        path_dependencies(package, DependencyKind::Build).next().is_some()
    }

    /// The given packages, and each package on a path that they depend on, directly or through other members.
    fn with_dependencies<'a>(&'a self, mut pending: Vec<&'a str>) -> HashSet<&'a str> {
        let mut found = HashSet::new();
        while let Some(name) = pending.pop() {
            let is_new = found.insert(name);
            if is_new && let Some(member) = self.members().iter().find(|package| package.name == name) {
                pending.extend(path_dependencies(member, DependencyKind::Normal));
            }
        }
        found
    }
}

/// The top folder of the nearest git repository that holds `folder`.
pub fn repository_root(folder: &Utf8Path) -> Option<&Utf8Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// The names of a package's dependencies of one kind that are given by a path.
fn path_dependencies(package: &Package, kind: DependencyKind) -> impl Iterator<Item = &str> {
    let dependencies = package.dependencies.iter();
    dependencies
        .filter(move |dependency| dependency.path.is_some() && dependency.kind == kind)
        .map(|dependency| dependency.name.as_str())
}
