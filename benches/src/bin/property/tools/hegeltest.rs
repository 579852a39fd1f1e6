//! The benchmarks' inputs, as hegeltest's generators.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hegel::generators::{self as gs, Generator};
use hegel::{HealthCheck, Hegel, Settings, TestCase, Verbosity};

use super::{Account, Plan, Tree};
use crate::challenges::{Expr, Heap, wrapping_sum};

fn drive<T>(plan: Plan, draw: impl Fn(&TestCase) -> T, test: &dyn Fn(T) -> bool) {
    let settings =
        Settings::new().seed(Some(plan.seed)).database(hegel::Database::Disabled).verbosity(Verbosity::Quiet);
    let settings = settings.suppress_health_check(HealthCheck::all()).report_multiple_failures(false);
    let settings = if let Some(cases) = plan.cases { settings.test_cases(cases.into()) } else { settings };
    let _ = catch_unwind(AssertUnwindSafe(|| {
        Hegel::new(|case: TestCase| assert!(test(draw(&case)))).settings(settings).run()
    }));
}

/// Turns a generator into the function that `drive` takes.
fn from<T>(generator: impl Generator<T>) -> impl Fn(&TestCase) -> T {
    move |case| case.draw_silent(&generator)
}

fn list_of<T: gs::Integer>() -> gs::VecGenerator<gs::IntegerGenerator<T>, T> {
    gs::vecs(gs::integers())
}

/// Heaps of at most `levels` levels, in which no value is below `least`.
fn heap_from(least: i32, levels: u32) -> gs::BoxedGenerator<'static, Heap> {
    let draw = move |case: &TestCase| {
        Heap((levels > 0 && case.draw_silent(gs::booleans())).then(|| {
            let value = case.draw_silent(gs::integers().min_value(least));
            Box::new((
                value,
                case.draw_silent(heap_from(value, levels - 1)),
                case.draw_silent(heap_from(value, levels - 1)),
            ))
        }))
    };
    gs::ComposedGenerator::new(1, draw).boxed()
}

fn expressions() -> impl Generator<Expr> {
    let all = gs::deferred_silent::<Expr>();
    let whole = all.generator();
    let inner = || hegel::tuples!(all.generator(), all.generator());
    let sum = inner().map(|(a, b)| Expr::Add(a.into(), b.into()));
    let quotient = inner().map(|(a, b)| Expr::Divide(a.into(), b.into()));
    all.set(gs::one_of([gs::integers().map(Expr::Number).boxed(), sum.boxed(), quotient.boxed()]));
    whole.filter(|expr| !expr.has_literal_zero_divisor())
}

/// Draws a tree with at most `levels` levels of inner nodes.
fn grow(case: &TestCase, levels: u32) -> Tree {
    if levels == 0 || case.draw_silent(gs::integers::<u8>().max_value(3)) == 3 {
        return Tree::Leaf(case.draw_silent(gs::integers()));
    }
    Tree::Node(grow(case, levels - 1).into(), grow(case, levels - 1).into())
}

super::inputs! {
    int: i32 = from(gs::integers());
    unsigned: u32 = from(gs::integers());
    unsigned_pair: (u32, u32) = from(hegel::tuples!(gs::integers(), gs::integers()));
    float: f64 = from(gs::floats());
    text: String = from(gs::text());
    list: Vec<i64> = from(list_of());
    list_and_target: (Vec<i64>, i64) = from(hegel::tuples!(list_of(), gs::integers()));
    wide_pair: (u64, u64) = from(hegel::tuples!(gs::integers(), gs::integers()));
    list_of_50: Vec<i32> = from(list_of().min_size(50).max_size(50));
    text_of_16: String = from(gs::text().min_size(16).max_size(16));
    account: Account = |case: &TestCase| Account {
        id: case.draw_silent(gs::integers()),
        age: case.draw_silent(gs::integers()),
        balance: case.draw_silent(gs::floats()),
        is_active: case.draw_silent(gs::booleans()),
        name: case.draw_silent(gs::text().min_size(16).max_size(16)),
    };
    tree: Tree = |case: &TestCase| grow(case, 4);
    ints: Vec<i32> = from(list_of());
    lists: Vec<Vec<i32>> = from(gs::vecs(list_of()));
    five_lists: [Vec<i16>; 5] = from(gs::arrays(list_of::<i16>().filter(|xs| wrapping_sum(xs) < 256)));
    expression: Expr = from(expressions());
    length_list: Vec<u32> = from(gs::integers::<usize>().min_value(1).max_value(100).flat_map(|length| {
        gs::vecs(gs::integers().max_value(1000)).min_size(length).max_size(length)
    }));
    positives: (u32, u32) = from(hegel::tuples!(gs::integers().min_value(1), gs::integers().min_value(1)));
    indexes: Vec<usize> = from(gs::vecs(gs::integers::<usize>().max_value(10)).filter(|xs| xs.iter().all(|&x| x < xs.len())));
    list_and_index: (Vec<i32>, usize) = |case: &TestCase| {
        let xs: Vec<i32> = case.draw_silent(list_of().min_size(1));
        let at = case.draw_silent(gs::integers().max_value(xs.len() - 1));
        (xs, at)
    };
    heap: Heap = from(heap_from(i32::MIN, 5));
}
