//! The pipes to a call process, which has the pipes as its standard input and output.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use windows_sys::Win32::Foundation::{STATUS_ACCESS_VIOLATION, STATUS_STACK_OVERFLOW};

use super::job_object::JobObject;
use crate::NoAnswer;

/// The command's ends of the pipes.
pub struct Channel {
    requests: ChildStdin,
    /// The bytes of the answers. A separate thread reads them, since a read from a pipe cannot time out.
    chunks: Receiver<Vec<u8>>,
    unread: VecDeque<u8>,
    patience: Duration,
    job_object: Arc<JobObject>,
}

impl Channel {
    /// Starts a call process.
    pub fn spawn(mut command: Command, memory_bytes: u64) -> io::Result<(Child, Self)> {
        let (mut process, job_object) =
            JobObject::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()), Some(memory_bytes), |_| ())?;
        let (requests, mut answers) = process.stdin.take().zip(process.stdout.take()).ok_or(ErrorKind::BrokenPipe)?;
        let (sender, chunks) = sync_channel(1);
        std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = answers.read(&mut buffer) {
                if sender.send(buffer[..length].to_vec()).is_err() {
                    break;
                }
            }
        });
        Ok((process, Self { requests, chunks, unread: VecDeque::new(), patience: Duration::ZERO, job_object }))
    }

    /// Sets how long a read waits.
    pub fn set_patience(&mut self, patience: Duration) -> io::Result<()> {
        self.patience = patience;
        Ok(())
    }

    pub fn requests(&mut self) -> impl Write {
        &self.requests
    }

    pub fn answers(&mut self) -> impl Read {
        self
    }

    pub fn breaker(&self) -> io::Result<ChannelBreaker> {
        Ok(ChannelBreaker(Arc::clone(&self.job_object)))
    }

    pub fn cause_of_death(status: ExitStatus) -> NoAnswer {
        match status.code() {
            Some(STATUS_ACCESS_VIOLATION | STATUS_STACK_OVERFLOW) => NoAnswer::Fault,
            _ => NoAnswer::Ended,
        }
    }
}

impl Read for Channel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            match self.chunks.recv_timeout(self.patience) {
                Ok(chunk) => self.unread = chunk.into(),
                Err(RecvTimeoutError::Timeout) => return Err(ErrorKind::TimedOut.into()),
                Err(RecvTimeoutError::Disconnected) => {}
            }
        }
        self.unread.read(buffer)
    }
}

/// A handle by which another thread can end the wait for an answer.
pub struct ChannelBreaker(Arc<JobObject>);

impl ChannelBreaker {
    /// The pipes close once every process that holds them is dead.
    pub fn break_channel(&self) {
        self.0.kill();
    }
}
