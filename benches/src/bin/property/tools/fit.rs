//! The benchmarks' inputs, as fitcheck's generators.

use std::fmt::Debug;

use fitcheck::generate::{string, vec};
use fitcheck::{Generator, Runner, any};

use super::{Account, Driver, Plan, Tree};

pub fn drive<T: Debug>(plan: Plan, generator: impl Generator<Value = T>, test: &dyn Fn(T) -> bool) {
    let _ = runner(plan).run(generator, test);
}

fn runner(plan: Plan) -> Runner {
    plan.cases.map_or(Runner::new(), |cases| Runner::new().cases(cases.into())).seed(plan.seed)
}

super::inputs! {
    int: i32 = any();
    unsigned: u32 = any();
    unsigned_pair: (u32, u32) = any();
    float: f64 = any();
    text: String = any();
    list: Vec<i64> = any();
    list_and_target: (Vec<i64>, i64) = any();
    wide_pair: (u64, u64) = any();
    list_of_50: Vec<i32> = vec(any(), 50);
    text_of_16: String = string(16);
    account: Account = any();
}

pub fn tree() -> Driver<Tree> {
    // With this size, the trees have about as many nodes as those of the other libraries.
    Box::new(|plan, test| {
        let _ = runner(plan).size(38).run(any(), test);
    })
}
