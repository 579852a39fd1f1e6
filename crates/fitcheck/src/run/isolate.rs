//! Tests cases in a child process, so that a crash or a hang is a failure like any other.
//!
//! The child is this test program again, running only this test. It reads choices, a case a line, and
//! answers on lines that start with a mark. One child serves many cases.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::case::{Cases, Fault, Stop, Subject};
use super::labels::{self, Mark};
use super::test_id::TestId;
use super::token;
use crate::Source;
use crate::choice::Discard;

/// Holds the key of the property that a child is to serve.
const CHILD_VARIABLE: &str = "FITCHECK_CHILD_OF";
const MARK: &str = "\u{1}fitcheck ";
const LONGEST_START: Duration = Duration::from_secs(60);
/// Once a case has hung, others get only this, or 20 times the slowest that ended.
const SHORTEST_LIMIT: Duration = Duration::from_millis(200);
const KEPT_LINES: usize = 200;
const LONGEST_LINE: u64 = 1 << 24;

/// The key of the property that this process is to serve, if it is a child.
pub fn served_key() -> Option<String> {
    std::env::var(CHILD_VARIABLE).ok()
}

/// The child's side.
pub fn serve(cases: &mut Cases) -> ! {
    let (sender, requests) = mpsc::channel();
    // This ends the child with its parent, even in the middle of an endless case.
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).for_each(|line| drop(sender.send(line)));
        std::process::exit(0)
    });
    answer(&["ready"]);
    for choices in requests.iter().filter_map(|line| token::decode(&line)) {
        let result = cases.generate_from(&choices).and_then(|()| cases.test());
        for Mark { label, applies, required_percent } in labels::take_marks() {
            answer(&[
                "label",
                &label,
                &applies.to_string(),
                &required_percent.map(|it| it.to_string()).unwrap_or_default(),
            ]);
        }
        match result {
            Ok(()) => answer(&["passed"]),
            Err(Stop::Discard(discard)) => answer(&["discarded", &discard.to_string()]),
            Err(Stop::Fault(fault) | Stop::GeneratorFault(fault)) => match fault {
                Fault::Panic { message, place, identity } => {
                    answer(&["panicked", &message, &place.unwrap_or_default(), &identity])
                }
                Fault::Error(text) => answer(&["error", &text]),
                _ => answer(&["false"]),
            },
        }
    }
    std::process::exit(0)
}

/// Each field goes as the numbers of its bytes, so that it can hold any text.
fn answer(fields: &[&str]) {
    let fields: Vec<String> =
        fields.iter().map(|field| token::encode(&field.bytes().map(i128::from).collect::<Vec<_>>())).collect();
    let _ = io::stdout().write_all(format!("{MARK}{}\n", fields.join(" ")).as_bytes());
}

fn fields(answer: &str) -> Vec<String> {
    let bytes = |field| token::decode(field).unwrap_or_default().into_iter().map(|byte| byte as u8).collect::<Vec<_>>();
    answer.split_whitespace().map(|field| String::from_utf8_lossy(&bytes(field)).into_owned()).collect()
}

struct Worker {
    process: Child,
    lines: Receiver<String>,
    /// The last that the present case printed.
    output: Vec<String>,
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Worker {
    fn start(id: &TestId) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(id.harness_arguments()).env(CHILD_VARIABLE, id.key());
        let process = command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer).spawn()?;
        drop(command);
        let (sender, lines) = mpsc::sync_channel(KEPT_LINES);
        std::thread::spawn(move || {
            let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
            while io::Read::take(&mut reader, LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0)
                && sender.send(String::from_utf8_lossy(&std::mem::take(&mut line)).into_owned()).is_ok()
            {}
        });
        let mut worker = Self { process, lines, output: Vec::new() };
        match worker.next_answer(Instant::now() + LONGEST_START) {
            Ok(_) => Ok(worker),
            Err(_) => Err(io::Error::other(format!("it did not reach the property:\n{}", worker.output.concat()))),
        }
    }

    fn next_answer(&mut self, deadline: Instant) -> Result<Vec<String>, RecvTimeoutError> {
        loop {
            let line = self
                .lines
                .recv_timeout(deadline.checked_duration_since(Instant::now()).ok_or(RecvTimeoutError::Timeout)?)?;
            let (printed, answer) =
                line.split_once(MARK).map_or((&*line, None), |(printed, answer)| (printed, Some(answer)));
            if self.output.len() == KEPT_LINES {
                self.output.remove(0);
            }
            self.output.push(printed.to_owned());
            if let Some(answer) = answer {
                return Ok(fields(answer));
            }
        }
    }
}

