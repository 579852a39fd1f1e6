//! `Generator` and `Arbitrary` for tuples of up to 12 elements.

use super::{Alternatives, WeightedAlternatives};
use crate::{Arbitrary, Generator, Source, any};

/// Calls a macro once for each length of tuple from 1 to 12, passing each element's type name and index.
macro_rules! for_each_tuple {
    ($each:ident) => {
        $crate::generate::for_each_tuple!($each [] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
    };
    ($each:ident [$($done:tt)*]) => {};
    ($each:ident [$($done:tt)*] $name:ident $index:tt $($rest:tt)*) => {
        $each!($($done)* $name $index);
        $crate::generate::for_each_tuple!($each [$($done)* $name $index] $($rest)*);
    };
}
pub(crate) use for_each_tuple;

macro_rules! tuple {
    ($($name:ident $index:tt)*) => {
        impl<$($name: Generator),*> Generator for ($($name,)*) {
            type Value = ($($name::Value,)*);

            #[inline]
            fn generate(&self, source: &mut Source) -> Self::Value {
                ($(source.draw_from(&self.$index),)*)
            }
        }

        impl<$($name: Arbitrary),*> Arbitrary for ($($name,)*) {
            #[inline]
            fn arbitrary(source: &mut Source) -> Self {
                ($(source.draw(any::<$name>()),)*)
            }

            fn ends_within(boxes: u32) -> bool {
                $($name::ends_within(boxes))&&*
            }
        }

        impl<T, $($name: Generator<Value = T>),*> Alternatives for ($($name,)*) {
            type Value = T;

            fn count(&self) -> usize {
                [$($index),*].len()
            }

            fn draw(&self, index: usize, source: &mut Source) -> T {
                match index {
                    $($index => self.$index.generate(source),)*
                    _ => unreachable!("an index is below the count"),
                }
            }
        }

        impl<T, $($name: Generator<Value = T>),*> WeightedAlternatives for ($((u32, $name),)*) {
            type Generators = ($($name,)*);

            fn split(self) -> (Vec<u32>, Self::Generators) {
                (vec![$(self.$index.0),*], ($(self.$index.1,)*))
            }
        }
    };
}

for_each_tuple!(tuple);

impl Generator for () {
    type Value = ();

    fn generate(&self, _: &mut Source) {}
}

impl Arbitrary for () {
    fn arbitrary(_: &mut Source) {}
}
