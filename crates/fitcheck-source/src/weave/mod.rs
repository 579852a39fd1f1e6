//! Puts all the mutants into one copy of the source, each behind a switch that is set at run time.
//!
//! In the woven source, `a + b` becomes something like `match choice { 0 => a + b, _ => a - b }`. One build then
//! serves all mutants. The choice comes from the *probe*, a small crate that is linked into each woven program.
//!
//! A [`Plan`] says how each mutant gets into a program, and [`Plan::weave`] writes the source. The first plan is
//! optimistic. If the compiler rejects the source, [`Plan::repair`] traces each error to its cause. There the plan
//! falls back to something slower that is closer to the plain edit: from a switch around an expression, to a copy of
//! the whole function, to a build of the mutant's own.
//!
//! | Modules | Job |
//! |---|---|
//! | `plan`, `reasons` | Each mutant's route, and why it has that route |
//! | `repair`, `pieces` | Falling back after a compiler error, or after a failure without one |
//! | `memory` | What the next run takes over, so that its first build is incremental and succeeds |
//! | `weaver`, `switches`, `constants`, `computed`, `test_constants` | The edits that a plan calls for |
//! | `edits`, `glue`, `sites` | Nested edits, the text that calls the probe, and the numbers of the sites |
//! | `compile_time`, `fixed_places`, `decision` | Which constants and `const fn`s can become ordinary functions |
//! | `state`, `private`, `includes` | Which code uses shared state, private values, or the text of Rust files |

mod compile_time;
mod computed;
mod constants;
mod decision;
mod edits;
mod fixed_places;
mod glue;
mod includes;
mod memory;
mod pieces;
mod plan;
mod private;
mod reasons;
mod repair;
mod sites;
mod state;
mod switches;
mod test_constants;
mod weaver;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub use compile_time::LONG_EVALUATION_LINT;
pub use glue::{MARKER_PREFIX, PROBE_CRATE};
pub use memory::WeavingMemory;
pub use pieces::{Piece, fewest_that_suffice};
pub use plan::{Plan, Route};
pub use private::PrivateInputs;
pub use reasons::{ConstCause, KeptConst, OwnBuildReason};
pub use repair::{CompileError, ErrorSpan};
pub use sites::{Site, Sites};

use crate::mutate::{MutantIndex, ScopeIndex};
use crate::outline::BodyIndex;
use crate::sources::FileId;
use crate::syntax::Span;

/// How to switch one mutant on.
#[derive(Clone, Copy, Debug)]
pub struct Trigger {
    /// The site of the mutant's switch.
    pub site: Site,
    /// The number that makes the switch run this mutant.
    pub choice: u32,
    /// A site that is reached whenever the edited code is.
    pub reach: Site,
    /// A site that digests the values of the switched expression, if the plan watches them.
    pub watch: Option<Site>,
    /// The mutated copy, which is written on one line, has calls that stand on other lines in the original.
    moves_calls: bool,
}

impl Trigger {
    /// A trigger for a copy that is laid out like the mutant's, but has no edit.
    ///
    /// A test that fails with this copy depends on line numbers, and has not noticed the edit.
    /// Returns `None` if the mutant's copy moves no call to another line.
    pub fn control(self) -> Option<Self> {
        self.moves_calls.then_some(Self { choice: sites::CONTROL_CHOICE, ..self })
    }
}

/// Code that fitcheck adds to the user's crate, such as a function that calls a private one.
#[derive(Clone, Debug)]
pub struct InjectedItem {
    pub file: FileId,
    /// The text that the item replaces. It is empty for an insertion.
    pub span: Span,
    /// The code. If it has several lines, the later lines of the file get other numbers.
    pub text: String,
}

/// The woven source, and what is needed to run the programs that are built from it.
#[derive(Default)]
pub struct Woven {
    /// The files that differ from the originals. Each of the user's tokens keeps its line number.
    pub files: BTreeMap<FileId, WovenFile>,
    /// The files in which a doctest's constants became functions. Rustdoc must read these in place of the originals.
    /// Nothing outside their doctests is changed.
    pub doctest_files: BTreeMap<FileId, String>,
    /// The trigger of each mutant that has a switch.
    pub triggers: HashMap<MutantIndex, Trigger>,
    pub sites: Arc<Sites>,
    /// Bodies have a mark at their entry, except for the [`Self::unmarked_bodies`].
    pub marks_entries: bool,
    /// Any test may enter these bodies unseen.
    pub unmarked_bodies: Vec<BodyIndex>,
    /// Some code may use shared state.
    pub has_state: bool,
    /// Some code that may use shared state does not reach [`Sites::state`]. So any test may leave state behind.
    pub hides_state: bool,
    /// Each use of a static that can change is in a function with a mark, and no code changes a setting of the process.
    pub marks_all_state: bool,
    /// Some constants of the code or of its tests are evaluated at run time. A mutant that makes one panic would not have compiled.
    pub defers_constants: bool,
}

impl Woven {
    /// The index of the injected item in which an error stands, among those given to [`Plan::with_injected_items`].
    pub fn injected_item_with(&self, error: &CompileError) -> Option<usize> {
        error.spans.iter().find_map(|place| {
            self.labels(place.file).iter().find_map(|(span, blame)| match blame {
                Blame::InjectedItem(index) if span.contains(place.span) => Some(*index),
                _ => None,
            })
        })
    }

    fn labels(&self, file: FileId) -> &[(Span, Blame)] {
        self.files.get(&file).map_or(&[], |file| &file.labels)
    }
}

pub struct WovenFile {
    pub text: String,
    /// Stretches of the text, each with what is to blame for an error there. The stretches may nest.
    labels: Vec<(Span, Blame)>,
}

/// Why a stretch of woven text is there, and so what is to blame if the compiler rejects it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Blame {
    /// The copy of some code that holds this mutant's edit.
    Mutant(MutantIndex),
    /// The check that compares a constant's original value with its value under this mutant.
    Comparison(MutantIndex),
    /// The text that turns the constant of this name into a function, or a use of the constant into a call.
    Constant(String),
    /// A test whose constants were turned into functions. The number is an index into `Uses::in_tests`.
    TestConstants(usize),
    /// The switch between these mutants, or the check that they would compile.
    Group(Vec<MutantIndex>),
    /// A whole scope, with all that is woven into it.
    Scope(ScopeIndex),
    /// The injected item with this index.
    InjectedItem(usize),
}
