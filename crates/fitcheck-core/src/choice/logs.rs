//! Lets a generated value show in a report how the property used it.
//!
//! The property consumes its input, so a report describes a second value that is made from the same script. The two share a log.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Source;

/// What a value has noted about its use.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn entries(&self) -> MutexGuard<'_, Vec<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The logs of the latest script that had any.
#[derive(Default)]
pub struct Logs {
    script: Vec<i128>,
    /// Each log, with the position on the tape at which it was asked for.
    by_position: Vec<(usize, Log)>,
}

impl Source {
    /// Returns the log for the value that was just drawn. It is empty, unless the same script has run before.
    pub(crate) fn log(&mut self) -> Log {
        if !self.is_recording || self.spans.has_fence() {
            return Log::default();
        }
        if self.logs.script != self.script.values {
            self.logs = Logs { script: self.script.values.clone(), by_position: Vec::new() };
        }
        if let Some((_, log)) = self.logs.by_position.iter().find(|(position, _)| *position == self.tape.length) {
            return log.clone();
        }
        let log = Log::default();
        self.logs.by_position.push((self.tape.length, log.clone()));
        log
    }
}
