//! The sandbox on macOS. Seatbelt, the system's own sandbox, enforces the rules. Libproc shows what a process group
//! uses.

#![allow(unsafe_code, reason = "system calls that no safe wrapper offers")]

use std::ffi::{CString, c_char, c_int};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::process::Pid;

use crate::meter::Sample;
use crate::{Address, AllowedServer, Confinement};

/// The most processes of one group that are measured. This is more than a job may have.
const MOST_LISTED: usize = 2048;

unsafe extern "C" {
    fn mach_timebase_info(fraction: *mut [u32; 2]) -> c_int;
    fn sandbox_init(profile: *const c_char, flags: u64, error: *mut *mut c_char) -> c_int;
}

/// Keeps this process, and all that it starts, from writing outside the confinement and from contacting other servers.
///
/// Inside another sandbox this function does nothing. The self-test at the start of the run then finds that out.
pub fn restrict(confinement: &Confinement) -> anyhow::Result<()> {
    let folders: String = confinement.writable().iter().map(|path| format!("(subpath {})", quoted(path))).collect();
    let writes =
        format!(r#"(version 1)(allow default)(deny file-write*)(allow file-write* (subpath "/dev"){folders})"#);
    // If the system rejects the rules for the network, the rules for writes are tried alone.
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

/// The rules for connections. Where two rules match, the later rule wins.
///
/// Seatbelt cannot tell who owns a port. So each port that is in use when the supervisor starts counts as someone
/// else's. Seatbelt also knows only two hosts: `localhost` and `*`. So allowing a port on one host allows it on every
/// host.
fn network_rules(confinement: &Confinement, own_folders: &str) -> String {
    let mut rules = format!(
        r#"(deny network-outbound)(allow network-outbound (remote ip "localhost:*")(remote ip "*:53")(literal "/private/var/run/mDNSResponder"){own_folders})"#
    );
    for port in listening_ports() {
        rules += &format!(r#"(deny network-outbound (remote ip "localhost:{port}"))"#);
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

/// The TCP ports on which some process is listening now.
fn listening_ports() -> Vec<u16> {
    let Ok(output) = Command::new("/usr/sbin/netstat").args(["-an", "-p", "tcp"]).output() else { return Vec::new() };
    let table = String::from_utf8_lossy(&output.stdout);
    // The fourth field is an address such as `127.0.0.1.5432`.
    let port_in = |line: &str| line.split_whitespace().nth(3)?.rsplit('.').next()?.parse().ok();
    table.lines().filter(|line| line.contains("LISTEN")).filter_map(port_in).collect()
}

/// Measures all processes of a group.
pub fn sample_group(group: Pid) -> Sample {
    let mut members = vec![0; MOST_LISTED];
    // SAFETY: the call writes no more bytes than the size that it is given.
    unsafe {
        libc::proc_listpgrppids(
            group.as_raw_nonzero().get(),
            members.as_mut_ptr().cast(),
            size_of_val(&*members) as c_int,
        )
    };
    let usage = |pid: c_int| {
        // SAFETY: the struct consists of plain numbers, and is the struct that `RUSAGE_INFO_V2` fills.
        unsafe {
            let mut usage: libc::rusage_info_v2 = std::mem::zeroed();
            (libc::proc_pid_rusage(pid, libc::RUSAGE_INFO_V2, (&raw mut usage).cast()) == 0).then_some(usage)
        }
    };
    let usages: Vec<_> = members.into_iter().filter(|&pid| pid > 0).filter_map(usage).collect();
    let mut fraction = [1, 1];
    // SAFETY: the call fills in a numerator and a denominator, which turn ticks into nanoseconds.
    unsafe { mach_timebase_info(&mut fraction) };
    let ticks: u64 = usages
        .iter()
        .map(|used| used.ri_user_time + used.ri_system_time + used.ri_child_user_time + used.ri_child_system_time)
        .sum();
    Sample {
        processes: usages.len(),
        cpu: Duration::from_nanos(ticks) * fraction[0] / fraction[1],
        memory_bytes: usages.iter().map(|used| used.ri_phys_footprint).sum(),
        written_bytes: usages.iter().map(|used| used.ri_diskio_byteswritten).sum(),
        ..Sample::default()
    }
}
