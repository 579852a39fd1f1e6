//! The mutants that a diff concerns: those on its lines, and those that the tests it changes reach, or reached.

use std::collections::{BTreeSet, HashMap};

use camino::{Utf8Path, Utf8PathBuf};

use super::Diff;
use super::diff::Edited;
use crate::api::Graph;
use crate::mutate::{Catalog, MutantIndex};
use crate::syntax::{Attributes, Kind, Lines, Span};
use crate::trace::{Part, Suite, Test};
use crate::weave::Trigger;
use crate::workspace::{FileId, Role, SourceFile, Sources};

pub struct Changes {
    pub edited: BTreeSet<MutantIndex>,
    /// `None` if the diff changes no test, and no file that a test could read.
    pub tests: Option<TestChanges>,
}

#[derive(Debug, Default)]
pub struct TestChanges {
    /// Test functions, by their file and their own name.
    named: BTreeSet<(FileId, String)>,
    /// Files in which test code outside any test has changed.
    shared: BTreeSet<FileId>,
    documented: BTreeSet<Utf8PathBuf>,
    /// Not Rust source.
    data: BTreeSet<Utf8PathBuf>,
    /// What changed test code may call, by name. No trace shows what it ran before the change.
    may_have_reached: BTreeSet<String>,
    may_reach: BTreeSet<String>,
}

/// The stretches of test code in a file, each with its name if it is one test.
fn test_code(file: &SourceFile) -> Vec<(Span, Option<&str>)> {
    let code = &file.code;
    let mut stretches: Vec<_> = (file.role == Role::Support).then(|| (code.whole(), None)).into_iter().collect();
    let mut at = 0;
    while code.kind(at).is_some() {
        let attributes = Attributes::outer(code, at);
        if attributes.test_only {
            let end = code.next_of(attributes.end, &["{", ";"]);
            let name = (attributes.end..end).find(|&at| code.word(at) == "fn").filter(|_| attributes.is_test);
            stretches.push((code.span(at).to(code.span(code.skip(end) - 1)), name.map(|at| code.word(at + 1))));
        }
        at = attributes.end.max(at + 1);
    }
    stretches
}

fn words(text: &str) -> impl Iterator<Item = String> {
    crate::syntax::words(text).map(str::to_owned)
}

impl Changes {
    pub fn of(diff: &Diff, sources: &Sources, catalog: &Catalog) -> Self {
        let files: HashMap<FileId, (&Edited, Lines)> = diff
            .0
            .iter()
            .filter_map(|(path, edited)| {
                sources.find(path).map(|id| (id, (edited, Lines::new(sources[id].code.text()))))
            })
            .collect();
        let is_edited = |file: FileId, span: Span| {
            files.get(&file).is_some_and(|(edited, lines)| {
                edited.lines.range(lines.line(span.start)..=lines.line(span.end)).next().is_some()
            })
        };
        let edited = catalog
            .each_mutant()
            .filter(|(_, mutant)| is_edited(mutant.file, mutant.span()))
            .map(|(index, _)| index)
            .collect();

        let mut tests = TestChanges::default();
        for (path, edited) in &diff.0 {
            match sources.find(path) {
                Some(id) => tests.note_source(id, &sources[id], edited),
                // A whole file of tests may be gone.
                None if path.extension() == Some("rs") => {
                    tests
                        .may_have_reached
                        .extend(edited.gaps.values().filter(|it| it.contains("test")).flat_map(|it| words(it)));
                }
                None => tests.note_data(path, sources),
            }
        }
        let is_idle = tests.may_have_reached.is_empty() && tests.may_reach.is_empty() && tests.data.is_empty();
        let mut graph = Graph::default();
        sources.iter().filter(|_| !is_idle).for_each(|(_, file)| graph.learn(&file.code));
        [&mut tests.may_have_reached, &mut tests.may_reach]
            .into_iter()
            .for_each(|names| *names = graph.used_by(std::mem::take(names)).into_iter().collect());
        Self { edited, tests: (!is_idle).then_some(tests) }
    }
}

fn is_doc(line: &str) -> bool {
    line.trim_start().starts_with("///") || line.trim_start().starts_with("//!")
}

/// Its first line that can change what a test does.
fn first_code(text: &str) -> Option<&str> {
    text.lines().map(str::trim).find(|line| !(line.is_empty() || line.starts_with("//") || line.starts_with("use ")))
}

impl TestChanges {
    /// A file counts if it or its folder is named somewhere in the source.
    fn note_data(&mut self, path: &Utf8Path, sources: &Sources) {
        let names = [path.file_name(), path.parent().and_then(Utf8Path::file_name)];
        self.data.extend((path.extension() == Some("snap")).then(|| path.to_owned()));
        for (id, file) in sources.iter() {
            let (text, stretches) = (file.code.text(), test_code(file));
            let literals = file.code.tokens().iter().filter(|token| token.kind == Kind::Literal);
            for token in literals.filter(|token| names.iter().flatten().any(|name| text[token.span].contains(name))) {
                self.data.insert(path.to_owned());
                // No trace shows a file that is compiled in, or is gone.
                if let Some(&(span, name)) = stretches.iter().rfind(|(span, _)| span.contains(token.span)) {
                    self.note_test_code(id, &text[span], name, true);
                }
            }
        }
    }

