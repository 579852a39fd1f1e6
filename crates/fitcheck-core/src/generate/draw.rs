//! The methods of [`Source`] that run a generator.

use std::any::type_name;

use super::Generator;
use crate::choice::{Role, Source};

impl Source {
    /// Makes a value with this generator.
    #[inline(always)]
    pub fn draw<G: Generator>(&mut self, generator: G) -> G::Value {
        self.draw_from(&generator)
    }

    /// Makes a value, and marks its choices as one span if the case tracks spans.
    #[inline(always)]
    pub(crate) fn draw_from<G: Generator + ?Sized>(&mut self, generator: &G) -> G::Value {
        let is_tracked = self.spans.are_tracked;
        if is_tracked {
            self.open_value(type_name::<G::Value>(), generator.is_derived());
        }
        let value = generator.generate(self);
        if is_tracked {
            self.close_span();
        }
        value
    }

    fn open_value(&mut self, name: &'static str, is_derived: bool) {
        if let Some(types) = &mut self.drawn_types {
            types.insert((name, is_derived));
        }
        self.open_span(Role::Value(name));
    }

    /// Makes a value that `accept` agrees to, or returns `None`. See [`Self::draw_until`].
    #[inline(always)]
    pub(super) fn draw_accepted<G: Generator>(
        &mut self,
        generator: &G,
        accept: impl Fn(&G::Value) -> bool,
    ) -> Option<G::Value> {
        self.draw_until(
            #[inline(always)]
            |source| generator.generate(source),
            accept,
        )
    }
}
