//! The scripts that are one small slip away from a value's own.

use crate::choice::{Kind, Record, Role};

/// A number one off, another alternative, or an element lost, doubled or swapped with the next.
pub fn neighbours(record: &Record) -> Vec<Vec<i128>> {
    let values: Vec<i128> = record.choices.iter().map(|choice| choice.value).collect();
    let mut scripts = Vec::new();
    for (at, choice) in
        record.choices.iter().enumerate().filter(|(_, choice)| !matches!(choice.kind, Kind::More { .. }))
    {
        let steps = [choice.value.saturating_add(1), choice.value.saturating_sub(1)].into_iter();
        scripts.extend(
            steps
                .filter(|value| (choice.min..=choice.max).contains(value))
                .map(|value| [&values[..at], &[value], &values[at + 1..]].concat()),
        );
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
