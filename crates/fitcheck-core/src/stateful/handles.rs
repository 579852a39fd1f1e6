//! Values that the system returns for later commands to use, such as ids and open files.
//!
//! Steps are generated before any system exists. So the model and the later steps hold a [`Handle`], which is filled in when the
//! step that makes it runs.

use std::cmp::Ordering;
use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::sync::{Arc, RwLock, TryLockError, TryLockResult};

use super::commands::{Arguments, Command, Planned, StepFailure, caught, typed};
use super::{Machine, Pending};
use crate::Source;

/// Stands for a value that the system returned from a [`Machine::command_with_handle`].
///
/// The model stores and compares handles, but only the system's side of a command may open one. `Debug` shows the number of the
/// step that made it, as in `#3`.
pub struct Handle<T> {
    step: usize,
    value: Arc<RwLock<Option<T>>>,
}

impl<T> Handle<T> {
    /// Returns a copy of the value.
    ///
    /// # Panics
    ///
    /// As [`Self::with`] does.
    #[track_caller]
    pub fn get(&self) -> T
    where
        T: Clone,
    {
        self.with(T::clone)
    }

    /// Calls `action` on the value. Several threads may do that at once.
    ///
    /// # Panics
    ///
    /// If the value has been taken or is being changed, or if the model calls this while the steps are generated.
    #[track_caller]
    pub fn with<R>(&self, action: impl FnOnce(&T) -> R) -> R {
        action(unlocked(self.value.try_read()).as_ref().expect(NO_VALUE))
    }

    /// Calls `action` to change the value.
    ///
    /// # Panics
    ///
    /// As [`Self::with`] does, and if the value is in any other use.
    #[track_caller]
    pub fn with_mut<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        action(unlocked(self.value.try_write()).as_mut().expect(NO_VALUE))
    }

    /// Moves the value out, for a command that uses it up. The model should then forget the handle.
    ///
    /// # Panics
    ///
    /// As [`Self::with_mut`] does.
    #[track_caller]
    pub fn take(&self) -> T {
        unlocked(self.value.try_write()).take().expect(NO_VALUE)
    }
}

/// Returns a lock's guard. Waiting for the lock would hide races, or would never end if one command has the same handle twice.
#[track_caller]
fn unlocked<G>(result: TryLockResult<G>) -> G {
    match result {
        Ok(guard) => guard,
        Err(TryLockError::Poisoned(error)) => error.into_inner(),
        Err(TryLockError::WouldBlock) => {
            panic!("a handle's value cannot be changed or taken while it is in another use")
        }
    }
}

const NO_VALUE: &str = "a handle has a value only for the system's side of a command, and only until it is taken";

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Self { step: self.step, value: Arc::clone(&self.value) }
    }
}

impl<T> Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.step)
    }
}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        self.step == other.step
    }
}

impl<T> Eq for Handle<T> {}

impl<T> PartialOrd for Handle<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Handle<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.step.cmp(&other.step)
    }
}

impl<T> Hash for Handle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.step.hash(state);
    }
}

impl<'a, M: 'a, S: 'a> Machine<'a, M, S> {
    /// Adds a kind of command whose result the model cannot foretell, and which later commands use.
    ///
    /// `on_system` returns the value, and `on_model` gets a handle to it, to keep.
    ///
    /// ```
    /// use std::collections::BTreeMap;
    ///
    /// use fitcheck::stateful::{Handle, Machine};
    /// use fitcheck::{any, generate};
    ///
    /// Machine::new(BTreeMap::<Handle<usize>, u8>::new, Vec::<u8>::new)
    ///     .command_with_handle(
    ///         "insert",
    ///         |_, source| source.draw(any::<u8>()),
    ///         |model, x, key| _ = model.insert(key, x),
    ///         |arena, x| {
    ///             arena.push(x);
    ///             arena.len() - 1
    ///         },
    ///     )
    ///     .command(
    ///         "get",
    ///         |model, source| source.draw(generate::choice(model.keys().cloned())),
    ///         |model, key| model[&key],
    ///         |arena, key| arena[key.get()],
    ///     )
    ///     .when(|model| !model.is_empty())
    ///     .check();
    /// ```
    #[track_caller]
    pub fn command_with_handle<A: Clone + Debug + 'static, T: 'static>(
        self,
        name: &'a str,
        arguments: impl Fn(&M, &mut Source) -> A + 'a,
        on_model: impl Fn(&mut M, A, Handle<T>) + 'a,
        on_system: impl Fn(&mut S, A) -> T + 'a,
    ) -> Self {
        let is_async = self.is_async;
        let on_system = async move |system: &mut S, arguments| on_system(system, arguments);
        Self { is_async, ..self.command_with_handle_async(name, arguments, on_model, on_system) }
    }

    /// Like [`Self::command_with_handle`], with an async closure for the system.
    #[track_caller]
    pub fn command_with_handle_async<A: Clone + Debug + 'static, T: 'static>(
        self,
        name: &'a str,
        arguments: impl Fn(&M, &mut Source) -> A + 'a,
        on_model: impl Fn(&mut M, A, Handle<T>) + 'a,
        on_system: impl AsyncFn(&mut S, A) -> T + 'a,
    ) -> Self {
        self.with_command(name, Box::new(HandleCommand { arguments, on_model, on_system, made: PhantomData }))
    }
}

struct HandleCommand<G, F, H, T> {
    arguments: G,
    on_model: F,
    on_system: H,
    made: PhantomData<T>,
}

/// The arguments of a step, and the handle that it makes.
struct WithHandle<A, T>(A, Handle<T>);

impl<A: Debug + 'static, T: 'static> Arguments for WithHandle<A, T> {
    fn as_any(&self) -> &dyn std::any::Any {
        self
    }

    fn release(&self) {
        let value = unlocked(self.1.value.try_write()).take();
        drop(value);
    }

    fn listed(&self) -> String {
        format!("{} -> {:?}", self.0.listed(), self.1)
    }
}

impl<M, S, A, T, G, F, H> Command<M, S> for HandleCommand<G, F, H, T>
where
    A: Clone + Debug + 'static,
    T: 'static,
    G: Fn(&M, &mut Source) -> A,
    F: Fn(&mut M, A, Handle<T>),
    H: AsyncFn(&mut S, A) -> T,
{
    fn plan(&self, model: &mut M, source: &mut Source, step: usize) -> Planned {
        let arguments = (self.arguments)(model, source);
        let handle = Handle { step, value: Arc::new(RwLock::new(None)) };
        let has_model_panicked = caught(|| (self.on_model)(model, arguments.clone(), handle.clone())).is_err();
        Planned { arguments: Box::new(WithHandle(arguments, handle)), has_model_panicked }
    }

    fn run<'s>(
        &'s self,
        model: &'s mut M,
        system: &'s mut S,
        arguments: &'s dyn Arguments,
    ) -> Pending<'s, Result<(), StepFailure>> {
        Box::pin(async move {
            let WithHandle::<A, T>(arguments, handle) = typed(arguments);
            caught(|| (self.on_model)(model, arguments.clone(), handle.clone())).map_err(StepFailure::Model)?;
            let value = (self.on_system)(system, arguments.clone()).await;
            *unlocked(handle.value.try_write()) = Some(value);
            Ok(())
        })
    }
}
