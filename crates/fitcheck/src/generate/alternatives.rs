//! One of several values or generators. Shrinking prefers the earlier.

use super::from_fn;
use crate::choice::{Flavour, Rng};
use crate::{Generator, Source};

/// One of these values.
///
/// # Panics
///
/// If there are none.
#[track_caller]
pub fn choice<T: Clone>(values: impl IntoIterator<Item = T>) -> impl Generator<Value = T> + Clone {
    let values: Vec<T> = values.into_iter().collect();
    assert!(!values.is_empty(), "generate::choice: there are no values to choose from");
    from_fn(move |source: &mut Source| values[source.pick(values.len(), |source| index(source, values.len()))].clone())
}

/// The first, the middle and the last are the boundaries of a list.
fn index(source: &mut Source, count: usize) -> usize {
    let random = &mut source.random;
    if count > 8 && random.flavour == Flavour::Boundaries && random.rng.one_in(2) {
        return random.rng.among(&[0, count / 2, count - 1]);
    }
    random.rng.below(count)
}

/// A value from one of these generators: a tuple of up to 12, or an array or a `Vec` of one type.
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
/// If there are none.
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

/// Like [`one_of`], with a weight for each. One of weight 0 is never used.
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

#[inline(always)]
pub(super) fn by_weight(rng: &mut Rng, weights: &[u32]) -> usize {
    let (mut total, mut index, count) = (0, 0, weights.len());
    while index < count {
        (total, index) = (total + weights[index] as usize, index + 1);
    }
    // Counting, rather than stopping at the right one, spares a mispredicted branch.
    let (point, mut passed, mut chosen, mut index) = (rng.below(total), 0, 0, 0);
    while index < count {
        passed += weights[index] as usize;
        (chosen, index) = (chosen + (passed <= point) as usize, index + 1);
    }
    chosen
}

/// `None`, or else `Some` of this generator's values.
pub fn option<G: Generator>(some: G) -> super::FromFn<impl Fn(&mut Source) -> Option<G::Value> + Clone> {
    let some = std::rc::Rc::new(some);
    from_fn(move |source: &mut Source| maybe(source, &*some, None))
}

/// `is_some` overrules chance, but not a script.
#[inline(always)]
pub(super) fn maybe<G: Generator>(source: &mut Source, some: &G, is_some: Option<bool>) -> Option<G::Value> {
    let is_some = source.pick(2, |source| is_some.unwrap_or(source.random.rng.next() & 3 != 0) as usize) == 1;
    if is_some { Some(source.draw_from(some)) } else { None }
}

/// `Ok` of the first generator's values, or `Err` of the second's.
pub fn result<G: Generator, H: Generator>(
    ok: G,
    err: H,
) -> super::FromFn<impl Fn(&mut Source) -> Result<G::Value, H::Value> + Clone> {
    one_of((ok.map(Ok), err.map(Err)))
}

/// Generators of one type of value, for [`one_of`].
pub trait Alternatives {
    /// What each of them makes.
    type Value;
    #[doc(hidden)]
    fn count(&self) -> usize;
    #[doc(hidden)]
    fn draw(&self, index: usize, source: &mut Source) -> Self::Value;
}

/// Pairs of a weight and a generator, for [`weighted`].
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
