//! The smallest values of a generator, and those around one value.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Value;
use super::neighbours::neighbours;
use super::table::Table;
use super::walk::{Rank, Walk};
use crate::choice::LONGEST_OVERRUN;
use crate::{Generator, Source};

/// A generator gets this many tries for each value that is wanted of it.
pub const TRIES_PER_VALUE: usize = 10;

/// `None` where the generator refuses the source's script.
fn generated<T>(generator: &dyn Generator<Value = T>, source: &mut Source) -> Option<T> {
    catch_unwind(AssertUnwindSafe(|| source.draw_from(generator))).ok()
}

/// Also says whether those are all.
pub fn smallest<T: Value>(
    generator: &dyn Generator<Value = T>,
    count: usize,
    keep: impl Fn(&T) -> bool,
    table: &mut Table<T>,
) -> (Vec<(usize, Rank)>, bool) {
    let (mut walk, mut source, mut found) = (Walk::new(), Source::new(0), Vec::new());
    let mut seen = std::collections::HashSet::new();
    for _ in 0..count.saturating_mul(TRIES_PER_VALUE) {
        if found.len() == count || !walk.start(&mut source) {
            break;
        }
        let index = generated(generator, &mut source).filter(&keep).map(|value| table.intern(&value));
        let rank = walk.finish(&source);
        found.extend(index.filter(|&index| seen.insert(index)).map(|index| (index, rank)));
    }
    (found, walk.horizon() == u64::MAX)
}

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
