//! Measures how often each library's default generators produce the input that triggers a bug.

use std::cell::Cell;

use crate::tools::{Driver, NAMES, Plan, drivers};

/// Whether a number is too large to be drawn twice by chance, and is not near a boundary such as `i64::MAX`.
fn is_large(number: i64) -> bool {
    let magnitude = number.unsigned_abs();
    magnitude > 1 << 32 && (12..52).contains(&magnitude.count_ones())
}

pub fn report(seeds: u64) {
    crate::print_head("Found % with defaults / in 256 cases", NAMES);
    row("an `i32` equals a literal", seeds, drivers!(int), |x| x == 424_242);
    row("`> 100` against `>= 100`", seeds, drivers!(unsigned), |x| (x > 100) != (x >= 100));
    row("two equal large elements", seeds, drivers!(list), |xs| {
        (0..xs.len()).any(|at| is_large(xs[at]) && xs[..at].contains(&xs[at]))
    });
    row("a large target is in the list", seeds, drivers!(list_and_target), |(xs, x)| is_large(x) && xs.contains(&x));
    row("`lo + hi` overflows", seeds, drivers!(unsigned_pair), |(lo, hi)| lo.checked_add(hi).is_none());
    row("NaN", seeds, drivers!(float), f64::is_nan);
    row("-0.0", seeds, drivers!(float), |x| x == 0.0 && x.is_sign_negative());
    row("upper-casing changes the number of chars", seeds, drivers!(text), |text| {
        text.to_uppercase().chars().count() != text.chars().count()
    });
    row("a `Vec` longer than 50", seeds, drivers!(list), |xs| xs.len() > 50);
    row("a `Vec` longer than 200", seeds, drivers!(list), |xs| xs.len() > 200);
    row("`i32::MIN`", seeds, drivers!(int), |x| x == i32::MIN);
}

/// Prints for each library the percentage of seeds that find the trigger: with its default number of cases,
/// and with 256.
fn row<T>(name: &str, seeds: u64, drivers: [Driver<T>; NAMES.len()], is_trigger: fn(T) -> bool) {
    let percent = |drive: &Driver<T>, cases| {
        let is_found = |&seed: &u64| {
            // Every case passes, so that no time goes into shrinking.
            let is_hit = Cell::new(false);
            drive(Plan { seed, cases }, &|value| {
                is_hit.set(is_hit.get() || is_trigger(value));
                true
            });
            is_hit.get()
        };
        100 * (0..seeds).filter(is_found).count() as u64 / seeds
    };
    let cells = drivers.map(|drive| format!("{} / {}", percent(&drive, None), percent(&drive, Some(256))));
    println!("| {name} | {} |", cells.join(" | "));
}
