//! What this stage hands on: the mutants, and the places in the code that weaving needs to know.

use std::fmt;
use std::ops::Index;

use super::{Noise, Operator};
use crate::sources::{FileId, Unreadable};
use crate::syntax::{Span, Splice, apply};

#[derive(Debug, Default)]
pub struct Catalog {
    /// In order of file and position.
    pub mutants: Vec<Mutant>,
    pub scopes: Vec<Scope>,
    pub regions: Vec<Region>,
    /// Outer ones before inner ones.
    pub blocks: Vec<Block>,
    pub left_out: Vec<LeftOut>,
    pub unreadable: Vec<Unreadable>,
}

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

#[derive(Debug)]
pub struct Mutant {
    /// Stays the same when the file is edited elsewhere, and never passes to another mutant.
    pub id: String,
    /// The id that version 0.1.0 gave it, which users' skip comments and scripts may still hold.
    pub former_id: String,
    pub file: FileId,
    pub operator: Operator,
    pub description: String,
    /// The edit, in order. It keeps the number of lines.
    pub splices: Vec<Splice>,
    pub scope: ScopeIndex,
    pub region: RegionIndex,
    /// The narrowest switch that behaves as the plain edit does.
    pub switch: Result<Switch, Unswitchable>,
    /// Why no switch narrower than a copy of the whole function will do, if that is so.
    pub whole_function_cause: Option<WholeFunctionCause>,
    /// The nearest point before the edit where reaching it can always be recorded.
    pub lead: Option<Lead>,
    /// The edit removes code that type inference may need, which a switch would keep.
    pub may_break_inference: bool,
    pub noise: Option<Noise>,
    /// Why the user's comment or attribute leaves it out.
    pub skipped: Option<String>,
}

impl Mutant {
    pub fn has_id(&self, id: &str) -> bool {
        self.id == id || self.former_id == id
    }

    pub fn span(&self) -> Span {
        self.splices[0].span.to(self.splices[self.splices.len() - 1].span)
    }

    /// What stands in place of [`Self::span`].
    pub fn replacement(&self, text: &str) -> String {
        apply(text, self.span(), &self.splices)
    }

    pub fn mutated_file(&self, text: &str) -> String {
        apply(text, Span::new(0, text.len()), &self.splices)
    }
}

/// The smallest piece of code that can be swapped for a mutated copy at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Switch {
    Expression(Span),
    Statement(Span),
    Arm(Arm),
    /// The whole body of the function.
    Function,
    /// Every use of the constant or static.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Arm {
    /// With its attributes and its comma.
    pub span: Span,
    pub pattern_end: usize,
    pub guard: Option<Span>,
    /// A later arm takes whatever this one lets through, so this one may gain a guard.
    pub has_fallback: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Lead {
    /// The offset at which a statement can be inserted.
    Before(usize),
    /// An expression that can be put in a block.
    Around(Span),
}

/// A function, a constant, or some other stretch of code with mutants of its own.
#[derive(Debug)]
pub struct Scope {
    pub file: FileId,
    /// As reports show it: `Parser::next`.
    pub name: String,
    /// As cargo-mutants shows it: `<impl Iterator for Parser<'_>>::next`.
    pub written_name: String,
    pub span: Span,
    pub kind: ScopeKind,
    /// It is inside `macro_rules!`, and may be expanded in other crates.
    pub in_macro_rules: bool,
    /// The starts of its body, its loops and its closures, where steps are counted.
    pub steps: Vec<(Lead, Step)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Call,
    /// A turn of a `while` or a `loop`. Nothing says that those ever end.
    Open,
    /// A turn of a `for` loop, or a call of a closure.
    Iterated,
    /// A call that gives an iterator's next item.
    Source,
}

impl Step {
    pub const KINDS: usize = 4;
}

#[derive(Debug)]
pub enum ScopeKind {
    Function(Function),
    Constant(Constant),
    /// Run-time code outside any function: a closure in a static, or a macro's expression.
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
    pub ident: String,
    /// The type or the trait that it belongs to.
    pub owner: Option<String>,
    /// Between the braces, after any inner attributes.
    pub body: Span,
    /// From its `->`. It is empty if there is none.
    pub result: Span,
    pub const_keyword: Option<Span>,
    /// Why two copies of the body cannot stand side by side, if they cannot.
    pub copy_obstacle: Option<CopyObstacle>,
}

#[derive(Debug)]
pub struct Constant {
    pub ident: Span,
    /// The type or the trait that it belongs to.
    pub owner: Option<String>,
    pub ty: Span,
    pub value: Span,
    /// `None` where no function could stand in for it: in a trait, say, or `static mut`.
    pub item: Option<ConstantItem>,
}

#[derive(Debug)]
pub struct ConstantItem {
    pub cfgs: Vec<Span>,
    pub visibility: Span,
    pub is_static: bool,
    pub is_copy: bool,
}

/// Code that runs to its end once it starts, but for the blocks inside it, and for panics.
#[derive(Debug)]
pub struct Block {
    pub scope: ScopeIndex,
    pub region: RegionIndex,
    pub lead: Lead,
    pub span: Span,
}

/// Code that is compiled, or not, as one.
#[derive(Debug)]
pub struct Region {
    pub scope: ScopeIndex,
    pub marker: Marker,
    /// The `#[cfg]` attributes between the marker and the code, and some that stand for conditions with `cfg!`.
    pub cfgs: Vec<String>,
}

/// Where the compiler can be made to tell that it saw a region.
#[derive(Clone, Copy, Debug)]
pub enum Marker {
    Statement(Lead),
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
    UnparsedMacro,
    LargeTable,
}
