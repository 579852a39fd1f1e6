//! What a fact rests on. A stored fact holds for as long as none of that has changed.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::TestIndex;

/// An *input* is something that a run can depend on, such as a function, a file or a variable. The judge knows inputs
/// only by these numbers. Its caller knows what they stand for, and which of them have changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct InputId(pub u32);

pub type Inputs = BTreeSet<InputId>;

impl InputId {
    /// The whole source. It stands in where nothing shows which code matters.
    pub const WHOLE_SOURCE: Self = Self(0);
    /// The code of all tests. It stands in where one test can affect another.
    pub const ALL_TESTS: Self = Self(1);
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Basis {
    /// The fact rests on these tests, and so on all that they use without any mutant.
    pub tests: BTreeSet<TestIndex>,
    /// Any further inputs, such as a function that a test enters only because of the mutant.
    pub inputs: Inputs,
}

impl Basis {
    pub fn add(&mut self, other: &Self) {
        self.tests.extend(&other.tests);
        self.inputs.extend(&other.inputs);
    }
}

/// Some tests that have passed with a mutant. If only they are concerned by a change, only they must run again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pass {
    pub basis: Basis,
    /// Whether the edited expression ever had another value in these tests, if that is known.
    pub changes_value: Option<bool>,
}
