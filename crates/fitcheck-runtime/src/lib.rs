//! The code that `cargo fitcheck` compiles into the crate under test, and the protocols by which it talks to that code.
//!
//! There are four such libraries. The *probe*, in the folder `probe`, is linked into every woven program. The *caller*,
//! in the folder `caller`, turns the tested crate into a program that calls the crate's functions on request. The *coverage
//! probe*, in the folder `coverage`, is linked into the programs that `cargo fitcheck fuzz` runs. The *hook*, in the
//! folder `hook`, logs and changes the calls of single functions.
//!
//! This crate holds them as text, because the user's own compiler must build them. They may use only what Rust 1.89
//! has, and no dependency. In fitcheck's repository, unpublished packages in the folder `lint` compile the same
//! files, so that rustfmt, clippy and editors see them.
//!
//! This crate is a part of `cargo-fitcheck`, and its API may change in any release.

#[path = "../probe/forks.rs"]
pub mod forks;
#[path = "../probe/shared_memory.rs"]
pub mod shared_memory;
#[path = "../caller/wire.rs"]
pub mod wire;

/// The name of the root file, in both [`PROBE_FILES`] and [`CALLER_FILES`].
pub const ROOT_FILE: &str = "lib.rs";

macro_rules! embed {
    ($folder:literal: $($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../", $folder, "/", $name)))),*]
    };
}

/// The name and the text of each file of the probe.
pub const PROBE_FILES: &[(&str, &str)] = embed!("probe":
    "clock.rs", "constants.rs", "files.rs", "forks.rs", "lib.rs", "overrides.rs", "server.rs", "shared_memory.rs",
    "steps.rs", "threads.rs", "unix.rs", "values.rs", "variables.rs", "windows.rs",
);

/// The name and the text of each file of the caller. The library's `LAW_FILES` must be written to the same folder.
pub const CALLER_FILES: &[(&str, &str)] = embed!("caller":
    "choose.rs", "input.rs", "laws.rs", "lib.rs", "make.rs", "observer.rs", "operation.rs", "serve.rs", "system.rs", "wire.rs",
);

/// The name and the text of the coverage probe's one file.
pub const COVERAGE_FILES: &[(&str, &str)] = embed!("coverage": "lib.rs");

/// The text of the hook, which becomes a module of the tested crate.
pub const HOOK: &str = include_str!("../hook/lib.rs");

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::fs;
    use std::path::Path;

    use super::*;

    /// A file that is left out would compile in this repository, and fail only on a user's machine.
    #[test]
    fn every_file_is_embedded() {
        for (folder, files) in [("probe", PROBE_FILES), ("caller", CALLER_FILES), ("coverage", COVERAGE_FILES)] {
            let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
            let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
            let on_disk: BTreeSet<String> = names.filter(|name| name.ends_with(".rs")).collect();
            let embedded: BTreeSet<String> = files.iter().map(|&(name, _)| name.to_owned()).collect();
            assert_eq!(embedded, on_disk);
        }
    }
}
