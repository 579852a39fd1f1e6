//! Each law, with an implementation that keeps it and one that breaks it.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};
use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};

use fitcheck::laws::{self, Store};
use fitcheck::{Arbitrary, any};

use crate::seeded;

#[track_caller]
fn keeps<T: Arbitrary + Debug>(property: impl FnMut(T)) {
    seeded(1).cases(300).run(any(), property).unwrap();
}

#[track_caller]
fn breaks<T: Arbitrary + Debug>(law: &str, property: impl FnMut(T)) -> String {
    let report = seeded(1).run(any(), property).expect_err(law).to_string();
    assert!(report.contains(&format!("the law `{law}` is broken")) && report.contains(file!()), "{report}");
    report
}

#[test]
fn round_trips() {
    keeps(|x: u16| laws::round_trip(x, u16::to_le_bytes, u16::from_le_bytes));
    let report = breaks("round trip", |x: u16| laws::round_trip(x, u16::to_le_bytes, u16::from_be_bytes));
    assert!(
        report.contains("                  x = 1\n          encode(x) = [1, 0]\n  decode(encode(x)) = 256"),
        "{report}"
    );
    keeps(|x: i8| laws::try_round_trip(x, |x| x.to_string(), |text| text.parse()));
    breaks("round trip", |x: u8| laws::try_round_trip(x, |x| format!("{x:x}"), |text| text.parse()));
    keeps(|bytes: Vec<u8>| laws::round_trip_back(bytes, String::from_utf8, String::into_bytes));
    breaks("round trip back", |digits: [u8; 2]| {
        laws::round_trip_back(format!("{}{}", digits[0], digits[1]), |text| text.parse::<u32>(), |x| x.to_string())
    });
}

#[test]
fn algebra() {
    keeps(|x: i8| laws::idempotent(x, i8::signum));
    breaks("idempotence", |x: i8| laws::idempotent(x, |x| x / 2));
    keeps(|x: u8| laws::involution(x, u8::reverse_bits));
    breaks("involution", |x: i8| laws::involution(x, i8::saturating_neg));
    keeps(|(a, b)| laws::commutative(a, b, u8::max));
    breaks("commutativity", |(a, b)| laws::commutative(a, b, u8::wrapping_sub));
    keeps(|x: u8| laws::commute(x, |x| x ^ 1, |x| x ^ 6));
    breaks("commuting operations", |x: u8| laws::commute(x, |x| x / 2, |x| x | 1));
    keeps(|(a, b, c)| laws::associative(a, b, c, i8::wrapping_mul));
    breaks("associativity", |(a, b, c)| laws::associative(a, b, c, i8::saturating_add));
    keeps(|x| laws::identity(x, 1, u8::wrapping_mul));
    breaks("left identity", |x| laws::identity(x, 0, u8::wrapping_sub));
    keeps(|x| laws::inverse(x, 0, i8::wrapping_add, i8::wrapping_neg));
    breaks("right inverse", |x| laws::inverse(x, 0, i8::wrapping_add, i8::saturating_neg));
    keeps(|text: String| laws::preserves(text, |text| text.to_ascii_uppercase(), String::len));
    breaks("preserved invariant", |text: String| laws::preserves(text, |text| text.to_uppercase(), String::len));
    keeps(|(a, b): (String, String)| laws::induction(a, b, |a, b| a + &b, |text| text.len(), |a, b| a + b));
    breaks("induction", |(a, b): (String, String)| {
        laws::induction(a, b, |a, b| a + &b, |text| text.lines().count(), |a, b| a + b)
    });
    keeps(|x: u8| laws::agrees(x, |x| x >> 1, |x| x / 2));
    breaks("agreement", |x: i8| laws::agrees(x, |x| x >> 1, |x| x / 2));
}

