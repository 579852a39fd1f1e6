//! The catalog: all the mutants, and the places in the code that weaving needs to know.

use std::fmt;
use std::ops::Index;

use super::{Noise, Operator};
use crate::outline::Outline;
use crate::sources::{FileId, Unreadable};
use crate::syntax::{Span, Splice, apply};

/// All that was found in a workspace's source. Each list has an index type, such as [`MutantIndex`].
#[derive(Debug, Default)]
pub struct Catalog {
    /// The mutants, sorted by file and then by position. [`Self::mutants_in`] relies on that order.
    pub mutants: Vec<Mutant>,
    /// The scopes. Each is directly followed by the scopes inside it.
    pub scopes: Vec<Scope>,
    pub regions: Vec<Region>,
    /// The blocks, with outer ones before inner ones.
    pub blocks: Vec<Block>,
    pub left_out: Vec<LeftOut>,
    pub unreadable: Vec<Unreadable>,
    pub outline: Outline,
}

/// Defines the index type for one list of the catalog, and a method that gives each item with its index.
macro_rules! catalog_index {
    ($id:ident, $item:ty, $field:ident, $all:ident) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub struct $id(pub usize);

        impl Index<$id> for Catalog {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.0]
            }
        }

        impl Catalog {
            pub fn $all(&self) -> impl DoubleEndedIterator<Item = ($id, &$item)> {
                self.$field.iter().enumerate().map(|(index, item)| ($id(index), item))
            }
        }
    };
}

catalog_index!(MutantIndex, Mutant, mutants, each_mutant);
catalog_index!(ScopeIndex, Scope, scopes, each_scope);
catalog_index!(RegionIndex, Region, regions, each_region);
catalog_index!(BlockIndex, Block, blocks, each_block);

impl Catalog {
    /// The mutants of one file, in the order of their positions.
    pub fn mutants_in(&self, file: FileId) -> impl Iterator<Item = (MutantIndex, &Mutant)> {
        let first = self.mutants.partition_point(|mutant| mutant.file < file);
        let end = self.mutants.partition_point(|mutant| mutant.file <= file);
        (first..end).map(|index| (MutantIndex(index), &self.mutants[index]))
    }
}

/// One small edit to the source, which the tests should notice.
#[derive(Debug)]
pub struct Mutant {
    /// The name by which users and reports know the mutant. It stays the same when the file is edited elsewhere, and
    /// never passes to another mutant.
    pub id: String,
    /// The id that version 0.1.0 gave this mutant. Users' skip comments and scripts may still hold it.
    pub former_id: String,
    pub file: FileId,
    pub operator: Operator,
    /// The edit in words, such as "`+` replaced by `-`".
    pub description: String,
    /// The edit, as splices in the order of their positions. It keeps the file's number of lines.
    pub splices: Vec<Splice>,
    pub scope: ScopeIndex,
    pub region: RegionIndex,
    /// The narrowest switch that behaves as the plain edit does.
    pub switch: Result<Switch, Unswitchable>,
    /// Why no switch narrower than a copy of the whole function will do, if that is so.
    pub whole_function_cause: Option<WholeFunctionCause>,
    /// The nearest point before the edit at which a statement can record that the edit is about to be reached.
    pub lead: Option<Lead>,
    /// The edit removes code that type inference may need. A switch would keep that code, and so hide the error.
    pub may_break_inference: bool,
    /// Present if the syntax shows that the edit changes nothing.
    pub equivalence: Option<super::Equivalence>,
    /// The kind of noise that the edited code is, if any. Noise is not tested by default.
    pub noise: Option<Noise>,
    /// The reason to leave the mutant untested, if a comment or an attribute of the user's says so.
    pub skipped: Option<String>,
}

impl Mutant {
    pub fn has_id(&self, id: &str) -> bool {
        self.id == id || self.former_id == id
    }

    /// The original text that the edit changes.
    pub fn span(&self) -> Span {
        self.splices[0].span.to(self.splices[self.splices.len() - 1].span)
    }

