//! A mutant as the user would make it: one file with other text.

use camino::Utf8Path;
use fitcheck_source::mutate::Mutant;
use fitcheck_source::sources::Sources;

use crate::project::Replacements;

pub struct PlainEdit<'a> {
    pub path: &'a Utf8Path,
    pub text: String,
}

impl<'a> PlainEdit<'a> {
    pub fn of(mutant: &Mutant, sources: &'a Sources) -> Self {
        let file = &sources[mutant.file];
        Self { path: &file.path, text: mutant.mutated_file(file.code.text()) }
    }

    pub fn replacements(&self) -> Replacements<'_> {
        [(self.path, self.text.as_str())].into()
    }
}
