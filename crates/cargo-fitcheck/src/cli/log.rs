//! `-v`: shows each decision that fitcheck logs, without any secret.

use std::sync::{Arc, Mutex, PoisonError};

use anstyle::Style;

use super::terminal::{printable_lines, tell};
use crate::measure::secrets::Secrets;

const DIM: Style = Style::new().dimmed();

static LOGGER: Logger = Logger { secrets: Mutex::new(None) };

struct Logger {
    secrets: Mutex<Option<Arc<Secrets>>>,
}

pub fn enable() {
    if log::set_logger(&LOGGER).is_ok() {
        log::set_max_level(log::LevelFilter::Debug);
    }
}

pub fn hide(secrets: &Arc<Secrets>) {
    *LOGGER.secrets.lock().unwrap_or_else(PoisonError::into_inner) = Some(secrets.clone());
}

impl log::Log for Logger {
    /// Some dependencies log too, about matters that mean nothing to the user.
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &log::Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let mut message = record.args().to_string();
        if let Some(secrets) = &*self.secrets.lock().unwrap_or_else(PoisonError::into_inner) {
            message = secrets.redact(&message);
        }
        tell(&format!("{DIM}{:>12}{DIM:#} {}\n", "note", printable_lines(&message).join("\n             ")));
    }

    fn flush(&self) {}
}
