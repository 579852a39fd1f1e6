//! Builds the tests for the commands that drive properties: with coverage for `fuzz`, or with hooks for `spec`.

use anyhow::{Result, bail};
use fitcheck_sandbox::Supervisor;

use super::cargo::{BuildArea, Compilation};
use super::shim::Flavour;
use super::{Builder, Program, ProgramKind, ProgramSet};
use crate::project::Replacements;

/// Builds the test programs, except the doctests. They are optimised, and keep the checks of the user's profile.
pub fn with_coverage(builder: Builder) -> Result<ProgramSet> {
    let mut area = BuildArea::open(builder, "covered", Flavour::Covered, Supervisor::start(None)?)?;
    let profile = builder.cargo.profile.as_deref().unwrap_or(if builder.cargo.release { "release" } else { "test" });
    let settings = [
        "opt-level=3",
        "debug=false",
        "incremental=false",
        "lto=false",
        "package.fitcheck.debug-assertions=false",
        "package.fitcheck.overflow-checks=false",
    ];
    area.dependency_settings.extend(settings.map(|setting| format!("--config=profile.{profile}.{setting}")));
    match compile(area, &Replacements::new())? {
        Ok(programs) => Ok(programs),
        Err(errors) => bail!("the tests do not build\n\n{errors}"),
    }
}

/// Builds the test programs, except the doctests, with some files replaced. An inner error holds the compiler's messages.
pub fn with_replacements(builder: Builder, replacements: &Replacements) -> Result<Result<ProgramSet, String>> {
    compile(BuildArea::open(builder, "hooked", Flavour::Plain, Supervisor::start(None)?)?, replacements)
}

fn compile(mut area: BuildArea, replacements: &Replacements) -> Result<Result<ProgramSet, String>> {
    area.source.sync(replacements)?;
    area.builder.layout.tree.create()?;
    Ok(match area.compile()? {
        Compilation::Compiled(compiled) => {
            Ok(compiled.programs.into_iter().map(with_true_kind).collect::<Vec<_>>().into())
        }
        Compilation::Rejected(rejected) if rejected.errors.is_empty() => Err(rejected.outcome.stderr),
        Compilation::Rejected(rejected) => {
            Err(rejected.errors.iter().filter_map(|error| error.rendered.as_deref()).collect())
        }
    })
}

/// Only a woven build records which programs have the usual harness. Here a variable that this harness reads gives it away.
fn with_true_kind(mut program: Program) -> Program {
    if program.holds("RUST_TEST_NOCAPTURE") {
        program.set_kind(ProgramKind::Libtest);
    }
    program
}
