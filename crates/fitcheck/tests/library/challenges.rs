//! Failures with known smallest inputs, after the public Shrinking Challenge (jlink/shrinking-challenge).
//! The benchmarks include this file too. A result counts as minimal whatever the order and signs of its numbers.

use std::collections::BTreeSet;
use std::fmt::Debug;

use fitcheck::generate::{from_fn, range, vec};
use fitcheck::{Arbitrary, Generator, Source, any};

pub struct Challenge<T> {
    pub name: &'static str,
    pub fails: fn(&T) -> bool,
    pub is_minimal: fn(&T) -> bool,
}

fn sorted<T: Ord>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort();
    values
}

fn magnitudes(values: &[i32]) -> Vec<u32> {
    sorted(values.iter().map(|value| value.unsigned_abs()))
}

pub fn wrapping_sum(values: &[i16]) -> i16 {
    values.iter().fold(0, |sum, &value| sum.wrapping_add(value))
}

pub const REVERSE: Challenge<Vec<i32>> =
    Challenge { name: "reverse", fails: |xs| xs.iter().ne(xs.iter().rev()), is_minimal: |xs| magnitudes(xs) == [0, 1] };

pub const BOUND5: Challenge<[Vec<i16>; 5]> = Challenge {
    name: "bound5",
    fails: |lists| wrapping_sum(&lists.concat()) >= 5 * 256,
    is_minimal: |lists| sorted(lists.concat()) == [i16::MIN, -1],
};

pub const LARGE_UNION: Challenge<Vec<Vec<i32>>> = Challenge {
    name: "large union",
    fails: |lists| BTreeSet::from_iter(lists.concat()).len() >= 5,
    is_minimal: |lists| lists.len() == 1 && magnitudes(&lists[0]) == [0, 1, 1, 2, 2],
};

#[derive(Clone, Debug, Arbitrary)]
pub enum Expr {
    Number(i32),
    Add(Box<Expr>, Box<Expr>),
    Divide(Box<Expr>, Box<Expr>),
}

impl Expr {
    pub fn has_literal_zero_divisor(&self) -> bool {
        match self {
            Self::Number(_) => false,
            Self::Divide(_, right) if matches!(**right, Self::Number(0)) => true,
            Self::Add(left, right) | Self::Divide(left, right) => {
                left.has_literal_zero_divisor() || right.has_literal_zero_divisor()
            }
        }
    }

    fn value(&self) -> Option<i64> {
        match self {
            Self::Number(number) => Some((*number).into()),
            Self::Add(left, right) => Some(left.value()? + right.value()?),
            Self::Divide(left, right) => left.value()?.checked_div(right.value()?),
        }
    }
}

pub const CALCULATOR: Challenge<Expr> = Challenge {
    name: "calculator",
    fails: |expr| expr.value().is_none(),
    is_minimal: |expr| {
        let text = format!("{expr:?}").replace("Number", "").replace('-', "");
        text == "Divide((0), Add((0), (0)))" || text == "Divide((0), Divide((0), (1)))"
    },
};

pub const LENGTH_LIST: Challenge<Vec<u32>> =
    Challenge { name: "length list", fails: |xs| xs.iter().any(|&x| x >= 900), is_minimal: |xs| *xs == [900] };

pub const DIFFERENCE_0: Challenge<(u32, u32)> =
    Challenge { name: "difference 0", fails: |&(a, b)| a >= 10 && a == b, is_minimal: |&pair| pair == (10, 10) };

pub const DIFFERENCE_SMALL: Challenge<(u32, u32)> = Challenge {
    name: "difference small",
    fails: |&(a, b)| a >= 10 && (1..=4).contains(&a.abs_diff(b)),
    is_minimal: |&pair| pair == (10, 6),
};

pub const DIFFERENCE_1: Challenge<(u32, u32)> = Challenge {
    name: "difference 1",
    fails: |&(a, b)| a >= 10 && a.abs_diff(b) == 1,
    is_minimal: |&pair| pair == (10, 9),
};

