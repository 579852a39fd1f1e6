//! Reads the user's tests, so that the search for witnesses can strengthen them and add to them.
//!
//! | Module | Job |
//! |---|---|
//! | `read` | Finds the *points* of a test, at which a value can be seen, and its literals |
//! | `observing` | Writes a copy of a test that reports its values, and whose literals can be varied at run time |
//! | `rewriting` | Adds an assertion to a test, or writes a copy with other literals |
//! | `property` | Writes an `#[example]` for a `#[property]` function |
//! | `labels` | Tells which part of such a copy an error of the compiler is about |
//! | `modules` | Finds a file's module of tests |

mod labels;
mod modules;
mod observing;
mod property;
mod read;
mod rewriting;

#[cfg(test)]
mod tests;

pub use labels::{Label, labelled, labels_in};
pub use modules::{TestModule, test_modules};
pub use observing::{OBSERVED_VALUE, Observing};
pub use property::PropertyFunction;

use crate::syntax::{Code, Span};

/// A test function that takes no arguments. All spans are positions in its file.
pub struct TestFunction<'a> {
    code: &'a Code,
    /// The whole item, with its attributes.
    pub span: Span,
    name: Span,
    /// The text between the braces.
    body: Span,
    /// The statements of the body itself, without those in inner blocks.
    statements: Vec<Statement>,
    /// The last statement gives the test's result, as `Ok(())` does.
    returns_result: bool,
    /// In the order in which their statements end.
    pub points: Vec<Point>,
    /// The literals that are inputs of the test, in the order of the source.
    pub literals: Vec<Span>,
}

struct Statement {
    span: Span,
    /// The variables that the statement declares.
    bindings: Vec<Binding>,
}

#[derive(Clone)]
struct Binding {
    name: String,
    is_mutable: bool,
}

/// A place at which a test has a value at hand.
pub struct Point {
    pub statement: Span,
    pub kind: PointKind,
}

pub enum PointKind {
    /// The variable of this name, after the statement.
    Variable(String),
    /// The statement drops the result of this expression.
    Dropped(Span),
    /// The statement asserts only a little about `subject`, as `assert!(subject.is_err())` does.
    Weak { subject: Span, condition: Span },
    /// The statement checks a program's run with `assert_cmd`. This is the chain of calls up to and with `.assert()`.
    Command(Span),
    /// The statement is any other `assert!`, with this condition.
    Condition(Span),
    /// The statement is an `assert_eq!` or an `assert_ne!`.
    Comparison { actual: Span, expected: Span, is_equality: bool },
}

impl PointKind {
    pub fn is_assertion(&self) -> bool {
        !matches!(self, Self::Variable(_) | Self::Dropped(_))
    }

    /// Whether the test, as it is written, checks less than all of the value.
    pub fn leaves_room(&self) -> bool {
        matches!(self, Self::Variable(_) | Self::Dropped(_) | Self::Weak { .. } | Self::Command(_))
    }
}

impl TestFunction<'_> {
    pub fn name(&self) -> &str {
        self.text(self.name)
    }

    pub fn text(&self, span: Span) -> &str {
        &self.code.text()[span]
    }
}

/// Whether the text defines a function of this name.
pub fn defines_function(text: &str, name: &str) -> bool {
    text.contains(&format!("fn {name}("))
}

/// The source of a function, with another name.
pub fn with_function_renamed(source: &str, name: &str, new_name: &str) -> String {
    source.replacen(&format!("fn {name}("), &format!("fn {new_name}("), 1)
}
