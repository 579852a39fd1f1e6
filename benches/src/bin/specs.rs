//! Times `Spec` on the five properties of sorting, and the analysis of a large kill matrix.

use std::time::Instant;

use fitcheck::Spec;
use fitcheck_matrix::Matrix;

type List = Vec<u8>;

const TESTS: usize = 2_000;
const MUTANTS: usize = 20_000;

fn sort(mut xs: List) -> List {
    xs.sort();
    xs
}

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

/// Each mutant is killed by about one in `odds` of the `reach` tests around a place of its own.
fn matrix(reach: usize, odds: u64) -> String {
    let mut state = 1u64;
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state >> 33
    };
    let killers = (0..MUTANTS).map(|_| {
        let (start, width) = (random() as usize, 1 + random() as usize % reach);
        (start..start + width).map(|test| test % TESTS).filter(|_| random() % odds == 0).collect::<Vec<_>>()
    });
    let matrix = Matrix::new(TESTS, killers);
    let (sets, implications, cheap) =
        (matrix.minimal_sets(10), matrix.implications(usize::MAX), matrix.cheap_set(&[1.0; TESTS]));
    let cut = if sets.is_complete && implications.is_complete { "" } else { " (lists cut short)" };
    format!(
        "a set of {} tests, {} equivalences, {} implications{cut}",
        cheap.len(),
        matrix.equivalences().len(),
        implications.items.len()
    )
}

fn main() {
    println!(
        "| {} | Time | Peak memory so far | Result |\n|---|--:|--:|---|",
        if cfg!(debug_assertions) { "Dev" } else { "Release" }
    );
    let row = |name: &str, work: &dyn Fn() -> String| {
        let started = Instant::now();
        let (result, seconds) = (work(), started.elapsed().as_secs_f64());
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let kilobytes = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse::<u64>().ok());
        println!(
            "| {name} | {seconds:.2} s | {} | {result} |",
            kilobytes.map_or("unknown".to_owned(), |it| format!("{} MB", it / 1000))
        );
    };
    row("Sorting, 4,000 mutants × 4,000 cases (the default)", &|| five_properties(4_000));
    if !cfg!(debug_assertions) {
        row("Sorting, 16,000 × 16,000", &|| five_properties(16_000));
        row("A sparse matrix of 2,000 tests × 20,000 mutants", &|| matrix(200, 3));
        row("A dense one", &|| matrix(TESTS, 2));
    }
}
