//! Lists, sets and maps.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::panic::Location;

use super::{Lengths, from_fn};
use crate::choice::{Sequence, Spelling};
use crate::{Arbitrary, Generator, Source, any};

/// A generator of collections of type `C`, whose elements come from `G`. Functions such as [`vec()`] return it.
pub struct Collection<G: Generator, C> {
    element: G,
    lengths: Lengths,
    /// Where the generator was made, for the report of a case that ran out of distinct elements.
    place: &'static Location<'static>,
    /// The function that draws the elements and builds the collection.
    gather: fn(&Self, &mut Source) -> C,
}

impl<G: Generator + Clone, C> Clone for Collection<G, C> {
    fn clone(&self) -> Self {
        Self { element: self.element.clone(), ..*self }
    }
}

impl<G: Generator + Copy, C> Copy for Collection<G, C> {}

impl<G: Generator, C> Generator for Collection<G, C> {
    type Value = C;

    #[inline(always)]
    fn generate(&self, source: &mut Source) -> C {
        (self.gather)(self, source)
    }
}

impl<G: Generator, C> Collection<G, C> {
    #[track_caller]
    pub(super) fn new(element: G, lengths: impl Into<Lengths>, gather: fn(&Self, &mut Source) -> C) -> Self {
        Self { element, lengths: lengths.into(), place: Location::caller(), gather }
    }

    pub(super) fn parts(&self) -> (&G, Lengths) {
        (&self.element, self.lengths)
    }

    fn list(&self, source: &mut Source) -> Vec<G::Value> {
        list(source, &self.element, self.lengths)
    }

    /// Draws a collection without duplicates. `insert` returns whether the element was new, and must change nothing
    /// if it was not.
    fn distinct(&self, source: &mut Source, insert: impl Fn(&mut C, G::Value) -> bool) -> C
    where
        C: Default,
    {
        self.distinct_within(self.lengths, source, insert)
    }

    fn distinct_within(&self, lengths: Lengths, source: &mut Source, insert: impl Fn(&mut C, G::Value) -> bool) -> C
    where
        C: Default,
    {
        let mut all = C::default();
        let mut sequence = Sequence::start(source, lengths, Spelling::None);
        while sequence.more(source) {
            let is_new = insert(&mut all, source.draw_from(&self.element));
            sequence.note_distinct(source, is_new, self.place);
        }
        all
    }
}

fn list<G: Generator>(source: &mut Source, element: &G, lengths: Lengths) -> Vec<G::Value> {
    let mut sequence = Sequence::start(source, lengths, element.spelling());
    if let Some(integers) = element.integers() {
        if let Some(all) = sequence.all_integers(source, &integers) {
            return all;
        }
    }
    let mut all = Vec::with_capacity(sequence.planned);
    while sequence.more(source) {
        all.push(source.draw_from(element));
    }
    all
}

/// Generates a `Vec` of elements from this generator.
#[track_caller]
pub fn vec<G: Generator>(element: G, lengths: impl Into<Lengths>) -> Collection<G, Vec<G::Value>> {
    Collection::new(element, lengths, Collection::list)
}

/// Generates a `Vec` of bytes.
#[track_caller]
pub fn bytes(lengths: impl Into<Lengths>) -> Collection<super::Any<u8>, Vec<u8>> {
    vec(any(), lengths)
}

/// Generates a `Vec` in ascending order. It may hold duplicates.
#[track_caller]
pub fn sorted_vec<G: Generator<Value: Ord>>(element: G, lengths: impl Into<Lengths>) -> Collection<G, Vec<G::Value>> {
    Collection::new(element, lengths, |this, source| {
        let mut all = this.list(source);
        all.sort();
        all
    })
}

/// Generates a `Vec` without duplicates.
#[track_caller]
pub fn unique_vec<G: Generator<Value: PartialEq>>(
    element: G,
    lengths: impl Into<Lengths>,
) -> Collection<G, Vec<G::Value>> {
    Collection::new(element, lengths, |this, source| {
        // A random list is kept fairly short, because each new element is compared with all those before it.
        let Lengths { min, max } = this.lengths;
        let lengths = Lengths { min, max: if source.is_random { max.min(min.saturating_add(1000)) } else { max } };
        this.distinct_within(lengths, source, |all, element| {
            let is_new = !all.contains(&element);
            if is_new {
                all.push(element);
            }
            is_new
        })
    })
}

/// Generates any collection that keeps duplicates, such as a `VecDeque`.
#[track_caller]
pub fn collection<C: FromIterator<G::Value>, G: Generator>(
    element: G,
    lengths: impl Into<Lengths>,
) -> Collection<G, C> {
    Collection::new(element, lengths, |this, source| this.list(source).into_iter().collect())
}

