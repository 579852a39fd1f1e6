//! Measures how many cases of a passing property each library runs in a second.

use std::cell::Cell;
use std::hint::black_box;
use std::time::Instant;

use crate::tools::{Driver, NAMES, Plan, Tree, drivers};

/// Each library is timed this many times, and the median counts.
const ROUNDS: usize = 5;
/// Roughly how long one round lasts.
const ROUND_SECONDS: f64 = 0.15;

pub fn report() {
    crate::print_head(&format!("Thousand cases a second, {} (mean size)", crate::PROFILE), NAMES);
    row("`(u64, u64)`", drivers!(wide_pair), |_| 2);
    row("`Vec<i32>`", drivers!(list_of_50), Vec::len);
    row("`String`", drivers!(text_of_16), |text| text.chars().count());
    row("five-field struct", drivers!(account), |account| account.name.chars().count());
    row("tree", drivers!(tree), Tree::nodes);
}

/// Prints each library's speed on one type, with the mean `size` of its values, because larger values take longer.
fn row<T>(name: &str, drivers: [Driver<T>; NAMES.len()], size: fn(&T) -> usize) {
    let cases = drivers.each_ref().map(cases_per_round);
    // The libraries take turns, so that a slow moment of the machine affects all of them.
    let mut rates = [const { Vec::new() }; NAMES.len()];
    for _ in 0..ROUNDS {
        for (library, drive) in drivers.iter().enumerate() {
            rates[library].push(cases_per_second(drive, cases[library]));
        }
    }
    let cells = drivers
        .iter()
        .zip(rates)
        .map(|(drive, rates)| format!("{:.0} ({:.0})", benches::median(rates) / 1e3, mean_size(drive, size)));
    println!("| {name} | {} |", cells.collect::<Vec<_>>().join(" | "));
}

/// The number of cases that fill one round, estimated from the faster of two short trials.
fn cases_per_round<T>(drive: &Driver<T>) -> u32 {
    let rate = cases_per_second(drive, 1000).max(cases_per_second(drive, 1000));
    ((rate * ROUND_SECONDS) as u32).max(1000)
}

fn cases_per_second<T>(drive: &Driver<T>, cases: u32) -> f64 {
    let started = Instant::now();
    let seen = Cell::new(0u32);
    drive(Plan { seed: 1, cases: Some(cases) }, &|value| {
        seen.set(seen.get() + 1);
        drop(black_box(value));
        true
    });
    f64::from(seen.get()) / started.elapsed().as_secs_f64()
}

fn mean_size<T>(drive: &Driver<T>, size: fn(&T) -> usize) -> f64 {
    let total = Cell::new(0);
    let count = Cell::new(0);
    drive(Plan { seed: 1, cases: Some(5000) }, &|value| {
        total.set(total.get() + size(&value));
        count.set(count.get() + 1);
        true
    });
    total.get() as f64 / f64::from(count.get())
}
