//! Compiles one test program with generated tests in place of the user's, and traces each error to a part of those tests.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use camino::Utf8PathBuf;
use fitcheck_sandbox::files::remove_all;
use fitcheck_source::sources::FileId;
use fitcheck_source::syntax::Span;
use fitcheck_source::test_code::{Label, labels_in};
use fitcheck_source::weave::{CompileError, InjectedItem, Woven};

use super::Strengthener;
use crate::build::{CALLER_CRATE, Host, Program};

/// A program is compiled up to this many times, because the errors of one round can hide further errors.
pub const MOST_ROUNDS: usize = 5;

pub struct TestCompiler<'a> {
    strengthener: &'a Strengthener<'a>,
    host: Host<'a>,
    original: &'a Program,
    root: FileId,
    /// The programs that have been built. Each has its own name, since a fork server may still run an earlier one.
    built: Vec<Utf8PathBuf>,
    pub last_build_time: Duration,
}

/// What an error is about.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Fault {
    /// The number in the test's [`Label::Test`].
    pub test: usize,
    /// The part of the test, if the error points at one.
    pub part: Option<Label>,
}

impl<'a> TestCompiler<'a> {
    pub fn new(strengthener: &'a Strengthener<'a>, program: usize) -> Option<Self> {
        let original = &strengthener.suite.programs[program];
        let (host, root) = (strengthener.build.host(&original.file, true)?, strengthener.sources.find(&original.file)?);
        Some(Self { strengthener, host, original, root, built: Vec::new(), last_build_time: Duration::ZERO })
    }

    /// The inner error is empty if no generated test is to blame.
    pub fn compile(&mut self, tests: Vec<InjectedItem>) -> Result<Result<Program, BTreeSet<Fault>>> {
        let Strengthener { sources, plan, .. } = self.strengthener;
        let started = Instant::now();
        let end_of_root = Span::empty(sources[self.root].code.text().len());
        let observer =
            InjectedItem { file: self.root, span: end_of_root, text: format!("extern crate {CALLER_CRATE};") };
        let woven = plan.with_test_items([tests, self.hiding_of_users_tests(), vec![observer]].concat()).weave();
        // Tests look for the package's binaries beside their own folder.
        let name = format!("strengthened-{}{}", self.built.len(), std::env::consts::EXE_SUFFIX);
        let path = Utf8PathBuf::from(self.original.executable()).with_file_name(name);
        let outcome = self.host.build_tests(sources, &woven, &path)?;
        self.last_build_time = started.elapsed();
        log::debug!("Copies of the tests of {} took {:.1?} to compile", self.original.file, self.last_build_time);
        if let Err(errors) = outcome {
            return Ok(Err(faults(&woven, &errors)));
        }
        let program = self.original.with_executable(path.as_str());
        self.built.push(path);
        Ok(Ok(program))
    }

    /// What the project's lints have to say about the generated tests.
    pub fn complaints(&self, tests: Vec<InjectedItem>) -> Result<BTreeSet<Fault>> {
        let Strengthener { sources, plan, .. } = self.strengthener;
        let woven = plan.plain_with(&self.original.file, [tests, self.hiding_of_users_tests()].concat()).weave();
        Ok(faults(&woven, &self.host.complaints(sources, &woven)?))
    }

    /// Items that turn the user's tests off, which saves most of the compiler's time. Their helpers stay.
    fn hiding_of_users_tests(&self) -> Vec<InjectedItem> {
        let bodies = self.strengthener.catalog.outline.bodies.iter().filter(|body| body.is_test);
        let hide = |file, span| InjectedItem { file, span, text: "#[cfg(any())] ".to_owned() };
        bodies.map(|body| hide(body.file, Span::empty(body.span.start))).collect()
    }
}

impl Drop for TestCompiler<'_> {
    fn drop(&mut self) {
        for path in &self.built {
            let _ = remove_all(path.as_ref());
        }
    }
}

fn faults(woven: &Woven, errors: &[CompileError]) -> BTreeSet<Fault> {
    let files: BTreeSet<FileId> = errors.iter().flat_map(|error| &error.spans).map(|place| place.file).collect();
    let labels_of = |file: FileId| {
        let labels = woven.files.get(&file).map(|woven| labels_in(&woven.text)).unwrap_or_default();
        labels.into_iter().map(move |(label, span)| (file, label, span))
    };
    let labels: Vec<(FileId, Label, Span)> = files.into_iter().flat_map(labels_of).collect();
    let mut faults = BTreeSet::new();
    for error in errors {
        // The labels around each of the error's places, or inside it, with the first place and the innermost label first.
        let touched = error.spans.iter().flat_map(|place| {
            labels.iter().filter(|(file, _, span)| *file == place.file && span.overlaps(place.span)).map(|it| it.1)
        });
        let test = touched.clone().find_map(|label| if let Label::Test(test) = label { Some(test) } else { None });
        let part = touched.clone().find(|label| !matches!(label, Label::Test(_)));
        if part.is_none() && error.lint().is_none() && !error.spans.is_empty() {
            log::debug!("A copy of a test does not compile: {}", error.message);
        }
        faults.extend(test.map(|test| Fault { test, part }));
    }
    faults
}
