//! Counts the undetected mutants of a crate for which fitcheck has a witness or a proof.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use benches::corpus::cargo;
use benches::report::{is_proved_equivalent, mutants};
use benches::{read_json, timed};
use serde_json::Value;

/// The kinds of noise that could hide a gap in the tests. The share is also given with their mutants counted in.
const NOISE: [&str; 8] =
    ["write-error", "timing", "metrics", "help-text", "debug-impl", "cache-size", "scratch-buffer", "only-noise"];

#[derive(Clone, Copy, Default)]
pub struct Witnesses {
    /// This includes the mutants that have a proof.
    undetected: usize,
    new_tests: usize,
    edits: usize,
    proofs: usize,
    /// The further mutants that are undetected when noise is included.
    noise: usize,
    seconds: f64,
}

impl Witnesses {
    pub const HEADER: &str = "| Crate | Undetected | New test | Edit | Proof | Share | Noise | Share with noise | Explaining |\n\
                              |---|--:|--:|--:|--:|--:|--:|--:|--:|";

    /// Reads the report of a run in `root`, and then runs fitcheck there again with the noise included.
    pub fn count(report: &Value, root: &Path) -> Result<Self> {
        let count = |is_wanted: fn(&Value) -> bool| mutants(report).filter(|mutant| is_wanted(mutant)).count();
        let proofs = count(is_proved_equivalent);
        let is_gap = |mutant: &&Value| is_undetected(mutant) || is_proved_equivalent(mutant);
        let known: HashSet<&Value> = mutants(report).filter(is_gap).map(|mutant| &mutant["id"]).collect();
        let noise_flags = NOISE.map(|kind| format!("--include-noise={kind}"));
        timed(cargo(root).args(["fitcheck", "--no-explain"]).args(noise_flags), &[0])?;
        let with_noise = read_json(&root.join("target/fitcheck/report.json"))?;
        Ok(Self {
            undetected: known.len(),
            new_tests: count(|mutant| mutant["witness"]["test"].is_string()),
            edits: count(|mutant| mutant["witness"]["edits"].is_array()),
            proofs,
            noise: mutants(&with_noise)
                .filter(|mutant| is_undetected(mutant) && !known.contains(&mutant["id"]))
                .count(),
            seconds: report["fitcheck"]["seconds"]["explain"].as_f64().unwrap_or_default(),
        })
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            undetected: self.undetected + other.undetected,
            new_tests: self.new_tests + other.new_tests,
            edits: self.edits + other.edits,
            proofs: self.proofs + other.proofs,
            noise: self.noise + other.noise,
            seconds: self.seconds + other.seconds,
        }
    }

    pub fn row(&self, name: &str) -> String {
        let Self { undetected, new_tests, edits, proofs, noise, seconds } = self;
        let share_of = |all: usize| 100.0 * (new_tests + edits + proofs) as f64 / all as f64;
        let (share, with_noise) = (share_of(*undetected), share_of(undetected + noise));
        format!(
            "| {name} | {undetected} | {new_tests} | {edits} | {proofs} | {share:.0}% | {noise} | {with_noise:.0}% | {seconds:.0} s |"
        )
    }
}

fn is_undetected(mutant: &Value) -> bool {
    matches!(mutant["status"].as_str(), Some("Survived" | "NoCoverage"))
}
