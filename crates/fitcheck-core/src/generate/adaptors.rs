//! Generators made from functions and from other generators.

use std::panic::Location;
use std::rc::Rc;

use crate::choice::{Discard, Kind};
use crate::{Generator, Source};

/// Generates clones of one value.
pub fn constant<T: Clone>(value: T) -> impl Generator<Value = T> + Clone {
    from_fn(move |_: &mut Source| value.clone())
}

/// Makes a generator from a function. The function's later draws may depend on its earlier ones.
///
/// ```
/// use fitcheck::{Source, any, for_all, generate};
///
/// let list_and_index = generate::from_fn(|source: &mut Source| {
///     let xs = source.draw(generate::vec(any::<u8>(), 1..=9));
///     let index = source.draw(generate::range(0..xs.len()));
///     (xs, index)
/// });
/// for_all(list_and_index, |(xs, index)| xs.get(index).is_some());
/// ```
pub fn from_fn<T, F: Fn(&mut Source) -> T>(function: F) -> FromFn<F> {
    FromFn(function)
}

/// The generator that [`from_fn`] returns.
#[derive(Clone, Copy)]
pub struct FromFn<F>(F);

impl<T, F: Fn(&mut Source) -> T> Generator for FromFn<F> {
    type Value = T;

    #[inline(always)]
    fn generate(&self, source: &mut Source) -> T {
        self.0(source)
    }
}

/// The generator that [`Generator::map`] returns.
#[derive(Clone, Copy)]
pub struct Map<G, F> {
    pub(super) inner: G,
    pub(super) function: F,
}

impl<G: Generator, T, F: Fn(G::Value) -> T> Generator for Map<G, F> {
    type Value = T;

    #[inline(always)]
    fn generate(&self, source: &mut Source) -> T {
        (self.function)(self.inner.generate(source))
    }
}

/// The generator that [`Generator::filter`] returns.
#[derive(Clone, Copy)]
pub struct Filter<G, F> {
    pub(super) inner: G,
    pub(super) keep: F,
    pub(super) place: &'static Location<'static>,
}

impl<G: Generator, F: Fn(&G::Value) -> bool> Generator for Filter<G, F> {
    type Value = G::Value;

    fn generate(&self, source: &mut Source) -> G::Value {
        source.draw_accepted(&self.inner, &self.keep).unwrap_or_else(|| Discard::Filter(self.place).raise())
    }
}

/// The generator that [`Generator::filter_map`] returns.
#[derive(Clone, Copy)]
pub struct FilterMap<G, F> {
    pub(super) inner: Map<G, F>,
    pub(super) place: &'static Location<'static>,
}

impl<G: Generator, T, F: Fn(G::Value) -> Option<T>> Generator for FilterMap<G, F> {
    type Value = T;

    fn generate(&self, source: &mut Source) -> T {
        source
            .draw_accepted(&self.inner, Option::is_some)
            .flatten()
            .unwrap_or_else(|| Discard::Filter(self.place).raise())
    }
}

/// The generator that [`Generator::flat_map`] returns.
#[derive(Clone, Copy)]
pub struct FlatMap<G, F> {
    pub(super) inner: G,
    pub(super) function: F,
}

impl<G: Generator, H: Generator, F: Fn(G::Value) -> H> Generator for FlatMap<G, F> {
    type Value = H::Value;

    fn generate(&self, source: &mut Source) -> H::Value {
        let next = (self.function)(source.draw_from(&self.inner));
        source.draw(next)
    }
}

/// The generator that [`Generator::edges`] returns.
#[derive(Clone)]
pub struct Edges<G: Generator> {
    pub(super) inner: G,
    pub(super) cases: Rc<[G::Value]>,
    pub(super) place: &'static Location<'static>,
}

impl<G: Generator<Value: Clone>> Generator for Edges<G> {
    type Value = G::Value;

    fn generate(&self, source: &mut Source) -> G::Value {
        let edge = if source.is_random {
            let edge = source.random.edge(self.place, self.cases.len());
            source.note(edge as i128)
        } else {
            source.scripted(Kind::Edge, 0, self.cases.len() as i128)
        };
        if edge == 0 { self.inner.generate(source) } else { self.cases[edge as usize - 1].clone() }
    }
}

/// A generator whose type is hidden. [`Generator::boxed`] returns it.
pub struct Boxed<T>(pub(super) Rc<dyn Generator<Value = T>>);

impl<T> Clone for Boxed<T> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<T> Generator for Boxed<T> {
    type Value = T;

    #[inline(always)]
    fn generate(&self, source: &mut Source) -> T {
        self.0.generate(source)
    }
}
