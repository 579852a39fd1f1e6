use std::collections::{BTreeSet, HashMap, HashSet, LinkedList, VecDeque};
use std::fmt::Debug;
use std::net::IpAddr;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use fitcheck::generate::{self, constant, one_of, range, weighted};
use fitcheck::{Arbitrary, Generator, any};

use crate::{sample, seeded, smallest};

#[track_caller]
fn spans<T: generate::Ranged + Debug>(min: T, max: T) {
    let all = sample(range(min..=max));
    assert!(all.iter().all(|value| (min..=max).contains(value)), "{all:?}");
    assert!(all.contains(&min) && all.contains(&max), "{min:?}..={max:?}");
}

#[test]
fn a_range_reaches_both_its_ends_and_nothing_beyond() {
    spans(i128::MIN, i128::MAX);
    spans(u128::MIN, u128::MAX);
    spans(u128::MAX - 9999, u128::MAX);
    spans(-70_000, -5);
    spans(1, u64::MAX);
    spans(f64::MIN, f64::MAX);
    spans(-0.75f32, -0.25);
    spans(1e300, f64::INFINITY);
    spans(1.0, 1.0);
    spans('\u{d000}', '\u{f000}');
    spans(Duration::from_millis(1500), Duration::from_secs(3));
    assert!(sample(range(0.0..1.0f32)).iter().all(|x| x.is_sign_positive() && *x < 1.0));
}

#[test]
fn a_range_is_sampled_all_over() {
    assert_eq!(sample(any::<i128>()).iter().map(|x| x >> 125).collect::<BTreeSet<_>>().len(), 8);
    assert_eq!(
        sample(range(f64::MIN..=f64::MAX)).iter().map(|x| (x / 0.5e308).floor() as i8).collect::<BTreeSet<_>>().len(),
        8
    );
    assert_eq!(sample(range(0.0..10.0)).iter().map(|&x| x as u8).collect::<BTreeSet<_>>().len(), 10);
}

#[test]
fn an_impossible_generator_is_an_error_that_names_it() {
    let message = |make: fn()| {
        let payload = catch_unwind(make).unwrap_err();
        payload.downcast_ref::<String>().cloned().unwrap_or_else(|| payload.downcast_ref::<&str>().unwrap().to_string())
    };
    assert_eq!(message(|| _ = range(5..5)), "generate::range: the range 5..5 is empty");
    assert!(message(|| _ = range(0.0..f64::NAN)).starts_with("generate::range"));
    assert!(message(|| _ = generate::bytes(0..0)).contains("empty range of lengths 0..0"));
    assert!(message(|| _ = generate::choice([0; 0])).starts_with("generate::choice"));
    assert!(message(|| _ = generate::weighted([(0, constant(1))])).starts_with("generate::weighted"));
    let too_few = seeded(1).run(generate::btree_set(any::<bool>(), 3..), |_| true).unwrap_err().to_string();
    assert!(too_few.contains("for want of distinct elements at") && too_few.contains(file!()), "{too_few}");
}

#[test]
fn collections_keep_their_bounds_and_reach_them() {
    let lengths = |all: Vec<usize>| (all.iter().min().copied().unwrap(), all.iter().max().copied().unwrap());
    assert_eq!(lengths(sample(generate::bytes(3..=500).map(|bytes| bytes.len()))), (3, 500));
    assert_eq!(lengths(sample(generate::string(2..7).map(|text| text.chars().count()))), (2, 6));
    assert_eq!(lengths(sample(generate::hash_set(range(0..20), 18..).map(|set| set.len()))), (18, 20));
    assert_eq!(lengths(sample(generate::hash_map(any::<u8>(), any::<bool>(), 1..=4).map(|map| map.len()))), (1, 4));
    assert!(sample(generate::sorted_vec(any::<i8>(), ..)).iter().all(|xs| xs.is_sorted()));
    assert!(
        sample(generate::unique_vec(any::<i8>(), ..)).iter().all(|xs| HashSet::<&i8>::from_iter(xs).len() == xs.len())
    );
    assert_eq!(BTreeSet::from_iter(sample(generate::permutation("abcd".chars()))).len(), 24);
}

#[test]
fn nesting_keeps_values_small() {
    assert!(sample(any::<Vec<Vec<Vec<Vec<u8>>>>>()).iter().all(|value| format!("{value:?}").len() < 500_000));
    let nodes = generate::recursive(constant(1), |inner| {
        generate::array::<9, _>(inner).map(|sizes| 1 + sizes.iter().sum::<u32>())
    });
    assert!((100..20_000).contains(sample(nodes).iter().max().unwrap()));
}

#[test]
fn weights_are_followed() {
    let all = sample((generate::weighted(((9, constant('a')), (0, constant('b')), (1, constant('c')))), any::<u64>()));
    let [a, b, c] = ['a', 'b', 'c'].map(|letter| all.iter().filter(|pair| pair.0 == letter).count());
    assert!(a > 800 && b == 0 && c > 50, "{a} {b} {c}");
}

