//! Turns the user's options into what the engine needs: its options, the selected mutants, and the goal of the run.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use fitcheck_judge::{Explaining, Needs, Policy, SearchOptions};
use fitcheck_source::error::bail_usage;
use fitcheck_source::mutate::{LeftOutCause, MOST_FUNCTION_TOKENS, MutantIndex};
use fitcheck_source::syntax::Lines;

use super::config::PackageFilters;
use super::options::{Cli, Command};
use super::terminal::warn;
use crate::engine::select::Changes;
use crate::engine::{Discovery, Engine, Goal, Options, Selection, Treatment};
use crate::project::Workspace;
use crate::report::ShardRun;

/// What the user has asked for, on the command line and in the configuration.
pub struct UserRequest {
    pub cli: Cli,
    /// The filters that single packages set for their own mutants.
    pub packages: Vec<PackageFilters>,
    /// See [`Goal::flags`].
    pub flags: Vec<String>,
    pub started: Instant,
}

impl UserRequest {
    pub fn open_engine(&self, discovery: &Discovery) -> Result<Engine> {
        Engine::open(&discovery.workspace, self.engine_options())
    }

    pub fn engine_options(&self) -> Options {
        let Cli { run, cargo, tests, .. } = &self.cli;
        Options {
            cargo: cargo.clone(),
            tests: tests.clone(),
            jobs: run.jobs(),
            workers: run.workers(tests.uses_nextest()),
            limit_factor: run.limit_factor,
            permissions: run.permissions(),
            may_run_unconfined: run.unconfined,
        }
    }

    /// The goal of a run that writes no files and stops at no survivor.
    pub fn goal(&self) -> Goal {
        let Cli { command, run, part, .. } = &self.cli;
        let is_suggesting = matches!(command, Some(Command::Suggest { .. }));
        let is_audit = matches!(command, Some(Command::Audit { .. }));
        let (explaining, time) = if run.no_explain {
            (Explaining::Nothing, None)
        } else if is_suggesting {
            (Explaining::Proofs, Some(Duration::ZERO))
        } else {
            (Explaining::Everything, run.explain_seconds)
        };
        Goal {
            needs: Needs {
                policy: if is_audit { Policy::AllDetectors } else { Policy::FirstDetector },
                explaining,
                search: SearchOptions { time, may_run_unconfined: run.explain_unconfined },
            },
            is_fresh: run.fresh,
            allows_empty_suite: is_suggesting,
            is_shard: part.shard.is_some(),
            flags: self.flags.clone(),
            ..Goal::default()
        }
    }

    /// Finds the mutants, and selects those that pass the filters, that the diff concerns, and that are in this shard.
    pub fn discover(&self, workspace: Workspace) -> Result<(Arc<Discovery>, Option<ShardRun>)> {
        let mut discovery = Discovery::new(self.started, workspace, &self.cli.tests)?;
        for file in &discovery.catalog.unreadable {
            warn(&format!("{} is not mutated: {}", file.path, file.cause));
        }
        for function in discovery.catalog.left_out.iter().filter(|it| it.cause == LeftOutCause::LargeFunction) {
            let file = &discovery.sources[function.file];
            let line = Lines::new(file.code.text()).line(function.span.start);
            warn(&format!(
                "the function at {}:{line} is not mutated: it has more than {MOST_FUNCTION_TOKENS} tokens",
                file.path
            ));
        }
        let mut selection = self.filter(&discovery)?;

        let Discovery { workspace, sources, catalog, .. } = &discovery;
        let diff = self.cli.part.diff(workspace.root())?;
        let mut changes = diff.map(|diff| Changes::of(diff, workspace, sources, catalog));
        // If tests have changed, only a trace can show which other mutants the change concerns.
        if let Some(Changes { edited, tests: None, unconcerned, .. }) = &mut changes {
            *unconcerned = selection.wanted().filter(|mutant| !edited.contains(mutant)).collect();
            selection.0.retain(|mutant, _| edited.contains(mutant));
        }

        let mut shard_run = None;
        if let Some(shard) = self.cli.part.shard {
            let changed_tests = changes.as_ref().map(|changes| &changes.tests);
            let options = self.engine_options().for_verdicts();
            let common =
                format!("{:?}", (discovery.sources_digest(), &selection, changed_tests, options, self.goal().needs));
            shard_run = Some(ShardRun { shard, digest: blake3::hash(common.as_bytes()).to_hex()[..16].to_owned() });
            let share = shard.share(catalog, &selection.0.keys().copied().collect::<Vec<_>>());
            selection.0.retain(|mutant, _| share.contains(mutant));
            if let Some(Changes { unconcerned, .. }) = &mut changes {
                *unconcerned = shard.share(catalog, &Vec::from_iter(unconcerned.iter().copied())).into_iter().collect();
            }
        }
        discovery.selection = selection;
        discovery.changes = changes;
        Ok((Arc::new(discovery), shard_run))
    }

    /// A mutant must pass the filters of the whole run, and those of its own package.
    fn filter(&self, discovery: &Discovery) -> Result<Selection> {
        let Discovery { workspace, sources, catalog, .. } = discovery;
        let package_of = |mutant: MutantIndex| {
            sources[catalog[mutant].file].home.as_ref().map(|(home, _)| &sources.crates[*home].package)
        };
        let mut mutants = self.cli.filters.select(workspace.root(), sources, catalog)?;
        for PackageFilters { name, filters } in &self.packages {
            let passing: BTreeSet<MutantIndex> =
                filters.select(workspace.root(), sources, catalog)?.into_iter().collect();
            mutants.retain(|&mutant| package_of(mutant) != Some(name) || passing.contains(&mutant));
        }
        // A mutant is skipped only if neither set of filters asks for it.
        let reason_to_skip = |mutant: MutantIndex| {
            let reason = self.cli.filters.reason_to_skip(&catalog[mutant])?;
            match self.packages.iter().find(|package| package_of(mutant) == Some(&package.name)) {
                Some(package) => package.filters.reason_to_skip(&catalog[mutant]),
                None => Some(reason),
            }
        };
        let choice = |mutant: MutantIndex| (mutant, reason_to_skip(mutant).map_or(Treatment::Test, Treatment::Skip));
        Ok(Selection(mutants.into_iter().map(choice).collect()))
    }
}

pub fn find_mutant(discovery: &Discovery, id: &str) -> Result<MutantIndex> {
    match discovery.catalog.each_mutant().find(|(_, mutant)| mutant.has_id(id)) {
        Some((index, _)) => Ok(index),
        None => bail_usage!("no mutant has the id `{id}`; `cargo fitcheck list` shows them all"),
    }
}
