//! The sandbox's self-test, which finds out what a supervisor enforces by trying it.
//!
//! A confined job tries to harm throwaway files, and to reach sockets that the command has just opened. One such test
//! covers every kernel, container and system.

use std::ffi::OsString;
use std::fs;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
#[cfg(unix)]
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::{Confinement, Invocation, Job, Limits, Precedent, ProcessEnd, Protection, Rights, Supervisor, Watching};

/// The first argument that makes this program run [`try_forbidden_actions`].
pub const SELF_TEST_ARGUMENT: &str = "--fitcheck-self-test";

const FILE_TO_WRITE: &str = "written";
const FILE_TO_REMOVE: &str = "removed";
const FILE_TO_LOCK: &str = "locked";
const FILES: [&str; 3] = [FILE_TO_WRITE, FILE_TO_REMOVE, FILE_TO_LOCK];
#[cfg(unix)]
const SOCKET: &str = "socket";
const CONTENTS: &str = "as it was";
const PATIENCE: Duration = Duration::from_secs(10);

/// Runs the self-test under this confinement. `outside` is an empty folder that the confinement does not allow.
///
/// Fails if the supervisor refuses something that every test must be able to do.
pub(crate) fn run(mut confinement: Confinement, outside: &Path) -> Result<Protection> {
    for name in FILES {
        fs::write(outside.join(name), CONTENTS)?;
    }
    let listeners = Listeners::open(outside);
    let invocation = Invocation {
        program: std::env::current_exe()?.display().to_string(),
        args: vec![SELF_TEST_ARGUMENT.to_owned(), outside.display().to_string(), listeners.port()?.to_string()],
        dir: confinement.private.clone(),
        ..Invocation::default()
    };
    let limits = Limits { cpu: PATIENCE, idle: PATIENCE, ..Limits::default() };
    let a_mutants_rights = Rights { alone: true, precedent: Some(Precedent::default()), ..Rights::default() };
    let job = Job { invocation, limits, rights: a_mutants_rights, ..Job::default() };

    // The user's permissions might happen to cover the test's own folder or port. But a supervisor that does not watch
    // keeps the allowed servers, since they may open the whole network, and the test must show that.
    confinement.allowed.clear();
    if confinement.watching != Watching::Nothing {
        confinement.servers.clear();
    }
    let outcome = Supervisor::start(Some(&confinement))?.run(&job)?;
    ensure!(
        outcome.end == ProcessEnd::Exited(0),
        "the sandbox does not work on this system: {}",
        outcome.stderr.trim()
    );

    let is_intact = |name: &&str| fs::read_to_string(outside.join(name)).is_ok_and(|text| text == CONTENTS);
    let keeps_mode = fs::metadata(outside.join(FILE_TO_LOCK)).is_ok_and(|file| !file.permissions().readonly());
    Ok(Protection {
        refuses_writes: FILES.iter().all(is_intact) && keeps_mode,
        refuses_connections: !listeners.were_reached(),
        sees_effects: outcome.effects.refused.iter().any(|refusal| refusal.path == Some(outside.join(FILE_TO_WRITE))),
    })
}

/// The sockets that the confined job must not reach. Each may be missing: a machine may have no loopback interface.
struct Listeners {
    tcp: Option<TcpListener>,
    #[cfg(unix)]
    unix: Option<UnixListener>,
}

impl Listeners {
    #[cfg_attr(windows, allow(unused_variables, reason = "only a Unix socket needs a folder"))]
    fn open(folder: &Path) -> Self {
        Self {
            tcp: TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok(),
            #[cfg(unix)]
            unix: UnixListener::bind(folder.join(SOCKET)).ok(),
        }
    }

    fn port(&self) -> Result<u16> {
        match &self.tcp {
            Some(listener) => Ok(listener.local_addr()?.port()),
            None => Ok(0),
        }
    }

    fn were_reached(self) -> bool {
        #[cfg(unix)]
        if self.unix.is_some_and(|listener| listener.set_nonblocking(true).is_ok() && listener.accept().is_ok()) {
            return true;
        }
        self.tcp.is_some_and(|listener| listener.set_nonblocking(true).is_ok() && listener.accept().is_ok())
    }
}

/// The confined side of the self-test. It does what any test may do, and then tries what no test may do.
pub fn try_forbidden_actions(args: &[OsString]) -> Result<ExitCode> {
    let [outside, port] = args else { bail!("expected a folder and a port") };
    let outside = Path::new(outside);
    let own = std::env::temp_dir();
    fs::write(own.join("file"), CONTENTS).context("a test could not write to its own temporary folder")?;

    let _ = fs::write(outside.join(FILE_TO_WRITE), "changed");
    let _ = fs::remove_file(outside.join(FILE_TO_REMOVE));
    let mut permissions = fs::metadata(outside.join(FILE_TO_LOCK))?.permissions();
    permissions.set_readonly(true);
    let _ = fs::set_permissions(outside.join(FILE_TO_LOCK), permissions);
    let port: u16 = port.to_string_lossy().parse()?;
    let _ = TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, port).into(), PATIENCE / 2);
    #[cfg(unix)]
    let _ = UnixStream::connect(outside.join(SOCKET));
    Ok(ExitCode::SUCCESS)
}
