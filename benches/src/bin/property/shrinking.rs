//! Measures shrinking on the challenges that fitcheck's own tests use.
//!
//! For each challenge it prints how often a failure is found, how often the failure shrinks to the minimal input, and
//! how many runs of the property the shrinking takes.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fmt::Debug;

use fitcheck::Generator;

use crate::challenges::*;
use crate::tools::{NAMES, Plan, crab, fit, prop, quick};

/// Runs one library on one challenge with each seed, and returns the cell for the table.
///
/// Every library tries its smallest failing input last, so the last failing input counts as the library's answer.
fn measure<T>(challenge: &Challenge<T>, seeds: u64, drive: impl Fn(Plan, &dyn Fn(T) -> bool)) -> String {
    let mut found = 0;
    let mut minimal = 0;
    // Only the runs after the first failure count, because those are the cost of shrinking.
    let runs = Cell::new(0);
    for seed in 0..seeds {
        let last_failing = RefCell::new(None);
        drive(Plan { seed, cases: None }, &|value| {
            if last_failing.borrow().is_some() {
                runs.set(runs.get() + 1);
            }
            let fails = (challenge.fails)(&value);
            if fails {
                last_failing.replace(Some(value));
            }
            !fails
        });
        if let Some(answer) = last_failing.into_inner() {
            found += 1;
            if (challenge.is_minimal)(&answer) {
                minimal += 1;
            }
        }
    }
    if found == 0 {
        "never found".to_owned()
    } else {
        format!("{} / {} / {}", 100 * found / seeds, 100 * minimal / found, runs.get() / found)
    }
}

/// fitcheck's cell for each challenge, by the challenge's name. The tests' module supplies fitcheck's generators.
struct FitcheckCells {
    seeds: u64,
    cells: HashMap<&'static str, String>,
}

impl Visitor for FitcheckCells {
    fn visit<T: Debug + Clone>(&mut self, challenge: &Challenge<T>, generator: impl Generator<Value = T>) {
        self.cells
            .insert(challenge.name, measure(challenge, self.seeds, |plan, test| fit::drive(plan, &generator, test)));
    }
}

pub fn report(seeds: u64) {
    let mut fitcheck = FitcheckCells { seeds, cells: HashMap::new() };
    visit_all(&mut fitcheck);
    crate::print_head("Found % / minimal % / runs", NAMES);
    // Each line names a challenge and its inputs. A line without `quick` or `crab` has an empty cell for that library.
    macro_rules! rows {
        ($($challenge:ident: $inputs:ident $(, $quick:ident)? $(| $crab:ident)?;)*) => {$(
            let cells = [
                fitcheck.cells[$challenge.name].clone(),
                measure(&$challenge, seeds, prop::$inputs()),
                [$(measure(&$challenge, seeds, $quick::$inputs()),)? String::new()].concat(),
                [$(measure(&$challenge, seeds, $crab::$inputs()),)? String::new()].concat(),
                #[cfg(feature = "hegel")]
                measure(&$challenge, seeds, crate::tools::hegeltest::$inputs()),
            ];
            println!("| {} | {} |", $challenge.name, cells.join(" | "));
        )*};
    }
    rows! {
        REVERSE: ints, quick | crab;
        BOUND5: five_lists;
        LARGE_UNION: lists, quick | crab;
        CALCULATOR: expression;
        LENGTH_LIST: length_list;
        DIFFERENCE_0: positives | crab;
        DIFFERENCE_SMALL: positives | crab;
        DIFFERENCE_1: positives | crab;
        COUPLING: indexes;
        DELETION: list_and_index;
        DISTINCT: ints, quick | crab;
        NESTED: lists, quick | crab;
        BINHEAP: heap;
    }
}
