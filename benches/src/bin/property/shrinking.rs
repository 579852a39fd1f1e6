//! How often each challenge is found, how often it ends minimal, and at what cost.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::Debug;

use fitcheck::Generator;

use crate::challenges::*;
use crate::tools::{NAMES, Plan, fit, prop, quick};

/// Every library ends on its smallest failure, so the last one seen is its answer.
fn measure<T>(challenge: &Challenge<T>, seeds: u64, drive: impl Fn(Plan, &dyn Fn(T) -> bool)) -> String {
    let (mut found, mut minimal, runs) = (0, 0, Cell::new(0));
    for seed in 0..seeds {
        let last = RefCell::new(None);
        drive(Plan { seed, cases: None }, &|value| {
            runs.set(runs.get() + u64::from(last.borrow().is_some()));
            let fails = (challenge.fails)(&value);
            if fails {
                last.replace(Some(value));
            }
            !fails
        });
        found += u64::from(last.borrow().is_some());
        minimal += u64::from(last.borrow().as_ref().is_some_and(challenge.is_minimal));
    }
    if found == 0 {
        "never found".to_owned()
    } else {
        format!("{} / {} / {}", 100 * found / seeds, 100 * minimal / found, runs.get() / found)
    }
}

struct Ours {
    seeds: u64,
    cells: HashMap<&'static str, String>,
}

impl Visitor for Ours {
    fn visit<T: Debug + Clone>(&mut self, challenge: &Challenge<T>, generator: impl Generator<Value = T>) {
        self.cells
            .insert(challenge.name, measure(challenge, self.seeds, |plan, test| fit::drive(plan, &generator, test)));
    }
}

pub fn report(seeds: u64) {
    let mut ours = Ours { seeds, cells: HashMap::new() };
    visit_all(&mut ours);
    crate::print_head("Found % / minimal % / runs", NAMES);
    macro_rules! rows {
        ($($challenge:ident: $inputs:ident $(, $quick:ident)?;)*) => {$(
            let cells = [
                ours.cells[$challenge.name].clone(),
                measure(&$challenge, seeds, prop::$inputs()),
                [$(measure(&$challenge, seeds, $quick::$inputs()),)? String::new()].concat(),
                #[cfg(feature = "hegel")]
                measure(&$challenge, seeds, crate::tools::hegeltest::$inputs()),
            ];
            println!("| {} | {} |", $challenge.name, cells.join(" | "));
        )*};
    }
    rows! {
        REVERSE: ints, quick;
        BOUND5: five_lists;
        LARGE_UNION: lists, quick;
        CALCULATOR: expression;
        LENGTH_LIST: length_list;
        DIFFERENCE_0: positives;
        DIFFERENCE_SMALL: positives;
        DIFFERENCE_1: positives;
        COUPLING: indexes;
        DELETION: list_and_index;
        DISTINCT: ints, quick;
        NESTED: lists, quick;
        BINHEAP: heap;
    }
}
