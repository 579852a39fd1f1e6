//! Finds the module in which a file's unit tests stand, or would stand.

use std::collections::BTreeSet;

use fitcheck_judge::HomeModule;
use fitcheck_source::sources::{FileId, Sources};
use fitcheck_source::syntax::{Code, Span, marks_test};
use fitcheck_source::test_code::test_modules;

pub struct UnitTests<'a> {
    pub file: FileId,
    code: &'a Code,
    /// The module's items. The span is empty, and at the end of the file, if the module is yet to be made.
    pub inside: Span,
    name: Option<&'a str>,
}

impl<'a> UnitTests<'a> {
    /// `None` if the file has its tests among its other items.
    pub fn of(sources: &'a Sources, file: FileId) -> Option<Self> {
        let source = &sources[file];
        let code = &source.code;
        let is_folders_own = source.root.is_some() || source.path.ends_with("mod.rs");
        let folder = if is_folders_own { source.path.parent()?.to_owned() } else { source.path.with_extension("") };
        let mut found = Vec::new();
        for module in test_modules(code) {
            let paths = [format!("{}.rs", module.name), format!("{}/mod.rs", module.name)];
            let own_file = paths.iter().find_map(|path| sources.find(&folder.join(path)));
            found.extend(match (module.inside, own_file.filter(|&file| !sources[file].is_private)) {
                (Some(inside), _) => Some(Self { file, code, inside, name: Some(module.name) }),
                (None, Some(file)) => {
                    Some(Self { file, code: &sources[file].code, inside: sources[file].code.whole(), name: None })
                }
                (None, None) => None,
            });
        }
        let new_module = || Self { file, code, inside: Span::empty(code.text().len()), name: None };
        let fullest = found.into_iter().max_by_key(|module| count_tests(module.code, module.inside));
        fullest.or_else(|| (count_tests(code, code.whole()) == 0).then(new_module))
    }

    pub fn is_new(&self) -> bool {
        self.name.is_none() && self.inside.is_empty()
    }

    /// `names` are those that a test takes from the tested module.
    pub fn module(&self, names: &BTreeSet<String>) -> HomeModule {
        match self.name {
            Some(name) => HomeModule::Inline(name.to_owned()),
            None if self.is_new() => HomeModule::New { needs_parents_names: !names.is_empty() },
            None => HomeModule::File,
        }
    }

    /// The `use` that a test needs here, if the module does not already import its `names`.
    pub fn import_for(&self, names: &BTreeSet<String>) -> Option<String> {
        let code = self.code;
        let top_level: Vec<usize> = code.outermost(self.inside).collect();
        let imports = top_level.iter().filter(|&&at| code.word(at) == "use");
        let imports: Vec<Span> = imports.map(|&at| code.span(at).to(code.span(code.statement_end(at)))).collect();
        let has_glob = self.is_new() || imports.iter().any(|&import| code.text()[import].ends_with("use super::*;"));
        let is_shadowed = |name: &str| top_level.iter().any(|&at| code.word(at) == "fn" && code.word(at + 1) == name);
        let is_imported = |name: &str| has_glob || imports.iter().any(|&import| code.mentions(import, name));
        let missing: Vec<&str> =
            names.iter().map(String::as_str).filter(|name| is_shadowed(name) || !is_imported(name)).collect();
        match missing[..] {
            [] => None,
            [only] => Some(format!("use super::{only};")),
            _ => Some(format!("use super::{{{}}};", missing.join(", "))),
        }
    }
}

fn count_tests(code: &Code, span: Span) -> usize {
    code.indexes(span)
        .filter(|&at| code.word(at) == "#" && code.word(at + 1) == "[" && marks_test(code, at + 2))
        .count()
}
