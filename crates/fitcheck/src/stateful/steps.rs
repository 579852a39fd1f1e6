//! A sequence of commands.

use std::fmt;

use super::commands::Arguments;

/// A sequence of commands with their arguments. `Debug` shows one a line.
#[derive(Default)]
pub struct Steps(pub(super) Vec<Step>);

pub(super) struct Step {
    pub kind: usize,
    name: String,
    pub arguments: Box<dyn Arguments>,
}

impl Steps {
    pub(super) fn push(&mut self, kind: usize, name: &str, arguments: Box<dyn Arguments>) {
        self.0.push(Step { kind, name: name.to_owned(), arguments });
    }

    /// How many steps there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, (*self.arguments).listed())
    }
}

impl fmt::Debug for Steps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} step{}", self.len(), if self.len() == 1 { "" } else { "s" })?;
        (1..).zip(&self.0).try_for_each(|(number, step)| write!(f, "\n{number:>3}. {step:?}"))
    }
}
