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
mod handles;
mod parallel;
mod plan;
mod shared;
mod steps;
mod threads;

use std::fmt::Debug;
use std::panic::Location;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Waker};

use crate::choice::Lengths;
use crate::generate::from_fn;
use crate::{Generator, Source, block_on, for_all};
use commands::{ClosureCommand, Command, Invariant, caught};
use shared::Shared;

pub use handles::Handle;
pub use parallel::ParallelSteps;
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
    /// The number of steps, if the user has set one.
    lengths: Option<Lengths>,
    threads: usize,
}

/// A command, with its name and its preconditions.
struct CommandKind<'a, M, S> {
    /// The command's name. Every step of this kind holds a reference to it.
    name: Rc<str>,
    place: Place,
    command: Box<dyn Command<M, S> + 'a>,
    preconditions: Vec<Precondition<'a, M>>,
    weight: u32,
    /// The command as other threads can run it, if they can.
    shared: Option<Box<dyn Shared<M, S> + 'a>>,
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
            lengths: None,
            threads: 2,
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
        self,
        name: &'a str,
        arguments: impl Fn(&M, &mut Source) -> A + 'a,
        on_model: impl Fn(&mut M, A) -> R + 'a,
        on_system: impl AsyncFn(&mut S, A) -> R + 'a,
    ) -> Self {
        self.with_command(name, Box::new(ClosureCommand { arguments, on_model, on_system }))
    }

    #[track_caller]
    fn with_command(mut self, name: &'a str, command: Box<dyn Command<M, S> + 'a>) -> Self {
        self.commands.push(CommandKind {
            name: name.into(),
            place: Location::caller(),
            command,
            preconditions: Vec::new(),
            weight: 1,
            shared: None,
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
        self.latest("when").preconditions.push(Box::new(holds));
        self
    }

    /// Makes the latest command this many times as likely as a command without a weight.
    ///
    /// # Panics
    ///
    /// If there is no command yet, or if `weight` is 0.
    #[track_caller]
    pub fn weight(mut self, weight: u32) -> Self {
        assert!(weight > 0, "a command's weight must be above 0");
        self.latest("weight").weight = weight;
        self
    }

    #[track_caller]
    fn latest(&mut self, method: &str) -> &mut CommandKind<'a, M, S> {
        let Some(latest) = self.commands.last_mut() else { panic!("`{method}` must follow a command") };
        latest
    }

    /// Sets how many steps a case has: a number, or a range such as `..=5000`. A case has fewer only if no command is allowed.
    ///
    /// By default most cases have up to 100 steps, and a few up to 1,000. In a parallel run, this counts the steps before the
    /// threads start.
    #[track_caller]
    pub fn number_of_steps(self, lengths: impl Into<Lengths>) -> Self {
        Self { lengths: Some(lengths.into()), ..self }
    }

    /// Sets how many threads a parallel run uses. The default is 2.
    ///
    /// # Panics
    ///
    /// If `threads` is not from 2 to 4.
    #[track_caller]
    pub fn threads(self, threads: usize) -> Self {
        assert!((2..=4).contains(&threads), "a parallel run takes 2 to 4 threads, but was given {threads}");
        Self { threads, ..self }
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
        for_all(self.steps(), |steps| self.wait_for(self.follow(steps, place)));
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
            self.commands.iter().any(|kind| caught(|| kind.is_allowed(&start)).unwrap_or(true)),
            "Machine: no command is allowed in the model's first state"
        );
        from_fn(move |source: &mut Source| {
            self.plan(&mut (self.model)(), source, self.lengths.unwrap_or(Lengths::ANY)).0
        })
    }

    /// Runs a sequence of commands on a new model and a new system. An async machine runs on [`block_on`].
    ///
    /// # Panics
    ///
    /// If the model and the system disagree, or if an invariant does not hold.
    #[track_caller]
    pub fn run(&self, steps: Steps) {
        self.wait_for(self.follow(steps, Location::caller()));
    }

    fn wait_for(&self, run: impl Future<Output = ()>) {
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
