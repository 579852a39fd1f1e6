//! Ctrl-C: every supervisor kills its processes before we exit.

use std::fs::Permissions;
use std::io;
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use rustix::process::{Pid, WaitOptions, waitpid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::files::temporary_folders;

/// Once a signal arrives, its handler holds this until the process ends.
static SUPERVISORS: Mutex<Vec<(u32, UnixStream)>> = Mutex::new(Vec::new());

fn supervisors() -> MutexGuard<'static, Vec<(u32, UnixStream)>> {
    SUPERVISORS.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

pub(super) fn register(id: u32, channel: UnixStream) {
    supervisors().push((id, channel));
}

pub(super) fn unregister(id: u32) {
    supervisors().retain(|&(other, _)| other != id);
}

/// Keeps a job that the signal cut short from being taken for a result.
pub(super) fn wait_if_interrupted() {
    drop(supervisors());
}

pub fn private_folder(builder: &mut tempfile::Builder) -> io::Result<PathBuf> {
    let parent = temporary_folders("/tmp").into_iter().next().map_or_else(std::env::temp_dir, PathBuf::from);
    builder.permissions(Permissions::from_mode(0o700)).tempdir_in(parent)?.keep().canonicalize()
}

/// `last` runs once no job does any more.
pub fn on_interrupt(last: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT])?;
    std::thread::spawn(move || {
        let Some(signal) = signals.forever().next() else { return };
        let supervisors = supervisors();
        for (_, channel) in supervisors.iter() {
            let _ = channel.shutdown(Shutdown::Both);
        }
        for &(id, _) in supervisors.iter() {
            let _ = waitpid(Pid::from_raw(id as i32), WaitOptions::empty());
        }
        last();
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    });
    Ok(())
}
