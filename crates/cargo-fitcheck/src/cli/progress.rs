//! Tells on standard error how far a run is: with a bar on a terminal, and in plain lines elsewhere.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::log;
use super::terminal::{self, WARNING};
use crate::engine::{Observer, RunState};
use crate::measure::secrets::Secrets;
use crate::text::seconds;

const TICK: Duration = Duration::from_millis(100);
/// Without a bar, this is the least time between two lines about the same stage.
const PAUSE: Duration = Duration::from_secs(10);
const STAGE: Style = AnsiColor::Green.on_default().bold();

type CheckpointHandler<'a> = &'a (dyn Fn(&RunState) -> Result<()> + Sync);

pub struct Progress<'a> {
    /// Each survivor gets a line as soon as it is found.
    pub names_survivors: bool,
    /// Each stage gets a line, and is not only shown by the bar.
    pub names_stages: bool,
    pub on_checkpoint: Option<CheckpointHandler<'a>>,
    is_quiet: bool,
    bar: ProgressBar,
    last_line: Mutex<Instant>,
}

impl Progress<'_> {
    pub fn new(is_quiet: bool) -> Self {
        let bar = if is_quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        let bar = bar.with_finish(ProgressFinish::AndClear);
        terminal::set_progress_bar(bar.downgrade());
        Self {
            names_survivors: false,
            names_stages: true,
            on_checkpoint: None,
            is_quiet,
            bar,
            last_line: Mutex::new(Instant::now()),
        }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    /// Hides the bar while `write` writes to the terminal.
    pub fn suspend<T>(&self, write: impl FnOnce() -> T) -> T {
        self.bar.suspend(write)
    }

    fn line(&self, style: Style, word: &str, text: &str) {
        if !self.is_quiet {
            terminal::tell(&format!("{style}{word:>12}{style:#} {text}\n"));
        }
    }

    /// Shows the bar's position, on the bar itself or now and then in a line.
    fn show(&self, total: usize, time_left: Duration) {
        if self.bar.length().is_none() {
            self.set_template("{spinner:>12} [{bar:30}] {pos}/{len}, about {msg} left");
        }
        self.bar.set_length(total as u64);
        self.bar.set_message(seconds(time_left));
        let mut last_line = self.last_line.lock().unwrap_or_else(PoisonError::into_inner);
        if self.bar.is_hidden() && last_line.elapsed() >= PAUSE {
            *last_line = Instant::now();
            self.line(STAGE, "", &format!("{}/{total}, about {} left", self.bar.position(), seconds(time_left)));
        }
    }

    fn set_template(&self, template: &str) {
        if let Ok(style) = ProgressStyle::with_template(template) {
            self.bar.set_style(style.progress_chars("=> "));
        }
    }
}

impl Observer for Progress<'_> {
    fn stage(&self, verb: &str, what: &str) {
        if self.names_stages {
            self.line(STAGE, verb, what);
        }
        *self.last_line.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        self.set_template("{spinner:>12} {elapsed}");
        self.bar.unset_length();
        self.bar.reset();
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(TICK);
        }
    }

    fn advance(&self, total: usize) {
        self.bar.inc(1);
        let done = self.bar.position() as usize;
        // The first item often pays for a build that the others share, so it says little about them.
        if done == 1 {
            self.bar.reset_elapsed();
            return;
        }
        self.show(total, self.bar.elapsed().mul_f64(total.saturating_sub(done) as f64 / (done - 1) as f64));
    }

    fn judged(&self, done: usize, total: usize, time_left: Duration) {
        self.bar.set_position(done as u64);
        self.show(total, time_left);
    }

    fn survived(&self, mutant: &str) {
        if self.names_survivors {
            self.line(WARNING, "Survived", mutant);
        }
    }

    fn warn(&self, message: &str) {
        terminal::warn(message);
    }

    fn secrets_found(&self, secrets: &Arc<Secrets>) {
        log::hide(secrets);
    }

    fn checkpoint(&self, state: &RunState) -> Result<()> {
        self.on_checkpoint.map_or(Ok(()), |handler| handler(state))
    }
}