/// The parent's side: it generates each value too, to describe it.
pub struct Isolated<'a> {
    inner: &'a mut dyn Subject,
    id: &'a TestId,
    limit: Duration,
    slowest: Duration,
    has_hung: bool,
    choices: String,
    worker: Option<Worker>,
    discards: BTreeSet<&'static str>,
}

impl<'a> Isolated<'a> {
    pub fn start(inner: &'a mut dyn Subject, id: &'a TestId, limit: Duration) -> Result<Self, String> {
        let worker =
            Some(Worker::start(id).map_err(|error| format!("cannot be isolated in a child process: {error}"))?);
        let (slowest, has_hung, choices, discards) = Default::default();
        Ok(Self { inner, id, limit, slowest, has_hung, choices, worker, discards })
    }

    /// Says too whether the worker can go on.
    fn ask(&mut self, worker: &mut Worker) -> (Result<(), Stop>, bool) {
        let limit = if self.has_hung { self.limit.min(SHORTEST_LIMIT.max(20 * self.slowest)) } else { self.limit };
        let started = Instant::now();
        worker.output.clear();
        let _ = worker.process.stdin.as_mut().map(|stdin| stdin.write_all(format!("{}\n", self.choices).as_bytes()));
        loop {
            let answer = match worker.next_answer(started + limit) {
                Ok(answer) => answer,
                Err(RecvTimeoutError::Timeout) => {
                    self.has_hung = true;
                    return (Err(Stop::Fault(Fault::Hang(self.limit))), false);
                }
                Err(RecvTimeoutError::Disconnected) => {
                    let overflowed = worker.output.iter().any(|line| line.contains("has overflowed its stack"));
                    let status = worker.process.wait().map(|status| status.to_string()).unwrap_or_default();
                    return (
                        Err(Stop::Fault(Fault::Crash(if overflowed { "a stack overflow".to_owned() } else { status }))),
                        false,
                    );
                }
            };
            self.slowest = self.slowest.max(started.elapsed());
            let result = match answer.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["label", label, applies, percent] => {
                    labels::mark(Mark {
                        label: label.to_owned(),
                        applies: applies == "true",
                        required_percent: percent.parse().ok(),
                    });
                    continue;
                }
                ["passed"] => Ok(()),
                ["discarded", cause] => Err(Stop::Discard(Discard::InChild(self.interned(cause)))),
                ["panicked", message, place, identity] => {
                    let place = Some(place.to_owned()).filter(|place| !place.is_empty());
                    Err(Stop::Fault(Fault::Panic { message: message.to_owned(), place, identity: identity.to_owned() }))
                }
                ["error", text] => Err(Stop::Fault(Fault::Error(text.to_owned()))),
                _ => Err(Stop::Fault(Fault::False)),
            };
            return (result, true);
        }
    }

    /// There is one for each place in the source that discards.
    fn interned(&mut self, cause: &str) -> &'static str {
        let known = self.discards.get(cause).copied().unwrap_or_else(|| cause.to_owned().leak());
        self.discards.insert(known);
        known
    }
}

impl Subject for Isolated<'_> {
    fn generate(&mut self, source: &mut Source) {
        self.inner.generate(source);
        self.choices = token::encode(source.choices());
    }

    fn describe(&self) -> String {
        self.inner.describe()
    }

    fn test(&mut self) -> Result<(), Fault> {
        let worker = self.worker.take().map_or_else(|| Worker::start(self.id), Ok);
        let mut worker = worker.unwrap_or_else(|error| panic!("could not start a child process: {error}"));
        let (result, can_go_on) = self.ask(&mut worker);
        print!("{}", worker.output.concat());
        self.worker = can_go_on.then_some(worker);
        match result {
            Ok(()) => Ok(()),
            Err(Stop::Discard(discard)) => discard.raise(),
            Err(Stop::Fault(fault) | Stop::GeneratorFault(fault)) => Err(fault),
        }
    }

    fn before_final_run(&mut self) {
        self.has_hung = false;
    }
}
