//! A throwaway project, and plain `cargo test` to check verdicts against.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// One function, with a test that misses its boundary.
pub const ADULT: &str = "\
pub fn is_adult(age: u8) -> bool {
    age >= 18
}

#[test]
fn ages() {
    assert!(is_adult(30) && !is_adult(5));
}
";
/// One mutant under `--operator arithmetic`, which the test kills.
pub const ADD: &str = "pub fn add(a: u8, b: u8) -> u8 { a + b }\n#[test] fn adds() { assert_eq!(add(2, 3), 5); }\n";
pub const ARITHMETIC: &str = "--operator arithmetic";
/// These make a cargo before 1.100 lay out its folders as later ones do. Cargo 1.89 cannot, and refuses the
/// second variable without the third.
pub const NEW_LAYOUT: [(&str, &str); 3] =
    [("RUSTC_BOOTSTRAP", "1"), ("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true"), ("CARGO_UNSTABLE_BUILD_DIR", "true")];
/// After this, a plain `cargo test` of a fixture is taken to hang.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Project {
    pub root: PathBuf,
    _dir: TempDir,
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug)]
pub struct Mutant {
    pub file: String,
    pub mutated: String,
    pub json: Value,
}

pub fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n{rest}\n")
}

impl Project {
    /// In a folder of this name, inside an otherwise empty one.
    pub fn named(name: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(dir.path()).unwrap().join(name);
        Self { root, _dir: dir }.with("Cargo.toml", manifest("subject", ""))
    }

    pub fn library(source: impl AsRef<[u8]>) -> Self {
        Self::named("subject").with("src/lib.rs", source)
    }

    pub fn with(self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    #[cfg(unix)]
    pub fn with_script(self, path: &str, contents: &str) -> Self {
        let project = self.with(path, contents);
        fs::set_permissions(project.root.join(path), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        project
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn command(&self, program: &str, args: &str) -> Command {
        let mut command = Command::new(program);
        command.args(args.split_whitespace()).current_dir(&self.root).stdin(Stdio::null());
        for name in ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "RUSTFLAGS", "RUSTDOCFLAGS", "CLICOLOR_FORCE"] {
            command.env_remove(name);
        }
        if let Some(toolchain) = std::env::var_os("FITCHECK_TEST_TOOLCHAIN") {
            // Cargo tells its tests the path of its own program, which rustup would not replace.
            command.env("RUSTUP_TOOLCHAIN", toolchain).env_remove("CARGO");
        }
        if std::env::var_os("FITCHECK_TEST_NEW_LAYOUT").is_some() {
            command.envs(NEW_LAYOUT);
        }
        command
    }

    /// It also runs on a system that cannot confine tests, which are our own here.
    pub fn fitcheck_command(&self, args: &str) -> Command {
        self.fitcheck_without_consent(&format!("--unconfined {args}"))
    }

    pub fn fitcheck_without_consent(&self, args: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_cargo-fitcheck"), &format!("fitcheck {args}"))
    }

    pub fn git(&self, args: &str) -> String {
        let settings =
            "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false -c protocol.file.allow=always";
        Output::of(&mut self.command("git", &format!("{settings} {args}"))).expect(0, "").stdout
    }

    /// Makes it a repository, with all of its files on the branch `main`.
    pub fn commit_all(&self) {
        ["init -q -b main", "add .", "commit -q -m start"].iter().for_each(|args| drop(self.git(args)));
    }

    pub fn fitcheck(&self, args: &str) -> Output {
        Output::of(&mut self.fitcheck_command(args))
    }

    /// The mutants of a run that must succeed, and that explains nothing.
    pub fn judge(&self, args: &str) -> Vec<Mutant> {
        self.fitcheck(&format!("--no-explain {args}")).expect(0, "");
        self.mutants()
    }

    /// With time to spare, so that a slow machine finds as much.
    pub fn explain(&self, args: &str) -> Vec<Mutant> {
        self.fitcheck(&format!("--explain-seconds 12 {args}")).expect(0, "");
        self.mutants()
    }

    pub fn report(&self) -> Value {
        serde_json::from_str(&self.read("target/fitcheck/report.json")).unwrap()
    }

    pub fn mutants(&self) -> Vec<Mutant> {
        let report = self.report();
        let files = report["files"].as_object().unwrap().iter();
        files
            .flat_map(|(path, file)| file["mutants"].as_array().unwrap().iter().map(|it| Mutant::new(path, file, it)))
            .collect()
    }

    /// Judges, and then makes each edit for real.
    pub fn judge_and_check(&self, cargo_args: &str, own_args: &str) -> Vec<Mutant> {
        let mutants = self.judge(&format!("{own_args} {cargo_args}"));
        for mutant in &mutants {
            let expected: &[&str] = match mutant.status() {
                "Killed" | "Timeout" => &["fails", "hangs"],
                "CompileError" => &["does not build"],
                "Ignored" if !mutant.field("statusReason").starts_with("equivalent") => continue,
                _ => &["passes"],
            };
            let (path, original) = (self.root.join(&mutant.file), self.read(&mutant.file));
            fs::write(&path, &mutant.mutated).unwrap();
            let seen = if mutant.field("statusReason").contains("takes longer to evaluate") {
                // `cargo_test` caps lints, and only a lint ends this build.
                Output::of(&mut self.command("cargo", "test --no-run")).expect(101, "taking a long time");
                "does not build"
            } else {
                self.cargo_test(cargo_args)
            };
            fs::write(&path, original).unwrap();
            assert!(expected.contains(&seen), "with cargo test it {seen}: {}", mutant.json);
        }
        mutants
    }

    pub fn cargo_test(&self, args: &str) -> &'static str {
        let cargo = |verb: &str| {
            let mut command = self.command(
                "cargo",
                &format!("{verb} --config build.rustflags=['--cap-lints=allow','-Cdebuginfo=0'] {args}"),
            );
            command.env("RUST_BACKTRACE", "0").stdout(Stdio::null()).stderr(Stdio::null());
            #[cfg(unix)]
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
            command
        };
        if !cargo("test --no-run").status().unwrap().success() {
            return "does not build";
        }
        let (mut child, started) = (cargo("test").spawn().unwrap(), Instant::now());
        while child.try_wait().unwrap().is_none() && started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(5));
        }
        if child.try_wait().unwrap().is_none() {
            kill_all(&mut child);
            return "hangs";
        }
        if child.wait().unwrap().success() { "passes" } else { "fails" }
    }
}

