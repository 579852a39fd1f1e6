//! Generators: descriptions of the values to try.
//!
//! Every generator can shrink its values, enumerate them and find their boundaries, with no code from you. A tuple
//! of generators is a generator of tuples.
//!
//! ```
//! use fitcheck::{Generator, any, for_all, generate};
//!
//! let even = generate::range(0..500u32).map(|half| 2 * half);
//! for_all((even, generate::vec(any::<bool>(), 1..=3)), |(number, flags)| number % 2 == 0 && !flags.is_empty());
//! ```

mod adaptors;
mod address;
pub(crate) mod alternatives;
mod collections;
pub(crate) mod derived;
mod draw;
mod ecosystem;
mod float;
#[cfg(any(feature = "proptest", feature = "quickcheck"))]
mod foreign;
mod function;
mod grammar;
mod near;
mod range;
mod recursive;
#[cfg(feature = "regex")]
mod regex;
mod standard;
mod text;
mod tuples;

use std::marker::PhantomData;
use std::panic::Location;
use std::rc::Rc;

use crate::Source;
use crate::choice::{Integers, Spelling};

pub use crate::choice::Lengths;
pub use adaptors::{Boxed, Edges, Filter, FilterMap, FlatMap, FromFn, Map, constant, from_fn};
pub use alternatives::{Alternatives, WeightedAlternatives, choice, one_of, option, result, weighted};
pub use collections::{
    Collection, array, btree_map, btree_set, bytes, collection, hash_map, hash_set, permutation, related, sorted_vec,
    unique_vec, vec,
};
#[cfg(feature = "arbitrary")]
pub use ecosystem::from_arbitrary;
#[cfg(feature = "quickcheck")]
pub use foreign::from_quickcheck;
#[cfg(feature = "proptest")]
pub use foreign::from_strategy;
pub use function::{FnTable, function};
pub use grammar::grammar;
pub use near::{Editable, Sample, near};
pub use range::{Range, Ranged, range};
pub use recursive::recursive;
#[cfg(feature = "regex")]
pub use regex::{regex, regex_bytes};
pub use text::{string, string_of};
pub(crate) use tuples::for_each_tuple;

/// A description of values to try. It makes each value from a [`Source`]'s choices.
///
/// A generator must use no other randomness, or its failures cannot be shrunk or replayed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a generator",
    note = "for a range, write `generate::range(a..b)`; for a type's usual values, `any::<T>()`"
)]
pub trait Generator {
    /// The type of value that the generator makes.
    type Value;

    /// Makes one value. Implement this method, but call [`Source::draw`], which also tells the shrinker where the
    /// value starts and ends.
    fn generate(&self, source: &mut Source) -> Self::Value;

    /// Says how a collection of these values can hold a string literal.
    #[doc(hidden)]
    #[inline(always)]
    fn spelling(&self) -> Spelling {
        Spelling::None
    }

    /// Describes the generator if it makes a single integer choice, so that lists can be drawn in bulk.
    #[doc(hidden)]
    #[inline(always)]
    fn integers(&self) -> Option<Integers<Self::Value>> {
        None
    }

    /// Returns whether this is the generator of a derived `Arbitrary`.
    #[doc(hidden)]
    fn is_derived(&self) -> bool {
        false
    }

    /// Passes each value through a function.
    fn map<T, F: Fn(Self::Value) -> T>(self, function: F) -> Map<Self, F>
    where
        Self: Sized,
    {
        Map { inner: self, function }
    }

    /// Keeps only the values that `keep` accepts, and draws again otherwise. After 100 refusals in a row, the case
    /// is discarded.
    #[track_caller]
    fn filter<F: Fn(&Self::Value) -> bool>(self, keep: F) -> Filter<Self, F>
    where
        Self: Sized,
    {
        Filter { inner: self, keep, place: Location::caller() }
    }

    /// Converts each value. If `function` returns `None`, another value is drawn, as with [`filter`](Self::filter).
    #[track_caller]
    fn filter_map<T, F: Fn(Self::Value) -> Option<T>>(self, function: F) -> FilterMap<Self, F>
    where
        Self: Sized,
    {
        FilterMap { inner: self.map(function), place: Location::caller() }
    }

