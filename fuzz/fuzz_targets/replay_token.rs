//! Checks that a replay token which can be decoded gives the same choices after it is encoded and decoded again.

#![no_main]

#[path = "../../crates/fitcheck-core/src/run/token.rs"]
mod token;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(choices) = token::decode(text) {
        assert_eq!(token::decode(&token::encode(&choices)), Some(choices));
    }
});
