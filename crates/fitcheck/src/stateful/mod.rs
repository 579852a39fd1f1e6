//! Tests a system that has state against a simple model, on generated sequences of commands.
//!
//! ```
//! use std::collections::VecDeque;
//!
//! use fitcheck::any;
//! use fitcheck::stateful::Machine;
//!
//! Machine::new(Vec::<u8>::new, VecDeque::<u8>::new)
//!     .command("push", |_, source| source.draw(any::<u8>()), |model, x| model.push(x), |queue, x| queue.push_back(x))
//!     .command("pop", |_, _| (), |model, ()| Some(model.remove(0)), |queue, ()| queue.pop_front())
//!     .when(|model| !model.is_empty())
//!     .invariant("the lengths agree", |model, queue| model.len() == queue.len())
//!     .check();
//! ```

mod commands;
mod follow;
mod steps;

use std::fmt::Debug;
use std::panic::Location;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Waker};

use crate::generate::{choice, from_fn};
use crate::{Generator, Source, any, block_on, for_all};
use commands::{ClosureCommand, Command, Invariant, in_model};

pub use steps::Steps;

type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;
type Place = &'static Location<'static>;
type Precondition<'a, M> = Box<dyn Fn(&M) -> bool + 'a>;

/// A model `M`, a system `S`, and a set of commands to which both must give the same results.
#[must_use]
pub struct Machine<'a, M, S> {
    model: Box<dyn Fn() -> M + 'a>,
    system: Box<dyn StartSystem<S> + 'a>,
    commands: Vec<CommandKind<'a, M, S>>,
    invariants: Vec<NamedInvariant<'a, M, S>>,
    is_async: bool,
}

/// A command, with its name and its preconditions.
struct CommandKind<'a, M, S> {
    /// The command's name. Every step of this kind holds a reference to it.
    name: Rc<str>,
    place: Place,
    command: Box<dyn Command<M, S> + 'a>,
    preconditions: Vec<Precondition<'a, M>>,
}

struct NamedInvariant<'a, M, S> {
    name: &'a str,
    place: Place,
    invariant: Box<dyn Invariant<M, S> + 'a>,
}

/// A function that makes a new system.
trait StartSystem<S> {
    fn start<'s>(&'s self) -> Pending<'s, S>
    where
        S: 's;
}

impl<S, F: AsyncFn() -> S> StartSystem<S> for F {
    fn start<'s>(&'s self) -> Pending<'s, S>
    where
        S: 's,
    {
        Box::pin(self())
    }
}

impl<'a, M: 'a, S: 'a> Machine<'a, M, S> {
    /// Makes a machine from two functions, which give each case a new model and a new system.
    ///
    /// The system is dropped after the case, even if the case panics. So put any teardown in the system's `Drop`.
    pub fn new(model: impl Fn() -> M + 'a, system: impl Fn() -> S + 'a) -> Self {
        Self { is_async: false, ..Self::new_async(model, async move || system()) }
    }

    /// Like [`Self::new`], for a system that is made by an async function.
    pub fn new_async(model: impl Fn() -> M + 'a, system: impl AsyncFn() -> S + 'a) -> Self {
        Self {
            model: Box::new(model),
            system: Box::new(system),
            commands: Vec::new(),
            invariants: Vec::new(),
            is_async: true,
        }
    }

