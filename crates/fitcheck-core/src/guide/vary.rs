//! Makes a script that differs a little from a case's choices.
//!
//! Each change follows the case's spans, so that the values outside the changed one stay as they were.

use std::ops::Range;

use super::{numbers, shuffle};
use crate::choice::chars::index_of_char;
use crate::choice::{Fence, Kind, LiteralCursors, Record, Rng, Role, Span, Variation};

/// How many random places a change looks at to find one that it applies to.
const LOOKS: usize = 12;
/// The sizes with which a part is drawn anew. Most are small, because a small change seldom loses what made the case good.
const REDRAWN_SIZES: [usize; 8] = [1, 1, 1, 2, 2, 4, 8, 32];
/// A value of more choices than this is seldom drawn anew.
const LONGEST_REDRAWN: usize = 16;

/// A case, with its record.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub values: &'a [i128],
    pub record: &'a Record,
}

/// Returns a variation of `parent`. It may take a part from `mate`.
pub fn vary(rng: &mut Rng, literals: &mut LiteralCursors, parent: Case, mate: Case) -> Variation {
    let mut change = Change { rng, literals, parent, mate };
    for _ in 0..LOOKS {
        let variation = match change.rng.below(18) {
            0..=3 => change.one_choice(),
            4 | 5 => change.alike_choices(),
            6..=8 => change.redraw(),
            9 => change.splice(),
            10 => change.swap(),
            11 => change.delete_elements(),
            12 | 13 => change.copy_elements(),
            14 | 15 => change.insert_element(),
            _ => change.literal(),
        };
        if let Some(variation) = variation {
            return variation;
        }
    }
    Variation::of(parent.values.into())
}

/// Returns a random index of an item that `accepts`, if a few looks find one.
fn find<T>(rng: &mut Rng, items: &[T], accepts: impl Fn(&T) -> bool) -> Option<usize> {
    (0..LOOKS).map(|_| rng.below(items.len())).find(|&index| items.get(index).is_some_and(&accepts))
}

fn is_value(span: &Span) -> bool {
    matches!(span.role, Role::Value(_)) && span.start < span.end
}

fn is_element(span: &Span) -> bool {
    span.role == Role::Element
}

/// Returns the choices of a run of neighbouring elements that starts with the element `first`. Short runs are the likeliest.
fn run_from(rng: &mut Rng, record: &Record, first: usize) -> Range<usize> {
    let Span { start, end, parent, .. } = record.spans[first];
    let most = 1 << rng.below(6);
    let inside = record.spans[first..].iter().take_while(|span| span.parent >= parent);
    let last = inside.filter(|span| span.parent == parent).take(1 + rng.below(most)).last();
    start..last.map_or(end, |span| span.end)
}

struct Change<'a> {
    rng: &'a mut Rng,
    literals: &'a mut LiteralCursors,
    parent: Case<'a>,
    mate: Case<'a>,
}

