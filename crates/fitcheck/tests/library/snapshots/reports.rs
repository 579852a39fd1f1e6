//! The whole report for each way in which a run can end.

use std::cell::Cell;

use fitcheck::generate::{btree_set, bytes, from_fn, range, vec};
use fitcheck::stateful::Machine;
use fitcheck::{Failure, Generator, Runner, Summary, any, assume, cover, label, laws};

use super::{snapshot, without_line_numbers};
use crate::seeded;

/// Returns a run's report under a title, followed by what the outcome's methods say.
fn told<T>(title: &str, outcome: Result<Summary, Failure<T>>) -> String {
    let summary = outcome.as_ref().unwrap_or_else(Failure::summary);
    let mut facts = format!(
        "cases: {}, discarded: {}, seed: {}, proved: {}",
        summary.cases(),
        summary.discarded(),
        summary.seed(),
        summary.is_proved()
    );
    if summary.labelled("low") > 0 {
        facts += &format!(", labelled low: {}", summary.labelled("low"));
    }
    let report = match &outcome {
        Ok(summary) => summary.to_string(),
        Err(failure) => {
            facts += &format!(", flaky: {}, shrink runs: {}", failure.is_flaky(), failure.shrink_runs());
            format!("{failure:?}")
        }
    };
    without_line_numbers(format!("== {title}\n{report}\n[{facts}]\n"))
}

#[test]
fn a_line_of_2000_chars_is_not_shortened() {
    let message = "a".repeat(2000);
    let failure = seeded(1).run(any::<()>(), |()| panic!("{message}")).unwrap_err();
    assert!(failure.to_string().contains(&message));
}

#[test]
fn endings() {
    let runs = Cell::new(0);
    let few = |cases| seeded(1).cases(cases);
    let mostly = |share| move |x: u64| cover(share, x % 2 == 1, "odd");
    let two_shares = |x: u64| {
        mostly(57)(x);
        cover(99, x.is_multiple_of(9), "ninth");
    };
    let rare_failure = |x: u64| {
        mostly(57)(x);
        assert!(x % 512 != 509);
    };
    let many_labels = |x: u16| {
        label(x);
        label(0);
        cover(0, x > 999, "top");
    };
    let fuzzed = |title: &str, failure: String| without_line_numbers(format!("== {title}\n{failure}\n"));
    snapshot("endings", || {
        [
            told("one case", few(1).run(any::<()>(), |()| ())),
            told("a type with two values", few(2).run(any::<bool>(), |_| ())),
            told("one case too few to try every input", few(255).run(any::<u8>(), |_| ())),
            told("just enough cases to try every input", few(256).run(any::<u8>(), |_| ())),
            told("every list of up to one byte", few(300).run(bytes(..2), |_| ())),
            told("too few cases for every variant", few(7).run(any::<Option<(bool, bool, bool)>>(), |_| ())),
            told("a variant with too many values", few(100).run(any::<Option<(u8, bool)>>(), |_| ())),
            told("labels", few(4000).run(any::<u64>(), |x| label(if x < 150 { "low" } else { "high" }))),
            told("an assumption", Runner::new().seed(2).run(any::<u32>(), |x| assume(x % 3 == 0))),
            told(
                "a filter and an assumption",
                few(100).run(any::<u32>().filter(|x| x % 200 == 7), |x| assume(x < 300)),
            ),
            told("too many discards", few(100).discard_ratio(1).run(any::<u32>(), |x| assume(x % 7 == 3))),
            told("too few distinct elements", few(100).run(btree_set(any::<bool>(), 3..), |_| ())),
            told("as many labels as are shown", few(100).run(range(0..20), |x| label(format!("label {x:02}")))),
            told("one label more than is shown", few(100).run(range(0..21), |x| label(format!("label {x:02}")))),
            told("a share that is just met", few(100).run(range(0..10), |x| cover(30, x < 3, "low"))),
            told("a share that is just missed", few(100).run(range(0..10), |x| cover(31, x < 3, "low"))),
            told("a random share that is met", few(100).run(any(), mostly(52))),
            told("a random share that is close", few(100).run(any(), mostly(57))),
            told("a random share that is far off", few(100).run(any(), mostly(75))),
            told("one share close and one far off", few(100).run(any(), two_shares)),
            told("a failure in the extra cases for a share", few(100).run(any(), rare_failure)),
            told("a required share of 0", few(1).run(any::<u8>(), |_| cover(0, false, "none"))),
            told("a required share above 100", few(1).run(any::<u8>(), |_| cover(100.5, true, "too many"))),
            told("a required share below 0", few(1).run(any::<u8>(), |_| cover(-0.5, true, "too few"))),
            told("more labels than are counted", seeded(1).exhaustive(1002).run(any::<u16>(), many_labels)),
            told("exhaustive by size", seeded(1).exhaustive(3).run(any::<i8>(), |_| ())),
            told("exhaustive by depth", seeded(1).exhaustive_depth(1).run(any::<(i8, u8)>(), |_| ())),
            told("too large to be exhaustive", seeded(1).exhaustive(3).run(bytes(2000), |_| ())),
            told("a flaky property", few(100).run(any::<u64>(), |_| runs.replace(runs.get() + 1) != 50)),
            told("a generator that panics", few(100).run(from_fn(|source| source.draw(range(0..0))), |_| ())),
            told("a failure on the first case", few(100).run(any::<u8>(), |_| false)),
            told("an error", few(100).run(any::<u8>(), |x| if x > 1 { Err(format!("{x} is over 1")) } else { Ok(()) })),
            told("a budget for shrinking", few(100).shrinks(1).run(any::<u32>(), |x| assert!(x < 999, "two\nlines"))),
            told(
                "a very long input",
                few(100).shrinks(0).run(vec(range(100..999), 900), |xs| assert!(xs.is_empty(), "{xs:?}")),
            ),
            told("a panic that is not text", few(100).run(any::<u8>(), |_| std::panic::panic_any(7))),
            fuzzed(
                "a failure from a fuzzer's bytes",
                Runner::new().run_bytes(&[200, 9], any::<u16>(), |x| x < 77).unwrap_err().to_string(),
            ),
            fuzzed(
                "a generator that panics on a fuzzer's bytes",
                Runner::new().run_bytes(&[], any::<u8>().map(|x| 1 / x), |_| ()).unwrap_err().to_string(),
            ),
        ]
        .concat()
    });
}

