//! The operators and the kinds of noise, with the names that users type and read.

use std::fmt;

use clap::ValueEnum;

/// A kind of edit. Users know a variant by its name in kebab case, such as `drop-not`.
///
/// `docs/mutants.md` says what each operator does. The variants of one family must stand together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, ValueEnum)]
pub enum Operator {
    Integer,
    Float,
    Bool,
    Char,
    String,
    Constant,
    RangeBound,
    PatternBound,
    Boundary,
    Negation,
    AndOr,
    DropNot,
    Condition,
    Guard,
    Arithmetic,
    Bitwise,
    Shift,
    AssignOp,
    DropMinus,
    DeleteCall,
    DeleteAssignment,
    DeleteArm,
    DeleteField,
    BreakContinue,
    Body,
    BodyPanic,
    SwapMethod,
    RangeEnd,
    DropMethod,
    SwallowError,
}

impl Operator {
    /// The name of the group that the operator belongs to. Users can select a whole family by that name.
    pub fn family(self) -> &'static str {
        use Operator::*;
        match self {
            Integer | Float | Bool | Char | String | Constant | RangeBound | PatternBound => "values",
            Boundary | Negation | AndOr | DropNot | Condition | Guard => "logic",
            Arithmetic | Bitwise | Shift | AssignOp | DropMinus => "math",
            DeleteCall | DeleteAssignment | DeleteArm | DeleteField | BreakContinue | Body | BodyPanic => "statements",
            SwapMethod | RangeEnd | DropMethod | SwallowError => "idioms",
        }
    }

    /// The operator of this name, or all the operators of the family of this name. The error lists the valid names.
    pub fn named(name: &str) -> Result<Vec<Self>, String> {
        let all = Self::value_variants();
        let found: Vec<Self> =
            all.iter().copied().filter(|operator| operator.family() == name || operator.to_string() == name).collect();
        if found.is_empty() {
            let mut families: Vec<&str> = all.iter().map(|operator| operator.family()).collect();
            families.dedup();
            let names: Vec<_> = all.iter().map(Self::to_string).collect();
            return Err(format!(
                "`{name}` is no operator\n  families: {}\n  operators: {}",
                families.join(", "),
                names.join(", ")
            ));
        }
        Ok(found)
    }

    /// Whether the mutated expression keeps its type, and has the original's value for some operands. For example, `a -
    /// 0` equals `a + 0`.
    ///
    /// The values of such an expression are watched, to tell whether a survivor ever changed one.
    pub fn may_keep_value(self) -> bool {
        use Operator::*;
        matches!(self, Boundary | AndOr | Condition | Guard | Arithmetic | Bitwise | Shift | DropMinus | SwapMethod)
    }

    /// Whether the mutated expression differs from the original each time that it is evaluated.
    pub fn always_changes_value(self) -> bool {
        use Operator::*;
        matches!(self, Integer | Float | Bool | Char | String | Negation | DropNot | RangeBound)
    }

    pub fn replaces_body(self) -> bool {
        matches!(self, Self::Body | Self::BodyPanic)
    }
}

/// A kind of code that tests are not expected to check. The comments on the variants are the command's help text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Noise {
    /// `debug!`, `info!`, `dbg!` and their like
    Logging,
    /// `debug_assert!` and its variants
    DebugAssert,
    /// `with_capacity`, `reserve` and `shrink_to_fit`
    Capacity,
    /// The text of `expect`, `panic!`, `unreachable!` and assertions
    PanicMessage,
    /// A swallowed `?` on a write to a formatter
    FmtError,
    /// A swallowed `?` on a write that a later write in the function follows
    WriteError,
    /// Sleeps, time limits and back-off
    Timing,
    /// Counters, gauges and histograms
    Metrics,
    /// The text of a command's help
    HelpText,
    /// A hand-written `impl Debug`
    DebugImpl,
    /// The size of a cache or a buffer
    CacheSize,
    /// The buffer that `encode_utf8` or `encode_utf16` is given to write over
    ScratchBuffer,
    /// The condition of an `if`, or the body of a function, that holds only noise
    OnlyNoise,
    /// Files whose first lines say `@generated` or `DO NOT EDIT`
    Generated,
}

fn write_name(value: &impl ValueEnum, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    value.to_possible_value().map_or(Ok(()), |value| f.pad(value.get_name()))
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_name(self, f)
    }
}

impl fmt::Display for Noise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_name(self, f)
    }
}
