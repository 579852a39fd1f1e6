//! The supervisor's fork servers. A fork server is a test program that waits before `main`, and forks itself for each
//! job.
//!
//! [`fitcheck_runtime::forks`] describes the messages.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};
use std::time::Duration;

use fitcheck_runtime::forks::{Ended, FORK_SERVER_ARGUMENT, LONGEST_REQUEST};
use rustix::process::{Pid, Rlimit};

use super::policy::{Draws, JobRecord};
use super::runner::Exit;
use super::supervisor::SharedPolicy;
use crate::files::Stamp;
use crate::{Invocation, ResourceUse};

/// The most idle servers that one supervisor keeps.
const MOST_SERVERS: usize = 64;
/// The number of placeholder arguments that a server starts with. A request may not have more arguments than that.
const MOST_ARGUMENTS: usize = 300;
/// How long a new server may take to report that it is ready.
const START_TIME: Duration = Duration::from_secs(5);

/// The parts of an invocation that a request cannot change. A server serves only invocations with its own identity.
#[derive(PartialEq)]
struct Identity {
    program: String,
    /// The stamp of the program's file, which changes when the program is built again.
    stamp: Stamp,
    /// The names of the variables that are set. A request can change a variable, but cannot remove one.
    variables: Vec<String>,
}

impl Identity {
    fn new(invocation: &Invocation, stamp: Stamp) -> Self {
        Self { program: invocation.program.clone(), stamp, variables: invocation.env.keys().cloned().collect() }
    }
}

/// All fork servers of one supervisor.
#[derive(Default)]
pub struct ForkServers {
    /// The servers that have no job, with the most recently used server last.
    idle: Vec<ForkServer>,
    /// The programs that have failed to start as a server. They are not tried again.
    failed: Vec<Identity>,
}

impl ForkServers {
    /// Starts a process by forking a server. Returns `None` if the process must be started in the usual way.
    ///
    /// The server is returned too. Once the process has ended, it can be given to [`Self::put_back`].
    pub fn fork(
        &mut self,
        invocation: &Invocation,
        stack: Rlimit,
        temporary: Option<&Path>,
        policy: &SharedPolicy,
    ) -> Option<(ForkServer, Pid)> {
        if !invocation.can_fork {
            return None;
        }
        let request = encode_request(invocation)?;
        let mut server = self.take_or_start(invocation, temporary, policy)?;
        super::platform::limit_stack(server.id(), stack);
        server.begin_job(&mut policy.lock().job);
        server.socket.write_all(&request).ok()?;
        let mut id = [0; 4];
        server.socket.read_exact(&mut id).ok()?;
        Some((server, Pid::from_raw(i32::from_ne_bytes(id))?))
    }

    fn take_or_start(
        &mut self,
        invocation: &Invocation,
        temporary: Option<&Path>,
        policy: &SharedPolicy,
    ) -> Option<ForkServer> {
        let stamp = Stamp::of(&fs::metadata(&invocation.program).ok()?);
        let identity = Identity::new(invocation, stamp);
        if self.failed.contains(&identity) {
            return None;
        }
        if let Some(index) = self.idle.iter().rposition(|server| server.identity == identity) {
            return Some(self.idle.remove(index));
        }
        let started = ForkServer::start(identity, invocation, temporary, policy);
        if started.is_err() {
            self.failed.push(Identity::new(invocation, stamp));
        }
        started.ok()
    }

    /// Keeps a server for later jobs. If there are too many servers, the least recently used one is killed.
    pub fn put_back(&mut self, server: ForkServer) {
        self.idle.push(server);
        if self.idle.len() > MOST_SERVERS {
            self.idle.remove(0);
        }
    }

    /// The process ids of the idle servers.
    pub fn ids(&self) -> Vec<Pid> {
        self.idle.iter().map(ForkServer::id).collect()
    }
}

