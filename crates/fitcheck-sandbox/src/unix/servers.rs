//! Test programs that wait before `main`, to be forked for each job.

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

use fitcheck_runtime::forks::{Ended, LONGEST_REQUEST, SERVER_ARGUMENT};
use rustix::process::{Pid, Rlimit};

use super::supervisor::SharedPolicy;
use crate::files::Stamp;
use crate::{Invocation, ResourceUse};

const MOST_SERVERS: usize = 64;
const MOST_ARGUMENTS: usize = 300;
const START_TIME: Duration = Duration::from_secs(5);

/// What a request cannot change: the program, as it was built, and which variables are set.
#[derive(PartialEq)]
struct Identity(String, Stamp, Vec<String>);

pub struct Server {
    identity: Identity,
    process: Child,
    pub socket: UnixStream,
    /// Standard output and error, which each forked process inherits.
    pub pipes: [File; 2],
    /// The files that starting it read.
    loaded: BTreeSet<PathBuf>,
    /// Some job has already been said to have read those.
    has_told: bool,
}

/// The one that was used last is last.
#[derive(Default)]
pub struct Servers {
    idle: Vec<Server>,
    unfit: Vec<Identity>,
}

impl Servers {
    /// Starts a process by a server, which is the caller's until it is put back. `None` if it must be started as usual.
    pub fn fork(
        &mut self,
        invocation: &Invocation,
        stack: Rlimit,
        temporary: Option<&Path>,
        policy: &SharedPolicy,
    ) -> Option<(Server, Pid)> {
        let request = invocation.can_fork.then(|| request(invocation))??;
        let stamp = Stamp::of(&fs::metadata(&invocation.program).ok()?);
        let identity = || Identity(invocation.program.clone(), stamp, invocation.env.keys().cloned().collect());
        let wanted = Some(identity()).filter(|it| !self.unfit.contains(it))?;
        let mut server = match self.idle.iter().rposition(|server| server.identity == wanted) {
            Some(at) => self.idle.remove(at),
            None => Server::start(wanted, invocation, temporary, policy)
                .inspect_err(|_| self.unfit.push(identity()))
                .ok()?,
        };
        super::platform::limit_stack(server.id(), stack);
        let mut policy = policy.lock();
        // What a new server drew for itself must not shift what the job draws.
        policy.job.draws = Default::default();
        if !server.has_told || policy.job.rights.precedent.is_none() {
            policy.job.effects.read.extend(server.loaded.iter().cloned());
        }
        server.has_told = true;
        drop(policy);
        let mut id = [0; 4];
        server.socket.write_all(&request).and_then(|()| server.socket.read_exact(&mut id)).ok()?;
        Some((server, Pid::from_raw(i32::from_ne_bytes(id))?))
    }

    pub fn put_back(&mut self, server: Server) {
        self.idle.push(server);
        self.idle.drain(..self.idle.len().saturating_sub(MOST_SERVERS));
    }

    pub fn ids(&self) -> Vec<Pid> {
        self.idle.iter().map(Server::id).collect()
    }
}

fn request(invocation: &Invocation) -> Option<Vec<u8>> {
    let mut bytes = [&[0; 8], invocation.dir.as_os_str().as_bytes(), &[0]].concat();
    invocation.args.iter().for_each(|argument| _ = write!(bytes, "{argument}\0"));
    invocation.env.iter().for_each(|(name, value)| _ = write!(bytes, "{name}={value}\0"));
    let head = [bytes.len() - 8, invocation.args.len()].map(|number| (number as u32).to_ne_bytes());
    bytes[..8].copy_from_slice(head.as_flattened());
    (bytes.len() <= LONGEST_REQUEST && invocation.args.len() <= MOST_ARGUMENTS).then_some(bytes)
}

impl Server {
    fn start(
        identity: Identity,
        invocation: &Invocation,
        temporary: Option<&Path>,
        policy: &SharedPolicy,
    ) -> io::Result<Self> {
        let mut args = vec![String::new(); MOST_ARGUMENTS];
        args[0] = SERVER_ARGUMENT.to_string_lossy().into_owned();
        let (socket, theirs) = UnixStream::pair()?;
        let mut command = Invocation { args, ..invocation.clone() }.command(temporary);
        let mut process = command.stdin(OwnedFd::from(theirs)).process_group(0).spawn()?;
        drop(command);
        let (stdout, stderr) = process.stdout.take().zip(process.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let pipes = [OwnedFd::from(stdout), stderr.into()].map(File::from);
        let mut server = Self { identity, process, socket, pipes, loaded: BTreeSet::new(), has_told: false };
        server.socket.set_read_timeout(Some(START_TIME))?;
        server.socket.read_exact(&mut [0])?;
        server.socket.set_read_timeout(None)?;
        // A fork would lose any thread that a shared library has started.
        if fs::read_dir(format!("/proc/{}/task", server.process.id()))?.count() > 1 {
            return Err(io::ErrorKind::Unsupported.into());
        }
        server.loaded = policy.lock().job.effects.read.clone();
        Ok(server)
    }

    pub fn id(&self) -> Pid {
        Pid::from_child(&self.process)
    }

    /// Waits for the forked process. The flag says that it left nothing behind, so that the server is fit for more.
    pub fn wait(&mut self) -> (ExitStatus, ResourceUse, bool) {
        let mut bytes = [[0; 8]; size_of::<Ended>() / 8];
        if self.socket.read_exact(bytes.as_flattened_mut()).is_err() {
            return (ExitStatus::from_raw(libc::SIGKILL), ResourceUse::default(), false);
        }
        let [status, micros, kibibytes, has_orphans] = bytes.map(i64::from_ne_bytes);
        let usage = ResourceUse {
            cpu: Duration::from_micros(micros as u64),
            memory_bytes: 1024 * kibibytes as u64,
            ..ResourceUse::default()
        };
        (ExitStatus::from_raw(status as i32), usage, has_orphans == 0)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Its id may be another's if it has died, and has been reaped as an orphan.
        if let Ok(None) = self.process.try_wait() {
            let _ = self.process.kill();
            let _ = self.process.wait();
        }
    }
}
