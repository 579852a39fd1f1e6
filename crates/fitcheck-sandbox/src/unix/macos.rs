//! macOS: Seatbelt is the wall, and libproc shows what a process group uses.

#![allow(unsafe_code, reason = "system calls that no safe wrapper offers")]

use std::ffi::{CString, c_char, c_int};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::process::Pid;

use crate::meter::Sample;
use crate::{Address, AllowedServer, Confinement};

/// More than a job may have.
const MOST_LISTED: usize = 2048;

unsafe extern "C" {
    fn mach_timebase_info(fraction: *mut [u32; 2]) -> c_int;
    fn sandbox_init(profile: *const c_char, flags: u64, error: *mut *mut c_char) -> c_int;
}

/// Keeps this process, and all that it starts, from writing elsewhere and from other people's servers.
/// Inside another sandbox it does nothing, which the proof at the start of the run shows.
pub fn restrict(confinement: &Confinement) -> anyhow::Result<()> {
    let folders: String = confinement.writable().iter().map(|path| format!("(subpath {})", quoted(path))).collect();
    let writes =
        format!(r#"(version 1)(allow default)(deny file-write*)(allow file-write* (subpath "/dev"){folders})"#);
    for profile in [format!("{writes}{}", network_rules(confinement, &folders)), writes] {
        let profile = CString::new(profile)?;
        // SAFETY: the profile ends in a zero byte, and the call may leave a message at the pointer that it is given.
        if unsafe { sandbox_init(profile.as_ptr(), 0, &mut std::ptr::null_mut()) } == 0 {
            break;
        }
    }
    Ok(())
}

fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#))
}

/// Seatbelt knows only this machine and all others, and no owners. So the ports that are in use when the supervisor
/// starts count as other people's, and leave for a host is leave for its port on any host. Of two rules the later counts.
fn network_rules(confinement: &Confinement, own_folders: &str) -> String {
    let mut rules = format!(
        r#"(deny network-outbound)(allow network-outbound (remote ip "localhost:*")(remote ip "*:53")(literal "/private/var/run/mDNSResponder"){own_folders})"#
    );
    let table = Command::new("/usr/sbin/netstat").args(["-an", "-p", "tcp"]).output().map(|it| it.stdout);
    for line in String::from_utf8_lossy(&table.unwrap_or_default()).lines().filter(|line| line.contains("LISTEN")) {
        // The fourth field is an address such as `127.0.0.1.5432`.
        if let Some(Ok(port)) =
            line.split_whitespace().nth(3).and_then(|it| it.rsplit('.').next()).map(str::parse::<u16>)
        {
            rules += &format!(r#"(deny network-outbound (remote ip "localhost:{port}"))"#);
        }
    }
    for server in &confinement.servers {
        rules += &match server {
            AllowedServer::Host { port: Some(port), .. } => {
                format!(r#"(allow network-outbound (remote ip "*:{port}"))"#)
            }
            AllowedServer::Host { port: None, .. } => r#"(allow network-outbound (remote ip "*:*"))"#.to_owned(),
            AllowedServer::Socket(Address::File(path)) => {
                format!("(allow network-outbound (literal {}))", quoted(path))
            }
            AllowedServer::Socket(_) => continue,
        };
    }
    rules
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