    /// The text that stands in place of [`Self::span`] after the edit. `text` is the text of the mutant's file.
    pub fn replacement(&self, text: &str) -> String {
        apply(text, self.span(), &self.splices)
    }

    pub fn mutated_file(&self, text: &str) -> String {
        apply(text, Span::new(0, text.len()), &self.splices)
    }
}

/// The piece of code that is swapped for a mutated copy at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Switch {
    Expression(Span),
    Statement(Span),
    Arm(Arm),
    /// The whole body of the function is copied.
    Function,
    /// The constant or static becomes a function, and each use of it a call.
    Constant,
}

/// Why no switch behaves as the plain edit does, so that the mutant needs a build of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unswitchable {
    /// Only a copy of the whole function could hold the edit, and no copy can be made.
    CannotCopyFunction(CopyObstacle, WholeFunctionCause),
    /// The edit may leave a `const fn` with a parameter to drop, which a `const fn` cannot do.
    MayDropInConstFn,
}

/// Why an edit needs a copy of its whole function. Its text is a clause that can follow "because".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WholeFunctionCause {
    ReplacesBody,
    /// The original and the mutated expression may have different types, so one `match` cannot hold both.
    ChangesType,
    /// The edit is in the pattern of an `if let`, a `while let` or a `let … else`, which has no room for a guard.
    InLetPattern,
    /// The edit is in a macro that may leave variables in its block. A switch would put them out of scope.
    InBindingMacro,
    /// A switch would drop a temporary, such as a lock's guard, sooner than the plain edit does.
    DropsTemporary,
    /// A switch would hold only a part of a macro's `$(…)*`.
    CutsRepetition,
    /// With a switch, a closure would still capture what only the removed code uses.
    ChangesCaptures,
    /// With a switch, the original code would still give a variable its type.
    ChangesInference,
}

impl fmt::Display for WholeFunctionCause {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::ReplacesBody => "the edit replaces the whole body",
            Self::ChangesType => "the edit may change the type of an expression",
            Self::InLetPattern => "the edit is in the pattern of a `let`",
            Self::InBindingMacro => "the edit is in a macro that may declare variables",
            Self::DropsTemporary => "a narrower switch could drop a temporary too soon",
            Self::CutsRepetition => "a narrower switch would cut through a macro's repetition",
            Self::ChangesCaptures => "the edit may change what a closure captures",
            Self::ChangesInference => "the edit may change the type that is inferred for a variable",
        })
    }
}

/// Why a scope cannot hold a mutated copy of a function's body beside the original.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CopyObstacle {
    /// Each copy could give the result another type.
    ReturnsImplTrait,
    /// Each copy would define the same methods again.
    HoldsImplBlock,
    /// The scope is a constant or a fragment.
    NoFunction,
}

/// An arm of a `match`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Arm {
    /// The whole arm, with its attributes and its comma.
    pub span: Span,
    /// The offset after the arm's pattern, where a guard can be inserted.
    pub pattern_end: usize,
    pub guard: Option<Span>,
    /// A later arm takes any value that this one lets through, so this arm may gain a guard.
    pub has_fallback: bool,
}

/// A place at which a statement can be made to run before some code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Lead {
    /// The statement can be inserted at this offset.
    Before(usize),
    /// This expression can be put in a block, after the statement.
    Around(Span),
}

/// A function, a constant, or some other stretch of code with mutants of its own.
#[derive(Debug)]
pub struct Scope {
    pub file: FileId,
    /// The name as reports show it, such as `Parser::next`.
    pub name: String,
    /// The name as cargo-mutants shows it, such as `<impl Iterator for Parser<'_>>::next`.
    pub written_name: String,
    pub span: Span,
    pub kind: ScopeKind,
    /// The scope is inside a `macro_rules!`, and so may be expanded in other crates.
    pub in_macro_rules: bool,
    /// The places at which steps are counted: the starts of its body, of its loops and of its closures.
    pub steps: Vec<(Lead, Step)>,
}

/// A kind of event that the probe counts. A mutant that takes far more steps than the original is taken to hang.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// A call of a function.
    Call,
    /// A turn of a `while` or a `loop`, which may never end.
    Open,
    /// A turn of a `for` loop, or a call of a closure.
    Iterated,
    /// A call that gives an iterator's next item.
    Source,
}

