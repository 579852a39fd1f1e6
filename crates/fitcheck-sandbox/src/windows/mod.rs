//! On Windows a job object holds a job's processes, measures them, and ends them when we vanish.
//! A restricted token refuses their writes.

#![allow(unsafe_code, reason = "system calls that no safe wrapper offers")]

mod channel;
mod family;
pub mod signals;
mod supervisor;
mod token;

use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::{Path, PathBuf};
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

pub fn usable_memory() -> u64 {
    let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the struct states its own size.
    if unsafe { GlobalMemoryStatusEx(&mut status) } == 0 { u64::MAX } else { status.ullTotalPhys }
}

pub fn free_space(folder: &Path) -> Option<u64> {
    let (name, mut bytes): (Vec<u16>, _) = (folder.as_os_str().encode_wide().chain([0]).collect(), 0);
    // SAFETY: the name ends in a zero, and the figures that are not wanted may be null.
    (unsafe { GetDiskFreeSpaceExW(name.as_ptr(), &mut bytes, null_mut(), null_mut()) } != 0).then_some(bytes)
}

/// The temporary folder is the user's own. Its path stays as given, which is the short one if the long one has spaces.
pub fn private_folder(builder: &mut tempfile::Builder) -> io::Result<PathBuf> {
    Ok(builder.tempdir()?.keep())
}

fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
