//! All that can be known without a build: the workspace, its mutants, and which are wanted.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Instant;

use anyhow::Result;
use cargo_metadata::Target;
use fitcheck_source::mutate::{self, Catalog, LeftOutCause, MutantIndex};
use fitcheck_source::sources::Sources;
use fitcheck_source::syntax::{Kind, with_deep_stack};

use super::Cli;
use super::config::PackageFilters;
use super::names::Names;
use crate::engine::select::Changes;
use crate::project::Workspace;
use crate::report::LeftOut;

/// The mutants that pass the filters, each with any reason to skip it.
pub type Selected = BTreeMap<MutantIndex, Option<String>>;

pub struct Survey {
    pub started: Instant,
    pub workspace: Workspace,
    pub sources: Sources,
    pub catalog: Catalog,
    pub selected: Selected,
    pub changes: Option<Changes>,
    /// The same on each machine that has a shard of this run.
    pub digest: String,
}

impl Survey {
    pub fn take(started: Instant, workspace: Workspace, cli: &Cli, packages: &[PackageFilters]) -> Result<Self> {
        let (sources, catalog) = with_deep_stack(|| {
            let sources = crate::project::read_sources(&workspace);
            mutate::find(&sources).map(|catalog| (sources, catalog))
        })??;
        for file in &catalog.unreadable {
            super::progress::warn(&format!("{} is not mutated: {}", file.path, file.cause));
        }
        let mut selected = cli.filters.select(workspace.root(), &sources, &catalog)?;
        let package_of = |mutant: MutantIndex| {
            sources[catalog[mutant].file].home.as_ref().map(|(home, _)| &sources.crates[*home].package)
        };
        for PackageFilters { name, filters } in packages {
            let own: BTreeSet<MutantIndex> =
                filters.select(workspace.root(), &sources, &catalog)?.into_iter().collect();
            selected.retain(|&mutant| package_of(mutant) != Some(name) || own.contains(&mutant));
        }
        let reason_to_skip = |mutant: MutantIndex| {
            let own = packages.iter().find(|package| package_of(mutant) == Some(&package.name));
            let reason = cli.filters.reason_to_skip(&catalog[mutant])?;
            own.map_or(Some(reason), |package| package.filters.reason_to_skip(&catalog[mutant]))
        };

        let diff = cli.part.diff(workspace.root())?;
        let changes = diff.as_ref().map(|diff| Changes::of(diff, &workspace, &sources, &catalog));
        // Which mutants a changed test reaches is known only once it has been traced.
        selected.retain(|mutant| changes.as_ref().is_none_or(|it| it.tests.is_some() || it.edited.contains(mutant)));
        let mut digest = blake3::Hasher::new();
        sources
            .iter()
            .for_each(|(_, file)| _ = digest.update(file.path.as_str().as_bytes()).update(file.code.text().as_bytes()));
        let mut selected: BTreeMap<_, _> =
            selected.into_iter().map(|mutant| (mutant, reason_to_skip(mutant))).collect();
        let digest = digest
            .update(
                format!("{selected:?}{:?}{}", changes.as_ref().map(|it| &it.tests), cli.verdict_options()).as_bytes(),
            )
            .finalize()
            .to_hex()[..16]
            .to_owned();
        if let Some(shard) = cli.part.shard {
            let share = shard.share(&catalog, &selected.keys().copied().collect::<Vec<_>>());
            selected.retain(|mutant, _| share.contains(mutant));
        }
        Ok(Self { started, workspace, sources, catalog, selected, changes, digest })
    }

    pub fn is_wanted(&self, mutant: MutantIndex) -> bool {
        self.selected.get(&mutant) == Some(&None)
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
        // Two places may share a line, which counts only for the first.
        let mut counted = HashSet::new();
        let places = self.catalog.left_out.iter().map(|place| {
            let (file, lines) = (&self.sources[place.file], names.lines(place.file));
            let tokens =
                file.code.tokens()[file.code.indexes(place.span)].iter().filter(|it| it.kind != Kind::DocComment);
            LeftOut {
                file: file.path.clone(),
                line: Some(lines.line(place.span.start)),
                lines: Some(tokens.filter(|token| counted.insert((place.file, lines.line(token.span.start)))).count()),
                reason: match place.cause {
                    LeftOutCause::UnparsedMacro => "in a macro, and not plain Rust".to_owned(),
                    LeftOutCause::LargeTable => "most of a large table".to_owned(),
                },
            }
        });
        files.chain(places).collect()
    }

    pub fn unmutated_members(&self) -> Vec<String> {
        let is_product = |it: &Target| !(it.is_test() || it.is_bench() || it.is_example() || it.is_custom_build());
        let others = self.workspace.members().iter().filter(|package| !self.workspace.is_selected(package));
        others.filter(|package| package.targets.iter().any(is_product)).map(|it| it.name.to_string()).collect()
    }
}
