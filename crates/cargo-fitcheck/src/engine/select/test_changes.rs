//! Finds the mutants that a diff concerns because it changes tests.
//!
//! A changed test concerns the mutants that it reaches now, which its trace shows. But a change can also *weaken* a
//! test, so that the test no longer reaches code that it used to check. No trace shows what a test ran before the
//! change. So for a test that may be weakened, every function that its old text could lead to is selected, by name.

use std::collections::BTreeSet;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_source::api::Graph;
use fitcheck_source::mutate::{Catalog, MutantIndex};
use fitcheck_source::sources::{FileId, Role, SourceFile, Sources};
use fitcheck_source::syntax::doctests::{self, Doctest};
use fitcheck_source::syntax::{Code, Kind, Lines, Span};
use fitcheck_source::weave::Trigger;

use super::Diff;
use super::diff::Edited;
use super::test_code::{TestCode, declares_module, first_code, is_in_new_item, is_new_import, test_code};
use crate::measure::trace::{Part, Suite, Test};

/// What a diff does to tests, and to the files that tests may read.
#[derive(Debug, Default)]
pub struct TestChanges {
    /// The changed test functions, each by its file and its own name.
    changed_tests: BTreeSet<(FileId, String)>,
    /// The files in which test code outside any test, such as a helper, has changed.
    changed_helpers: BTreeSet<FileId>,
    /// The files in which a doctest has changed.
    changed_doctests: BTreeSet<Utf8PathBuf>,
    /// The changed files that are not Rust source, and that a test may read.
    changed_data: BTreeSet<Utf8PathBuf>,
    /// The names of all that weakened or removed test code may have called before the change.
    may_have_reached: BTreeSet<String>,
    /// The names of all that changed test code may call now. They stand in for the trace where a mutant has no switch.
    may_reach: BTreeSet<String>,
}

fn words(text: &str) -> impl Iterator<Item = String> {
    fitcheck_source::syntax::words(text).map(str::to_owned)
}

impl TestChanges {
    /// Returns `None` if the diff changes no test, and no file that a test could read.
    pub(super) fn of(diff: &Diff, sources: &Sources) -> Option<Self> {
        let mut changes = Self::default();
        for (path, edited) in &diff.files {
            match sources.find(path) {
                Some(id) => {
                    changes.note_doctests(&sources[id], edited);
                    changes.note_source(id, sources, edited);
                }
                // A file of tests may have been moved to where cargo does not look.
                None if edited.was_renamed && path.as_str().contains(".rs") => {
                    let text = fs::read_to_string(sources.root.join(path)).unwrap_or_default();
                    changes.may_have_reached.extend(words(&text));
                }
                // A whole file of tests may be gone.
                None if path.extension() == Some("rs") => {
                    for removed in edited.gaps.values().filter(|removed| removed.contains("test")) {
                        changes.may_have_reached.extend(words(removed));
                    }
                }
                None => changes.note_data(path, edited, sources),
            }
        }
        if changes.may_have_reached.is_empty() && changes.may_reach.is_empty() && changes.changed_data.is_empty() {
            return None;
        }
        // So far the sets hold the words of the test code. Follow those to all the items that they may lead to.
        let mut graph = Graph::default();
        for (_, file) in sources.iter() {
            graph.learn(&file.code);
        }
        for names in [&mut changes.may_have_reached, &mut changes.may_reach] {
            *names = graph.used_by(names.iter().map(String::as_str)).into_iter().map(str::to_owned).collect();
        }
        Some(changes)
    }

    /// Notes a change to a file that is not Rust source.
    ///
    /// The file counts if some string in the source holds its name, or the name of a folder around it.
    /// A snapshot, which ends in `.snap`, always counts.
    fn note_data(&mut self, path: &Utf8Path, edited: &Edited, sources: &Sources) {
        // Of a path outside the workspace, only the file's name and its own folder's are telling.
        let levels = if path.is_relative() { usize::MAX } else { 2 };
        let names: Vec<&str> = path.ancestors().take(levels).filter_map(Utf8Path::file_name).collect();
        if path.extension() == Some("snap") {
            self.changed_data.insert(path.to_owned());
        }
        for (id, file) in sources.iter() {
            let code = &file.code;
            let stretches = test_code(file);
            let names_file = |&at: &usize| {
                code.kind(at) == Some(Kind::Literal) && names.iter().any(|name| code.word(at).contains(name))
            };
            for literal in code.indexes(code.whole()).filter(names_file) {
                self.changed_data.insert(path.to_owned());
                // As in `#[doc = include_str!("README.md")]`.
                if code.word_before(literal, 5) == "doc" {
                    self.note_included_docs(&fs::read_to_string(sources.root.join(path)).unwrap_or_default(), edited);
                }
                // No trace shows a file that is compiled in or is gone, so the test that names it counts as weakened.
                if let Some(stretch) = stretches.iter().rfind(|stretch| stretch.span.contains(code.span(literal))) {
                    self.note_changed(id, file, stretch);
                    self.may_have_reached.extend(words(&code.text()[stretch.span]));
                }
            }
        }
    }

