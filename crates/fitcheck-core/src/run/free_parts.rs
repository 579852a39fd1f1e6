//! Finds the parts of a failing input that do not matter: those for which any other value fails in the same way.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::case::{CaseRunner, Fault, Stop};
use super::diagnose::Diagnosis;
use super::same::is_same;
use crate::choice::{Choice, Fence, Role, Variation};

/// A part does not matter if this many random values for it all fail.
const TRIES: usize = 100;
const LONGEST_TIME: Duration = Duration::from_secs(1);

/// Returns the ranges of the input's text that do not matter, in order. `size` is the run's size.
pub fn free_parts(cases: &mut CaseRunner, diagnosis: &Diagnosis, size: usize) -> Vec<Range<usize>> {
    cases.source.random.largest_size = size;
    let is_costly = matches!(diagnosis.fault, Fault::Hang(_) | Fault::Crash(_));
    if is_costly || diagnosis.flaky.is_some() || !has_steady_text(cases, diagnosis) {
        return Vec::new();
    }
    let deadline = Instant::now() + LONGEST_TIME;
    let record = cases.record_of(&diagnosis.choices);
    let mut parts = Vec::new();
    let mut covered = 0;
    for (index, span) in record.spans.iter().enumerate().take_while(|_| Instant::now() < deadline) {
        // If a part is not at its simplest, shrinking has shown that it matters.
        let is_simplest = span.start < span.end && record.choices[span.start..span.end].iter().all(Choice::is_simplest);
        if matches!(span.role, Role::Value(_)) && span.start >= covered && is_simplest {
            if let Some(part) = try_others(cases, diagnosis, Fence { span: index, end: span.end }, deadline) {
                parts.push(part);
                covered = span.end;
            }
        }
    }
    // A change that spans lines belongs to several arguments.
    parts.retain(|part| !diagnosis.input[part.clone()].contains('\n'));
    parts.sort_by_key(|part| part.start);
    parts
}

/// Returns whether a value that the property has never seen has the same text. A `HashMap` or a generated function does not, and
/// then the text cannot show where a part stands.
fn has_steady_text(cases: &mut CaseRunner, diagnosis: &Diagnosis) -> bool {
    cases.source.start_replay(&diagnosis.choices, diagnosis.choices.len());
    cases.generate().is_ok() && cases.subject.describe() == diagnosis.input
}

/// Draws the fenced value anew, many times. If each such case fails, returns the range of the text that changed.
fn try_others(cases: &mut CaseRunner, diagnosis: &Diagnosis, fence: Fence, deadline: Instant) -> Option<Range<usize>> {
    let original = &diagnosis.input;
    let (mut same_start, mut same_end) = (original.len(), original.len());
    for size in 1..=TRIES {
        cases.source.start_variation(&Variation {
            script: diagnosis.choices.clone(),
            fence: Some(fence),
            redrawn_size: Some(size),
        });
        cases.generate().ok().filter(|()| Instant::now() < deadline)?;
        // A later value that depends on this one would change with it.
        if !cases.source.choices().ends_with(&diagnosis.choices[fence.end..]) {
            return None;
        }
        let input = cases.subject.describe();
        if input != *original {
            let Err(Stop::Fault(fault)) = cases.test() else { return None };
            if !is_same((&diagnosis.fault, original), (&fault, &input)) {
                return None;
            }
            same_start = same_start.min(shared_bytes(original.chars(), input.chars()));
            same_end = same_end.min(shared_bytes(original.chars().rev(), input.chars().rev()));
        }
    }
    (same_start < original.len()).then(|| widened(original, same_start..same_start.max(original.len() - same_end)))
}

/// Returns how many bytes the equal chars at the start of two texts take.
fn shared_bytes(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}

/// Widens an empty range to the chars on both sides, such as the brackets of `[]`, and any other range to whole words.
fn widened(text: &str, Range { start, end }: Range<usize>) -> Range<usize> {
    let (before, after) = (&text[..start], &text[end..]);
    if start == end {
        return start - before.chars().next_back().map_or(0, char::len_utf8)
            ..end + after.chars().next().map_or(0, char::len_utf8);
    }
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    before.trim_end_matches(is_in_word).len()..text.len() - after.trim_start_matches(is_in_word).len()
}
