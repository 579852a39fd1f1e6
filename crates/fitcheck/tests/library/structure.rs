//! Bytes, functions, grammars, other libraries' generators, and the forms that a property's arguments can take.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use fitcheck::generate::{self, FnTable, grammar, near, range, vec};
use fitcheck::{Arbitrary, any, property};

use crate::fixed_package::in_package;
use crate::{sample, seeded, smallest};

#[test]
fn a_frame_is_found_by_its_magic_and_shrinks_with_its_length() {
    let files = [
        (
            "Cargo.toml",
            "[workspace.dependencies]\ncodec = { path = \"codec\" }\n[dependencies]\ncodec.workspace = true",
        ),
        ("src/lib.rs", "x == 0xA1B2_C3D4"),
        ("codec/src/lib.rs", "head == b\"LOG7\""),
    ];
    in_package(&files, || {
        let is_frame = |bytes: &[u8]| {
            bytes.len() > 7 && bytes.starts_with(b"LOG7") && bytes[4..6] == (bytes.len() as u16 - 6).to_be_bytes()
        };
        assert_eq!(smallest(any::<Vec<u8>>(), |bytes| !is_frame(&bytes)), b"LOG7\0\x02\0\0");
        for magic in [0xA1B2_C3D4u32.to_le_bytes(), 0xA1B2_C3D4u32.to_be_bytes()] {
            assert_eq!(smallest(any::<Vec<u8>>(), |bytes| !bytes.starts_with(&magic)), magic);
        }
    });
}

#[test]
fn a_number_often_equals_a_length() {
    assert_eq!(smallest(any::<(Vec<bool>, u64)>(), |(xs, length)| xs.len() < 12 || xs.len() as u64 != length).1, 12);
    let is_other = |(length, text): (u16, String)| length < 12 || text.chars().count() != usize::from(length);
    assert_eq!(smallest(any::<(u16, String)>(), is_other).0, 12);
}

#[test]
fn a_stated_bound_is_covered() {
    let mut lengths: Vec<usize> = sample(generate::bytes(..=10_000)).iter().map(Vec::len).collect();
    lengths.sort();
    assert!(lengths[500] > 1000 && lengths[100] < 10 && lengths[999] == 10_000, "{lengths:?}");
}

#[test]
fn addresses_and_times_have_a_numbers_boundaries_and_shrink_like_one() {
    assert_eq!(smallest(any::<Ipv6Addr>(), |address| address.to_bits() < 5000), Ipv6Addr::from_bits(5000));
    assert_eq!(smallest(any::<Ipv4Addr>(), |address| address.to_bits() != u32::MAX - 1).octets(), [255, 255, 255, 254]);
    assert_eq!(smallest(any::<Duration>(), |time| time != Duration::MAX), Duration::MAX);
}

#[test]
fn bytes_stay_near_their_samples() {
    let all = sample(near([b"WAL1\x02\x00ab"]));
    assert!(
        all.iter().any(|frame| frame == b"WAL1\x03\x00ab")
            && all.iter().filter(|frame| frame.starts_with(b"WAL1")).count() > 200
    );
}

#[test]
#[cfg(feature = "regex")]
fn a_pattern_can_make_bytes_that_are_no_text() {
    assert_eq!(smallest(generate::regex_bytes(r"(?-u)\xFF[\x80-\xFF]{2}"), |_| false), [0xFF, 0x80, 0x80]);
}

#[test]
fn a_function_prints_and_shrinks_as_a_table() {
    let failure = seeded(1).run(any::<FnTable<u8>>(), |f| f.call("left") == f.call("right")).unwrap_err().to_string();
    assert!(failure.contains(r#"input = {"left" => 1, _ => 0}"#), "{failure}");
}

#[test]
fn a_grammar_makes_only_its_strings_and_shrinks_within_them() {
    let lists = grammar("list = '[' (item (',' item)*)? ']'\nitem = [0-9] | list");
    assert!(
        sample(&lists)
            .iter()
            .all(|text| text.matches('[').count() == text.matches(']').count() && !text.contains(",]"))
    );
    assert_eq!(smallest(&lists, |text| !text.contains("[[[")), "[[[]]]");
    for bad in ["", "a = b", "a = 'x", "a = a 'x'", "a = [z-a]"] {
        assert!(std::panic::catch_unwind(|| drop(grammar(bad))).is_err(), "{bad}");
    }
}

#[test]
#[cfg(feature = "proptest")]
fn a_strategy_generates_and_shrinks() {
    use proptest::strategy::Strategy;
    let evens = generate::from_strategy((0..5000u32).prop_map(|half| 2 * half));
    assert_eq!(smallest((evens, any::<u8>()), |(even, x)| even < 777 || x < 3), (778, 3));
}

#[test]
#[cfg(feature = "quickcheck")]
fn a_type_of_quickchecks_generates_and_shrinks() {
    assert_eq!(smallest(generate::from_quickcheck::<Vec<u8>>(), |xs| xs.iter().all(|&x| x < 200)), [200]);
}

#[test]
#[cfg(feature = "quickcheck")]
fn a_shrinker_that_depends_on_a_hash_order_gives_no_passing_input() {
    let is_few = |set: &std::collections::HashSet<u8>| set.iter().filter(|&&x| x > 200).count() < 2;
    for seed in 0..5 {
        let failure = seeded(seed).run(generate::from_quickcheck(), |set| is_few(&set)).unwrap_err();
        assert!(!failure.is_flaky() && !is_few(failure.counterexample().unwrap()), "{failure}");
    }
}

macro_rules! wide {
    ($($variant:ident)*) => {
        #[derive(Debug, Arbitrary)]
        #[allow(dead_code, reason = "it is only generated")]
        enum Wide {
            Leaf,
            $($variant(Box<Wide>, [u64; 16], String, Box<Wide>),)*
        }
    };
}

wide!(A B C D E F G H I J K L M N O P Q R S T U V W X Y Z);

#[test]
fn a_wide_recursive_enum_needs_little_stack() {
    let run = || seeded(1).run(any::<Wide>(), drop).unwrap().cases();
    assert_eq!(std::thread::Builder::new().stack_size(1 << 20).spawn(run).unwrap().join().unwrap(), 1000);
}

#[property(seed = 1)]
fn a_generator_sees_earlier_arguments(
    #[from(range(1..9))] length: usize,
    #[from(vec(any::<u8>(), length))] xs: &[u8],
    #[from(range(0..xs.len()))] at: usize,
) -> bool {
    xs.len() == length && at < length
}

#[property(seed = 1)]
fn a_type_can_come_from_the_generator(
    #[from(range(0..5u8))] x: _,
    text: &str,
) -> Result<bool, std::num::ParseIntError> {
    Ok(format!("{x}").parse::<u8>()? < 5 && text.len() >= text.chars().count())
}

#[property(seed = 1)]
fn functions_are_arguments(f: impl Fn(u8) -> u8, g: &dyn Fn(&str, u8) -> bool, h: Box<dyn Fn() -> i8>, x: u8) -> bool {
    let first = (f(x), g("a", x), h());
    let _ = (f(!x), g("b", x));
    first == (f(x), g("a", x), h())
}
