//! Names for mutants and tests that stay the same from one run to the next.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A mutant's id, as users see it. Edits elsewhere in the source do not change it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MutantKey(Arc<str>);

impl MutantKey {
    pub fn new(id: &str) -> Self {
        Self(id.into())
    }
}

impl fmt::Display for MutantKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Identifies a test in any build.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TestKey {
    pub package: String,
    /// The first file of the test's crate, or the file that holds a doctest.
    pub file: String,
    /// A doctest's name holds a digest of its code here, and not its line.
    pub name: String,
    /// How many earlier tests have the same package, file and name. A macro can give two doctests one name.
    pub occurrence: usize,
}