#[test]
fn changes_of_state() {
    keeps(|(set, x): (BTreeSet<u8>, u8)| {
        laws::idempotent_change(
            set,
            |set| {
                set.insert(x);
            },
            Clone::clone,
        )
    });
    breaks("idempotent change", |xs: Vec<u8>| laws::idempotent_change(xs, |xs| xs.push(0), Vec::len));
    keeps(|xs: Vec<u8>| {
        laws::undoes(
            xs,
            |xs| xs.push(0),
            |xs| {
                xs.pop();
            },
            Clone::clone,
        )
    });
    breaks("inverse change", |(set, x): (BTreeSet<u8>, u8)| {
        laws::undoes(
            set,
            |set| {
                set.insert(x);
            },
            |set| {
                set.remove(&x);
            },
            Clone::clone,
        )
    });
}

/// A number that is equal to its neighbours, and whose clones are inexact.
#[derive(Debug, Arbitrary)]
struct Near(u64);

impl PartialEq for Near {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || self.0.abs_diff(other.0) == 1 && (20..44).contains(&self.0.min(other.0).count_ones())
    }
}

impl Eq for Near {}

impl Clone for Near {
    fn clone(&self) -> Self {
        Self(self.0 as f64 as u64)
    }
}

/// A text whose `==` ignores case, but whose order and hash do not.
#[derive(Debug, Arbitrary)]
struct Word(#[from(fitcheck::generate::string(6..))] String);

impl PartialEq for Word {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl Eq for Word {}

impl Ord for Word {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl PartialOrd for Word {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Word {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

/// A number that is written in hexadecimal, but read in decimal.
#[derive(Debug, PartialEq)]
struct Hex(u8);

impl fmt::Display for Hex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}", self.0)
    }
}

impl std::str::FromStr for Hex {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

struct Boastful(std::ops::Range<u8>);

impl Iterator for Boastful {
    type Item = u8;

    fn next(&mut self) -> Option<u8> {
        self.0.find(|x| x % 2 == 0)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

#[test]
fn contracts() {
    keeps(|values| laws::eq::<Word>(values));
    breaks("transitive ==", |values| laws::eq::<Near>(values));
    keeps(|values| laws::ord::<(String, i8)>(values));
    breaks("cmp agrees with ==", |values| laws::ord::<Word>(values));
    keeps(|values| laws::hash::<Vec<u8>>(values));
    breaks("Hash agrees with ==", |values| laws::hash::<Word>(values));
    keeps(|(a, b): (String, String)| laws::clone(a, b));
    breaks("Clone", |(a, b): (Near, Near)| laws::clone(a, b));
    keeps(|address: std::net::IpAddr| laws::display_from_str(address));
    breaks("Display and FromStr", |x: u8| laws::display_from_str(Hex(x)));
    keeps(|text: String| laws::size_hint(text.chars()));
    laws::size_hint(0..);
    breaks("size_hint", |range| laws::size_hint(Boastful(range)));
}

#[cfg(feature = "serde")]
#[test]
fn serde() {
    keeps(|value: (String, Vec<i64>)| laws::serde(value));
    breaks("serde round trip", |value: Option<Option<u8>>| laws::serde(value));
}

struct List<T, const KEEPS_ORDER: bool>(Vec<T>);

impl<T: Clone + PartialEq + fmt::Debug, const KEEPS_ORDER: bool> Store for List<T, KEEPS_ORDER> {
    type Item = T;
    const IS_ORDERED: bool = true;

    fn add(&mut self, item: T) {
        self.0.push(item);
    }

    fn remove(&mut self, item: &T) {
        let at = self.0.iter().position(|other| other == item).unwrap();
        drop(if KEEPS_ORDER { self.0.remove(at) } else { self.0.swap_remove(at) });
    }

    fn contains(&mut self, item: &T) -> bool {
        self.0.contains(item)
    }

    fn size(&mut self) -> usize {
        self.0.len()
    }

    fn contents(&mut self) -> Vec<T> {
        self.0.clone()
    }
}

#[test]
fn stores() {
    keeps(|items: Vec<String>| laws::store(List::<_, true>(Vec::new()), items));
    breaks("removing keeps the others", |items: Vec<u8>| laws::store(List::<_, false>(Vec::new()), items));
}

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    None,
    LosesThoseAfterTheMiddle,
    SeesOnlyTheLast,
    RemembersRemovals,
}

struct Floats {
    flaw: Flaw,
    items: Vec<u64>,
    removed: Vec<u64>,
}

impl Store for Floats {
    type Item = f64;
    const IS_ORDERED: bool = true;

    fn add(&mut self, item: f64) {
        if self.flaw != Flaw::RemembersRemovals || !self.removed.contains(&item.to_bits()) {
            self.items.push(item.to_bits());
        }
    }

    fn remove(&mut self, item: &f64) {
        let Some(at) = self.items.iter().position(|&other| other == item.to_bits()) else { return };
        self.removed.push(self.items.remove(at));
        if self.flaw == Flaw::LosesThoseAfterTheMiddle && at > 0 {
            self.items.truncate(at);
        }
    }

    fn contains(&mut self, item: &f64) -> bool {
        let seen = if self.flaw == Flaw::SeesOnlyTheLast { 1 } else { usize::MAX };
        self.items.iter().rev().take(seen).any(|&other| other == item.to_bits())
    }

    fn size(&mut self) -> usize {
        self.items.len()
    }

    fn contents(&mut self) -> Vec<f64> {
        self.items.iter().copied().map(f64::from_bits).collect()
    }
}

#[test]
fn subtly_broken_stores() {
    let suite = |flaw| move |items: Vec<f64>| laws::store(Floats { flaw, items: vec![], removed: vec![] }, items);
    keeps(suite(Flaw::None));
    suite(Flaw::None)(vec![f64::NAN, 1.0, f64::NAN]);
    breaks("removing keeps the others", suite(Flaw::LosesThoseAfterTheMiddle));
    breaks("every stored item is there", suite(Flaw::SeesOnlyTheLast));
    breaks("a removed item can be added again", suite(Flaw::RemembersRemovals));
}

#[derive(Debug, Arbitrary)]
struct FalselyEq(f64);

impl PartialEq for FalselyEq {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for FalselyEq {}

#[test]
fn nan_breaks_no_law_and_hides_no_fault() {
    keeps(|x: f64| laws::round_trip(x, f64::to_bits, f64::from_bits));
    keeps(|(a, b): (Vec<f64>, Vec<f64>)| laws::clone(a, b));
    keeps(|(a, b): (f64, f64)| laws::commutative(a, b, |a, b| a + b));
    keeps(|x: f32| laws::display_from_str(x));
    keeps(|map: HashMap<(char, String), f64>| laws::round_trip(map, Vec::from_iter, HashMap::from_iter));
    breaks("round trip", |x: u8| laws::round_trip((f64::NAN, x), |pair| pair, |pair| (pair.0, pair.1 / 2)));
    breaks("involution", |x: u8| laws::involution([f64::NAN, x.into(), 0.0], |[a, b, c]| [b, c, a]));
    breaks("reflexive ==", |values| laws::eq::<FalselyEq>(values));
}

#[test]
fn values_with_a_nan_are_compared_as_printed_but_for_the_order_in_braces() {
    #[derive(PartialEq)]
    struct Shown(&'static str, f64);
    impl Debug for Shown {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(self.0)
        }
    }
    let are_alike = |(a, b): (&'static str, &'static str)| {
        let law = |()| laws::agrees((), |()| Shown(a, f64::NAN), |()| Shown(b, f64::NAN));
        fitcheck::Runner::new().run_bytes(&[], any(), law).is_ok()
    };
    let alike =
        [("{a, (b, c)} {d}", "{(b, c), a} {d}"), ("{[a, b], c}", "{c, [a, b]}"), (r#"{"\"", '}'}"#, r#"{'}', "\""}"#)];
    let unlike = [
        ("[a, b]", "[b, a]"),
        ("{(a, b)}", "{(b, a)}"),
        ("{\"a, b\"}", "{\"b, a\"}"),
        ("{a, b}", "{ab}"),
        ("(a)b", "(ab)"),
        (r#""\a""#, r#""\b""#),
        (")a", ")b"),
        ("'\"\\''", "\"\"\\'\""),
    ];
    assert_eq!((alike.map(are_alike), unlike.map(are_alike)), ([true; 3], [false; 8]));
}
