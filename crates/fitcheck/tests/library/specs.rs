//! The known results are those that FitSpec gives for the same specifications.

use std::cell::Cell;
use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fitcheck::generate::range;
use fitcheck::spec::{Function, Report, Value};
use fitcheck::{Arbitrary, Spec};

/// An element from 0 to 3.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Arbitrary)]
struct Small(#[from(range(0..=3))] u8);

impl std::fmt::Debug for Small {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

type Sorting<T> = Spec<'static, Function<'static, Vec<T>, Vec<T>>>;

fn sort<T: Ord>(mut xs: Vec<T>) -> Vec<T> {
    xs.sort();
    xs
}

fn three<T: Value + Arbitrary + Ord>() -> Sorting<T> {
    Spec::of(sort)
        .property("1", |sort, xs: Vec<T>| sort(xs).is_sorted())
        .property("2", |sort, xs: Vec<T>| sort(xs.clone()).len() == xs.len())
        .property("3", |sort, (x, xs): (T, Vec<T>)| sort(xs.clone()).contains(&x) == xs.contains(&x))
}

fn five<T: Value + Arbitrary + Ord>() -> Sorting<T> {
    three()
        .property("4", |sort, (x, xs): (T, Vec<T>)| {
            sort(xs.clone()).iter().all(|y| *y != x) == xs.iter().all(|y| *y != x)
        })
        .property("5", |sort, (x, xs): (T, Vec<T>)| {
            let all = [vec![x], xs].concat();
            sort(all.clone())[0] == *all.iter().min().unwrap()
        })
}

fn refined<T: Value + Arbitrary + Ord>() -> Sorting<T> {
    three().property("6", |sort, (x, xs): (T, Vec<T>)| {
        let count = |xs: &[T]| xs.iter().filter(|&y| *y == x).count();
        count(&sort(xs.clone())) == count(&xs)
    })
}

fn sets(report: &Report) -> Vec<String> {
    report.minimal_sets().iter().map(|set| set.concat()).collect()
}

fn implications(report: &Report) -> Vec<String> {
    report
        .implications()
        .iter()
        .map(|(premises, conclusions)| format!("{}>{}", premises.concat(), conclusions.concat()))
        .collect()
}

fn survivors(report: &Report) -> Vec<String> {
    report.survivors().iter().map(ToString::to_string).collect()
}

#[test]
fn five_properties_do_not_pin_sorting_down() {
    for report in [
        five::<Small>().analyse(),
        five::<u8>().analyse(),
        five::<i32>().analyse(),
        five::<u8>().mutants(2000).analyse(),
    ] {
        for input in ["[0, 0, 1]", "[0, 1, 0]", "[1, 0, 0]"] {
            let survivor = format!("`sort({input})` could return `[0, 1, 1]`, not `[0, 0, 1]`");
            assert!(survivors(&report).contains(&survivor), "{report}");
        }
        assert_eq!(sets(&report), ["123", "124"], "{report}");
        assert_eq!(report.equivalences(), [["3", "4"]], "{report}");
        assert_eq!(implications(&report), ["13>5"], "{report}");
        assert!(!report.is_complete() && !report.is_minimal() && !report.to_string().contains("proved"));
    }
}

#[test]
fn counting_does_even_with_few_cases() {
    for report in [
        refined::<Small>().no_other_results().assert_complete(),
        refined::<Small>().no_other_results().cases(100).assert_complete(),
        refined::<i32>().cases(100).assert_complete(),
    ] {
        assert_eq!(sets(&report), ["16"], "{report}");
        assert_eq!(implications(&report), ["6>23"], "{report}");
    }
}

#[test]
fn not_and_and_are_settled_for_every_mutant() {
    let report =
        Spec::together((Function::new("not", |p: bool| !p), Function::new("and", |(p, q): (bool, bool)| p && q)))
            .property("1", |(not, _), p: bool| not(not(p)) == p)
            .property("2", |(_, and), (p, q): (bool, bool)| and((p, q)) == and((q, p)))
            .property("3", |(_, and), p: bool| and((p, p)) == p)
            .property("4", |(_, and), p: bool| !and((p, false)))
            .property("5", |(_, and), (p, q, r): (bool, bool, bool)| and((and((p, q)), r)) == and((p, and((q, r)))))
            .property("6", |(not, and), p: bool| !and((p, not(p))))
            .property("7", |(not, and), p: bool| and((p, not(false))) == p)
            .assert_complete();
    assert!(report.mutants() == 63 && report.is_proved() && report.to_string().contains("proved"), "{report}");
    assert_eq!(sets(&report), ["136", "147", "367", "467"]);
    for known in ["3>5", "24>5", "67>1", "36>4", "47>235"] {
        assert!(implications(&report).contains(&known.to_owned()), "{known}: {report}");
    }
}

type Query = (Vec<i32>, i32);

fn search((xs, target): Query) -> i32 {
    xs.iter().position(|&x| x == target).map_or(-1, |index| index as i32)
}

fn searching(properties: &str, is_strict: bool) -> Report {
    let holds =
        |(xs, target): &Query, index: i32| usize::try_from(index).is_ok_and(|index| xs.get(index) == Some(target));
    let spec = Spec::of(search).precondition(move |(xs, _)| xs.is_sorted_by(|a, b| a < b || a == b && !is_strict));
    let add = |spec: Spec<'static, Function<'static, Query, i32>>, name: char| {
        spec.property(&name.to_string(), move |search, query: Query| {
            let (index, is_present) = (search(query.clone()), query.0.contains(&query.1));
            match name {
                '1' => index != -1 || !is_present,
                '2' => index < 0 || holds(&query, index),
                '3' => is_present || index == -1,
                '4' => !is_present || holds(&query, index),
                _ => index == self::search(query),
            }
        })
    };
    properties.chars().fold(spec, add).mutants(1500).cases(500).analyse()
}

#[test]
fn a_search_needs_both_directions() {
    assert_eq!(survivors(&searching("12", true))[0], "`search([], 0)` could return `-2`, not `-1`");
    assert_eq!(sets(searching("1234", true).assert_complete()), ["34"]);
    searching("L", true).assert_complete().assert_minimal();
    assert_eq!(survivors(&searching("1234", false))[0], "`search([0, 0], 0)` could return `1`, not `0`");
}

#[test]
fn four_list_functions_together() {
    type List = Vec<Small>;
    let functions = (
        Function::new("cons", |(x, xs): (Small, List)| [vec![x], xs].concat()).no_other_results(),
        Function::new("head", |xs: List| xs[0]).precondition(|xs| !xs.is_empty()).no_other_results(),
        Function::new("tail", |xs: List| xs[1..].to_vec()).precondition(|xs| !xs.is_empty()).no_other_results(),
        Function::new("append", |(xs, ys): (List, List)| [xs, ys].concat()).no_other_results(),
    );
    let report = Spec::together(functions)
        .property("1", |(.., append), xs: List| {
            append((vec![], xs.clone())) == xs && append((xs.clone(), vec![])) == xs
        })
        .property("2", |(cons, head, ..), (x, xs): (Small, List)| head(cons((x, xs))) == x)
        .property("3", |(cons, _, tail, _), (x, xs): (Small, List)| tail(cons((x, xs.clone()))) == xs)
        .property("4", |(.., append), xs: List| append((xs.clone(), xs.clone())).is_empty() == xs.is_empty())
        .property("5", |(.., append), (xs, ys, zs): (List, List, List)| {
            append((append((xs.clone(), ys.clone())), zs.clone())) == append((xs, append((ys, zs))))
        })
        .property("6", |(cons, .., append), (x, xs, ys): (Small, List, List)| {
            cons((x, append((xs.clone(), ys.clone())))) == append((cons((x, xs)), ys))
        })
        .mutants(1000)
        .cases(1000)
        .assert_complete();
    assert_eq!(sets(&report), ["235", "236"], "{report}");
    assert!(implications(&report).contains(&"5>14".to_owned()), "{report}");
}

#[test]
fn inputs_that_no_property_calls_are_listed_apart_unless_they_are_ruled_out() {
    let spec = || {
        Spec::of(|x: i8| x.saturating_abs())
            .named("abs")
            .property_for("keeps", range(0..), |abs, x: i8| abs(x) == x)
            .mutants(300)
    };
    let report = spec().analyse();
    assert!(report.survivors().is_empty() && report.uncalled()[0] == "abs(-1)" && !report.is_complete(), "{report}");
    spec().inputs(range(0..)).assert_complete();
}

#[test]
fn a_mutant_of_the_users_own_is_named_if_it_survives() {
    let report = three::<u8>()
        .mutant("reversed", |xs| sort(xs).into_iter().rev().collect())
        .mutant("loses the largest", |xs| sort(xs).into_iter().map(|x| x.min(254)).collect())
        .mutant("doubles the least", |xs| {
            if xs.len() == 3 && sort(xs.clone())[1] == sort(xs.clone())[2] {
                let xs = sort(xs);
                vec![xs[0], xs[0], xs[2]]
            } else {
                sort(xs)
            }
        })
        .mutants(10)
        .analyse();
    assert_eq!(survivors(&report), ["`sort` could be `doubles the least`"]);
}

#[test]
fn floats_and_hashed_collections_are_told_apart() {
    let halves = Spec::of(|x: f64| x / 2.0)
        .property("exact", |half, x: f64| half(x).to_bits() == (x / 2.0).to_bits() || x.is_nan());
    halves.mutants(300).cases(300).assert_complete();
    let sizes = Spec::of(|set: HashSet<u8>| set.len()).property("counts", |size, xs: Vec<u8>| {
        size(xs.iter().copied().collect()) == std::collections::BTreeSet::from_iter(xs).len()
    });
    sizes.mutants(300).cases(300).assert_complete();
}

#[test]
fn a_mutant_that_makes_a_property_endless_is_killed() {
    let halve = Spec::of(|x: u8| x / 2).results(range(..2)).inputs(range(1..2));
    halve
        .property("reaches zero", |halve, x: u8| std::iter::successors(Some(x), |&x| Some(halve(x))).any(|x| x == 0))
        .assert_complete();
}

#[test]
fn a_mutant_that_only_a_large_argument_exposes_is_no_survivor() {
    Spec::of(|x: u8| x).property("only", |f, (x, y): (u8, u8)| f(x) != y || x == y).mutants(1000).assert_complete();
    let far = Spec::of(|x: u32| x.wrapping_add(1000)).mutants(500);
    far.property("exact", |f, (x, y): (u32, u32)| (f(x) == y) == (y == x.wrapping_add(1000))).assert_complete();
}

#[test]
fn gaps_beyond_lower_case_letters_are_found() {
    let lower = Spec::of(|text: String| text.to_lowercase()).mutants(300).cases(300);
    let report =
        lower.property("keeps", |f, text: String| text != text.to_lowercase() || f(text.clone()) == text).analyse();
    assert_eq!(report.uncalled()[0], "f(\"A\")");
}

#[test]
fn neither_a_late_call_nor_a_wide_property_hides_a_gap() {
    let late = |f: &dyn Fn(bool) -> bool, x| !f(false) && (x != 9001 || f(true) as u8 <= 1);
    assert!(!Spec::of(|flag: bool| flag).property_for("late", range(0..10_000u32), late).analyse().is_complete());
    let wide =
        five::<u8>().property("wide", |sort, lists: [Vec<i32>; 6]| sort(vec![0; lists[0].len()]).len() < usize::MAX);
    assert!(!wide.analyse().is_complete());
}

#[test]
fn each_misuse_gets_a_clear_message() {
    let message = |analyse: &dyn Fn() -> Report| {
        *catch_unwind(AssertUnwindSafe(analyse)).unwrap_err().downcast::<String>().unwrap()
    };
    let (same, calls) = (|| Spec::of(|x: u32| x), Cell::new(0));
    let cases: [(&dyn Fn() -> Report, &str); 8] = [
        (&|| same().analyse(), "there is no property"),
        (
            &|| same().property("a", |f, x| f(x) == x).property("a", |f, x| f(x) == x).analyse(),
            "two properties are named `a`",
        ),
        (
            &|| Spec::of(|_: u8| calls.replace(calls.get() + 1)).property("a", |f, x| f(x) == 0).analyse(),
            "`f(0)` returned both `0` and `1`",
        ),
        (
            &|| same().precondition(|_| false).cases(1).property_for("a", range(..9), |f, x| f(x) == x).analyse(),
            "none of the smallest cases of `a`",
        ),
        (&|| same().property("small", |f, x| f(x) < 1_000_003).analyse(), "`small` failed without any mutant"),
        (&|| same().property("small", |f, x| f(x) < 1_000_003).analyse(), "input = 1000003"),
        (&|| same().property("deaf", |_, x: bool| x as u8 <= 1).analyse(), "`deaf` never calls the function"),
        (
            &|| same().property("weak", |f, x| f(x) >= x).mutants(9).assert_complete(),
            "`f(0)` could return `1`, not `0`",
        ),
    ];
    for (analyse, expected) in cases {
        assert!(message(analyse).contains(expected), "{}", message(analyse));
    }
}

#[test]
fn a_function_is_called_by_its_own_name() {
    fn keep_it<T>(value: T) -> T {
        value
    }
    let report = Spec::of(keep_it::<bool>).property("true", |f, x: bool| f(x) || !x).analyse();
    assert_eq!(survivors(&report), ["`keep_it(false)` could return `true`, not `false`"]);
    assert!(catch_unwind(|| drop(Spec::of(keep_it::<bool>).mutants(0))).is_err());
}

/// A sorted list. It has no `Arbitrary`, and its generator never breaks its invariant.
#[derive(Clone, Debug, PartialEq)]
struct Sorted(Vec<bool>);

fn sorted(mut flags: Vec<bool>) -> Sorted {
    flags.sort();
    Sorted(flags)
}

#[test]
fn a_result_from_a_handmade_generator_is_never_called_complete() {
    use fitcheck::{Generator, any};
    let trues = |flags: &[bool]| (flags.len(), flags.iter().filter(|&&flag| flag).count());
    let spec = || {
        let spec = fitcheck::Spec::of(sorted).results(any().map(sorted)).mutants(40).cases(100);
        spec.property("counts", move |sorted, flags: Vec<bool>| trues(&flags) == trues(&sorted(flags).0))
    };
    let report = spec().analyse();
    assert!(report.survivors().is_empty() && !report.is_complete(), "{report}");
    assert!(report.untried()[0].contains("Sorted"), "{report}");
    spec().no_other_results().assert_complete();
}

#[test]
fn a_handmade_result_is_seen_inside_another_type_and_behind_an_attribute() {
    use fitcheck::{Arbitrary, Generator, Spec, any};
    #[derive(Arbitrary, Clone, Debug, PartialEq)]
    struct Whole(bool);
    #[derive(Arbitrary, Clone, Debug, PartialEq)]
    struct Narrow(#[from(fitcheck::generate::range(0..2))] u8);

    let spec =
        || Spec::of(|flag: bool| Some(Whole(flag))).property("is it", |f, flag: bool| f(flag) == Some(Whole(flag)));
    spec().analyse().assert_complete();
    let mapped = spec().results(any().map(|flag| Some(Whole(flag)))).analyse();
    assert!(mapped.untried()[0].contains("Whole"), "{mapped}");
    let narrow =
        Spec::of(|flag: bool| Narrow(flag.into())).property("is it", |f, flag: bool| f(flag).0 == u8::from(flag));
    assert!(narrow.analyse().untried()[0].contains("Narrow"));
}
