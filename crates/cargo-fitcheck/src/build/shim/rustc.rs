//! Stands between cargo and rustc: points it at our copy of the source, and adds the probe.

use std::ffi::OsString;
use std::fs;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Call, Flavour, Settings, kind, probe};
use crate::weave::{MARKER_PREFIX, PROBE_CRATE};
use crate::workspace::normalise;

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

pub fn run(settings: &Settings, args: Vec<OsString>) -> Result<ExitCode> {
    let mut args = args.into_iter().map(|arg| arg.to_string_lossy().into_owned());
    let compiler = args.next().context("cargo named no compiler")?;
    let mut flags = Flags::read(args)?;
    let mut command = Command::new(settings.wrapper.as_ref().map_or(compiler.as_str(), |wrapper| wrapper.as_str()));
    command.args(settings.wrapper.iter().map(|_| &compiler));

    // Cargo and build scripts also ask the compiler questions.
    let here = Utf8PathBuf::try_from(std::env::current_dir()?)?;
    let is_root = |arg: &&mut String| settings.crate_roots.contains(&normalise(&here.join(arg.as_str())));
    let Some(root) = flags.0.iter_mut().find(is_root) else { return finish(command.args(flags.0)) };
    if let Ok(relative) = here.join(&*root).strip_prefix(&settings.workspace_root) {
        // With a relative path, cargo would watch the original for changes.
        *root = settings.source_root.join(relative).into();
    }
    let root = Utf8PathBuf::from(&*root);
    flags.tune(settings.flavour, settings.opt_level);
    flags.0.push(format!("--remap-path-prefix={}=", settings.source_root));
    if settings.flavour != Flavour::Plain {
        let deps = flags.value("-L", "dependency=").context("cargo named no folder of dependencies")?;
        let probe = probe::library(&compiler, &settings.compiler_version, flags.value("--target", ""), deps.as_ref())?;
        flags.0.push(format!("--extern={PROBE_CRATE}={probe}"));
    }

    let name = [flags.value("--crate-name", ""), flags.value("-C", "extra-filename=")].map(Option::unwrap_or_default);
    let name = name.concat();
    // A file has no limit on its length, and cargo itself may have needed one.
    let arguments = tempfile::NamedTempFile::new()?;
    if flags.0.iter().map(String::len).sum::<usize>() > LONGEST_COMMAND_BYTES {
        fs::write(&arguments, flags.0.join("\n"))?;
        command.arg(format!("@{}", arguments.path().display()));
    } else {
        command.args(&flags.0);
    }
    let started = Instant::now();
    let code = finish(command.envs(settings.variables()))?;
    if code == ExitCode::SUCCESS && settings.flavour == Flavour::Woven && settings.opt_level == 0 {
        let out = Utf8Path::new(flags.value("--out-dir", "").unwrap_or_default());
        let regions = marked_regions(&fs::read_to_string(out.join(format!("{name}.d")))?);
        let has_libtest = flags.0.iter().any(|it| it == "--test");
        let checks_overflow = flags.checks_overflow();
        let call = Call { args: [vec![compiler], flags.0].concat(), dir: here, env: settings.variables() };
        settings.record(
            kind::UNITS,
            &name,
            &Unit { has_libtest, checks_overflow, time: started.elapsed(), regions, root, call },
        )?;
    }
    Ok(code)
}

const LONGEST_COMMAND_BYTES: usize = 128 << 10;

fn finish(command: &mut Command) -> Result<ExitCode> {
    let status = command.status().with_context(|| format!("could not run {:?}", command.get_program()))?;
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}

fn marked_regions(dependency_file: &str) -> Vec<usize> {
    let region = |line: &str| line.strip_prefix("# env-dep:")?.strip_prefix(MARKER_PREFIX)?.parse().ok();
    dependency_file.lines().filter_map(region).collect()
}

struct Flags(Vec<String>);

impl Flags {
    fn read(args: impl Iterator<Item = String>) -> Result<Self> {
        let mut flags = Vec::new();
        for arg in args {
            match arg.strip_prefix('@') {
                Some(file) => flags.extend(fs::read_to_string(file)?.lines().map(str::to_owned)),
                None => flags.push(arg),
            }
        }
        Ok(Self(flags))
    }

    /// Each value of `flag` that starts with `prefix`, without it.
    fn values(&self, flag: &str, prefix: &str) -> impl Iterator<Item = &str> {
        self.0.iter().enumerate().filter_map(move |(at, arg)| {
            let value = match arg.strip_prefix(flag)? {
                "" => self.0.get(at + 1)?,
                joined if flag.starts_with("--") => joined.strip_prefix('=')?,
                joined => joined,
            };
            value.strip_prefix(prefix)
        })
    }

    fn value(&self, flag: &str, prefix: &str) -> Option<&str> {
        self.values(flag, prefix).next()
    }

    fn is_unoptimised(&self) -> bool {
        self.values("-C", "opt-level=").last().is_none_or(|level| level == "0")
    }

    /// Unless it is set, it follows debug assertions, which follow the optimisation level.
    fn checks_overflow(&self) -> bool {
        let set = ["overflow-checks=", "debug-assertions="].iter().find_map(|option| self.values("-C", option).last());
        set.map_or(self.is_unoptimised(), |value| matches!(value, "on" | "yes" | "y" | "true"))
    }

    /// Of two values for one option the later counts, so ours go at the end.
    fn tune(&mut self, flavour: Flavour, opt_level: u8) {
        if opt_level > 0 && self.is_unoptimised() {
            // Optimising turns these on or off with it, and overflow checks follow them.
            let assertions = self.values("-C", "debug-assertions=").last().unwrap_or("on");
            self.0.extend([format!("-Cdebug-assertions={assertions}"), format!("-Copt-level={opt_level}")]);
        }
        // Only a plain build is followed by another that is nearly the same.
        if flavour != Flavour::Plain
            && let Some(at) = self.0.windows(2).position(|pair| pair[0] == "-C" && pair[1].starts_with("incremental="))
        {
            self.0.drain(at..at + 2);
        }
        // A plain build may hold an endless constant, which only a lint tells of.
        let cap = if flavour == Flavour::Plain { "--cap-lints=warn" } else { "--cap-lints=allow" };
        self.0.extend([cap, "-Cdebuginfo=0", "-Cstrip=debuginfo"].map(str::to_owned));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tuned(flags: &str) -> String {
        let mut flags = Flags(flags.split(' ').map(str::to_owned).collect());
        flags.tune(Flavour::Woven, 1);
        flags.0[..flags.0.len() - 3].join(" ")
    }

    #[test]
    fn optimising_keeps_the_profiles_checks() {
        assert_eq!(tuned("a.rs -C incremental=x"), "a.rs -Cdebug-assertions=on -Copt-level=1");
        let off = "-C debug-assertions=off -C overflow-checks=on";
        assert_eq!(tuned(off), format!("{off} -Cdebug-assertions=off -Copt-level=1"));
        assert_eq!(tuned("-Copt-level=3"), "-Copt-level=3");
    }

    #[test]
    fn markers_are_read_from_the_dependency_file() {
        let file = "a.d: a.rs\n\n# env-dep:FITCHECK_REGION_12\n# env-dep:HOME=/x\n# env-dep:FITCHECK_REGION_3\n";
        assert_eq!(marked_regions(file), [12, 3]);
    }
}
