//! The trait that passes one function, or a tuple of functions, to a property.

use super::function::{AnyFunction, Function, Value};
use crate::generate::for_each_tuple;

/// A [`Function`], or a tuple of them.
pub trait Functions {
    /// The first argument of a property: a `&dyn Fn` for a single function, or a tuple of them.
    type Calls<'s>;

    #[doc(hidden)]
    fn with<T>(&self, property: impl FnOnce(Self::Calls<'_>) -> T) -> T;
    #[doc(hidden)]
    fn each(&self) -> Vec<&dyn AnyFunction>;
}

impl<A: Value, R: Value> Functions for Function<'_, A, R> {
    type Calls<'s> = &'s dyn Fn(A) -> R;

    fn with<T>(&self, property: impl FnOnce(Self::Calls<'_>) -> T) -> T {
        property(&|input| self.call(input))
    }

    fn each(&self) -> Vec<&dyn AnyFunction> {
        vec![self]
    }
}

/// A trait that names the input and result types of a [`Function`], for the implementations on tuples.
#[doc(hidden)]
pub trait Signature: AnyFunction {
    type Input: 'static;
    type Result: 'static;

    fn call(&self, input: Self::Input) -> Self::Result;
}

impl<A: Value, R: Value> Signature for Function<'_, A, R> {
    type Input = A;
    type Result = R;

    fn call(&self, input: A) -> R {
        Function::call(self, input)
    }
}

macro_rules! functions {
    ($($name:ident $index:tt)*) => {
        impl<$($name: Signature),*> Functions for ($($name,)*) {
            type Calls<'s> = ($(&'s dyn Fn($name::Input) -> $name::Result,)*);

            fn with<T>(&self, property: impl FnOnce(Self::Calls<'_>) -> T) -> T {
                property(($(&|input| self.$index.call(input),)*))
            }

            fn each(&self) -> Vec<&dyn AnyFunction> {
                vec![$(&self.$index),*]
            }
        }
    };
}

for_each_tuple!(functions);
