//! Runs a machine's commands from several threads, and checks that some order of them fits the model.

use std::fmt::{self, Write};
use std::future::poll_fn;
use std::panic::Location;
use std::pin::pin;
use std::task::Poll;

use super::commands::{CaughtPanic, caught};
use super::shared::{Reply, Shared};
use super::steps::Step;
use super::{Machine, Place, Steps, threads};
use crate::generate::alternatives::by_weight;
use crate::generate::from_fn;
use crate::run::{Teardown, fail_at};
use crate::{Generator, Source, for_all};

/// The most steps before the threads start, unless the machine sets a number.
const MOST_FIRST_STEPS: usize = 12;
/// The most steps of all threads together. The number of their orders grows very quickly.
const MOST_PARALLEL_STEPS: usize = 8;
/// How often each case runs. One run shows only one of the ways in which the threads can overlap.
const ROUNDS: usize = 8;

/// Some steps that run one after another, and then steps for each of several threads.
pub struct ParallelSteps {
    first: Steps,
    threads: Vec<Steps>,
}

impl ParallelSteps {
    /// Returns the number of all steps.
    pub fn len(&self) -> usize {
        self.first.len() + self.threads.iter().map(Steps::len).sum::<usize>()
    }

    /// Returns whether there are no steps.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl fmt::Debug for ParallelSteps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}\nand then, at the same time", self.first)?;
        for (number, thread) in (1..).zip(&self.threads) {
            write!(f, "\n  thread {number}: {:?}", thread.all)?;
        }
        Ok(())
    }
}

impl<'a, M: Clone + 'a, S: Sync + 'a> Machine<'a, M, S> {
    /// Tests the machine for races. Each case runs a few commands of any kind, and then [shared](Self::shared_command) commands
    /// from several threads at once.
    ///
    /// The case passes if the model gives the same results for some order of those commands that keeps each thread's own order,
    /// and the invariants hold at the end of it.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    ///
    /// use fitcheck::stateful::Machine;
    ///
    /// Machine::new(|| 0, || AtomicU32::new(0))
    ///     .shared_command("add", |_, _| (), |model, ()| *model += 1, |counter, ()| _ = counter.fetch_add(1, SeqCst))
    ///     .shared_command("read", |_, _| (), |model, ()| *model, |counter, ()| counter.load(SeqCst))
    ///     .check_parallel();
    /// ```
    ///
    /// # Panics
    ///
    /// If some case fails, or as [`Self::parallel_steps`] does.
    #[track_caller]
    pub fn check_parallel(&self) {
        let place = Location::caller();
        for_all(self.parallel_steps(), |steps| self.wait_for(self.follow_parallel(steps, place)));
    }

    /// Returns the generator of the cases of [`Self::check_parallel`].
    ///
    /// # Panics
    ///
    /// If the machine has no shared command.
    #[track_caller]
    pub fn parallel_steps(&self) -> impl Generator<Value = ParallelSteps> {
        let shared: Vec<usize> =
            (0..self.commands.len()).filter(|&kind| self.commands[kind].shared.is_some()).collect();
        assert!(!shared.is_empty(), "Machine: a parallel run needs a `shared_command`");
        let weights: Vec<u32> = shared.iter().map(|&kind| self.commands[kind].weight).collect();
        let kinds = from_fn(move |source: &mut Source| {
            shared[source.pick(shared.len(), |source| by_weight(&mut source.random.rng, &weights))]
        });
        from_fn(move |source: &mut Source| {
            let mut start = (self.model)();
            let (first, has_panicked) =
                self.plan(&mut start, source, self.lengths.unwrap_or((..=MOST_FIRST_STEPS).into()));
            let mut threads: Vec<Steps> = (0..self.threads).map(|_| Steps::default()).collect();
            let mut model = start.clone();
            let mut count = 0;
            source.repeat(if has_panicked { 0..=0 } else { 2..=MOST_PARALLEL_STEPS }, |source| {
                // The steps go to the threads in turn, unless the choice says otherwise.
                let thread = (count + source.pick(self.threads, |source| usize::from(source.random.rng.one_in(4))))
                    % self.threads;
                let index = source.draw(&kinds);
                let kind = &self.commands[index];
                count += 1;
                if caught(|| kind.is_allowed(&model)).unwrap_or(false) {
                    let mut next = model.clone();
                    threads[thread].push(index, &kind.name, kind.command.plan(&mut next, source, 0).arguments);
                    if self.allows_every_order(&start, &threads) {
                        model = next;
                    } else {
                        threads[thread].all.pop();
                    }
                }
            });
            ParallelSteps { first, threads }
        })
    }

