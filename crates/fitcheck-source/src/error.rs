//! The one distinction between errors that callers act on: the exit code.

use std::fmt;

/// The command line or a comment in the source asks for something impossible.
///
/// Every other error means that nothing could be measured.
#[derive(Debug)]
pub struct UsageError(pub String);

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}

/// Returns a [`UsageError`] error from the enclosing function.
#[macro_export]
macro_rules! bail_usage {
    ($($message:tt)*) => {
        return Err($crate::error::UsageError(format!($($message)*)).into())
    };
}
pub use bail_usage;
