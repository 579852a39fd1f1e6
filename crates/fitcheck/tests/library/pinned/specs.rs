//! Whole reports of small analyses, with the work that each took.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Debug;

use fitcheck::Spec;
use fitcheck::generate::range;
use fitcheck::spec::{Function, Report};

use super::{digest, pin, shown};

#[derive(Default)]
struct Log(RefCell<Vec<String>>);

impl Log {
    fn see<T: Debug>(&self, value: T) -> T {
        self.0.borrow_mut().push(shown(&value));
        value
    }

    fn with(&self, report: Report) -> String {
        let survivors: Vec<String> = report.survivors().iter().map(|it| shown(&it.to_string())).collect();
        let facts = (report.is_complete(), report.is_minimal(), report.is_proved(), report.uncalled());
        format!("{report}\n{facts:?}\nsurvivors: {}\nseen: {}\n\n", digest(&survivors), digest(&self.0.take()))
    }
}

fn sort(mut xs: Vec<u8>) -> Vec<u8> {
    xs.sort();
    xs
}

#[test]
fn lists() {
    pin("specs-of-lists", || {
        let log = Log::default();
        let spec = || {
            Spec::of(sort)
                .property("ordered", |sort, xs| log.see(sort(xs)).is_sorted())
                .property("as long", |sort, xs: Vec<u8>| sort(xs.clone()).len() == xs.len())
                .property("members", |sort, (x, xs): (u8, Vec<u8>)| sort(xs.clone()).contains(&x) == xs.contains(&x))
        };
        let twice = spec().property("twice", |sort, xs: Vec<u8>| sort(sort(xs.clone())) == sort(xs));
        let own = spec().mutant("reversed", |xs| sort(xs).into_iter().rev().collect());
        [twice.mutants(80).cases(60), own.mutants(1).cases(9)].map(|spec| log.with(spec.analyse())).concat()
    });
}

#[test]
fn scalars() {
    pin("specs-of-scalars", || {
        let log = Log::default();
        let abs = || Spec::of(|x: i8| x.saturating_abs()).named("abs").mutants(80).cases(50);
        let far = Spec::of(|x: u32| x.wrapping_add(1000)).mutants(40).cases(50);
        let lower = Spec::of(|text: String| text.to_ascii_lowercase()).mutants(30).cases(40);
        let half = Spec::of(|x: f64| x / 2.0).mutants(30).cases(40);
        let size = Spec::of(|set: BTreeSet<u8>| set.len()).mutants(30).cases(40);
        [
            log.with(abs().property_for("keeps", range(0..), |abs, x: i8| log.see(abs(x)) == x).analyse()),
            log.with(abs().precondition(|x| x % 3 == 0).property("any", |abs, x| log.see(abs(x)) >= 0).analyse()),
            log.with(abs().inputs(range(1..4)).results(range(0..5)).property("most", |abs, x| abs(x) >= x).analyse()),
            log.with(
                far.property("exact", |f, (x, y): (u32, u32)| (f(x) == log.see(y)) == (y == x.wrapping_add(1000)))
                    .analyse(),
            ),
            log.with(
                lower
                    .property("keeps", |f, it: String| it != it.to_ascii_lowercase() || log.see(f(it.clone())) == it)
                    .analyse(),
            ),
            log.with(half.property("sign", |f, x: f64| x.is_nan() || log.see(f(x)) * x.signum() >= 0.0).analyse()),
            log.with(
                size.property("most", |f, xs: Vec<u8>| log.see(f(xs.iter().copied().collect())) <= xs.len()).analyse(),
            ),
        ]
        .concat()
    });
}

#[test]
fn several_functions() {
    pin("specs-together", || {
        let log = Log::default();
        let logic = || {
            Spec::together((Function::new("not", |p: bool| !p), Function::new("and", |(p, q): (bool, bool)| p && q)))
                .property("involution", |(not, _), p: bool| log.see(not(not(p))) == p)
                .property("commutes", |(_, and), (p, q): (bool, bool)| log.see(and((p, q))) == and((q, p)))
                .property("idle", |(not, _), p: bool| not(p) == not(p))
                .property("again", |(not, _), p: bool| not(not(!p)) != p)
        };
        let steps = (Function::new("up", |x: u8| x.wrapping_add(1)), Function::new("down", |x: u8| x.wrapping_sub(1)));
        let inverse = Spec::together(steps).property("undoes", |(up, down), x: u8| log.see(down(up(x))) == x);
        [
            log.with(logic().analyse()),
            log.with(logic().property("never both", |(not, and), p: bool| !and((p, not(p)))).mutants(20).analyse()),
            log.with(logic().cases(2).analyse()),
            log.with(inverse.mutants(200).cases(40).analyse()),
        ]
        .concat()
    });
}