impl Change<'_> {
    fn replaced(&self, range: Range<usize>, new: &[i128]) -> Vec<i128> {
        [&self.parent.values[..range.start], new, &self.parent.values[range.end..]].concat()
    }

    fn one_choice(&mut self) -> Option<Variation> {
        let Case { values, record } = self.parent;
        let at = find(self.rng, &record.choices, numbers::is_free)?;
        if let Some((range, new)) = shuffle::with_two_swapped(self.rng, record, at) {
            return Some(Variation::of(self.replaced(range, &new)));
        }
        let mut script = values.to_vec();
        script[at] = numbers::changed(self.rng, &record.choices[at], values);
        // Another alternative may make more or fewer choices. The fence keeps the later values in their places.
        let span = if record.choices[at].kind.is_number() { None } else { record.around(at).next() };
        Some(Variation { fence: span.map(|span| Fence { span, end: record.spans[span].end }), ..Variation::of(script) })
    }

    /// Changes a few choices of one type, for conditions that tie them together, as a sum or a tree's colours do.
    fn alike_choices(&mut self) -> Option<Variation> {
        let Case { values, record } = self.parent;
        let first = find(self.rng, &record.choices, numbers::is_free)?;
        let model = record.choices[first];
        let role = |at: usize| record.around(at).next().map(|span| record.spans[span].role);
        let is_alike = |&at: &usize| {
            (record.choices[at].min, record.choices[at].max) == (model.min, model.max) && role(at) == role(first)
        };
        let near = match self.rng.below(3) {
            0 => 0..values.len(),
            _ => first.saturating_sub(LOOKS)..values.len().min(first + LOOKS),
        };
        let mut script = values.to_vec();
        script[first] = numbers::changed(self.rng, &model, values);
        let step = script[first].saturating_sub(model.value);
        for _ in 0..=self.rng.below(3) {
            let at =
                (0..LOOKS).map(|_| near.start + self.rng.below(near.len())).filter(|&at| at != first).find(is_alike)?;
            script[at] = match self.rng.below(4) {
                0 if model.count() > 2 => values[at].saturating_add(step),
                1 if model.count() > 2 => values[at].saturating_sub(step),
                _ => numbers::changed(self.rng, &record.choices[at], values),
            };
        }
        Some(Variation::of(script))
    }

    fn redraw(&mut self) -> Option<Variation> {
        let longest = if self.rng.one_in(16) { usize::MAX } else { LONGEST_REDRAWN };
        let span =
            find(self.rng, &self.parent.record.spans, |span| is_value(span) && span.end - span.start <= longest)?;
        let Span { start, end, .. } = self.parent.record.spans[span];
        // A lone number needs no generator, and a script without a fence runs several times as fast.
        if let [only] = &self.parent.record.choices[start..end] {
            if only.kind.is_number() {
                let new = [numbers::any(self.rng, only)];
                return Some(Variation::of(self.replaced(start..end, &new)));
            }
        }
        let fence = Some(Fence { span, end });
        Some(Variation { script: self.parent.values.into(), fence, redrawn_size: Some(self.rng.among(&REDRAWN_SIZES)) })
    }

    /// Puts a literal from the source into a string or a list of bytes, or in place of a number.
    fn literal(&mut self) -> Option<Variation> {
        let record = self.parent.record;
        let at = find(self.rng, &record.choices, |choice| choice.kind.is_number())?;
        let choice = record.choices[at];
        let element = record
            .around(at)
            .find(|&span| is_element(&record.spans[span]) && record.spans[span].end - record.spans[span].start == 2);
        let Some(element) =
            element.filter(|_| choice.kind == Kind::Char || (choice.min, choice.max) == (0, u8::MAX.into()))
        else {
            let new = [self.literals.integer(choice.min, choice.max)?];
            return Some(Variation::of(self.replaced(at..at + 1, &new)));
        };
        let bytes = self.literals.magic(self.rng);
        let new: Vec<i128> = match choice.kind {
            Kind::Char => {
                String::from_utf8_lossy(bytes).chars().flat_map(|letter| [1, index_of_char(letter)]).collect()
            }
            _ => bytes.iter().flat_map(|&byte| [1, byte.into()]).collect(),
        };
        let list = record.spans[record.spans[element].parent?];
        let start = self.rng.among(&[list.start, at - 1, at - 1, list.end - 1]);
        let end = if self.rng.one_in(2) { start } else { (start + new.len()).min(list.end - 1) };
        Some(Variation::of(self.replaced(start..end, &new)))
    }

    /// Replaces a value by another of its type.
    fn splice(&mut self) -> Option<Variation> {
        let old = self.parent.record.spans[find(self.rng, &self.parent.record.spans, is_value)?];
        let donor = if self.rng.one_in(2) { self.parent } else { self.mate };
        let new = donor.record.spans[find(self.rng, &donor.record.spans, |span| span.role == old.role)?];
        Some(Variation::of(self.replaced(old.start..old.end, &donor.values[new.start..new.end])))
    }

    /// Swaps two values of one type.
    fn swap(&mut self) -> Option<Variation> {
        let Case { values, record } = self.parent;
        let a = record.spans[find(self.rng, &record.spans, is_value)?];
        let is_apart = |b: &Span| b.role == a.role && (a.end <= b.start || b.end <= a.start);
        let b = record.spans[find(self.rng, &record.spans, is_apart)?];
        let (a, b) = if a.start < b.start { (a, b) } else { (b, a) };
        let swapped = [&values[b.start..b.end], &values[a.end..b.start], &values[a.start..a.end]].concat();
        Some(Variation::of(self.replaced(a.start..b.end, &swapped)))
    }

    fn delete_elements(&mut self) -> Option<Variation> {
        let first = find(self.rng, &self.parent.record.spans, is_element)?;
        let run = run_from(self.rng, self.parent.record, first);
        Some(Variation::of(self.replaced(run, &[])))
    }

    /// Inserts a copy of some elements, either after themselves or into another collection of their type.
    fn copy_elements(&mut self) -> Option<Variation> {
        let Case { values, record } = self.parent;
        let place = find(self.rng, &record.spans, is_element)?;
        if self.rng.one_in(3) {
            let run = run_from(self.rng, record, place);
            let copies = values[run.clone()].repeat(self.rng.among(&[1, 1, 2, 8]));
            return Some(Variation::of(self.replaced(run.end..run.end, &copies)));
        }
        let type_of = |record: &Record, element: usize| record.spans.get(element + 1).map(|span| span.role);
        let donor = if self.rng.one_in(2) { self.parent } else { self.mate };
        let first = find(self.rng, &donor.record.spans, is_element)
            .filter(|&first| type_of(donor.record, first) == type_of(record, place))?;
        let run = run_from(self.rng, donor.record, first);
        let at = self.rng.among(&[record.spans[place].start, record.spans[place].end]);
        Some(Variation::of(self.replaced(at..at, &donor.values[run])))
    }

    /// Inserts a new element, before another or at the end of a collection.
    fn insert_element(&mut self) -> Option<Variation> {
        let record = self.parent.record;
        let found = find(self.rng, &record.spans, |span| !matches!(span.role, Role::Value(_)))?;
        let collection = if is_element(&record.spans[found]) { record.spans[found].parent? } else { found };
        // `element` is the index that the new element's span will have.
        let (at, element) = match found == collection || self.rng.one_in(4) {
            true => (record.spans[collection].end - 1, collection + 1 + record.descendants(collection).count()),
            false => (record.spans[found].start, found),
        };
        let sibling = record.spans.get(found + usize::from(found == collection)).filter(|span| is_element(span));
        let rest = sibling.map_or(&[][..], |span| &record.choices[span.start + 1..span.end]);
        match rest {
            [only] if only.kind.is_number() => {
                let new = [1, numbers::any(self.rng, only)];
                Some(Variation::of(self.replaced(at..at, &new)))
            }
            // An element may be made of several draws, as a machine's step is. Then the bounds of a sibling's choices stand in.
            [_, ..] if self.rng.one_in(2) => {
                let new: Vec<i128> =
                    [1].into_iter().chain(rest.iter().map(|choice| numbers::any(self.rng, choice))).collect();
                let fence = Some(Fence { span: element, end: at + new.len() });
                Some(Variation { script: self.replaced(at..at, &new), fence, redrawn_size: None })
            }
            _ => {
                let fence = Some(Fence { span: element + 1, end: at + 1 });
                Some(Variation {
                    script: self.replaced(at..at, &[1]),
                    fence,
                    redrawn_size: Some(self.rng.among(&REDRAWN_SIZES)),
                })
            }
        }
    }
}
