//! Recognises values that no test should pin, because the code may rightly change them: orders of hashes, capacities and addresses.

use std::borrow::Cow;
use std::sync::LazyLock;

use fitcheck_source::api::{Access, Api, Operation};
use regex::Regex;

use crate::search::calling::{CallTable, StdType, Term};

/// The words in the names of methods whose results belong to the allocator, the system or the moment.
const UNSPECIFIED_WORDS: [&str; 14] = [
    "capacity",
    "allocated",
    "ptr",
    "addr",
    "address",
    "fd",
    "handle",
    "ino",
    "dev",
    "pid",
    "elapsed",
    "modified",
    "accessed",
    "created",
];

static ADDRESS: LazyLock<Regex> = LazyLock::new(|| Regex::new("[ (]0x[0-9a-f]{10,}").expect("the pattern is valid"));

/// Whether a function's name says that its result is unspecified.
pub fn has_unspecified_result(function: &str) -> bool {
    function.split('_').any(|word| UNSPECIFIED_WORDS.contains(&word)) && !function.starts_with("with_")
}

/// Whether a value's `Debug` text shows a capacity or an address.
pub fn shows_unspecified(text: &str) -> bool {
    [" cap: ", "capacity: ", "BufReader {", "BufWriter {"].iter().any(|part| text.contains(part))
        || ADDRESS.is_match(text)
}

pub fn without_addresses(text: &str) -> Cow<'_, str> {
    ADDRESS.replace_all(text, "")
}

pub fn is_unordered(api: &Api, type_name: &str) -> bool {
    api.unordered_types.contains(type_name)
}

/// Whether the term gives a number such as a capacity or a private hash. `text` is the value's `Debug` text.
pub fn is_unspecified_number(table: &CallTable, term: &Term, text: &str) -> bool {
    let is_number = text.trim_start_matches("Some(").starts_with(|c: char| c.is_ascii_digit());
    // A hasher that only the crate can use may be changed for any other.
    let is_private_hash = |it: &Operation| it.from_trait.as_deref() == Some("Hasher") && it.access != Access::Public;
    is_number
        && table.operations(term).next().is_some_and(|last| has_unspecified_result(&last.name) || is_private_hash(last))
}

/// Whether a test of this term would pin something unspecified. `text` is the value's `Debug` text.
pub fn is_pinned_by(table: &CallTable, term: &Term, text: &str) -> bool {
    // Two maps are compared without regard to their order.
    let is_map = table.types[term.ty].is(StdType::HashMap) || table.types[term.ty].is(StdType::HashSet);
    let has_unordered_type = |node: &Term| {
        let ty = &table.types[table.types.pointee(node.ty)];
        ty.arguments.iter().map(|&inner| &table.types[inner]).chain([ty]).any(|ty| is_unordered(table.api, &ty.name))
    };
    let may_show_order = !is_map && text.contains(", ") && term.nodes().into_iter().any(has_unordered_type);
    is_unspecified_number(table, term, text) || may_show_order || shows_unspecified(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn capacities_and_addresses_are_unspecified() {
        assert_eq!(
            ["capacity", "as_raw_fd", "with_capacity", "len"].map(has_unspecified_result),
            [true, true, false, false]
        );
        let texts = ["A { len: 1, cap: 4 }", "A { at: 0x55d0c0ffee00 }", "A { flags: 0xff }"];
        assert_eq!(texts.map(shows_unspecified), [true, true, false]);
    }
}
