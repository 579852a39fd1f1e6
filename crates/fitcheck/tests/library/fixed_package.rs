//! Runs a test as if it belonged to a small package that never changes.
//!
//! A run mixes the literals of its package into its random values. In fitcheck's own package, any edit to the source
//! would therefore change what a seed generates.

use std::process::Command;
use std::{env, fs, thread};

const IN_CHILD: &str = "IN_FIXED_PACKAGE";

/// The path and contents of each file. Together they hold a few literals of every type.
const FILES: [(&str, &str); 5] = [
    ("Cargo.toml", "[package]\n[dependencies]\nnear = { path = \"near\" }"),
    (
        "src/lib.rs",
        r#"if n == 4242 || n < -77 || x > 2.75 || c == 'q' || s == "key" { f(90, 1e9, 'é', "plain") } else { 61 }"#,
    ),
    (
        "src/deep/more.rs",
        "const WIDE: u64 = 5_000_000_000; let a = 3; let b = 2; let c = 0.3; let d = 'Z'; let e = b\"\\xff\";",
    ),
    ("examples/one.rs", "n == 808"),
    ("near/src/lib.rs", "n == 515"),
];

pub fn in_fixed_package(test: impl FnOnce()) {
    in_package(&FILES, test);
}

/// Starts the calling test again in a child process, whose package has these files. Only the child calls `test`.
pub fn in_package(files: &[(&str, &str)], test: impl FnOnce()) {
    if env::var_os(IN_CHILD).is_some() {
        test();
        return;
    }
    let package = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = package.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", thread::current().name().unwrap()]).env_remove("FITCHECK_MUTATING");
    let output = child.env(IN_CHILD, "1").env("CARGO_MANIFEST_DIR", package.path()).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
}
