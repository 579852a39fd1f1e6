//! Finds a generator's smallest values, and the values near a given one.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Value;
use super::neighbours::neighbours;
use super::table::Table;
use super::walk::{SizedScript, Walk};
use crate::choice::LONGEST_OVERRUN;
use crate::{Generator, Source};

/// The most tries for each value that is wanted from a generator. Some tries are discarded, or repeat a value.
pub const TRIES_PER_VALUE: usize = 10;

/// Runs the generator, and returns `None` if it discards the case or panics.
fn generated<T>(generator: &dyn Generator<Value = T>, source: &mut Source) -> Option<T> {
    catch_unwind(AssertUnwindSafe(|| source.draw_from(generator))).ok()
}

/// A generator's smallest values.
pub struct Smallest {
    /// Each value's index in the table, with its script, in order of size.
    pub values: Vec<(usize, SizedScript)>,
    /// Whether the generator has no further values.
    pub is_all: bool,
}

/// Finds the `count` smallest distinct values that `keep` accepts, and adds them to the table.
pub fn smallest<T: Value>(
    generator: &dyn Generator<Value = T>,
    count: usize,
    keep: impl Fn(&T) -> bool,
    table: &mut Table<T>,
) -> Smallest {
    let mut walk = Walk::new();
    let mut source = Source::new(0);
    let mut found = Vec::new();
    let mut seen = std::collections::HashSet::new();
    for _ in 0..count.saturating_mul(TRIES_PER_VALUE) {
        if found.len() == count || !walk.start(&mut source) {
            break;
        }
        let index = generated(generator, &mut source).filter(&keep).map(|value| table.intern(&value));
        let script = walk.finish(&source);
        if let Some(index) = index.filter(|&index| seen.insert(index)) {
            found.push((index, script));
        }
    }
    Smallest { values: found, is_all: walk.horizon() == u64::MAX }
}

/// Returns the values that differ only slightly from the value of these choices.
pub fn around<T>(generator: &dyn Generator<Value = T>, choices: &[i128]) -> Vec<T> {
    let mut source = Source::new(0);
    source.start_script(choices, None, choices.len());
    generated(generator, &mut source);
    let scripts = neighbours(&source.record);
    let value = |script: &Vec<i128>| {
        source.start_replay(script, script.len() + LONGEST_OVERRUN);
        generated(generator, &mut source)
    };
    scripts.iter().filter_map(value).collect()
}
