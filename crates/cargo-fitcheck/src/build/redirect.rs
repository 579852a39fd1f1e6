//! The settings that make cargo use fitcheck's shims and folders.
//!
//! The settings are passed as arguments and not as variables. If a build script starts a cargo of its own, that cargo
//! would inherit variables.

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_sandbox::TEMPORARY_VARIABLES;

use super::Builder;
use super::config::{CargoConfig, in_variable_case, variable_of};
use super::shim::{self, Shim};

pub struct Redirection {
    /// The arguments to add to `cargo test`.
    pub arguments: Vec<String>,
    /// The variables to remove from cargo's environment, because they would override those arguments.
    pub unset: Vec<String>,
    /// The folder in which cargo puts the workspace's binaries and examples.
    pub target_dir: Utf8PathBuf,
    /// The folder in which cargo builds dependencies and test programs.
    pub build_dir: Utf8PathBuf,
    pub rustdoc_shim: Utf8PathBuf,
}

impl Redirection {
    /// Installs the shims, and returns the settings that point cargo at them.
    ///
    /// `dir` is the build's own folder, which is kept between runs. `records` is the private folder to which the shims
    /// write in this run.
    pub fn install(builder: Builder, dir: &Utf8Path, records: &Utf8Path) -> Result<Self> {
        let Builder { layout, toolchain, .. } = builder;
        let mut redirection = Self::with_folders(builder, dir.join("target"))?;
        // Cargo reuses a member's output only if the workspace wrapper has the same path as before. So that path has a
        // digest of what else the output depends on: the probe, fitcheck's version, and the place of the tests' copy.
        let digest = shim::probe_digest(&format!("{}{}", env!("CARGO_PKG_VERSION"), layout.tree.base()));
        let wrappers = dir.join(digest);
        redirection.set_tool("rustc-workspace-wrapper", &Shim::Rustc.install(&wrappers)?);
        let rustdoc_shim = Shim::Rustdoc.install(records)?;
        redirection.set_tool("rustdoc", &rustdoc_shim);
        redirection.rustdoc_shim = rustdoc_shim;
        if toolchain.wrapper.is_some() {
            redirection.set_tool("rustc-wrapper", &Shim::Wrapper.install(&wrappers)?);
        }
        for target in toolchain.runners.keys() {
            redirection.set_runner(target, &Shim::Runner.install(&records.join(target))?, &toolchain.config)?;
        }
        // The user may have set cargo to deny warnings.
        // A warning that a mutant causes must not make the mutant invalid.
        redirection.set(&["build", "warnings"], "warn".into());
        // A quiet rustdoc does not print the names of its tests.
        redirection.set(&["term", "quiet"], false.into());
        Ok(redirection)
    }

    /// Chooses cargo's folders. `private_dir` is a target folder that only this build uses.
    ///
    /// The build should reuse the dependencies that the user has compiled, but it must not overwrite the user's
    /// binaries with mutated ones. The first of these that is possible is used:
    ///
    /// 1. A private target folder, with `build.build-dir` pointing at the user's build folder.
    /// 2. The user's own folders, if the workspace has no binary or example.
    /// 3. Private folders, in which the dependencies are compiled again.
    ///
    /// A workspace whose outputs have [fixed names](crate::project::Workspace::has_fixed_output_names) shares no
    /// folder.
    fn with_folders(builder: Builder, private_dir: Utf8PathBuf) -> Result<Self> {
        let Builder { workspace, toolchain, .. } = builder;
        let may_share = !workspace.has_fixed_output_names();
        let wanted_build_dir = if may_share { workspace.build_dir() } else { &private_dir };
        let build_dir_setting = if toolchain.has_build_dir { without_braces(wanted_build_dir)? } else { None };
        let (target_dir, build_dir) = if build_dir_setting.is_some() {
            (private_dir.clone(), wanted_build_dir.to_owned())
        } else if may_share && !workspace.has_programs() {
            (workspace.target_dir().to_owned(), workspace.build_dir().to_owned())
        } else {
            (private_dir.clone(), private_dir.clone())
        };
        if build_dir == private_dir {
            let reason = if may_share {
                "this cargo cannot be given a build folder apart from its target folder"
            } else {
                "the workspace has an output, such as a shared library, whose name is the same in every build"
            };
            log::debug!("The dependencies are compiled again, in {build_dir}, because {reason}.");
        }
        let arguments = vec![format!("--target-dir={target_dir}")];
        let mut redirection =
            Self { arguments, unset: Vec::new(), target_dir, build_dir, rustdoc_shim: Utf8PathBuf::new() };
        if let Some(path) = build_dir_setting {
            redirection.set(&["build", "build-dir"], path.as_str().into());
        }
        Ok(redirection)
    }

    /// Overrides one key of cargo's configuration.
    fn set(&mut self, key: &[&str], value: toml::Value) {
        let quoted_names: Vec<String> = key.iter().map(|&name| toml::Value::from(name).to_string()).collect();
        self.arguments.push(format!("--config={}={value}", quoted_names.join(".")));
        self.unset.push(variable_of(key));
    }

    /// Overrides a tool such as `build.rustdoc`, which also has a variable of its own, `RUSTDOC`.
    fn set_tool(&mut self, name: &str, shim: &Utf8Path) {
        self.set(&["build", name], shim.as_str().into());
        self.unset.push(in_variable_case(name));
    }

    /// Overrides a target's runner, in the form that the user's configuration has: a string or a list.
    fn set_runner(&mut self, target: &str, shim: &Utf8Path, config: &CargoConfig) -> Result<()> {
        let key = ["target", target, "runner"];
        if config.is_written_as_string(&key) {
            // Cargo splits a string at its spaces.
            ensure!(
                !shim.as_str().contains(char::is_whitespace),
                "cargo cannot start {shim}: set {} to a folder with no space in its path",
                TEMPORARY_VARIABLES[0]
            );
            self.set(&key, shim.as_str().into());
        } else {
            self.set(&key, vec![shim.as_str()].into());
        }
        Ok(())
    }
}

/// A way to write a folder's path without any brace, if there is one. In `build.build-dir`, a brace starts a variable.
///
/// If the braces are in the path of the current folder, then a relative path avoids them.
fn without_braces(folder: &Utf8Path) -> Result<Option<&Utf8Path>> {
    let relative = folder.strip_prefix(std::env::current_dir()?).ok();
    Ok([Some(folder), relative].into_iter().flatten().find(|path| !path.as_str().contains(['{', '}'])))
}
