//! A build for one mutant: the user's source with that edit, and nothing else.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use camino::Utf8PathBuf;
use fitcheck_sandbox::{Confinement, Limits, ProcessEnd, Supervisor, usable_memory};
use fitcheck_source::sources::{Crate, normalise};

use super::cargo::{BuildArea, Rejected};
use super::doctests::{BrokenDoctest, Doctests};
use super::shim::{Call, Flavour};
use super::{Binaries, Builder, Optimised, Program, WovenBuild};
use crate::project::Replacements;

const NAME: &str = "own";
/// A mutant can make the evaluation of a constant, or a macro, endless.
const CPU_FACTOR: u32 = 5;
const CPU_FLOOR: Duration = Duration::from_secs(10);
const WRITTEN_BYTES: u64 = 16 << 30;

pub struct OwnBuilder<'a> {
    area: BuildArea<'a>,
    rustdocs: Vec<Call>,
    /// The unmutated code has been built here in this run, so no later build has all to compile.
    is_warm: bool,
}

pub enum Rebuilt {
    /// Without the doctests.
    Programs(Vec<Program>, Binaries),
    /// With the compiler's words.
    Invalid(String),
    /// The mutant is in a proc macro that compiles, and then stops its users from building. With the compiler's words.
    StopsUsers(String),
}

impl<'a> OwnBuilder<'a> {
    /// `confined` is for mutants that run during the build, in a macro or a build script. They may
    /// then write only to build output, to the tests' tree and to `allowed`.
    ///
    /// They are `optimised` as the traced programs were, whose times give the limits.
    /// The inner error says why the unmutated code cannot be built under confinement.
    pub fn new(
        builder: Builder<'a>,
        confined: Option<Confinement>,
        woven: &WovenBuild,
        optimised: Optimised,
    ) -> Result<Result<Self, String>> {
        let Builder { workspace, layout, scratch, .. } = builder;
        let confinement = confined.map(|mut confinement| {
            let output = [
                fitcheck_sandbox::files::real(workspace.build_dir())?,
                layout.tree.base().into(),
                layout.tree_target().into(),
                layout.work().join(NAME).into(),
                scratch.join(NAME).into(),
            ];
            output.iter().try_for_each(std::fs::create_dir_all)?;
            confinement.allowed.extend(output);
            anyhow::Ok(confinement)
        });
        let confinement = confinement.transpose()?;
        let mut area = BuildArea::open(builder, NAME, Flavour::Plain, Supervisor::start(confinement.as_ref())?)?;
        woven.pass_on_settings(&mut area);
        area.optimised = optimised;
        let is_warm = confinement.is_some();
        if is_warm {
            area.source.sync(&Replacements::new())?;
            if let Err(rejected) = area.compile()? {
                let effects = &rejected.outcome.effects;
                if let Some(address) = effects.refused_servers.first().or(effects.tried_addresses.first()) {
                    return Ok(Err(format!("the sandbox refused the build the server {address}; see --allow-connect")));
                }
                return Ok(Err(match effects.refused.iter().find_map(|it| it.path.as_ref()) {
                    Some(path) => {
                        format!("the sandbox refused the build a write to {}; see --allow-write", path.display())
                    }
                    None => format!("the build fails in the sandbox: {}", rejected.summary()),
                }));
            }
        }
        area.limits = limits_after(woven.cpu());
        Ok(Ok(Self { area, rustdocs: Vec::new(), is_warm }))
    }

    /// `library` is the crate whose functions the edit changes, if it changes a library's.
    pub fn build(&mut self, edit: &Replacements, library: Option<&Crate>) -> Result<Rebuilt> {
        self.area.source.sync(edit)?;
        let rejected = match self.area.compile()? {
            Ok(compiled) => {
                self.rustdocs = compiled.rustdocs;
                return Ok(Rebuilt::Programs(compiled.programs, compiled.binaries));
            }
            Err(rejected) => rejected,
        };
        // A full disk or a killed compiler points at no code.
        if rejected.errors.iter().all(|error| error.spans.is_empty()) {
            let (limit, was_warm) = (self.area.limits.cpu, self.is_warm);
            self.build_unmutated()?;
            // The limit came from a build that had less to compile.
            if matches!(rejected.outcome.end, ProcessEnd::Exceeded(_))
                && (!was_warm || self.area.limits.cpu > limit * 3 / 2)
            {
                return self.build(edit, library);
            }
        }
        let message = match rejected.outcome.end {
            ProcessEnd::Exceeded(_) => "its build does not end within the limits".to_owned(),
            ProcessEnd::Stopped => "a constant takes longer to evaluate than the compiler allows".to_owned(),
            _ => rejected.summary(),
        };
        let is_sound_macro = library.is_some_and(|library| self.is_macro_that_compiled(library, &rejected));
        Ok(if is_sound_macro { Rebuilt::StopsUsers(message) } else { Rebuilt::Invalid(message) })
    }

    /// A library that a proc macro uses counts as a part of that macro.
    fn is_macro_that_compiled(&self, library: &Crate, rejected: &Rejected) -> bool {
        let workspace = self.area.builder.workspace;
        let is_it = |root: &Utf8PathBuf| normalise(root) == workspace.root().join(&library.root);
        workspace.macro_members().contains(library.package.as_str())
            && rejected.artifacts.iter().any(|artifact| is_it(&artifact.target.src_path))
            && !rejected.failed_crates.iter().any(is_it)
    }

    /// It has no limits, and raises those of later builds if it takes long.
    fn build_unmutated(&mut self) -> Result<()> {
        let (limits, spent) = (std::mem::take(&mut self.area.limits), self.area.cpu);
        self.area.source.sync(&Replacements::new())?;
        let built = self.area.compile()?;
        let needed = limits_after(self.area.cpu - spent);
        self.area.limits = if needed.cpu > limits.cpu { needed } else { limits };
        self.is_warm = true;
        built.map(drop).map_err(|rejected| anyhow!("the build now fails without any mutant: {}", rejected.summary()))
    }

    /// Those of the last build. They cost much, so they are built only when they are needed.
    pub fn doctests(&mut self) -> Result<Result<Vec<Program>, BrokenDoctest>> {
        let built = self.area.doctests(&self.rustdocs, Doctests::All)?;
        let Some(broken) = built.broken.into_iter().next() else { return Ok(Ok(built.programs)) };
        self.build_unmutated()?;
        if let Some(control) = self.area.doctests(&self.rustdocs, Doctests::Named(&[&broken.name]))?.broken.first() {
            bail!("the doctest `{}` now fails without any mutant\n\n{}", control.name, control.output);
        }
        Ok(Err(broken))
    }
}

/// For a mutant's build, given the CPU time of one without a mutant.
pub(super) fn limits_after(unmutated: Duration) -> Limits {
    let cpu = unmutated * CPU_FACTOR + CPU_FLOOR;
    // A build also sleeps while it waits for the user's own cargo.
    Limits { cpu, idle: 30 * cpu, memory_bytes: usable_memory() / 4 * 3, written_bytes: WRITTEN_BYTES }
}