    /// `name` is that of the test, if the text is one. One that `is_weakened` may have reached more before.
    fn note_test_code(&mut self, id: FileId, text: &str, name: Option<&str>, is_weakened: bool) {
        match name {
            Some(name) => self.named.insert((id, name.to_owned())),
            None => self.shared.insert(id),
        };
        self.may_reach.extend(words(text));
        self.may_have_reached.extend(words(text).filter(|_| is_weakened));
    }

    fn note_source(&mut self, id: FileId, file: &SourceFile, edited: &Edited) {
        let (text, stretches, lines) = (file.code.text(), test_code(file), Lines::new(file.code.text()));
        let all: Vec<&str> = text.lines().collect();
        for &line in edited.added.iter().chain(edited.gaps.keys()) {
            let added = all.get(line - 1).copied().filter(|_| edited.added.contains(&line)).unwrap_or_default();
            let removed = edited.gaps.get(&line).map_or("", String::as_str);
            if is_doc(added) || removed.lines().any(is_doc) {
                let (before, after) = all.split_at(all.len().min(line - 1));
                let comment = [
                    before.iter().rev().take_while(|it| is_doc(it)).collect::<Vec<_>>(),
                    after.iter().take_while(|it| is_doc(it)).collect(),
                ];
                let comment: String = comment
                    .concat()
                    .into_iter()
                    .copied()
                    .chain(removed.lines().filter(|it| is_doc(it)))
                    .collect::<Vec<_>>()
                    .join("\n");
                if comment.contains("```") {
                    self.documented.insert(file.path.clone());
                    self.may_reach.extend(words(&comment));
                    self.may_have_reached.extend(words(&comment).filter(|_| !removed.is_empty()));
                }
            }
            // What was removed just before a test is no part of it.
            let holds = |span: Span| {
                let first =
                    if span == file.code.whole() { 0 } else { lines.line(span.start) + usize::from(added.is_empty()) };
                (first..=lines.line(span.end)).contains(&line)
            };
            let stretch = stretches.iter().rfind(|(span, _)| holds(*span));
            if stretch.is_some() || removed.contains("test]") {
                self.may_have_reached.extend(words(removed));
            }
            // A module of tests that is turned off is not in the diff. It most likely tested its parent.
            if removed.contains("cfg(test)") {
                self.may_have_reached.extend(words(text));
            }
            let Some(&(span, name)) = stretch else { continue };
            let is_whole_test =
                name.is_none() && first_code(removed).is_some_and(|it| it.starts_with("#[")) && removed.contains("fn ");
            let is_cut = first_code(removed).is_some() && !is_whole_test;
            if is_cut || first_code(added).is_some() {
                let is_weakened = is_cut || ["#[ignore", "#[cfg", "return"].iter().any(|it| added.contains(it));
                self.note_test_code(id, &text[span], name, is_weakened);
            }
        }
    }

    fn concerns(&self, test: &Test, suite: &Suite, sources: &Sources, tree: &Utf8Path) -> bool {
        let program = &suite.programs[test.program];
        // A file's tests are in the crate that it is a module of, or else in one beside it.
        let may_hold = |id: FileId| {
            let file = &sources[id];
            let folder = program.file.parent().unwrap_or(&program.file);
            let is_in_module =
                |name: &str| file.home.as_ref().is_none_or(|(_, module)| name.starts_with(&module.join("::")));
            let is_root =
                file.root.is_some() || suite.programs.iter().any(|it| !it.is_doctest() && it.file == file.path);
            let is_in_crate = program.file == file.path || !is_root && file.path.starts_with(folder);
            is_in_crate && !matches!(&test.part, Part::Named(name) if !is_in_module(name))
        };
        let is_named =
            |own: &str| !matches!(&test.part, Part::Named(name) if !name.split("::").any(|part| part == own));
        let reads_data = self.data.iter().any(|path| test.trace.effects.read.contains(tree.join(path).as_std_path()));
        reads_data
            || match program.is_doctest() {
                true => self.documented.contains(&program.file),
                false => {
                    self.shared.iter().any(|&id| may_hold(id))
                        || self.named.iter().any(|(id, name)| may_hold(*id) && is_named(name))
                }
            }
    }

    /// Tells whether a mutant is concerned. One without a trigger cannot be traced.
    pub fn selector<'a>(
        &'a self,
        suite: &'a Suite,
        sources: &Sources,
        catalog: &'a Catalog,
        tree: &Utf8Path,
    ) -> impl Fn(MutantIndex, Option<&Trigger>) -> bool + use<'a> {
        let tests: Vec<&Test> = suite.tests.iter().filter(|test| self.concerns(test, suite, sources, tree)).collect();
        move |mutant, trigger| {
            let scope = &catalog[catalog[mutant].scope].name;
            let is_among = |names: &BTreeSet<String>| {
                let mut parts = scope.rsplit("::");
                let (own, outer) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
                // A trait's methods are called without being named, by whatever has the type.
                names.contains(own.trim_end_matches('!'))
                    || outer.strip_prefix('<').and_then(|it| it.split(' ').next()).is_some_and(|it| names.contains(it))
            };
            is_among(&self.may_have_reached)
                || trigger.map_or(is_among(&self.may_reach), |trigger| {
                    tests.iter().any(|test| test.trace.reached.contains(trigger.reach.0))
                })
        }
    }
}
