//! The benchmarks' inputs, as proptest's strategies.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::{Account, Plan, Tree};
use crate::challenges::{Expr, Heap, wrapping_sum};

fn drive<S: Strategy>(plan: Plan, strategy: S, test: &dyn Fn(S::Value) -> bool) {
    let usual = Config::default();
    let config = Config {
        cases: plan.cases.unwrap_or(usual.cases),
        rng_seed: RngSeed::Fixed(plan.seed),
        failure_persistence: None,
        ..usual
    };
    let _ =
        TestRunner::new(config).run(&strategy, |value| if test(value) { Ok(()) } else { Err(TestCaseError::fail("")) });
}

fn letters(count: usize) -> impl Strategy<Value = String> {
    vec(any::<char>(), count).prop_map(String::from_iter)
}

/// Heaps of at most `levels` levels, in which no value is below `least`.
fn heap_from(least: i32, levels: u32) -> BoxedStrategy<Heap> {
    if levels == 0 {
        return Just(Heap(None)).boxed();
    }
    let node =
        (least..).prop_flat_map(move |value| (Just(value), heap_from(value, levels - 1), heap_from(value, levels - 1)));
    proptest::option::of(node).prop_map(|node| Heap(node.map(Box::new))).boxed()
}

super::inputs! {
    int: i32 = any::<i32>();
    unsigned: u32 = any::<u32>();
    unsigned_pair: (u32, u32) = any::<(u32, u32)>();
    float: f64 = any::<f64>();
    text: String = any::<String>();
    list: Vec<i64> = any::<Vec<i64>>();
    list_and_target: (Vec<i64>, i64) = any::<(Vec<i64>, i64)>();
    wide_pair: (u64, u64) = any::<(u64, u64)>();
    list_of_50: Vec<i32> = vec(any::<i32>(), 50);
    text_of_16: String = letters(16);
    account: Account = (any::<(u64, u8, f64, bool)>(), letters(16))
        .prop_map(|((id, age, balance, is_active), name)| Account { id, age, balance, is_active, name });
    tree: Tree = any::<i32>().prop_map(Tree::Leaf).prop_recursive(4, 32, 2, |inner| {
        (inner.clone(), inner).prop_map(|(left, right)| Tree::Node(left.into(), right.into()))
    });
    ints: Vec<i32> = any::<Vec<i32>>();
    lists: Vec<Vec<i32>> = any::<Vec<Vec<i32>>>();
    five_lists: [Vec<i16>; 5] = proptest::array::uniform5(any::<Vec<i16>>().prop_filter("", |xs| wrapping_sum(xs) < 256));
    expression: Expr = (prop_oneof![Just(0), any::<i32>()].prop_map(Expr::Number))
        .prop_recursive(5, 32, 2, |inner| {
            (any::<bool>(), inner.clone(), inner).prop_map(|(divides, a, b)| if divides { Expr::Divide } else { Expr::Add }(a.into(), b.into()))
        })
        .prop_filter("", |expr| !expr.has_literal_zero_divisor());
    length_list: Vec<u32> = (1..=100usize).prop_flat_map(|length| vec(0..=1000u32, length));
    positives: (u32, u32) = (1u32.., 1u32..);
    indexes: Vec<usize> = vec(0..=10usize, 0..100).prop_filter("", |xs| xs.iter().all(|&x| x < xs.len()));
    list_and_index: (Vec<i32>, usize) = vec(any::<i32>(), 1..100).prop_flat_map(|xs| (Just(xs.clone()), 0..xs.len()));
    heap: Heap = heap_from(i32::MIN, 5);
}
