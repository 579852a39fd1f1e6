//! Each input that is tried on the way to a counterexample.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use fitcheck::generate::{bytes, choice, from_fn, one_of, permutation, range, vec};
use fitcheck::{Generator, Runner, Source, any, assume};

use super::{digest, pin, shown};
use crate::challenges::{Challenge, Expr, Visitor, visit_all};

fn transcript<T: Debug>(name: &str, generator: impl Generator<Value = T>, fails: impl Fn(&T) -> bool) -> String {
    let attempt = |seed| {
        let mut tried = Vec::new();
        let failure = Runner::new().seed(seed).cases(2000).size(20).run(&generator, |value| {
            let has_failed = fails(&value);
            tried.extend((has_failed || !tried.is_empty()).then(|| shown(&value)));
            !has_failed
        });
        format!("    {} after {}\n", shown(failure.expect_err(name).counterexample().unwrap()), digest(&tried))
    };
    (1..=3).map(attempt).fold(format!("{name}\n"), |text, line| text + &line)
}

#[test]
fn challenges() {
    struct Transcript(String);
    impl Visitor for Transcript {
        fn visit<T: Debug + Clone>(&mut self, challenge: &Challenge<T>, generator: impl Generator<Value = T>) {
            self.0 += &transcript(challenge.name, generator, challenge.fails);
        }
    }
    pin("challenges", || {
        let mut all = Transcript(String::new());
        visit_all(&mut all);
        all.0
    });
}

#[test]
fn numbers() {
    pin("shrunk-numbers", || {
        [
            transcript("below", any::<i64>(), |&x| x < -5_000_000_011),
            transcript("either sign", any::<i32>(), |x| x.unsigned_abs() > 7777),
            transcript("a remainder", any::<u32>(), |&x| x > 5000 && x % 7 == 3),
            transcript("a far remainder", range(100_000u64..), |x| x % 97 == 41),
            transcript("some bits", any::<u32>(), |x| x & 0x0f00_0000 == 0x0500_0000),
            transcript("assumed odd", any::<u32>(), |&x| (assume(x % 2 == 1), x > 10_000).1),
            transcript("a sum", any::<(u16, u16, u16)>(), |&(a, b, c)| a as u32 + b as u32 + c as u32 > 99_999),
            transcript("a product", any::<(i16, i16)>(), |&(a, b)| i32::from(a) * i32::from(b) < -99_999),
            transcript("in order", any::<[i32; 3]>(), |&[a, b, c]| 999 < a && a < b && b < c),
            transcript("a float", any::<f64>(), |&x| x > 1234.5),
            transcript("a fraction", range(-1000.0..1000.0f32), |&x| x < -100.0 && x.fract() != 0.0),
            transcript("an edge", range(0..=100_000).edges([99_999]), |&x| x > 4321),
            transcript("a far choice", choice(0..9000), |&x| x > 777),
            transcript("a near choice", (choice(0..40), any::<u16>()), |&(x, y)| x > 14 && x % 2 == 0 && y > 99),
            transcript("a later kind", one_of((range(0..9), range(50..999), range(5000..99_999))), |&x| x > 777),
        ]
        .concat()
    });
}

fn pairs(source: &mut Source, levels: u32) -> String {
    match levels > 0 && source.draw(any()) {
        true => format!("({} {})", pairs(source, levels - 1), pairs(source, levels - 1)),
        false => source.draw(any::<u16>()).to_string(),
    }
}

#[test]
fn structures() {
    let counted = from_fn(|source| (0..source.draw(range(1..=30))).map(|_| source.draw(range(0..1000))).collect());
    let long_loop = from_fn(|source| {
        let (_, _, _, count) =
            (source.draw(any::<u8>()), source.draw(any::<u8>()), source.draw(any::<u8>()), source.draw(range(0..70)));
        (0..count).map(|_| (source.draw(range(0..3)), source.draw(range(0..3)))).collect()
    });
    let columns = range(0..30usize).flat_map(|length| (bytes(length), bytes(length)));
    let keyed = |map: &BTreeMap<u8, Option<i32>>| map.values().flatten().filter(|&&x| x > 99).count() > 2;
    pin("shrunk-structures", || {
        [
            transcript("long text", any::<String>(), |text| text.chars().count() > 8),
            transcript("wide text", any::<String>(), |text| text.len() > text.chars().count() + 3),
            transcript("a total", any::<Vec<u8>>(), |xs| xs.iter().map(|&x| u32::from(x)).sum::<u32>() > 600),
            transcript("two lists", any::<(Vec<u8>, Vec<u8>)>(), |(a, b)| a.len() + b.len() > 8),
            transcript("equal texts", any::<(String, String)>(), |(a, b)| a.len() > 3 && a == b),
            transcript("a set", any::<BTreeSet<u16>>(), |set| set.len() > 5),
            transcript("a map", any(), keyed),
            transcript("a permutation", permutation(0..9), |xs| xs[0] == 8),
            transcript("a loop", counted, |xs: &Vec<i32>| xs.iter().filter(|&&x| x > 900).count() > 1),
            transcript("a long loop", long_loop, |xs: &Vec<(u8, u8)>| xs.len() > 55 && xs[50].0 > xs[52].1),
            transcript("recursion", from_fn(|source| pairs(source, 5)), |text| text.contains("65535)")),
            transcript("columns", columns, |(a, b)| a.iter().zip(b).any(|(&x, &y)| x > 200 && y > 100)),
            transcript("a long list", vec(any::<u16>(), ..=700), |xs| xs.len() > 200 && xs[150] > 9 && xs[9] > 5),
            transcript("rows", vec(bytes(1..), 2..), |rows| rows.iter().filter(|row| !row.is_sorted()).count() > 1),
            transcript("a deep tree", any::<Expr>(), |expr| format!("{expr:?}").contains("Divide(Add(Divide")),
            transcript("two trees", any::<(Expr, Vec<Expr>)>(), |it| shown(it).matches("Divide").count() > 3),
        ]
        .map(|text| text.replace(", 0, 0, 0, 0, 0, 0, 0, 0, 0, 0", ", (ten 0s)").replace(", (0, 0)", "."))
        .concat()
    });
}
