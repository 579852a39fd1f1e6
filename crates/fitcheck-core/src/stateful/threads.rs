//! Runs lists of calls on several threads, as nearly at the same moment as possible.

use std::panic::resume_unwind;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::{Duration, Instant};

use super::commands::{CaughtPanic, caught};
use super::shared::{Call, Reply};
use crate::run::PanicOutput;

/// A thread that waits for the others gives up its core after this many spins, in case they need that core.
const PATIENT_SPINS: usize = 20_000;
/// The time from the last thread's arrival to the start.
const NOTICE: Duration = Duration::from_micros(3);
/// The nanoseconds by which one thread starts late, in different rounds.
const DELAYS: [u64; 4] = [0, 30, 150, 1000];

/// Runs each list on a thread of its own, and returns each thread's replies or its panic.
///
/// `round` varies how long each thread waits after the common start, so that the rounds of one case overlap in different ways.
pub fn run_together<S: Sync>(
    system: &S,
    lists: Vec<Vec<Call<S>>>,
    round: usize,
) -> Vec<Result<Vec<Reply>, CaughtPanic>> {
    let (count, arrived, start) = (lists.len(), AtomicUsize::new(0), OnceLock::new());
    let run = |index: usize, calls: Vec<Call<S>>| {
        let mut replies = Vec::with_capacity(calls.len());
        // A barrier lets threads go hundreds of nanoseconds apart, which is longer than many races last. So the last thread to
        // arrive sets a time, and each thread watches the clock.
        if arrived.fetch_add(1, SeqCst) + 1 == count {
            start.get_or_init(|| Instant::now() + NOTICE);
        }
        let mut spins = 0;
        while start.get().is_none() {
            spins += 1;
            if spins > PATIENT_SPINS {
                thread::yield_now();
            }
        }
        let delay = if round % count == index { DELAYS[round / count % DELAYS.len()] } else { 0 };
        let own_start = *start.get_or_init(Instant::now) + Duration::from_nanos(delay);
        while Instant::now() < own_start {}
        caught(|| calls.into_iter().for_each(|call| replies.push(call(system)))).map(|()| replies)
    };
    thread::scope(|scope| {
        let mut lists = lists.into_iter().enumerate();
        let own = lists.next();
        let start = |(index, calls)| {
            scope.spawn(move || {
                let _quiet = PanicOutput::muted();
                run(index, calls)
            })
        };
        let others: Vec<_> = lists.map(start).collect();
        let own = own.map(|(index, calls)| run(index, calls));
        own.into_iter()
            .chain(others.into_iter().map(|other| other.join().unwrap_or_else(|payload| resume_unwind(payload))))
            .collect()
    })
}
