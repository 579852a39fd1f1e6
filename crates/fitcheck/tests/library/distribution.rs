//! How random values are spread: which values every run hits, and what share of the cases each kind of value gets.
//!
//! The seeds are fixed, but the bounds are wide enough for other seeds too. So a test here fails when the distribution
//! changes, and not when only the stream of random numbers does.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::num::NonZero;
use std::ops::{Bound, RangeInclusive};
use std::path::PathBuf;
use std::time::Duration;

use fitcheck::generate::*;
use fitcheck::stateful::Machine;
use fitcheck::{Arbitrary, Runner, samples};

use crate::fixed_package::{in_fixed_package, in_package};

const SEEDS: [u64; 2] = [1, 2];

/// The values of one run for each seed.
struct Runs<T>(Vec<Vec<T>>);

/// Collects the values of runs of the default length.
fn runs<T: Debug>(generator: impl Generator<Value = T>) -> Runs<T> {
    runs_of(1000, generator)
}

fn runs_of<T: Debug>(cases: u64, generator: impl Generator<Value = T>) -> Runs<T> {
    let run = |seed| {
        let mut values = Vec::new();
        // The second value has too many possibilities to enumerate, so even a small generator gets random cases.
        // Its width is unusual, because integers of one width take turns at the literals.
        let padded = (&generator, range(0..1i128 << 100));
        Runner::new().seed(seed).cases(cases).run(padded, |(value, _)| values.push(value)).unwrap();
        values
    };
    Runs(SEEDS.map(run).into())
}

impl<T: Debug> Runs<T> {
    /// Asserts that the percentage of values which `is_counted` accepts lies within the bounds.
    #[track_caller]
    fn share(&self, what: &str, percent: RangeInclusive<u32>, is_counted: impl Fn(&T) -> bool) -> &Self {
        let values = || self.0.iter().flatten();
        let share = 100.0 * values().filter(|value| is_counted(value)).count() as f64 / values().count() as f64;
        let bounds = f64::from(*percent.start())..=f64::from(*percent.end());
        assert!(bounds.contains(&share), "{share:.1}% of the values are {what}, and not {percent:?}%");
        self
    }

    #[track_caller]
    fn always(&self, what: &str, holds: impl Fn(&T) -> bool) -> &Self {
        if let Some(value) = self.0.iter().flatten().find(|value| !holds(value)) {
            panic!("{value:?} is not {what}");
        }
        self
    }

    /// Asserts that every run has at least one value that `is_sought` accepts.
    #[track_caller]
    fn finds(&self, what: &str, is_sought: impl Fn(&T) -> bool) -> &Self {
        for (values, seed) in self.0.iter().zip(SEEDS) {
            assert!(values.iter().any(&is_sought), "with seed {seed}, no value is {what}");
        }
        self
    }

    /// Asserts that every run has each of these values.
    #[track_caller]
    fn hits<U: Debug>(&self, wanted: impl IntoIterator<Item = U>) -> &Self
    where
        T: PartialEq<U>,
    {
        for wanted in wanted {
            self.finds(&format!("{wanted:?}"), |value| *value == wanted);
        }
        self
    }
}

#[test]
fn integers_have_every_magnitude_and_both_signs() {
    in_fixed_package(|| {
        runs(any::<i64>())
            .hits([i64::MIN, -1, 0, 1, i64::MAX])
            .share("negative", 35..=50, |&x| x < 0)
            .share("of up to 8 bits", 25..=45, |x| x.unsigned_abs() < 1 << 8)
            .share("of 9 to 56 bits", 15..=35, |x| (1 << 8..1 << 56).contains(&x.unsigned_abs()))
            .share("of over 56 bits", 30..=50, |x| x.unsigned_abs() >= 1 << 56)
            .share("an end of the type", 4..=10, |&x| x == i64::MIN || x == i64::MAX)
            .finds("next to a large power of two", |&x| (16..62).any(|bit| x.unsigned_abs().abs_diff(1 << bit) == 1));
        runs(any::<u128>()).hits([0, u128::MAX]).share("in the upper half", 15..=30, |x| x >> 127 == 1);
        runs(any::<NonZero<i16>>().map(NonZero::get)).hits([i16::MIN, -1, 1, i16::MAX]);
    });
}

