//! Reads what a function's docs promise without any condition. The docs and the phrases are in lower case, on one line.

use fitcheck_source::syntax::words;

/// A sentence with one of these words limits or denies what it says.
const HEDGES: [&str; 18] = [
    "if", "unless", "except", "but", "when", "only", "not", "never", "provided", "long", "although", "instead",
    "roughly", "almost", "mostly", "usually", "without", "apart",
];
/// A phrase that is followed by one of these words holds only for some inputs, as in "does not panic on overflow".
const LIMITS: [&str; 5] = ["on", "for", "in", "with", "due"];
const DENIALS: [&str; 4] = ["never panics", "does not panic", "will not panic", "cannot panic"];

/// Finds the sentences that state one of the phrases outright, and returns what follows the phrase in each.
pub fn stated<'d>(docs: &'d str, phrases: &'d [&str]) -> impl Iterator<Item = &'d str> {
    let parts = docs.split(". ").flat_map(|sentence| phrases.iter().filter_map(|phrase| sentence.split_once(phrase)));
    parts
        .filter(|(before, after)| !words(before).chain(words(after)).any(|word| HEDGES.contains(&word)))
        .map(|(_, after)| after)
        .filter(|after| words(after).next().is_none_or(|word| !LIMITS.contains(&word)))
}

/// Whether the docs mention a panic, and each time only to rule out every panic.
pub fn rules_out_panics(docs: &str) -> bool {
    let denials = stated(docs, &DENIALS).count();
    denials > 0 && docs.replace("# panics", "").matches("panic").count() == denials
}

/// Whether the docs mention a panic that may happen.
pub fn allows_a_panic(docs: &str) -> bool {
    docs.contains("panic") && !rules_out_panics(docs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limited_or_denied_statement_is_no_promise() {
        let is_stated = |docs| stated(docs, &["identical to"]).next().is_some();
        assert!(is_stated("adds one if it can. this is identical to `bump`."));
        assert!(!is_stated("identical to `bump`, except that it wraps."));
        assert!(!is_stated("this is not identical to `bump`."));
    }

    #[test]
    fn only_a_whole_denial_rules_out_panics() {
        assert!(rules_out_panics("# panics this function never panics."));
        assert!(allows_a_panic("this does not panic on overflow."));
        assert!(allows_a_panic("the parser never panics. the printer panics at the end."));
        assert!(!allows_a_panic("adds one."));
    }
}
