//! Tracks in a spec's type which generators the user has given. Only a type without one must be `Arbitrary`.

use super::function::Function;
use crate::generate::for_each_tuple;
use crate::{Arbitrary, Generator, any};

/// Says that a [`Spec`](super::Spec) takes its inputs, or its results, from their type's default generator.
pub struct ByType;
/// Says that a [`Spec`](super::Spec) has been given a generator for its inputs, or for its results.
pub struct Given;

/// Fills in a missing generator of `T`.
#[doc(hidden)]
pub trait Supply<T> {
    fn supply<'a>(generator: &mut Option<Box<dyn Generator<Value = T> + 'a>>);
}

impl<T: Arbitrary + 'static> Supply<T> for ByType {
    fn supply<'a>(generator: &mut Option<Box<dyn Generator<Value = T> + 'a>>) {
        generator.get_or_insert_with(|| Box::new(any()));
    }
}

impl<T> Supply<T> for Given {
    fn supply<'a>(_: &mut Option<Box<dyn Generator<Value = T> + 'a>>) {}
}

/// Functions whose missing generators can be filled in, if `I` and `O` say where inputs and results come from.
///
/// You need to name this trait only in a function that analyses a spec of any shape.
pub trait Supplied<I, O> {
    #[doc(hidden)]
    fn supply(&mut self) {}
}

impl<A, R, I: Supply<A>, O: Supply<R>> Supplied<I, O> for Function<'_, A, R> {
    fn supply(&mut self) {
        I::supply(&mut self.inputs);
        O::supply(&mut self.results);
    }
}

/// Each function in a tuple has its generators from the start.
macro_rules! supplied {
    ($($name:ident $index:tt)*) => {
        impl<$($name),*> Supplied<ByType, ByType> for ($($name,)*) {}
    };
}

for_each_tuple!(supplied);
