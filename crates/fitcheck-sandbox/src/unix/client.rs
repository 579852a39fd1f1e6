//! The command's side of a supervisor: starts the supervisor's process, and sends it jobs.
//!
//! The two sides talk over a socket, with one line of JSON for each message. When the socket closes, the supervisor
//! kills its job, undoes the job's changes and exits. That also happens if the command is killed.

use std::io::{BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cancel::{self, Cancellable, Registered};
use crate::{Activity, Confinement, Job, Outcome};

/// The first argument that makes this program a supervisor.
pub const SUPERVISOR_ARGUMENT: &str = "--fitcheck-supervisor";

/// A process that runs jobs one at a time, within their limits and its confinement.
///
/// While work is cancelled, each method fails with [`cancel::Cancelled`].
pub struct Supervisor {
    process: Registered<SupervisorHandle>,
    channel: BufReader<UnixStream>,
}

impl Supervisor {
    /// Starts a supervisor. Without a confinement, it only holds jobs to their limits and kills what they leave
    /// running.
    pub fn start(confinement: Option<&Confinement>) -> Result<Self> {
        cancel::check()?;
        let (ours, theirs) = UnixStream::pair()?;
        let socket = ours.try_clone()?;
        let child = Command::new(std::env::current_exe()?)
            .arg(SUPERVISOR_ARGUMENT)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .spawn()
            .context("could not start a sandbox")?;
        let process = Registered::new(SupervisorHandle { child: Mutex::new(child), socket });
        let mut supervisor = Self { process, channel: BufReader::new(ours) };
        supervisor.ask::<()>(&confinement)?;
        Ok(supervisor)
    }

    /// Runs a job to its end.
    pub fn run(&mut self, job: &Job) -> Result<Outcome> {
        self.run_and_observe(job, |_| ())
    }

    /// Runs a job to its end, and calls `on_change` whenever the job falls asleep or wakes up.
    pub fn run_and_observe(&mut self, job: &Job, mut on_change: impl FnMut(Activity)) -> Result<Outcome> {
        let mut report = self.ask(job);
        loop {
            match report.with_context(|| format!("could not run {}", job.invocation.program))? {
                Report::Changed(activity) => on_change(activity),
                Report::Ended(outcome) => return Ok(*outcome),
            }
            report = self.next_response();
        }
    }

    /// Undoes the changes of the jobs that had [`Job::keeps_files`].
    pub fn clean_up(&mut self) -> Result<()> {
        self.ask(&None::<Job>)
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &impl Serialize) -> Result<T> {
        self.process.check()?;
        let sent = send(self.channel.get_ref(), request);
        self.process.check()?;
        sent?;
        self.next_response()
    }

    fn next_response<T: DeserializeOwned>(&mut self) -> Result<T> {
        let response = receive::<Response<T>>(&mut self.channel);
        // A job that was cut short must not be taken for a result.
        self.process.check()?;
        response?.context("the sandbox ended unexpectedly")?.map_err(anyhow::Error::msg)
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.process.stop();
        self.process.wait_until_gone();
    }
}

/// The part of a supervisor that the cancelling thread shares.
struct SupervisorHandle {
    child: Mutex<Child>,
    socket: UnixStream,
}

impl Cancellable for SupervisorHandle {
    fn stop(&self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }

    fn wait_until_gone(&self) {
        let _ = self.child.lock().unwrap_or_else(PoisonError::into_inner).wait();
    }
}

/// The supervisor's response to a request: a value, or the text of an error.
type Response<T> = Result<T, String>;

/// What a supervisor says about a job: any number of changes, and then the end.
#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    Changed(Activity),
    Ended(Box<Outcome>),
}

pub(super) fn send(mut channel: &UnixStream, message: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(channel.write_all(&line)?)
}

/// Reads the next message. Returns `None` once the other side has gone.
pub(super) fn receive<T: DeserializeOwned>(channel: &mut impl BufRead) -> Result<Option<T>> {
    let mut line = String::new();
    Ok(if channel.read_line(&mut line)? == 0 { None } else { Some(serde_json::from_str(&line)?) })
}