impl Step {
    /// The number of variants.
    pub const KINDS: usize = 4;
}

#[derive(Debug)]
pub enum ScopeKind {
    Function(Function),
    /// A `const` or a `static`.
    Constant(Constant),
    /// Run-time code outside any ordinary function, such as a closure in a static or the body of a macro.
    Fragment,
}

impl ScopeKind {
    /// Why a mutant in this scope cannot have [`Switch::Function`], if it cannot.
    pub fn copy_obstacle(&self) -> Option<CopyObstacle> {
        match self {
            Self::Function(function) => function.copy_obstacle,
            Self::Constant(_) | Self::Fragment => Some(CopyObstacle::NoFunction),
        }
    }
}

#[derive(Debug)]
pub struct Function {
    /// The function's own name.
    pub ident: String,
    /// The name of the type or the trait that it belongs to.
    pub owner: Option<String>,
    /// The text between the braces, after any inner attributes.
    pub body: Span,
    /// The `->` and the result's type. The span is empty if the function has none.
    pub result: Span,
    pub const_keyword: Option<Span>,
    /// Why two copies of the body cannot stand side by side, if they cannot.
    pub copy_obstacle: Option<CopyObstacle>,
}

#[derive(Debug)]
pub struct Constant {
    pub ident: Span,
    /// The name of the type or the trait that it belongs to.
    pub owner: Option<String>,
    pub ty: Span,
    pub value: Span,
    /// What is needed to write a function in place of the constant. It is `None` if no function could stand in, as for
    /// a trait's constant or a `static mut`.
    pub item: Option<ConstantItem>,
    /// The expressions in the value that borrow a temporary, such as `&[1, 2]`. Each span starts at the `&`.
    pub borrows: Vec<Span>,
}

/// The parts of a constant's declaration that a function in its place must know.
#[derive(Debug)]
pub struct ConstantItem {
    pub cfgs: Vec<Span>,
    pub visibility: Span,
    pub is_static: bool,
    /// The constant's type is known to be `Copy`.
    pub is_copy: bool,
    /// The type of the `impl` block that holds the constant, if there is one.
    pub self_type: Option<Span>,
    /// That `impl` block has generic parameters, so the constant has a value for each choice of them.
    pub is_generic: bool,
}

/// A stretch of code that runs to its end once it starts, apart from the blocks inside it and from panics. Blocks are
/// the unit of coverage.
#[derive(Debug)]
pub struct Block {
    pub scope: ScopeIndex,
    pub region: RegionIndex,
    pub lead: Lead,
    pub span: Span,
}

/// A stretch of code that is either compiled as a whole or not at all. A `#[cfg]` starts a new region.
#[derive(Debug)]
pub struct Region {
    pub scope: ScopeIndex,
    pub marker: Marker,
    /// The `#[cfg]` attributes that the marker needs, to be compiled exactly when the region is. Some of them stand for
    /// a condition such as `if cfg!(unix)`.
    pub cfgs: Vec<String>,
}

/// The place for a region's marker, which makes the compiler tell whether it compiled the region.
#[derive(Clone, Copy, Debug)]
pub enum Marker {
    Statement(Lead),
    /// The marker is an item, which is inserted at this offset.
    Item(usize),
}

/// Code in which no mutants were looked for.
#[derive(Clone, Debug)]
pub struct LeftOut {
    pub file: FileId,
    pub span: Span,
    pub cause: LeftOutCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeftOutCause {
    /// The code is in a macro, and is not plain Rust.
    UnparsedMacro,
    /// The code is a long table of constants, of which only a few entries are mutated.
    LargeTable,
    /// The code is a function of more than [`MOST_FUNCTION_TOKENS`] tokens.
    LargeFunction,
}

/// A larger function is not mutated. The compiler's time and memory grow faster than the size of a function, and weaving
/// makes a function many times as large. This is about 2,500 lines of ordinary code.
pub const MOST_FUNCTION_TOKENS: usize = 25_000;
