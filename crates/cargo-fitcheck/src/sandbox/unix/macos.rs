//! macOS: Seatbelt is the wall, and libproc shows what a process group uses.

#![allow(unsafe_code, reason = "system calls that no safe wrapper offers")]

use std::ffi::{CString, c_char, c_int};
use std::path::PathBuf;
use std::time::Duration;

use rustix::process::Pid;

use crate::sandbox::meter::Sample;

/// More than a job may have.
const MOST_LISTED: usize = 2048;

unsafe extern "C" {
    fn mach_timebase_info(fraction: *mut [u32; 2]) -> c_int;
    fn sandbox_init(profile: *const c_char, flags: u64, error: *mut *mut c_char) -> c_int;
}

/// Keeps this process, and all that it starts, from writing elsewhere. Returns false inside another sandbox.
pub fn restrict_writes(writable: &[PathBuf]) -> anyhow::Result<bool> {
    let quoted = |path: &PathBuf| path.to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#);
    let folders: String = writable.iter().map(|path| format!(r#"(subpath "{}")"#, quoted(path))).collect();
    let profile =
        format!(r#"(version 1)(allow default)(deny file-write*)(allow file-write* (subpath "/dev"){folders})"#);
    let profile = CString::new(profile)?;
    // SAFETY: the profile ends in a zero byte, and the call may leave a message at the pointer that it is given.
    Ok(unsafe { sandbox_init(profile.as_ptr(), 0, &mut std::ptr::null_mut()) } == 0)
}

pub fn sample_group(group: Pid) -> Sample {
    let mut members = vec![0; MOST_LISTED];
    // SAFETY: the call writes no more than the bytes that it is told of.
    unsafe {
        libc::proc_listpgrppids(
            group.as_raw_nonzero().get(),
            members.as_mut_ptr().cast(),
            size_of_val(&*members) as c_int,
        )
    };
    let usage = |pid: c_int| {
        // SAFETY: the struct is plain numbers, and is the one that this flavour fills.
        unsafe {
            let mut usage: libc::rusage_info_v2 = std::mem::zeroed();
            (libc::proc_pid_rusage(pid, libc::RUSAGE_INFO_V2, (&raw mut usage).cast()) == 0).then_some(usage)
        }
    };
    let usages: Vec<_> = members.into_iter().filter(|&pid| pid > 0).filter_map(usage).collect();
    let mut fraction = [1, 1];
    // SAFETY: it fills a numerator and a denominator, which turn ticks into nanoseconds.
    unsafe { mach_timebase_info(&mut fraction) };
    let ticks: u64 = usages
        .iter()
        .map(|it| it.ri_user_time + it.ri_system_time + it.ri_child_user_time + it.ri_child_system_time)
        .sum();
    Sample {
        processes: usages.len(),
        cpu: Duration::from_nanos(ticks) * fraction[0] / fraction[1],
        memory_bytes: usages.iter().map(|it| it.ri_phys_footprint).sum(),
        written_bytes: usages.iter().map(|it| it.ri_diskio_byteswritten).sum(),
        asleep: false,
    }
}
