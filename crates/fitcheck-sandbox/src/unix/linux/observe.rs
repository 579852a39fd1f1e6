//! Runs a trusted program, such as the compiler, and records which files it reads. Nothing is refused.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::{io, thread};

use super::filters::watch_reads;
use super::watch::{Reply, Watch, answer_calls};
use crate::system::policy::Attempt;

/// Runs the command to its end. Also returns the paths that it and its children opened or asked about, if the system
/// shows them.
///
/// Call this only once, in a process that ends soon after: the calling thread stays watched. A child that outlives the
/// process can no longer open any file. And the kernel must be one on which the sandbox's self-test has seen reads.
pub fn run_and_record_reads(command: &mut Command) -> io::Result<(ExitStatus, Option<BTreeSet<PathBuf>>)> {
    let reads = Arc::new(Mutex::new(BTreeSet::new()));
    let recorded = Arc::clone(&reads);
    // The thread that answers must exist before the filter does, or its own calls would be paused too.
    let (sender, receiver) = mpsc::channel::<Watch>();
    thread::spawn(move || {
        let Ok(watch) = receiver.recv() else { return };
        answer_calls(&watch, |call, _, kind| {
            for attempt in call.attempts(kind) {
                if let Attempt::Read(path) = attempt {
                    recorded.lock().unwrap_or_else(PoisonError::into_inner).insert(path);
                }
            }
            Reply::Proceed
        });
    });
    let is_watched = watch_reads().is_some_and(|watch| sender.send(watch).is_ok());
    let status = command.status()?;
    let reads = std::mem::take(&mut *reads.lock().unwrap_or_else(PoisonError::into_inner));
    Ok((status, is_watched.then_some(reads)))
}
