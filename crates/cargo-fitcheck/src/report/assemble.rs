//! Copies a run's state into the model of a report. It decides nothing.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use fitcheck_judge::{Explanation, Judgement, Killer, Method, Placement, Policy, Store, TestIndex, Verdict};
use fitcheck_source::mutate::MutantIndex;
use fitcheck_source::syntax::Lines;

use super::diagnosis::diagnose;
use super::model::*;
use super::tally::{GOOD, VERY_GOOD};
use crate::engine::select::Shard;
use crate::engine::{Discovery, RunState};
use crate::project::repository_root;
use crate::search::strengthen::locate;

/// Says which share of a larger run this run is.
#[derive(Clone)]
pub struct ShardRun {
    pub shard: Shard,
    /// A digest of what all the shards of the run have in common.
    pub digest: String,
}

/// A partial report is that of a run which has not finished. A mutant without a verdict is pending there.
pub fn assemble(state: &RunState, shard: Option<&ShardRun>, is_partial: bool) -> Report {
    let mut report = Report {
        schema_version: "2".to_owned(),
        thresholds: Thresholds { high: VERY_GOOD, low: GOOD },
        framework: Framework { name: "fitcheck".to_owned(), version: env!("CARGO_PKG_VERSION").to_owned() },
        files: files(state),
        test_files: test_files(&state.store),
        fitcheck: extras(state, shard, is_partial),
    };
    if state.store.needs().policy == Policy::AllDetectors && !is_partial {
        report.fitcheck.audit = Some(super::audit(&report));
    }
    report
}

fn files(state: &RunState) -> BTreeMap<Utf8PathBuf, File> {
    let Discovery { sources, catalog, .. } = &*state.discovery;
    let mut mutants_by_file: BTreeMap<_, Vec<MutantIndex>> = BTreeMap::new();
    for &mutant in state.selection.0.keys() {
        mutants_by_file.entry(catalog[mutant].file).or_default().push(mutant);
    }
    let mut files = BTreeMap::new();
    for (id, mutants) in mutants_by_file {
        let source = &sources[id];
        let lines = Lines::new(source.code.text());
        let file = File {
            language: "rust".to_owned(),
            source: source.code.text().to_owned(),
            package: source.home.as_ref().map(|(home, _)| sources.crates[*home].package.clone()).unwrap_or_default(),
            lines: state.suite.lines.get(&source.path).cloned().unwrap_or_default(),
            mutants: mutants.into_iter().map(|mutant| entry_of(state, mutant, &lines)).collect(),
        };
        files.insert(source.path.clone(), file);
    }
    files
}

/// `lines` are those of the mutant's file.
fn entry_of(state: &RunState, index: MutantIndex, lines: &Lines) -> Mutant {
    let Discovery { sources, catalog, .. } = &*state.discovery;
    let mutant = &catalog[index];
    let mut entry = Mutant {
        id: mutant.id.clone(),
        mutator_name: mutant.operator.to_string(),
        description: mutant.description.clone(),
        location: Location::of(mutant.span(), lines),
        replacement: mutant.replacement(sources[mutant.file].code.text()),
        function: catalog[mutant.scope].name.clone(),
        ..Mutant::default()
    };
    let Some(verdict) = state.verdict(index) else { return entry };
    (entry.status, entry.status_reason) = status(&verdict);
    let key = state.discovery.key(index);
    let Some(judgement) = state.store.judgement(key).filter(|_| state.selection.wants(index)) else { return entry };
    add_judgement(&mut entry, judgement, state.store.needs().policy);
    if verdict.is_undetected() {
        entry.weakened = state.weakened(index);
        entry.diagnosis = Some(diagnose(mutant, judgement, &state.store));
    }
    match state.store.explanation(key).cloned() {
        Some(Explanation::Unexplained { cause, reason, inputs }) => {
            entry.no_witness = Some(NoWitness { cause, reason, inputs });
        }
        Some(Explanation::Witness(witness)) => entry.witness = witness_of(witness, &state.discovery),
        Some(Explanation::Equivalent(_)) | None => {}
    }
    entry
}