#[test]
fn a_range_favours_its_ends_and_its_simplest_values() {
    in_fixed_package(|| {
        runs(range(1000..=5000u32))
            .always("within the range", |x| (1000..=5000).contains(x))
            .hits([1000, 1001, 4242, 4999, 5000])
            .finds("at the middle", |x| x.abs_diff(3000) <= 1)
            .share("within 256 of the start", 25..=45, |&x| x <= 1256)
            .share("in the upper half", 35..=55, |&x| x > 3000);
        runs(range(-70_000..-5))
            .always("within the range", |x| (-70_000..-5).contains(x))
            .hits([-70_000, -77, -6])
            .share("within 256 of the end", 30..=55, |&x| x >= -262);
        runs(range((Bound::Excluded(7), Bound::Excluded(300))))
            .always("within the range", |x| (8..300).contains(x))
            .hits([8, 299]);
    });
}

#[test]
fn numbers_in_one_case_are_often_related() {
    in_fixed_package(|| {
        let is_ordinary = |x: i64| (1 << 40..1 << 62).contains(&x.unsigned_abs());
        let is_end = |x: i64| x == i64::MIN || x == i64::MAX;
        runs(any::<(i64, i64)>())
            .share("equal and large", 1..=4, |&(a, b)| is_ordinary(a) && a == b)
            .finds("large and one apart", |&(a, b)| is_ordinary(a) && a.abs_diff(b) == 1)
            .share("both at an end of the type", 1..=5, |&(a, b)| is_end(a) && is_end(b))
            .share("both of up to 8 bits", 20..=40, |&(a, b)| a.unsigned_abs().max(b.unsigned_abs()) < 256);
        runs(related::<2, _>(any::<i32>()))
            .share("equal", 15..=35, |[a, b]| a == b)
            .share("one apart", 20..=40, |&[a, b]| a.abs_diff(b) == 1)
            .share("far apart", 10..=30, |&[a, b]| a.abs_diff(b) > 32);
        runs(any::<(String, String)>()).finds("one long text twice", |(a, b)| a.len() > 8 && a == b);
    });
}

#[test]
fn literals_and_their_neighbours_are_hit() {
    in_fixed_package(|| {
        runs(any::<i64>()).hits([4241, 4242, 4243, -78, -77, -76, 5_000_000_000, 61, 90]);
        runs(any::<f64>()).hits([2.75, 2.75f64.next_up(), 2.75f64.next_down(), 0.3, 1e9, 4242.0]);
        runs(any::<char>()).hits(['p', 'q', 'r', 'Z', 'é']);
        runs(any::<String>())
            .hits(["key", "keya", "akey", "plain"])
            .finds("a literal inside other text", |text| text.contains("key") && text.len() > 4);
        runs_of(500, any::<Vec<u8>>()).hits([&b"key"[..], b"\xff"]);
    });
}

#[test]
fn literals_come_from_the_package_and_its_path_dependencies_only() {
    let manifest = "[package]\n\
        [dependencies]\nnear = { path = \"near\" }\n  fitcheck = { path = \"far\" }\n\
        [dev-dependencies]\nfar = { path = \"far\" }";
    let files = [
        ("Cargo.toml", manifest),
        ("src/deep/more.rs", "n == 7_000_000_100"),
        ("examples/one.rs", "n == 7_000_000_200"),
        ("near/Cargo.toml", ""),
        ("near/src/lib.rs", "n == 7_000_000_300"),
        ("far/Cargo.toml", ""),
        ("far/src/lib.rs", "n == 8_000_000_100"),
        ("node_modules/file.rs", "n == 8_000_000_200"),
        ("cache/CACHEDIR.TAG", "n == 8_000_000_300"),
        ("cache/file.rs", "n == 8_000_000_400"),
        ("target/built.rs", "n == 8_000_000_500"),
        (".hidden/file.rs", "n == 8_000_000_600"),
    ];
    in_package(&files, || {
        runs(any::<u64>())
            .hits([7_000_000_100, 7_000_000_200, 7_000_000_300])
            .always("from the package", |x| !(8_000_000_000..8_000_001_000).contains(x));
    });
}

#[test]
fn floats_are_whole_fractional_huge_tiny_and_special() {
    in_fixed_package(|| {
        runs(any::<f64>())
            .hits([0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY])
            .finds("-0.0", |x| *x == 0.0 && x.is_sign_negative())
            .finds("the largest in magnitude", |x| x.abs() == f64::MAX)
            .finds("subnormal", |x| x.is_subnormal())
            .share("NaN", 1..=5, |x| x.is_nan())
            .share("negative", 30..=50, |x| *x < 0.0)
            .share("small and whole", 20..=40, |x| x.fract() == 0.0 && x.abs() <= 128.0)
            .share("fractional", 35..=55, |x| x.is_finite() && x.fract() != 0.0)
            .share("finite and huge", 3..=12, |x| x.is_finite() && x.abs() > 1e30);
        runs(any::<f32>()).finds("the largest in magnitude", |x| x.abs() == f32::MAX);
        runs(range(-10.0..=10.0f32))
            .always("within the range", |x| (-10.0..=10.0).contains(x))
            .hits([-10.0, 0.0, 10.0])
            .share("negative", 35..=55, |x| *x < 0.0)
            .share("in the outer half", 30..=50, |x| x.abs() > 5.0);
        runs(range((Bound::Excluded(2.0f64), Bound::Excluded(3.0))))
            .always("within the range", |&x| 2.0 < x && x < 3.0)
            .hits([2.0f64.next_up(), 3.0f64.next_down()]);
    });
}

