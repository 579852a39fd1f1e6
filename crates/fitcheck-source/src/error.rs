//! The error for a mistake of the user's. Callers tell it from other errors to choose the exit code.

use std::fmt;

/// An error in what the user asked for, on the command line or in a comment in the source.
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

/// Returns a [`UsageError`] from the enclosing function.
#[macro_export]
macro_rules! bail_usage {
    ($($message:tt)*) => {
        return Err($crate::error::UsageError(format!($($message)*)).into())
    };
}
pub use bail_usage;