fn witness_of(stored: fitcheck_judge::Witness, Discovery { sources, catalog, .. }: &Discovery) -> Option<Witness> {
    let fitcheck_judge::Witness { name, test, placement, uses_private, effect, kills } = stored;
    let kills = kills.iter().map(ToString::to_string).collect();
    let witness = Witness { test, home: None, edits: Vec::new(), uses_private, name, effect, kills };
    Some(match placement {
        Placement::BesideCode => witness,
        Placement::Home(place) => {
            let file = sources.find(place.file.as_str().into());
            let file_digest = file.map(|file| Edit::digest_of(sources[file].code.text()));
            Witness { home: file_digest.map(|file_digest| HomeInFile { place, file_digest }), ..witness }
        }
        Placement::Edit(edit) => {
            let (file, span) = locate(sources, &catalog.outline.bodies, &edit)?;
            let text = sources[file].code.text();
            let (location, file_digest) = (Location::of(span, &Lines::new(text)), Edit::digest_of(text));
            let edit = Edit { file: edit.file.into(), location, replacement: edit.replacement, file_digest };
            Witness { test: String::new(), edits: vec![edit], ..witness }
        }
    })
}

fn add_judgement(entry: &mut Mutant, judgement: &Judgement, policy: Policy) {
    let id = |test: TestIndex| TestId(test.0 as u32);
    // An earlier audit may have found more detectors than this run has asked for.
    entry.killed_by = match policy {
        Policy::AllDetectors => judgement.detectors.iter().copied().map(id).collect(),
        Policy::FirstDetector => judgement.verdict.detector().into_iter().map(id).collect(),
    };
    entry.covered_by = judgement.reached_by.iter().copied().map(id).collect();
    entry.duration = judgement.duration.as_micros() as f64 / 1e3;
    if let Method::OwnBuild(reason) = &judgement.evidence.method {
        entry.own_build = true;
        entry.own_build_reason = Some(reason.clone());
    }
}

fn status(verdict: &Verdict) -> (Status, Option<String>) {
    match verdict {
        Verdict::Killed(killer) => (Status::Killed, reason_for_kill(killer)),
        Verdict::Timeout(_, resource) => (Status::Timeout, Some(format!("stopped for {resource}"))),
        Verdict::Survived => (Status::Survived, None),
        Verdict::Uncovered => (Status::NoCoverage, None),
        Verdict::Invalid(message) => (Status::CompileError, Some(message.clone())),
        Verdict::Equivalent(proof) => (Status::Ignored, Some(format!("{EQUIVALENT}: {proof}"))),
        Verdict::Skipped(reason) => (Status::Ignored, Some(reason.clone())),
    }
}

/// A kill by one of the suite's tests needs no reason, since the report names the test.
pub(super) fn reason_for_kill(killer: &Killer) -> Option<String> {
    match killer {
        Killer::Test(_) => None,
        Killer::OtherTest(name) => {
            Some(format!("a doctest no longer builds as it should, or a test that it generates fails: {name}"))
        }
        Killer::TestsDoNotBuild(message) => Some(format!("{NO_LONGER_BUILD}: {message}")),
        Killer::CargoTest => Some("a build script reads the edit, and `cargo test` then fails".to_owned()),
    }
}

fn test_files(store: &Store) -> BTreeMap<Utf8PathBuf, TestFile> {
    let mut files: BTreeMap<Utf8PathBuf, TestFile> = BTreeMap::new();
    for (position, test) in store.tests().iter().enumerate() {
        files.entry(test.key.file.as_str().into()).or_default().tests.push(Test {
            id: TestId(position as u32),
            name: test.name.clone(),
            duration: test.duration.as_micros() as f64 / 1e3,
            is_whole_program: test.is_whole_program,
            flaky: test.is_flaky,
            varies: test.varies,
        });
    }
    files
}

fn extras(state: &RunState, shard: Option<&ShardRun>, is_partial: bool) -> Extras {
    let discovery = &state.discovery;
    let root = discovery.workspace.root();
    let path_in_repository = repository_root(root).and_then(|top| root.strip_prefix(top).ok());
    Extras {
        format_version: FORMAT_VERSION,
        project: discovery.workspace.name().to_owned(),
        commit: discovery.commit().map(str::to_owned),
        seconds: Timings { total: discovery.started.elapsed().as_secs_f64(), ..state.seconds },
        is_partial,
        estimate: None,
        reused: state.reused_count(),
        workspace_path: path_in_repository.map(Utf8PathBuf::from).unwrap_or_default(),
        shard: shard.map(|run| ShardOf {
            index: run.shard.index,
            count: run.shard.count,
            run: run.digest.clone(),
            inputs: state.suite.inputs.clone(),
            ranks: state.selection.0.keys().map(|mutant| mutant.0).collect(),
        }),
        left_out: discovery.left_out(),
        unwoven: state.suite.unwoven.clone(),
        skipped_tests: state.suite.skipped_tests.iter().map(ToString::to_string).collect(),
        unmutated_members: discovery.unmutated_members(),
        audit: None,
    }
}
