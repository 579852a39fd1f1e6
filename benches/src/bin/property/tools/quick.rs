//! The benchmarks' inputs for quickcheck.
//!
//! quickcheck generates a value from its type and one size. So each input here is given by a size, and quickcheck takes
//! part only in the challenges whose inputs a type can describe.

use quickcheck::{Arbitrary, Gen};

use super::{Account, Plan, Tree};

const USUAL_SIZE: usize = 100;
const USUAL_CASES: u32 = 100;

/// Stands in for quickcheck's own loop, which accepts only function pointers and not closures.
///
/// This loop draws values until one fails, and then keeps moving to the first smaller value that also fails. It does
/// less work for each case than the real loop, which favours quickcheck.
fn drive<T: Arbitrary>(plan: Plan, size: usize, test: &dyn Fn(T) -> bool) {
    let mut source = Gen::from_size_and_seed(size, plan.seed);
    let mut failing =
        (0..plan.cases.unwrap_or(USUAL_CASES)).map(|_| T::arbitrary(&mut source)).find(|value| !test(value.clone()));
    while let Some(value) = failing {
        failing = value.shrink().find(|smaller| !test(smaller.clone()));
    }
}

impl Arbitrary for Account {
    fn arbitrary(source: &mut Gen) -> Self {
        let (id, age, balance, is_active, name) = Arbitrary::arbitrary(source);
        Self { id, age, balance, is_active, name }
    }
}

impl Arbitrary for Tree {
    fn arbitrary(source: &mut Gen) -> Self {
        fn grow(source: &mut Gen, levels: u32) -> Tree {
            if levels == 0 || u8::arbitrary(source) % 4 == 0 {
                return Tree::Leaf(i32::arbitrary(source));
            }
            Tree::Node(grow(source, levels - 1).into(), grow(source, levels - 1).into())
        }
        grow(source, 4)
    }
}

super::inputs! {
    int: i32 = USUAL_SIZE;
    unsigned: u32 = USUAL_SIZE;
    unsigned_pair: (u32, u32) = USUAL_SIZE;
    float: f64 = USUAL_SIZE;
    text: String = USUAL_SIZE;
    list: Vec<i64> = USUAL_SIZE;
    list_and_target: (Vec<i64>, i64) = USUAL_SIZE;
    wide_pair: (u64, u64) = USUAL_SIZE;
    // A length is drawn from below the size, so these sizes give mean lengths of 50 and 16.
    list_of_50: Vec<i32> = 101;
    text_of_16: String = 33;
    account: Account = 33;
    tree: Tree = USUAL_SIZE;
    ints: Vec<i32> = USUAL_SIZE;
    lists: Vec<Vec<i32>> = USUAL_SIZE;
}
