//! Our side of a supervisor.

use std::io::{BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::interrupt;
use crate::{Confinement, Job, Outcome};

/// The first argument that makes this program a supervisor.
pub const SUPERVISOR_ARGUMENT: &str = "--fitcheck-supervisor";

pub struct Supervisor {
    process: Child,
    channel: BufReader<UnixStream>,
}

impl Supervisor {
    /// Without a confinement, jobs are only limited and cleaned up after.
    pub fn start(confinement: Option<&Confinement>) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let process = Command::new(std::env::current_exe()?)
            .arg(SUPERVISOR_ARGUMENT)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .spawn()
            .context("could not start a sandbox")?;
        interrupt::register(process.id(), ours.try_clone()?);
        let mut supervisor = Self { process, channel: BufReader::new(ours) };
        supervisor.ask::<()>(&confinement)?;
        Ok(supervisor)
    }

    pub fn run(&mut self, job: &Job) -> Result<Outcome> {
        self.ask(job).with_context(|| format!("could not run {}", job.invocation.program))
    }

    /// After jobs that have kept their files.
    pub fn clean_up(&mut self) -> Result<()> {
        self.ask(&None::<Job>)
    }

    fn ask<T: DeserializeOwned>(&mut self, question: &impl Serialize) -> Result<T> {
        let answer =
            send(self.channel.get_ref(), question).and_then(|()| receive::<Result<T, String>>(&mut self.channel));
        interrupt::wait_if_interrupted();
        answer?.context("the sandbox ended unexpectedly")?.map_err(anyhow::Error::msg)
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        let _ = self.channel.get_ref().shutdown(Shutdown::Write);
        let _ = self.process.wait();
        interrupt::unregister(self.process.id());
    }
}

pub(super) fn send(mut channel: &UnixStream, message: &impl Serialize) -> Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(channel.write_all(&line)?)
}

/// `None` once the other side has gone.
pub(super) fn receive<T: DeserializeOwned>(channel: &mut impl BufRead) -> Result<Option<T>> {
    let mut line = String::new();
    Ok(if channel.read_line(&mut line)? == 0 { None } else { Some(serde_json::from_str(&line)?) })
}
