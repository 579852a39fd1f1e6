//! Times `Spec` on the five properties of sorting, and the analysis of a large kill matrix.

use std::time::Instant;

use benches::memory_kilobytes;
use fitcheck::Spec;
use fitcheck_matrix::Matrix;

type List = Vec<u8>;

const TESTS: usize = 2_000;
const MUTANTS: usize = 20_000;

fn sort(mut xs: List) -> List {
    xs.sort();
    xs
}

/// Analyses five properties of sorting with `budget` mutants and `budget` cases, and describes the result.
fn five_properties(budget: usize) -> String {
    let report = Spec::of(sort)
        .property("ordered", |sort, xs: List| sort(xs).is_sorted())
        .property("length", |sort, xs: List| xs.len() == sort(xs).len())
        .property("member", |sort, (x, xs): (u8, List)| xs.contains(&x) == sort(xs).contains(&x))
        .property("not member", |sort, (x, xs): (u8, List)| {
            xs.iter().all(|&y| y != x) == sort(xs).iter().all(|&y| y != x)
        })
        .property("minimum", |sort, (x, mut xs): (u8, List)| {
            xs.insert(0, x);
            xs.iter().min().copied() == sort(xs).first().copied()
        })
        .mutants(budget)
        .cases(budget)
        .analyse();
    std::hint::black_box(report.to_string());
    format!("{} survivors of {} mutants", report.survivors().len(), report.mutants())
}

/// Analyses a random kill matrix, and describes the result.
///
/// Each mutant is reached by up to `reach` neighbouring tests. Each of those kills it with a chance of one in `odds`.
fn matrix(reach: usize, odds: u64) -> String {
    let mut state = 1u64;
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state >> 33
    };
    let killers = (0..MUTANTS).map(|_| {
        let start = random() as usize;
        let width = 1 + random() as usize % reach;
        (start..start + width).map(|test| test % TESTS).filter(|_| random() % odds == 0).collect::<Vec<_>>()
    });
    let matrix = Matrix::new(TESTS, killers);
    let sets = matrix.minimal_sets(10);
    let implications = matrix.implications(usize::MAX);
    let cheap = matrix.cheap_set(&[1.0; TESTS]);
    let cut = if sets.is_complete && implications.is_complete { "" } else { " (lists cut short)" };
    format!(
        "a set of {} tests, {} equivalences, {} implications{cut}",
        cheap.len(),
        matrix.equivalences().len(),
        implications.items.len()
    )
}

fn print_timed_row(name: &str, work: impl FnOnce() -> String) {
    let started = Instant::now();
    let result = work();
    let seconds = started.elapsed().as_secs_f64();
    let peak = memory_kilobytes(std::process::id(), "VmHWM");
    let peak = peak.map_or("unknown".to_owned(), |kilobytes| format!("{} MB", kilobytes / 1000));
    println!("| {name} | {seconds:.2} s | {peak} | {result} |");
}

fn main() {
    let profile = if cfg!(debug_assertions) { "Dev" } else { "Release" };
    println!("| {profile} | Time | Peak memory so far | Result |\n|---|--:|--:|---|");
    print_timed_row("Sorting, 4,000 mutants × 4,000 cases (the default)", || five_properties(4_000));
    if !cfg!(debug_assertions) {
        print_timed_row("Sorting, 16,000 × 16,000", || five_properties(16_000));
        print_timed_row("A sparse matrix of 2,000 tests × 20,000 mutants", || matrix(200, 3));
        print_timed_row("A dense one", || matrix(TESTS, 2));
    }
}
