//! Runs async tasks in a generated order, to find the races between them.
//!
//! ```
//! use std::cell::Cell;
//!
//! use fitcheck::tasks::{Schedule, yield_now};
//!
//! fitcheck::check(|schedule: Schedule| {
//!     let balance = &Cell::new(0);
//!     let deposit = || async move {
//!         yield_now().await;
//!         balance.set(balance.get() + 1);
//!     };
//!     schedule.run(|tasks| async move {
//!         let (first, second) = (tasks.spawn(deposit()), tasks.spawn(deposit()));
//!         first.await;
//!         second.await;
//!     });
//!     balance.get() == 2
//! });
//! ```

use std::cell::{Cell, RefCell};
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};

use crate::choice::Log;
use crate::generate::{from_fn, vec};
use crate::{Arbitrary, Source, fail};

/// A pick is taken modulo the number of ready tasks. This count is a multiple of every number up to 8.
const PICKS: usize = 840;

/// The order in which tasks get their turns. It is an input like any other, so a failing order shrinks, and replays exactly.
///
/// Once a schedule has run, `Debug` lists the task of each turn. The main task is 0, and the others count from 1 as they are spawned.
#[derive(Clone)]
pub struct Schedule {
    /// Which of the ready tasks runs, each time that several are ready. After the last pick, it is the one that has waited longest.
    picks: Vec<usize>,
    turns: Log,
}

impl Arbitrary for Schedule {
    fn arbitrary(source: &mut Source) -> Self {
        let pick = from_fn(|source: &mut Source| source.pick(PICKS, random_pick));
        Self { picks: source.draw(vec(pick, ..)), turns: source.log() }
    }
}

/// Half of the cases mostly pick the task that became ready last. That lets one task run far ahead of the others.
fn random_pick(source: &mut Source) -> usize {
    let random = &mut source.random;
    if random.style & 2 == 0 && !random.rng.one_in(4) { PICKS - 1 } else { random.rng.below(PICKS) }
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let turns = self.turns.entries();
        if turns.is_empty() { write!(f, "picks {:?}", self.picks) } else { write!(f, "turns [{}]", turns.join(", ")) }
    }
}

type Task<'a> = Pin<Box<dyn Future<Output = ()> + 'a>>;

/// Starts tasks that run in the order of a [`Schedule`].
#[derive(Clone, Default)]
pub struct Tasks<'a> {
    /// Each task that has not ended, by its number. A task is taken out while it runs.
    all: Rc<RefCell<Vec<Option<Task<'a>>>>>,
    ready: Ready,
}

/// The numbers of the tasks that can run, in the order in which they became ready.
#[derive(Clone, Default)]
struct Ready(Arc<Mutex<Vec<usize>>>);

impl Ready {
    fn numbers(&self) -> MutexGuard<'_, Vec<usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct TaskWaker {
    ready: Ready,
    number: usize,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        let mut ready = self.ready.numbers();
        if !ready.contains(&self.number) {
            ready.push(self.number);
        }
    }
}

/// Drops the unfinished tasks, however a run ends. They may hold clones of [`Tasks`], and would otherwise keep each other alive.
struct Unfinished<'a>(Tasks<'a>);

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        drop(self.0.all.take());
    }
}

impl Schedule {
    /// Runs the main task, and the tasks that it spawns, on this thread. Returns as soon as the main task has ended.
    ///
    /// Only the tasks may wake each other. Locks and channels work, tokio's included, but timers and I/O do not. Do not call
    /// this inside another runtime, whose rules would then apply to the tasks.
    ///
    /// # Panics
    ///
    /// If a task panics, or if every task is waiting for another.
    #[track_caller]
    pub fn run<'a, F: Future<Output: 'a> + 'a>(&self, main: impl FnOnce(Tasks<'a>) -> F) -> F::Output {
        #[cfg(feature = "tokio")]
        if crate::executor::is_in_runtime() {
            crate::run::misuse(
                "a `Schedule` cannot run inside a tokio runtime\n\nhelp: use it in a property that is not `async`",
            );
        }
        let Unfinished(tasks) = &Unfinished(Tasks::default());
        // The main task gets its number before it can spawn any other.
        let slot = Rc::new(Cell::new(None::<F>));
        let result = tasks.spawn({
            let slot = Rc::clone(&slot);
            async move { slot.take().expect("the main task is set before it runs").await }
        });
        slot.set(Some(main(tasks.clone())));
        self.turns.entries().clear();
        let mut picks = self.picks.iter();
        loop {
            if let Some(value) = result.0.value.take() {
                return value;
            }
            let mut ready = tasks.ready.numbers();
            let index = match ready.len() {
                0 => fail(
                    "the tasks are deadlocked",
                    "every task is waiting; if that is for a timer, I/O or a runtime around the schedule, it cannot be tested this way",
                ),
                1 => 0,
                count => picks.next().map_or(0, |pick| pick % count),
            };
            let number = ready.remove(index);
            drop(ready);
            let Some(mut task) = tasks.all.borrow_mut()[number].take() else { continue };
            self.turns.entries().push(number.to_string());
            let waker = Waker::from(Arc::new(TaskWaker { ready: tasks.ready.clone(), number }));
            if task.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {
                tasks.all.borrow_mut()[number] = Some(task);
            }
        }
    }
}

impl<'a> Tasks<'a> {
    /// Starts a task. Awaiting the result gives the task's value, but the task runs in any case.
    pub fn spawn<T: 'a>(&self, task: impl Future<Output = T> + 'a) -> Joined<T> {
        let end = Rc::new(End { value: Cell::new(None), waiter: Cell::new(None) });
        let joined = Joined(Rc::clone(&end));
        let mut all = self.all.borrow_mut();
        self.ready.numbers().push(all.len());
        all.push(Some(Box::pin(async move {
            end.value.set(Some(task.await));
            end.waiter.take().into_iter().for_each(Waker::wake);
        })));
        joined
    }
}

struct End<T> {
    value: Cell<Option<T>>,
    waiter: Cell<Option<Waker>>,
}

/// The future value of a spawned task.
pub struct Joined<T>(Rc<End<T>>);

impl<T> Future for Joined<T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        self.0.waiter.set(Some(context.waker().clone()));
        self.0.value.take().map_or(Poll::Pending, Poll::Ready)
    }
}

/// Lets other tasks run. Put it in a mock wherever the real code would wait, as for the network.
pub async fn yield_now() {
    let mut has_yielded = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
