//! The settings that make cargo use our shims and our folders.
//!
//! They are arguments, not variables, since a cargo that a build script starts would inherit variables.

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_sandbox::TEMPORARY_VARIABLES;

use super::Builder;
use super::config::variable_of;
use super::shim::{self, Shim};

pub struct Redirection {
    pub arguments: Vec<String>,
    /// The user's variables that would override those arguments.
    pub unset: Vec<String>,
    pub target_dir: Utf8PathBuf,
    /// Where the test programs are built.
    pub build_dir: Utf8PathBuf,
}

impl Redirection {
    /// `dir` is the build's own folder, and `records` the private one of its shims.
    pub fn install(builder: Builder, dir: &Utf8Path, records: &Utf8Path) -> Result<Self> {
        let Builder { layout, toolchain, .. } = builder;
        let mut redirection = Self::with_folders(builder, dir.join("target"))?;
        // Cargo keeps what it builds through each wrapper apart, by the wrapper's path. Programs hold the tree's path.
        let version = shim::probe_digest(&format!("{}{}", env!("CARGO_PKG_VERSION"), layout.tree.base()));
        redirection.set_tool("rustc-workspace-wrapper", &Shim::Rustc.install(&dir.join(&version))?);
        redirection.set_tool("rustdoc", &Shim::Rustdoc.install(records)?);
        if toolchain.wrapper.is_some() {
            redirection.set_tool("rustc-wrapper", &Shim::Wrapper.install(&dir.join(&version))?);
        }
        for target in toolchain.runners.keys() {
            let (key, runner) = (["target", target, "runner"], Shim::Runner.install(&records.join(target))?);
            let value = if toolchain.config.is_written_as_string(&key) {
                ensure!(
                    !runner.as_str().contains(char::is_whitespace),
                    "cargo cannot start {runner}: set {} to a folder with no space in its path",
                    TEMPORARY_VARIABLES[0]
                );
                toml::Value::from(runner.as_str())
            } else {
                toml::Value::from(vec![runner.as_str()])
            };
            redirection.set(&key, value);
        }
        // A warning that a mutant causes must not make it invalid.
        redirection.set(&["build", "warnings"], "warn".into());
        // A quiet rustdoc does not name its tests.
        redirection.set(&["term", "quiet"], false.into());
        Ok(redirection)
    }

    /// Our programs must not replace the user's, but their dependencies are the same.
    fn with_folders(builder: Builder, ours: Utf8PathBuf) -> Result<Self> {
        let Builder { workspace, toolchain, .. } = builder;
        let may_share = !workspace.has_fixed_output_names();
        let wanted = if may_share { workspace.build_dir() } else { &ours };
        // In `build.build-dir`, a brace starts a variable. A relative path may do without those of the project's path.
        let here = std::env::current_dir()?;
        let mut spellings = [Some(wanted), wanted.strip_prefix(&here).ok()].into_iter().flatten();
        let setting = spellings.find(|path| toolchain.has_build_dir && !path.as_str().contains(['{', '}']));
        let (target_dir, build_dir) = match setting {
            Some(_) => (ours.clone(), wanted.to_owned()),
            None if may_share && !workspace.has_programs() => {
                (workspace.target_dir().to_owned(), workspace.build_dir().to_owned())
            }
            None => (ours.clone(), ours.clone()),
        };
        let arguments = vec![format!("--target-dir={target_dir}")];
        let mut redirection = Self { arguments, unset: Vec::new(), target_dir, build_dir };
        if let Some(path) = setting {
            redirection.set(&["build", "build-dir"], path.as_str().into());
        }
        Ok(redirection)
    }

    fn set(&mut self, key: &[&str], value: toml::Value) {
        let names: Vec<String> = key.iter().map(|&name| toml::Value::from(name).to_string()).collect();
        self.arguments.push(format!("--config={}={value}", names.join(".")));
        self.unset.push(variable_of(key));
    }

    fn set_tool(&mut self, name: &str, shim: &Utf8Path) {
        self.set(&["build", name], shim.as_str().into());
        self.unset.push(name.to_uppercase().replace('-', "_"));
    }
}
