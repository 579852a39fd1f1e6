//! Keeps each test's trace, so that a test which an edit cannot affect need not run at all.
//!
//! A trace is dropped more readily than a verdict: as soon as the woven text of any file that the test entered has changed,
//! if only by a moved line. Tracing again is cheap, and it is what shows that the test still passes.

use std::collections::HashMap;

use anyhow::Result;
use camino::Utf8PathBuf;
use fitcheck_source::digest::Digest;
use fitcheck_source::sources::FileId;
use fitcheck_source::weave::Woven;

use super::{Survey, checked_file};
use crate::build::{Builder, Program, ProgramKind, WovenBuild};
use crate::measure::secrets::Secrets;
use crate::measure::trace::{Part, Suite, Trace};

pub struct KeptTraces<'a> {
    survey: &'a Survey<'a>,
    woven: &'a Woven,
    path: Utf8PathBuf,
    /// The digest of all that every test depends on. `None` if that cannot be checked.
    shared: Option<Digest>,
    /// The digest of each woven file.
    texts: HashMap<FileId, Digest>,
    /// The file of each site that is a block's.
    files_by_site: HashMap<usize, FileId>,
    /// Each trace with the digest of all that it depends on, by the digest of its test's key and name.
    traces: HashMap<Digest, (Digest, Trace)>,
}

impl<'a> KeptTraces<'a> {
    /// The result holds no trace until [`Self::read`] is called. `options` is the digest of the options for verdicts.
    pub fn new(survey: &'a Survey<'a>, builder: Builder, build: &'a WovenBuild, options: Digest) -> Self {
        let (catalog, woven) = (&survey.discovery.catalog, &build.woven);
        // The tests' times set their limits, so they must be from the same kind of build.
        let kind_of_build = (format!("{:?}", build.optimised()), build.is_faithful(), builder.layout.tree.root());
        let shared = survey
            .digest_of_all(survey.shared_inputs(woven))
            .map(|inputs| Digest::of((inputs, options, kind_of_build)));
        let blocks = catalog.each_block().map(|(index, block)| (woven.sites.block(index).0, catalog[block.scope].file));
        let switches = woven.triggers.iter().map(|(&mutant, trigger)| (trigger.site.0, catalog[mutant].file));
        let entries = catalog.outline.each_body().map(|(index, body)| (woven.sites.entry(index).0, body.file));
        Self {
            survey,
            woven,
            path: builder.layout.work().join("traces"),
            shared: shared.filter(|_| builder.sees_reads),
            texts: woven.files.iter().map(|(&id, file)| (id, Digest::of(&file.text))).collect(),
            files_by_site: blocks.chain(switches).chain(entries).collect(),
            traces: HashMap::new(),
        }
    }

    pub fn read(&mut self) {
        self.traces = checked_file::read(&self.path).unwrap_or_default();
    }

    /// A test's trace, if it still holds.
    pub fn get(&self, program: &Program, part: &Part) -> Option<Trace> {
        let (then, trace) = self.traces.get(&self.key(program, part))?;
        (self.digest(program, part, trace)? == *then).then(|| trace.clone())
    }

    pub fn write(&self, suite: &Suite, secrets: &Secrets) -> Result<()> {
        let mut traces = HashMap::new();
        let mut namesakes = Vec::new();
        for test in &suite.tests {
            let program = &suite.programs[test.program];
            // The trace of a whole program is worked out from those of its tests.
            let is_derived = program.kind == ProgramKind::Libtest && test.part.is_whole();
            let key = self.key(program, &test.part);
            if let Some(digest) = self.digest(program, &test.part, &test.trace).filter(|_| !is_derived) {
                namesakes.extend(traces.insert(key, (digest, &test.trace)).map(|_| key));
            }
        }
        traces.retain(|key, _| !namesakes.contains(key));
        // The name of a file that a test looked for may show a secret, or may be no text.
        let json = serde_json::to_string(&traces).ok().filter(|json| !secrets.are_in(json));
        checked_file::write(&self.path, json.as_deref().unwrap_or("{}")).map(drop)
    }

    fn key(&self, program: &Program, part: &Part) -> Digest {
        Digest::of((self.survey.test_keys.of(program, part), part.name(program)))
    }

    fn digest(&self, program: &Program, part: &Part, trace: &Trace) -> Option<Digest> {
        let mut files: Vec<Option<FileId>> =
            trace.reached.ones().map(|site| self.files_by_site.get(&site).copied()).collect();
        files.sort();
        files.dedup();
        let texts: Vec<_> = files.iter().flatten().map(|file| self.texts.get(file)).collect();
        let doctest_text =
            self.survey.discovery.sources.find(&program.file).and_then(|file| self.woven.doctest_files.get(&file));
        let inputs = self.survey.digest_of_all(self.survey.inputs_of_test(program, part, trace, self.woven))?;
        Some(Digest::of((self.shared?, texts, doctest_text.filter(|_| program.is_doctest()), inputs)))
    }
}
