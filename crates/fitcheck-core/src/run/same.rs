//! Decides whether two faults are the same failure.

use super::case::Fault;

/// Two errors count as the same if this many of their first words agree.
const TELLING_WORDS: usize = 8;

/// Returns whether two faults are the same failure. Each fault comes with the description of its input.
pub fn is_same((a, a_input): (&Fault, &str), (b, b_input): (&Fault, &str)) -> bool {
    match (a, b) {
        (Fault::Panic { place, identity, .. }, Fault::Panic { place: other_place, identity: other, .. }) => {
            place == other_place && identity == other
        }
        (Fault::False, Fault::False) | (Fault::Hang(_), Fault::Hang(_)) => true,
        (Fault::Crash(a), Fault::Crash(b)) => a == b,
        (Fault::Error(a), Fault::Error(b)) => {
            let inputs = [a_input, b_input].map(|input| input.split_once(" = ").map_or(input, |(_, value)| value));
            wording(a, inputs).eq(wording(b, inputs))
        }
        _ => false,
    }
}

/// Returns the words that identify an error.
///
/// Unlike a panic, an error has no place in the source, so its first words identify it. Numbers, quoted text and words from
/// either input are left out, because they change as the input shrinks.
fn wording<'a>(error: &'a str, inputs: [&'a str; 2]) -> impl Iterator<Item = &'a str> {
    let words = |text: &'a str| text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let head = error.split(['[', '\\']).flat_map(|part| part.split(" '")).next().unwrap_or_default();
    let is_own = move |word: &&str| {
        word.starts_with(char::is_alphabetic) && !inputs.iter().any(|input| words(input).any(|other| other == *word))
    };
    words(head).filter(is_own).take(TELLING_WORDS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_alike_if_their_first_own_words_are() {
        let alike =
            |a: &str, b: &str| is_same((&Fault::Error(a.into()), "x = Red"), (&Fault::Error(b.into()), "x = Blue"));
        assert!(alike("bad Red 1a", "bad Blue 2b") && alike("a b c d e f g h i", "a b c d e f g h j"));
        assert!(alike("bad char 'q' here", "bad char 'z' here"));
        assert!(!alike("code a1", "code b1") && !alike("a b c d e f g h", "a b c d e f g i"));
    }
}
