//! The values at which shrinking ends, and a ceiling on the runs that it takes to get there.
//!
//! Each ceiling is about a quarter above the most runs that any of the seeds needs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use fitcheck::generate::{bytes, choice, from_fn, one_of, permutation, range, vec};
use fitcheck::{Generator, Runner, Source, any, assume};

use super::{shown, snapshot};
use crate::challenges::{Challenge, Expr, Visitor, visit_all};

/// Shrinks a failure from three seeds, each within `most_runs` runs. Returns the name and the distinct results.
fn shrunk<T: Debug>(
    name: &str,
    most_runs: u64,
    generator: impl Generator<Value = T>,
    fails: impl Fn(&T) -> bool,
) -> String {
    let mut results = BTreeSet::new();
    for seed in 1..=3 {
        let failure =
            Runner::new().seed(seed).cases(2000).size(20).run(&generator, |value| !fails(&value)).expect_err(name);
        let runs = failure.shrink_runs();
        assert!(runs <= most_runs, "`{name}` took {runs} runs with seed {seed}, and may take {most_runs}");
        results.insert(shown(failure.counterexample().unwrap()));
    }
    results.iter().fold(format!("{name}\n"), |text, result| format!("{text}    {result}\n"))
}

#[test]
fn challenges() {
    struct Results(String);
    impl Visitor for Results {
        fn visit<T: Debug + Clone>(&mut self, challenge: &Challenge<T>, generator: impl Generator<Value = T>) {
            let most_runs = match challenge.name {
                "deletion" => 2,
                "reverse" | "coupling" => 5,
                "calculator" => 14,
                "distinct" | "binheap" => 20,
                "difference small" => 28,
                "difference 0" => 42,
                "difference 1" => 55,
                "length list" => 80,
                "nested" => 115,
                "large union" => 140,
                "bound5" => 235,
                other => panic!("the challenge `{other}` needs a ceiling"),
            };
            self.0 += &shrunk(challenge.name, most_runs, generator, challenge.fails);
        }
    }
    snapshot("shrunk-challenges", || {
        let mut results = Results(String::new());
        visit_all(&mut results);
        results.0
    });
}

#[test]
fn numbers() {
    let is_odd_and_large = |&x: &u32| {
        assume(x % 2 == 1);
        x > 10_000
    };
    snapshot("shrunk-numbers", || {
        [
            shrunk("below", 275, any::<i64>(), |&x| x < -5_000_000_011),
            shrunk("either sign", 80, any::<i32>(), |x| x.unsigned_abs() > 7777),
            shrunk("a remainder", 80, any::<u32>(), |&x| x > 5000 && x % 7 == 3),
            shrunk("a far remainder", 35, range(100_000u64..), |x| x % 97 == 41),
            shrunk("some bits", 270, any::<u32>(), |x| x & 0x0f00_0000 == 0x0500_0000),
            shrunk("assumed odd", 90, any::<u32>(), is_odd_and_large),
            shrunk("a sum", 350, any::<(u16, u16, u16)>(), |&(a, b, c)| a as u32 + b as u32 + c as u32 > 99_999),
            shrunk("a product", 215, any::<(i16, i16)>(), |&(a, b)| i32::from(a) * i32::from(b) < -99_999),
            shrunk("in order", 225, any::<[i32; 3]>(), |&[a, b, c]| 999 < a && a < b && b < c),
            shrunk("a float", 70, any::<f64>(), |&x| x > 1234.5),
            shrunk("a fraction", 55, range(-1000.0..1000.0f32), |&x| x < -100.0 && x.fract() != 0.0),
            shrunk("an edge", 75, range(0..=100_000).edges([99_999]), |&x| x > 4321),
            shrunk("a far choice", 50, choice(0..9000), |&x| x > 777),
            shrunk("a near choice", 95, (choice(0..40), any::<u16>()), |&(x, y)| x > 14 && x % 2 == 0 && y > 99),
            shrunk("a later kind", 60, one_of((range(0..9), range(50..999), range(5000..99_999))), |&x| x > 777),
        ]
        .concat()
    });
}

/// Draws nested pairs by plain recursion, which gives the shrinker no span for a subtree.
fn pairs(source: &mut Source, levels: u32) -> String {
    if levels > 0 && source.draw(any()) {
        format!("({} {})", pairs(source, levels - 1), pairs(source, levels - 1))
    } else {
        source.draw(any::<u16>()).to_string()
    }
}

/// A list that prints a run of equal elements as one element and a count.
struct Long<T>(Vec<T>);

impl<T: Debug + PartialEq> Debug for Long<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let runs: Vec<String> = self.0.chunk_by(T::eq).map(|run| format!("{} of {:?}", run.len(), run[0])).collect();
        write!(f, "[{}]", runs.join(", "))
    }
}

#[test]
fn structures() {
    let counted = from_fn(|source| (0..source.draw(range(1..=30))).map(|_| source.draw(range(0..1000))).collect());
    let long_loop = from_fn(|source| {
        // These draws keep the loop's count from being among the first.
        for _ in 0..3 {
            source.draw(any::<u8>());
        }
        let count = source.draw(range(0..70));
        Long((0..count).map(|_| (source.draw(range(0..3u8)), source.draw(range(0..3u8)))).collect())
    });
    let long_list = vec(any::<u16>(), ..=700).map(Long);
    let columns = range(0..30usize).flat_map(|length| (bytes(length), bytes(length)));
    let keyed = |map: &BTreeMap<u8, Option<i32>>| map.values().flatten().filter(|&&x| x > 99).count() > 2;
    snapshot("shrunk-structures", || {
        [
            shrunk("long text", 45, any::<String>(), |text| text.chars().count() > 8),
            shrunk("wide text", 165, any::<String>(), |text| text.len() > text.chars().count() + 3),
            shrunk("a total", 450, any::<Vec<u8>>(), |xs| xs.iter().map(|&x| u32::from(x)).sum::<u32>() > 600),
            shrunk("two lists", 55, any::<(Vec<u8>, Vec<u8>)>(), |(a, b)| a.len() + b.len() > 8),
            shrunk("equal texts", 120, any::<(String, String)>(), |(a, b)| a.len() > 3 && a == b),
            shrunk("a set", 60, any::<BTreeSet<u16>>(), |set| set.len() > 5),
            shrunk("a map", 235, any(), keyed),
            shrunk("a permutation", 30, permutation(0..9), |xs| xs[0] == 8),
            shrunk("a loop", 180, counted, |xs: &Vec<i32>| xs.iter().filter(|&&x| x > 900).count() > 1),
            shrunk("a long loop", 145, long_loop, |Long(xs)| xs.len() > 55 && xs[50].0 > xs[52].1),
            shrunk("recursion", 110, from_fn(|source| pairs(source, 5)), |text| text.contains("65535)")),
            shrunk("columns", 185, columns, |(a, b)| a.iter().zip(b).any(|(&x, &y)| x > 200 && y > 100)),
            shrunk("a long list", 575, long_list, |Long(xs)| xs.len() > 200 && xs[150] > 9 && xs[9] > 5),
            shrunk("rows", 55, vec(bytes(1..), 2..), |rows| rows.iter().filter(|row| !row.is_sorted()).count() > 1),
            shrunk("a deep tree", 30, any::<Expr>(), |expr| format!("{expr:?}").contains("Divide(Add(Divide")),
            shrunk("two trees", 225, any::<(Expr, Vec<Expr>)>(), |trees| shown(trees).matches("Divide").count() > 3),
        ]
        .concat()
    });
}
