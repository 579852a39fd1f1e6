//! The benchmarks' inputs for crabcheck. It takes part in the challenges whose inputs need no shrinker written for them.

use std::fmt::Debug;

use crabcheck::gens::{self, vec};
use crabcheck::{Config, Gen, GenExt, Source, any};

use super::{Account, Plan, Tree};

fn drive<G: Gen<Value: Clone + Debug>>(plan: Plan, generator: G, test: &dyn Fn(G::Value) -> bool) {
    let usual = Config::new().seed(plan.seed).no_regressions();
    let config = if let Some(cases) = plan.cases { usual.tests(cases.into()) } else { usual };
    let _ = crabcheck::check(&config, generator, test);
}

fn letters(count: usize) -> impl Gen<Value = String> {
    vec(any::<char>()).len(count..=count).map(String::from_iter)
}

fn grow(source: &mut Source, levels: u32) -> Tree {
    if levels == 0 || source.bool_with(0.25) {
        return Tree::Leaf(source.int(i32::MIN..=i32::MAX));
    }
    Tree::Node(grow(source, levels - 1).into(), grow(source, levels - 1).into())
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
    list_of_50: Vec<i32> = vec(any::<i32>()).len(50..=50);
    text_of_16: String = letters(16);
    account: Account = (any::<(u64, u8, f64, bool)>(), letters(16))
        .map(|((id, age, balance, is_active), name)| Account { id, age, balance, is_active, name });
    tree: Tree = |source: &mut Source| grow(source, 4);
    ints: Vec<i32> = any::<Vec<i32>>();
    lists: Vec<Vec<i32>> = any::<Vec<Vec<i32>>>();
    positives: (u32, u32) = (gens::int(1..=u32::MAX), gens::int(1..=u32::MAX));
}
