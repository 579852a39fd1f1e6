//! The library tests itself, on generators that are themselves generated.

use std::cell::Cell;

use fitcheck::generate::{self, Boxed, range};
use fitcheck::{Arbitrary, Generator, Runner, any};

#[derive(Clone, Debug, Arbitrary)]
enum Shape {
    Number(i16, u8),
    List(Box<Shape>, #[from(range(0..3))] usize, #[from(range(0..4))] usize),
    Unique(#[from(range(0..4))] usize),
    Pair(Box<Shape>, Box<Shape>),
    Either(Box<Shape>, Box<Shape>),
    Even(i16),
    Sized(Box<Shape>),
    WithEdge(Box<Shape>),
}

#[derive(Clone, Debug, PartialEq)]
enum Value {
    Number(i32),
    List(Vec<Value>),
    Edge,
}

impl Shape {
    fn generator(&self) -> Boxed<Value> {
        let from = |low: i16, width: u8| range(i32::from(low)..=i32::from(low) + i32::from(width));
        match self {
            Self::Number(low, width) => from(*low, *width).map(Value::Number).boxed(),
            Self::List(inner, least, more) => {
                generate::vec(inner.generator(), *least..=least + more).map(Value::List).boxed()
            }
            Self::Unique(least) => {
                generate::unique_vec(from(0, 5).map(Value::Number), *least..).map(Value::List).boxed()
            }
            Self::Pair(a, b) => (a.generator(), b.generator()).map(|(a, b)| Value::List(vec![a, b])).boxed(),
            Self::Either(a, b) => generate::one_of([a.generator(), b.generator()]).boxed(),
            Self::Even(low) => from(*low, 99).filter(|number| number % 2 == 0).map(Value::Number).boxed(),
            Self::Sized(inner) => {
                let inner = inner.generator();
                range(1..3usize).flat_map(move |length| generate::vec(inner.clone(), length)).map(Value::List).boxed()
            }
            Self::WithEdge(inner) => inner.generator().edges([Value::Edge]).boxed(),
        }
    }

    fn allows(&self, value: &Value) -> bool {
        let all = |shape: &Shape, values: &[Value]| values.iter().all(|value| shape.allows(value));
        match (self, value) {
            (Self::Number(low, width), Value::Number(number)) => {
                (0..=i32::from(*width)).contains(&(number - i32::from(*low)))
            }
            (Self::List(inner, least, more), Value::List(values)) => {
                (*least..=least + more).contains(&values.len()) && all(inner, values)
            }
            (Self::Unique(least), Value::List(values)) => {
                values.len() >= *least
                    && all(&Self::Number(0, 5), values)
                    && (1..values.len()).all(|at| !values[..at].contains(&values[at]))
            }
            (Self::Pair(a, b), Value::List(values)) => {
                values.len() == 2 && a.allows(&values[0]) && b.allows(&values[1])
            }
            (Self::Either(a, b), _) => a.allows(value) || b.allows(value),
            (Self::Even(low), Value::Number(number)) => number % 2 == 0 && Self::Number(*low, 99).allows(value),
            (Self::Sized(inner), Value::List(values)) => (1..3).contains(&values.len()) && all(inner, values),
            (Self::WithEdge(inner), _) => *value == Value::Edge || inner.allows(value),
            _ => false,
        }
    }
}

#[test]
fn every_value_obeys_its_generator_and_the_shrunk_one_still_fails() {
    let failures = Cell::new(0);
    let property = |(shape, seed, modulus): (Shape, u64, u32)| {
        let fails = |value: &Value| format!("{value:?}").bytes().map(u32::from).sum::<u32>() % modulus == 0;
        let strays = Cell::new(0);
        let result = Runner::new().seed(seed).cases(50).shrinks(200).run(shape.generator(), |value| {
            strays.set(strays.get() + u32::from(!shape.allows(&value)));
            !fails(&value)
        });
        assert_eq!(strays.get(), 0);
        if let Err(failure) = result {
            assert!(failure.counterexample().is_some_and(fails) && !failure.is_flaky(), "{failure}");
            failures.set(failures.get() + 1);
        }
    };
    Runner::new().seed(1).cases(400).size(8).run((any(), any(), range(2..20)), property).unwrap();
    assert!(failures.get() > 200);
}
