//! A process that answers requests one at a time, and can do nothing but compute.
//!
//! The search for witnesses calls the user's functions in a call process. The process cannot open a file or a socket,
//! send a signal or start a program, so it needs no supervisor.

use std::io::{self, ErrorKind, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;

use crate::Invocation;
use crate::cancel::{self, Cancellable, Registered};
use crate::system::{Channel, ChannelBreaker, filter_for_calls};

/// The most bytes of one answer that are read. A mutant with undefined behaviour may announce any length.
const LONGEST_MESSAGE: usize = 64 << 20;

/// What a call process may see and use.
#[derive(Clone, Copy, Debug)]
pub struct Isolation {
    /// Whether the process gets this process's environment. If not, it sees only the invocation's own variables.
    pub inherits_environment: bool,
    pub memory_bytes: u64,
}

/// Why a request got no answer. In each case, the process is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoAnswer {
    TooSlow,
    /// The process made a system call that its filter forbids.
    Forbidden,
    /// The process made a bad memory access, or overflowed its stack.
    Fault,
    /// The process exited, or died in any other way.
    Ended,
    /// [`cancel::cancel_all`] killed the process. That says nothing about the call.
    Cancelled,
}

/// A running call process. It is killed when this value is dropped.
pub struct CallProcess {
    process: Registered<CallHandle>,
    channel: Channel,
}

impl CallProcess {
    /// Starts the program. The program must put itself under [`Self::filter`] before it runs any request.
    pub fn start(invocation: &Invocation, isolation: Isolation) -> Result<Self> {
        cancel::check()?;
        let mut command = Command::new(&invocation.program);
        if !isolation.inherits_environment {
            command.env_clear();
        }
        // With more than one arena, the allocator would open a file to see how it may shrink them. A call process may
        // not open files.
        command.current_dir(&invocation.dir).envs(&invocation.env).env("MALLOC_ARENA_MAX", "1").stderr(Stdio::null());
        let (child, channel) = Channel::spawn(command, isolation.memory_bytes)?;
        let process = Registered::new(CallHandle { child: Mutex::new(child), breaker: channel.breaker()? });
        Ok(Self { process, channel })
    }

    /// The seccomp filter for the program to install. `channel` is the descriptor to which the program has moved its
    /// standard input.
    pub fn filter(&self, channel: i32) -> Vec<u8> {
        filter_for_calls(self.process.child().id(), channel)
    }

    /// Sends a request, and waits up to `patience` for the answer.
    pub fn ask(&mut self, request: &[u8], patience: Duration) -> Result<String, NoAnswer> {
        self.exchange(request, patience).map_err(|error| {
            let status = self.process.kill_and_wait();
            if self.process.check().is_err() {
                NoAnswer::Cancelled
            } else if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) {
                NoAnswer::TooSlow
            } else {
                status.map_or(NoAnswer::Ended, Channel::cause_of_death)
            }
        })
    }

    /// Each message is its length, as four bytes, and then its contents.
    fn exchange(&mut self, request: &[u8], patience: Duration) -> io::Result<String> {
        self.channel.set_patience(patience)?;
        self.channel.requests().write_all(&[&(request.len() as u32).to_le_bytes(), request].concat())?;
        let mut length = [0; 4];
        self.channel.answers().read_exact(&mut length)?;
        let mut answer = vec![0; (u32::from_le_bytes(length) as usize).min(LONGEST_MESSAGE)];
        self.channel.answers().read_exact(&mut answer)?;
        Ok(String::from_utf8_lossy(&answer).into_owned())
    }
}

impl Drop for CallProcess {
    fn drop(&mut self) {
        let _ = self.process.kill_and_wait();
    }
}

/// The part of a call process that the cancelling thread shares.
struct CallHandle {
    child: Mutex<Child>,
    breaker: ChannelBreaker,
}

impl CallHandle {
    fn child(&self) -> MutexGuard<'_, Child> {
        self.child.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A process that is already ending keeps its own status.
    fn kill_and_wait(&self) -> io::Result<ExitStatus> {
        let mut child = self.child();
        let _ = child.kill();
        child.wait()
    }
}

impl Cancellable for CallHandle {
    fn stop(&self) {
        let _ = self.child().kill();
        // Where calls are not confined, the process may have started another that holds the channel open.
        self.breaker.break_channel();
    }

    fn wait_until_gone(&self) {
        let _ = self.kill_and_wait();
    }
}