#[test]
fn chars_are_mostly_ascii_but_have_every_width() {
    in_fixed_package(|| {
        runs(any::<char>())
            .share("ASCII", 55..=75, char::is_ascii)
            .share("lower-case ASCII letters", 22..=38, char::is_ascii_lowercase)
            .share("2 bytes long", 5..=20, |letter| letter.len_utf8() == 2)
            .share("3 bytes long", 8..=22, |letter| letter.len_utf8() == 3)
            .share("4 bytes long", 4..=15, |letter| letter.len_utf8() == 4)
            .hits([' ', '\n']);
        runs(range('\u{d7fe}'..='\u{e001}')).hits(['\u{d7fe}', '\u{d7ff}', '\u{e000}', '\u{e001}']);
        runs(any::<String>())
            .finds("long and of only a, b and c", |text| text.len() > 8 && text.chars().all(|c| "abc".contains(c)))
            .share("ASCII", 35..=55, |text| text.is_ascii());
    });
}

#[test]
fn edited_text_stays_close_to_its_samples() {
    in_fixed_package(|| {
        runs(near(["1.2.3", "a-é"]))
            .always("made of the samples' chars and digits", |text| {
                text.chars().all(|c| ".a-é".contains(c) || c.is_ascii_digit())
            })
            .share("unchanged", 30..=55, |text| text == "1.2.3" || text == "a-é")
            .finds("a mix of both samples", |text| text.contains('.') && text.contains('é'))
            .finds("shortened", |text| text == "1.2" || text == "2.3" || text == "1.3")
            .finds("given another digit", |text| {
                text.len() == 5 && text.ends_with(".2.3") && text.starts_with(['4', '5', '6', '7', '8', '9'])
            })
            .finds("given a huge number", |text| text.len() > 20);
    });
}

#[test]
fn lists_are_mostly_short_and_sometimes_very_long() {
    in_fixed_package(|| {
        runs(any::<Vec<u16>>().map(|xs| xs.len()))
            .always("at most 1,000 long", |&length| length <= 1000)
            .share("empty", 5..=18, |&length| length == 0)
            .share("1 to 8 long", 35..=55, |length| (1..=8).contains(length))
            .share("9 to 100 long", 35..=55, |length| (9..=100).contains(length))
            .share("over 100 long", 1..=6, |&length| length > 100);
        runs(bytes(3..=300).map(|xs| xs.len())).hits([3, 300]).share("over 103 long", 35..=55, |&length| length > 103);
        runs_of(300, any::<Vec<Vec<bool>>>())
            .share("of over 200 elements in all", 5..=18, |rows| rows.concat().len() > 200)
            .finds("given a long row", |rows| rows.iter().any(|row| row.len() > 12));
    });
}

#[test]
fn the_elements_of_a_long_list_are_as_varied_as_single_values() {
    in_fixed_package(|| {
        runs_of(500, vec(any::<i32>(), 20))
            .share("of both signs", 80..=100, |xs| xs.iter().any(|&x| x < 0) && xs.iter().any(|&x| x > 0))
            .share("given an end of the type", 10..=30, |xs| xs.contains(&i32::MIN) || xs.contains(&i32::MAX))
            .share("all of up to 8 bits", 15..=35, |xs| xs.iter().all(|x| x.unsigned_abs() <= 256))
            .share("mostly of over 24 bits", 45..=70, |xs| {
                xs.iter().filter(|x| x.unsigned_abs() >> 24 > 0).count() > 10
            })
            .finds("given a literal", |xs| xs.contains(&4242));
    });
}

#[test]
fn sets_and_maps_fill_up_despite_duplicates() {
    in_fixed_package(|| {
        runs_of(300, btree_set(range(0..3), ..).map(|set| set.len())).hits([0, 1, 2, 3]).share(
            "full",
            35..=75,
            |&length| length == 3,
        );
        runs_of(300, btree_set(range(0..20), 15..).map(|set| set.len()))
            .always("large enough", |&length| length >= 15)
            .hits([15])
            .finds("nearly full", |&length| length >= 19);
        runs_of(300, any::<BTreeMap<u16, bool>>().map(|map| map.len()))
            .share("over 8 long", 32..=55, |&length| length > 8);
    });
}

