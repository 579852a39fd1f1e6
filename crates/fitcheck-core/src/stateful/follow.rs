//! Runs a sequence of commands on a new model and a new system.

use super::commands::{CaughtPanic, StepFailure, caught};
use super::{CommandKind, Machine, NamedInvariant, Place, Steps};
use crate::run::{Teardown, fail_at, premise};

impl<M, S> Machine<'_, M, S> {
    /// Runs the steps on a new model and a new system. `machine` is the place to name in reports.
    pub(super) async fn follow(&self, steps: Steps, machine: Place) {
        self.note_premises(&[&steps]);
        let mut model = (self.model)();
        let mut system = Teardown::of(self.system.start().await);
        self.follow_steps(&mut model, system.get(), &steps, machine).await;
    }

    /// Runs the steps, and panics at the first that goes wrong.
    pub(super) async fn follow_steps(&self, model: &mut M, system: &mut S, steps: &Steps, machine: Place) {
        self.check_invariants(model, system, 0, machine).await;
        for (number, step) in (1..).zip(&steps.all) {
            let CommandKind { name, place, command, .. } = &self.commands[step.kind];
            if let Err(failure) = command.run(model, system, &*step.arguments).await {
                let at = format!("at step {number}, `{step:?}`, of the machine at {machine}");
                match failure {
                    StepFailure::Model(panic) => blame_model(panic, &format!("`{name}`"), &at),
                    StepFailure::Results { expected, actual } => fail_at(
                        Some(place.to_string()),
                        format!("`{name}` disagrees with the model"),
                        format!("{at}\n system: {actual}\n  model: {expected}"),
                    ),
                }
            }
            self.check_invariants(model, system, number, machine).await;
        }
        let Some(kind) = steps.undecided.map(|kind| &self.commands[kind]) else { return };
        if let Err(panic) = caught(|| kind.is_allowed(model)) {
            blame_model(panic, &format!("the `when` of `{}`", kind.name), &after(steps.len(), machine));
        }
    }

    async fn check_invariants(&self, model: &M, system: &mut S, step: usize, machine: Place) {
        if let Some(NamedInvariant { name, place, .. }) = self.broken_invariant(model, system).await {
            fail_at(Some(place.to_string()), format!("the invariant `{name}` does not hold"), after(step, machine));
        }
    }

    pub(super) async fn broken_invariant(&self, model: &M, system: &mut S) -> Option<&NamedInvariant<'_, M, S>> {
        for named in &self.invariants {
            if !named.invariant.holds(model, system).await {
                return Some(named);
            }
        }
        None
    }

    /// Notes which commands with a `when` occur in these steps, so that the run can warn of any that never occurs.
    pub(super) fn note_premises(&self, all: &[&Steps]) {
        for (index, CommandKind { name, place, preconditions, .. }) in self.commands.iter().enumerate() {
            if !preconditions.is_empty() {
                premise(place, name, all.iter().flat_map(|steps| &steps.all).any(|step| step.kind == index), || {
                    format!("the command `{name}` at {place} never ran; can its `when` hold?")
                });
            }
        }
    }
}

fn after(step: usize, machine: Place) -> String {
    let when = if step == 0 { "before any step".to_owned() } else { format!("after step {step}") };
    format!("{when} of the machine at {machine}")
}

fn blame_model(CaughtPanic { message, place }: CaughtPanic, part: &str, at: &str) -> ! {
    fail_at(place, format!("the model panicked in {part}"), format!("{at}\n{message}"))
}
