//! `cargo fitcheck watch`, while files are saved.

use std::io::{BufRead, BufReader};
use std::process::Child;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::project::{ADULT, Output, Project};

/// No step should come near this.
const PATIENCE: Duration = Duration::from_secs(120);

struct Watcher {
    process: Child,
    lines: Receiver<String>,
}

impl Watcher {
    fn start(project: &Project) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        let mut command = project.fitcheck_command("watch --no-explain --no-doc --operator boundary");
        let process = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            BufReader::new(reader).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { process, lines }
    }

    /// All that is printed up to the end of the first line that has `words`.
    #[track_caller]
    fn until(&self, words: &str) -> String {
        let mut text = String::new();
        while !text.contains(words) {
            text +=
                &(self.lines.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no `{words}` after:\n{text}")) + "\n");
        }
        text
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.process), Signal::INT);
        let _ = self.process.wait();
    }
}

#[test]
fn each_save_prints_what_has_changed_and_no_mistake_ends_the_watch() {
    let project = Project::library(ADULT);
    let watcher = Watcher::start(&project);
    assert!(watcher.until("Watching for saves").contains("Mutation score: 0.0%"));

    let test = "#[test] fn eighteen() { assert!(subject::is_adult(18)); }";
    let project = project.with("tests/new/main.rs", test);
    let text = watcher.until("Mutation score");
    assert!(
        text.contains("Saved: tests/new/main.rs")
            && text.contains("Newly killed: 1 mutant")
            && text.contains("from 0.0%"),
        "{text}"
    );

    let project = project.with("src/lib.rs", ADULT.replace(">= 18", ">= \"18\""));
    let text = watcher.until("Watching for saves");
    assert!(text.contains("mismatched types") && text.lines().count() < 20, "{text}");
    let project = project.with("src/lib.rs", ADULT.replace(">= 18", ">= 19"));
    assert!(watcher.until("Watching for saves").contains("eighteen"));
    let project = project.with("Cargo.toml", "[package");
    watcher.until("Watching for saves");

    let project = project
        .with("src/lib.rs", ADULT.replace(">= 18", ">= 17"))
        .with("Cargo.toml", crate::project::manifest("subject", ""));
    assert!(watcher.until("Edited").contains("`is_adult` in src/lib.rs: 1 survived"));
    assert!(watcher.until("Mutation score").contains("Newly surviving: 1 mutant"));
    assert_eq!(project.mutants()[0].status(), "Survived");
}

#[test]
fn mending_an_ignored_file_that_failed_the_first_run_starts_another() {
    if !crate::project::can_confine() {
        return;
    }
    let test = "#[test] fn local() { assert_eq!(std::fs::read(\"local.txt\").unwrap(), b\"good\"); }";
    let project = Project::library(format!("{ADULT}{test}")).with(".gitignore", "local.txt").with("local.txt", "bad");
    let watcher = Watcher::start(&project);
    assert!(!watcher.until("Watching for saves").contains("Mutation score"));
    let _project = project.with("local.txt", "good");
    assert!(watcher.until("Mutation score").contains("Saved: local.txt"));
}

#[test]
fn a_newer_save_cancels_the_run_in_hand_which_never_holds_up_the_users_cargo() {
    // The script runs in the build, while cargo holds the lock on its folder. It waits only in fitcheck's build.
    let script = |waits: bool| {
        format!(
            "fn main() {{ if {waits} && std::env::var(\"OUT_DIR\").unwrap().contains(\"fitcheck-work\") {{
                std::fs::write(\"../waiting\", \"\").unwrap(); std::thread::sleep(std::time::Duration::from_secs(1000)); }} }}"
        )
    };
    let project = Project::library(ADULT).with("build.rs", script(true));
    let watcher = Watcher::start(&project);
    watcher.until("Building");
    while !project.root.with_file_name("waiting").exists() {
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(!Output::of(&mut project.command("cargo", "check")).expect(0, "").stderr.contains("build directory"));
    let _project = project.with("build.rs", script(false));
    assert!(!watcher.until("Watching for saves").contains("error"));
}
