//! A build for one mutant: the user's source with that edit, and nothing else.

use std::time::Duration;

use anyhow::{Result, anyhow};

use super::cargo::BuildArea;
use super::doctests::BrokenDoctest;
use super::shim::{Call, Flavour};
use super::{Builder, Optimised, Program, WovenBuild};
use crate::sandbox::{Confinement, End, Limits, Warden, physical_memory};
use crate::workspace::Replacements;

const NAME: &str = "own";
/// A mutant can make the evaluation of a constant, or a macro, endless.
const CPU_FACTOR: u32 = 5;
const CPU_FLOOR: Duration = Duration::from_secs(10);
const WRITTEN_BYTES: u64 = 16 << 30;

pub struct OwnBuilder<'a> {
    area: BuildArea<'a>,
    rustdocs: Vec<Call>,
}

pub enum Rebuilt {
    /// Without the doctests.
    Programs(Vec<Program>),
    /// With the compiler's words.
    Invalid(String),
}

impl<'a> OwnBuilder<'a> {
    /// `confined` is for mutants that run during the build, in a macro or a build script. They may
    /// then write only to build output and to `allowed`.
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
                crate::files::real(workspace.build_dir())?,
                layout.tree.root().join("target").into(),
                layout.work().join(NAME).into(),
                scratch.join(NAME).into(),
            ];
            output.iter().try_for_each(std::fs::create_dir_all)?;
            confinement.allowed.extend(output);
            anyhow::Ok(confinement)
        });
        let confinement = confinement.transpose()?;
        let mut area = BuildArea::open(builder, NAME, Flavour::Plain, Warden::start(confinement.as_ref())?)?;
        (area.merges_doctests, area.optimised) = (woven.lets_own_builds_merge(), optimised);
        if confinement.is_some() {
            area.source.sync(&Replacements::new())?;
            if let Err(rejected) = area.compile()? {
                return Ok(Err(match rejected.outcome.effects.refused.iter().next_back() {
                    Some(path) => {
                        format!("the sandbox refused the build a write to {}; see --allow-write", path.display())
                    }
                    None => format!("the build fails in the sandbox: {}", rejected.summary()),
                }));
            }
        }
        let cpu = woven.cpu() * CPU_FACTOR + CPU_FLOOR;
        // A build also sleeps while it waits for the user's own cargo.
        area.limits =
            Limits { cpu, idle: 30 * cpu, memory_bytes: physical_memory() / 4 * 3, written_bytes: WRITTEN_BYTES };
        Ok(Ok(Self { area, rustdocs: Vec::new() }))
    }

    pub fn build(&mut self, edit: &Replacements) -> Result<Rebuilt> {
        self.area.source.sync(edit)?;
        let rejected = match self.area.compile()? {
            Ok(compiled) => {
                self.rustdocs = compiled.rustdocs;
                return Ok(Rebuilt::Programs(compiled.programs));
            }
            Err(rejected) => rejected,
        };
        // A full disk or a killed compiler points at no code.
        if rejected.errors.iter().all(|error| error.spans.is_empty()) {
            self.build_unmutated()?;
        }
        Ok(Rebuilt::Invalid(match rejected.outcome.end {
            End::Exceeded(_) => "its build does not end within the limits".to_owned(),
            End::Stopped => "a constant takes longer to evaluate than the compiler allows".to_owned(),
            _ => rejected.summary(),
        }))
    }

    fn build_unmutated(&mut self) -> Result<()> {
        self.area.source.sync(&Replacements::new())?;
        self.area
            .compile()?
            .map(drop)
            .map_err(|rejected| anyhow!("the build now fails without any mutant: {}", rejected.summary()))
    }

    /// Those of the last build. They cost much, so they are built only when they are needed.
    pub fn doctests(&mut self) -> Result<Result<Vec<Program>, BrokenDoctest>> {
        let doctests = self.area.doctests(&self.rustdocs)?;
        if doctests.is_err() {
            self.build_unmutated()?;
            let control = self.area.doctests(&self.rustdocs)?;
            control.map_err(|broken| {
                anyhow!("the doctest `{}` now fails without any mutant\n\n{}", broken.name, broken.output)
            })?;
        }
        Ok(doctests)
    }
}
