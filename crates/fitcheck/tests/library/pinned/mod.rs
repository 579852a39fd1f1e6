//! What seeded runs do, down to each case. The other tests say what is right; these show any change.
//!
//! `UPDATE_EXPECT=1 cargo test --all-features` writes the `.txt` files anew, to be read in the diff.

mod liars;
mod printed;
mod reports;
mod shrinks;
mod specs;
mod values;

use std::fmt::Debug;
use std::process::Command;
use std::{env, fs, thread};

const IN_CHILD: &str = "PINNED_IN_CHILD";

const MANIFEST: &str = r#"[package]
[dependencies]
near = { path = "near" }
  fitcheck = { path = "far" }
[dev-dependencies]
far = { path = "far" }"#;

/// Runs draw on their package's literals, so they get a package that does not change.
const PACKAGE: [(&str, &str); 13] = [
    ("Cargo.toml", MANIFEST),
    ("far/Cargo.toml", ""),
    ("far/src/lib.rs", "n == 919"),
    ("node_modules/file.rs", "n == 313"),
    ("cache/CACHEDIR.TAG", "n == 414"),
    ("cache/file.rs", "n == 212"),
    (
        "src/lib.rs",
        r#"if n == 4242 || n < -77 || x > 2.75 || c == 'q' || s == "key" { f(90, 1e9, 'é', "plain") } else { 61 }"#,
    ),
    (
        "src/deep/more.rs",
        "const WIDE: u64 = 5_000_000_000; let a = 3; let b = 2; let c = 0.3; let d = 'Z'; let e = b\"\\xff\";",
    ),
    ("examples/one.rs", "n == 808"),
    ("near/Cargo.toml", ""),
    ("near/src/lib.rs", "n == 515"),
    ("target/built.rs", "n == 616"),
    (".hidden/file.rs", "n == 717"),
];

/// Starts the calling test again in that package, and there compares its transcript with `name.txt`.
fn pin(name: &str, transcript: impl FnOnce() -> String) {
    if env::var_os(IN_CHILD).is_some() {
        return compare(name, &transcript());
    }
    let package = tempfile::tempdir().unwrap();
    for (path, text) in PACKAGE.map(|(path, text)| (package.path().join(path), text)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", thread::current().name().unwrap()]).env_remove("FITCHECK_MUTATING");
    let output = child.env(IN_CHILD, "1").env("CARGO_MANIFEST_DIR", package.path()).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
}

fn compare(name: &str, transcript: &str) {
    let file = format!("{}/tests/library/pinned/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    expect_test::expect_file![file].assert_eq(transcript);
}

/// In ASCII, since which characters `Debug` escapes changes with Unicode's version.
fn shown(value: &impl Debug) -> String {
    let text = format!("{value:?}");
    match text.is_ascii() {
        true => text,
        false => {
            text.chars().map(|it| if it.is_ascii() { it.into() } else { it.escape_unicode().to_string() }).collect()
        }
    }
}

/// Some of the values, and a digest of them all.
fn digest(values: &[String]) -> String {
    let hash = values
        .iter()
        .flat_map(|it| it.bytes().chain([0]))
        .fold(0u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(16_777_619));
    let some: Vec<&str> = values.iter().step_by(values.len() / 5 + 1).map(|it| &it[..it.len().min(40)]).collect();
    format!("{} #{hash:08x}: {}", values.len(), some.join(" | "))
}

/// Without the numbers of lines, which any edit moves.
fn placeless(text: impl ToString) -> String {
    let is_in_place = |it: char| it == ':' || it.is_ascii_digit();
    let parts: Vec<String> =
        text.to_string().split(".rs:").map(|it| it.trim_start_matches(is_in_place).into()).collect();
    parts.join(".rs") + "\n"
}
