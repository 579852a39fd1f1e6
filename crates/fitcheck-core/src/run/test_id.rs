//! The identity of the running property: its name, where its failures are saved, and how to run it again.

use std::backtrace::Backtrace;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

const LONGEST_FILE_NAME: usize = 120;

thread_local! {
    /// How many properties each test has started.
    static RUNS: RefCell<BTreeMap<String, usize>> = const { RefCell::new(BTreeMap::new()) };
}

pub struct TestId {
    /// The test's name, as the test harness knows it. It is `None` for a doctest.
    test: Option<String>,
    /// The property's name. This is the test's name, with `#2`, `#3` and so on for further properties in the same
    /// test.
    pub name: String,
    /// The name from which the file of saved failures gets its own.
    saved_as: String,
    /// The name of the test program, without the hash that cargo adds.
    program: String,
    naming: Naming,
}

/// How sure it is that the harness knows the test by its name.
#[derive(Clone, Copy, PartialEq)]
enum Naming {
    /// The thread is named after the function that holds the property, or the test is a doctest.
    Sure,
    /// The thread has another name. The test may have called a helper, or may have started that thread itself.
    ByThread,
    /// The thread has no name, and the function may be a helper.
    ByFunction,
}

impl TestId {
    /// Names the next property of the current test. `function` is the path of the property's function or closure,
    /// and `input` is the path of its input's type.
    pub fn next(function: &str, input: &str) -> Self {
        let program = env::current_exe().unwrap_or_default();
        let program = program.file_stem().unwrap_or_default().to_string_lossy();
        Self::next_in(&program, std::thread::current().name(), function, input)
    }

    fn next_in(program: &str, thread: Option<&str>, function: &str, input: &str) -> Self {
        let is_doctest = program == "rust_out";
        let program =
            if is_doctest { "doctests" } else { program.rsplit_once('-').map_or(program, |(name, _hash)| name) }
                .to_owned();
        // The harness names each test's thread after the test. If tests run on the main thread, the function's path
        // stands in.
        let thread = thread.filter(|&name| name != "main").map(str::to_owned);
        let path = function.split_once("::").map_or(function, |(_crate, path)| path).replace("::{{closure}}", "");
        let naming = match &thread {
            _ if is_doctest || thread.as_ref() == Some(&path) => Naming::Sure,
            Some(_) => Naming::ByThread,
            None => Naming::ByFunction,
        };
        let name = thread.unwrap_or(path);
        let number = RUNS.with_borrow_mut(|runs| *runs.entry(name.clone()).and_modify(|runs| *runs += 1).or_insert(1));
        let test = (!is_doctest).then(|| name.clone());
        let name = if number == 1 { name } else { format!("{name}#{number}") };
        // A doctest's name changes whenever the doctest moves. So its failures are saved under its input's type
        // instead, in a file that it shares with other doctests.
        let type_names = input
            .split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':')
            .filter_map(|path| path.rsplit(':').next());
        let saved_as = if is_doctest {
            type_names.filter(|name| !name.is_empty()).collect::<Vec<_>>().join("-")
        } else {
            name.clone()
        };
        Self { test, name, saved_as, program, naming }
    }

    /// Calls `run`, and then forgets the numbers that any nested properties took.
    ///
    /// A child process skips the properties before its own, and so never sees what is nested in them. It must still
    /// give each property the same number as its parent does.
    pub fn keeping_numbers<T>(run: impl FnOnce() -> T) -> T {
        let before = RUNS.with_borrow(Clone::clone);
        let result = run();
        RUNS.set(before);
        result
    }

    pub fn shares_saved_failures(&self) -> bool {
        self.test.is_none()
    }

    /// Returns the key that starts this property's replay tokens. One command may run several properties, and only
    /// the one with this key replays the token.
    pub fn key(&self) -> String {
        digest(self.program.bytes().chain(self.name.bytes()))
    }

    /// Returns the path of the property's file within the folder of saved failures.
    pub fn saved_path(&self) -> PathBuf {
        let safe = |c: char| if c.is_ascii_alphanumeric() || matches!(c, '_' | '.') { c } else { '-' };
        let mut name: String = self.saved_as.replace("::", ".").chars().map(safe).collect();
        if name.len() > LONGEST_FILE_NAME || !self.saved_as.is_ascii() {
            name.truncate(LONGEST_FILE_NAME);
            name += &digest(self.saved_as.bytes());
        }
        Path::new(&self.program).join(name + ".txt")
    }

    /// Returns the arguments that make this test program run only this test.
    pub fn harness_arguments(&self) -> Vec<&str> {
        self.test.iter().flat_map(|test| ["--exact", test, "--include-ignored", "--nocapture"]).collect()
    }

    /// Returns the `cargo test` command that runs this test again.
    pub fn command(&self) -> String {
        // Only a backtrace shows whether the harness started this thread.
        let is_on_harness_thread = || Backtrace::force_capture().to_string().contains(" test::run_test");
        self.command_for(self.naming == Naming::Sure || self.naming == Naming::ByThread && is_on_harness_thread())
    }

    /// Like [`Self::command`], but takes no time. The command may run the package's other tests too.
    pub fn quick_command(&self) -> String {
        self.command_for(self.naming == Naming::Sure)
    }

    fn command_for(&self, is_name_known: bool) -> String {
        let mut command = "cargo test".to_owned();
        if let Ok(package) = env::var("CARGO_PKG_NAME") {
            command += &format!(" -p {package}");
        }
        if env::current_exe().is_ok_and(|path| path.parent().is_some_and(|folder| folder.ends_with("release/deps"))) {
            command += " --release";
        }
        let Some(test) = &self.test else { return command + " --doc" };
        let is_ignored = env::args_os().any(|argument| argument == "--ignored" || argument == "--include-ignored");
        if !is_name_known {
            return command + " --no-fail-fast" + if is_ignored { " -- --include-ignored" } else { "" };
        }
        let quote = if test.chars().all(|c| c.is_alphanumeric() || c == '_' || c == ':') { "" } else { "'" };
        format!(
            "{command} -- --exact {quote}{}{quote}{}",
            test.replace('\'', r"'\''"),
            if is_ignored { " --include-ignored" } else { "" }
        )
    }
}

