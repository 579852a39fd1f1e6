//! Finds the source files that build scripts read as text. A switch cannot change what a script makes of such a file.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use fitcheck_sandbox::{Job, Limits, ProcessEnd, Rights, Supervisor, Watching};

use crate::build::{Builder, WatchingScript, WovenBuild};
use crate::measure::harness::Harness;

/// A script that takes longer is not waited for, and is taken to read all that it watches.
const PATIENCE: Duration = Duration::from_secs(20);

/// Finds the `files` that a build script reads. Only a script that cargo would rerun after an edit to one of the files
/// matters. Each such script runs once, in a sandbox that watches what it reads.
pub fn read_by_scripts(
    builder: Builder,
    harness: &Harness,
    build: &WovenBuild,
    files: &BTreeSet<PathBuf>,
) -> Result<BTreeSet<PathBuf>> {
    let confinement = harness.confinement(Watching::Everything)?;
    let scripts = build.scripts_watching(files, &confinement.temporary_folder())?;
    let mut read = BTreeSet::new();
    if scripts.is_empty() {
        return Ok(read);
    }
    let mut supervisor = Supervisor::start(Some(&confinement))?;
    let tree = &builder.layout.tree;
    for WatchingScript { invocation, mut watched } in scripts {
        let limits = Limits { cpu: PATIENCE, idle: PATIENCE, ..Limits::default() };
        let rights = Rights { alone: true, ..Rights::default() };
        let outcome = supervisor.run(&Job { invocation, limits, rights, ..Job::default() })?;
        if outcome.end == ProcessEnd::Exited(0) && harness.sandbox.protection.sees_effects {
            let seen: BTreeSet<PathBuf> = outcome.effects.read.iter().map(|path| tree.original_of(path)).collect();
            watched.retain(|file| seen.contains(file));
        }
        read.append(&mut watched);
    }
    tree.create()?;
    Ok(read)
}