    /// Notes a change to a file that is included as documentation. `text` is the file as it is now.
    fn note_included_docs(&mut self, text: &str, edited: &Edited) {
        let old_text = edited.undo(text);
        let now = texts_of(&doctests::in_markdown(text), text);
        let before = texts_of(&doctests::in_markdown(&old_text), &old_text);
        for changed in now.symmetric_difference(&before).copied().chain(edited.gaps.values().map(String::as_str)) {
            self.may_have_reached.extend(words(changed));
        }
    }

    /// Notes the doctests of a Rust file that the diff adds, changes or removes.
    fn note_doctests(&mut self, file: &SourceFile, edited: &Edited) {
        let old_code = Code::new(edited.undo(file.code.text())).unwrap_or_default();
        let now = texts_of(&doctests::in_rust(&file.code), file.code.text());
        let before = texts_of(&doctests::in_rust(&old_code), old_code.text());
        for changed in now.symmetric_difference(&before) {
            self.changed_doctests.insert(file.path.clone());
            self.may_reach.extend(words(changed));
        }
        // Any change can weaken a doctest that was there before, even an added line.
        for old in before.difference(&now) {
            self.may_have_reached.extend(words(old));
        }
    }

    /// Notes the changes to the test code of a Rust file.
    fn note_source(&mut self, id: FileId, sources: &Sources, edited: &Edited) {
        let file = &sources[id];
        let text = file.code.text();
        let stretches = test_code(file);
        let lines = Lines::new(text);
        let file_lines: Vec<&str> = text.lines().collect();
        let mut noted = BTreeSet::new();
        for &line in edited.added.iter().chain(edited.gaps.keys()) {
            let added = file_lines.get(line - 1).copied().filter(|_| edited.added.contains(&line)).unwrap_or_default();
            let removed = edited.gaps.get(&line).map_or("", String::as_str);
            let holds_line = |span: Span| {
                // What was removed just before a test's first line is no part of that test.
                let first =
                    if span == file.code.whole() { 0 } else { lines.line(span.start) + usize::from(added.is_empty()) };
                (first..=lines.line(span.end)).contains(&line)
            };
            let stretch = stretches.iter().rfind(|stretch| holds_line(stretch.span));
            if stretch.is_some() || removed.contains("test]") {
                self.may_have_reached.extend(words(removed));
            }
            // If a `mod tests;` is removed, the tests' own file is not in the diff. They most likely tested this file.
            if removed.contains("cfg(test)") {
                self.may_have_reached.extend(words(text));
            }
            let Some(stretch) = stretch else { continue };

            // Removing a whole test from a module does not change the module's other tests.
            let removes_whole_test = stretch.test_name.is_none()
                && first_code(removed).is_some_and(|first| first.starts_with("#["))
                && removed.contains("fn ");
            let loses_code = first_code(removed).is_some() && !removes_whole_test;
            if !loses_code && (first_code(added).is_none() || is_new_import(added, &file_lines, edited)) {
                continue;
            }
            // Within one stretch, all the lines of one run lead to the same notes.
            if !noted.insert((*edited.added_run(line).start(), stretch.span, loses_code)) {
                continue;
            }
            self.note_changed(id, file, stretch);
            // Any change to an item that was there before can weaken it, even a new attribute or the start of a comment.
            if loses_code || !is_in_new_item(file, &lines, line, edited) {
                self.note_weakened(file, stretch, sources);
            }
        }
    }

    /// Notes that a stretch of test code has changed.
    fn note_changed(&mut self, id: FileId, file: &SourceFile, stretch: &TestCode) {
        match stretch.test_name {
            Some(name) => self.changed_tests.insert((id, name.to_owned())),
            None => self.changed_helpers.insert(id),
        };
        self.may_reach.extend(words(&file.code.text()[stretch.span]));
    }

    /// Notes that a stretch of test code may have reached more before the change.
    fn note_weakened(&mut self, file: &SourceFile, stretch: &TestCode, sources: &Sources) {
        let text = &file.code.text()[stretch.span];
        self.may_have_reached.extend(words(text));
        // A module of helpers serves tests in other files, and a `mod` declaration can switch such tests off.
        let is_helper_module = file.root.is_none() && file.role == Role::Support;
        if stretch.test_name.is_none() && (is_helper_module || declares_module(text)) {
            let is_top_folder = |folder: &&Utf8Path| folder.ends_with("tests") || folder.ends_with("src");
            let folder = file.path.ancestors().find(is_top_folder).unwrap_or("".into());
            for (_, other) in sources.iter() {
                if other.role == Role::Support && other.path.starts_with(folder) {
                    self.may_have_reached.extend(words(other.code.text()));
                }
            }
        }
    }

