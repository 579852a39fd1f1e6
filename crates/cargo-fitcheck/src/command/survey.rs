//! All that can be known without a build: the workspace, its mutants, and which are wanted.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use anyhow::Result;

use super::Filters;
use crate::mutate::{self, Catalog, LeftOutCause, MutantIndex};
use crate::report::{LeftOut, printable};
use crate::syntax::{Lines, with_deep_stack};
use crate::workspace::{CargoOptions, FileId, Sources, Workspace};

pub struct Survey {
    pub started: Instant,
    pub workspace: Workspace,
    pub sources: Sources,
    pub catalog: Catalog,
    /// Those that pass the filters, each with any reason to skip it.
    pub selected: BTreeMap<MutantIndex, Option<String>>,
}

impl Survey {
    pub fn take(cargo: &CargoOptions, filters: &Filters) -> Result<Self> {
        let started = Instant::now();
        let workspace = Workspace::load(cargo)?;
        let (sources, catalog) = with_deep_stack(|| {
            let sources = Sources::read(&workspace);
            mutate::find(&sources).map(|catalog| (sources, catalog))
        })??;
        for file in &catalog.unreadable {
            super::progress::warn(&format!("{} is not mutated: {}", file.path, file.cause));
        }
        let selected = filters.select(workspace.root(), &sources, &catalog)?;
        let selected = selected.into_iter().map(|mutant| (mutant, filters.reason_to_skip(&catalog[mutant]))).collect();
        Ok(Self { started, workspace, sources, catalog, selected })
    }

    pub fn is_wanted(&self, mutant: MutantIndex) -> bool {
        self.selected.get(&mutant) == Some(&None)
    }

    /// Gives one line on any mutant: its id, its place and its edit.
    pub fn describer(&self) -> impl Fn(MutantIndex) -> String + Sync {
        let lines = self.lines();
        move |mutant| {
            let mutant = &self.catalog[mutant];
            let (path, lines, at) = (&self.sources[mutant.file].path, &lines[&mutant.file], mutant.span().start);
            let (id, function) = (&mutant.id, &self.catalog[mutant.scope].name);
            printable(&format!(
                "{id} {path}:{}:{} in {function}: {}",
                lines.line(at),
                lines.column(at),
                mutant.description
            ))
        }
    }

    pub fn left_out(&self) -> Vec<LeftOut> {
        let lines = self.lines();
        let files = self.catalog.unreadable.iter().map(|file| LeftOut {
            file: file.path.clone(),
            line: None,
            reason: format!("an unreadable file: {}", file.cause),
        });
        let places = self.catalog.left_out.iter().map(|place| LeftOut {
            file: self.sources[place.file].path.clone(),
            line: Some(lines[&place.file].line(place.span.start)),
            reason: match place.cause {
                LeftOutCause::UnparsedMacro => "a macro body that cannot be parsed".to_owned(),
                LeftOutCause::LargeTable => "most of a large table".to_owned(),
            },
        });
        files.chain(places).collect()
    }

    fn lines(&self) -> HashMap<FileId, Lines<'_>> {
        self.sources.iter().map(|(id, file)| (id, Lines::new(file.code.text()))).collect()
    }
}
