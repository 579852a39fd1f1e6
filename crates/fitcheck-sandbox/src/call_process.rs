//! A process that answers requests one by one, and can do nothing but compute.
//!
//! It cannot open a file or a socket, send a signal or start a program, so it needs no supervisor.

use std::io::{self, ErrorKind, Read, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use super::Invocation;
use super::system::{Channel, filter_for_calls};

/// A mutant with undefined behaviour may send anything.
const LONGEST_MESSAGE: usize = 64 << 20;

#[derive(Clone, Copy, Debug)]
pub struct Isolation {
    /// Otherwise it sees only the invocation's own variables.
    pub inherits_environment: bool,
    pub memory_bytes: u64,
}

/// Why no answer came. The process is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoAnswer {
    TooSlow,
    /// It asked the system for something that a cell may not have.
    Forbidden,
    /// A bad access, or the end of the stack.
    Fault,
    Ended,
}

pub struct CallProcess {
    process: Child,
    channel: Channel,
}

impl CallProcess {
    /// The program must put itself under [`Self::filter`] before it runs any request.
    pub fn start(invocation: &Invocation, isolation: Isolation) -> io::Result<Self> {
        let mut command = Command::new(&invocation.program);
        if !isolation.inherits_environment {
            command.env_clear();
        }
        // With more arenas, the allocator would open a file to see how it may shrink them.
        command.current_dir(&invocation.dir).envs(&invocation.env).env("MALLOC_ARENA_MAX", "1").stderr(Stdio::null());
        let (process, channel) = Channel::spawn(command, isolation.memory_bytes)?;
        Ok(Self { process, channel })
    }

    /// `channel` is the descriptor to which the program has moved its standard input.
    pub fn filter(&self, channel: i32) -> Vec<u8> {
        filter_for_calls(self.process.id(), channel)
    }

    pub fn ask(&mut self, request: &[u8], patience: Duration) -> Result<String, NoAnswer> {
        self.exchange(request, patience).map_err(|error| {
            // One that is already ending keeps its own status.
            let _ = self.process.kill();
            match (error.kind(), self.process.wait()) {
                (ErrorKind::WouldBlock | ErrorKind::TimedOut, _) => NoAnswer::TooSlow,
                (_, status) => status.map_or(NoAnswer::Ended, Channel::silence),
            }
        })
    }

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
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
