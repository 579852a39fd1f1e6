//! Finds the mutants that a diff concerns: those on its lines, and those that its changes to tests may affect.

use std::collections::{BTreeSet, HashMap};

use fitcheck_source::mutate::{Catalog, MutantIndex};
use fitcheck_source::sources::{FileId, Sources};
use fitcheck_source::syntax::{Lines, Span};

use super::Diff;
use super::diff::Edited;
use super::settings::concerned_packages;
use super::test_changes::TestChanges;
use crate::project::Workspace;

/// What a diff means for the choice of mutants.
pub struct Changes {
    /// The mutants that are selected whatever the tests reach: those on a changed line, and all those in a package
    /// whose build has changed.
    pub edited: BTreeSet<MutantIndex>,
    /// The changes to tests, which select more mutants once the tests have been traced.
    /// It is `None` if the diff changes no test, and no file that a test could read.
    pub tests: Option<TestChanges>,
    /// The mutants that pass the user's filters, but that the diff does not select. The diff may yet have weakened them.
    pub unconcerned: BTreeSet<MutantIndex>,
    pub diff: Diff,
}

impl Changes {
    pub fn of(diff: Diff, workspace: &Workspace, sources: &Sources, catalog: &Catalog) -> Self {
        let mut files: HashMap<FileId, (&Edited, Lines)> = HashMap::new();
        for (path, edited) in &diff.files {
            if let Some(id) = sources.find(path) {
                files.insert(id, (edited, Lines::new(sources[id].code.text())));
            }
        }
        let is_edited = |file: FileId, span: Span| {
            files.get(&file).is_some_and(|(edited, lines)| {
                edited.lines.range(lines.line(span.start)..=lines.line(span.end)).next().is_some()
            })
        };
        let packages = concerned_packages(&diff, workspace);
        let is_in_concerned_package = |file: FileId| {
            sources[file].home.as_ref().is_some_and(|(home, _)| packages.contains(&*sources.crates[*home].package))
        };
        let edited = catalog
            .each_mutant()
            .filter(|(_, mutant)| is_edited(mutant.file, mutant.span()) || is_in_concerned_package(mutant.file))
            .map(|(index, _)| index)
            .collect();
        Self { edited, tests: TestChanges::of(&diff, sources), unconcerned: BTreeSet::new(), diff }
    }
}