/// Generates a `BTreeSet` of elements from this generator.
#[track_caller]
pub fn btree_set<G: Generator<Value: Ord>>(
    element: G,
    lengths: impl Into<Lengths>,
) -> Collection<G, BTreeSet<G::Value>> {
    Collection::new(element, lengths, |this, source| this.distinct(source, BTreeSet::insert))
}

/// Generates a `HashSet` of elements from this generator.
#[track_caller]
pub fn hash_set<G: Generator<Value: Eq + Hash>>(
    element: G,
    lengths: impl Into<Lengths>,
) -> Collection<G, HashSet<G::Value>> {
    Collection::new(element, lengths, |this, source| this.distinct(source, HashSet::insert))
}

/// Generates a `BTreeMap` with keys and values from these generators.
#[track_caller]
pub fn btree_map<K: Generator<Value = T>, V: Generator<Value = U>, T: Ord, U>(
    key: K,
    value: V,
    lengths: impl Into<Lengths>,
) -> Collection<(K, V), BTreeMap<T, U>> {
    Collection::new((key, value), lengths, |this, source| {
        this.distinct(source, |all, (key, value)| !all.contains_key(&key) && all.insert(key, value).is_none())
    })
}

/// Generates a `HashMap` with keys and values from these generators.
#[track_caller]
pub fn hash_map<K: Generator<Value = T>, V: Generator<Value = U>, T: Eq + Hash, U>(
    key: K,
    value: V,
    lengths: impl Into<Lengths>,
) -> Collection<(K, V), HashMap<T, U>> {
    Collection::new((key, value), lengths, |this, source| {
        this.distinct(source, |all, (key, value)| !all.contains_key(&key) && all.insert(key, value).is_none())
    })
}

/// Generates an array of elements from this generator.
pub fn array<const N: usize, G: Generator>(element: G) -> Collection<G, [G::Value; N]> {
    Collection::new(element, N, |this, source| std::array::from_fn(|_| source.draw_from(&this.element)))
}

/// Generates an array of values that are often equal or nearly equal. Laws about equality and order need such
/// values.
pub fn related<const N: usize, G: Generator>(element: G) -> Collection<G, [G::Value; N]> {
    Collection::new(element, N, |this, source| source.draw_related(|source| source.draw_from(&this.element)))
}

/// Generates a `Vec` of these values in any order. It shrinks towards the order given.
pub fn permutation<T: Clone>(values: impl IntoIterator<Item = T>) -> impl Generator<Value = Vec<T>> + Clone {
    let values: Vec<T> = values.into_iter().collect();
    from_fn(move |source: &mut Source| {
        let mut all = values.clone();
        for at in 0..all.len().saturating_sub(1) {
            let left = all.len() - at;
            all.swap(at, at + source.pick(left, |source| source.random.rng.below(left)));
        }
        all
    })
}

impl<T: Arbitrary> Arbitrary for Vec<T> {
    #[inline(always)]
    fn arbitrary(source: &mut Source) -> Self {
        list(source, &any(), Lengths::ANY)
    }
}

impl<T: Arbitrary, const N: usize> Arbitrary for [T; N] {
    fn arbitrary(source: &mut Source) -> Self {
        std::array::from_fn(|_| source.draw(any()))
    }

    fn ends_within(boxes: u32) -> bool {
        N == 0 || T::ends_within(boxes)
    }
}

/// Implements `Arbitrary` for a collection by collecting the elements of another generator's value.
macro_rules! collected {
    ($(impl[$($parameters:tt)*] $collection:ty = $generator:expr;)*) => {$(
        impl<$($parameters)*> Arbitrary for $collection {
            fn arbitrary(source: &mut Source) -> Self {
                $generator.generate(source).into_iter().collect()
            }
        }
    )*};
}

collected! {
    impl[T: Arbitrary] VecDeque<T> = any::<Vec<T>>();
    impl[T: Arbitrary] LinkedList<T> = any::<Vec<T>>();
    impl[T: Arbitrary] Box<[T]> = any::<Vec<T>>();
    impl[T: Arbitrary] std::rc::Rc<[T]> = any::<Vec<T>>();
    impl[T: Arbitrary] std::sync::Arc<[T]> = any::<Vec<T>>();
    impl[T: Arbitrary + Ord] BinaryHeap<T> = any::<Vec<T>>();
    impl[T: Arbitrary + Ord] BTreeSet<T> = btree_set(any::<T>(), ..);
    impl[K: Arbitrary + Ord, V: Arbitrary] BTreeMap<K, V> = btree_map(any::<K>(), any::<V>(), ..);
    impl[T: Arbitrary + Eq + Hash, S: BuildHasher + Default] HashSet<T, S> = hash_set(any::<T>(), ..);
    impl[K: Arbitrary + Eq + Hash, V: Arbitrary, S: BuildHasher + Default] HashMap<K, V, S> = hash_map(any::<K>(), any::<V>(), ..);
}
