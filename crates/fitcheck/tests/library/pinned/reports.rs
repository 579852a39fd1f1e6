//! The whole text of each way in which a run can end.

use std::cell::Cell;

use fitcheck::generate::{btree_set, bytes, from_fn, range, vec};
use fitcheck::stateful::Machine;
use fitcheck::{Failure, Generator, Runner, Summary, any, assume, cover, label, laws};

use super::{digest, pin, placeless, shown};
use crate::seeded;

fn told<T>(outcome: Result<Summary, Failure<T>>) -> String {
    let summary = outcome.as_ref().unwrap_or_else(Failure::summary);
    let facts = (summary.cases(), summary.discarded(), summary.seed(), summary.is_proved(), summary.labelled("low"));
    let text = outcome.as_ref().map_or_else(|failure| format!("{failure:?}"), ToString::to_string);
    placeless(format!("{text}\n{facts:?} {:?}\n------", outcome.err().map(|it| (it.is_flaky(), it.shrink_runs()))))
}

#[test]
fn endings() {
    let runs = Cell::new(0);
    let few = |cases| seeded(1).cases(cases);
    let mostly = |share| move |x: u64| cover(share, x % 2 == 1, "odd");
    pin("endings", || {
        [
            told(few(1).run(any::<()>(), |()| ())),
            told(few(2).run(any::<bool>(), |_| ())),
            told(few(255).run(any::<u8>(), |_| ())),
            told(few(256).run(any::<u8>(), |_| ())),
            told(few(300).run(bytes(..2), |_| ())),
            told(few(7).run(any::<Option<(bool, bool, bool)>>(), |_| ())),
            told(few(100).run(any::<Option<(u8, bool)>>(), |_| ())),
            told(few(4000).run(any::<u64>(), |x| label(if x < 150 { "low" } else { "high" }))),
            told(Runner::new().seed(2).run(any::<u32>(), |x| assume(x % 3 == 0))),
            told(few(100).run(any::<u32>().filter(|x| x % 200 == 7), |x| assume(x < 300))),
            told(few(100).discard_ratio(1).run(any::<u32>(), |x| assume(x % 7 == 3))),
            told(few(100).run(btree_set(any::<bool>(), 3..), |_| ())),
            told(few(100).run(range(0..20), |x| label(format!("label {x:02}")))),
            told(few(100).run(range(0..21), |x| label(format!("label {x:02}")))),
            told(few(100).run(range(0..10), |x| cover(30, x < 3, "low"))),
            told(few(100).run(range(0..10), |x| cover(31, x < 3, "low"))),
            told(few(100).run(any(), mostly(50))),
            told(few(100).run(any(), mostly(57))),
            told(few(100).run(any(), mostly(75))),
            told(few(100).run(any(), |x: u64| (mostly(57)(x), cover(99, x.is_multiple_of(9), "ninth")).0)),
            told(few(100).run(any(), |x: u64| (mostly(57)(x), assert!(x % 512 != 509)).0)),
            told(few(1).run(any::<u8>(), |_| cover(0, false, "none"))),
            told(few(1).run(any::<u8>(), |_| cover(100.5, true, "too many"))),
            told(few(1).run(any::<u8>(), |_| cover(-0.5, true, "too few"))),
            told(seeded(1).exhaustive(1002).run(any::<u16>(), |x| (label(x), label(0), cover(0, x > 999, "top")).0)),
            told(seeded(1).exhaustive(3).run(any::<i8>(), |_| ())),
            told(seeded(1).exhaustive_depth(1).run(any::<(i8, u8)>(), |_| ())),
            told(seeded(1).exhaustive(3).run(bytes(2000), |_| ())),
            told(few(100).run(any::<u64>(), |_| runs.replace(runs.get() + 1) != 50)),
            told(few(100).run(from_fn(|source| source.draw(range(0..0))), |_| ())),
            told(few(100).run(any::<u8>(), |_| false)),
            told(few(100).run(any::<u8>(), |x| if x > 1 { Err(format!("{x} is over 1")) } else { Ok(()) })),
            told(few(100).shrinks(1).run(any::<u32>(), |x| assert!(x < 999, "two\nlines"))),
            told(few(100).shrinks(0).run(vec(range(100..999), 900), |xs| assert!(xs.is_empty(), "{xs:?}"))),
            told(few(1).run(any::<()>(), |()| panic!("{}", "a".repeat(2000)))).len().to_string(),
            told(few(100).run(any::<u8>(), |_| std::panic::panic_any(7))),
            placeless(Runner::new().run_bytes(&[200, 9], any::<u16>(), |x| x < 77).unwrap_err()),
            placeless(Runner::new().run_bytes(&[], any::<u8>().map(|x| 1 / x), |_| ()).unwrap_err()),
        ]
        .concat()
    });
}

#[test]
fn broken_laws() {
    fn broken<T: fitcheck::Arbitrary + std::fmt::Debug>(law: impl FnMut(T)) -> String {
        told(seeded(1).run(any(), law))
    }
    pin("broken-laws", || {
        [
            broken(|x: u8| laws::try_round_trip(x, |x| format!("{x:x}"), |text| text.parse())),
            broken(|x: u8| laws::try_round_trip(x, |x| format!("{x}0"), |text| text.parse())),
            broken(|x: u8| laws::round_trip_back(format!("0{x}"), |it| it.parse::<u32>(), |x| x.to_string())),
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
    pin("machines", || {
        let (sound, mut all) = (counter(u32::MAX), Vec::new());
        seeded(1).cases(150).run(sound.steps(), |steps| all.push(shown(&(steps.is_empty(), &steps)))).unwrap();
        let machines = [
            counter(4).invariant("they agree", |model, system| model == system),
            counter(99).invariant("it is not empty", |model, _| *model > 0),
            counter(u32::MAX).command("crash", |_, _| (), |_, ()| (), |n, ()| assert!(*n < 12, "too full")),
            counter(u32::MAX).command("lost", |_, _| (), |_, ()| (), |_, ()| ()).when(|&n| n < 12 || panic!("lost")),
            counter(u32::MAX).command("sum", |_, _| (), |n, ()| assert!(*n < 12, "too much"), |_, ()| ()),
            counter(u32::MAX).command("never", |_, _| (), |_, ()| (), |_, ()| ()).when(|_| false),
        ];
        let run = |machine: Machine<u32, u32>| told(seeded(1).cases(200).run(machine.steps(), |it| machine.run(it)));
        format!("{}\n{}", digest(&all).replace('\n', " "), machines.map(run).concat())
    });
}
