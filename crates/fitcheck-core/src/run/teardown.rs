//! Drops a user's system so that a panic in its `Drop` cannot abort the process.

use super::panics;

/// A wrapper that drops its value safely during a failure.
///
/// A panic in `Drop` while another panic is unwinding would abort the process. This wrapper catches the second
/// panic, so the original failure is reported.
pub struct Teardown<T>(Option<T>);

impl<T> Teardown<T> {
    pub fn of(value: T) -> Self {
        Self(Some(value))
    }

    pub fn get(&mut self) -> &mut T {
        self.0.as_mut().expect("only `drop` takes the value")
    }
}

impl<T> Drop for Teardown<T> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            panics::aside(|| drop(self.0.take()));
        }
    }
}
