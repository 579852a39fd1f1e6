//! No mutant harms the user's files or machine. All that is at risk here is made by the tests.

#![cfg(target_os = "linux")]

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::project::{ADULT, Project, can_confine, precious_folder, statuses};

/// One mutant forces the condition, and so runs `harm`.
fn guarded(harm: &str) -> Project {
    Project::library(format!("pub fn f(bad: bool) {{ if bad {{ {harm} }} }}\n#[test] fn t() {{ f(false); }}"))
}

fn verdict_on(project: &Project) -> String {
    let mutant = project.judge("--operator condition --include-noise only-noise").remove(0);
    format!("{} {}", mutant.status(), mutant.field("statusReason")).trim().to_owned()
}

/// A `sleep` whose argument no other process has, and a check on whether it runs.
fn sleeper(project_dir: &Path) -> (String, impl Fn() -> bool + use<>) {
    let seconds = format!(
        "600.{}",
        blake3::hash(project_dir.as_os_str().as_encoded_bytes()).as_bytes()[..4]
            .iter()
            .map(u8::to_string)
            .collect::<String>()
    );
    let start = format!("std::process::Command::new(\"setsid\").args([\"sleep\", \"{seconds}\"]).spawn().unwrap();");
    let is_running = move || {
        let commands =
            fs::read_dir("/proc").unwrap().flatten().filter_map(|it| fs::read(it.path().join("cmdline")).ok());
        commands.into_iter().any(|command| command == format!("sleep\0{seconds}\0").as_bytes())
    };
    (start, is_running)
}

#[test]
fn a_mutant_cannot_change_the_users_files() {
    if !can_confine() {
        return;
    }
    let (outside, temporary) = (precious_folder(), tempfile::tempdir().unwrap());
    let project = Project::library("");
    let files = [outside.path().join("a"), temporary.path().join("a"), project.root.join("a")];
    files.iter().for_each(|file| fs::write(file, "precious").unwrap());
    let harm = format!(
        "for file in {files:?}.into_iter().chain([\"a\"]) {{
            let _ = std::fs::write(file, \"spoilt\");
            let _ = std::fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0));
            let _ = std::fs::remove_file(file);
        }}"
    );
    let before = files.each_ref().map(|file| fs::metadata(file).unwrap().permissions());
    let project = project.with("src/lib.rs", guarded(&harm).read("src/lib.rs"));
    assert_eq!(verdict_on(&project), "Survived");
    assert_eq!(files.each_ref().map(|file| fs::read_to_string(file).unwrap()), ["precious"; 3]);
    assert_eq!(files.map(|file| fs::metadata(file).unwrap().permissions()), before);
}

#[test]
fn a_refused_write_is_named_with_the_way_to_allow_it() {
    if !can_confine() {
        return;
    }
    // Anywhere else might be in the system's temporary folder, where tests may create files.
    let project = Project::library("").with("logs/old", "");
    let (folder, file) = (project.root.join("logs"), project.root.join("logs/log"));
    let project =
        project.with("src/lib.rs", format!("{ADULT}#[test] fn logs() {{ std::fs::write({file:?}, \"\").unwrap(); }}"));
    let flag = format!("--allow-write {}", folder.display());
    project
        .fitcheck("")
        .expect(3, &format!("refused a write to {}/log, by the call `openat`", folder.display()))
        .expect(3, &flag);
    project.fitcheck(&flag).expect(0, "Mutation score");
}

#[test]
fn endless_use_of_anything_is_stopped_and_detected() {
    let cases = [
        ("let _: Vec<_> = std::iter::from_fn(|| Some(vec![1u8; 1 << 20])).collect();", "using too much memory"),
        ("let block = vec![0; 1 << 20]; loop { std::fs::write(\"big\", &block).unwrap(); }", "writing too much"),
        ("loop { println!(\"again\"); }", "taking too many steps"),
        ("std::thread::sleep(std::time::Duration::from_secs(99));", "waiting too long"),
    ];
    for (harm, reason) in cases {
        assert_eq!(verdict_on(&guarded(harm)), format!("Timeout stopped for {reason}"));
    }
}

#[test]
fn an_endless_constant_ends_its_build() {
    let source = "
        const fn count() -> usize { let mut n = 0; while n < 3 { n += 1; } n }
        pub struct Row(pub [u8; count()]);
        #[test] fn t() {}";
    for (attribute, reason) in [
        ("", "a constant takes longer to evaluate than the compiler allows"),
        ("#![warn(long_running_const_eval)]", "its build does not end within the limits"),
    ] {
        let project = Project::library(format!("{attribute}{source}"));
        project.fitcheck("--operator delete-assignment").expect(3, "1 invalid");
        assert_eq!(project.mutants()[0].field("statusReason"), reason);
    }
}

#[test]
fn no_process_outlives_the_run() {
    let dir = tempfile::tempdir().unwrap();
    let (start, is_running) = sleeper(dir.path());
    assert_eq!(verdict_on(&guarded(&start)), "Survived");
    assert!(!is_running());
}

#[test]
fn no_process_outlives_an_interrupted_or_killed_run() {
    for signal in [Signal::INT, Signal::KILL] {
        let dir = tempfile::tempdir().unwrap();
        let (start, is_running) = sleeper(dir.path());
        let project = guarded(&format!("{start} std::thread::sleep(std::time::Duration::MAX);"));
        let mut command = project.fitcheck_command("--operator condition --limit-factor 1000");
        let mut run = command.env("TMPDIR", dir.path()).stderr(Stdio::null()).spawn().unwrap();
        let comes_to = |state: bool| {
            (0..6000).any(|_| {
                is_running() == state || {
                    std::thread::sleep(Duration::from_millis(20));
                    false
                }
            })
        };
        assert!(comes_to(true));
        kill_process(Pid::from_child(&run), signal).unwrap();
        assert!(!run.wait().unwrap().success());
        assert!(comes_to(false));
    }
}

#[test]
fn a_pause_gives_no_timeout() {
    let source = "pub fn f(a: u8) -> u8 { a + a }\n#[test] fn t() { f(0); std::thread::sleep(std::time::Duration::from_millis(100)); }";
    let project = Project::library(source);
    let mut run = project.fitcheck_command("").stderr(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(run.stderr.take().unwrap()));
    assert!(lines.any(|line| line.unwrap().contains("Testing")));
    kill_process(Pid::from_child(&run), Signal::STOP).unwrap();
    std::thread::sleep(Duration::from_secs(8));
    kill_process(Pid::from_child(&run), Signal::CONT).unwrap();
    assert!(run.wait().unwrap().success());
    assert_eq!(statuses(&project.mutants()), ["Survived"; 3]);
}