#[test]
fn every_edge_case_is_tried_even_deep_inside() {
    let edges: Vec<u64> = (0..200).map(|n| u64::MAX / 7 + n).collect();
    let all: BTreeSet<u64> = sample(generate::vec((any::<u32>(), any().edges(edges.clone())), ..2))
        .concat()
        .iter()
        .map(|pair| pair.1)
        .collect();
    assert!(edges.iter().all(|edge| all.contains(edge)));
    let (ids, mut seen) = (|| any::<u64>().edges(edges.clone()), BTreeSet::new());
    let property = |(flag, a, b): (u32, u64, u64)| {
        fitcheck::assume(flag % 4 != 0);
        seen.extend([(0, a), (1, b)]);
    };
    seeded(1).run((any(), ids(), ids()), property).unwrap();
    assert!(edges.iter().all(|&edge| seen.contains(&(0, edge)) && seen.contains(&(1, edge))));
}

#[test]
fn standard_types_have_varied_values() {
    fn varied<T: Arbitrary + Debug>() {
        assert!(
            sample(any::<T>().map(|value| format!("{value:?}"))).iter().collect::<BTreeSet<_>>().len() > 200,
            "{}",
            std::any::type_name::<T>()
        );
    }
    varied::<(NonZero<i8>, NonZero<u128>, usize)>();
    varied::<(Box<str>, Rc<[u8]>, std::sync::Arc<f32>, std::borrow::Cow<str>)>();
    varied::<(VecDeque<char>, LinkedList<()>, HashMap<String, Option<bool>>)>();
    varied::<(std::ops::Range<i32>, std::ops::Bound<u8>, [Result<u8, ()>; 2])>();
    varied::<(Duration, std::time::SystemTime, std::ffi::CString, std::net::SocketAddr)>();
    assert!(sample(any::<IpAddr>()).iter().any(|address| address.is_loopback() && address.is_ipv6()));
    assert!(sample(any::<PathBuf>()).iter().any(|path| path.is_absolute() && path.ends_with("..")));
}

#[cfg(feature = "regex")]
#[test]
fn a_string_from_a_pattern_matches_it() {
    let patterns = [
        r"[^a-z\d]{2,5}",
        r"(?i)straße|k+",
        r"^\w+(\.\w+)*@\p{Greek}?$",
        r"(?s).*\bx\b.*",
        r"(a|[a&&b])(?-u:\w)\B\d",
        r"(?m)a$\s^b",
        "",
    ];
    for pattern in patterns {
        let whole = regex::Regex::new(&format!(r"\A(?:{pattern})\z")).unwrap();
        seeded(1).run(generate::regex(pattern), |text| whole.is_match(&text)).unwrap();
    }
    assert_eq!(crate::smallest(generate::regex("[0-9]+-[a-f]+"), |text| text.len() < 9), "0-aaaaaaa");
}

#[cfg(feature = "regex")]
#[test]
fn a_pattern_gives_each_string_that_matches_it() {
    let looks = r"^ $ (?m:^) (?m:$) (?Rm:^) (?Rm:$) \b \B \< \> \b{start-half} \b{end-half}";
    let looks = looks.split(' ').flat_map(|look| [look.to_owned(), format!("(?-u:{look})")]);
    let impossible = ["(?:a[a&&b])*", "(a[a&&b])|é", "a[a&&b]*"].map(str::to_owned);
    let letters = ["", "a", "é", "\n", "\r"];
    for pattern in looks.map(|look| format!("[aé\n\r]?{look}[aé\n\r]?")).chain(impossible) {
        let (whole, mut seen) = (regex::Regex::new(&format!(r"\A(?:{pattern})\z")).unwrap(), BTreeSet::new());
        seeded(1)
            .exhaustive(20)
            .run(generate::regex(&pattern), |text| {
                seen.insert(text);
            })
            .unwrap();
        let all = letters.iter().flat_map(|a| letters.map(|b| format!("{a}{b}")));
        assert_eq!(seen, all.filter(|text| whole.is_match(text)).collect(), "{pattern}");
    }
    for pattern in ["[a&&b]", "a[a&&b]", "(a[a&&b])+", "a[a&&b]|b[a&&b]c", "("] {
        assert!(catch_unwind(|| generate::regex(pattern)).is_err(), "{pattern}");
    }
}

#[test]
fn alternatives_may_be_listed_in_any_way() {
    let seen = [
        sample(one_of([1, 2].map(constant))),
        sample(one_of(vec![constant(1), constant(2)])),
        sample(weighted([(1, constant(1)), (3, constant(2))])),
        sample(weighted(vec![(1, constant(1)), (3, constant(2))])),
    ];
    assert!(seen.iter().all(|values| *values == [1, 2]), "{seen:?}");
}

#[test]
fn text_behind_a_pointer_is_made_as_a_string_is() {
    assert_eq!(*smallest(any::<Box<str>>(), |text| text.is_empty()), smallest(any::<String>(), |text| text.is_empty()));
}

#[test]
fn samples_give_up_on_refusals_and_pass_panics_on() {
    let ending = |action: fn()| {
        let draws = std::cell::Cell::new(0);
        let generator = generate::from_fn(|_| {
            draws.set(draws.get() + 1);
            action();
        });
        let result = catch_unwind(AssertUnwindSafe(|| fitcheck::samples(generator).one()));
        (result.is_ok(), draws.get())
    };
    assert_eq!([|| (), || fitcheck::assume(false), || panic!()].map(ending), [(true, 1), (false, 1000), (false, 1)]);
}