#[test]
fn alternatives_get_their_shares() {
    in_fixed_package(|| {
        runs(any::<bool>()).share("true", 45..=55, |&flag| flag);
        runs(any::<Option<u32>>()).share("`Some`", 70..=82, Option::is_some);
        runs(any::<Result<u8, i8>>()).share("`Ok`", 60..=72, Result::is_ok);
        runs(one_of((constant('a'), constant('b'), constant('c'))))
            .share("the first", 28..=39, |&letter| letter == 'a')
            .share("the last", 28..=39, |&letter| letter == 'c');
        runs(weighted(((9, constant('a')), (0, constant('b')), (1, constant('c')))))
            .always("of a weight above 0", |&letter| letter != 'b')
            .share("of weight 1", 8..=17, |&letter| letter == 'c');
        runs(choice(0..900))
            .hits([0, 450, 899])
            .share("the middle or the last", 3..=9, |&x| x == 450 || x == 899)
            .share("in the upper half", 40..=55, |&x| x >= 450);
        runs(permutation(0..4)).share("left with their first in place", 20..=32, |xs| xs[0] == 0);
        runs(any::<u32>().edges([11_111, 22_222])).share("an edge case", 10..=22, |&x| x == 11_111 || x == 22_222);
    });
}

#[test]
fn a_filter_gets_values_that_the_usual_style_would_never_give() {
    in_fixed_package(|| {
        let large = Runner::new().seed(1).cases(300).run(any::<i64>().filter(|x| x.unsigned_abs() > 1 << 40), |_| ());
        let long = Runner::new().seed(1).cases(300).run(any::<Vec<u8>>().filter(|xs| xs.len() > 5), |_| ());
        assert_eq!((large.unwrap().discarded(), long.unwrap().discarded()), (0, 0));
    });
}

#[derive(Debug, Arbitrary)]
enum Tree {
    Fork(Box<Tree>, Box<Tree>),
    Leaf,
}

impl Tree {
    fn forks(&self) -> usize {
        match self {
            Self::Fork(left, right) => 1 + left.forks() + right.forks(),
            Self::Leaf => 0,
        }
    }
}

#[test]
fn recursive_values_range_from_leaves_to_about_the_size() {
    in_fixed_package(|| {
        let by_hand = recursive(constant(0), |inner| (inner.clone(), inner).map(|(left, right)| 1 + left + right));
        for forks in [runs_of(500, any::<Tree>().map(|tree| tree.forks())), runs_of(500, by_hand)] {
            forks
                .always("at most about twice the size", |&forks| forks <= 250)
                .share("leaves", 18..=42, |&forks| forks == 0)
                .share("of over 10 forks", 20..=55, |&forks| forks > 10)
                .finds("of over 60 forks", |&forks| forks > 60);
        }
    });
}

#[test]
fn standard_types_hit_their_special_values() {
    in_fixed_package(|| {
        runs_of(300, any::<Duration>())
            .finds("of the most seconds", |time| time.as_secs() == u64::MAX)
            .finds("of the most nanoseconds", |time| time.subsec_nanos() == 999_999_999);
        runs_of(300, any::<Ipv4Addr>())
            .hits([Ipv4Addr::UNSPECIFIED, Ipv4Addr::LOCALHOST, Ipv4Addr::BROADCAST])
            .finds("private", Ipv4Addr::is_private)
            .finds("link-local", Ipv4Addr::is_link_local);
        runs_of(300, any::<Ipv6Addr>())
            .hits([Ipv6Addr::LOCALHOST])
            .finds("link-local", Ipv6Addr::is_unicast_link_local)
            .finds("unique local", Ipv6Addr::is_unique_local)
            .share("mapped from IPv4", 25..=55, |address| address.to_ipv4_mapped().is_some());
        runs_of(300, any::<std::ffi::OsString>()).share("not UTF-8", 20..=40, |text| text.to_str().is_none());
        runs_of(300, any::<PathBuf>())
            .share("absolute", 40..=60, |path| path.is_absolute())
            .finds("given an extension", |path| path.extension().is_some());
        runs_of(300, any::<std::ops::Range<u8>>()).always("in order", |range| range.start <= range.end);
        runs_of(300, any::<RangeInclusive<i8>>()).always("in order", |range| !range.is_empty());
    });
}

