//! Commands and invariants with their types hidden.

use std::any::Any;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Pending;
use crate::Source;
use crate::alike::alike;
use crate::run::{Fault, Stop};

pub trait Arguments: Any + Debug {
    /// With brackets around them.
    fn listed(&self) -> String;
}

impl<A: Any + Debug> Arguments for A {
    fn listed(&self) -> String {
        if std::any::type_name::<A>().starts_with('(') { format!("{self:?}") } else { format!("({self:?})") }
    }
}

pub struct ModelPanic {
    pub message: String,
    pub place: Option<String>,
}

/// Runs the model's code. A discard passes through.
pub fn in_model<T>(action: impl FnOnce() -> T) -> Result<T, ModelPanic> {
    catch_unwind(AssertUnwindSafe(action)).map_err(|payload| match Stop::of(payload) {
        Stop::Discard(discard) => discard.raise(),
        Stop::Fault(Fault::Panic { message, place, .. }) => ModelPanic { message, place },
        _ => unreachable!("only a discard or a panic unwinds"),
    })
}

/// How a step went wrong.
pub enum Miss {
    Results { expected: String, actual: String },
    Model(ModelPanic),
}

pub trait Command<M, S> {
    /// Draws the arguments, and takes the model one step on. Says too whether the model panicked.
    fn plan(&self, model: &mut M, source: &mut Source) -> (Box<dyn Arguments>, bool);
    fn run<'s>(
        &'s self,
        model: &'s mut M,
        system: &'s mut S,
        arguments: &'s dyn Arguments,
    ) -> Pending<'s, Result<(), Miss>>;
}

pub struct Described<G, F, H> {
    pub arguments: G,
    pub on_model: F,
    pub on_system: H,
}

impl<M, S, A, R, G, F, H> Command<M, S> for Described<G, F, H>
where
    A: Clone + Debug + 'static,
    R: PartialEq + Debug,
    G: Fn(&M, &mut Source) -> A,
    F: Fn(&mut M, A) -> R,
    H: AsyncFn(&mut S, A) -> R,
{
    fn plan(&self, model: &mut M, source: &mut Source) -> (Box<dyn Arguments>, bool) {
        let arguments = (self.arguments)(model, source);
        let has_panicked = in_model(|| (self.on_model)(model, arguments.clone())).is_err();
        (Box::new(arguments), has_panicked)
    }

    fn run<'s>(
        &'s self,
        model: &'s mut M,
        system: &'s mut S,
        arguments: &'s dyn Arguments,
    ) -> Pending<'s, Result<(), Miss>> {
        Box::pin(async move {
            let arguments: &A = (arguments as &dyn Any).downcast_ref().expect("these steps are another machine's");
            let expected = in_model(|| (self.on_model)(model, arguments.clone())).map_err(Miss::Model)?;
            let actual = (self.on_system)(system, arguments.clone()).await;
            if alike(&expected, &actual) {
                return Ok(());
            }
            Err(Miss::Results { expected: format!("{expected:?}"), actual: format!("{actual:?}") })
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
