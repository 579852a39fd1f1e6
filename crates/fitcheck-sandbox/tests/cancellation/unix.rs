//! The tests, and the other programs that they need this program to be. The first argument chooses among them.

use std::io::{BufRead, BufReader, Lines};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use fitcheck_sandbox::cancel::{self, Cancelled};
use fitcheck_sandbox::{
    CallProcess, Confinement, Invocation, Isolation, Job, NoAnswer, ProcessEnd, SUPERVISOR_ARGUMENT, Scratch,
    Supervisor, Watching, interrupt,
};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process};

/// The argument for a program that ends the process itself after an interruption.
const COOPERATIVE: &str = "--cooperative";
/// The argument for a program whose main thread hangs after an interruption.
const STUCK: &str = "--stuck";
const ISOLATION: Isolation = Isolation { inherits_environment: true, memory_bytes: 1 << 30 };

macro_rules! run_tests {
    ($($test:ident),* $(,)?) => {{$(
        $test();
        cancel::reset();
        println!("test {} ... ok", stringify!($test));
    )*}};
}

pub fn main() {
    let args: Vec<String> = env::args().collect();
    match args.get(1).map(String::as_str) {
        Some(SUPERVISOR_ARGUMENT) => fitcheck_sandbox::serve().unwrap(),
        Some(role @ (COOPERATIVE | STUCK)) => run_until_interrupted(role, Path::new(&args[2])),
        Some("--list") => {}
        _ => run_tests![
            cancelling_kills_a_job_and_removes_its_files,
            nothing_starts_until_the_reset,
            a_quick_reset_does_not_turn_a_killed_job_into_an_outcome,
            cancelling_ends_a_call,
            each_signal_lets_the_main_thread_finish,
            a_stuck_main_thread_is_not_waited_for,
            a_second_signal_ends_the_process,
        ],
    }
}

fn shell(script: &str, folder: &Path) -> Invocation {
    let args = vec!["-c".to_owned(), script.to_owned()];
    Invocation { program: "sh".to_owned(), args, dir: folder.to_owned(), ..Invocation::default() }
}

/// A job that never ends. It writes the id of its child process to the file `child`.
fn endless_job(folder: &Path) -> Job {
    let invocation = shell("sleep 600 & echo $! > draft; mv draft child; wait", folder);
    Job { invocation, ..Job::default() }
}

/// Waits until an [`endless_job`] is running, and returns its child.
fn wait_for_job(folder: &Path) -> Pid {
    for _ in 0..6000 {
        if let Ok(text) = fs::read_to_string(folder.join("child")) {
            return Pid::from_raw(text.trim().parse().unwrap()).unwrap();
        }
        thread::sleep(Duration::from_millis(10));
    }
    panic!("the job did not start");
}

/// Only on Linux does the supervisor reap its job's orphans itself. Elsewhere they may linger for a moment.
fn assert_gone(process: Pid) {
    assert!(!cfg!(target_os = "linux") || test_kill_process(process).is_err());
}

fn cancelling_kills_a_job_and_removes_its_files() {
    let folder = tempfile::tempdir().unwrap();
    let private = folder.path().canonicalize().unwrap();
    let temporary = private.join("tmp");
    let confinement = Confinement { private, watching: Watching::Nothing, ..Confinement::default() };
    let mut supervisor = Supervisor::start(Some(&confinement)).unwrap();
    let job = Job { keeps_files: true, ..endless_job(&temporary) };
    thread::scope(|scope| {
        let running = scope.spawn(|| supervisor.run(&job));
        let child = wait_for_job(&temporary);
        cancel::cancel_all();
        assert!(running.join().unwrap().unwrap_err().is::<Cancelled>());
        assert_gone(child);
    });
    assert_eq!(fs::read_dir(temporary).unwrap().count(), 0);
}

