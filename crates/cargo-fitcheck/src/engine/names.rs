//! Describes a mutant in one line. Users read these lines, and their patterns are matched against them.

use fitcheck_source::mutate::{Catalog, Mutant, cargo_mutants_name};
use fitcheck_source::sources::{FileId, Sources};
use fitcheck_source::syntax::Lines;

use crate::text::printable;

pub struct Names<'a> {
    sources: &'a Sources,
    catalog: &'a Catalog,
    lines: Vec<Lines<'a>>,
}

impl<'a> Names<'a> {
    pub fn new(sources: &'a Sources, catalog: &'a Catalog) -> Self {
        Self { sources, catalog, lines: sources.iter().map(|(_, file)| Lines::new(file.code.text())).collect() }
    }

    pub fn lines(&self, file: FileId) -> &Lines<'a> {
        &self.lines[file.0]
    }

    /// The mutant's id, place and edit.
    pub fn described(&self, mutant: &Mutant) -> String {
        let Mutant { id, description: edit, .. } = mutant;
        let path = &self.sources[mutant.file].path;
        let function = &self.catalog[mutant.scope].name;
        let lines = self.lines(mutant.file);
        let at = mutant.span().start;
        printable(&format!("{id} {path}:{}:{} in {function}: {edit}", lines.line(at), lines.column(at)))
    }

    /// The mutant's line in `cargo fitcheck list`.
    pub fn listed(&self, mutant: &Mutant) -> String {
        format!("{} [{}]", self.described(mutant), mutant.operator)
    }

    pub fn in_cargo_mutants(&self, mutant: &Mutant) -> String {
        cargo_mutants_name(&self.sources[mutant.file], self.lines(mutant.file), &self.catalog[mutant.scope], mutant)
    }
}
