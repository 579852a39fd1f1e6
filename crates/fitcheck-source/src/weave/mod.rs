//! Source text and mutants to one switchable source. No I/O.
//!
//! A [`Plan`] says how each mutant gets into the program. It starts optimistic. Whatever the
//! compiler then rejects is traced back to its cause, and the plan falls back there to something
//! slower that is closer to the plain edit: from an expression, to a copy of the function, to a
//! build of its own.

mod compile_time;
mod constants;
mod decision;
mod edits;
mod fixed_places;
mod glue;
mod includes;
mod pieces;
mod plan;
mod private;
mod reasons;
mod repair;
mod state;
mod switches;
mod test_constants;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};

pub use glue::{MARKER_PREFIX, PROBE_CRATE, block_site};
pub use pieces::{Piece, fewest};
pub use plan::{Plan, Route};
pub use private::PrivateInputs;
pub use reasons::{ConstCause, KeptConst, OwnBuildReason};
pub use repair::{CompileError, ErrorSpan};

use crate::mutate::{MutantIndex, ScopeIndex};
use crate::sources::FileId;
use crate::syntax::Span;

/// A place in the woven program that can be armed, and whose reaching is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Default)]
pub struct Site(pub usize);

/// How to switch one mutant on.
#[derive(Clone, Copy, Debug)]
pub struct Trigger {
    pub site: Site,
    pub choice: u32,
    /// Reached whenever the edited code is.
    pub reach: Site,
    /// Digests the values of the switched expression.
    pub watch: Option<Site>,
    /// Its copy puts calls on another line than they were on.
    moves_calls: bool,
}

impl Trigger {
    /// Switches to a copy that is like the mutant's, but has no edit. It is there if lines could matter.
    pub fn control(self) -> Option<Self> {
        self.moves_calls.then_some(Self { choice: glue::CONTROL_CHOICE, ..self })
    }
}

impl Woven {
    /// The place among the guests of the one in which an error stands.
    pub fn injected_item_with(&self, error: &CompileError) -> Option<usize> {
        error.spans.iter().find_map(|at| {
            self.files.get(&at.file)?.labels.iter().find_map(|(span, blame)| match blame {
                Blame::InjectedItem(guest) if span.contains(at.span) => Some(*guest),
                _ => None,
            })
        })
    }
}

/// Items of our own, to be compiled among the user's.
#[derive(Clone, Debug)]
pub struct InjectedItem {
    pub file: FileId,
    /// What the text takes the place of. Before the file's end, the text must keep to one line for lines to keep their numbers.
    pub span: Span,
    pub text: String,
}

#[derive(Default)]
pub struct Woven {
    /// Only those that differ from the original. Every token is still on its own line.
    pub files: BTreeMap<FileId, WovenFile>,
    /// The files whose doctests are to be read in place of the originals'. Nothing else in them is changed.
    pub documented: BTreeMap<FileId, String>,
    pub triggers: HashMap<MutantIndex, Trigger>,
    /// Reached by code that uses state which outlives a test.
    pub state_site: Site,
    /// Some code may use such state.
    pub has_state: bool,
    /// Some code that may use such state has no mark, so any test may leave some behind.
    pub hides_state: bool,
    pub site_count: usize,
    /// Some tests' constants are evaluated at run time, where a mutant may panic that would not have compiled.
    pub defers_constants: bool,
}

pub struct WovenFile {
    pub text: String,
    labels: Vec<(Span, Blame)>,
}

/// Why a stretch of woven text is there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Blame {
    /// It is the mutated copy.
    Mutant(MutantIndex),
    /// It compares the value that the mutant gives its constant with the original.
    Comparison(MutantIndex),
    /// It makes the constant of this name switchable.
    Constant(String),
    /// It is a test whose constants, of this number among the plan's, are evaluated at run time.
    TestConstants(usize),
    /// It holds the switch between these mutants, or checks that they would compile.
    Group(Vec<MutantIndex>),
    Scope(ScopeIndex),
    InjectedItem(usize),
}
