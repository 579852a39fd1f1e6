//! Writes to standard output and standard error. All text for the user goes through here.

use std::io::{ErrorKind, Write};
use std::sync::{Mutex, PoisonError};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use indicatif::WeakProgressBar;

use crate::report;
use crate::text::printable;

pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const ERROR: Style = AnsiColor::Red.on_default().bold();

/// The progress bar that is being shown, if any. It must be hidden while a line is written.
static BAR: Mutex<Option<WeakProgressBar>> = Mutex::new(None);

pub fn set_progress_bar(bar: WeakProgressBar) {
    *BAR.lock().unwrap_or_else(PoisonError::into_inner) = Some(bar);
}

pub fn is_on_github() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// GitHub obeys commands in a job's log. The user's text must not be taken for such a command.
fn for_log(text: &str) -> String {
    if is_on_github() { report::without_commands(text) } else { text.to_owned() }
}

/// Prints a result, with colour only where colour is wanted.
pub fn print(text: &str) -> Result<()> {
    ignore_closed_pipe(anstream::stdout().write_all(for_log(text).as_bytes()))
}

/// Prints text that a program will read, such as a patch, without changing a byte.
pub fn print_exactly(text: &str) -> Result<()> {
    ignore_closed_pipe(std::io::stdout().write_all(text.as_bytes()))
}

/// A reader that has seen enough, such as `head`, is no error.
fn ignore_closed_pipe(result: std::io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes to standard error, above any progress bar. If that fails, there is nowhere to say so.
pub fn tell(text: &str) {
    let write = || anstream::stderr().write_all(for_log(text).as_bytes());
    let bar = BAR.lock().unwrap_or_else(PoisonError::into_inner).as_ref().and_then(WeakProgressBar::upgrade);
    let _ = match bar {
        Some(bar) => bar.suspend(write),
        None => write(),
    };
}

pub fn warn(message: &str) {
    tell(&format!("{WARNING}warning{WARNING:#}: {}\n", printable(message)));
}

pub fn print_error(message: &str) {
    tell(&format!("{ERROR}error{ERROR:#}: {}\n", printable_lines(message).join("\n")));
}

/// The lines of the user's text, with nothing in them that a terminal would obey.
pub fn printable_lines(text: &str) -> Vec<String> {
    text.lines().map(|line| printable(&line.replace('\t', "    "))).collect()
}
