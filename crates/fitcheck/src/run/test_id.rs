//! Which property is running: its name, where its failures are saved, and how to run it again.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

const FOLDER: &str = "fitcheck-failures";
const LONGEST_FILE_NAME: usize = 120;

thread_local! {
    /// How many properties each test has started.
    static RUNS: RefCell<BTreeMap<String, usize>> = const { RefCell::new(BTreeMap::new()) };
}

pub struct TestId {
    /// As the test harness knows it. A doctest has none.
    test: Option<String>,
    /// The test's name, and a number for each further property in it.
    pub name: String,
    saved_as: String,
    /// The name of its test program, without cargo's hash.
    program: String,
}

impl TestId {
    /// `function` is the path of the property's function or closure, and `input` that of its input's type.
    pub fn next(function: &str, input: &str) -> Self {
        let program = env::current_exe().unwrap_or_default();
        let program = program.file_stem().unwrap_or_default().to_string_lossy();
        Self::next_in(&program, std::thread::current().name(), function, input)
    }

    fn next_in(program: &str, thread: Option<&str>, function: &str, input: &str) -> Self {
        let is_doctest = program == "rust_out";
        let program =
            if is_doctest { "doctests" } else { program.rsplit_once('-').map_or(program, |it| it.0) }.to_owned();
        // The harness names each test's thread. Without threads, the function's path is the next best.
        let thread = thread.filter(|&name| name != "main").map(str::to_owned);
        let path = function.split_once("::").map_or(function, |it| it.1).replace("::{{closure}}", "");
        let name = thread.unwrap_or(path);
        let number = RUNS.with_borrow_mut(|runs| *runs.entry(name.clone()).and_modify(|runs| *runs += 1).or_insert(1));
        let test = (!is_doctest).then(|| name.clone());
        let name = if number == 1 { name } else { format!("{name}#{number}") };
        // A doctest's name changes whenever it moves, so those with one type of input share their failures.
        let type_names = input
            .split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':')
            .filter_map(|path| path.rsplit(':').next());
        let saved_as = if is_doctest {
            type_names.filter(|name| !name.is_empty()).collect::<Vec<_>>().join("-")
        } else {
            name.clone()
        };
        Self { test, name, saved_as, program }
    }

    /// Properties nested in `run` take no numbers from later ones, which a child that skips `run` must agree on.
    pub fn keeping_numbers<T>(run: impl FnOnce() -> T) -> T {
        let (before, result) = (RUNS.with_borrow(Clone::clone), run());
        RUNS.set(before);
        result
    }

    pub fn shares_saved_failures(&self) -> bool {
        self.test.is_none()
    }

    /// Tells this property's replay token from those of others that the same command runs.
    pub fn key(&self) -> String {
        digest(self.program.bytes().chain(self.name.bytes()))
    }

    /// From the package's folder.
    pub fn saved_path(&self) -> PathBuf {
        let safe = |c: char| if c.is_ascii_alphanumeric() || matches!(c, '_' | '.') { c } else { '-' };
        let mut name: String = self.saved_as.replace("::", ".").chars().map(safe).collect();
        if name.len() > LONGEST_FILE_NAME || !self.saved_as.is_ascii() {
            name.truncate(LONGEST_FILE_NAME);
            name += &digest(self.saved_as.bytes());
        }
        Path::new(FOLDER).join(&self.program).join(name + ".txt")
    }

    /// For this test program to run only this test.
    pub fn harness_arguments(&self) -> Vec<&str> {
        self.test.iter().flat_map(|test| ["--exact", test, "--include-ignored", "--nocapture"]).collect()
    }

    pub fn command(&self) -> String {
        let mut command = "cargo test".to_owned();
        if let Ok(package) = env::var("CARGO_PKG_NAME") {
            command += &format!(" -p {package}");
        }
        if env::current_exe().is_ok_and(|path| path.parent().is_some_and(|folder| folder.ends_with("release/deps"))) {
            command += " --release";
        }
        let Some(test) = &self.test else { return command + " --doc" };
        let is_ignored = env::args_os().any(|argument| argument == "--ignored" || argument == "--include-ignored");
        let quote = if test.chars().all(|c| c.is_alphanumeric() || c == '_' || c == ':') { "" } else { "'" };
        format!(
            "{command} -- --exact {quote}{}{quote}{}",
            test.replace('\'', r"'\''"),
            if is_ignored { " --include-ignored" } else { "" }
        )
    }
}

/// FNV-1a, which unlike the standard hasher is the same in every release.
fn digest(bytes: impl Iterator<Item = u8>) -> String {
    format!("{:06x}", bytes.fold(0x811c_9dc5u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)) >> 8)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(program: &str, thread: &str) -> [String; 3] {
        let id = TestId::next_in(program, Some(thread), "app::m::f::{{closure}}", "(alloc::Vec<u8>, a::My_type)");
        let path = id.saved_path().iter().skip(1).map(|it| it.to_string_lossy()).collect::<Vec<_>>().join("/");
        [id.name.clone(), path, id.command().split_once(" --").unwrap().1.replace("release --", "")]
    }

    #[test]
    fn a_property_is_named_for_its_thread_or_else_its_function() {
        assert_eq!(names("my-app-12ab", "m::a_b"), ["m::a_b", "my-app/m.a_b.txt", " --exact m::a_b"]);
        assert_eq!(names("app", "main"), ["m::f", "app/m.f.txt", " --exact m::f"]);
        assert_eq!(names("rust_out", "main"), ["m::f#2", "doctests/Vec-u8-My_type.txt", "doc"]);
    }

    #[test]
    fn any_name_gives_a_file_of_its_own_and_a_command_that_a_shell_reads() {
        assert_eq!(names("app", "it's/a")[1..], ["app/it-s-a.txt", r" --exact 'it'\''s/a'"]);
        assert_ne!(names("app", "é")[1], names("app", "è")[1]);
        let lengths = [120, 121, 300].map(|length| names("app", &"a".repeat(length))[1].len() - "app/.txt".len());
        assert_eq!(lengths, [120, 126, 126]);
    }
}
