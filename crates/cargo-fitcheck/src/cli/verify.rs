//! `--verify`: judges a sample of a report's mutants again, by plain edit and `cargo test`.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, ensure};
use fitcheck_source::mutate::MutantIndex;

use super::output::{for_log, print};
use super::stages::Pipeline;
use crate::measure::plain::{PlainResult, sample};
use crate::report::{Mutant, Report, VerdictKind};
use crate::text::{count, printable};

/// A test that varies may detect a mutant only now and then. A verdict stands if one of this many runs agrees.
const TRIES: u64 = 3;
const CHECKED: [VerdictKind; 6] = [
    VerdictKind::Killed,
    VerdictKind::Timeout,
    VerdictKind::Survived,
    VerdictKind::Uncovered,
    VerdictKind::Equivalent,
    VerdictKind::Invalid,
];

impl Pipeline<'_> {
    /// Prints how many verdicts agree, and fails if any does not.
    pub fn verify(&self, report: &Report, wanted: usize) -> Result<()> {
        let indexes: HashMap<&str, MutantIndex> =
            self.survey.catalog.each_mutant().map(|(at, it)| (it.id.as_str(), at)).collect();
        let judged = report.mutants().filter(|mutant| CHECKED.contains(&mutant.verdict()));
        let seed = u64::from_str_radix(&self.survey.digest, 16)?;
        let chosen = sample(judged.map(|mutant| (mutant.verdict(), mutant)), wanted, seed);
        if chosen.is_empty() {
            return Ok(());
        }
        self.resources.ensure_safe_to_run(self.cli)?;
        self.progress.stage("Verifying", &format!("{} by plain edit and `cargo test`", count(chosen.len(), "mutant")));
        let harness = self.harness()?;
        // The report gives a test's file after its name.
        let skipped = report.fitcheck.skipped_tests.iter();
        let skipped: Vec<&str> =
            skipped.map(|it| if it.contains(" - ") { it } else { it.split(" (").next().unwrap_or(it) }).collect();
        let mut tester = self.plain_tester(&harness, &skipped, chosen.iter().map(|it| indexes[it.id.as_str()]))?;
        let (mut agreed, mut differences) = (BTreeMap::<VerdictKind, usize>::new(), Vec::new());
        for &mutant in &chosen {
            let index = indexes[mutant.id.as_str()];
            let mut result = self.test_plainly(&mut tester, index, 0)?;
            for seed in 1..TRIES {
                if agrees(mutant, &result) || matches!(result, PlainResult::DoesNotBuild(_)) {
                    break;
                }
                tester.ensure_unmutated_passes()?;
                result = self.test_plainly(&mut tester, index, seed)?;
            }
            if agrees(mutant, &result) {
                *agreed.entry(mutant.verdict()).or_default() += 1;
            } else {
                let name = self.survey.names().described(&self.survey.catalog[index]);
                differences.push(format!(
                    "  {name}\n    is {}, but `cargo test` {}",
                    mutant.verdict().word(),
                    deed(&result)
                ));
            }
            self.progress.advance(chosen.len());
        }
        self.progress.clear();
        print(&for_log(&summary(&agreed, chosen.len())))?;
        ensure!(
            differences.is_empty(),
            "plain `cargo test` disagrees with {}\n\n{}\n\nhelp: `cargo fitcheck show ID | git apply` makes such an edit",
            count(differences.len(), "verdict"),
            differences.join("\n")
        );
        Ok(())
    }
}

fn agrees(mutant: &Mutant, result: &PlainResult) -> bool {
    match (mutant.verdict(), result) {
        (VerdictKind::Killed | VerdictKind::Timeout, PlainResult::Fails | PlainResult::Exceeds(_)) => true,
        (VerdictKind::Killed, PlainResult::DoesNotBuild(_)) => mutant.stops_tests_building(),
        (VerdictKind::Survived | VerdictKind::Uncovered | VerdictKind::Equivalent, PlainResult::Passes) => true,
        (VerdictKind::Invalid, PlainResult::DoesNotBuild(_)) => true,
        _ => false,
    }
}

fn deed(result: &PlainResult) -> String {
    match result {
        PlainResult::Passes => "passes".to_owned(),
        PlainResult::Fails => "fails".to_owned(),
        PlainResult::Exceeds(resource) => format!("was stopped for {resource}"),
        PlainResult::DoesNotBuild(message) => format!("does not build: {}", printable(message)),
    }
}

fn summary(agreed: &BTreeMap<VerdictKind, usize>, compared: usize) -> String {
    let kinds: Vec<String> = agreed.iter().map(|(verdict, number)| format!("{number} {}", verdict.word())).collect();
    let kinds = if kinds.is_empty() { String::new() } else { format!(": {}", kinds.join(", ")) };
    format!("Verified: `cargo test` agrees on {} of {compared}{kinds}\n", agreed.values().sum::<usize>())
}
