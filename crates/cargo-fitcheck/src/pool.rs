//! The one pool of threads. Each thread owns a worker, such as a sandbox, and does one task at a time with it.
//!
//! Workers share nothing through the pool. They get tasks from the thread that made the pool, and send their results
//! back to that thread.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use std::time::Duration;

use anyhow::Result;

const MOMENT: Duration = Duration::from_millis(10);

pub struct Pool<Task, Output> {
    /// One channel for each worker.
    tasks: Vec<Sender<Task>>,
    outputs: Receiver<(usize, thread::Result<Output>)>,
    is_busy: Vec<bool>,
}

impl<Task: Send, Output: Send> Pool<Task, Output> {
    /// Starts a thread for each of the `workers`, and lets `drive` hand out tasks. Each task is done by `work`.
    ///
    /// Once `drive` returns, this waits for the tasks that are still running, and discards their outputs.
    pub fn scope<Worker: Send, T>(
        workers: &mut [Worker],
        work: impl Fn(&mut Worker, Task) -> Output + Sync,
        drive: impl FnOnce(&mut Self) -> T,
    ) -> T {
        thread::scope(|scope| {
            let (output_sender, outputs) = channel();
            let mut pool = Self { tasks: Vec::new(), outputs, is_busy: vec![false; workers.len()] };
            for (number, worker) in workers.iter_mut().enumerate() {
                let (task_sender, tasks) = channel();
                pool.tasks.push(task_sender);
                let output_sender = output_sender.clone();
                let work = &work;
                scope.spawn(move || {
                    for task in tasks {
                        let output = catch_unwind(AssertUnwindSafe(|| work(worker, task)));
                        // Sending fails only once `drive` has returned, and then nobody wants the output.
                        let _ = output_sender.send((number, output));
                    }
                });
            }
            drive(&mut pool)
        })
    }

    /// The numbers of the workers that have no task.
    pub fn idle_workers(&self) -> Vec<usize> {
        (0..self.is_busy.len()).filter(|&worker| !self.is_busy[worker]).collect()
    }

    pub fn busy_count(&self) -> usize {
        self.is_busy.iter().filter(|&&is_busy| is_busy).count()
    }

    /// Gives a task to an idle worker.
    pub fn start(&mut self, worker: usize, task: Task) {
        assert!(!self.is_busy[worker], "a worker does one task at a time");
        self.is_busy[worker] = true;
        self.tasks[worker].send(task).expect("a worker's thread lives as long as the pool");
    }

    /// Waits for the next task to end, and returns its worker and its output. Returns `None` if no task is running.
    ///
    /// If the task panicked, the panic continues here.
    pub fn wait(&mut self) -> Option<(usize, Output)> {
        while self.busy_count() > 0 {
            if let Some(ended) = self.wait_briefly() {
                return Some(ended);
            }
        }
        None
    }

    /// Like [`Self::wait`], but also returns `None` if no task ends within a moment.
    pub fn wait_briefly(&mut self) -> Option<(usize, Output)> {
        let (worker, output) = self.outputs.recv_timeout(MOMENT).ok()?;
        self.is_busy[worker] = false;
        match output {
            Ok(output) => Some((worker, output)),
            Err(panic) => resume_unwind(panic),
        }
    }
}

/// Hands each item to the next idle worker, and returns the outputs in the order of the items.
///
/// After an error, no further item is started.
pub fn in_parallel<Worker: Send, Item: Send, Output: Send>(
    workers: &mut [Worker],
    items: impl IntoIterator<Item = Item>,
    work: impl Fn(&mut Worker, Item) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    in_parallel_up_to(|| usize::MAX, workers, items, work)
}

/// Like [`in_parallel`], but an item is started only while fewer than `room` are in progress. That number may change at
/// any time, and must never be 0.
pub fn in_parallel_up_to<Worker: Send, Item: Send, Output: Send>(
    room: impl Fn() -> usize,
    workers: &mut [Worker],
    items: impl IntoIterator<Item = Item>,
    work: impl Fn(&mut Worker, Item) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    let mut items = items.into_iter().enumerate();
    let numbered_work = |worker: &mut Worker, (position, item): (usize, Item)| (position, work(worker, item));
    Pool::scope(workers, numbered_work, |pool| {
        let mut outputs = Vec::new();
        loop {
            let free = room().saturating_sub(pool.busy_count());
            for (worker, item) in pool.idle_workers().into_iter().take(free).zip(&mut items) {
                pool.start(worker, item);
            }
            if pool.busy_count() == 0 {
                break;
            }
            if let Some((_, (position, output))) = pool.wait_briefly() {
                outputs.push((position, output?));
            }
        }
        outputs.sort_by_key(|&(position, _)| position);
        Ok(outputs.into_iter().map(|(_, output)| output).collect())
    })
}

/// Does all the items at once, for work that needs no worker. Returns the outputs in the order of the items.
pub fn each_on_a_thread<Item: Send, Output: Send>(
    items: impl IntoIterator<Item = Item>,
    work: impl Fn(Item) -> Output + Sync,
) -> Vec<Output> {
    let items: Vec<Item> = items.into_iter().collect();
    let mut workers = vec![(); items.len()];
    in_parallel(&mut workers, items, |(), item| Ok(work(item))).expect("this work returns no error")
}

#[cfg(test)]
mod tests {
    use anyhow::ensure;

    use super::*;

    #[test]
    fn each_item_is_done_once_and_the_outputs_keep_their_order() {
        for worker_count in 1..5 {
            let mut tasks_done = vec![0; worker_count];
            let double = |done: &mut usize, number: usize| {
                *done += 1;
                Ok(2 * number)
            };
            let outputs = in_parallel(&mut tasks_done, 0..50, double).unwrap();
            assert!(outputs.into_iter().eq((0..100).step_by(2)));
            assert_eq!(tasks_done.iter().sum::<usize>(), 50);
        }
    }

    #[test]
    fn no_item_starts_after_an_error() {
        let mut seen = [Vec::new()];
        let fail_at_three = |seen: &mut Vec<u8>, number: u8| {
            seen.push(number);
            ensure!(number != 3, "three");
            Ok(())
        };
        assert_eq!(in_parallel(&mut seen, 0..9, fail_at_three).unwrap_err().to_string(), "three");
        assert_eq!(seen[0], [0, 1, 2, 3]);
    }

    #[test]
    #[should_panic(expected = "in a task")]
    fn a_panic_in_a_task_reaches_the_caller() {
        each_on_a_thread([1, 2], |number| assert!(number != 2, "in a task"));
    }
}
