//! Finds the types of which a generator may not make every value.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::choice::{EnumerationLimit, Enumerator, LONGEST_OVERRUN};
use crate::{Generator, Source};

/// How many of the generator's smallest values are looked at.
const LOOKS: usize = 200;
/// The crates whose types have no values that their own constructors could not make.
const TRUSTED: [&str; 6] = ["core", "alloc", "std", "uuid", "chrono", "serde_json"];

/// Returns the short names of the user's types that the generator makes by other means than a derived `Arbitrary`.
pub fn handmade_types<T>(generator: &dyn Generator<Value = T>) -> BTreeSet<&'static str> {
    let mut source = Source::new(0);
    source.underived = Some(BTreeSet::new());
    let mut enumerator = Enumerator::new(EnumerationLimit::None);
    let mut script = Vec::new();
    for _ in 0..LOOKS {
        source.start_script(&script, None, script.len() + LONGEST_OVERRUN);
        let _ = catch_unwind(AssertUnwindSafe(|| source.draw_from(generator)));
        let Some(next) = enumerator.advance(&source.record.choices) else { break };
        script = next;
    }
    let own_name = |name: &'static str| {
        let path = name.split('<').next()?;
        let is_own = path.starts_with(char::is_alphabetic) && !TRUSTED.contains(&path.split_once("::")?.0);
        path.rsplit("::").next().filter(|_| is_own)
    };
    source.underived.into_iter().flatten().filter_map(own_name).collect()
}
