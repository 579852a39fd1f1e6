//! The mutants that a diff concerns: those on its lines, and those that the tests it changes reach, or reached.

use std::collections::{BTreeSet, HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};

use super::Diff;
use super::diff::Edited;
use crate::api::Graph;
use crate::mutate::{Catalog, MutantIndex};
use crate::syntax::{Attributes, Code, Kind, Lines, Span};
use crate::trace::{Part, Suite, Test};
use crate::weave::Trigger;
use crate::workspace::{FileId, Role, SourceFile, Sources};

pub struct Changes {
    pub edited: BTreeSet<MutantIndex>,
    /// `None` if the diff changes no test, and no file that a test could read.
    pub tests: Option<TestChanges>,
}

#[derive(Default)]
pub struct TestChanges {
    /// Test functions, by their file and their own name.
    named: BTreeSet<(FileId, String)>,
    /// Files in which test code outside any test has changed.
    shared: BTreeSet<FileId>,
    documented: BTreeSet<Utf8PathBuf>,
    /// Not Rust source.
    data: BTreeSet<Utf8PathBuf>,
    /// What changed test code may call, by name. No trace shows what it ran before the change.
    may_have_reached: HashSet<String>,
    may_reach: HashSet<String>,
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
            let name = (attributes.end..end).find(|&at| code.word(at) == "fn").filter(|_| {
                attributes.cfgs.is_empty()
                    || code.mentions(code.span(at).to(code.span(attributes.end)), "test") && attributes.end - at > 8
            });
            stretches.push((code.span(at).to(code.span(code.skip(end) - 1)), name.map(|at| code.word(at + 1))));
        }
        at = attributes.end.max(at + 1);
    }
    stretches
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned)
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

        let (mut tests, mut before, mut now) = (TestChanges::default(), Vec::new(), Vec::new());
        for (path, edited) in &diff.0 {
            match sources.find(path) {
                Some(id) => tests.note(id, &sources[id], edited, &mut before, &mut now),
                // A whole file of tests may be gone.
                None if path.extension() == Some("rs") => {
                    before.extend(words(&edited.removed).filter(|_| edited.removed.contains("test")))
                }
                None => drop(tests.data.insert(path.clone())),
            }
        }
        let mut graph = Graph::default();
        sources.iter().filter(|_| !before.is_empty() || !now.is_empty()).for_each(|(_, file)| graph.learn(&file.code));
        (tests.may_have_reached, tests.may_reach) = (graph.used_by(before), graph.used_by(now));
        let is_idle = tests.may_have_reached.is_empty()
            && tests.may_reach.is_empty()
            && !tests.data.iter().any(|path| may_be_fixture(sources, path));
        Self { edited, tests: (!is_idle).then_some(tests) }
    }
}

/// It or its folder is named somewhere in the source.
fn may_be_fixture(sources: &Sources, path: &Utf8Path) -> bool {
    let names = [path.file_name(), path.parent().and_then(Utf8Path::file_name)];
    let is_named = |code: &Code| {
        let mut literals = code.tokens().iter().filter(|token| token.kind == Kind::Literal);
        literals.any(|token| names.iter().flatten().any(|name| code.text()[token.span].contains(name)))
    };
    path.extension() == Some("snap") || sources.iter().any(|(_, file)| is_named(&file.code))
}

impl TestChanges {
    fn note(
        &mut self,
        id: FileId,
        file: &SourceFile,
        edited: &Edited,
        before: &mut Vec<String>,
        now: &mut Vec<String>,
    ) {
        let (code, stretches, lines) = (&file.code, test_code(file), Lines::new(file.code.text()));
        let holds = |span: Span, line: usize| (lines.line(span.start)..=lines.line(span.end)).contains(&line);
        let mut removes_tests = edited.removed.contains("#[test")
            || edited.removed.contains("```")
            || edited.removed.contains("assert") && edited.removed.contains("///");
        for &line in edited.added.union(&edited.gaps) {
            let text = code.text().lines().nth(line - 1).unwrap_or_default().trim();
            let is_gap = edited.gaps.contains(&line);
            if text.starts_with("///") || text.starts_with("//!") {
                self.documented.insert(file.path.clone());
                now.extend(words(text));
                removes_tests |= is_gap;
            }
            let is_blank = text.is_empty() || text.starts_with("//");
            let Some(&(span, name)) =
                stretches.iter().rfind(|(span, _)| holds(*span, line)).filter(|_| is_gap || !is_blank)
            else {
                continue;
            };
            removes_tests |= is_gap;
            // Text that was removed just before a test is no change to it.
            let is_inside = edited.added.contains(&line) || name.is_some() && lines.line(span.start) < line;
            match name.filter(|_| is_inside) {
                Some(name) => {
                    self.named.insert((id, name.to_owned()));
                    let is_weakened = is_gap || text.starts_with('#') || text.starts_with("return");
                    before.extend(is_weakened.then(|| name.to_owned()));
                    now.push(name.to_owned());
                }
                None if is_inside && !text.starts_with("use ") => {
                    self.shared.insert(id);
                    now.extend(words(&code.text()[span]));
                }
                None => {}
            }
        }
        before.extend(words(&edited.removed).filter(|_| removes_tests));
    }

    fn concerns(&self, test: &Test, suite: &Suite, sources: &Sources, tree: &Utf8Path) -> bool {
        let program = &suite.programs[test.program];
        // A file's tests are in the crate that it is a module of, or else in one beside it.
        let may_hold = |id: FileId| {
            let file = &sources[id];
            let folder = program.file.parent().unwrap_or(&program.file);
            let is_in_module =
                |name: &str| file.home.as_ref().is_none_or(|(_, module)| name.starts_with(&module.join("::")));
            let is_in_crate = program.file == file.path || file.root.is_none() && file.path.starts_with(folder);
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
            let is_among = |names: &HashSet<String>| {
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