    /// Adds a kind of command.
    ///
    /// `arguments` draws the command's arguments, and may look at the model. `on_model` and `on_system` apply the
    /// command, and must return equal results. As in [`laws`](crate::laws), NaN counts as equal to NaN.
    #[track_caller]
    pub fn command<A: Clone + Debug + 'static, R: PartialEq + Debug>(
        self,
        name: &'a str,
        arguments: impl Fn(&M, &mut Source) -> A + 'a,
        on_model: impl Fn(&mut M, A) -> R + 'a,
        on_system: impl Fn(&mut S, A) -> R + 'a,
    ) -> Self {
        let is_async = self.is_async;
        Self {
            is_async,
            ..self.command_async(name, arguments, on_model, async move |system: &mut S, arguments| {
                on_system(system, arguments)
            })
        }
    }

    /// Like [`Self::command`], with an async closure for the system.
    #[track_caller]
    pub fn command_async<A: Clone + Debug + 'static, R: PartialEq + Debug>(
        mut self,
        name: &'a str,
        arguments: impl Fn(&M, &mut Source) -> A + 'a,
        on_model: impl Fn(&mut M, A) -> R + 'a,
        on_system: impl AsyncFn(&mut S, A) -> R + 'a,
    ) -> Self {
        let command = Box::new(ClosureCommand { arguments, on_model, on_system });
        self.commands.push(CommandKind {
            name: name.into(),
            place: Location::caller(),
            command,
            preconditions: Vec::new(),
        });
        Self { is_async: true, ..self }
    }

    /// Gives the latest command a precondition. The command is used only in states of the model where `holds` is
    /// true, even while shrinking.
    ///
    /// If the command is never used in a whole run, the run passes with a warning.
    ///
    /// # Panics
    ///
    /// If there is no command yet.
    #[track_caller]
    pub fn when(mut self, holds: impl Fn(&M) -> bool + 'a) -> Self {
        self.commands.last_mut().expect("`when` must follow a command").preconditions.push(Box::new(holds));
        self
    }

    /// Adds a condition that must hold at the start, and after each step.
    #[track_caller]
    pub fn invariant(self, name: &'a str, holds: impl Fn(&M, &mut S) -> bool + 'a) -> Self {
        let is_async = self.is_async;
        Self { is_async, ..self.invariant_async(name, async move |model: &M, system: &mut S| holds(model, system)) }
    }

    /// Like [`Self::invariant`], with an async closure.
    #[track_caller]
    pub fn invariant_async(mut self, name: &'a str, holds: impl AsyncFn(&M, &mut S) -> bool + 'a) -> Self {
        self.invariants.push(NamedInvariant { name, place: Location::caller(), invariant: Box::new(holds) });
        Self { is_async: true, ..self }
    }

    /// Tests the machine on generated sequences of commands, as [`for_all`] would.
    ///
    /// To change settings, pass [`Self::steps`] and [`Self::run`] to a [`Runner`](crate::Runner) instead.
    ///
    /// # Panics
    ///
    /// If some sequence of commands fails, or if no command is allowed in the model's first state.
    #[track_caller]
    pub fn check(&self) {
        let place = Location::caller();
        for_all(self.steps(), |steps| self.run_at(steps, place));
    }

    /// Returns the generator of sequences of commands.
    ///
    /// # Panics
    ///
    /// If no command is allowed in the model's first state.
    #[track_caller]
    pub fn steps(&self) -> impl Generator<Value = Steps> {
        let start = (self.model)();
        assert!(
            self.commands.iter().any(|kind| in_model(|| kind.is_allowed(&start)).unwrap_or(true)),
            "Machine: no command is allowed in the model's first state"
        );
        let kinds = choice(0..self.commands.len());
        from_fn(move |source: &mut Source| {
            let mut model = (self.model)();
            let mut steps = Steps::default();
            let used = self.used_kinds(source);
            // A panic in the model ends the sequence here. Running the steps raises the same panic again, and it is
            // then reported as their failure.
            let mut has_panicked = false;
            source.repeat(.., |source| {
                if has_panicked {
                    return;
                }
                let drawn = source.draw(&kinds);
                let index = if used.contains(&drawn) { drawn } else { used[drawn % used.len()] };
                let kind = &self.commands[index];
                let is_allowed =
                    if kind.preconditions.is_empty() { Ok(true) } else { in_model(|| kind.is_allowed(&model)) };
                match is_allowed {
                    Ok(true) => {
                        let planned = kind.command.plan(&mut model, source);
                        has_panicked = planned.has_model_panicked;
                        steps.push(index, &kind.name, planned.arguments);
                    }
                    Ok(false) => {}
                    Err(_) => {
                        steps.undecided = Some(index);
                        has_panicked = true;
                    }
                }
            });
            steps
        })
    }

    /// Chooses the kinds of command that a case may use.
    ///
    /// Half of the cases leave some kinds out, which reaches states that a mix would not. For example, a queue
    /// fills up only if `pop` is rare.
    fn used_kinds(&self, source: &mut Source) -> Vec<usize> {
        let is_picky = source.draw(any());
        let used: Vec<usize> = (0..self.commands.len()).filter(|_| !(source.draw(any()) && is_picky)).collect();
        if used.is_empty() { (0..self.commands.len()).collect() } else { used }
    }

    /// Runs a sequence of commands on a new model and a new system. An async machine runs on [`block_on`].
    ///
    /// # Panics
    ///
    /// If the model and the system disagree, or if an invariant does not hold.
    #[track_caller]
    pub fn run(&self, steps: Steps) {
        self.run_at(steps, Location::caller());
    }

    fn run_at(&self, steps: Steps, place: Place) {
        let run = self.follow(steps, place);
        if self.is_async {
            block_on(run);
        } else {
            // A machine without async parts never waits, so one poll runs it to its end.
            let _ = pin!(run).poll(&mut Context::from_waker(Waker::noop()));
        }
    }

    /// Like [`Self::run`], but returns a future for you to run on your own executor.
    #[track_caller]
    pub fn run_async(&self, steps: Steps) -> impl Future<Output = ()> {
        self.follow(steps, Location::caller())
    }
}

impl<M, S> CommandKind<'_, M, S> {
    fn is_allowed(&self, model: &M) -> bool {
        self.preconditions.iter().all(|holds| holds(model))
    }
}
