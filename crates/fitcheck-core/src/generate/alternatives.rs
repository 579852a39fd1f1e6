//! Generators that choose among several values or generators. Shrinking prefers the earlier alternative.

use super::from_fn;
use crate::choice::{Flavour, Rng};
use crate::{Generator, Source};

/// Generates one of these values. Shrinking prefers earlier values.
///
/// # Panics
///
/// If there are no values.
#[track_caller]
pub fn choice<T: Clone>(values: impl IntoIterator<Item = T>) -> impl Generator<Value = T> + Clone {
    let values: Vec<T> = values.into_iter().collect();
    assert!(!values.is_empty(), "generate::choice: there are no values to choose from");
    from_fn(move |source: &mut Source| values[source.pick(values.len(), |source| index(source, values.len()))].clone())
}

/// Chooses an index at random. A long list's first, middle and last values count as its boundaries.
fn index(source: &mut Source, count: usize) -> usize {
    let random = &mut source.random;
    if count > 8 && random.flavour == Flavour::Boundaries && random.rng.one_in(2) {
        return random.rng.among(&[0, count / 2, count - 1]);
    }
    random.rng.below(count)
}

/// Generates a value from one of these generators. Shrinking prefers earlier generators.
///
/// Give them as a tuple of up to 12, or as an array or a `Vec` if they all have the same type.
///
/// ```
/// use fitcheck::{for_all, generate};
///
/// let port = generate::one_of((generate::constant(80), generate::range(8000..9000)));
/// for_all(port, |port| port == 80 || port >= 8000);
/// ```
///
/// # Panics
///
/// If there are no generators.
#[track_caller]
pub fn one_of<A: Alternatives>(alternatives: A) -> super::FromFn<impl Fn(&mut Source) -> A::Value + Clone> {
    let count = alternatives.count();
    assert!(count > 0, "generate::one_of: there are no generators to choose from");
    let alternatives = std::rc::Rc::new(alternatives);
    from_fn(move |source: &mut Source| {
        let index = source.pick(count, |source| source.random.rng.below(count));
        alternatives.draw(index, source)
    })
}

/// Like [`one_of`], but each generator is chosen in proportion to its weight. A generator of weight 0 is never
/// used.
///
/// ```
/// use fitcheck::{Generator, any, for_all, generate};
///
/// let mostly_some = generate::weighted(((1, generate::constant(None)), (9, any::<u8>().map(Some))));
/// for_all(mostly_some, |byte| byte.iter().count() <= 1);
/// ```
///
/// # Panics
///
/// If no weight is above 0.
#[track_caller]
pub fn weighted<A: WeightedAlternatives>(
    alternatives: A,
) -> super::FromFn<impl Fn(&mut Source) -> <A::Generators as Alternatives>::Value + Clone> {
    let (weights, alternatives) = alternatives.split();
    let (used, weights): (Vec<usize>, Vec<u32>) =
        weights.into_iter().enumerate().filter(|&(_, weight)| weight > 0).unzip();
    assert!(!used.is_empty(), "generate::weighted: no generator has a weight above 0");
    let alternatives = std::rc::Rc::new(alternatives);
    from_fn(move |source: &mut Source| {
        let index = source.pick(used.len(), |source| by_weight(&mut source.random.rng, &weights));
        alternatives.draw(used[index], source)
    })
}

/// Chooses an index at random, in proportion to the weights.
#[inline(always)]
pub(crate) fn by_weight(rng: &mut Rng, weights: &[u32]) -> usize {
    let count = weights.len();
    let mut total = 0;
    let mut index = 0;
    while index < count {
        total += weights[index] as usize;
        index += 1;
    }
    // The loop counts the weights that lie below the point. Stopping at the right one would be a mispredicted
    // branch.
    let point = rng.below(total);
    let mut passed = 0;
    let mut chosen = 0;
    index = 0;
    while index < count {
        passed += weights[index] as usize;
        chosen += (passed <= point) as usize;
        index += 1;
    }
    chosen
}

/// Generates `None`, or `Some` of a value from this generator.
pub fn option<G: Generator>(some: G) -> super::FromFn<impl Fn(&mut Source) -> Option<G::Value> + Clone> {
    let some = std::rc::Rc::new(some);
    from_fn(move |source: &mut Source| maybe(source, &*some, None))
}

/// Draws an `Option`. In a random case, `forced_some` decides the variant if it is given. A script always decides
/// for itself.
#[inline(always)]
pub(super) fn maybe<G: Generator>(source: &mut Source, some: &G, forced_some: Option<bool>) -> Option<G::Value> {
    let is_some = source.pick(2, |source| forced_some.unwrap_or(source.random.rng.next() & 3 != 0) as usize) == 1;
    if is_some { Some(source.draw_from(some)) } else { None }
}

/// Generates `Ok` of a value from the first generator, or `Err` of a value from the second.
pub fn result<G: Generator, H: Generator>(
    ok: G,
    err: H,
) -> super::FromFn<impl Fn(&mut Source) -> Result<G::Value, H::Value> + Clone> {
    one_of((ok.map(Ok), err.map(Err)))
}

/// A tuple, array or `Vec` of generators that all make the same type of value. [`one_of`] takes it.
pub trait Alternatives {
    /// The type of value that the generators make.
    type Value;
    #[doc(hidden)]
    fn count(&self) -> usize;
    #[doc(hidden)]
    fn draw(&self, index: usize, source: &mut Source) -> Self::Value;
}

/// A tuple, array or `Vec` of pairs of a weight and a generator. [`weighted`] takes it.
pub trait WeightedAlternatives {
    /// The generators without their weights.
    type Generators: Alternatives;
    #[doc(hidden)]
    fn split(self) -> (Vec<u32>, Self::Generators);
}

macro_rules! lists {
    ($([$($length:tt)*] $plain:ty, $weighted:ty;)*) => {$(
        impl<G: Generator, $($length)*> Alternatives for $plain {
            type Value = G::Value;

            fn count(&self) -> usize {
                self.len()
            }

            fn draw(&self, index: usize, source: &mut Source) -> G::Value {
                self[index].generate(source)
            }
        }

        impl<G: Generator, $($length)*> WeightedAlternatives for $weighted {
            type Generators = Vec<G>;

            fn split(self) -> (Vec<u32>, Vec<G>) {
                self.into_iter().unzip()
            }
        }
    )*};
}

lists! {
    [] Vec<G>, Vec<(u32, G)>;
    [const N: usize] [G; N], [(u32, G); N];
}