/// Returns `None` if the invocation is too large for a request.
fn encode_request(invocation: &Invocation) -> Option<Vec<u8>> {
    const HEAD_BYTES: usize = 8;
    let mut bytes = vec![0; HEAD_BYTES];
    bytes.extend_from_slice(invocation.dir.as_os_str().as_bytes());
    bytes.push(0);
    for argument in &invocation.args {
        write!(bytes, "{argument}\0").ok()?;
    }
    for (name, value) in &invocation.env {
        write!(bytes, "{name}={value}\0").ok()?;
    }
    let head = [bytes.len() - HEAD_BYTES, invocation.args.len()].map(|number| (number as u32).to_ne_bytes());
    bytes[..HEAD_BYTES].copy_from_slice(head.as_flattened());
    (bytes.len() <= LONGEST_REQUEST && invocation.args.len() <= MOST_ARGUMENTS).then_some(bytes)
}

/// One running fork server. It is killed when this value is dropped.
pub struct ForkServer {
    identity: Identity,
    process: Child,
    pub socket: UnixStream,
    /// The server's standard output and standard error, which each forked process inherits.
    pub pipes: [File; 2],
    /// The files that were read while the server started, such as shared libraries.
    startup_reads: BTreeSet<PathBuf>,
    /// Whether `startup_reads` have been added to the effects of some job.
    has_reported_reads: bool,
}

impl ForkServer {
    fn start(
        identity: Identity,
        invocation: &Invocation,
        temporary: Option<&Path>,
        policy: &SharedPolicy,
    ) -> io::Result<Self> {
        let mut args = vec![String::new(); MOST_ARGUMENTS];
        args[0] = FORK_SERVER_ARGUMENT.to_string_lossy().into_owned();
        let (socket, theirs) = UnixStream::pair()?;
        let mut command = Invocation { args, ..invocation.clone() }.command(temporary);
        let mut process = command.stdin(OwnedFd::from(theirs)).process_group(0).spawn()?;
        // `command` holds the server's end of the socket. While it does, a dead server's socket would not close.
        drop(command);
        let (stdout, stderr) = process.stdout.take().zip(process.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let pipes = [OwnedFd::from(stdout), stderr.into()].map(File::from);
        let mut server =
            Self { identity, process, socket, pipes, startup_reads: BTreeSet::new(), has_reported_reads: false };
        server.socket.set_read_timeout(Some(START_TIME))?;
        server.socket.read_exact(&mut [0])?;
        server.socket.set_read_timeout(None)?;
        // A fork would lose any thread that a shared library has started.
        if fs::read_dir(format!("/proc/{}/task", server.process.id()))?.count() > 1 {
            return Err(io::ErrorKind::Unsupported.into());
        }
        server.startup_reads = policy.lock().job.effects.read.clone();
        Ok(server)
    }

    pub fn id(&self) -> Pid {
        Pid::from_child(&self.process)
    }

    /// Makes a job's record the same whether the server is new or has served other jobs.
    fn begin_job(&mut self, job: &mut JobRecord) {
        // The random bytes that a new server drew for itself must not shift the bytes that the job draws.
        job.draws = Draws::default();
        // The server's own reads are reported for its first job, and for each job without a mutant, which is a job
        // without a precedent.
        if !self.has_reported_reads || job.rights.precedent.is_none() {
            job.effects.read.extend(self.startup_reads.iter().cloned());
        }
        self.has_reported_reads = true;
    }

    /// Waits for the forked process to end. The server may be used again only if that process left no other behind.
    pub fn wait(&mut self) -> Exit {
        let mut bytes = [[0; 8]; size_of::<Ended>() / 8];
        if self.socket.read_exact(bytes.as_flattened_mut()).is_err() {
            return Exit { status: ExitStatus::from_raw(libc::SIGKILL), ..Exit::default() };
        }
        let [status, user_micros, kernel_micros, kibibytes, has_orphans] = bytes.map(i64::from_ne_bytes);
        let usage = ResourceUse {
            cpu: Duration::from_micros((user_micros + kernel_micros) as u64),
            kernel_cpu: Duration::from_micros(kernel_micros as u64),
            memory_bytes: 1024 * kibibytes as u64,
            ..ResourceUse::default()
        };
        Exit { status: ExitStatus::from_raw(status as i32), usage, left_no_process: has_orphans == 0 }
    }
}

impl Drop for ForkServer {
    fn drop(&mut self) {
        // The runner may have reaped a dead server along with a job's orphans. Its id could then be another process's.
        if let Ok(None) = self.process.try_wait() {
            let _ = self.process.kill();
            let _ = self.process.wait();
        }
    }
}
