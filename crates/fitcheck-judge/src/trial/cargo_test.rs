//! The last trial of an undetected mutant whose file a build script reads as text.
//!
//! Neither a switch nor an own build shows the edit to the script. Only the user's own `cargo test` does.

use super::confirm::failures_to_kill;
use super::{Trial, unexpected};
use crate::{Assignment, CargoTestResult, Judgement, Killer, Method, Request, Response, Verdict};

const REASON: &str = "a build script reads its file, so plain `cargo test` judged it";

impl Trial {
    /// `undetected` is the judgement so far. It stands if `cargo test` passes too.
    pub async fn judge_by_cargo_test(&self, mutant: &Assignment, undetected: Judgement) -> Judgement {
        let mut result = self.cargo_test(mutant).await;
        for _ in 1..failures_to_kill(!self.flaky_at_start.is_empty()) {
            if matches!(result, CargoTestResult::Fails(_)) {
                result = self.cargo_test(mutant).await;
            }
        }
        let mut judgement = undetected;
        match result {
            CargoTestResult::Unavailable => return judgement,
            CargoTestResult::Passes => {}
            CargoTestResult::DoesNotBuild(message) => judgement.verdict = Verdict::Invalid(message),
            CargoTestResult::Fails(output) => {
                judgement.verdict = Verdict::Killed(Killer::CargoTest);
                judgement.evidence.output = output;
            }
            CargoTestResult::Exceeds(resource) => {
                judgement.verdict = Verdict::Killed(Killer::CargoTest);
                judgement.evidence.output = format!("`cargo test` was stopped for {resource}");
            }
        }
        if judgement.verdict.is_detected() {
            self.mailbox.ask(Request::CheckCargoTest).await;
        }
        judgement.evidence.method = Method::OwnBuild(REASON.to_owned());
        judgement.duration += self.mailbox.elapsed();
        judgement
    }

    async fn cargo_test(&self, mutant: &Assignment) -> CargoTestResult {
        match self.mailbox.ask(Request::CargoTest(mutant.key.clone())).await {
            Response::CargoTest(result) => result,
            other => unexpected(&other),
        }
    }
}
