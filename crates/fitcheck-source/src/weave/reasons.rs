//! Why a mutant needs a build of its own, as text for the user.

use std::fmt::{self, Display};

use crate::mutate::{CopyObstacle, WholeFunctionCause};

/// Why a mutant cannot be switched on at run time.
///
/// Its text completes the sentence "The mutant had its own build, because ...". The text starts with a clause that
/// is fixed for each kind of reason and has no colon. Any detail follows after `": "`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OwnBuildReason {
    /// Only a copy of the whole function could hold the edit, and no copy can be made.
    CannotCopyFunction(CopyObstacle, WholeFunctionCause),
    /// The edit may leave a `const fn` with a parameter to drop. That does not compile, but a woven copy would,
    /// because weaving removes the `const`.
    MayDropInConstFn,
    /// Some code reads the mutant's file with `include_str!` or `include_bytes!`, where no switch can reach.
    QuotedFile,
    /// The mutant is in a constant or a `const fn` that cannot become an ordinary function.
    StaysConst(KeptConst),
    /// The compiler rejected the widest switch that the mutant can have, with this message.
    SwitchRejected(String),
    /// The compiler rejected the mutant's scope with this message, although no narrow switch was left in the scope.
    ScopeRejected(String),
    /// A build or a test failed while the mutant's scope was woven. See [`super::Plan::without`].
    LeftUnwoven,
    /// The edit keeps its constant's value in one of the crates that compile it, and changes the value in another.
    ValueDiffersBetweenCrates,
}

/// Why one constant or `const fn` stays `const`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptConst {
    pub cause: ConstCause,
    /// The name of the constant or `const fn`, and any more that is known, such as the compiler's message.
    pub detail: String,
}

/// The kinds of reason to keep a constant or a `const fn` as it is. If several apply, the first is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ConstCause {
    /// No function could take its place: it is a `static mut`, say, or belongs to a trait.
    Irreplaceable,
    /// Its name stands where a call cannot, such as in a pattern or in an array's length.
    NeededByCompiler,
    /// Its name stands in text that weaving cannot rewrite.
    Quoted,
    /// Evaluating it runs a loop. A mutant could make the loop endless, and so hang the build of all mutants.
    MayHang,
    CalledByConstant,
    UsedByTestConstant,
    /// The compiler rejected it as an ordinary function.
    Rejected,
    /// Its scope is no longer woven.
    Unwoven,
    /// Another constant or `const fn` that stays `const` uses it.
    UsedByConst,
    /// Uses are rewritten by name, so all constants of one name stay `const` if one does.
    Namesake,
}

impl OwnBuildReason {
    /// The clause that is fixed for this kind of reason.
    fn clause(&self) -> &'static str {
        match self {
            Self::CannotCopyFunction(CopyObstacle::ReturnsImplTrait, _) => {
                "its function returns `impl Trait`, and so cannot be copied"
            }
            Self::CannotCopyFunction(CopyObstacle::HoldsImplBlock, _) => {
                "its function holds an `impl` block, and so cannot be copied"
            }
            Self::CannotCopyFunction(CopyObstacle::NoFunction, _) => {
                "it is in a macro or a static, which has no function to copy"
            }
            Self::MayDropInConstFn => "it may leave a `const fn` with a parameter to drop, which would not compile",
            Self::QuotedFile => "its file is also read as data, by `include_str!` or `include_bytes!`",
            Self::StaysConst(kept) => kept.cause.clause(),
            Self::SwitchRejected(_) => "the compiler rejected its switch",
            Self::ScopeRejected(_) => "the compiler rejected the woven code around it",
            Self::LeftUnwoven => "a build or a test failed while the code around it was woven",
            Self::ValueDiffersBetweenCrates => {
                "it changes its constant's value in only some of the crates that compile it"
            }
        }
    }
}

impl ConstCause {
    fn clause(self) -> &'static str {
        match self {
            Self::Irreplaceable => "it is in a constant or a static that no function can stand in for",
            Self::NeededByCompiler => "it is in a constant or a `const fn` that the compiler needs",
            Self::Quoted => "it is in a constant that is named in a doctest, a format string or a macro's arguments",
            Self::MayHang => "it is in a constant whose evaluation runs a loop, which could hang the build",
            Self::CalledByConstant => {
                "it is in a `const fn` that is called by a constant which only the compiler can evaluate"
            }
            Self::UsedByTestConstant => "it is in a constant or a `const fn` that a test's own constant uses",
            Self::Rejected => "it is in a constant or a `const fn` that the compiler rejected as an ordinary function",
            Self::Unwoven => "it is in a constant or a `const fn` that is not woven",
            Self::UsedByConst => "it is in a constant or a `const fn` that other compile-time code uses",
            Self::Namesake => "it is in a constant that has the same name as one that must stay a constant",
        }
    }
}

impl Display for OwnBuildReason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.clause())?;
        match self {
            Self::CannotCopyFunction(_, cause) => {
                write!(formatter, ": a copy of the function is needed, since {cause}")
            }
            Self::StaysConst(KeptConst { detail, .. }) | Self::SwitchRejected(detail) | Self::ScopeRejected(detail) => {
                write!(formatter, ": {detail}")
            }
            _ => Ok(()),
        }
    }
}
