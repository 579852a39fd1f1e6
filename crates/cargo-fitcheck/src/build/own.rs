//! Builds the tests for one mutant at a time: the user's source with that edit, and nothing else.

use std::time::Duration;

use anyhow::{Result, bail};
use camino::Utf8PathBuf;
use fitcheck_sandbox::{Confinement, Limits, ProcessEnd, Supervisor, files, usable_memory};
use fitcheck_source::sources::{Crate, normalise};

use super::cargo::{BuildArea, Compilation, Rejected};
use super::doctests::{BrokenDoctest, Doctests};
use super::shim::{Flavour, ToolCall};
use super::{Builder, Optimised, Program, ProgramSet, WovenBuild};
use crate::project::Replacements;

/// Why a mutant is invalid if it makes a constant run on and on.
pub const TOO_LONG_EVALUATION: &str = "a constant takes longer to evaluate than the compiler allows";

const FOLDER: &str = "own";
/// A mutant can make a constant or a macro run for ever. So its build may take only this many times the CPU time of a
/// build without any mutant, plus the floor.
const CPU_FACTOR: u32 = 5;
const CPU_FLOOR: Duration = Duration::from_secs(10);
const WRITTEN_BYTES: u64 = 16 << 30;

pub struct OwnBuilder<'a> {
    area: BuildArea<'a>,
    /// The calls of rustdoc that would build the doctests of the last build.
    rustdocs: Vec<ToolCall>,
    /// The unmutated code has been built here in this run, so a later build has only the edit to compile.
    is_warm: bool,
}

pub enum OpenedBuilder<'a> {
    Ready(Box<OwnBuilder<'a>>),
    /// The unmutated code does not build in the sandbox, with the reason.
    Unavailable(String),
}

pub enum OwnOutcome {
    /// The test programs, except the doctests.
    Built(ProgramSet),
    /// The edit does not compile, with the compiler's message.
    Invalid(String),
    /// The mutated proc macro compiles, but code that uses it does not. With the compiler's message.
    TestsDoNotBuild(String),
}

pub enum OwnDoctests {
    Built(ProgramSet),
    Broken(BrokenDoctest),
}

