//! Merges the reports of all shards of a run into one report.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_source::error::UsageError;

use super::{Report, ShardOf, Test, TestFile, TestId, VerdictKind};

/// The most missing shards that an error message names.
const MOST_MISSING_NAMED: usize = 20;

/// Merges reports, each given with its path. There must be exactly one finished report for each shard of one run.
pub fn merge(mut reports: Vec<(&Utf8Path, Report)>) -> Result<Report, UsageError> {
    let mut shards = Vec::new();
    // The place of each mutant, by its id, in the order of the whole run.
    let mut ranks: HashMap<String, usize> = HashMap::new();
    for (path, report) in &mut reports {
        let shard = take_shard(path, report)?;
        ranks.extend(report.mutants().map(|mutant| mutant.id.clone()).zip(shard.ranks.iter().copied()));
        shards.push((*path, shard));
    }
    check_shards(&shards)?;

    let mut reports: Vec<Report> = reports.into_iter().map(|(_, report)| report).collect();
    // The merged report keeps the test ids of the first report. An empty shard has run no test,
    // so it must not be first.
    reports.sort_by_key(|report| report.test_files.is_empty());
    let is_audit = reports.iter().any(|report| report.fitcheck.audit.is_some());
    let mut merged = reports.into_iter().reduce(absorb).ok_or(UsageError("there is no report to merge".to_owned()))?;
    for file in merged.files.values_mut() {
        file.mutants.sort_by_key(|mutant| ranks.get(&mutant.id));
    }
    merged.fitcheck.audit = is_audit.then(|| super::audit(&merged));
    Ok(merged)
}

/// Removes and returns the part of a report that says which shard it is. The shard must have finished.
fn take_shard(path: &Utf8Path, report: &mut Report) -> Result<ShardOf, UsageError> {
    let Some(shard) = report.fitcheck.shard.take() else {
        return Err(UsageError(format!("{path} is not from a run with --shard")));
    };
    if report.fitcheck.is_partial || report.mutants().any(|mutant| mutant.verdict() == VerdictKind::Pending) {
        return Err(UsageError(format!("{path} is from a run that did not finish")));
    }
    Ok(shard)
}

/// Checks that the shards are from one run, and that none is missing or repeated.
fn check_shards(shards: &[(&Utf8Path, ShardOf)]) -> Result<(), UsageError> {
    let refuse = |reason: String| Err(UsageError(reason));
    let Some((first_path, first)) = shards.first() else { return Ok(()) };
    let count = first.count;
    let mut paths_by_index = BTreeMap::new();
    for (path, shard) in shards {
        if shard.count != count {
            return refuse(format!("{first_path} is one of {count} shards, but {path} is one of {}", shard.count));
        }
        if shard.run != first.run {
            return refuse(format!("{first_path} and {path} are from different source, options or versions"));
        }
        if let Some(other) = paths_by_index.insert(shard.index, path) {
            return refuse(format!("shard {}/{count} is given twice: {other} and {path}", shard.index));
        }
    }
    // A shard that ran no test has no digest of its inputs.
    let tested: Vec<_> = shards.iter().filter(|(_, shard)| !shard.inputs.is_empty()).collect();
    for ((path, shard), (next_path, next)) in tested.iter().zip(tested.iter().skip(1)) {
        if shard.inputs != next.inputs {
            return refuse(format!(
                "{path} and {next_path} had different compilers, manifests, lock files or fixtures"
            ));
        }
    }
    let missing = (1..=count).filter(|index| !paths_by_index.contains_key(index)).take(MOST_MISSING_NAMED);
    let missing: Vec<String> = missing.map(|index| format!("{index}/{count}")).collect();
    if missing.is_empty() { Ok(()) } else { refuse(format!("missing shards: {}", missing.join(", "))) }
}

/// Adds the report of one more shard to the merged report.
fn absorb(mut merged: Report, shard: Report) -> Report {
    let merged_ids = absorb_tests(&mut merged, shard.test_files);
    for (path, mut file) in shard.files {
        for tests in file.mutants.iter_mut().flat_map(|mutant| [&mut mutant.killed_by, &mut mutant.covered_by]) {
            *tests = tests.iter().filter_map(|test| merged_ids.get(test).copied()).collect();
        }
        match merged.files.entry(path) {
            Entry::Occupied(known) => known.into_mut().mutants.append(&mut file.mutants),
            Entry::Vacant(place) => {
                place.insert(file);
            }
        }
    }
    // Shards run side by side, so the run took as long as its slowest shard.
    if shard.fitcheck.seconds.total > merged.fitcheck.seconds.total {
        merged.fitcheck.seconds = shard.fitcheck.seconds;
    }
    merged.fitcheck.reused += shard.fitcheck.reused;
    add_new(&mut merged.fitcheck.unwoven, shard.fitcheck.unwoven);
    add_new(&mut merged.fitcheck.skipped_tests, shard.fitcheck.skipped_tests);
    merged
}

/// Adds the tests of a shard that the merged report lacks. A test is recognised by its file and its name.
///
/// Returns each test's id in the merged report, by its id in the shard.
fn absorb_tests(merged: &mut Report, test_files: BTreeMap<Utf8PathBuf, TestFile>) -> HashMap<TestId, TestId> {
    let mut next_id = merged.tests().count() as u32;
    let mut merged_ids = HashMap::new();
    for (path, file) in test_files {
        let known = &mut merged.test_files.entry(path).or_default().tests;
        let mut unmatched: HashMap<String, usize> =
            known.iter().enumerate().map(|(index, test)| (test.name.clone(), index)).collect();
        for test in file.tests {
            if let Some(index) = unmatched.remove(&test.name) {
                known[index].flaky |= test.flaky;
                merged_ids.insert(test.id, known[index].id);
            } else {
                merged_ids.insert(test.id, TestId(next_id));
                known.push(Test { id: TestId(next_id), ..test });
                next_id += 1;
            }
        }
    }
    merged_ids
}

/// Appends the items of `more` that `known` does not have.
fn add_new<T: PartialEq>(known: &mut Vec<T>, mut more: Vec<T>) {
    more.retain(|item| !known.contains(item));
    known.extend(more);
}
