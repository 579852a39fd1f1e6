//! Commands that several threads can run at once, on one system.

use std::any::Any;
use std::fmt::Debug;
use std::marker::PhantomData;
use std::rc::Rc;

use super::Machine;
use super::commands::{Arguments, typed};
use crate::Source;
use crate::alike::alike;

/// What the system returned from a step.
pub type Reply = Box<dyn Any + Send>;
/// A step that is ready to run on any thread.
pub type Call<'c, S> = Box<dyn FnOnce(&S) -> Reply + Send + 'c>;

pub trait Shared<M, S> {
    fn call(&self, arguments: &dyn Arguments) -> Call<'_, S>;
    /// Applies the command to the model. Returns whether the model gives this reply, if there is one to compare.
    fn fits(&self, model: &mut M, arguments: &dyn Arguments, reply: Option<&Reply>) -> bool;
    fn describe(&self, reply: &Reply) -> String;
}

struct SharedClosures<F, H, A, R> {
    on_model: Rc<F>,
    on_system: Rc<H>,
    types: PhantomData<fn(A) -> R>,
}

impl<M, S, A, R, F, H> Shared<M, S> for SharedClosures<F, H, A, R>
where
    A: Clone + Send + 'static,
    R: PartialEq + Debug + Send + 'static,
    F: Fn(&mut M, A) -> R,
    H: Fn(&S, A) -> R + Sync,
{
    fn call(&self, arguments: &dyn Arguments) -> Call<'_, S> {
        let (on_system, arguments) = (&*self.on_system, typed::<A>(arguments).clone());
        Box::new(move |system| Box::new(on_system(system, arguments)))
    }

    fn fits(&self, model: &mut M, arguments: &dyn Arguments, reply: Option<&Reply>) -> bool {
        let expected = (self.on_model)(model, typed::<A>(arguments).clone());
        reply.and_then(|reply| reply.downcast_ref::<R>()).is_none_or(|actual| alike(&expected, actual))
    }

    fn describe(&self, reply: &Reply) -> String {
        reply.downcast_ref::<R>().map(|reply| format!("{reply:?}")).unwrap_or_default()
    }
}

impl<'a, M: 'a, S: 'a> Machine<'a, M, S> {
    /// Like [`Self::command`], for a command that needs only a shared reference to the system. [`Self::check_parallel`] runs
    /// such commands from several threads.
    #[track_caller]
    pub fn shared_command<A: Clone + Debug + Send + 'static, R: PartialEq + Debug + Send + 'static>(
        self,
        name: &'a str,
        arguments: impl Fn(&M, &mut Source) -> A + 'a,
        on_model: impl Fn(&mut M, A) -> R + 'a,
        on_system: impl Fn(&S, A) -> R + Sync + 'a,
    ) -> Self {
        let (on_model, on_system) = (Rc::new(on_model), Rc::new(on_system));
        let shared =
            SharedClosures { on_model: Rc::clone(&on_model), on_system: Rc::clone(&on_system), types: PhantomData };
        let mut machine = self.command(
            name,
            arguments,
            move |model, arguments| on_model(model, arguments),
            move |system, arguments| on_system(system, arguments),
        );
        machine.latest("shared_command").shared = Some(Box::new(shared));
        machine
    }
}
