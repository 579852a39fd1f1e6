//! Finds the types of which a generator may not make every value.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::choice::{EnumerationLimit, Enumerator, LONGEST_OVERRUN};
use crate::{Generator, Source};

/// How many of the generator's smallest values are looked at.
const LOOKS: usize = 200;
/// The crates whose types have no values that their own constructors could not make.
const TRUSTED: [&str; 6] = ["core", "alloc", "std", "uuid", "chrono", "serde_json"];

/// Returns the short names of the user's types that the generator makes by other means than an `Arbitrary` that is derived without attributes.
pub fn handmade_types<T>(generator: &dyn Generator<Value = T>) -> BTreeSet<&'static str> {
    let mut source = Source::new(0);
    source.drawn_types = Some(BTreeSet::new());
    let mut enumerator = Enumerator::new(EnumerationLimit::None);
    let mut script = Vec::new();
    for _ in 0..LOOKS {
        source.start_script(&script, None, script.len() + LONGEST_OVERRUN);
        let _ = catch_unwind(AssertUnwindSafe(|| source.draw_from(generator)));
        let Some(next) = enumerator.advance(&source.record.choices) else { break };
        script = next;
    }
    let drawn = source.drawn_types.unwrap_or_default();
    let is_derived =
        |path: &str| drawn.iter().any(|&(name, is_derived)| is_derived && paths_in(name).next() == Some(path));
    // A value such as an `Option<Set>` may come from a `map`, and then no `Set` was ever drawn by itself.
    let handmade = drawn.iter().flat_map(|&(name, is_whole_derived)| {
        paths_in(name).filter(move |path| !is_derived(path) || !is_whole_derived && name.starts_with(path))
    });
    let is_own = |path: &&str| path.split_once("::").is_some_and(|(home, _)| !TRUSTED.contains(&home));
    handmade.filter(is_own).filter_map(|path| path.rsplit("::").next()).collect()
}

/// Returns the paths in a type's name, starting with the outermost.
fn paths_in(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| "<>()[]&,; ".contains(c)).filter(|path| !path.is_empty())
}
