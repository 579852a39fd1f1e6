//! One child process, as its parent sees it.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use super::{child, group, wire};
use crate::run::test_id::TestId;

const LONGEST_START: Duration = Duration::from_secs(60);
/// How often the parent checks whether the child has ended. The end of the pipe is no sure sign, because a process
/// that the child started may keep the pipe open.
const LOOK_EVERY: Duration = Duration::from_millis(10);
/// How long the parent waits for the remaining output of a child that has ended.
const LONGEST_DRAIN: Duration = Duration::from_millis(500);
const KEPT_LINES: usize = 200;
const LONGEST_LINE: u64 = 1 << 24;

/// Why the child gave no answer.
pub enum NoAnswer {
    Ended(ExitStatus),
    TimedOut,
}

pub struct Worker {
    process: Child,
    status: Option<ExitStatus>,
    lines: Receiver<String>,
    /// The last lines that the current case printed.
    output: VecDeque<String>,
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.status.is_none() {
            group::kill(self.process.id());
            let _ = self.process.kill();
            let _ = self.process.wait();
        }
    }
}

impl Worker {
    /// Starts a child, and waits until it has reached the property.
    pub fn start(id: &TestId) -> io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        child::appoint(&mut command, id);
        group::lead(&mut command);
        command.stdin(Stdio::piped());
        let (sender, lines) = mpsc::sync_channel(KEPT_LINES);
        let process = spawn(command, sender)?;
        let mut worker = Self { process, status: None, lines, output: VecDeque::new() };
        let answer = worker.next_answer(Instant::now() + LONGEST_START);
        let output = worker.take_output();
        match answer {
            Ok(_) => Ok(worker),
            Err(_) => Err(io::Error::other(format!("it did not reach the property:\n{output}"))),
        }
    }

    pub fn send(&mut self, choices: &str) {
        if let Some(stdin) = &mut self.process.stdin {
            // If the child has ended, `next_answer` reports that.
            let _ = stdin.write_all(format!("{choices}\n").as_bytes());
        }
    }

    pub fn take_output(&mut self) -> String {
        self.output.drain(..).collect()
    }

    pub fn next_answer(&mut self, mut deadline: Instant) -> Result<Vec<String>, NoAnswer> {
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            match self.lines.recv_timeout(left.min(LOOK_EVERY)) {
                Ok(line) => {
                    let (printed, answer) = wire::split(&line);
                    self.keep(printed);
                    if let Some(answer) = answer {
                        return Ok(answer);
                    }
                }
                Err(RecvTimeoutError::Disconnected) if self.status.is_some() => break,
                Err(RecvTimeoutError::Disconnected) => thread::sleep(LOOK_EVERY / 10),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let (None, Ok(Some(status))) = (self.status, self.process.try_wait()) {
                group::kill(self.process.id());
                self.status = Some(status);
                deadline = Instant::now() + LONGEST_DRAIN;
            }
        }
        Err(self.status.map_or(NoAnswer::TimedOut, NoAnswer::Ended))
    }

    fn keep(&mut self, printed: &str) {
        if self.output.len() == KEPT_LINES {
            self.output.pop_front();
        }
        self.output.push_back(printed.to_owned());
    }

    /// Tells an idle child that no more cases will come, and waits while it drops the test's fixtures.
    pub fn dismiss(mut self) {
        drop(self.process.stdin.take());
        let _ = self.next_answer(Instant::now() + child::LONGEST_TEARDOWN);
    }
}

/// Starts a process, and sends each line that it prints. Its stdout and stderr share one stream, so their lines stay in order.
#[cfg(unix)]
fn spawn(mut command: Command, lines: SyncSender<String>) -> io::Result<Child> {
    // `io::pipe` needs a newer Rust than the library asks for.
    let (reader, writer) = std::os::unix::net::UnixStream::pair()?;
    let writer = std::os::fd::OwnedFd::from(writer);
    let process = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    forward(reader, lines);
    Ok(process)
}

/// Starts a process, and sends each line that it prints.
#[cfg(not(unix))]
fn spawn(mut command: Command, lines: SyncSender<String>) -> io::Result<Child> {
    let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    forward(process.stdout.take().expect("stdout is piped"), lines.clone());
    forward(process.stderr.take().expect("stderr is piped"), lines);
    Ok(process)
}

fn forward(reader: impl Read + Send + 'static, lines: SyncSender<String>) {
    thread::spawn(move || {
        let mut reader = BufReader::new(reader);
        let mut line = Vec::new();
        while let Ok(1..) = (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line) {
            if lines.send(String::from_utf8_lossy(&std::mem::take(&mut line)).into_owned()).is_err() {
                break;
            }
        }
    });
}
