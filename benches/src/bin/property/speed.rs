//! Passing cases a second.

use std::cell::Cell;
use std::hint::black_box;
use std::time::Instant;

use crate::tools::{Driver, NAMES, Plan, Tree, drivers};

const ROUNDS: usize = 5;
const ROUND_SECONDS: f64 = 0.15;

pub fn report() {
    crate::print_head(&format!("Thousand cases a second, {} (mean size)", crate::PROFILE), NAMES);
    row("`(u64, u64)`", drivers!(wide_pair), |_| 2);
    row("`Vec<i32>`", drivers!(list_of_50), Vec::len);
    row("`String`", drivers!(text_of_16), |text| text.chars().count());
    row("five-field struct", drivers!(account), |account| account.name.chars().count());
    row("tree", drivers!(tree), Tree::nodes);
}

fn row<T>(name: &str, drivers: [Driver<T>; NAMES.len()], size: fn(&T) -> usize) {
    let rate = |drive: &Driver<T>, cases: u32| {
        let (started, seen) = (Instant::now(), Cell::new(0u32));
        drive(Plan { seed: 1, cases: Some(cases) }, &|value| {
            seen.set(seen.get() + 1);
            drop(black_box(value));
            true
        });
        f64::from(seen.get()) / started.elapsed().as_secs_f64()
    };
    let cases =
        drivers.each_ref().map(|drive| ((rate(drive, 1000).max(rate(drive, 1000)) * ROUND_SECONDS) as u32).max(1000));
    // The libraries take turns, so that a slow moment of the machine falls on all of them.
    let mut rates = [const { Vec::new() }; NAMES.len()];
    for at in (0..ROUNDS).flat_map(|_| 0..NAMES.len()) {
        rates[at].push(rate(&drivers[at], cases[at]));
    }
    let cells = drivers.iter().zip(rates).map(|(drive, mut rates)| {
        rates.sort_by(f64::total_cmp);
        let (total, count) = (Cell::new(0), Cell::new(0));
        drive(Plan { seed: 1, cases: Some(5000) }, &|value| {
            total.set(total.get() + size(&value));
            count.set(count.get() + 1);
            true
        });
        format!("{:.0} ({:.0})", rates[ROUNDS / 2] / 1e3, total.get() as f64 / f64::from(count.get()))
    });
    println!("| {name} | {} |", cells.collect::<Vec<_>>().join(" | "));
}
