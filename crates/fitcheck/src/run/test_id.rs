//! Which property is running: its name, where its failures are saved, and how to run it again.

use std::cell::RefCell;
use std::env;
use std::panic::Location;
use std::path::{Path, PathBuf};

const FOLDER: &str = "fitcheck-failures";
const LONGEST_FILE_NAME: usize = 120;

pub struct TestId {
    /// As the test harness knows it. A doctest has none.
    test: Option<String>,
    /// The test's name, and a number for each further property in it.
    pub name: String,
    /// The name of its test program, without cargo's hash.
    program: String,
}

impl TestId {
    /// `function` is the path of the property's function or closure.
    #[track_caller]
    pub fn current(function: &str) -> Self {
        thread_local!(static PLACES: RefCell<Vec<(String, &'static Location<'static>)>> = const { RefCell::new(Vec::new()) });
        let program =
            env::current_exe().unwrap_or_default().file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let is_doctest = program == "rust_out";
        let program =
            if is_doctest { "doctests" } else { program.rsplit_once('-').map_or(program.as_str(), |it| it.0) }
                .to_owned();
        // The harness names each test's thread. Without threads, the function's path is the next best.
        let thread = std::thread::current().name().filter(|&name| name != "main").map(str::to_owned);
        let path = function.split_once("::").map_or(function, |it| it.1).replace("::{{closure}}", "");
        let name = thread.unwrap_or(path);
        let caller = (name.clone(), Location::caller());
        let earlier = PLACES.with_borrow_mut(|places| {
            places.extend((!places.contains(&caller)).then(|| caller.clone()));
            places.iter().take_while(|&place| *place != caller).filter(|place| place.0 == name).count()
        });
        Self {
            test: (!is_doctest).then(|| name.clone()),
            name: if earlier == 0 { name } else { format!("{name}#{}", earlier + 1) },
            program,
        }
    }

    /// Tells this property's replay token from those of others that the same command runs.
    pub fn key(&self) -> String {
        let bytes = self.program.bytes().chain(self.name.bytes());
        let fnv = bytes.fold(0x811c_9dc5u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        format!("{:06x}", fnv >> 8)
    }

    /// From the package's folder.
    pub fn saved_path(&self) -> PathBuf {
        let safe = |c: char| if c.is_ascii_alphanumeric() || matches!(c, '_' | '.') { c } else { '-' };
        let mut name: String = self.name.replace("::", ".").chars().map(safe).collect();
        if name.len() > LONGEST_FILE_NAME || !self.name.is_ascii() {
            name.truncate(LONGEST_FILE_NAME);
            name += &self.key();
        }
        Path::new(FOLDER).join(&self.program).join(name + ".txt")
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
