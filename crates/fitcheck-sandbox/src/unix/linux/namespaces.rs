//! Mount and network namespaces, for kernels without Landlock, for supervisors that do not watch, and for tests that
//! use fixed ports.

#![allow(unsafe_code, reason = "system calls that no safe wrapper offers")]

use std::ffi::OsStr;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::mount::{MountFlags, MountPropagationFlags, mount_bind_recursive, mount_change, mount_remount};
use rustix::process::{getegid, geteuid};

/// The mount options that a remount must repeat. In a user namespace, the kernel refuses a remount that drops them.
const KEPT_OPTIONS: [(&str, MountFlags); 6] = [
    ("nosuid", MountFlags::NOSUID),
    ("nodev", MountFlags::NODEV),
    ("noexec", MountFlags::NOEXEC),
    ("noatime", MountFlags::NOATIME),
    ("nodiratime", MountFlags::NODIRATIME),
    ("relatime", MountFlags::RELATIME),
];

/// Moves this process into a new namespace of this kind.
///
/// An ordinary user may do that only inside a new user namespace. The process keeps its user and group ids there.
fn enter(kind: libc::c_int) -> io::Result<()> {
    // SAFETY: the call takes no pointers, and these flags leave the table of descriptors shared.
    let unshare = |flags| if unsafe { libc::unshare(flags) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
    if unshare(kind).is_ok() {
        return Ok(());
    }
    // With this setting, Ubuntu lets a process enter a user namespace, but do nothing in it. There would be no way
    // back.
    let restriction = fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    if restriction.is_ok_and(|value| value.trim() == "1") {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let user = geteuid().as_raw();
    let group = getegid().as_raw();
    unshare(libc::CLONE_NEWUSER | kind)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// Makes every path read-only except for `writable`, for this process and all that it starts. No other process sees the
/// change.
pub fn make_read_only_except(writable: &[PathBuf]) -> io::Result<()> {
    enter(libc::CLONE_NEWNS)?;
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    let is_writable = |path: &Path| writable.iter().any(|folder| path.starts_with(folder));
    // Each writable path becomes a mount of its own, and stays writable when the mount around it becomes read-only. A
    // path inside another writable folder is skipped, because a file cannot be moved from one mount to another.
    for path in writable.iter().filter(|path| path.exists() && !path.parent().is_some_and(is_writable)) {
        mount_bind_recursive(path, path)?;
    }
    // The fields are those of proc_pid_mountinfo(5).
    for line in fs::read("/proc/self/mountinfo")?.split(|&byte| byte == b'\n') {
        let fields: Vec<&[u8]> = line.split(|&byte| byte == b' ').collect();
        let [_, _, _, _, place, options, ..] = fields[..] else { continue };
        let place = unescaped(place);
        let options = String::from_utf8_lossy(options);
        if is_writable(&place) || place.starts_with("/proc") {
            continue;
        }
        let kept = KEPT_OPTIONS.iter().filter(|(name, _)| options.split(',').any(|option| option == *name));
        let flags = kept.fold(MountFlags::BIND | MountFlags::RDONLY, |all, (_, flag)| all | *flag);
        // A failure does no harm if the supervisor cannot write to the mount, because a test then cannot either.
        if let Err(error) = mount_remount(&place, flags, "")
            && rustix::fs::access(&place, rustix::fs::Access::WRITE_OK).is_ok()
        {
            return Err(error.into());
        }
    }
    Ok(())
}

/// Decodes the octal escapes in a mount's path. For example, the kernel writes a space as `\040`.
fn unescaped(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(<[u8]>::split_first_chunk::<3>) {
        bytes.push(digits.iter().fold(0u8, |value, digit| value.wrapping_mul(8).wrapping_add(digit & 7)));
        bytes.extend(rest);
    }
    OsStr::from_bytes(&bytes).into()
}

/// Gives this process, and all that it starts, a private network. Its only interface is a loopback of its own.
pub fn leave_only_loopback() -> io::Result<()> {
    enter(libc::CLONE_NEWNET)?;
    let socket = rustix::net::socket(rustix::net::AddressFamily::INET, rustix::net::SocketType::DGRAM, None)?;
    // The interface `lo` starts switched off.
    // SAFETY: the struct consists of plain numbers, and is the struct that this request reads.
    let result = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
