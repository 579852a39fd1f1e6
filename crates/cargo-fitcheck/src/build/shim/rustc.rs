//! The shims that stand between cargo and rustc. They point rustc at fitcheck's copy of the source, and add the probe.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_sandbox::files::write_whole;
use fitcheck_source::sources::normalise;
use fitcheck_source::weave::{MARKER_PREFIX, PROBE_CRATE};
use serde::{Deserialize, Serialize};

use super::flags::RustcFlags;
use super::probe::Probe;
use super::{Flavour, SETTINGS_VARIABLE, Settings, Shim, ToolCall, probe, reads, run_to_end};
use crate::build::arguments::{expanded, shortened};
use crate::build::inputs::inputs_listed_in;

/// The record of one run of rustc on a crate of the workspace. The record is named after rustc's output.
#[derive(Serialize, Deserialize)]
pub struct Unit {
    /// The crate was compiled with `--test`, so it has the standard test harness.
    pub has_libtest: bool,
    pub checks_overflow: bool,
    /// The longest time that the crate has taken, which is that of a build that was not incremental.
    pub time: Duration,
    /// The project's files that macros read without telling cargo, if the system shows that.
    pub hidden_reads: Option<BTreeSet<PathBuf>>,
    /// The marked regions of the woven source that were compiled. A region under a false `cfg` is not among them.
    pub regions: Vec<usize>,
    /// The crate's first file, spelt as it is among the arguments.
    pub root: Utf8PathBuf,
    /// The command that was run, with the compiler as its first argument.
    pub call: ToolCall,
}

/// The name of a variable whose change makes cargo build that package again.
///
/// The shim adds the variable to each of the package's dependency files. That works whether cargo compares files by
/// their times or by their checksums.
pub fn rebuild_variable(package: &str) -> String {
    format!("FITCHECK_REBUILD_{}", package.replace('-', "_"))
}

/// Stands in for the user's `rustc-wrapper`.
///
/// That wrapper may be a cache, which must see the files that are really compiled. So for a member of the workspace,
/// the wrapper is not started here. [`run`] starts it later, once the arguments name the copy of the source.
pub fn wrap(settings: &Settings, args: Vec<String>) -> Result<ExitCode> {
    let is_member = args.first().is_some_and(|next| Shim::started_as(next.as_ref()) == Some(Shim::Rustc));
    if is_member {
        return run(settings, args[1..].to_vec());
    }
    run_to_end(&mut command_of(settings.wrapper.iter().chain(&args))?)
}

/// Compiles one crate of the workspace from the copy of the source. The first argument is the compiler.
pub fn run(settings: &Settings, args: Vec<String>) -> Result<ExitCode> {
    let (compiler, given) = args.split_first().context("cargo named no compiler")?;
    let mut command = command_of(settings.wrapper.iter().chain(&settings.workspace_wrapper).chain([compiler]))?;
    let mut flags = RustcFlags(expanded(given.iter().cloned())?);
    let here = Utf8PathBuf::try_from(std::env::current_dir()?)?;

    let root = if settings.is_under_build_script() { None } else { move_root_to_copy(settings, &mut flags, &here) };
    let Some(root) = root else {
        // This call does not compile a member for cargo. It may be a query, such as `rustc -vV`, or a build script's.
        return run_to_end(command.args(given));
    };
    let out_dir = Utf8PathBuf::from(flags.value("--out-dir", "").context("cargo named no folder for the output")?);
    add_flags(settings, &mut flags, compiler, &out_dir)?;
    // An optimised build is rare, and so would seldom find anything to reuse.
    let is_incremental = settings.flavour == Flavour::Woven && flags.drop_incremental() && settings.opt_level == 0;
    command.args(shortened(&flags.0, &settings.records.join(format!("arguments-{}", std::process::id())))?);
    command.args(is_incremental.then(|| format!("-Cincremental={}", settings.incremental)));
    let started = Instant::now();
    let (code, mut hidden_reads) = reads::run_and_record(settings, command.envs(settings.variables()))?;
    if code != ExitCode::SUCCESS {
        return Ok(code);
    }

    let crate_name = flags.value("--crate-name", "").unwrap_or_default();
    let output_name = format!("{crate_name}{}", flags.value("-C", "extra-filename=").unwrap_or_default());
    let dependency_file = out_dir.join(format!("{output_name}.d"));
    let dependencies = fs::read_to_string(&dependency_file)?;
    if let Some(reads) = &mut hidden_reads {
        reads::keep_unlisted(reads, inputs_listed_in(&dependencies).map(|name| here.join(name)));
    }
    if !output_name.starts_with("build_script_") {
        let mut variables = vec![rebuild_variable(&std::env::var("CARGO_PKG_NAME")?)];
        // Cargo would not notice a change to such a file. This variable differs in each run, so each run builds the crate.
        if settings.flavour == Flavour::Woven && hidden_reads.as_ref().is_none_or(|reads| !reads.is_empty()) {
            variables.push(SETTINGS_VARIABLE.to_owned());
        }
        fs::write(&dependency_file, with_variables(&dependencies, &variables))?;
    }
    // An optimised build repeats an unoptimised one, whose records stay.
    if settings.flavour == Flavour::Woven && settings.opt_level == 0 {
        let path = settings.units.join(output_name);
        let earlier = fs::read(&path).ok().and_then(|json| serde_json::from_slice::<Unit>(&json).ok());
        let unit = Unit {
            has_libtest: flags.0.iter().any(|flag| flag == "--test"),
            checks_overflow: flags.checks_overflow(),
            time: started.elapsed().max(earlier.map_or(Duration::ZERO, |earlier| earlier.time)),
            hidden_reads,
            regions: marked_regions(&dependencies),
            root,
            call: ToolCall {
                args: [vec![compiler.clone()], flags.0].concat(),
                dir: here,
                env: settings.variables(),
                target: None,
            },
        };
        write_whole(&path, serde_json::to_vec(&unit)?)?;
    }
    Ok(code)
}