/// Returns a short FNV-1a hash. Unlike the standard hasher, FNV-1a gives the same result in every Rust release.
fn digest(bytes: impl Iterator<Item = u8>) -> String {
    format!("{:06x}", bytes.fold(0x811c_9dc5u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)) >> 8)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(program: &str, thread: &str) -> [String; 3] {
        let id = TestId::next_in(program, Some(thread), "app::m::f::{{closure}}", "(alloc::Vec<u8>, a::My_type)");
        let path = id.saved_path().iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        [id.name.clone(), path, id.command_for(true).split_once(" --").unwrap().1.replace("release --", "")]
    }

    #[test]
    fn a_property_is_named_for_its_thread_or_else_its_function() {
        assert_eq!(names("my-app-12ab", "m::a_b"), ["m::a_b", "my-app/m.a_b.txt", " --exact m::a_b"]);
        assert_eq!(names("app", "main"), ["m::f", "app/m.f.txt", " --exact m::f"]);
        assert_eq!(names("rust_out", "main"), ["m::f#2", "doctests/Vec-u8-My_type.txt", "doc"]);
    }

    #[test]
    fn keys_are_the_first_24_bits_of_the_published_fnv_1a_test_vectors() {
        assert_eq!(["", "a", "foobar"].map(|text| digest(text.bytes())), ["811c9d", "e40c29", "bf9cf9"]);
    }

    #[test]
    fn any_name_gives_a_file_of_its_own_and_a_command_that_a_shell_reads() {
        assert_eq!(names("app", "it's/a")[1..], ["app/it-s-a.txt", r" --exact 'it'\''s/a'"]);
        assert_ne!(names("app", "é")[1], names("app", "è")[1]);
        let lengths = [120, 121, 300].map(|length| names("app", &"a".repeat(length))[1].len() - "app/.txt".len());
        assert_eq!(lengths, [120, 126, 126]);
    }
}
