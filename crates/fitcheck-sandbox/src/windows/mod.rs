//! The sandbox on Windows.
//!
//! A supervisor needs no process of its own here. A Windows *job object* holds a job's processes, measures them, and
//! kills them if the command is killed. A restricted token refuses their writes. No system call is watched.

#![allow(unsafe_code, reason = "system calls that no safe wrapper offers")]

mod channel;
mod job_object;
pub mod signals;
mod supervisor;
mod token;

use std::collections::BTreeSet;
use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::ptr::null_mut;

pub use channel::{Channel, ChannelBreaker};
pub use supervisor::Supervisor;
use windows_sys::Win32::Storage::FileSystem::GetDiskFreeSpaceExW;
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

pub fn can_confine_calls() -> bool {
    false
}

pub fn filter_for_calls(_process: u32, _channel: i32) -> Vec<u8> {
    Vec::new()
}

pub fn stay_on_core(_index: usize) {}

/// The machine's memory in bytes.
pub fn usable_memory() -> u64 {
    let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the struct states its own size.
    if unsafe { GlobalMemoryStatusEx(&mut status) } == 0 { u64::MAX } else { status.ullTotalPhys }
}

/// The free space on a folder's disk, in bytes.
pub fn free_space(folder: &Path) -> Option<u64> {
    let name: Vec<u16> = folder.as_os_str().encode_wide().chain([0]).collect();
    let mut bytes = 0;
    // SAFETY: the name ends in a zero, and the pointers for the figures that are not wanted may be null.
    (unsafe { GetDiskFreeSpaceExW(name.as_ptr(), &mut bytes, null_mut(), null_mut()) } != 0).then_some(bytes)
}

/// Creates a folder in the user's own temporary folder.
///
/// The path is not resolved. Windows gives the short form of a path whose long form has spaces, and that form is kept.
pub fn private_folder(builder: &mut tempfile::Builder) -> io::Result<PathBuf> {
    Ok(builder.tempdir()?.keep())
}

/// Turns the `BOOL` that a Windows function returns into a result.
fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Runs the command to its end. This system does not show which files it reads.
pub fn run_and_record_reads(command: &mut Command) -> io::Result<(ExitStatus, Option<BTreeSet<PathBuf>>)> {
    Ok((command.status()?, None))
}
