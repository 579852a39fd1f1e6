//! Commands and invariants with their types hidden.

use std::any::Any;
use std::fmt::Debug;

use super::Pending;
use crate::Source;

pub trait Arguments: Any + Debug {
    /// With brackets around them.
    fn listed(&self) -> String;
}

impl<A: Any + Debug> Arguments for A {
    fn listed(&self) -> String {
        if std::any::type_name::<A>().starts_with('(') { format!("{self:?}") } else { format!("({self:?})") }
    }
}

/// The model's result, and the system's.
type Disagreement = (String, String);

pub trait Command<M, S> {
    /// Draws the arguments, and takes the model one step on.
    fn plan(&self, model: &mut M, source: &mut Source) -> Box<dyn Arguments>;
    fn run<'s>(
        &'s self,
        model: &'s mut M,
        system: &'s mut S,
        arguments: &'s dyn Arguments,
    ) -> Pending<'s, Result<(), Disagreement>>;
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
    fn plan(&self, model: &mut M, source: &mut Source) -> Box<dyn Arguments> {
        let arguments = (self.arguments)(model, source);
        (self.on_model)(model, arguments.clone());
        Box::new(arguments)
    }

    fn run<'s>(
        &'s self,
        model: &'s mut M,
        system: &'s mut S,
        arguments: &'s dyn Arguments,
    ) -> Pending<'s, Result<(), Disagreement>> {
        Box::pin(async move {
            let arguments: &A = (arguments as &dyn Any).downcast_ref().expect("these steps are another machine's");
            let (expected, actual) =
                ((self.on_model)(model, arguments.clone()), (self.on_system)(system, arguments.clone()).await);
            if expected == actual { Ok(()) } else { Err((format!("{expected:?}"), format!("{actual:?}"))) }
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