#[test]
fn broken_laws() {
    fn broken<T: fitcheck::Arbitrary + std::fmt::Debug>(law: impl FnMut(T)) -> String {
        without_line_numbers(seeded(1).run(any(), law).unwrap_err()) + "\n"
    }
    snapshot("broken-laws", || {
        [
            broken(|x: u8| laws::try_round_trip(x, |x| format!("{x:x}"), |text| text.parse())),
            broken(|x: u8| laws::try_round_trip(x, |x| format!("{x}0"), |text| text.parse())),
            broken(|x: u8| laws::round_trip_back(format!("0{x}"), |text| text.parse::<u32>(), |x| x.to_string())),
            broken(|x: i8| laws::idempotent(x, |x| x / 2)),
            broken(|x: i8| laws::involution(x, i8::saturating_neg)),
            broken(|(a, b)| laws::commutative(a, b, u8::wrapping_sub)),
            broken(|x: u8| laws::commute(x, |x| x / 2, |x| x | 1)),
            broken(|(a, b, c)| laws::associative(a, b, c, i8::wrapping_sub)),
            broken(|x| laws::identity(x, 0, u8::wrapping_sub)),
            broken(|x| laws::identity(x, 0, |a: u8, b| b.wrapping_sub(a))),
            broken(|x| laws::inverse(x, 0, i8::wrapping_add, i8::saturating_neg)),
            broken(|x: u8| laws::preserves(x, |x| x / 2, |x| x % 2)),
            broken(|(a, b): (u8, u8)| laws::induction(a, b, u8::max, u32::from, |a, b| a + b)),
            broken(|x: u8| laws::agrees(x, |x| x % 5, |x| x % 7)),
            broken(|x: u8| laws::idempotent_change(x, |x| *x /= 2, |x| *x)),
            broken(|x: u8| laws::undoes(x, |x| *x /= 2, |x| *x *= 2, |x| *x)),
        ]
        .concat()
    });
}

#[test]
fn machines() {
    let counter = |most: u32| {
        Machine::new(|| 0, || 0)
            .command("add", |_, source| source.draw(range(0..9)), |n, x| *n += x, move |n, x| *n = most.min(*n + x))
            .command("take", |n, source| source.draw((range(0..=*n), range(0..2))), |n, x| *n -= x.0, |n, x| *n -= x.0)
            .when(|&n| n > 0)
            .command("reset", |_, _| (), |n, ()| *n = 0, |n, ()| *n = 0)
            .command("read", |_, _| (), |n, ()| *n, |n, ()| *n)
    };
    snapshot("machines", || {
        let run = |title, machine: Machine<u32, u32>| {
            told(title, seeded(1).cases(200).run(machine.steps(), |steps| machine.run(steps)))
        };
        let sound = || counter(u32::MAX);
        [
            run("an invariant breaks", counter(4).invariant("they agree", |model, system| model == system)),
            run("an invariant never holds", counter(99).invariant("it is not empty", |model, _| *model > 0)),
            run(
                "the system panics",
                sound().command("crash", |_, _| (), |_, ()| (), |n, ()| assert!(*n < 12, "too full")),
            ),
            run(
                "a precondition panics",
                sound().command("lost", |_, _| (), |_, ()| (), |_, ()| ()).when(|&n| n < 12 || panic!("lost")),
            ),
            run(
                "the model panics",
                sound().command("sum", |_, _| (), |n, ()| assert!(*n < 12, "too much"), |_, ()| ()),
            ),
            run("a command never runs", sound().command("never", |_, _| (), |_, ()| (), |_, ()| ()).when(|_| false)),
        ]
        .concat()
    });
}
