//! The run loop, and the forms that a property can take.

use std::cell::Cell;
use std::num::ParseIntError;
use std::time::Duration;

use fitcheck::generate::{self, from_fn, range, vec};
use fitcheck::{Generator, Runner, any, assume, cover, label, property};

use crate::harness::{Package, assert_holds};
use crate::{sample, seeded};

#[property(seed = 1)]
#[example(255, "", &[1, 2])]
fn arguments_may_be_borrowed(#[from(range(1..))] byte: u8, text: &str, numbers: &[u8]) -> bool {
    byte > 0 && text.len() >= text.chars().count() && numbers.len() <= 1000
}

#[property(seed = 1, cases = 10, size = 3, seconds = 60)]
#[example((1, 2), "a")]
fn arguments_may_be_patterns((a, b): (u8, u8), mut text: String) -> Result<(), ParseIntError> {
    assert!(text.chars().count() <= 3);
    text = a.max(b).to_string();
    text.parse::<u8>().map(drop)
}

#[test]
fn a_seed_repeats_a_run() {
    assert_eq!(sample(any::<(u64, String)>()), sample(any::<(u64, String)>()));
    let first = |runner: Runner| {
        runner.shrinks(0).run(any::<u64>(), |x| x.count_ones() != 31).unwrap_err().counterexample().copied()
    };
    assert_ne!(first(seeded(1)), first(seeded(2)));
}

#[test]
fn a_size_is_a_limit() {
    seeded(1).size(5).run(any::<(Vec<u8>, String)>(), |(xs, text)| xs.len() <= 5 && text.chars().count() <= 5).unwrap();
}

#[test]
fn discards_are_limited_by_their_ratio() {
    let summary = seeded(1).cases(20_000).run(any::<u32>(), |x| assume(x % 3 == 0)).unwrap();
    assert!(summary.cases() == 20_000 && summary.discarded() > 20_000);
    assert_eq!(seeded(1).run(vec(any::<u32>().filter(|x| x % 3 == 0), 50), |_| true).unwrap().discarded(), 0);
    let alike = (
        generate::bytes(..4),
        any::<u32>(),
        any::<u32>().filter(|x| x % 2 == 1),
        generate::bytes(1500),
        generate::unique_vec(any::<u8>(), 3),
    );
    assert_eq!(seeded(1).run(alike, |_| true).unwrap().discarded(), 0);
    assert!(seeded(1).discard_ratio(1).run(any::<u32>(), |x| assume(x % 7 == 3)).is_err());
}

#[test]
fn a_run_that_discards_everything_fails_with_the_place() {
    let by_filter = (seeded(1).run(any::<u32>().filter(|_| false), |_| true).unwrap_err().to_string(), line!());
    assert!(
        by_filter.0.contains("0 cases passed, and 1001 discarded")
            && by_filter.0.contains(&format!("by the filter at {}", file!()))
    );
    for runner in [seeded(1), Runner::new().exhaustive(3), Runner::new().seconds(1e-9)] {
        assert!(runner.run(any::<bool>(), |_| assume(false)).unwrap_err().to_string().contains("by `assume` at"));
        assert!(runner.run(any::<u64>(), |_| assume(false)).unwrap_err().counterexample().is_none());
    }
}

#[test]
fn a_slow_property_stops_early_and_says_so() {
    assert_holds(&Package::new().run("running::slow", ""), &["1 passed"]);
}

#[test]
#[ignore = "it runs in a child, since `cargo fitcheck` stops the clock"]
fn slow() {
    let summary = Runner::new()
        .seed(1)
        .seconds(0.05)
        .run(any::<u64>(), |_| std::thread::sleep(Duration::from_millis(20)))
        .unwrap();
    assert!(summary.stopped_early() && summary.to_string().contains("time budget of 50ms"));
}

#[test]
fn a_failure_that_does_not_repeat_is_flaky_and_keeps_its_input() {
    let (runs, seen) = (Cell::new(0), Cell::new(0));
    let failure =
        seeded(1).run(any::<u64>(), |x| runs.replace(runs.get() + 1) != 500 || seen.replace(x) != 0).unwrap_err();
    assert!(failure.is_flaky() && failure.counterexample() == Some(&seen.get()));
}

#[test]
fn a_closure_may_only_panic_and_a_generator_is_blamed_for_its_own() {
    assert_eq!(seeded(1).run(any::<u8>(), |_| panic!()).unwrap_err().counterexample(), Some(&0));
    let index = from_fn(|source| source.draw(any::<Vec<u8>>().flat_map(|xs| range(0..xs.len()))));
    let report = seeded(1).run(index, |_| true).unwrap_err().to_string();
    assert!(report.contains("has a generator that panicked") && report.contains("the range 0..0 is empty"), "{report}");
}

#[test]
fn labels_are_counted_once_a_case() {
    let summary = seeded(1)
        .run(range(0..10), |x| {
            for _ in 0..2 {
                label(if x < 7 { "low" } else { "high" });
            }
        })
        .unwrap();
    assert_eq!(summary.to_string(), "passed on every possible input (10 cases)\n   70.0%  low\n   30.0%  high");
}

#[test]
fn a_required_share_must_be_met() {
    let run = |seed, percent| seeded(seed).run(any::<(bool, u64)>(), move |(flag, _)| cover(percent, flag, "set"));
    assert!((0..20).all(|seed| run(seed, 48).is_ok()));
    assert!(run(1, 55).unwrap_err().to_string().contains("`set` needs 55% of the cases"));
}

#[test]
fn a_report_says_what_it_cannot_show() {
    struct Unprintable;
    impl std::fmt::Debug for Unprintable {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            panic!("no text")
        }
    }
    let report = seeded(1).run(from_fn(|_| Unprintable), |_| false).unwrap_err().to_string();
    assert_holds(&report, &[" (its `Debug` panicked: no text)"]);

    let once = || {
        let is_used = Cell::new(false);
        from_fn(move |_| assume(!is_used.replace(true)))
    };
    for failure in
        [seeded(1).run(once(), |()| false).unwrap_err(), seeded(1).run_bytes(&[], once(), |()| false).unwrap_err()]
    {
        assert!(failure.is_flaky() && failure.counterexample().is_none());
        assert_holds(&failure.to_string(), &[" (the generator gave no value the second time)"]);
    }
}

#[test]
fn a_single_discard_is_counted() {
    let summary = seeded(1).run(any::<bool>(), assume).unwrap();
    assert_eq!(summary.to_string(), "passed on every possible input (1 case, and 1 discarded)");
}
