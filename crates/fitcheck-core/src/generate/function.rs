//! Generated functions, which print and shrink as tables.

use std::fmt::{self, Debug};

use super::{from_fn, vec};
use crate::choice::Log;
use crate::{Arbitrary, Generator, Source, any};

/// A generated function that returns values of type `R`. It takes any argument that implements `Debug`, and gives the same
/// result for arguments that print alike. Pass several arguments as a tuple.
///
/// `Debug` shows the calls that it has had, as in `{3 => true, _ => false}`.
///
/// ```
/// use fitcheck::generate::FnTable;
///
/// fitcheck::check(|keep: FnTable<bool>, xs: Vec<u8>| xs.iter().filter(|x| keep.call(x)).all(|x| keep.call(x)));
/// ```
#[derive(Clone)]
pub struct FnTable<R> {
    /// The result for the first distinct argument, for the second, and so on.
    results: Vec<R>,
    otherwise: R,
    /// The `Debug` text of each argument that has one of the `results`.
    arguments: Log,
}

/// Generates functions whose results come from this generator.
pub fn function<G: Generator>(results: G) -> impl Generator<Value = FnTable<G::Value>> {
    from_fn(move |source: &mut Source| {
        let (otherwise, results) = source.draw((&results, vec(&results, ..)));
        FnTable { results, otherwise, arguments: source.log() }
    })
}

impl<R: Arbitrary> Arbitrary for FnTable<R> {
    fn arbitrary(source: &mut Source) -> Self {
        function(any()).generate(source)
    }
}

impl<R: Clone> FnTable<R> {
    /// Returns the function's result for this argument.
    pub fn call(&self, argument: impl Debug) -> R {
        let argument = format!("{argument:?}");
        let mut known = self.arguments.entries();
        let index = known.iter().position(|known| *known == argument).unwrap_or(known.len());
        if index == known.len() && index < self.results.len() {
            known.push(argument);
        }
        self.results.get(index).unwrap_or(&self.otherwise).clone()
    }
}

impl<R: Debug> Debug for FnTable<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (arguments, otherwise) = (self.arguments.entries().clone(), format!("{:?}", self.otherwise));
        f.write_str("{")?;
        for (index, result) in self.results.iter().map(|result| format!("{result:?}")).enumerate() {
            match arguments.get(index) {
                _ if result == otherwise => {}
                Some(argument) => write!(f, "{argument} => {result}, ")?,
                // The function has not had that many calls in this process.
                None => write!(f, "argument {} => {result}, ", index + 1)?,
            }
        }
        write!(f, "_ => {otherwise}}}")
    }
}