/// On Windows cargo takes its tests with it.
fn kill_all(cargo: &mut Child) {
    #[cfg(unix)]
    rustix::process::kill_process_group(rustix::process::Pid::from_child(cargo), rustix::process::Signal::KILL)
        .unwrap();
    let _ = cargo.kill();
    cargo.wait().unwrap();
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn expect(self, code: i32, text: &str) -> Self {
        let all = format!("{}{}", self.stderr, self.stdout);
        assert!(
            self.code == code && all.contains(text),
            "wanted exit {code} and `{text}`, got exit {}:\n{all}",
            self.code
        );
        self
    }
}

impl Mutant {
    fn new(path: &str, file: &Value, json: &Value) -> Self {
        let source = file["source"].as_str().unwrap();
        let [start, end] = ["start", "end"].map(|edge| {
            let [line, column] = ["line", "column"].map(|key| json["location"][edge][key].as_u64().unwrap() as usize);
            let start: usize = source.split_inclusive('\n').take(line - 1).map(str::len).sum();
            let units: Vec<u16> = source[start..].encode_utf16().take(column - 1).collect();
            start + String::from_utf16(&units).unwrap().len()
        });
        let mutated = [&source[..start], json["replacement"].as_str().unwrap(), &source[end..]].concat();
        Self { file: path.to_owned(), mutated, json: json.clone() }
    }

    pub fn field(&self, name: &str) -> &str {
        self.json[name].as_str().unwrap_or_default()
    }

    pub fn status(&self) -> &str {
        self.field("status")
    }

    pub fn has_own_build(&self) -> bool {
        self.json["ownBuild"] == true
    }
}

pub fn statuses(mutants: &[Mutant]) -> Vec<&str> {
    mutants.iter().map(Mutant::status).collect()
}

/// Whether this system refuses mutants' writes, and shows what they attempt. If not, the calling test must return,
/// and this says that it was skipped.
pub fn can_confine() -> bool {
    static CAN: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        let project = Project::library("");
        let test = format!("#[test] fn writes() {{ std::fs::write({:?}, \"\").unwrap(); }}", project.root.join("new"));
        let project = project.with("src/lib.rs", format!("{ADD}{test}"));
        project.fitcheck("--no-explain --no-doc").stderr.contains("the sandbox refused a write")
    });
    if !*CAN {
        // The test harness would hide what `eprintln!` prints.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        let line = format!("skipped: {test}, since this system cannot confine and watch tests\n");
        std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
    }
    *CAN
}

/// A folder for files that must not be harmed. It is outside the tested project.
pub fn precious_folder() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// The seeds that `FITCHECK_TEST_SEEDS=FROM..TO` asks for, or else the `usual` ones.
pub fn seeds_or(usual: Range<u64>) -> Range<u64> {
    std::env::var("FITCHECK_TEST_SEEDS").map_or(usual, |range| {
        let (from, to) = range.split_once("..").unwrap();
        from.parse().unwrap()..to.parse().unwrap()
    })
}
