//! Finds out at compile time which traits a type implements, without failing when it lacks one.
//!
//! Several traits here have a method of the same name. [`Lacks`] implements it for every `Of<T>`. The other traits
//! implement it for `&Of<T>` or `&&Of<T>`, but only if `T` meets their bounds. For a call such as `(&&of).maker()`,
//! the compiler tries the receiver with the most references first. It falls back on [`Lacks`] if no bounds are met.

use std::collections::{HashMap, HashSet};
use std::fmt::{Debug, Display};

use crate::Make;
use crate::operation::{Maker, Of, Shower, Split};

/// An iterator with this many items or more counts as endless, and has no first part.
const MOST_ITEMS: usize = 1000;

/// The answers for a type that meets no bounds.
pub trait Lacks {
    fn maker(&self) -> Option<Maker> {
        None
    }
    fn shower(&self) -> Option<Shower> {
        None
    }
    fn displayer(&self) -> Option<Shower> {
        None
    }
    fn compares(&self) -> bool {
        false
    }
    fn parts(&self) -> (Split, Of<Absent>, Of<Absent>) {
        (Err, Of::IT, Of::IT)
    }
}
impl<T> Lacks for Of<T> {}

/// The type of a part that a result does not have. The command recognises this type by its name.
pub struct Absent;

/// A type that can be decoded from a request.
pub trait Makes {
    fn maker(&self) -> Option<Maker>;
}
impl<T: Make> Makes for &Of<T> {
    fn maker(&self) -> Option<Maker> {
        Some(|input| Some(Box::new(T::make(input)?)))
    }
}

/// A type that can be printed.
pub trait Shows {
    fn shower(&self) -> Option<Shower>;
}
impl<T: Debug + 'static> Shows for &Of<T> {
    fn shower(&self) -> Option<Shower> {
        Some(|value| format!("{:?}", value.downcast_ref::<T>().unwrap()))
    }
}

/// A type that has a text for people.
pub trait Displays {
    fn displayer(&self) -> Option<Shower>;
}
impl<T: Display + 'static> Displays for &Of<T> {
    fn displayer(&self) -> Option<Shower> {
        Some(|value| value.downcast_ref::<T>().unwrap().to_string())
    }
}

/// A hash map or a hash set. These are printed as sorted lists, since their own order differs from run to run.
pub trait ShowsSorted {
    fn shower(&self) -> Option<Shower>;
}
impl<K: Debug + 'static, V: Debug + 'static> ShowsSorted for &&Of<HashMap<K, V>> {
    fn shower(&self) -> Option<Shower> {
        Some(|value| sorted(value.downcast_ref::<HashMap<K, V>>().unwrap()))
    }
}
impl<T: Debug + 'static> ShowsSorted for &&Of<HashSet<T>> {
    fn shower(&self) -> Option<Shower> {
        Some(|value| sorted(value.downcast_ref::<HashSet<T>>().unwrap()))
    }
}

fn sorted(items: impl IntoIterator<Item: Debug>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| format!("{item:?}")).collect();
    items.sort();
    format!("[{}]", items.join(", "))
}

/// A type that implements `PartialEq`.
pub trait Compares {
    fn compares(&self) -> bool {
        true
    }
}
impl<T: PartialEq> Compares for &Of<T> {}

/// A `Result` or an `Option`, whose parts are the contents of its variants.
pub trait Splits<A, B> {
    fn parts(&self) -> (Split, Of<A>, Of<B>);
}
impl<T: 'static, E: 'static> Splits<T, E> for &&Of<Result<T, E>> {
    fn parts(&self) -> (Split, Of<T>, Of<E>) {
        let split: Split = |value| match *value.downcast::<Result<T, E>>().unwrap() {
            Ok(value) => Ok(Box::new(value)),
            Err(error) => Err(Box::new(error)),
        };
        (split, Of::IT, Of::IT)
    }
}
impl<T: 'static> Splits<T, Absent> for &&Of<Option<T>> {
    fn parts(&self) -> (Split, Of<T>, Of<Absent>) {
        let split: Split = |value| match *value.downcast::<Option<T>>().unwrap() {
            Some(value) => Ok(Box::new(value)),
            None => Err(Box::new(Absent)),
        };
        (split, Of::IT, Of::IT)
    }
}

/// An iterator, whose first part is the list of its items.
pub trait Iterates<Item> {
    fn parts(&self) -> (Split, Of<Vec<Item>>, Of<Absent>);
}
impl<I: Iterator + 'static> Iterates<I::Item> for &Of<I> {
    fn parts(&self) -> (Split, Of<Vec<I::Item>>, Of<Absent>) {
        let split: Split = |value| {
            let mut iterator = *value.downcast::<I>().unwrap();
            let mut items = Vec::new();
            while items.len() < MOST_ITEMS {
                let Some(item) = iterator.next() else { return Ok(Box::new(items)) };
                items.push(item);
            }
            Err(Box::new(Absent))
        };
        (split, Of::IT, Of::IT)
    }
}
