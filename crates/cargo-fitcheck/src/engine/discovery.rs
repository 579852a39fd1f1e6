//! All that can be known without a build: the workspace, its mutants, and which of them the user wants.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::OnceLock;
use std::time::Instant;

use anyhow::Result;
use camino::Utf8PathBuf;
use cargo_metadata::Target;
use fitcheck_judge::MutantKey;
use fitcheck_source::mutate::{self, Catalog, LeftOutCause, MutantIndex};
use fitcheck_source::sources::Sources;
use fitcheck_source::syntax::{Kind, with_deep_stack};
use serde::{Deserialize, Serialize};

use super::Names;
use super::select::Changes;
use crate::build::TestOptions;
use crate::project::{Workspace, read_sources};

pub struct Discovery {
    /// When the user asked for the run.
    pub started: Instant,
    pub workspace: Workspace,
    pub sources: Sources,
    pub catalog: Catalog,
    /// If the tests have changed, this may include mutants that a run drops once it has traced those tests.
    pub selection: Selection,
    /// What a diff has changed, if the user gave one.
    pub changes: Option<Changes>,
    commit: OnceLock<Option<String>>,
    keys: Vec<MutantKey>,
    pub mutants_by_key: HashMap<MutantKey, MutantIndex>,
}

/// The mutants that pass the user's filters. Only these appear in a report.
#[derive(Clone, Debug, Default)]
pub struct Selection(pub BTreeMap<MutantIndex, Treatment>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Treatment {
    Test,
    /// The mutant is reported as skipped, with this reason.
    Skip(String),
}

/// Code in which no mutants were looked for.
#[derive(Debug, Serialize, Deserialize)]
pub struct LeftOut {
    pub file: Utf8PathBuf,
    /// Absent if a whole file is left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// How many lines of code are left out, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<usize>,
    pub reason: String,
}

impl Selection {
    /// The mutants that are to be tested, in the order of the source.
    pub fn wanted(&self) -> impl Iterator<Item = MutantIndex> {
        self.0.keys().copied().filter(|&mutant| self.wants(mutant))
    }

    pub fn wants(&self, mutant: MutantIndex) -> bool {
        self.0.get(&mutant) == Some(&Treatment::Test)
    }
}

impl Discovery {
    /// Reads the source and finds its mutants. None of them is selected yet.
    pub fn new(started: Instant, workspace: Workspace, tests: &TestOptions) -> Result<Self> {
        let (sources, catalog) = with_deep_stack(|| {
            let sources = read_sources(&workspace, tests.runs_benchmarks());
            mutate::find(&sources).map(|catalog| (sources, catalog))
        })??;
        let keys: Vec<MutantKey> = catalog.mutants.iter().map(|mutant| MutantKey::new(&mutant.id)).collect();
        let mutants_by_key = keys.iter().cloned().zip((0..).map(MutantIndex)).collect();
        let selection = Selection::default();
        Ok(Self {
            started,
            workspace,
            sources,
            catalog,
            selection,
            changes: None,
            commit: OnceLock::new(),
            keys,
            mutants_by_key,
        })
    }

    /// See [`Workspace::commit`]. Git is asked only once.
    pub fn commit(&self) -> Option<&str> {
        self.commit.get_or_init(|| self.workspace.commit()).as_deref()
    }

    pub fn key(&self, mutant: MutantIndex) -> &MutantKey {
        &self.keys[mutant.0]
    }

    /// A digest of the text of every source file. It is the same on any machine.
    pub fn sources_digest(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for (_, file) in self.sources.iter() {
            hasher.update(file.path.as_str().as_bytes()).update(file.code.text().as_bytes());
        }
        hasher.finalize().to_string()
    }

    pub fn names(&self) -> Names<'_> {
        Names::new(&self.sources, &self.catalog)
    }

    pub fn left_out(&self) -> Vec<LeftOut> {
        let names = self.names();
        let files = self.catalog.unreadable.iter().map(|file| LeftOut {
            file: file.path.clone(),
            line: None,
            lines: None,
            reason: format!("an unreadable file: {}", file.cause),
        });
        // Two places may share a line, which is then counted only for the first place.
        let mut counted = HashSet::new();
        let places = self.catalog.left_out.iter().map(|place| {
            let file = &self.sources[place.file];
            let lines = names.lines(place.file);
            let tokens =
                file.code.tokens()[file.code.indexes(place.span)].iter().filter(|token| token.kind != Kind::DocComment);
            LeftOut {
                file: file.path.clone(),
                line: Some(lines.line(place.span.start)),
                lines: Some(tokens.filter(|token| counted.insert((place.file, lines.line(token.span.start)))).count()),
                reason: match place.cause {
                    LeftOutCause::UnparsedMacro => "in a macro, and not plain Rust".to_owned(),
                    LeftOutCause::LargeFunction => "a function that is too large".to_owned(),
                    LeftOutCause::LargeTable => "most of a large table".to_owned(),
                },
            }
        });
        files.chain(places).collect()
    }

    /// The members of the workspace that have code to mutate, but are not selected.
    pub fn unmutated_members(&self) -> Vec<String> {
        let is_product = |target: &Target| {
            !(target.is_test() || target.is_bench() || target.is_example() || target.is_custom_build())
        };
        let others = self.workspace.members().iter().filter(|package| !self.workspace.is_selected(package));
        others
            .filter(|package| package.targets.iter().any(is_product))
            .map(|package| package.name.to_string())
            .collect()
    }
}
