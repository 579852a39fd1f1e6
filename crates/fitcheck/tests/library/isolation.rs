//! Child processes and other threads. As in `harness`, each test runs ignored tests of this program.

use std::process::{Command, abort};
use std::thread;
use std::time::Duration;

use fitcheck::generate::range;
use fitcheck::{Runner, check, property};

use crate::harness::{Package, assert_holds, replay_setting};

fn run(test: &str, variables: &str) -> String {
    Package::new().run(&format!("isolation::{test}"), variables)
}

#[property(isolate)]
#[ignore = "it fails on purpose"]
fn nested(_: bool) {
    match std::env::var("HOW").unwrap_or_default().as_str() {
        "isolated" => Runner::new().isolate().check(|_: u8| false),
        "thread" => thread::spawn(|| check(|_: u8| false)).join().unwrap(),
        "program" => assert!(Package::new().run("example", "").ends_with("passed")),
        _ => check(|_: u8| false),
    }
}

#[test]
#[ignore = "it fails on purpose"]
fn after_nested() {
    check(|_: bool| check(|_: bool| true));
    Runner::new().isolate().check(|x: u8| x < 7);
}

#[test]
fn a_property_inside_an_isolated_one_runs() {
    for how in ["HOW=plain", "HOW=isolated", "HOW=thread", "HOW=program"] {
        assert_holds(&run("nested", how), &["property `isolation::nested` failed on case 1"]);
    }
    assert_holds(&run("after_nested", ""), &["`isolation::after_nested#2` failed", "input = 7"]);
}

#[test]
#[ignore = "it fails on purpose"]
fn slow_below_a_hang() {
    // There is only one random case, so that no slow case is met before the hang.
    Runner::new().isolate().cases(1).timeout(2).for_all(range(0..1000u32), |x| match x {
        0..3 => {}
        3 => thread::sleep(Duration::from_millis(400)),
        _ => thread::sleep(Duration::MAX),
    });
}

#[test]
fn a_hang_does_not_shrink_to_a_slow_case() {
    assert_holds(&run("slow_below_a_hang", ""), &["shrunk in", "input = 4\n", "did not end within 2s", "saved: "]);
}

#[test]
#[ignore = "it runs in a child"]
fn with_a_fixture() {
    let _folder = tempfile::tempdir_in(std::env::var("PARENT").unwrap()).unwrap();
    Runner::new().isolate().check(|x: u8| x < 9 || std::env::var_os("FAIL").is_none());
}

#[test]
fn a_healthy_child_drops_its_fixtures() {
    for (variable, end) in [("", "passed"), ("FAIL=1", "failed")] {
        let parent = tempfile::tempdir().unwrap();
        let output = run("with_a_fixture", &format!("PARENT={} {variable}", parent.path().display()));
        assert!(output.ends_with(end) && parent.path().read_dir().unwrap().count() == 0, "{output}");
    }
}

#[property(isolate)]
#[ignore = "it fails on purpose"]
fn leaves_a_process(crashes: bool) {
    if crashes {
        println!("started {}", Command::new("sleep").arg("120").spawn().unwrap().id());
        abort();
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_crash_is_seen_and_its_processes_are_ended() {
    let output = run("leaves_a_process", "");
    assert_holds(&output, &["SIGABRT"]);
    let process = output.lines().find_map(|line| line.strip_prefix("started ")).unwrap();
    // A process that has ended has no command line, even before it is reaped.
    let has_ended = || std::fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default().is_empty();
    for _ in 0..200 {
        if has_ended() {
            break;
        }
        thread::sleep(Duration::from_millis(50));
    }
    assert!(has_ended());
}

#[test]
fn only_the_final_run_of_a_failure_is_heard() {
    let output = Package::new().run("isolated", "HOW=overflow");
    let (before, last) = output.split_once("---- output of the final run ----").unwrap();
    assert!(!before.contains("overflow") && last.matches("has overflowed its stack").count() == 1, "{output}");
    assert_holds(
        &Package::new().run("isolated", &format!("HOW=overflow {}", replay_setting(&output))),
        &["has overflowed its stack"],
    );
    assert!(!Package::new().run("isolated", "HOW=oops").contains("final run"));
}

#[property]
#[ignore = "it fails on purpose"]
fn aborts_elsewhere(x: u32) -> bool {
    let aborts = std::env::var_os("ABORT").is_some();
    thread::spawn(move || x <= 1000 || aborts && abort()).join().unwrap()
}

#[cfg(unix)]
#[test]
fn an_abort_on_another_thread_keeps_the_input() {
    let output = run("aborts_elsewhere", "ABORT=1");
    assert_holds(&output, &["when another thread aborted the process"]);
    assert_holds(&run("aborts_elsewhere", replay_setting(&output)), &["failed on the replayed case"]);
}

fn runner() -> Runner {
    if std::env::var_os("ISOLATE").is_some() { Runner::new().isolate() } else { Runner::new() }
}

#[test]
#[ignore = "it runs in a child"]
fn accepts_nothing() {
    runner().check(|x: u8| fitcheck::laws::round_trip_back(x, Err::<u8, u8>, |x| x));
    runner().check(|x: u8| fitcheck::laws::round_trip_back(x, |x| if x == 9 { Ok(x) } else { Err(()) }, |x| x));
}

#[test]
fn a_check_that_was_never_reached_is_made_known() {
    for mode in ["", "ISOLATE=1"] {
        let output = run("accepts_nothing", mode);
        assert!(
            output.matches("warning: `round_trip_back` at ").count() == 1 && output.ends_with("passed"),
            "{output}"
        );
    }
}

#[cfg(feature = "tokio")]
mod on_tokio {
    use fitcheck::block_on;
    use fitcheck::stateful::Machine;

    use super::{Package, assert_holds, run, runner};

    #[test]
    #[ignore = "it fails on purpose"]
    fn task_panics() {
        runner().check(|x: u32| {
            let result = block_on(async { tokio::spawn(async move { assert!(x < 1000, "server bug {x}") }).await });
            result.is_ok() || std::env::var_os("IGNORE").is_some()
        });
    }

    #[test]
    fn a_spawned_tasks_panic_is_shown() {
        for mode in ["", "ISOLATE=1"] {
            assert_holds(&run("on_tokio::task_panics", mode), &["server bug 1000\n---- end of the final run"]);
            let passing = run("on_tokio::task_panics", &format!("IGNORE=1 {mode}"));
            assert_holds(&passing, &["%  a spawned task panicked at ", "server bug"]);
            assert!(passing.ends_with("passed"));
        }
    }

    #[test]
    #[ignore = "it fails on purpose"]
    fn inside_a_runtime() {
        let machine = Machine::new_async(|| 0, async || 0).command("get", |_, _| (), |_, ()| 1, |_, ()| 1);
        block_on(async { runner().for_all(machine.steps(), |steps| machine.run(steps)) });
    }

    #[test]
    fn a_running_runtime_is_an_error_and_no_counterexample() {
        for mode in ["", "ISOLATE=1"] {
            let output = Package::new().run("isolation::on_tokio::inside_a_runtime", mode);
            assert_holds(&output, &["cannot run: `block_on`", "help: "]);
            assert!(!output.contains("saved") && !output.contains("input ="), "{output}");
        }
        assert_eq!(block_on(async { tokio::task::spawn_blocking(|| block_on(async { 1 })).await.unwrap() }), 1);
    }
}
