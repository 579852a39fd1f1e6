//! How much of a build is optimised beyond what the user's profile says.

use std::collections::BTreeSet;

use cargo_metadata::Artifact;

use super::Program;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Optimised {
    Nothing,
    /// The workspace is optimised at level 1.
    Lightly,
    /// The workspace is optimised at level 2.
    Workspace,
    /// The workspace and the dependencies that its tests link are optimised at level 2.
    Everything,
}

impl Optimised {
    pub(super) fn level(self) -> u8 {
        match self {
            Self::Nothing => 0,
            Self::Lightly => 1,
            Self::Workspace | Self::Everything => 2,
        }
    }
}

/// Cargo's settings that optimise each dependency whose code is in a test program. Most other dependencies serve only
/// macros or benchmarks, so optimising them would waste time.
pub(super) fn dependency_settings(artifacts: &[Artifact], programs: &[Program]) -> BTreeSet<String> {
    let mut unseen: Vec<&Artifact> = artifacts
        .iter()
        .filter(|artifact| artifact.target.is_lib() && !artifact.package_id.repr.starts_with("path+"))
        .collect();
    let mut settings = BTreeSet::new();
    for program in programs.iter().filter(|program| !program.is_doctest()) {
        let bytes = std::fs::read(program.executable()).unwrap_or_default();
        // In every scheme for mangling symbols, a crate's name follows the name's length.
        let is_linked = |library: &mut &Artifact| {
            let name = &library.target.name;
            memchr::memmem::find(&bytes, format!("{}{name}", name.len()).as_bytes()).is_some()
        };
        let setting =
            |library: &Artifact| format!("--config=profile.dev.package.{:?}.opt-level=2", library.package_id.repr);
        settings.extend(unseen.extract_if(.., is_linked).map(setting));
    }
    settings
}
