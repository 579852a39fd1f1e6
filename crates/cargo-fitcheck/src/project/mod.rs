//! What cargo builds: packages, targets and their source files.

mod copy;
mod ignored;
mod layout;
mod modules;
mod options;
mod outputs;
mod sources;
mod walk;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use camino::Utf8Path;
use cargo_metadata::{DependencyKind, Metadata, MetadataCommand, Package};
pub use copy::{Contents, Replacements, WorkspaceCopy};
use fitcheck_source::error::{UsageError, bail_usage};
use fitcheck_source::sources::normalise;
pub use ignored::Ignored;
pub use layout::Layout;
pub use options::{CargoOptions, switched_flags, valued_flags};
pub use outputs::{is_profile_folder, mark_as_built};
pub use sources::read_sources;
pub use walk::{ToolFolder, walk};

pub struct Workspace {
    metadata: Metadata,
    /// The names of the members that are mutated.
    selected: HashSet<String>,
    /// The names of the members whose tests run.
    tested: HashSet<String>,
}

impl Workspace {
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
        let selected = select(&metadata, options)?;
        if selected.is_empty() {
            bail!(UsageError("no package is selected".to_owned()));
        }
        let tested = if options.test_workspace {
            names(&metadata.workspace_packages())
        } else if options.test_package.is_empty() {
            selected.clone()
        } else {
            members_named(&metadata, &options.test_package)?
        };
        Ok(Self { metadata, selected, tested })
    }

    pub fn root(&self) -> &Utf8Path {
        &self.metadata.workspace_root
    }

    pub fn target_dir(&self) -> &Utf8Path {
        &self.metadata.target_directory
    }

    /// Where cargo keeps compiled dependencies.
    pub fn build_dir(&self) -> &Utf8Path {
        self.metadata.build_directory.as_deref().unwrap_or(self.target_dir())
    }

    /// Cargo names some outputs alike in every build, so ours and the user's would take each other's place.
    pub fn has_fixed_output_names(&self) -> bool {
        let mut targets = self.members().iter().flat_map(|package| &package.targets);
        targets.any(|it| it.is_cdylib() || it.is_dylib() || cfg!(windows) && (it.is_bin() || it.is_example()))
    }

    /// Whether cargo puts any program of a test build into the target folder itself.
    pub fn has_programs(&self) -> bool {
        self.members().iter().flat_map(|package| &package.targets).any(|it| it.is_bin() || it.is_example())
    }

    pub fn members(&self) -> &[Package] {
        &self.metadata.packages
    }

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

    /// The real paths of all that is the user's project: its packages, its build output, and each repository around those.
    pub fn project_folders(&self) -> Vec<PathBuf> {
        let own = [self.root(), self.target_dir(), self.build_dir()].into_iter().chain(self.package_dirs());
        let own: BTreeSet<&Utf8Path> = own.collect();
        let around = own.iter().flat_map(|folder| folder.ancestors()).filter(|folder| folder.parent().is_some());
        let repositories: BTreeSet<&Utf8Path> = around.filter(|folder| folder.join(".git").exists()).collect();
        own.union(&repositories).filter_map(|folder| fitcheck_sandbox::files::real(folder).ok()).collect()
    }

    /// The proc macros, and the members that those use.
    pub fn macro_members(&self) -> HashSet<&str> {
        let proc_macros =
            self.members().iter().filter(|package| package.targets.iter().any(|target| target.is_proc_macro()));
        self.with_dependencies(proc_macros.map(|package| package.name.as_str()).collect())
    }

    /// The members whose library runs during a build, in a proc macro or in a build script.
    fn build_time_members(&self) -> HashSet<&str> {
        let for_scripts = self.members().iter().flat_map(|package| local(package, DependencyKind::Build));
        &self.macro_members() | &self.with_dependencies(for_scripts.collect())
    }

    fn with_dependencies<'a>(&'a self, mut pending: Vec<&'a str>) -> HashSet<&'a str> {
        let mut found = HashSet::new();
        while let Some(name) = pending.pop() {
            if found.insert(name) {
                let member = self.members().iter().find(|package| package.name == name);
                pending.extend(member.into_iter().flat_map(|package| local(package, DependencyKind::Normal)));
            }
        }
        found
    }
}

/// The top of the git repository that holds a folder.
pub fn repository_root(folder: &Utf8Path) -> Option<&Utf8Path> {
    folder.ancestors().find(|folder| folder.join(".git").exists())
}

/// The names of a package's dependencies of one kind that are on a path.
fn local(package: &Package, kind: DependencyKind) -> impl Iterator<Item = &str> {
    package.dependencies.iter().filter(move |it| it.path.is_some() && it.kind == kind).map(|it| it.name.as_str())
}

fn names(packages: &[&Package]) -> HashSet<String> {
    packages.iter().map(|package| package.name.to_string()).collect()
}

fn select(metadata: &Metadata, options: &CargoOptions) -> Result<HashSet<String>> {
    if options.workspace {
        let mut selected = names(&metadata.workspace_packages());
        // As for cargo, an exclusion that matches nothing is no error.
        for spec in &options.exclude {
            selected = &selected - &members_matching(metadata, spec)?;
        }
        Ok(selected)
    } else if options.package.is_empty() {
        Ok(names(&metadata.workspace_default_packages()))
    } else {
        members_named(metadata, &options.package)
    }
}

/// Each of the `specs` must match some member.
fn members_named(metadata: &Metadata, specs: &[String]) -> Result<HashSet<String>> {
    let mut all = HashSet::new();
    for spec in specs {
        let matched = members_matching(metadata, spec)?;
        if matched.is_empty() {
            bail_usage!("no package in this workspace matches `{spec}`");
        }
        all.extend(matched);
    }
    Ok(all)
}

/// A spec is a name or a glob, with or without a version, or else a package id such as `path+file:///app#0.1.0`.
fn members_matching(metadata: &Metadata, spec: &str) -> Result<HashSet<String>> {
    fn location(id: &str) -> &str {
        id.trim_start_matches("path+").split('#').next().unwrap_or(id).trim_end_matches('/')
    }
    let mut members = metadata.workspace_packages();
    if spec.contains("://") {
        members.retain(|member| location(&member.id.repr) == location(spec));
    } else {
        let name = spec.split(['@', ':']).next().unwrap_or(spec);
        let glob = globset::Glob::new(name).map_err(|error| UsageError(error.to_string()))?.compile_matcher();
        members.retain(|member| glob.is_match(member.name.as_str()));
    }
    Ok(names(&members))
}