/// Finds the first file of a member's crate among the arguments, and replaces it by that file in the copy.
///
/// Returns the new argument, or `None` if no argument names such a file. A file outside the workspace's folder has no
/// copy, and stays as it is.
fn move_root_to_copy(settings: &Settings, flags: &mut RustcFlags, here: &Utf8Path) -> Option<Utf8PathBuf> {
    let root = flags.0.iter_mut().find(|arg| settings.crate_roots.contains(&normalise(&here.join(arg.as_str()))))?;
    if let Ok(relative) = here.join(&*root).strip_prefix(&settings.workspace_root) {
        // The new path must be absolute. Cargo would resolve a relative one in the workspace, and watch the original.
        *root = settings.source_root.join(relative).into();
    }
    Some(Utf8PathBuf::from(&*root))
}

/// Adds the flags that fitcheck's builds need, including the probe for a woven build.
fn add_flags(settings: &Settings, flags: &mut RustcFlags, compiler: &str, out_dir: &Utf8Path) -> Result<()> {
    flags.tune(settings.flavour, settings.opt_level);
    if !settings.keeps_debug_info {
        flags.drop_debug_info();
    }
    // `file!()` and the compiler's messages then give the same paths as in the user's own build.
    flags.0.push(format!("--remap-path-prefix={}=", settings.source_root));
    let target = flags.value("--target", "").map(str::to_owned);
    let compiled =
        |probe| probe::compiled(probe, compiler, &settings.compiler_version, target.as_deref(), &settings.probes);
    match settings.flavour {
        Flavour::Woven => {
            let probe = compiled(Probe::Woven)?;
            probe::place_beside_crate(&probe, out_dir)?;
            flags.0.push(format!("--extern={PROBE_CRATE}={probe}"));
        }
        Flavour::Covered => flags.add_coverage(&compiled(Probe::Coverage)?),
        Flavour::Plain => {}
    }
    Ok(())
}

/// Runs the compiler, which is the first argument, so that no lint is an error.
pub fn run_leniently(args: Vec<String>) -> Result<ExitCode> {
    let wrapper = std::env::var(super::WRAPPER_VARIABLE).ok();
    run_to_end(command_of(wrapper.iter().chain(&args))?.arg("--cap-lints=warn"))
}

/// A command whose program is the first of the words.
fn command_of<'a>(mut words: impl Iterator<Item = &'a String>) -> Result<Command> {
    let mut command = Command::new(words.next().context("cargo named no compiler")?);
    command.args(words);
    Ok(command)
}

/// The text of a dependency file, with lines that make cargo build the crate again if one of these variables changes.
fn with_variables(dependency_file: &str, names: &[String]) -> String {
    let mut text = format!("{dependency_file}\n");
    for name in names {
        let value = std::env::var(name).map(|value| format!("={}", value.replace('\\', "\\\\")));
        text += &format!("# env-dep:{name}{}\n", value.unwrap_or_default());
    }
    text
}

/// The numbers of the marked regions that rustc compiled.
///
/// Each marked region reads a variable of its own at compile time, and the dependency file lists the variables read.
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
