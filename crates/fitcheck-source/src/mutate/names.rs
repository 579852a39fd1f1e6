//! The names of the operators and of the noise filters, as users type and read them.

use std::fmt;

use clap::ValueEnum;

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

    /// The operator of this name, or all of the family of this name.
    pub fn named(name: &str) -> Result<Vec<Self>, String> {
        let all = Self::value_variants();
        let found: Vec<Self> = all.iter().copied().filter(|it| it.family() == name || it.to_string() == name).collect();
        if found.is_empty() {
            let mut families: Vec<&str> = all.iter().map(|it| it.family()).collect();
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

    /// Whether its expression keeps its type, and has the original's value for some operands.
    pub fn may_keep_value(self) -> bool {
        use Operator::*;
        matches!(self, Boundary | AndOr | Condition | Guard | Arithmetic | Bitwise | Shift | DropMinus | SwapMethod)
    }

    pub fn always_changes_value(self) -> bool {
        use Operator::*;
        matches!(self, Integer | Float | Bool | Char | String | Negation | DropNot | RangeBound)
    }

    pub fn replaces_body(self) -> bool {
        matches!(self, Self::Body | Self::BodyPanic)
    }
}

/// Kinds of code that tests are not expected to pin down.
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
