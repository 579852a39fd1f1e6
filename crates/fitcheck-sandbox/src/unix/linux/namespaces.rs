//! Mount and network namespaces, for kernels without Landlock and for supervisors that do not watch.

#![allow(unsafe_code, reason = "system calls that no safe wrapper offers")]

use std::ffi::OsStr;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::mount::{MountFlags, MountPropagationFlags, mount_bind_recursive, mount_change, mount_remount};
use rustix::process::{getegid, geteuid};

/// A remount must repeat these options, since a user's namespace may not drop them.
const KEPT_OPTIONS: [(&str, MountFlags); 6] = [
    ("nosuid", MountFlags::NOSUID),
    ("nodev", MountFlags::NODEV),
    ("noexec", MountFlags::NOEXEC),
    ("noatime", MountFlags::NOATIME),
    ("nodiratime", MountFlags::NODIRATIME),
    ("relatime", MountFlags::RELATIME),
];

/// An ordinary user first needs a user namespace, in which the process keeps its ids.
fn enter(kind: libc::c_int) -> io::Result<()> {
    // SAFETY: the call takes no pointers, and these flags leave the table of descriptors shared.
    let unshare = |flags| if unsafe { libc::unshare(flags) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
    if unshare(kind).is_ok() {
        return Ok(());
    }
    // Ubuntu lets a user enter such a namespace, but do nothing in it, and there is no way back.
    let restriction = fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    if restriction.is_ok_and(|value| value.trim() == "1") {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    unshare(libc::CLONE_NEWUSER | kind)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// For this process and all that it starts. No other process sees these mounts.
pub fn make_read_only_except(writable: &[PathBuf]) -> io::Result<()> {
    enter(libc::CLONE_NEWNS)?;
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    let is_writable = |path: &Path| writable.iter().any(|folder| path.starts_with(folder));
    // A file cannot be moved from one mount to another, so an inner folder gets no mount of its own.
    for path in writable.iter().filter(|path| path.exists() && !path.parent().is_some_and(is_writable)) {
        mount_bind_recursive(path, path)?;
    }
    // The fields are those of proc_pid_mountinfo(5).
    for line in fs::read("/proc/self/mountinfo")?.split(|&byte| byte == b'\n') {
        let fields: Vec<&[u8]> = line.split(|&byte| byte == b' ').collect();
        let [_, _, _, _, place, options, ..] = fields[..] else { continue };
        let (place, options) = (unescaped(place), String::from_utf8_lossy(options));
        if is_writable(&place) || place.starts_with("/proc") {
            continue;
        }
        let kept = KEPT_OPTIONS.iter().filter(|(name, _)| options.split(',').any(|option| option == *name));
        let flags = kept.fold(MountFlags::BIND | MountFlags::RDONLY, |all, (_, flag)| all | *flag);
        // A mount that we cannot reach, a test cannot reach either.
        if let Err(error) = mount_remount(&place, flags, "")
            && rustix::fs::access(&place, rustix::fs::Access::WRITE_OK).is_ok()
        {
            return Err(error.into());
        }
    }
    Ok(())
}

/// The kernel writes a space in a mount's path as `\040`.
fn unescaped(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(<[u8]>::split_first_chunk::<3>) {
        bytes.push(digits.iter().fold(0u8, |value, digit| value.wrapping_mul(8).wrapping_add(digit & 7)));
        bytes.extend(rest);
    }
    OsStr::from_bytes(&bytes).into()
}

/// Gives this process, and all that it starts, a network with nothing in it but their own servers.
pub fn leave_only_loopback() -> io::Result<()> {
    enter(libc::CLONE_NEWNET)?;
    let socket = rustix::net::socket(rustix::net::AddressFamily::INET, rustix::net::SocketType::DGRAM, None)?;
    // SAFETY: the struct is plain numbers, and is the one that this request reads.
    let result = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