#[cfg(feature = "regex")]
#[test]
fn a_pattern_takes_each_branch_and_favours_ascii() {
    in_fixed_package(|| {
        runs_of(300, regex(r"yes|no+"))
            .share("the first branch", 35..=60, |text| text == "yes")
            .finds("long", |text| text.len() > 20);
        runs_of(300, regex(r"\w")).share("ASCII", 40..=65, |text| text.is_ascii());
    });
}

#[cfg(all(feature = "chrono", feature = "serde_json", feature = "uuid"))]
#[test]
fn other_crates_types_span_their_documented_ranges() {
    use chrono::{DateTime, Datelike, FixedOffset, NaiveDate};
    in_fixed_package(|| {
        runs_of(500, any::<NaiveDate>().map(|date| date.year()))
            .always("in range", |year| (1..=9999).contains(year))
            .hits([1, 2000, 9999]);
        runs_of(500, any::<DateTime<FixedOffset>>().map(|time| time.offset().local_minus_utc()))
            .always("whole minutes within 14 hours", |seconds| seconds % 60 == 0 && seconds.abs() <= 14 * 3600)
            .finds("over 12 hours east", |&seconds| seconds > 12 * 3600)
            .finds("over 12 hours west", |&seconds| seconds < -12 * 3600);
        runs_of(200, any::<uuid::Uuid>()).share("of version 4", 40..=65, |id| id.get_version_num() == 4);
        runs_of(100, any::<serde_json::Value>()).share("arrays", 20..=55, serde_json::Value::is_array).share(
            "objects",
            20..=55,
            serde_json::Value::is_object,
        );
    });
}

#[test]
fn some_sequences_of_commands_leave_out_a_kind() {
    let machine = ["push", "pop", "peek"]
        .into_iter()
        .fold(Machine::new(|| (), || ()), |machine, name| machine.command(name, |_, _| (), |(), ()| (), |(), ()| ()));
    in_fixed_package(|| {
        let long = machine.steps().filter(|steps| steps.len() >= 20).map(|steps| format!("{steps:?}"));
        runs_of(150, long).share("without `pop`", 10..=32, |steps| !steps.contains("pop")).share(
            "of every kind",
            48..=75,
            |steps| ["push", "pop", "peek"].iter().all(|name| steps.contains(name)),
        );
    });
}

#[test]
fn plain_samples_are_varied_but_never_special() {
    fn plain<T>(generator: impl Generator<Value = T>) -> Runs<T> {
        Runs(SEEDS.map(|seed| samples(&generator).seed(seed).size(4).plain().take(200).collect()).into())
    }
    plain(any::<i64>()).always("modest", |x| (2..=10_001).contains(x)).share("over 5,000", 40..=60, |&x| x > 5000);
    plain(range(-70_000..-5)).always("modest and inside the range", |x| (-10_006..-6).contains(x));
    plain(any::<f64>())
        .always("a modest number of hundredths", |&x| 0.0 < x && x < 101.0 && (x * 100.0).round() / 100.0 == x);
    plain(any::<Vec<u8>>().map(|xs| xs.len()))
        .always("nearly as long as the size", |length| (3..=4).contains(length))
        .hits([3, 4]);
    plain(any::<u32>().edges([11_111])).always("no edge case", |&x| x != 11_111);
    plain(any::<char>()).always("a lower-case letter", char::is_ascii_lowercase).share(
        "in the first half",
        40..=60,
        |&letter| letter < 'n',
    );
}

/// Asserts that the choices of a random case give the same value when they are replayed.
#[track_caller]
fn replays<T: Debug>(generator: impl Generator<Value = T>) {
    for failing_case in (10..100).step_by(9) {
        let mut seen = Vec::new();
        let outcome = Runner::new().seed(1).cases(100).shrinks(0).run((&generator, any::<u64>()), |case| {
            seen.push(format!("{case:?}"));
            seen.len() < failing_case
        });
        // The run makes its counterexample anew, from the failing case's choices.
        assert_eq!(format!("{:?}", outcome.unwrap_err().counterexample().unwrap()), seen[failing_case - 1]);
    }
}

#[test]
fn a_random_value_of_any_kind_is_replayed_exactly() {
    in_fixed_package(|| {
        replays(any::<(i8, u128, f32, f64, char, Duration)>());
        replays((range(-7.5..-0.25), range('}'..='\u{81}'), choice(0..900), permutation(0..6)));
        replays(any::<(Vec<i32>, String, BTreeSet<u8>)>());
        replays((near(["1.2.3", "a-é"]), related::<3, _>(any::<u16>())));
        replays((any::<u32>().filter(|x| x % 7 == 3).edges([11]), range(1..9usize).flat_map(bytes)));
        replays(any::<(Tree, Result<Option<u8>, Ipv6Addr>)>());
    });
}
