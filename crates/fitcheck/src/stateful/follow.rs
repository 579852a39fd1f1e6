//! Runs a sequence of commands on a new model and a new system.

use super::commands::{ModelPanic, StepFailure, in_model};
use super::{CommandKind, Machine, NamedInvariant, Place, Steps};
use crate::run::{Teardown, fail_at, premise};

impl<M, S> Machine<'_, M, S> {
    /// Runs the steps, and panics at the first that goes wrong. `machine` is the place to name in reports.
    pub(super) async fn follow(&self, steps: Steps, machine: Place) {
        self.note_premises(&steps);
        let mut model = (self.model)();
        let mut system = Teardown::of(self.system.start().await);
        self.check_invariants(&model, system.get(), 0, machine).await;
        for (number, step) in (1..).zip(&steps.all) {
            let CommandKind { name, place, command, .. } = &self.commands[step.kind];
            if let Err(failure) = command.run(&mut model, system.get(), &*step.arguments).await {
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
            self.check_invariants(&model, system.get(), number, machine).await;
        }
        if let Some(kind) = steps.undecided.map(|kind| &self.commands[kind])
            && let Err(panic) = in_model(|| kind.is_allowed(&model))
        {
            blame_model(panic, &format!("the `when` of `{}`", kind.name), &after(steps.len(), machine));
        }
    }

    async fn check_invariants(&self, model: &M, system: &mut S, step: usize, machine: Place) {
        for NamedInvariant { name, place, invariant } in &self.invariants {
            if !invariant.holds(model, system).await {
                fail_at(Some(place.to_string()), format!("the invariant `{name}` does not hold"), after(step, machine));
            }
        }
    }

    /// Notes which commands with a `when` occur in these steps, so that the run can warn of any that never occurs.
    fn note_premises(&self, steps: &Steps) {
        for (index, CommandKind { name, place, preconditions, .. }) in self.commands.iter().enumerate() {
            if !preconditions.is_empty() {
                premise(place, name, steps.all.iter().any(|step| step.kind == index), || {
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

fn blame_model(ModelPanic { message, place }: ModelPanic, part: &str, at: &str) -> ! {
    fail_at(place, format!("the model panicked in {part}"), format!("{at}\n{message}"))
}
