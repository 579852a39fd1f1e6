//! The socket to a call process, which has the socket as its standard input.

use std::io::{self, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use super::platform::cap_memory;
use crate::NoAnswer;

/// The command's end of the socket.
pub struct Channel {
    socket: BufReader<UnixStream>,
    patience: Duration,
}

impl Channel {
    /// Starts a call process, in a process group of its own so that Ctrl-C does not reach it.
    pub fn spawn(mut command: Command, memory_bytes: u64) -> io::Result<(Child, Self)> {
        let (ours, theirs) = UnixStream::pair()?;
        let process = command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).process_group(0).spawn()?;
        cap_memory(&process, memory_bytes)?;
        Ok((process, Self { socket: BufReader::new(ours), patience: Duration::ZERO }))
    }

    /// Sets how long a read waits. This takes a system call only if the time has changed.
    pub fn set_patience(&mut self, patience: Duration) -> io::Result<()> {
        if self.patience != patience {
            self.patience = patience;
            self.socket.get_ref().set_read_timeout(Some(patience))?;
        }
        Ok(())
    }

    pub fn requests(&mut self) -> impl Write {
        self.socket.get_ref()
    }

    pub fn answers(&mut self) -> impl Read {
        &mut self.socket
    }

    pub fn breaker(&self) -> io::Result<ChannelBreaker> {
        self.socket.get_ref().try_clone().map(ChannelBreaker)
    }

    pub fn cause_of_death(status: ExitStatus) -> NoAnswer {
        match status.signal() {
            Some(libc::SIGSYS) => NoAnswer::Forbidden,
            Some(libc::SIGSEGV) => NoAnswer::Fault,
            _ => NoAnswer::Ended,
        }
    }
}

/// A handle by which another thread can end the wait for an answer.
pub struct ChannelBreaker(UnixStream);

impl ChannelBreaker {
    pub fn break_channel(&self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}
