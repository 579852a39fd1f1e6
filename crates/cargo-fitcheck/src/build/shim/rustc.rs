//! Stands between cargo and rustc: points it at our copy of the source, and adds the probe.

use std::fs;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use fitcheck_source::sources::normalise;
use fitcheck_source::weave::{MARKER_PREFIX, PROBE_CRATE};
use serde::{Deserialize, Serialize};

use super::flags::Flags;
use super::{Call, Flavour, Settings, Shim, finish, kind, probe};
use crate::build::arguments::{expanded, shortened};

/// What one run of the compiler showed. It is recorded under the name of its output.
#[derive(Serialize, Deserialize)]
pub struct Unit {
    pub has_libtest: bool,
    pub checks_overflow: bool,
    pub time: Duration,
    pub regions: Vec<usize>,
    /// The crate's first file, as it stands among the arguments.
    pub root: Utf8PathBuf,
    /// The compiler comes first.
    pub call: Call,
}

/// Cargo builds a member again when this variable changes, since we add it to each dependency file.
/// That holds whether cargo goes by the times of files or by their checksums.
pub fn stamp_variable(package: &str) -> String {
    format!("FITCHECK_STAMP_{}", package.replace('-', "_"))
}

/// The user's wrapper may be a cache, which must see the files that are really compiled. So for a member
/// it is not started here, but by [`run`], once the arguments name our copy.
pub fn wrap(settings: &Settings, args: Vec<String>) -> Result<ExitCode> {
    let is_member = args.first().is_some_and(|next| Shim::started_as(next.as_ref()) == Some(Shim::Rustc));
    if is_member {
        return run(settings, args[1..].to_vec());
    }
    finish(&mut command_of(settings.wrapper.iter().chain(&args))?)
}

/// The compiler is the first argument.
pub fn run(settings: &Settings, args: Vec<String>) -> Result<ExitCode> {
    let (compiler, given) = args.split_first().context("cargo named no compiler")?;
    let mut command = command_of(settings.wrapper.iter().chain(&settings.workspace_wrapper).chain([compiler]))?;
    let mut flags = Flags(expanded(given.iter().cloned())?);

    // Cargo and build scripts also ask the compiler questions.
    let here = Utf8PathBuf::try_from(std::env::current_dir()?)?;
    let is_root = |arg: &&mut String| settings.crate_roots.contains(&normalise(&here.join(arg.as_str())));
    let Some(root) = flags.0.iter_mut().find(is_root).filter(|_| !settings.is_under_build_script()) else {
        return finish(command.args(given));
    };
    if let Ok(relative) = here.join(&*root).strip_prefix(&settings.workspace_root) {
        // With a relative path, cargo would watch the original for changes.
        *root = settings.source_root.join(relative).into();
    }
    let root = Utf8PathBuf::from(&*root);
    let out_dir = Utf8PathBuf::from(flags.value("--out-dir", "").context("cargo named no folder for the output")?);
    flags.tune(settings.flavour, settings.opt_level);
    if !settings.keeps_debug_info {
        flags.drop_debug_info();
    }
    flags.0.push(format!("--remap-path-prefix={}=", settings.source_root));
    if settings.flavour != Flavour::Plain {
        let probe =
            probe::library(compiler, &settings.compiler_version, flags.value("--target", ""), &settings.probes)?;
        probe::place_beside_crate(&probe, &out_dir)?;
        flags.0.push(format!("--extern={PROBE_CRATE}={probe}"));
    }

    let name = [flags.value("--crate-name", ""), flags.value("-C", "extra-filename=")].map(Option::unwrap_or_default);
    let name = name.concat();
    command.args(shortened(&flags.0, &settings.records.join(format!("arguments-{}", std::process::id())))?);
    let started = Instant::now();
    let code = finish(command.envs(settings.variables()))?;
    if code != ExitCode::SUCCESS {
        return Ok(code);
    }
    let dependency_file = out_dir.join(format!("{name}.d"));
    let dependencies = fs::read_to_string(&dependency_file)?;
    if !name.starts_with("build_script_") {
        fs::write(&dependency_file, with_stamp(&dependencies)?)?;
    }
    if settings.flavour == Flavour::Woven && settings.opt_level == 0 {
        let unit = Unit {
            has_libtest: flags.0.iter().any(|it| it == "--test"),
            checks_overflow: flags.checks_overflow(),
            time: started.elapsed(),
            regions: marked_regions(&dependencies),
            root,
            call: Call {
                args: [vec![compiler.clone()], flags.0].concat(),
                dir: here,
                env: settings.variables(),
                target: None,
            },
        };
        settings.record(kind::UNITS, &name, &unit)?;
    }
    Ok(code)
}

/// The compiler is the first argument.
pub fn run_leniently(args: Vec<String>) -> Result<ExitCode> {
    let wrapper = std::env::var(super::WRAPPER_VARIABLE).ok();
    finish(command_of(wrapper.iter().chain(&args))?.arg("--cap-lints=warn"))
}

fn command_of<'a>(mut words: impl Iterator<Item = &'a String>) -> Result<Command> {
    let mut command = Command::new(words.next().context("cargo named no compiler")?);
    command.args(words);
    Ok(command)
}

fn with_stamp(dependency_file: &str) -> Result<String> {
    let variable = stamp_variable(&std::env::var("CARGO_PKG_NAME")?);
    let value = std::env::var(&variable).map(|value| format!("={value}")).unwrap_or_default();
    Ok(format!("{dependency_file}\n# env-dep:{variable}{value}\n"))
}

fn marked_regions(dependency_file: &str) -> Vec<usize> {
    let region = |line: &str| line.strip_prefix("# env-dep:")?.strip_prefix(MARKER_PREFIX)?.parse().ok();
    dependency_file.lines().filter_map(region).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_are_read_from_the_dependency_file() {
        let file = "a.d: a.rs\n\n# env-dep:FITCHECK_REGION_12\n# env-dep:HOME=/x\n# env-dep:FITCHECK_REGION_3\n";
        assert_eq!(marked_regions(file), [12, 3]);
    }
}
