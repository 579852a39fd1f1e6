//! Changes that can weaken any test of a package, in ways that no trace shows: to manifests, to the configuration
//! of the tools, to build scripts, and to the packages that only tests use.

use std::collections::BTreeSet;

use camino::Utf8Path;
use cargo_metadata::{DependencyKind, Package};
use fitcheck_source::sources::normalise;

use super::Diff;
use super::diff::Edited;
use crate::project::Workspace;

const TOOL_FILES: [&str; 5] =
    [".cargo/config", ".cargo/config.toml", ".config/nextest.toml", "rust-toolchain", "rust-toolchain.toml"];
/// In a manifest's `[package]`, these only describe it.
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

/// The names of the members all of whose mutants the diff concerns.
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

fn changes_the_build(path: &Utf8Path, edited: &Edited, workspace: &Workspace) -> bool {
    let folder = path.parent().unwrap_or(path);
    let is_above = |file: &&str| path.ends_with(file) && workspace.root().ancestors().any(|it| it.join(file) == path);
    let mut targets = workspace.members().iter().flat_map(|package| &package.targets);
    match path.file_name() {
        // A member that is gone has left its mark in the workspace's manifest.
        Some("Cargo.toml") if folder == workspace.root() || workspace.package_dirs().any(|it| it == folder) => {
            changes_more_than_descriptions(&std::fs::read_to_string(path).unwrap_or_default(), edited)
        }
        // Only a member's own version changes without its checksum or its source.
        Some("Cargo.lock") if folder == workspace.root() => {
            edited.gaps.values().any(|removed| removed.contains("checksum = ") || removed.contains("source = "))
        }
        Some("build.rs") if !path.exists() => true,
        _ => {
            TOOL_FILES.iter().any(is_above) || targets.any(|it| it.is_custom_build() && normalise(&it.src_path) == path)
        }
    }
}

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
    // A manifest that git does not know yet comes without lines.
    edited.lines.is_empty() || !added.chain(removed).all(|(number, line)| is_harmless(number, line))
}

/// Whether a file is Rust source in a package that this one uses only for its tests.
fn serves_tests(path: &Utf8Path, package: &Package) -> bool {
    let holders = package.dependencies.iter().filter(|it| {
        it.path.as_ref().is_some_and(|folder| path.starts_with(folder.join("src")) && it.name != package.name.as_str())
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
