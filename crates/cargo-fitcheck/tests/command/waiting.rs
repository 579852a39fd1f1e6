//! Tests that wait: for good, for a while, or on a fixed port.

use crate::project::{ARITHMETIC, Project, can_confine, statuses};

/// A project with one mutant for each of the `waits`. Only the mutant runs its wait, and its test passes if that ends.
fn waiting_under_mutants(waits: &[&str]) -> Project {
    let mut source = "use std::{io::*, net::*, sync::mpsc::*, thread::*, time::*};
        unsafe extern \"C\" { fn ualarm(micros: u32, interval: u32) -> u32; fn signal(number: i32, handler: extern \"C\" fn(i32)); }
        #[cfg(test)] fn connected() -> [TcpStream; 2] {
            let listener = TcpListener::bind(\"127.0.0.1:0\").unwrap();
            [TcpStream::connect(listener.local_addr().unwrap()).unwrap(), listener.accept().unwrap().0]
        }
        #[cfg(test)] const MOMENT: Duration = Duration::from_millis(400);\n"
        .to_owned();
    for (number, wait) in waits.iter().enumerate() {
        source += &format!(
            "pub fn f{number}(a: u8) -> u8 {{ a + 1 }}\n#[test] fn t{number}() {{ if f{number}(1) != 2 {{ {wait} }} }}\n"
        );
    }
    Project::library(source)
}

#[test]
fn a_test_that_nothing_can_wake_is_a_timeout_for_that_reason() {
    if !can_confine() {
        return;
    }
    let project = waiting_under_mutants(&[
        "let (_sender, receiver) = channel::<u8>(); receiver.recv().unwrap();",
        "spawn(park).join().unwrap();",
        "let [mut ours, _theirs] = connected(); ours.read_exact(&mut [0]).unwrap();",
        "TcpListener::bind(\"127.0.0.1:0\").unwrap().accept().unwrap();",
        "let mut cat = std::process::Command::new(\"cat\").stdin(std::process::Stdio::piped()).spawn().unwrap();
        let _input = cat.stdin.take();
        cat.wait().unwrap();",
    ]);
    for mutant in project.judge(&format!("{ARITHMETIC} --no-doc")) {
        assert!(mutant.field("statusReason").contains("can no longer happen"), "{}", mutant.json);
    }
}

#[test]
fn a_test_that_something_can_still_wake_is_left_to_end() {
    let project = waiting_under_mutants(&[
        "let (_sender, receiver) = channel::<u8>(); receiver.recv_timeout(MOMENT).unwrap_err();",
        "spawn(|| sleep(MOMENT)).join().unwrap();",
        "let [mut ours, _theirs] = connected(); ours.set_read_timeout(Some(MOMENT)).unwrap(); ours.read(&mut [0]).unwrap_err();",
        "std::process::Command::new(\"sleep\").arg(\"0.4\").status().unwrap();",
        "static PIPE: std::sync::OnceLock<PipeWriter> = std::sync::OnceLock::new();
        extern \"C\" fn ring(_: i32) { PIPE.get().unwrap().write_all(&[1]).unwrap(); }
        let (mut reader, writer) = pipe().unwrap();
        PIPE.set(writer).unwrap();
        unsafe { signal(14, ring); ualarm(400_000, 0); }
        reader.read_exact(&mut [0]).unwrap();",
    ]);
    assert_eq!(statuses(&project.judge(&format!("{ARITHMETIC} --no-doc"))), ["Survived"; 5]);
}

#[test]
fn a_limit_can_be_lowered() {
    let project = waiting_under_mutants(&["sleep(3 * MOMENT);"]);
    assert_eq!(statuses(&project.judge(&format!("{ARITHMETIC} --no-doc --limit-factor 0.1"))), ["Timeout"]);
    project.fitcheck("--limit-factor 0").expect(2, "a number above 0");
}

#[test]
fn sleeping_tests_make_room_for_more_workers_unless_the_jobs_are_given() {
    let cores = std::thread::available_parallelism().unwrap().get();
    let wait = format!(
        "sleep(MOMENT); assert!(std::env::var(\"FITCHECK_WORKER\").unwrap().parse::<usize>().unwrap() < {cores});"
    );
    let project = waiting_under_mutants(&vec![wait.as_str(); cores + 2]);
    let is_any_on_a_further_worker =
        |args: &str| statuses(&project.judge(&format!("{ARITHMETIC} --no-doc --fresh {args}"))).contains(&"Killed");
    assert!(is_any_on_a_further_worker(""));
    assert!(!is_any_on_a_further_worker(&format!("-j{cores}")));
}

#[test]
fn a_test_on_a_fixed_port_gets_a_loopback_of_its_own() {
    let can_unshare =
        std::process::Command::new("unshare").args(["-rn", "true"]).status().is_ok_and(|end| end.success());
    if !can_confine() || !can_unshare {
        return;
    }
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let source = format!(
        "pub fn add(a: u8, b: u8) -> u8 {{ a + b }}
        pub fn double(a: u8) -> u8 {{ a + a }}
        #[test] fn serves() {{
            let _listener = std::net::TcpListener::bind(\"127.0.0.1:{port}\").unwrap();
            std::net::TcpStream::connect(\"127.0.0.1:{port}\").unwrap();
            assert_eq!(add(2, 3), 5);
            double(1);
        }}"
    );
    let project = Project::library(source);
    project.fitcheck(&format!("{ARITHMETIC} --no-doc --no-explain -v")).expect(0, "gets a loopback of its own");
    assert_eq!(statuses(&project.mutants()), ["Killed", "Survived"]);
}

#[test]
fn a_loop_that_polls_for_a_thread_or_for_the_clock_is_no_hang() {
    let project = Project::library(
        "use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
        use std::time::{Duration, Instant};
        pub fn wait(is_done: impl Fn() -> bool) {
            while !is_done() {
                std::thread::sleep(Duration::from_micros(500));
            }
        }
        pub fn pause(a: u8) -> Duration { Duration::from_millis((a - a).into()) }
        #[test] fn for_the_clock() {
            let start = Instant::now();
            wait(|| start.elapsed() > Duration::from_millis(400));
        }
        #[test] fn for_a_thread() {
            static DONE: AtomicBool = AtomicBool::new(false);
            std::thread::spawn(|| { std::thread::sleep(pause(120)); DONE.store(true, SeqCst) });
            while !DONE.load(SeqCst) { noop(); }
        }
        pub fn noop() {}",
    );
    let report = project.judge("--no-doc");
    assert!(!statuses(&report).contains(&"Timeout"), "{:?}", statuses(&report));
}
