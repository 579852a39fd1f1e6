//! Generated values for use outside a property, such as fixtures.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::choice::{Discard, LongCollection};
use crate::{Generator, Source};

const USUAL_SIZE: usize = 10;
const MOST_DISCARDS: usize = 1000;
/// After this many discards in a row, the generator is assumed to have no plain value, and any value is accepted.
const MOST_PLAIN_DISCARDS: usize = 100;

type Override<'a, T> = Box<dyn FnMut(&mut T) + 'a>;

/// An endless iterator over a generator's values. It gives the same values in every run. See [`samples`].
#[must_use]
pub struct Samples<'a, G: Generator> {
    generator: G,
    source: Source,
    size: usize,
    is_plain: bool,
    overrides: Vec<Override<'a, G::Value>>,
}

/// Returns an iterator over a generator's values, for ordinary tests or to fill a development database.
///
/// ```
/// use fitcheck::{Arbitrary, any, samples};
///
/// #[derive(Arbitrary)]
/// struct User {
///     name: String,
///     is_admin: bool,
/// }
///
/// let admins: Vec<User> = samples(any::<User>()).seed(7).plain().with(|user| user.is_admin = true).take(3).collect();
/// assert!(admins.iter().all(|user| user.is_admin && !user.name.is_empty()));
/// ```
pub fn samples<'a, G: Generator>(generator: G) -> Samples<'a, G> {
    Samples { generator, source: Source::without_literals(0), size: USUAL_SIZE, is_plain: false, overrides: Vec::new() }
}

impl<'a, G: Generator> Samples<'a, G> {
    /// Sets the seed, which selects another series of values. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { source: Source::without_literals(seed), ..self }
    }

    /// Sets the most elements that a collection gets beyond its minimum length. The default is 10.
    pub fn size(self, size: usize) -> Self {
        Self { size, ..self }
    }

    /// Leaves out edge cases. Numbers are modest and inside their bounds, letters are lower-case, and collections
    /// are not empty.
    ///
    /// If a filter keeps refusing plain values, numbers are drawn from a wider and wider range. After 100 discards
    /// in a row, any value is accepted.
    pub fn plain(self) -> Self {
        Self { is_plain: true, ..self }
    }

    /// Applies `change` to each value, for example to set the fields that a test is about.
    pub fn with(mut self, change: impl FnMut(&mut G::Value) + 'a) -> Self {
        self.overrides.push(Box::new(change));
        self
    }

    /// Returns the next value.
    ///
    /// # Panics
    ///
    /// If the generator discards 1,000 values in a row.
    #[track_caller]
    pub fn one(&mut self) -> G::Value {
        self.source.random.largest_size = self.size;
        for discards in 0..MOST_DISCARDS {
            self.source.start_random(self.size, LongCollection::Forbidden);
            if self.is_plain && discards < MOST_PLAIN_DISCARDS {
                self.source.make_plain(discards);
            }
            match catch_unwind(AssertUnwindSafe(|| self.source.draw_from(&self.generator))) {
                Ok(mut value) => {
                    for change in &mut self.overrides {
                        change(&mut value);
                    }
                    return value;
                }
                Err(payload) if payload.is::<Discard>() => {}
                Err(payload) => resume_unwind(payload),
            }
        }
        panic!("samples: the generator refused {MOST_DISCARDS} values in a row")
    }
}

impl<G: Generator> Iterator for Samples<'_, G> {
    type Item = G::Value;

    fn next(&mut self) -> Option<G::Value> {
        Some(self.one())
    }
}
