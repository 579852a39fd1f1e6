//! Makes the scripts of values that differ only slightly from a given value.

use crate::choice::{Kind, Record, Role};

/// Returns the scripts in which one number is off by one, one alternative is the next or the previous, or one
/// element is dropped, doubled or swapped with the next.
pub fn neighbours(record: &Record) -> Vec<Vec<i128>> {
    let values: Vec<i128> = record.choices.iter().map(|choice| choice.value).collect();
    let mut scripts = Vec::new();
    for (at, choice) in
        record.choices.iter().enumerate().filter(|(_, choice)| !matches!(choice.kind, Kind::More { .. }))
    {
        for value in [choice.value.saturating_add(1), choice.value.saturating_sub(1)] {
            if (choice.min..=choice.max).contains(&value) {
                scripts.push([&values[..at], &[value], &values[at + 1..]].concat());
            }
        }
    }
    let elements = || record.spans.iter().filter(|span| span.role == Role::Element);
    for span in elements() {
        let (before, element, after) = (&values[..span.start], &values[span.start..span.end], &values[span.end..]);
        scripts.extend([[before, after].concat(), [before, element, element, after].concat()]);
        if let Some(next) = elements().find(|next| next.start == span.end && next.parent == span.parent) {
            scripts.push([before, &values[next.start..next.end], element, &values[next.end..]].concat());
        }
    }
    scripts
}