impl<'a> OwnBuilder<'a> {
    /// `confinement` is for mutants that run during the build, in a macro or a build script. Such a build may also write
    /// to the build output and to the test tree.
    pub fn open(
        builder: Builder<'a>,
        mut confinement: Option<Confinement>,
        woven: &WovenBuild,
        optimised: Optimised,
    ) -> Result<OpenedBuilder<'a>> {
        let Builder { workspace, layout, scratch, .. } = builder;
        if let Some(confinement) = &mut confinement {
            let outputs = [
                files::real(workspace.build_dir())?,
                layout.tree.base().into(),
                layout.tree_target().into(),
                layout.work().join(FOLDER).into(),
                scratch.join(FOLDER).into(),
            ];
            for folder in outputs {
                std::fs::create_dir_all(&folder)?;
                confinement.allowed.push(folder);
            }
        }
        let mut area = BuildArea::open(builder, FOLDER, Flavour::Plain, Supervisor::start(confinement.as_ref())?)?;
        woven.pass_on_settings(&mut area);
        area.optimised = optimised;
        let is_confined = confinement.is_some();
        if is_confined {
            area.source.sync(&Replacements::new())?;
            if let Compilation::Rejected(rejected) = area.compile()? {
                return Ok(OpenedBuilder::Unavailable(why_confined_build_fails(&rejected)));
            }
        }
        area.limits = limits_after(woven.cpu());
        Ok(OpenedBuilder::Ready(Box::new(Self { area, rustdocs: Vec::new(), is_warm: is_confined })))
    }

    /// `library` is the crate whose functions the edit changes, if that crate is a library. With `only`, just that
    /// program of another build is made.
    pub fn build(
        &mut self,
        edit: &Replacements,
        library: Option<&Crate>,
        only: Option<&Program>,
    ) -> Result<OwnOutcome> {
        self.area.source.sync(edit)?;
        let compilation = match only.and_then(|program| self.arguments_for(program)) {
            Some(targets) => self.area.compile_targets(targets)?,
            None => self.area.compile()?,
        };
        let rejected = match compilation {
            Compilation::Compiled(compiled) => {
                self.rustdocs = compiled.rustdocs;
                return Ok(OwnOutcome::Built(compiled.programs.into()));
            }
            Compilation::Rejected(rejected) => rejected,
        };
        // A full disk or a killed compiler gives errors that point at no code. Those may not be the edit's fault.
        if rejected.errors.iter().all(|error| error.spans.is_empty()) {
            let old_limit = self.area.limits.cpu;
            let was_warm = self.is_warm;
            self.build_unmutated()?;
            let was_limit_too_low = !was_warm || self.area.limits.cpu > old_limit * 3 / 2;
            if matches!(rejected.outcome.end, ProcessEnd::Exceeded(_)) && was_limit_too_low {
                log::debug!("An own build passed a limit that came from a smaller build, so it is tried again");
                return self.build(edit, library, only);
            }
        }
        let message = match rejected.outcome.end {
            ProcessEnd::Exceeded(_) => "its build does not end within the limits".to_owned(),
            ProcessEnd::Stopped => TOO_LONG_EVALUATION.to_owned(),
            _ => rejected.summary(),
        };
        let is_sound_macro = library.is_some_and(|library| self.is_macro_that_compiled(library, &rejected));
        Ok(if is_sound_macro { OwnOutcome::TestsDoNotBuild(message) } else { OwnOutcome::Invalid(message) })
    }

    /// The arguments that make `cargo test` build this program, and as few others as it can.
    fn arguments_for(&self, program: &Program) -> Option<Vec<String>> {
        let workspace = self.area.builder.workspace;
        let package = workspace.members().iter().find(|package| package.name.as_str() == program.package)?;
        let root = workspace.root().join(&program.file);
        let target = package.targets.iter().find(|target| normalise(&target.src_path) == root)?;
        let named = [
            ("test", target.is_test()),
            ("bin", target.is_bin()),
            ("example", target.is_example()),
            ("bench", target.is_bench()),
        ];
        Some(match named.into_iter().find(|&(_, is_kind)| is_kind) {
            Some((kind, _)) => vec![format!("--{kind}={}", target.name)],
            None => vec!["--lib".to_owned()],
        })
    }

    /// A library that a proc macro uses counts as a part of that macro.
    fn is_macro_that_compiled(&self, library: &Crate, rejected: &Rejected) -> bool {
        let workspace = self.area.builder.workspace;
        let is_library = |root: &Utf8PathBuf| normalise(root) == workspace.root().join(&library.root);
        workspace.macro_members().contains(library.package.as_str())
            && rejected.artifacts.iter().any(|artifact| is_library(&artifact.target.src_path))
            && !rejected.failed_crates.iter().any(is_library)
    }

    /// Builds without any mutant and without limits. If that takes long, the limits of later builds are raised.
    fn build_unmutated(&mut self) -> Result<()> {
        let old_limits = std::mem::take(&mut self.area.limits);
        let cpu_before = self.area.cpu;
        self.area.source.sync(&Replacements::new())?;
        let compilation = self.area.compile()?;
        let needed = limits_after(self.area.cpu - cpu_before);
        self.area.limits = if needed.cpu > old_limits.cpu { needed } else { old_limits };
        self.is_warm = true;
        if let Compilation::Rejected(rejected) = compilation {
            bail!("the build now fails without any mutant: {}", rejected.summary());
        }
        Ok(())
    }

    /// Builds the doctests of the last build. A broken doctest must build without the mutant, or this is an error.
    pub fn doctests(&mut self) -> Result<OwnDoctests> {
        let built = self.area.doctests(&self.rustdocs, Doctests::All)?;
        let Some(broken) = built.broken.into_iter().next() else {
            return Ok(OwnDoctests::Built(built.programs.into()));
        };
        self.build_unmutated()?;
        if let Some(control) = self.area.doctests(&self.rustdocs, Doctests::Named(&[&broken.name]))?.broken.first() {
            bail!("the doctest `{}` now fails without any mutant\n\n{}", control.name, control.output);
        }
        Ok(OwnDoctests::Broken(broken))
    }
}

fn why_confined_build_fails(rejected: &Rejected) -> String {
    let effects = &rejected.outcome.effects;
    if let Some(address) = effects.refused_servers.first().or(effects.tried_addresses.first()) {
        format!("the sandbox refused the build the server {address}; see --allow-connect")
    } else if let Some(path) = effects.refused.iter().find_map(|refusal| refusal.path.as_ref()) {
        format!("the sandbox refused the build a write to {}; see --allow-write", path.display())
    } else {
        format!("the build fails in the sandbox: {}", rejected.summary())
    }
}

/// The limits for a mutant's build, given the CPU time of a build without any mutant.
pub fn limits_after(unmutated: Duration) -> Limits {
    let cpu = unmutated * CPU_FACTOR + CPU_FLOOR;
    // A build also sleeps while it waits for the user's own cargo.
    Limits {
        cpu,
        idle: 30 * cpu,
        memory_bytes: usable_memory() / 4 * 3,
        written_bytes: WRITTEN_BYTES,
        ..Limits::default()
    }
}
