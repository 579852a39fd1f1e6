//! The flags that choose packages, and the flags that are passed on to cargo.

use camino::Utf8PathBuf;
use fitcheck_sandbox::files::real_utf8;

/// How cargo is run. A flag that cargo also has means the same here as it does there.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Cargo options")]
pub struct CargoOptions {
    /// Path to Cargo.toml
    #[arg(short, long, value_name = "PATH", value_parser = in_real_folder, global = true)]
    pub manifest_path: Option<Utf8PathBuf>,
    /// Package to mutate and test
    #[arg(short, long, value_name = "SPEC", global = true)]
    pub package: Vec<String>,
    /// Mutate and test every package in the workspace
    #[arg(long, alias = "all", global = true)]
    pub workspace: bool,
    /// Leave a package out of --workspace
    #[arg(long, value_name = "SPEC", requires = "workspace", global = true)]
    pub exclude: Vec<String>,
    /// Run the tests of every package in the workspace, whichever are mutated
    #[arg(long, global = true)]
    pub test_workspace: bool,
    /// Run the tests of this package, in place of those of the mutated ones
    #[arg(long, value_name = "SPEC", value_delimiter = ',', conflicts_with = "test_workspace", global = true)]
    pub test_package: Vec<String>,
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
    /// Build for this target
    #[arg(long, value_name = "TRIPLE", global = true)]
    pub target: Vec<String>,
    /// Folder for all that is built
    #[arg(long, value_name = "DIR", global = true)]
    pub target_dir: Option<Utf8PathBuf>,
    /// Override a value of cargo's configuration, or read one more file of it
    #[arg(long, value_name = "KEY=VALUE|PATH", global = true)]
    pub config: Vec<String>,
    /// An unstable flag for a nightly cargo
    #[arg(short = 'Z', long, value_name = "FLAG", global = true)]
    pub unstable: Vec<String>,
    /// Ignore the packages' `rust-version`
    #[arg(long, global = true)]
    pub ignore_rust_version: bool,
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

/// Parses `--manifest-path`, and resolves the links in its folder.
///
/// Cargo keeps the path as it was given, but the tools that cargo starts see the real folder. The two must agree.
fn in_real_folder(text: &str) -> Result<Utf8PathBuf, std::io::Error> {
    let path = camino::absolute_utf8(text)?;
    let real = path.parent().zip(path.file_name()).and_then(|(folder, name)| Some(real_utf8(folder).ok()?.join(name)));
    // A path that does not exist is passed on, so that cargo reports the error.
    Ok(real.unwrap_or(path))
}

/// The argument `--flag=value` for each of the values.
pub fn valued_flags(flag: &str, values: &[String]) -> Vec<String> {
    values.iter().map(|value| format!("--{flag}={value}")).collect()
}

/// The argument `--name` for each `(name, is_on)` that is on.
pub fn switched_flags(flags: &[(&str, bool)]) -> Vec<String> {
    flags.iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| format!("--{flag}")).collect()
}

impl CargoOptions {
    /// The arguments that every cargo command accepts, including `cargo metadata`.
    pub fn general_arguments(&self) -> Vec<String> {
        [
            self.manifest_path.iter().map(|path| format!("--manifest-path={path}")).collect(),
            self.unstable.iter().map(|flag| format!("-Z{flag}")).collect(),
            valued_flags("config", &self.config),
            switched_flags(&[("locked", self.locked), ("offline", self.offline), ("frozen", self.frozen)]),
        ]
        .concat()
    }

    /// The arguments for `cargo test`. They leave out `--target-dir`, which each build chooses for itself.
    pub fn test_arguments(&self) -> Vec<String> {
        [
            self.general_arguments(),
            self.tested_packages(),
            valued_flags("features", &self.features),
            self.output_arguments(),
            switched_flags(&[
                ("all-features", self.all_features),
                ("no-default-features", self.no_default_features),
                ("ignore-rust-version", self.ignore_rust_version),
            ]),
        ]
        .concat()
    }

    /// The arguments that choose the folder of the output: the profile and the targets.
    pub fn output_arguments(&self) -> Vec<String> {
        let profile = valued_flags("profile", self.profile.as_slice());
        [profile, valued_flags("target", &self.target), switched_flags(&[("release", self.release)])].concat()
    }

    /// The arguments that choose the packages whose tests run.
    fn tested_packages(&self) -> Vec<String> {
        if self.test_workspace {
            vec!["--workspace".to_owned()]
        } else if !self.test_package.is_empty() {
            valued_flags("package", &self.test_package)
        } else {
            let all = switched_flags(&[("workspace", self.workspace)]);
            [all, valued_flags("package", &self.package), valued_flags("exclude", &self.exclude)].concat()
        }
    }
}
