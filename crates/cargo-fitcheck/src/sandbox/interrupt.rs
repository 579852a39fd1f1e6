//! Ctrl-C: every warden kills its processes before we exit, and our temporary folder goes.

use std::fs::Permissions;
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use rustix::process::{Pid, WaitOptions, waitpid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::files::remove_all;

/// Once a signal arrives, its handler holds this until the process ends.
static WARDENS: Mutex<Vec<(u32, UnixStream)>> = Mutex::new(Vec::new());

fn wardens() -> MutexGuard<'static, Vec<(u32, UnixStream)>> {
    WARDENS.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

pub(super) fn register(id: u32, channel: UnixStream) {
    wardens().push((id, channel));
}

pub(super) fn unregister(id: u32) {
    wardens().retain(|&(other, _)| other != id);
}

/// Keeps a job that the signal cut short from being taken for a result.
pub(super) fn wait_if_interrupted() {
    drop(wardens());
}

/// A folder in the system's temporary space that is removed even on Ctrl-C.
///
/// Tests get their temporary folders in here: the path is short enough for a Unix socket, and is
/// in nobody's git repository.
pub struct Scratch(Utf8PathBuf);

impl Scratch {
    pub fn create() -> Result<Self> {
        let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT])?;
        let dir = tempfile::Builder::new()
            .prefix("fitcheck-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .context("could not create a temporary folder")?;
        let path = Utf8PathBuf::try_from(dir.keep().canonicalize()?)?;
        let doomed = path.clone();
        std::thread::spawn(move || {
            let Some(signal) = signals.forever().next() else { return };
            let wardens = wardens();
            for (_, channel) in wardens.iter() {
                let _ = channel.shutdown(Shutdown::Both);
            }
            for &(id, _) in wardens.iter() {
                let _ = waitpid(Pid::from_raw(id as i32), WaitOptions::empty());
            }
            let _ = remove_all(doomed.as_ref());
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        });
        Ok(Self(path))
    }

    pub fn path(&self) -> &Utf8Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_all(self.0.as_ref());
    }
}