    /// Passes each value to `function`, and draws the result from the generator that `function` returns.
    ///
    /// ```
    /// use fitcheck::{Generator, any, for_all, generate};
    ///
    /// let squares = generate::range(1..5usize).flat_map(|n| generate::vec(generate::vec(any::<u8>(), n), n));
    /// for_all(squares, |rows| rows[0].len() == rows.len());
    /// ```
    fn flat_map<G: Generator, F: Fn(Self::Value) -> G>(self, function: F) -> FlatMap<Self, F>
    where
        Self: Sized,
    {
        FlatMap { inner: self, function }
    }

    /// Adds edge cases. Every run tries each of them.
    ///
    /// ```
    /// use fitcheck::{Generator, Runner, generate};
    ///
    /// let years = generate::range(1..=9999).edges([1582, 1900]);
    /// assert!(Runner::new().run(years, |year| year != 2 * 791).is_err());
    /// ```
    #[track_caller]
    fn edges(self, cases: impl IntoIterator<Item = Self::Value>) -> Edges<Self>
    where
        Self: Sized,
        Self::Value: Clone,
    {
        Edges { inner: self, cases: cases.into_iter().collect(), place: Location::caller() }
    }

    /// Hides the generator's type, and makes the generator cheap to clone.
    fn boxed(self) -> Boxed<Self::Value>
    where
        Self: Sized + 'static,
    {
        Boxed(Rc::new(self))
    }
}

impl<G: Generator + ?Sized> Generator for &G {
    type Value = G::Value;

    #[inline(always)]
    fn generate(&self, source: &mut Source) -> G::Value {
        G::generate(self, source)
    }

    fn spelling(&self) -> Spelling {
        G::spelling(self)
    }

    fn integers(&self) -> Option<Integers<G::Value>> {
        G::integers(self)
    }

    fn is_derived(&self) -> bool {
        G::is_derived(self)
    }
}

/// A type that has a default generator, which [`any`] returns. The trait can be derived.
///
/// ```
/// use fitcheck::{Arbitrary, Source, check, generate};
///
/// #[derive(Debug)]
/// struct Percent(u8);
///
/// impl Arbitrary for Percent {
///     fn arbitrary(source: &mut Source) -> Self {
///         Self(source.draw(generate::range(0..=100)))
///     }
/// }
///
/// check(|share: Percent| share.0 <= 100);
/// ```
#[diagnostic::on_unimplemented(
    message = "fitcheck cannot generate values of `{Self}`",
    note = "add `#[derive(fitcheck::Arbitrary)]` to the type, or give a generator with `#[from(…)]` or `for_all`",
    note = "only a whole argument of `#[property]` may be a reference; elsewhere take a `String` or a `Vec`"
)]
pub trait Arbitrary: Sized {
    /// Makes one value.
    fn arbitrary(source: &mut Source) -> Self;

    /// Returns whether the type has a value with at most this many nested boxes. A derived enum uses this to find a
    /// variant that ends its recursion.
    #[doc(hidden)]
    #[inline(always)]
    fn ends_within(_boxes: u32) -> bool {
        true
    }

    /// See [`Generator::spelling`].
    #[doc(hidden)]
    const SPELLING: Spelling = Spelling::None;

    /// See [`Generator::integers`].
    #[doc(hidden)]
    const INTEGERS: Option<Integers<Self>> = None;

    #[doc(hidden)]
    const IS_DERIVED: bool = false;
}

/// The generator that [`any`] returns.
pub struct Any<T>(PhantomData<fn() -> T>);

/// Returns the default generator of a type.
#[inline(always)]
pub fn any<T: Arbitrary>() -> Any<T> {
    Any(PhantomData)
}

impl<T> Clone for Any<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Any<T> {}

impl<T: Arbitrary> Generator for Any<T> {
    type Value = T;

    #[inline(always)]
    fn generate(&self, source: &mut Source) -> T {
        T::arbitrary(source)
    }

    #[inline(always)]
    fn spelling(&self) -> Spelling {
        T::SPELLING
    }

    #[inline(always)]
    fn integers(&self) -> Option<Integers<T>> {
        T::INTEGERS
    }

    fn is_derived(&self) -> bool {
        T::IS_DERIVED
    }
}
