//! Generated values outside a property: fixtures.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::choice::Discard;
use crate::{Generator, Source};

const USUAL_SIZE: usize = 10;
const MOST_DISCARDS: usize = 1000;
/// After this many, the generator seems to have no plain value, and any will do.
const MOST_PLAIN_DISCARDS: usize = 100;

type Override<'a, T> = Box<dyn FnMut(&mut T) + 'a>;

/// An endless iterator of a generator's values, the same in every run. See [`samples`].
#[must_use]
pub struct Samples<'a, G: Generator> {
    generator: G,
    source: Source,
    size: usize,
    is_plain: bool,
    overrides: Vec<Override<'a, G::Value>>,
}

/// Values for ordinary tests, or to fill a development database.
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
    /// Gives other values. It is 0 by default.
    pub fn seed(self, seed: u64) -> Self {
        Self { source: Source::without_literals(seed), ..self }
    }

    /// The most elements that a collection gets beyond its minimum: 10 by default.
    pub fn size(self, size: usize) -> Self {
        Self { size, ..self }
    }

    /// No edge cases: modest numbers inside their bounds, lower-case letters, and collections that are not empty.
    /// Where a filter keeps refusing those, numbers reach further, and at last any value is taken.
    pub fn plain(self) -> Self {
        Self { is_plain: true, ..self }
    }

    /// Changes each value, say to set the fields that a test is about.
    pub fn with(mut self, change: impl FnMut(&mut G::Value) + 'a) -> Self {
        self.overrides.push(Box::new(change));
        self
    }

    /// The next value.
    ///
    /// # Panics
    ///
    /// If the generator refuses 1,000 in a row.
    #[track_caller]
    pub fn one(&mut self) -> G::Value {
        self.source.random.largest_size = self.size;
        for discards in 0..MOST_DISCARDS {
            self.source.start_random(self.size, false);
            if self.is_plain && discards < MOST_PLAIN_DISCARDS {
                self.source.make_plain(discards);
            }
            match catch_unwind(AssertUnwindSafe(|| self.source.draw_from(&self.generator))) {
                Ok(mut value) => {
                    self.overrides.iter_mut().for_each(|change| change(&mut value));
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
