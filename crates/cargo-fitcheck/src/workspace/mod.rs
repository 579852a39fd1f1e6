//! What cargo builds: packages, targets and their source files.

mod layout;
mod mirror;
mod modules;
mod sources;

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{DependencyKind, Metadata, MetadataCommand, Package};

use crate::error::{Usage, bail_usage};

pub use layout::Layout;
pub use mirror::{Contents, Mirror, Replacements};
pub use modules::normalise;
pub use sources::{Crate, FileId, Role, SourceFile, Sources, Unreadable};

/// The flags that cargo itself takes, with the same meaning.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Cargo options")]
pub struct CargoOptions {
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH", global = true)]
    pub manifest_path: Option<Utf8PathBuf>,
    /// Package to mutate and test
    #[arg(short, long, value_name = "SPEC", global = true)]
    pub package: Vec<String>,
    /// Mutate and test every package in the workspace
    #[arg(long, global = true)]
    pub workspace: bool,
    /// Leave a package out of --workspace
    #[arg(long, value_name = "SPEC", requires = "workspace", global = true)]
    pub exclude: Vec<String>,
    /// Features to activate, separated by commas or spaces
    #[arg(short = 'F', long, global = true)]
    pub features: Vec<String>,
    /// Activate every feature
    #[arg(long, global = true)]
    pub all_features: bool,
    /// Do not activate the default features
    #[arg(long, global = true)]
    pub no_default_features: bool,
    /// Build with this profile
    #[arg(long, value_name = "NAME", global = true)]
    pub profile: Option<String>,
    /// Build with the release profile
    #[arg(short, long, conflicts_with = "profile", global = true)]
    pub release: bool,
    /// Require that Cargo.lock stays as it is
    #[arg(long, global = true)]
    pub locked: bool,
    /// Do not use the network
    #[arg(long, global = true)]
    pub offline: bool,
    /// Both --locked and --offline
    #[arg(long, global = true)]
    pub frozen: bool,
}

impl CargoOptions {
    /// The same options, to pass on to `cargo test`.
    pub fn arguments(&self) -> Vec<String> {
        let valued =
            |flag: &str, values: &[String]| values.iter().map(|value| format!("--{flag}={value}")).collect::<Vec<_>>();
        let switches = [
            ("--workspace", self.workspace),
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
            ("--release", self.release),
            ("--locked", self.locked),
            ("--offline", self.offline),
            ("--frozen", self.frozen),
        ];
        (self.manifest_path.iter().map(|path| format!("--manifest-path={path}")))
            .chain(valued("package", &self.package))
            .chain(valued("exclude", &self.exclude))
            .chain(valued("features", &self.features))
            .chain(valued("profile", self.profile.as_slice()))
            .chain(switches.into_iter().filter(|&(_, on)| on).map(|(flag, _)| flag.to_owned()))
            .collect()
    }
}

pub struct Workspace {
    metadata: Metadata,
    selected: HashSet<String>,
}

impl Workspace {
    pub fn metadata(manifest: Option<&Utf8Path>) -> Result<Metadata> {
        let mut command = MetadataCommand::new();
        if let Some(path) = manifest {
            command.manifest_path(path);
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
            bail!(Usage("no package is selected".to_owned()));
        }
        Ok(Self { metadata, selected })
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

    pub fn members(&self) -> &[Package] {
        &self.metadata.packages
    }

    pub fn selected(&self) -> BTreeSet<&String> {
        self.selected.iter().collect()
    }

    pub fn is_selected(&self, package: &Package) -> bool {
        self.selected.contains(package.name.as_str())
    }

    /// The folders of the members and of their path dependencies.
    pub fn package_dirs(&self) -> impl Iterator<Item = &Utf8Path> {
        self.members().iter().flat_map(|package| {
            let dependencies = package.dependencies.iter().filter_map(|dependency| dependency.path.as_deref());
            package.manifest_path.parent().into_iter().chain(dependencies)
        })
    }

    /// The members whose library runs during a build: proc macros, build dependencies, and all that those use.
    fn build_time_members(&self) -> HashSet<&str> {
        fn local(package: &Package, kind: DependencyKind) -> impl Iterator<Item = &str> {
            package
                .dependencies
                .iter()
                .filter(move |it| it.path.is_some() && it.kind == kind)
                .map(|it| it.name.as_str())
        }
        let proc_macros =
            self.members().iter().filter(|package| package.targets.iter().any(|target| target.is_proc_macro()));
        let mut pending: Vec<&str> = proc_macros.map(|package| package.name.as_str()).collect();
        pending.extend(self.members().iter().flat_map(|package| local(package, DependencyKind::Build)));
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

fn select(metadata: &Metadata, options: &CargoOptions) -> Result<HashSet<String>> {
    let names =
        |packages: Vec<&Package>| packages.iter().map(|package| package.name.to_string()).collect::<HashSet<_>>();
    let members = names(metadata.workspace_packages());
    let matching = |specs: &[String]| -> Result<HashSet<String>> {
        let mut matched = HashSet::new();
        for spec in specs {
            let name = spec.split_once('@').map_or(spec.as_str(), |(name, _)| name);
            let glob = globset::Glob::new(name).map_err(|error| Usage(error.to_string()))?.compile_matcher();
            if !members.iter().any(|member| glob.is_match(member)) {
                bail_usage!("no package in this workspace matches `{spec}`");
            }
            matched.extend(members.iter().filter(|member| glob.is_match(member)).cloned());
        }
        Ok(matched)
    };
    if options.workspace {
        Ok(&members - &matching(&options.exclude)?)
    } else if options.package.is_empty() {
        Ok(names(metadata.workspace_default_packages()))
    } else {
        matching(&options.package)
    }
}
