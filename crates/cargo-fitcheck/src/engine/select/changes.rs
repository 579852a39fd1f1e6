//! The mutants that a diff concerns: those on its lines, and those that the tests it changes reach, or reached.

use std::collections::{BTreeSet, HashMap};

use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_source::api::Graph;
use fitcheck_source::mutate::{Catalog, MutantIndex};
use fitcheck_source::sources::{FileId, Role, SourceFile, Sources};
use fitcheck_source::syntax::{Attributes, Kind, Lines, Span};
use fitcheck_source::weave::Trigger;

use super::Diff;
use super::diff::Edited;
use super::settings::concerned_packages;
use crate::measure::trace::{Part, Suite, Test};
use crate::project::Workspace;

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
    fitcheck_source::syntax::words(text).map(str::to_owned)
}

impl Changes {
    pub fn of(diff: &Diff, workspace: &Workspace, sources: &Sources, catalog: &Catalog) -> Self {
        let files: HashMap<FileId, (&Edited, Lines)> = diff
            .files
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
        let packages = concerned_packages(diff, workspace);
        let is_in_concerned_package = |file: FileId| {
            sources[file].home.as_ref().is_some_and(|(home, _)| packages.contains(&*sources.crates[*home].package))
        };
        let edited = catalog
            .each_mutant()
            .filter(|(_, mutant)| is_edited(mutant.file, mutant.span()) || is_in_concerned_package(mutant.file))
            .map(|(index, _)| index)
            .collect();

        let mut tests = TestChanges::default();
        for (path, edited) in &diff.files {
            match sources.find(path) {
                Some(id) => tests.note_source(id, sources, edited),
                // A file of tests may have been moved to where cargo does not look.
                None if edited.was_renamed && path.as_str().contains(".rs") => {
                    let text = std::fs::read_to_string(sources.root.join(path)).unwrap_or_default();
                    tests.may_have_reached.extend(words(&text));
                }
                // A whole file of tests may be gone.
                None if path.extension() == Some("rs") => {
                    tests
                        .may_have_reached
                        .extend(edited.gaps.values().filter(|it| it.contains("test")).flat_map(|it| words(it)));
                }
                None => tests.note_data(path, edited, sources),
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
    text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with("//"))
}

/// Whether an added line imports only names that the file's older lines do not use.
fn is_new_import(added: &str, all: &[&str], edited: &Edited) -> bool {
    let Some(import) = added.trim().strip_prefix("use ").filter(|import| import.ends_with(';')) else { return false };
    let names: Vec<&str> = import.split(',').filter_map(|part| fitcheck_source::syntax::words(part).last()).collect();
    let older = all.iter().zip(1..).filter(|(_, number)| !edited.added.contains(number));
    import.ends_with("*;")
        || !older.flat_map(|(line, _)| fitcheck_source::syntax::words(line)).any(|word| names.contains(&word))
}

/// Whether an added line is part of a function that is new as a whole, or of a new module, or of a new file.
fn is_in_new_item(file: &SourceFile, lines: &Lines, line: usize, edited: &Edited) -> bool {
    let code = &file.code;
    // The run of added lines around it.
    let first = (1..=line).rev().take_while(|it| edited.added.contains(it)).last().unwrap_or(line);
    let last = (line..).take_while(|it| edited.added.contains(it)).last().unwrap_or(line);
    let tokens: Vec<usize> =
        (0..code.tokens().len()).filter(|&at| (first..=last).contains(&lines.line(code.span(at).start))).collect();
    let (Some(&start), Some(&end)) = (tokens.first(), tokens.last()) else { return false };
    let mut at = start;
    while at <= end {
        let keyword = (Attributes::outer(code, at).end..=end)
            .find(|&at| !matches!(code.word(at), "pub" | "async" | "(" | "crate" | ")"));
        match keyword.map(|at| (at, code.word(at))) {
            Some((keyword, "fn" | "mod" | "struct" | "enum" | "impl")) => {
                at = code.skip(code.next_of(keyword, &["{", ";"]))
            }
            Some((keyword, "use" | "const" | "static" | "type")) => at = code.statement_end(keyword) + 1,
            _ => return edited.added.len() >= file.code.text().lines().count(),
        }
    }
    let has_comment_mark =
        file.code.text().lines().take(last).skip(first - 1).any(|it| it.contains("/*") || it.contains("*/"));
    at == end + 1 && !has_comment_mark
}

/// Whether it declares a module whose code is in another file.
fn declares_module(text: &str) -> bool {
    text.lines().any(|line| line.contains("mod ") && line.trim_end().ends_with(';'))
}

/// The words in those fenced examples of a Markdown text that hold an edited line.
fn words_in_examples<'a>(text: &'a str, edited: &'a Edited) -> impl Iterator<Item = String> + 'a {
    let lines: Vec<&str> = text.lines().collect();
    let fences: Vec<usize> = (0..lines.len()).filter(|&at| lines[at].trim_start().starts_with("```")).collect();
    let changed = fences.chunks_exact(2).filter(|pair| edited.lines.range(pair[0] + 1..=pair[1] + 1).next().is_some());
    changed.flat_map(|pair| lines[pair[0]..pair[1]].iter().flat_map(|line| words(line))).collect::<Vec<_>>().into_iter()
}

impl TestChanges {
    /// A file counts if it or a folder around it is named somewhere in the source.
    fn note_data(&mut self, path: &Utf8Path, edited: &Edited, sources: &Sources) {
        let folders = if path.is_relative() { usize::MAX } else { 2 };
        let names: Vec<Option<&str>> = path.ancestors().take(folders).map(Utf8Path::file_name).collect();
        self.data.extend((path.extension() == Some("snap")).then(|| path.to_owned()));
        for (id, file) in sources.iter() {
            let (text, stretches) = (file.code.text(), test_code(file));
            let literals = file.code.tokens().iter().filter(|token| token.kind == Kind::Literal);
            for token in literals.filter(|token| names.iter().flatten().any(|name| text[token.span].contains(name))) {
                self.data.insert(path.to_owned());
                // A file that is included as documentation may hold doctests.
                if file.code.word_before(file.code.index_at(token.span.start), 5) == "doc" {
                    let now = std::fs::read_to_string(sources.root.join(path)).unwrap_or_default();
                    let before = edited.gaps.values().flat_map(|removed| words(removed));
                    self.may_have_reached.extend(words_in_examples(&now, edited).chain(before));
                }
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

    fn note_source(&mut self, id: FileId, sources: &Sources, edited: &Edited) {
        let file = &sources[id];
        let (text, stretches, lines) = (file.code.text(), test_code(file), Lines::new(file.code.text()));
        let all: Vec<&str> = text.lines().collect();
        let mut noted = BTreeSet::new();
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
                    // Even an added line can weaken an example that was there before.
                    let is_old_fence =
                        |(line, number): (&&str, usize)| line.contains("```") && !edited.added.contains(&number);
                    let first = line - before.iter().rev().take_while(|it| is_doc(it)).count();
                    let has_old_example =
                        all.iter().zip(1..).skip(first - 1).take_while(|(it, _)| is_doc(it)).any(is_old_fence);
                    self.may_have_reached.extend(words(&comment).filter(|_| !removed.is_empty() || has_old_example));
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
            if !is_cut && (first_code(added).is_none() || is_new_import(added, &all, edited)) {
                continue;
            }
            // The lines of one run in one stretch all show the same.
            let run_start = (1..=line).rev().take_while(|it| edited.added.contains(it)).last();
            if !noted.insert((run_start.unwrap_or(line), span, is_cut)) {
                continue;
            }
            // Any change to an item that was there before can weaken it. So can an attribute, or the start of a comment.
            let is_weakened = is_cut || !is_in_new_item(file, &lines, line, edited);
            self.note_test_code(id, &text[span], name, is_weakened);
            // What such code serves, or switches off, stands in other files.
            let acts_elsewhere =
                name.is_none() && (file.root.is_none() && file.role == Role::Support || declares_module(&text[span]));
            if is_weakened && acts_elsewhere {
                let folder =
                    file.path.ancestors().find(|it| it.ends_with("tests") || it.ends_with("src")).unwrap_or("".into());
                let others =
                    sources.iter().filter(|(_, other)| other.role == Role::Support && other.path.starts_with(folder));
                self.may_have_reached.extend(others.flat_map(|(_, other)| words(other.code.text())));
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
