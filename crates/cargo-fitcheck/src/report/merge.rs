//! The reports of all shards to the report of one run.

use std::collections::{BTreeMap, HashMap};

use camino::{Utf8Path, Utf8PathBuf};
use fitcheck_source::error::UsageError;

use super::{Report, ShardOf, Test, TestId, VerdictKind};

/// Refuses anything but exactly one finished report for each shard of one run.
pub fn merge(mut reports: Vec<(&Utf8Path, Report)>) -> Result<Report, UsageError> {
    let shards = reports.iter_mut().map(|(path, report)| {
        let shard =
            report.fitcheck.shard.take().ok_or_else(|| UsageError(format!("{path} is not from a run with --shard")))?;
        let is_unfinished =
            report.mutants().any(|mutant| mutant.verdict() == VerdictKind::Pending) || report.fitcheck.is_partial;
        if is_unfinished {
            Err(UsageError(format!("{path} is from a run that did not finish")))
        } else {
            Ok((*path, shard))
        }
    });
    let shards = shards.collect::<Result<Vec<_>, _>>()?;
    check(&shards)?;

    let ranks = reports
        .iter()
        .zip(&shards)
        .flat_map(|((_, report), (_, shard))| report.mutants().map(|it| it.id.clone()).zip(shard.ranks.clone()));
    let ranks: HashMap<String, usize> = ranks.collect();
    // The first gives the tests their numbers, and an empty shard has run none.
    let mut reports: Vec<Report> = reports.into_iter().map(|(_, report)| report).collect();
    reports.sort_by_key(|report| report.test_files.is_empty());
    let is_audit = reports.iter().any(|report| report.fitcheck.audit.is_some());
    let mut merged = reports.into_iter().reduce(absorb).ok_or(UsageError("there is no report to merge".to_owned()))?;
    merged.files.values_mut().for_each(|file| file.mutants.sort_by_key(|mutant| ranks.get(&mutant.id)));
    merged.fitcheck.audit = is_audit.then(|| super::audit(&merged));
    Ok(merged)
}

fn check(shards: &[(&Utf8Path, ShardOf)]) -> Result<(), UsageError> {
    let Some((first_path, first)) = shards.first() else { return Ok(()) };
    let mut seen = BTreeMap::new();
    for (path, shard) in shards {
        if shard.count != first.count {
            return Err(UsageError(format!(
                "{first_path} is one of {} shards, but {path} is one of {}",
                first.count, shard.count
            )));
        } else if shard.run != first.run {
            return Err(UsageError(format!("{first_path} and {path} are from different source, options or versions")));
        } else if let Some(other) = seen.insert(shard.index, path) {
            return Err(UsageError(format!(
                "shard {}/{} is given twice: {other} and {path}",
                shard.index, shard.count
            )));
        }
    }
    let tested: Vec<_> = shards.iter().filter(|(_, shard)| !shard.inputs.is_empty()).collect();
    if let Some([(one, _), (other, _)]) = tested.windows(2).find(|pair| pair[0].1.inputs != pair[1].1.inputs) {
        return Err(UsageError(format!(
            "{one} and {other} had different compilers, manifests, lock files or fixtures"
        )));
    }
    let missing = (1..=first.count).filter(|index| !seen.contains_key(index)).take(20);
    let missing: Vec<String> = missing.map(|index| format!("{index}/{}", first.count)).collect();
    if missing.is_empty() { Ok(()) } else { Err(UsageError(format!("missing shards: {}", missing.join(", ")))) }
}

fn absorb(mut merged: Report, other: Report) -> Report {
    let mut next = merged.tests().count() as u32;
    let mut ids: HashMap<TestId, TestId> = HashMap::new();
    for (path, file) in other.test_files {
        let known = &mut merged.test_files.entry(path).or_default().tests;
        let mut places: HashMap<String, usize> =
            known.iter().enumerate().map(|(at, test)| (test.name.clone(), at)).collect();
        for test in file.tests {
            let at = places.remove(&test.name).unwrap_or_else(|| {
                next += 1;
                known.push(Test { id: TestId(next - 1), ..test.clone() });
                known.len() - 1
            });
            known[at].flaky |= test.flaky;
            ids.insert(test.id, known[at].id);
        }
    }
    for (path, mut file) in other.files.into_iter().collect::<Vec<(Utf8PathBuf, _)>>() {
        for tests in file.mutants.iter_mut().flat_map(|mutant| [&mut mutant.killed_by, &mut mutant.covered_by]) {
            *tests = tests.iter().filter_map(|test| ids.get(test).copied()).collect();
        }
        match merged.files.get_mut(&path) {
            Some(known) => known.mutants.append(&mut file.mutants),
            None => drop(merged.files.insert(path, file)),
        }
    }
    // The shards ran side by side.
    if other.fitcheck.seconds.total > merged.fitcheck.seconds.total {
        merged.fitcheck.seconds = other.fitcheck.seconds;
    }
    merged.fitcheck.reused += other.fitcheck.reused;
    add_new(&mut merged.fitcheck.unwoven, other.fitcheck.unwoven);
    add_new(&mut merged.fitcheck.skipped_tests, other.fitcheck.skipped_tests);
    merged
}

fn add_new<T: PartialEq>(known: &mut Vec<T>, mut more: Vec<T>) {
    more.retain(|item| !known.contains(item));
    known.extend(more);
}
