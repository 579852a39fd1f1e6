//! Looks for the place in a diff that has weakened a test.

use fitcheck_judge::{Judgement, Store, TestRecord};
use fitcheck_source::outline::Body;
use fitcheck_source::sources::FileId;
use fitcheck_source::syntax::Lines;

use super::Discovery;
use super::cache::{Cache, Input};
use super::select::Diff;

pub struct CauseFinder<'a> {
    pub discovery: &'a Discovery,
    pub diff: &'a Diff,
    pub store: &'a Store,
    pub cache: &'a Cache,
}

impl CauseFinder<'_> {
    /// A clause that names the likeliest cause. `detector` is the name of the test that used to detect the mutant.
    pub fn cause(&self, judgement: &Judgement, detector: &str) -> String {
        // A doctest's line may have moved.
        let without_line = |name: &'_ str| name.split(" (line ").next().unwrap_or_default().to_owned();
        let namesakes: Vec<&TestRecord> =
            self.store.tests().iter().filter(|test| without_line(&test.name) == without_line(detector)).collect();
        if namesakes.is_empty() && !detector.is_empty() {
            return "that test is gone, or no longer runs".to_owned();
        }
        let basis = judgement.whole_basis();
        let used = namesakes.iter().flat_map(|test| &test.inputs).chain(&basis.inputs);
        let mut causes: Vec<(bool, String)> =
            used.filter_map(|&id| self.change_to(self.cache.table.input(id))).collect();
        // A change to the test itself is likelier to be the cause than a change to the code that it calls.
        causes.sort_by_key(|&(is_test, _)| !is_test);
        let in_doctest = || {
            namesakes.iter().find(|test| {
                test.name != without_line(&test.name) && self.diff.files.keys().any(|path| *path == test.key.file)
            })
        };
        let cause = causes.into_iter().next().map(|(_, cause)| cause);
        let cause = cause.or_else(|| in_doctest().map(|test| format!("{} has changed", test.key.file)));
        let cause = cause.or_else(|| self.diff.files.keys().find_map(|path| self.change_outside_bodies(path)));
        cause.unwrap_or_else(|| {
            "no change in the diff explains that, so the earlier result may be from other code".to_owned()
        })
    }

    /// Says how the diff changes an input, if it does, and whether that input is a test.
    fn change_to(&self, input: &Input) -> Option<(bool, String)> {
        match input {
            Input::Function { file, name, key } => {
                let id = self.discovery.sources.find(file)?;
                let body = self.bodies_in(id).find(|body| body.key == *key)?;
                let lines = Lines::new(self.discovery.sources[id].code.text());
                let (first, last) = (lines.line(body.span.start), lines.line(body.span.end));
                let edited = self.diff.files.get(file)?;
                // What was removed just before the function's first line was no part of the function.
                let removals = edited.gaps.keys().filter(|&&line| line > first);
                let line = edited.added.iter().chain(removals).filter(|line| (first..=last).contains(line)).min()?;
                Some((body.is_test, format!("`{name}` has changed at {file}:{line}")))
            }
            Input::File(path, _) => self.diff.files.contains_key(path).then(|| (true, format!("{path} has changed"))),
            _ => None,
        }
    }

    fn change_outside_bodies(&self, path: &camino::Utf8Path) -> Option<String> {
        let Some(id) = self.discovery.sources.find(path) else {
            let is_built_in = self
                .cache
                .table
                .shared
                .iter()
                .any(|&id| *self.cache.table.input(id) == Input::OfBuild(path.to_string()));
            return (is_built_in || path.ends_with("Cargo.lock")).then(|| format!("{path} has changed"));
        };
        let lines = Lines::new(self.discovery.sources[id].code.text());
        let is_in_body = |line: &usize| {
            self.bodies_in(id).any(|body| (lines.line(body.span.start)..=lines.line(body.span.end)).contains(line))
        };
        let line = self.diff.files[path].lines.iter().find(|line| !is_in_body(line))?;
        Some(format!("{path}:{line} has changed"))
    }

    fn bodies_in(&self, file: FileId) -> impl Iterator<Item = &Body> {
        self.discovery.catalog.outline.bodies.iter().filter(move |body| body.file == file)
    }
}
