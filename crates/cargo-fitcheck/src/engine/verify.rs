//! `--verify`: judges a sample of a run's mutants again, by plain edit and `cargo test`.

use anyhow::Result;
use fitcheck_judge::{CargoTestResult, Killer, Verdict};
use fitcheck_source::mutate::MutantIndex;

use super::passing_build::PassingBuild;
use super::stages::Stages;
use super::{Discovery, RunState, Selection, VerdictKind};
use crate::measure::PlainEdit;
use crate::measure::plain::{PlainTester, sample};
use crate::text::count;

/// A random test may detect a mutant only now and then. A verdict stands if one of this many runs agrees with it.
const TRIES: u64 = 3;

/// A mutant's verdict, and what `cargo test` did with the mutant.
pub struct Check {
    pub mutant: MutantIndex,
    pub verdict: Verdict,
    pub result: CargoTestResult,
}

impl Check {
    pub fn agrees(&self) -> bool {
        match self.result {
            CargoTestResult::Passes => self.verdict.is_undetected() || matches!(self.verdict, Verdict::Equivalent(_)),
            CargoTestResult::Fails(_) | CargoTestResult::Exceeds(_) => self.verdict.is_detected(),
            CargoTestResult::DoesNotBuild(_) => {
                matches!(self.verdict, Verdict::Invalid(_) | Verdict::Killed(Killer::TestsDoNotBuild(_)))
            }
            CargoTestResult::Unavailable => false,
        }
    }
}

impl Stages<'_> {
    pub(super) fn verify(&self, state: &RunState, sample_size: usize) -> Result<Vec<Check>> {
        let Discovery { sources, catalog, .. } = &**self.discovery;
        let mut judged = Vec::new();
        for mutant in state.selection.wanted() {
            if let Some(verdict) = state.verdict(mutant).filter(|verdict| !matches!(verdict, Verdict::Skipped(_))) {
                judged.push((VerdictKind::of(Some(&verdict)), (mutant, verdict)));
            }
        }
        let seed = u64::from_str_radix(&self.discovery.sources_digest()[..16], 16)?;
        let chosen = sample(judged, sample_size, seed);
        if chosen.is_empty() {
            return Ok(Vec::new());
        }

        self.engine.ensure_safe_to_run(self.observer)?;
        if !state.is_traced {
            // The run has built nothing, and only a build shows the secrets that build scripts bring in.
            PassingBuild::weave(self, &Selection::default(), Default::default())?;
        }
        let total = chosen.len();
        self.observer.stage("Verifying", &format!("{} by plain edit and `cargo test`", count(total, "mutant")));
        let harness = self.harness()?;
        let files = chosen.iter().map(|&(mutant, _)| catalog[mutant].file).collect();
        let mut tester = PlainTester::start(self.builder, &harness, sources, &state.suite.skipped_tests, &files)?;
        let mut checks = Vec::new();
        for (mutant, verdict) in chosen {
            let edit = PlainEdit::of(&catalog[mutant], sources);
            let mut check = Check { mutant, verdict, result: tester.test(&edit, 0)? };
            for seed in 1..TRIES {
                if check.agrees() || matches!(check.result, CargoTestResult::DoesNotBuild(_)) {
                    break;
                }
                tester.ensure_unmutated_passes()?;
                check.result = tester.test(&edit, seed)?;
            }
            if let CargoTestResult::DoesNotBuild(text) | CargoTestResult::Fails(text) = &mut check.result {
                *text = self.secrets().redact(text);
            }
            checks.push(check);
            self.observer.advance(total);
        }
        Ok(checks)
    }
}
