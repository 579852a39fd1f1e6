//! Checks that adding to a file of saved failures loses none of its entries, whatever bytes the file holds.

#![no_main]
#![allow(dead_code, reason = "only reading and writing are used")]

#[path = "../../crates/fitcheck-core/src/run/saved.rs"]
mod saved;
#[path = "../../crates/fitcheck-core/src/run/shorten.rs"]
mod shorten;
#[path = "../../crates/fitcheck-core/src/run/token.rs"]
mod token;

libfuzzer_sys::fuzz_target!(|input: (&[u8], Vec<i128>, &str)| {
    let (file, choices, shown) = input;
    let path = std::env::temp_dir().join(format!("fitcheck-fuzz-{}", std::process::id()));
    std::fs::write(&path, file).unwrap();
    let read = || saved::load(&path).entries.into_iter().map(|entry| entry.choices).collect::<Vec<_>>();
    let before = read();
    if saved::append(&path, &choices, shown, 1).is_ok() {
        let after = read();
        assert!(before.iter().chain([&choices]).all(|entry| after.contains(entry)));
    }
    std::fs::remove_file(path).unwrap();
});
