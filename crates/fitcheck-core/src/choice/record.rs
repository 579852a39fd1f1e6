//! The full record of a scripted case: each choice with its bounds, and how the choices group into values.

use std::cmp::Ordering;

/// What a choice decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A number. Its size is its distance from the simplest value within its bounds.
    Integer,
    /// A char's index (see `chars`). It shrinks as a number does, but is enumerated in another order.
    Char,
    /// One of several alternatives. `depth` counts the collections and boxes around the choice.
    Pick { depth: u32 },
    /// The "one more?" choice: whether a collection that has `count` elements gets another. `roomy` is true if the
    /// collection's bounds allow many different lengths.
    More { count: u32, depth: u32, roomy: bool },
    /// One of a generator's own edge cases, counted from 1, or 0 for an ordinary value.
    Edge,
    /// A seed for another library's generator. A smaller seed does not give a smaller value.
    #[cfg_attr(
        not(any(feature = "proptest", feature = "quickcheck")),
        allow(dead_code, reason = "only those features make it")
    )]
    Seed,
    /// One step of that library's shrinker: its candidate counted from 1, or 0 for no further step.
    Step,
}

impl Kind {
    #[inline(always)]
    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Char)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub value: i128,
    pub min: i128,
    pub max: i128,
    pub kind: Kind,
}

/// The choices `start..end`, which together make one value, collection or element.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: usize,
    pub end: usize,
    pub role: Role,
    /// The index of the span that encloses this one.
    pub parent: Option<usize>,
}

/// What a span's choices make.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A value of the type that has this name.
    Value(&'static str),
    Collection,
    /// An element of a collection. The span starts with the element's "one more?" choice, so deleting the span
    /// leaves a valid script for the other elements.
    Element,
}

#[derive(Clone, Debug, Default)]
pub struct Record {
    pub choices: Vec<Choice>,
    /// The spans in the order in which they started, so a span's descendants come directly after it.
    pub spans: Vec<Span>,
}

/// Returns the simplest value within the bounds, which is the one nearest to zero.
#[inline(always)]
pub fn origin(min: i128, max: i128) -> i128 {
    if min > 0 {
        min
    } else if max < 0 {
        max
    } else {
        0
    }
}

impl Choice {
    #[inline(always)]
    pub fn origin(&self) -> i128 {
        origin(self.min, self.max)
    }

    #[inline(always)]
    pub fn is_simplest(&self) -> bool {
        self.value == self.origin()
    }

    pub fn distance(&self) -> u128 {
        self.value.abs_diff(self.origin())
    }

    /// Returns the value at this distance from the origin, on the same side as the current value. `distance` must
    /// not exceed the current distance.
    pub fn at_distance(&self, distance: u128) -> i128 {
        if self.value < 0 {
            self.origin().wrapping_sub_unsigned(distance)
        } else {
            self.origin().wrapping_add_unsigned(distance)
        }
    }

    /// Returns a sort key that orders values as 0, 1, -1, 2, -2.
    pub fn rank(&self) -> (u128, bool) {
        (self.distance(), self.value < 0)
    }

    /// Returns this choice with the value of the next rank, or `None` if the bounds allow no such value.
    pub fn successor(&self) -> Option<Self> {
        let mirrored = self.value.checked_neg();
        let (up, down) = (self.value.checked_add(1), self.value.checked_sub(1));
        let next = match self.value {
            1.. => [mirrored, up],
            _ if self.max <= 0 => [down, None],
            _ => [mirrored.and_then(|positive| positive.checked_add(1)), down],
        };
        let value = next.into_iter().flatten().find(|value| (self.min..=self.max).contains(value))?;
        Some(Self { value, ..*self })
    }

    /// Returns how many values lie within the bounds, capped at `u64::MAX`.
    pub fn count(&self) -> u64 {
        u64::try_from(self.max.abs_diff(self.min)).map_or(u64::MAX, |width| width.saturating_add(1))
    }
}

impl Record {
    /// The only definition of "simpler".
    ///
    /// The case with fewer edge cases is simpler, because an edge case cannot shrink. Next, the case with fewer
    /// choices is simpler. Last, the case with the lower rank at the first differing choice is simpler.
    ///
    /// Steps of another library's shrinker do not count as choices. Of two otherwise equal cases, that with more steps is simpler.
    pub fn is_simpler_than(&self, other: &Self) -> bool {
        let ((edges, steps), (other_edges, other_steps)) = (self.edges_and_steps(), other.edges_and_steps());
        let by_choices = || match steps + other_steps {
            0 => compare(&self.choices, &other.choices),
            _ => compare(&self.without_steps(), &other.without_steps()).then(other_steps.cmp(&steps)),
        };
        edges.cmp(&other_edges).then_with(by_choices).is_lt()
    }

    fn edges_and_steps(&self) -> (usize, usize) {
        let (mut edges, mut steps) = (0, 0);
        for choice in &self.choices {
            match choice.kind {
                Kind::Edge if choice.value != 0 => edges += 1,
                Kind::Step if choice.value != 0 => steps += 1,
                _ => {}
            }
        }
        (edges, steps)
    }

    fn without_steps(&self) -> Vec<Choice> {
        self.choices.iter().filter(|choice| choice.kind != Kind::Step).copied().collect()
    }

    pub fn values(&self) -> Vec<i128> {
        self.choices.iter().map(|choice| choice.value).collect()
    }

    pub fn descendants(&self, span: usize) -> impl Iterator<Item = usize> {
        (span + 1..self.spans.len()).take_while(move |&other| self.spans[other].parent >= Some(span))
    }

    pub fn children(&self, span: usize) -> Vec<Span> {
        self.descendants(span).map(|other| self.spans[other]).filter(|other| other.parent == Some(span)).collect()
    }

    /// Returns the indexes of the spans that contain a choice, innermost first.
    pub fn around(&self, choice: usize) -> impl Iterator<Item = usize> {
        let last_opened = self.spans.partition_point(|span| span.start <= choice).checked_sub(1);
        std::iter::successors(last_opened, |&span| self.spans[span].parent)
            .filter(move |&span| self.spans[span].end > choice)
    }

    pub fn compare_spans(&self, a: Span, b: Span) -> Ordering {
        compare(&self.choices[a.start..a.end], &self.choices[b.start..b.end])
    }
}

/// Orders runs of choices by length, and then by the rank of the first choice that differs.
fn compare(a: &[Choice], b: &[Choice]) -> Ordering {
    let differing = || a.iter().zip(b).filter(|(a, b)| a.value != b.value || a.min != b.min);
    a.len().cmp(&b.len()).then_with(|| {
        differing().map(|(a, b)| a.rank().cmp(&b.rank())).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn successors_visit_every_value_once_in_order_of_rank() {
        for (min, max) in [
            (-3, 1),
            (-1, 3),
            (0, 2),
            (-2, 0),
            (4, 6),
            (-6, -4),
            (i128::MIN, i128::MIN + 1),
            (i128::MAX - 1, i128::MAX),
        ] {
            let first = Choice { value: 0.clamp(min, max), min, max, kind: Kind::Integer };
            let all: Vec<Choice> = std::iter::successors(Some(first), Choice::successor).collect();
            assert_eq!(all.len() as u64, first.count());
            assert!(all.is_sorted_by(|a, b| a.rank() < b.rank()), "{all:?}");
        }
    }
}
