//! A sequence of commands.

use std::fmt;
use std::rc::Rc;

use super::commands::Arguments;

/// A sequence of commands with their arguments. `Debug` shows one command on each line.
#[derive(Default)]
pub struct Steps {
    pub(super) all: Vec<Step>,
    /// The index of the command whose precondition panicked after the last step, if one did.
    pub(super) undecided: Option<usize>,
}

pub(super) struct Step {
    /// The command's index in the machine.
    pub kind: usize,
    name: Rc<str>,
    pub arguments: Box<dyn Arguments>,
}

impl Steps {
    pub(super) fn push(&mut self, kind: usize, name: &Rc<str>, arguments: Box<dyn Arguments>) {
        self.all.push(Step { kind, name: Rc::clone(name), arguments });
    }

    /// Returns the number of steps.
    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// Returns whether there are no steps.
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, self.arguments.listed())
    }
}

impl fmt::Debug for Steps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} step{}", self.len(), if self.len() == 1 { "" } else { "s" })?;
        for (number, step) in (1..).zip(&self.all) {
            write!(f, "\n{number:>3}. {step:?}")?;
        }
        Ok(())
    }
}
