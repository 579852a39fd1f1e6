//! The sandbox on Unix.
//!
//! A supervisor is a second process of this same program. It confines itself once, and its jobs inherit the
//! confinement. If the command is killed, the supervisor lives on for long enough to clean up. [`client`] is the
//! command's side, and [`supervisor`] is the supervisor's side.

mod channel;
mod client;
mod fork_servers;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux shows what a job attempts"))]
mod policy;
mod resources;
mod runner;
pub mod signals;
mod supervisor;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux shows what a job attempts"))]
mod undo;

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod platform;

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

pub use channel::{Channel, ChannelBreaker};
pub use client::{SUPERVISOR_ARGUMENT, Supervisor};
pub use platform::{can_confine_calls, filter_for_calls, run_and_record_reads, stay_on_core};
pub use resources::{free_space, usable_memory};
pub use supervisor::serve;

use crate::files::temporary_folders;

/// Creates a temporary folder that only this user can enter, and returns its real path.
pub fn private_folder(builder: &mut tempfile::Builder) -> io::Result<PathBuf> {
    let parent = temporary_folders("/tmp").into_iter().next().map_or_else(std::env::temp_dir, PathBuf::from);
    builder.permissions(Permissions::from_mode(0o700)).tempdir_in(parent)?.keep().canonicalize()
}
