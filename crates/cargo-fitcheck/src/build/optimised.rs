//! How much of a build is optimised beyond what the user's profile says.

use std::collections::BTreeSet;

use cargo_metadata::Artifact;

use super::Program;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Optimised {
    Nothing,
    /// The workspace, at level 1.
    Lightly,
    /// At level 2.
    Workspace,
    /// The dependencies too.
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

/// Cargo's settings for those packages whose code is in a test program. Most of the rest serve macros or benchmarks.
pub(super) fn dependency_settings(artifacts: &[Artifact], programs: &[Program]) -> BTreeSet<String> {
    let mut unseen: Vec<&Artifact> =
        artifacts.iter().filter(|it| it.target.is_lib() && !it.package_id.repr.starts_with("path+")).collect();
    let mut settings = BTreeSet::new();
    for program in programs.iter().filter(|program| !program.is_doctest()) {
        let bytes = std::fs::read(program.executable()).unwrap_or_default();
        // Each way to mangle a symbol spells a crate's name after its length.
        let is_linked = |library: &mut &Artifact| {
            let name = &library.target.name;
            memchr::memmem::find(&bytes, format!("{}{name}", name.len()).as_bytes()).is_some()
        };
        let setting = |it: &Artifact| format!("--config=profile.dev.package.{:?}.opt-level=2", it.package_id.repr);
        settings.extend(unseen.extract_if(.., is_linked).map(setting));
    }
    settings
}
