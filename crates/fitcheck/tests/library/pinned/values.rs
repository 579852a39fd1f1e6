//! The values that each generator gives, in each way of running it.

#![allow(dead_code, reason = "the fields are only generated and printed")]

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::ffi::{CString, OsString};
use std::fmt::Debug;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddrV6};
use std::num::NonZero;
use std::ops::{Bound, Range, RangeInclusive};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use fitcheck::generate::*;
use fitcheck::{Arbitrary, Runner, Source, samples};

use super::{digest, pin, shown};

fn transcript(name: &str, cases: u64, generator: impl Generator<Value: Debug>) -> String {
    let run = |runner: Runner, most: usize| {
        let mut all = Vec::new();
        _ = runner.shrinks(0).run(&generator, |value| (all.push(shown(&value)), all.len() < most).1);
        digest(&all)
    };
    let fixtures = |all: &mut dyn Iterator<Item = _>| digest(&all.take(30).map(|it| shown(&it)).collect::<Vec<_>>());
    let mut fuzzed = Vec::new();
    for bytes in samples(bytes(..40)).size(40).take(20) {
        Runner::new().run_bytes(&bytes, &generator, |value| fuzzed.push(shown(&value))).unwrap();
    }
    let ways = [
        ("random", run(Runner::new().seed(1).cases(cases), usize::MAX)),
        ("by size", run(Runner::new().exhaustive(6), 60)),
        ("by depth", run(Runner::new().exhaustive_depth(2), 60)),
        ("samples", fixtures(&mut samples(&generator))),
        ("plain", fixtures(&mut samples(&generator).seed(2).size(4).plain())),
        ("fuzzed", digest(&fuzzed)),
    ];
    ways.iter().fold(format!("{name}\n"), |text, (way, values)| format!("{text}    {way:<8} {values}\n"))
}

macro_rules! pinned {
    ($($(#[$attribute:meta])* $test:ident, $cases:literal: $($generator:expr),+;)*) => {$(
        #[test]
        $(#[$attribute])*
        fn $test() {
            // The compiler may space the text otherwise.
            let name = |text: &str| text.split_whitespace().collect::<String>();
            pin(stringify!($test), || [$(transcript(&name(stringify!($generator)), $cases, $generator)),+].concat());
        }
    )*};
}

#[derive(Debug, Arbitrary)]
enum Tree {
    Fork(Box<Tree>, Box<Tree>),
    Leaf(bool),
    Many(Vec<Tree>),
}

#[derive(Debug, Arbitrary)]
struct Chain(Option<Box<Chain>>, Result<Box<Chain>, bool>);

fn sums(source: &mut Source) -> u32 {
    let mut sum = 0;
    source.repeat(1..9, |source| sum += source.draw(range(0..=sum + 1)));
    sum
}

pinned! {
    integers, 1500: any::<(u8, i8)>(), any::<i32>(), any::<u64>(), any::<(i128, u128)>(), any::<NonZero<i16>>(),
        range(-70_000..-5), range(1000..=5000u32), range(-3..900i16), range((Bound::Excluded(7), Bound::Excluded(300))), range(1u128 << 127..), range(..=1u128 << 127), range(..1u64 << 33), any::<[i64; 3]>(),
        (range(5..=8), range(-4..=0), range(-2..=2), range(0..=4), any::<u16>());
    floats, 1000: any::<f64>(), any::<(f32, f32)>(), range(0.0..1.0), range(-10.0..=10.0f32), range(-7.5..-0.25),
        range(1e300..), range(..=0.0), range((Bound::Excluded(2.0), Bound::Excluded(3.0)));
    text, 400: any::<(char, char)>(), any::<String>(), any::<(String, String)>(), string(2..7),
        range('\u{d000}'..'\u{f000}'), range('}'..='\u{81}'), range('\u{d7fe}'..='\u{e001}'), range((Bound::Excluded('\u{d7ff}'), Bound::Unbounded)), range(..'\u{e000}'), string_of(range('a'..='f'), 3..), near(["1.2.3", "a-é", ""]);
    lists, 250: any::<Vec<i32>>(), any::<Vec<u8>>(), any::<(Vec<u64>, u64)>(), any::<Vec<Vec<bool>>>(),
        vec(any::<i128>(), ..9), bytes(3..=300), bytes(5), sorted_vec(range(-9..9), 1..), unique_vec(any::<i8>(), 2..20),
        permutation(0..6), related::<3, _>(any::<Vec<u16>>()), related::<2, _>(any::<i32>()), from_fn(sums);
    collections, 150: any::<BTreeSet<u16>>(), any::<BTreeMap<u8, bool>>(), btree_set(range(0..20), 15..), btree_set(range(0..40).map(|x| x / 37), 2), btree_set(range(0..3), ..),
        any::<HashSet<i8>>().map(BTreeSet::from_iter), collection::<VecDeque<_>, _>(any::<char>(), ..5),
        hash_map(any::<u8>(), any::<bool>(), 1..=4).map(BTreeMap::from_iter);
    alternatives, 500: (choice(0..900), choice("abc".chars())), one_of((range(0..9), constant(99), range(500..5000))),
        weighted(((9, range(0..999)), (0, constant(-1)), (1, range(5000..5999)))), option(any::<u32>()),
        result(any::<u16>(), any::<i16>()), any::<(Option<u32>, Result<u8, i8>)>(), any::<Vec<Option<Ordering>>>();
    adaptors, 300: any::<u32>().filter(|x| x % 7 == 3), any::<Vec<u8>>().filter(|xs| xs.len() > 3),
        any::<i64>().filter(|&x| !(-90_000..900_000).contains(&x)), any::<u16>().filter_map(|x| x.checked_sub(9)),
        range(1..9usize).flat_map(bytes), vec(any::<u32>().edges([11, 22, 33]), ..12), any::<u16>().boxed();
    trees, 200: any::<Tree>(), any::<Chain>(), any::<(Tree, Tree)>(),
        recursive(constant("a".to_owned()), |inner| (inner.clone(), inner).map(|(a, b)| format!("({a}{b})")));
    standard, 200: any::<Duration>(), range((Bound::Excluded(Duration::ZERO), Bound::Excluded(Duration::from_nanos(9)))), range(Duration::from_millis(1500)..Duration::from_secs(3)), any::<Ipv4Addr>(),
        any::<SystemTime>().map(|time| time.duration_since(SystemTime::UNIX_EPOCH).unwrap()), any::<Ipv6Addr>(),
        any::<SocketAddrV6>(), any::<CString>().map(CString::into_bytes), any::<OsString>(), any::<PathBuf>(),
        any::<(Range<u8>, RangeInclusive<i8>, Bound<u8>)>();
    #[cfg(feature = "regex")]
    patterns, 150: regex(r"[^a-z]{2,5}"), regex(r"(?i)straße|k+"), regex(r"^[a-c]+(\.[0-9]*)?$"), regex(r"(?s).*\bx\b.*");
    #[cfg(all(feature = "chrono", feature = "serde_json", feature = "uuid"))]
    ecosystem, 150: any::<chrono::DateTime<chrono::FixedOffset>>(), any::<chrono::TimeDelta>(), any::<uuid::Uuid>(),
        any::<serde_json::Value>();
}
