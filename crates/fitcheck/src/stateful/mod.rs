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
mod steps;

use std::fmt::Debug;
use std::panic::Location;
use std::pin::{Pin, pin};
use std::task::{Context, Waker};

use crate::generate::{choice, from_fn};
use crate::{Generator, Source, any, block_on, fail, for_all};
use commands::{Command, Described, Invariant};

pub use steps::Steps;

type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;
type Precondition<'a, M> = Box<dyn Fn(&M) -> bool + 'a>;

/// A model `M`, a system `S`, and the commands that both must answer alike.
#[must_use]
pub struct Machine<'a, M, S> {
    model: Box<dyn Fn() -> M + 'a>,
    system: Box<dyn Start<S> + 'a>,
    commands: Vec<Kind<'a, M, S>>,
    invariants: Vec<(&'a str, Box<dyn Invariant<M, S> + 'a>)>,
    is_async: bool,
}

struct Kind<'a, M, S> {
    name: &'a str,
    command: Box<dyn Command<M, S> + 'a>,
    preconditions: Vec<Precondition<'a, M>>,
}

trait Start<S> {
    fn start<'s>(&'s self) -> Pending<'s, S>
    where
        S: 's;
}

impl<S, F: AsyncFn() -> S> Start<S> for F {
    fn start<'s>(&'s self) -> Pending<'s, S>
    where
        S: 's,
    {
        Box::pin(self())
    }
}

impl<'a, M: 'a, S: 'a> Machine<'a, M, S> {
    /// Each case gets a new model and a new system. The system is dropped afterwards, even after a
    /// panic, so put any teardown in its `Drop`.
    pub fn new(model: impl Fn() -> M + 'a, system: impl Fn() -> S + 'a) -> Self {
        Self { is_async: false, ..Self::new_async(model, async move || system()) }
    }

    /// For a system that takes an `await` to start.
    pub fn new_async(model: impl Fn() -> M + 'a, system: impl AsyncFn() -> S + 'a) -> Self {
        Self {
            model: Box::new(model),
            system: Box::new(system),
            commands: Vec::new(),
            invariants: Vec::new(),
            is_async: true,
        }
    }

    /// Adds a kind of command. `arguments` draws them, and may look at the model. The model and the
    /// system must then give equal results.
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
    pub fn command_async<A: Clone + Debug + 'static, R: PartialEq + Debug>(
        mut self,
        name: &'a str,
        arguments: impl Fn(&M, &mut Source) -> A + 'a,
        on_model: impl Fn(&mut M, A) -> R + 'a,
        on_system: impl AsyncFn(&mut S, A) -> R + 'a,
    ) -> Self {
        let command = Box::new(Described { arguments, on_model, on_system });
        self.commands.push(Kind { name, command, preconditions: Vec::new() });
        Self { is_async: true, ..self }
    }

    /// The command last added is used only where this holds, also while shrinking.
    ///
    /// # Panics
    ///
    /// If there is no command yet.
    #[track_caller]
    pub fn when(mut self, holds: impl Fn(&M) -> bool + 'a) -> Self {
        self.commands.last_mut().expect("`when` must follow a command").preconditions.push(Box::new(holds));
        self
    }

    /// Must hold at the start, and after each step.
    pub fn invariant(self, name: &'a str, holds: impl Fn(&M, &mut S) -> bool + 'a) -> Self {
        let is_async = self.is_async;
        Self { is_async, ..self.invariant_async(name, async move |model: &M, system: &mut S| holds(model, system)) }
    }

    /// Like [`Self::invariant`], with an async closure.
    pub fn invariant_async(mut self, name: &'a str, holds: impl AsyncFn(&M, &mut S) -> bool + 'a) -> Self {
        self.invariants.push((name, Box::new(holds)));
        Self { is_async: true, ..self }
    }

    /// Tests the machine as [`for_all`] would. For settings, give [`Self::steps`] and [`Self::run`] to a `Runner`.
    ///
    /// # Panics
    ///
    /// If some sequence of commands fails, or if no command is ever allowed.
    #[track_caller]
    pub fn check(&self) {
        let place = Location::caller();
        for_all(self.steps(), |steps| self.run_at(steps, place));
    }

    /// The generator of sequences of commands.
    ///
    /// # Panics
    ///
    /// If no command is allowed at the start.
    #[track_caller]
    pub fn steps(&self) -> impl Generator<Value = Steps> {
        let start = (self.model)();
        assert!(
            self.commands.iter().any(|kind| kind.is_allowed(&start)),
            "Machine: no command is allowed in the model's first state"
        );
        let kinds = choice(0..self.commands.len());
        from_fn(move |source: &mut Source| {
            let (mut model, mut steps, used) = ((self.model)(), Steps::default(), self.used_kinds(source));
            source.repeat(.., |source| {
                let drawn = source.draw(&kinds);
                let index = if used.contains(&drawn) { drawn } else { used[drawn % used.len()] };
                let kind = &self.commands[index];
                if kind.is_allowed(&model) {
                    steps.push(index, kind.name, kind.command.plan(&mut model, source));
                }
            });
            steps
        })
    }

    /// Half of the cases leave out some kinds. With no `pop`, a queue gets to be full.
    fn used_kinds(&self, source: &mut Source) -> Vec<usize> {
        let is_picky = source.draw(any());
        let used: Vec<usize> = (0..self.commands.len()).filter(|_| !(source.draw(any()) && is_picky)).collect();
        if used.is_empty() { (0..self.commands.len()).collect() } else { used }
    }

    /// Runs a sequence on a new model and system. An async machine runs on [`block_on`].
    ///
    /// # Panics
    ///
    /// If they disagree, or an invariant does not hold.
    #[track_caller]
    pub fn run(&self, steps: Steps) {
        self.run_at(steps, Location::caller());
    }

    fn run_at(&self, steps: Steps, place: &'static Location<'static>) {
        let run = self.follow(steps, place);
        if self.is_async {
            block_on(run);
        } else {
            // Nothing in it waits.
            let _ = pin!(run).poll(&mut Context::from_waker(Waker::noop()));
        }
    }

    /// Like [`Self::run`], for an executor of your own.
    #[track_caller]
    pub fn run_async(&self, steps: Steps) -> impl Future<Output = ()> {
        self.follow(steps, Location::caller())
    }

    async fn follow(&self, steps: Steps, place: &'static Location<'static>) {
        let (mut model, mut system) = ((self.model)(), self.system.start().await);
        self.check_invariants(&model, &mut system, 0, place).await;
        for (number, step) in (1..).zip(steps.0) {
            let Kind { name, command, .. } = &self.commands[step.kind];
            if let Err((expected, actual)) = command.run(&mut model, &mut system, &*step.arguments).await {
                let details = format!(
                    "at step {number}, `{step:?}`, of the machine at {place}\n system: {actual}\n  model: {expected}"
                );
                fail(format!("`{name}` disagrees with the model"), details);
            }
            self.check_invariants(&model, &mut system, number, place).await;
        }
    }

    async fn check_invariants(&self, model: &M, system: &mut S, step: usize, place: &'static Location<'static>) {
        for (name, invariant) in &self.invariants {
            if !invariant.holds(model, system).await {
                let when = if step == 0 { "before any step".to_owned() } else { format!("after step {step}") };
                fail(format!("the invariant `{name}` does not hold"), format!("{when} of the machine at {place}"));
            }
        }
    }
}

impl<M, S> Kind<'_, M, S> {
    fn is_allowed(&self, model: &M) -> bool {
        self.preconditions.iter().all(|holds| holds(model))
    }
}