    /// Whether the diff may change what a test does. `tree` is the folder in which the tests ran.
    fn concerns(&self, test: &Test, suite: &Suite, sources: &Sources, tree: &Utf8Path) -> bool {
        if self.changed_data.iter().any(|path| test.trace.effects.read.contains(tree.join(path).as_std_path())) {
            return true;
        }
        let program = &suite.programs[test.program];
        if program.is_doctest() {
            return self.changed_doctests.contains(&program.file);
        }
        // A test without a name stands for several tests, any of which may be the changed one.
        let test_name = if let Part::Named(name) = &test.part { Some(name) } else { None };
        let may_be_in = |id: FileId| {
            let file = &sources[id];
            let is_root = file.root.is_some()
                || suite.programs.iter().any(|other| !other.is_doctest() && other.file == file.path);
            // A file that is no crate's root may be a module of any crate whose root is in a folder above it.
            let folder = program.file.parent().unwrap_or(&program.file);
            let is_in_crate = program.file == file.path || !is_root && file.path.starts_with(folder);
            let is_in_module =
                |name: &String| file.home.as_ref().is_none_or(|(_, module)| name.starts_with(&module.join("::")));
            is_in_crate && test_name.is_none_or(is_in_module)
        };
        let may_be_named = |own: &str| test_name.is_none_or(|name| name.split("::").any(|part| part == own));
        self.changed_helpers.iter().any(|&id| may_be_in(id))
            || self.changed_tests.iter().any(|(id, name)| may_be_in(*id) && may_be_named(name))
    }

    /// Returns a function that tells whether the changes to tests concern a mutant, given its trigger if it has one.
    ///
    /// No trace shows whether a mutant without a trigger is reached, so such a mutant is selected by name.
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
            is_among(scope, &self.may_have_reached)
                || match trigger {
                    Some(trigger) => tests.iter().any(|test| test.trace.reached.contains(trigger.reach.0)),
                    None => is_among(scope, &self.may_reach),
                }
        }
    }
}

/// Each doctest as it is written in `text`, with its fences.
fn texts_of<'a>(doctests: &[Doctest], text: &'a str) -> BTreeSet<&'a str> {
    doctests.iter().map(|doctest| &text[doctest.span]).collect()
}

/// Whether code that uses these names may run a scope such as `parse` or `<Version as Display>::fmt`.
///
/// A trait's method is often called without being named, so the name of its type is enough.
fn is_among(scope: &str, names: &BTreeSet<String>) -> bool {
    let mut parts = scope.rsplit("::");
    let own = parts.next().unwrap_or_default();
    let implementor = parts.next().and_then(|outer| outer.strip_prefix('<')?.split(' ').next());
    names.contains(own.trim_end_matches('!')) || implementor.is_some_and(|name| names.contains(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The functions that a doctest of `documented` may have called before, and may call now, if its line `line`
    /// was changed from `old`.
    fn selected(documented: &str, line: usize, old: &str) -> Option<[Vec<String>; 2]> {
        let sources = Sources::of_text(&format!("{documented}\nfn a() {{}} fn b() {{}}"));
        let gaps = [(line, format!("{old}\n"))].into();
        let edited = Edited { lines: [line].into(), added: [line].into(), gaps, was_renamed: false };
        let diff = Diff { files: [("src/lib.rs".into(), edited)].into(), has_opaque_submodule: false };
        let changes = TestChanges::of(&diff, &sources)?;
        Some([changes.may_have_reached, changes.may_reach].map(Vec::from_iter))
    }

    #[test]
    fn a_changed_doctest_of_any_form_selects_what_it_called() {
        for (documented, line, old) in [
            ("/// ```\n/// b();\n/// ```", 2, "/// a();"),
            ("/// ~~~\n/// b();\n/// ~~~", 2, "/// a();"),
            ("/// Text\n///\n///     b();", 3, "///     a();"),
            ("/**\n```\nb();\n```\n*/", 3, "a();"),
        ] {
            assert_eq!(selected(documented, line, old).unwrap(), [&["a"][..], &["a", "b"]], "{documented}");
        }
    }

    #[test]
    fn a_doctest_that_is_switched_off_selects_what_it_called_and_prose_selects_nothing() {
        assert_eq!(selected("/// ```text\n/// a();\n/// ```", 1, "/// ```").unwrap()[0], ["a"]);
        assert_eq!(selected("/// New\n/// ```\n/// a();\n/// ```", 1, "/// Old"), None);
    }
}