fn nothing_starts_until_the_reset() {
    let folder = tempfile::tempdir().unwrap();
    let job = Job { invocation: shell("touch ran", folder.path()), ..Job::default() };
    let mut old = Supervisor::start(None).unwrap();
    cancel::cancel_all();
    assert!(cancel::is_cancelled() && !interrupt::was_interrupted());
    assert!(old.run(&job).unwrap_err().is::<Cancelled>());
    assert!(old.clean_up().unwrap_err().is::<Cancelled>());
    assert!(Supervisor::start(None).is_err_and(|error| error.is::<Cancelled>()));
    assert!(CallProcess::start(&job.invocation, ISOLATION).is_err_and(|error| error.is::<Cancelled>()));
    assert!(!folder.path().join("ran").exists());

    cancel::reset();
    assert!(!cancel::is_cancelled());
    assert_eq!(Supervisor::start(None).unwrap().run(&job).unwrap().end, ProcessEnd::Exited(0));
}

fn a_quick_reset_does_not_turn_a_killed_job_into_an_outcome() {
    let folder = tempfile::tempdir().unwrap();
    thread::scope(|scope| {
        let running = scope.spawn(|| Supervisor::start(None).unwrap().run(&endless_job(folder.path())));
        wait_for_job(folder.path());
        cancel::cancel_all();
        cancel::reset();
        assert!(running.join().unwrap().unwrap_err().is::<Cancelled>());
    });
}

fn cancelling_ends_a_call() {
    let folder = tempfile::tempdir().unwrap();
    // A call process gets no arguments, so the request is the script. Its length forms a first line, which fails.
    let mut process = CallProcess::start(&shell("", folder.path()), ISOLATION).unwrap();
    let request = b"\necho $$ > draft; mv draft child; exec sleep 600\n";
    thread::scope(|scope| {
        let asking = scope.spawn(|| process.ask(request, Duration::from_secs(600)));
        let child = wait_for_job(folder.path());
        cancel::cancel_all();
        assert_eq!(asking.join().unwrap(), Err(NoAnswer::Cancelled));
        assert_gone(child);
    });
}

/// Stands in for the command. It prints its scratch folder, and runs an endless job in `folder`.
fn run_until_interrupted(role: &str, folder: &Path) {
    let scratch = Scratch::create(|| println!("cleaned up")).unwrap();
    println!("{}", scratch.path());
    let error = Supervisor::start(None).unwrap().run(&endless_job(folder)).unwrap_err();
    cancel::reset();
    assert!(error.is::<Cancelled>() && interrupt::was_interrupted() && cancel::is_cancelled());
    println!("summary");
    if role == COOPERATIVE {
        interrupt::exit_if_interrupted();
    }
    thread::sleep(Duration::from_secs(600));
}

/// A process that runs [`run_until_interrupted`], in a process group of its own.
struct Run {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
    scratch: PathBuf,
    job_child: Pid,
    _folder: tempfile::TempDir,
}

impl Run {
    fn start(role: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(env::current_exe().unwrap());
        // A signal may leave a core dump in the working folder.
        command.arg(role).arg(folder.path()).current_dir(&folder);
        let mut process = command.stdout(Stdio::piped()).process_group(0).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let scratch = PathBuf::from(lines.next().unwrap().unwrap());
        Self { process, lines, scratch, job_child: wait_for_job(folder.path()), _folder: folder }
    }

    /// Sends the signal to the whole group, as a terminal does.
    fn signal(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.process), signal).unwrap();
    }

    fn expect_line(&mut self, expected: &str) {
        assert_eq!(self.lines.next().unwrap().unwrap(), expected);
    }

    fn expect_clean_death(mut self, signal: Signal) {
        self.expect_line("cleaned up");
        assert_eq!(self.process.wait().unwrap().signal(), Some(signal.as_raw()));
        assert!(!self.scratch.exists());
        assert_gone(self.job_child);
    }
}

fn each_signal_lets_the_main_thread_finish() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT] {
        let mut run = Run::start(COOPERATIVE);
        run.signal(signal);
        run.expect_line("summary");
        run.expect_clean_death(signal);
    }
}

fn a_stuck_main_thread_is_not_waited_for() {
    let mut run = Run::start(STUCK);
    run.signal(Signal::INT);
    run.expect_line("summary");
    run.expect_clean_death(Signal::INT);
}

fn a_second_signal_ends_the_process() {
    let mut run = Run::start(STUCK);
    run.signal(Signal::INT);
    run.expect_line("summary");
    thread::sleep(Duration::from_millis(300));
    run.signal(Signal::TERM);
    run.expect_clean_death(Signal::TERM);
}
