//! Finds the changes that can weaken any test of a package, in ways that no trace shows.
//!
//! Those are changes to manifests, to the configuration of cargo, rustup or nextest, to build scripts, and to the
//! packages that only tests use.

use std::collections::BTreeSet;

use camino::Utf8Path;
use cargo_metadata::{DependencyKind, Package};
use fitcheck_source::sources::normalise;

use super::Diff;
use super::diff::Edited;
use crate::project::Workspace;

/// The files that configure cargo, nextest and rustup. They count in the workspace's root and in any folder above it.
const TOOL_FILES: [&str; 5] =
    [".cargo/config", ".cargo/config.toml", ".config/nextest.toml", "rust-toolchain", "rust-toolchain.toml"];
/// The keys of a manifest's `[package]` that only describe the package, and do not change its build.
const DESCRIPTIVE_KEYS: [&str; 11] = [
    "version",
    "description",
    "authors",
    "license",
    "readme",
    "repository",
    "homepage",
    "documentation",
    "keywords",
    "categories",
    "publish",
];

/// The names of the workspace members in which the diff concerns every mutant.
pub fn concerned_packages<'a>(diff: &Diff, workspace: &'a Workspace) -> BTreeSet<&'a str> {
    let mut concerned = BTreeSet::new();
    for (path, edited) in &diff.files {
        let path = normalise(&workspace.root().join(path));
        let concerns_all = changes_the_build(&path, edited, workspace);
        let members = workspace.members().iter().filter(|package| concerns_all || serves_tests(&path, package));
        concerned.extend(members.map(|package| package.name.as_str()));
    }
    if diff.has_opaque_submodule {
        concerned.extend(workspace.members().iter().map(|package| package.name.as_str()));
    }
    concerned
}

/// Whether a change to the file at the absolute `path` can change how every package is built or tested.
fn changes_the_build(path: &Utf8Path, edited: &Edited, workspace: &Workspace) -> bool {
    let folder = path.parent().unwrap_or(path);
    let is_tool_file =
        |file: &&str| path.ends_with(file) && workspace.root().ancestors().any(|above| above.join(file) == path);
    let mut targets = workspace.members().iter().flat_map(|package| &package.targets);
    match path.file_name() {
        // The manifest of a member that is gone needs no case of its own, because the workspace's manifest then changes
        // too.
        Some("Cargo.toml") if folder == workspace.root() || workspace.package_dirs().any(|dir| dir == folder) => {
            changes_more_than_descriptions(&std::fs::read_to_string(path).unwrap_or_default(), edited)
        }
        // A dependency cannot change without its checksum or its source. A new version of a member changes neither.
        Some("Cargo.lock") if folder == workspace.root() => {
            edited.gaps.values().any(|removed| removed.contains("checksum = ") || removed.contains("source = "))
        }
        Some("build.rs") if !path.exists() => true,
        _ => {
            TOOL_FILES.iter().any(is_tool_file)
                || targets.any(|target| target.is_custom_build() && normalise(&target.src_path) == path)
        }
    }
}

/// Whether a change to a manifest touches anything but blank lines, comments and [`DESCRIPTIVE_KEYS`].
fn changes_more_than_descriptions(manifest: &str, edited: &Edited) -> bool {
    let lines: Vec<&str> = manifest.lines().map(str::trim).collect();
    let is_harmless = |number: usize, line: &str| {
        let table = lines.iter().take(number.saturating_sub(1)).rfind(|line| line.starts_with('['));
        let key = line.split(['=', '.']).next().unwrap_or_default().trim();
        key.is_empty()
            || key.starts_with('#')
            || matches!(table, Some(&"[package]" | &"[workspace.package]")) && DESCRIPTIVE_KEYS.contains(&key)
    };
    let added = edited.added.iter().filter_map(|&number| Some((number, *lines.get(number - 1)?)));
    let removed = edited.gaps.iter().flat_map(|(&number, text)| text.lines().map(move |line| (number, line)));
    // A manifest that git does not know yet has no lines in the diff.
    edited.lines.is_empty() || !added.chain(removed).all(|(number, line)| is_harmless(number, line))
}

/// Whether `path` is Rust source in a package that `package` uses only as a dev-dependency or a build dependency.
fn serves_tests(path: &Utf8Path, package: &Package) -> bool {
    let holders = package.dependencies.iter().filter(|dependency| {
        let holds_file = dependency.path.as_ref().is_some_and(|folder| path.starts_with(folder.join("src")));
        holds_file && dependency.name != package.name.as_str()
    });
    let kinds: Vec<DependencyKind> = holders.map(|dependency| dependency.kind).collect();
    path.extension() == Some("rs") && !kinds.is_empty() && !kinds.contains(&DependencyKind::Normal)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_comments_and_a_packages_description_are_harmless() {
        let manifest = "[package]\nversion = \"2\"\nautotests = false\n# why\n[dependencies.a]\nversion = \"2\"\n";
        let matters = |line: usize| {
            let edited = Edited { lines: [line].into(), added: [line].into(), ..Edited::default() };
            changes_more_than_descriptions(manifest, &edited)
        };
        assert_eq!([2, 3, 4, 5, 6].map(matters), [false, true, false, true, true]);
    }
}
