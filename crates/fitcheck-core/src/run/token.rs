//! Writes a case's choices as text, such as `1.7.0`, for `FITCHECK_REPLAY` and for saved failures.
//!
//! The fuzz targets include this file by its path, so it may import nothing from this crate.

/// The text for a case that makes no choices.
pub const EMPTY: &str = "none";

pub fn encode(choices: &[i128]) -> String {
    if choices.is_empty() {
        EMPTY.to_owned()
    } else {
        choices.iter().map(i128::to_string).collect::<Vec<_>>().join(".")
    }
}

pub fn decode(text: &str) -> Option<Vec<i128>> {
    if text == EMPTY { Some(Vec::new()) } else { text.split('.').map(|number| number.parse().ok()).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Runner, any};

    #[test]
    fn choices_survive_the_round_trip() {
        Runner::new().seed(1).run(any::<Vec<i128>>(), |choices| decode(&encode(&choices)) == Some(choices)).unwrap();
        assert_eq!(["", "1..2", "1.x"].map(decode), [None, None, None]);
    }
}