    /// Runs one case of [`Self::parallel_steps`], several times.
    ///
    /// # Panics
    ///
    /// If no order of the commands fits the model.
    #[track_caller]
    pub fn run_parallel(&self, steps: ParallelSteps) {
        self.wait_for(self.follow_parallel(steps, Location::caller()));
    }

    async fn follow_parallel(&self, ParallelSteps { first, threads }: ParallelSteps, machine: Place) {
        self.note_premises(&[&first].into_iter().chain(&threads).collect::<Vec<_>>());
        for round in 0..ROUNDS {
            let mut model = (self.model)();
            let mut system = Teardown::of(self.system.start().await);
            self.follow_steps(&mut model, system.get(), &first, machine).await;
            let calls = threads
                .iter()
                .map(|thread| thread.all.iter().map(|step| self.shared(step).call(&*step.arguments)).collect());
            let replies: Result<Vec<_>, _> =
                threads::run_together(system.get(), calls.collect(), round).into_iter().collect();
            let replies = replies.unwrap_or_else(|CaughtPanic { message, place }| {
                fail_at(place, "a command panicked while others ran", format!("in the machine at {machine}\n{message}"))
            });
            self.check_replies(model, system.get(), &threads, &replies, machine).await;
            first.all.iter().for_each(|step| step.arguments.release());
        }
    }

    /// Panics unless some order of the threads' steps gives these replies, and a model for which the invariants hold.
    async fn check_replies(&self, start: M, system: &mut S, threads: &[Steps], replies: &[Vec<Reply>], machine: Place) {
        let mut ends = Vec::new();
        let mut fits = |model: &mut M, thread: usize, at: usize| {
            let step = &threads[thread].all[at];
            self.shared(step).fits(model, &*step.arguments, Some(&replies[thread][at]))
        };
        each_order(start, threads, &mut vec![0; threads.len()], &mut fits, &mut |end| ends.push(end));
        let mut details = format!("in the machine at {machine}");
        let mut broken = None;
        for model in &ends {
            // An invariant may assert, and so panic for a wrong order.
            let mut check = pin!(self.broken_invariant(model, system));
            let result = poll_fn(|context| {
                caught(|| check.as_mut().poll(context))
                    .map_or_else(|panic| Poll::Ready(Err(panic)), |poll| poll.map(Ok))
            });
            broken = match result.await {
                Ok(None) => return,
                Ok(Some(invariant)) => Some(format!("the invariant `{}` does not hold", invariant.name)),
                Err(CaughtPanic { message, .. }) => Some(format!("an invariant panics: {message}")),
            };
        }
        for (number, (thread, replies)) in (1..).zip(threads.iter().zip(replies)) {
            for (step, reply) in thread.all.iter().zip(replies) {
                let _ = write!(details, "\n  thread {number}: {step:?} returned {}", self.shared(step).describe(reply));
            }
        }
        if let Some(broken) = broken {
            let _ = write!(details, "\nsome orders give these results, but then {broken}");
        }
        fail_at(Some(machine.to_string()), "no order of the parallel commands fits the model", details)
    }

    /// Returns whether each step is allowed, and the model does not panic, in whatever order the threads run.
    fn allows_every_order(&self, start: &M, threads: &[Steps]) -> bool {
        let mut is_allowed = true;
        let mut apply = |model: &mut M, thread: usize, at: usize| {
            let step = &threads[thread].all[at];
            is_allowed = is_allowed
                && self.commands[step.kind].is_allowed(model)
                && self.shared(step).fits(model, &*step.arguments, None);
            is_allowed
        };
        caught(|| each_order(start.clone(), threads, &mut vec![0; threads.len()], &mut apply, &mut drop)).is_ok()
            && is_allowed
    }

    fn shared(&self, step: &Step) -> &dyn Shared<M, S> {
        self.commands[step.kind].shared.as_deref().expect("these steps are another machine's")
    }
}

/// Applies the remaining steps to the model in every order, and passes each last model to `end`. `done` counts the steps that
/// each thread has made. An order is given up when `apply`, which gets the indexes of a thread and its step, returns false.
fn each_order<M: Clone>(
    model: M,
    threads: &[Steps],
    done: &mut [usize],
    apply: &mut dyn FnMut(&mut M, usize, usize) -> bool,
    end: &mut dyn FnMut(M),
) {
    let mut is_over = true;
    for (index, thread) in threads.iter().enumerate() {
        if done[index] < thread.len() {
            is_over = false;
            let mut next = model.clone();
            if apply(&mut next, index, done[index]) {
                done[index] += 1;
                each_order(next, threads, done, apply, end);
                done[index] -= 1;
            }
        }
    }
    if is_over {
        end(model);
    }
}
