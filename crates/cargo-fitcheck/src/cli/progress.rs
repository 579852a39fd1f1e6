//! Tells on standard error how far a run is: with a bar on a terminal, and in plain lines elsewhere.

use std::io::Write;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::output::for_log;
use crate::text::{printable, seconds};

const TICK: Duration = Duration::from_millis(100);
/// Between two plain lines on the same stage.
const PAUSE: Duration = Duration::from_secs(10);
const STAGE: Style = AnsiColor::Green.on_default().bold();
const ALERT: Style = AnsiColor::Yellow.on_default().bold();

pub struct Progress {
    is_quiet: bool,
    bar: ProgressBar,
    last_line: Mutex<Instant>,
}

pub fn warn(message: &str) {
    let _ = writeln!(anstream::stderr(), "{ALERT}warning{ALERT:#}: {}", for_log(&printable(message)));
}

impl Progress {
    pub fn new(is_quiet: bool) -> Self {
        let bar = if is_quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        Self { is_quiet, bar: bar.with_finish(ProgressFinish::AndClear), last_line: Mutex::new(Instant::now()) }
    }

    pub fn stage(&self, verb: &str, what: &str) {
        self.line(STAGE, verb, what);
        self.show("{spinner:>12} {elapsed}");
        self.bar.unset_length();
        self.bar.reset();
        *self.last_line.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(TICK);
        }
    }

    /// One more of the stage's `total` things is done.
    pub fn advance(&self, total: usize) {
        if self.bar.length().is_none() {
            self.bar.set_length(total as u64);
            self.show("{spinner:>12} [{bar:30}] {pos}/{len}, about {eta} left");
        }
        self.bar.inc(1);
        if self.bar.is_hidden()
            && let Ok(mut last) = self.last_line.lock()
            && last.elapsed() >= PAUSE
        {
            *last = Instant::now();
            self.line(STAGE, "", &format!("{}/{total}, about {} left", self.bar.position(), seconds(self.bar.eta())));
        }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    pub fn alert(&self, word: &str, text: &str) {
        self.line(ALERT, word, text);
    }

    fn line(&self, style: Style, word: &str, text: &str) {
        if self.is_quiet {
            return;
        }
        let line = format!("{style}{word:>12}{style:#} {}\n", for_log(text));
        let _ = self.bar.suspend(|| anstream::stderr().write_all(line.as_bytes()));
    }

    fn show(&self, template: &str) {
        if let Ok(style) = ProgressStyle::with_template(template) {
            self.bar.set_style(style.progress_chars("=> "));
        }
    }
}
