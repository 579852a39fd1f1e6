//! Traits that hide the types of commands and invariants, so that a machine can keep them in lists.

use std::any::Any;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Pending;
use crate::Source;
use crate::alike::alike;
use crate::run::{Fault, Stop};

/// The arguments of one step.
pub trait Arguments {
    fn as_any(&self) -> &dyn Any;
    /// Returns the arguments as in a call, with brackets around them.
    fn listed(&self) -> String;
    /// Drops whatever the step has kept of the system's.
    fn release(&self) {}
}

impl<A: Any + Debug> Arguments for A {
    fn as_any(&self) -> &dyn Any {
        self
    }

    fn listed(&self) -> String {
        if std::any::type_name::<A>().starts_with('(') { format!("{self:?}") } else { format!("({self:?})") }
    }
}

/// Returns a step's arguments as their own type.
pub fn typed<A: Any>(arguments: &dyn Arguments) -> &A {
    arguments.as_any().downcast_ref().expect("these steps are another machine's")
}

pub struct CaughtPanic {
    pub message: String,
    pub place: Option<String>,
}

/// Runs the user's code, and catches a panic. A discard is not caught.
pub fn caught<T>(action: impl FnOnce() -> T) -> Result<T, CaughtPanic> {
    catch_unwind(AssertUnwindSafe(action)).map_err(|payload| match Stop::of(payload) {
        Stop::Discard(discard) => discard.raise(),
        Stop::Fault(Fault::Panic { message, place, .. }) => CaughtPanic { message, place },
        _ => unreachable!("only a discard or a panic unwinds"),
    })
}

/// How a step went wrong.
pub enum StepFailure {
    /// The model and the system gave different results.
    Results { expected: String, actual: String },
    /// The model panicked.
    Model(CaughtPanic),
}

/// A step whose arguments have been drawn and applied to the model.
pub struct Planned {
    pub arguments: Box<dyn Arguments>,
    pub has_model_panicked: bool,
}

pub trait Command<M, S> {
    /// Draws the command's arguments, and applies the command to the model alone. `step` is the step's number.
    fn plan(&self, model: &mut M, source: &mut Source, step: usize) -> Planned;
    /// Applies the command to the model and to the system, and compares their results.
    fn run<'s>(
        &'s self,
        model: &'s mut M,
        system: &'s mut S,
        arguments: &'s dyn Arguments,
    ) -> Pending<'s, Result<(), StepFailure>>;
}

/// A command made of the three closures that the user gave.
pub struct ClosureCommand<G, F, H> {
    pub arguments: G,
    pub on_model: F,
    pub on_system: H,
}

impl<M, S, A, R, G, F, H> Command<M, S> for ClosureCommand<G, F, H>
where
    A: Clone + Debug + 'static,
    R: PartialEq + Debug,
    G: Fn(&M, &mut Source) -> A,
    F: Fn(&mut M, A) -> R,
    H: AsyncFn(&mut S, A) -> R,
{
    fn plan(&self, model: &mut M, source: &mut Source, _: usize) -> Planned {
        let arguments = (self.arguments)(model, source);
        let has_model_panicked = caught(|| (self.on_model)(model, arguments.clone())).is_err();
        Planned { arguments: Box::new(arguments), has_model_panicked }
    }

    fn run<'s>(
        &'s self,
        model: &'s mut M,
        system: &'s mut S,
        arguments: &'s dyn Arguments,
    ) -> Pending<'s, Result<(), StepFailure>> {
        Box::pin(async move {
            let arguments: &A = typed(arguments);
            let expected = caught(|| (self.on_model)(model, arguments.clone())).map_err(StepFailure::Model)?;
            let actual = (self.on_system)(system, arguments.clone()).await;
            if alike(&expected, &actual) {
                return Ok(());
            }
            Err(StepFailure::Results { expected: format!("{expected:?}"), actual: format!("{actual:?}") })
        })
    }
}

pub trait Invariant<M, S> {
    fn holds<'s>(&'s self, model: &'s M, system: &'s mut S) -> Pending<'s, bool>;
}

impl<M, S, F: AsyncFn(&M, &mut S) -> bool> Invariant<M, S> for F {
    fn holds<'s>(&'s self, model: &'s M, system: &'s mut S) -> Pending<'s, bool> {
        Box::pin(self(model, system))
    }
}
