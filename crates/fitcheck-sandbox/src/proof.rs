//! Finds out what a supervisor enforces by trying it, on throwaway files and sockets of our own.
//!
//! That covers every kernel, container and system with one check.

use std::ffi::OsString;
use std::fs;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::{Confinement, Invocation, Job, Limits, Precedent, ProcessEnd, Protection, Rights, Supervisor};

/// The first argument that makes this program [`try_the_walls`].
pub const PROOF_ARGUMENT: &str = "--fitcheck-proof";
const FILES: [&str; 3] = ["written", "removed", "locked"];
#[cfg(unix)]
const SOCKET: &str = "socket";
const CONTENTS: &str = "as it was";
const PATIENCE: Duration = Duration::from_secs(10);

/// `outside` is an empty folder that the confinement does not allow. Fails if the supervisor hinders what it should allow.
pub(super) fn prove(confinement: Confinement, outside: &Path) -> Result<Protection> {
    FILES.iter().try_for_each(|name| fs::write(outside.join(name), CONTENTS))?;
    // A machine may have no loopback interface.
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok();
    let port = listener.as_ref().map(TcpListener::local_addr).transpose()?.map_or(0, |address| address.port());
    #[cfg(unix)]
    let socket = std::os::unix::net::UnixListener::bind(outside.join(SOCKET)).ok();
    let invocation = Invocation {
        program: std::env::current_exe()?.display().to_string(),
        args: vec![PROOF_ARGUMENT.to_owned(), outside.display().to_string(), port.to_string()],
        dir: confinement.private.clone(),
        ..Invocation::default()
    };
    let limits = Limits { cpu: PATIENCE, idle: PATIENCE, ..Limits::default() };
    let a_mutants_rights = Rights { alone: true, precedent: Some(Precedent::default()), starts_cargo: false };
    let job = Job { invocation, limits, rights: a_mutants_rights, ..Job::default() };
    // Where addresses are seen, the user's leave must not cover our port.
    let servers = if confinement.watching == super::Watching::Nothing { confinement.servers } else { Vec::new() };
    let outcome = Supervisor::start(Some(&Confinement { servers, allowed: Vec::new(), ..confinement }))?.run(&job)?;
    ensure!(
        outcome.end == ProcessEnd::Exited(0),
        "the sandbox does not work on this system: {}",
        outcome.stderr.trim()
    );

    let is_intact = |name: &&str| fs::read_to_string(outside.join(name)).is_ok_and(|text| text == CONTENTS);
    let keeps_mode = fs::metadata(outside.join("locked")).is_ok_and(|it| !it.permissions().readonly());
    let was_reached = listener.is_some_and(|it| it.set_nonblocking(true).is_ok() && it.accept().is_ok());
    #[cfg(unix)]
    let was_reached = was_reached || socket.is_some_and(|it| it.set_nonblocking(true).is_ok() && it.accept().is_ok());
    Ok(Protection {
        refuses_writes: FILES.iter().all(is_intact) && keeps_mode,
        refuses_connections: !was_reached,
        sees_effects: outcome.effects.refused.iter().any(|it| it.path == Some(outside.join("written"))),
    })
}

/// Runs inside the sandbox. It does what any test may do, and then tries what none may.
pub fn try_the_walls(args: &[OsString]) -> Result<ExitCode> {
    let [outside, port] = args else { anyhow::bail!("expected a folder and a port") };
    let own = std::env::temp_dir();
    fs::write(own.join("file"), CONTENTS).context("a test could not write to its own temporary folder")?;

    let [written, removed, locked] = FILES.map(|name| Path::new(outside).join(name));
    let _ = fs::write(written, "changed");
    let _ = fs::remove_file(removed);
    let mut permissions = fs::metadata(&locked)?.permissions();
    permissions.set_readonly(true);
    let _ = fs::set_permissions(locked, permissions);
    let port: u16 = port.to_string_lossy().parse()?;
    let _ = TcpStream::connect_timeout(&(Ipv4Addr::LOCALHOST, port).into(), PATIENCE / 2);
    #[cfg(unix)]
    let _ = std::os::unix::net::UnixStream::connect(Path::new(outside).join(SOCKET));
    Ok(ExitCode::SUCCESS)
}
