//! The whole reports of small `Spec` analyses, and a ceiling on the work that each takes.

use std::cell::Cell;
use std::collections::BTreeSet;

use fitcheck::Spec;
use fitcheck::generate::range;
use fitcheck::spec::{Function, Functions, Supplied};

use super::snapshot;

thread_local!(static RUNS: Cell<u32> = const { Cell::new(0) });

/// Counts one run of a property, and passes its result on.
fn counted(holds: bool) -> bool {
    RUNS.set(RUNS.get() + 1);
    holds
}

/// Returns a spec's report under a title. Its counted properties may run at most `most_runs` times in all.
fn analysed<I, O>(title: &str, most_runs: u32, spec: Spec<impl Functions + Supplied<I, O>, I, O>) -> String {
    let report = spec.analyse();
    let runs = RUNS.take();
    assert!(runs <= most_runs, "`{title}` took {runs} runs, and may take {most_runs}");
    let (complete, minimal, proved) = (report.is_complete(), report.is_minimal(), report.is_proved());
    format!("== {title}\n{report}\n[complete: {complete}, minimal: {minimal}, proved: {proved}]\n\n")
}

fn sort(mut xs: Vec<u8>) -> Vec<u8> {
    xs.sort();
    xs
}

#[test]
fn lists() {
    snapshot("specs-of-lists", || {
        let spec = || {
            Spec::of(sort)
                .property("ordered", |sort, xs| counted(sort(xs).is_sorted()))
                .property("as long", |sort, xs: Vec<u8>| sort(xs.clone()).len() == xs.len())
                .property("members", |sort, (x, xs): (u8, Vec<u8>)| sort(xs.clone()).contains(&x) == xs.contains(&x))
        };
        let twice = spec().property("twice", |sort, xs: Vec<u8>| sort(sort(xs.clone())) == sort(xs));
        let own = spec().mutant("reversed", |xs| sort(xs).into_iter().rev().collect());
        analysed("redundant properties", 1450, twice.mutants(80).cases(60))
            + &analysed("a mutant of the user's", 400, own.mutants(1).cases(9))
    });
}

#[test]
fn scalars() {
    snapshot("specs-of-scalars", || {
        let abs = || Spec::of(|x: i8| x.saturating_abs()).named("abs").mutants(80).cases(50);
        let positive = abs().property_for("keeps", range(0..), |abs, x: i8| counted(abs(x) == x));
        let thirds = abs().precondition(|x| x % 3 == 0).property("any", |abs, x| counted(abs(x) >= 0));
        let narrowed = abs().inputs(range(1..4)).results(range(0..5)).property("most", |abs, x| counted(abs(x) >= x));
        let far = Spec::of(|x: u32| x.wrapping_add(1000))
            .property("exact", |f, (x, y): (u32, u32)| counted((f(x) == y) == (y == x.wrapping_add(1000))));
        let lower = Spec::of(|text: String| text.to_ascii_lowercase())
            .property("keeps", |f, text: String| text != text.to_ascii_lowercase() || counted(f(text.clone()) == text));
        let half =
            Spec::of(|x: f64| x / 2.0).property("sign", |f, x: f64| x.is_nan() || counted(f(x) * x.signum() >= 0.0));
        let size = Spec::of(|set: BTreeSet<u8>| set.len())
            .property("most", |f, xs: Vec<u8>| counted(f(xs.iter().copied().collect()) <= xs.len()));
        [
            analysed("negative inputs are never called", 640, positive),
            analysed("a precondition", 670, thirds),
            analysed("narrowed inputs and results", 1370, narrowed),
            analysed("results far from the inputs", 13_300, far.mutants(40).cases(50)),
            analysed("text", 380, lower.mutants(30).cases(40)),
            analysed("floats", 11_000, half.mutants(30).cases(40)),
            analysed("an input that the property builds", 13_300, size.mutants(30).cases(40)),
        ]
        .concat()
    });
}

#[test]
fn several_functions() {
    snapshot("specs-together", || {
        let logic = || {
            Spec::together((Function::new("not", |p: bool| !p), Function::new("and", |(p, q): (bool, bool)| p && q)))
                .property("involution", |(not, _), p: bool| counted(not(not(p)) == p))
                .property("commutes", |(_, and), (p, q): (bool, bool)| counted(and((p, q)) == and((q, p))))
                .property("idle", |(not, _), p: bool| not(p) == not(p))
                .property("again", |(not, _), p: bool| not(not(!p)) != p)
        };
        let stricter = logic().property("never both", |(not, and), p: bool| !and((p, not(p))));
        let steps = (Function::new("up", |x: u8| x.wrapping_add(1)), Function::new("down", |x: u8| x.wrapping_sub(1)));
        let inverse = Spec::together(steps).property("undoes", |(up, down), x: u8| counted(down(up(x)) == x));
        [
            analysed("every mutant and every case", 330, logic()),
            analysed("too few mutants for a proof", 70, stricter.mutants(20)),
            analysed("few cases at first", 11_300, logic().cases(2)),
            analysed("inverse functions", 1000, inverse.mutants(200).cases(40)),
        ]
        .concat()
    });
}