pub const COUPLING: Challenge<Vec<usize>> = Challenge {
    name: "coupling",
    fails: |xs| xs.iter().enumerate().any(|(i, &j)| i != j && xs[j] == i),
    is_minimal: |xs| *xs == [1, 0],
};

pub const DELETION: Challenge<(Vec<i32>, usize)> = Challenge {
    name: "deletion",
    fails: |(xs, at)| xs.iter().filter(|&&x| x == xs[*at]).count() > 1,
    is_minimal: |(xs, at)| *xs == [0, 0] && *at == 0,
};

pub const DISTINCT: Challenge<Vec<i32>> = Challenge {
    name: "distinct",
    fails: |xs| BTreeSet::from_iter(xs).len() >= 3,
    is_minimal: |xs| magnitudes(xs) == [0, 1, 1] || magnitudes(xs) == [0, 1, 2],
};

pub const NESTED: Challenge<Vec<Vec<i32>>> =
    Challenge { name: "nested", fails: |lists| lists.concat().len() > 10, is_minimal: |lists| *lists == [[0; 11]] };

#[derive(Clone, Debug)]
pub struct Heap(pub Option<Box<(i32, Heap, Heap)>>);

impl Heap {
    fn merge(self, other: Self) -> Self {
        match (self.0, other.0) {
            (None, heap) | (heap, None) => Self(heap),
            (Some(a), Some(b)) => {
                let (low, high) = if a.0 <= b.0 { (a, b) } else { (b, a) };
                let (value, left, right) = *low;
                Self(Some(Box::new((value, right.merge(Self(Some(high))), left))))
            }
        }
    }

    fn traversal(&self) -> Vec<i32> {
        self.0
            .as_deref()
            .map_or(Vec::new(), |(value, left, right)| [vec![*value], right.traversal(), left.traversal()].concat())
    }
}

pub const BINHEAP: Challenge<Heap> = Challenge {
    name: "binheap",
    fails: |heap| heap.0.clone().is_some_and(|root| !root.1.merge(root.2).traversal().is_sorted()),
    is_minimal: |heap| magnitudes(&heap.traversal()) == [0, 0, 0, 1],
};

fn heap(source: &mut Source, least: i32, levels: u32) -> Heap {
    source.draw(from_fn(|source| {
        Heap((levels > 0 && source.draw(any())).then(|| {
            let value = source.draw(range(least..));
            Box::new((value, heap(source, value, levels - 1), heap(source, value, levels - 1)))
        }))
    }))
}

pub trait Visitor {
    fn visit<T: Debug + Clone>(&mut self, challenge: &Challenge<T>, generator: impl Generator<Value = T>);
}

pub fn visit_all(visitor: &mut impl Visitor) {
    let positives = || (range(1u32..), range(1u32..));
    visitor.visit(&REVERSE, any());
    visitor.visit(&BOUND5, fitcheck::generate::array(any::<Vec<i16>>().filter(|xs| wrapping_sum(xs) < 256)));
    visitor.visit(&LARGE_UNION, any());
    visitor.visit(&CALCULATOR, any::<Expr>().filter(|expr| !expr.has_literal_zero_divisor()));
    visitor.visit(&LENGTH_LIST, range(1..=100usize).flat_map(|length| vec(range(0..=1000), length)));
    visitor.visit(&DIFFERENCE_0, positives());
    visitor.visit(&DIFFERENCE_SMALL, positives());
    visitor.visit(&DIFFERENCE_1, positives());
    visitor.visit(&COUPLING, vec(range(0..=10), ..).filter(|xs| xs.iter().all(|&x| x < xs.len())));
    visitor
        .visit(&DELETION, vec(any(), 1..).flat_map(|xs: Vec<i32>| range(0..xs.len()).map(move |at| (xs.clone(), at))));
    visitor.visit(&DISTINCT, any());
    visitor.visit(&NESTED, any());
    visitor.visit(&BINHEAP, from_fn(|source| heap(source, i32::MIN, 5)));
}
