//! The one distinction between errors that callers act on: the exit code.

use std::fmt;

/// The command line or a comment in the source asks for something impossible.
///
/// Every other error means that nothing could be measured.
#[derive(Debug)]
pub struct Usage(pub String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// Returns a [`Usage`] error from the enclosing function.
macro_rules! bail_usage {
    ($($message:tt)*) => {
        return Err($crate::error::Usage(format!($($message)*)).into())
    };
}
pub(crate) use bail_usage;
