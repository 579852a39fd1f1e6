//! The system calls that we watch, and what their arguments mean.

use libc::c_long;

/// A path argument.
#[derive(Clone, Copy)]
pub struct PathAt {
    /// The argument that holds the descriptor which the path is relative to.
    pub folder: Option<usize>,
    /// Without one, the descriptor itself is meant.
    pub path: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Call {
    /// With the argument that holds the flags.
    Open(PathAt, usize),
    /// The flags are in a struct.
    OpenHow,
    /// Changes a file, through any symbolic link.
    Change(PathAt),
    /// Makes a name, and fails if it exists.
    Create(PathAt),
    /// Removes or replaces names, or changes a symbolic link itself.
    Rename(PathAt, Option<PathAt>),
    /// Asks about a file without opening it.
    Look(PathAt),
    Start,
    Bind,
    Connect,
    Unwatchable,
}

pub const fn plain(path: usize) -> PathAt {
    PathAt { folder: None, path: Some(path) }
}

pub const fn at(folder: usize) -> PathAt {
    PathAt { folder: Some(folder), path: Some(folder + 1) }
}

const DESCRIPTOR: PathAt = PathAt { folder: Some(0), path: None };
/// The same on every architecture, but missing from `libc` on some.
const SYS_FCHMODAT2: c_long = 452;

/// The kernel's name for the architecture whose call numbers these are.
pub const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xC000_003E)
} else if cfg!(target_arch = "aarch64") {
    Some(0xC000_00B7)
} else {
    None
};

pub const WATCHED: &[(c_long, Call)] = &[
    (libc::SYS_openat, Call::Open(at(0), 2)),
    (libc::SYS_openat2, Call::OpenHow),
    (libc::SYS_truncate, Call::Change(plain(0))),
    (libc::SYS_fchmod, Call::Change(DESCRIPTOR)),
    (libc::SYS_fchmodat, Call::Change(at(0))),
    (SYS_FCHMODAT2, Call::Change(at(0))),
    (libc::SYS_fchown, Call::Change(DESCRIPTOR)),
    (libc::SYS_fchownat, Call::Change(at(0))),
    (libc::SYS_utimensat, Call::Change(at(0))),
    (libc::SYS_setxattr, Call::Change(plain(0))),
    (libc::SYS_fsetxattr, Call::Change(DESCRIPTOR)),
    (libc::SYS_removexattr, Call::Change(plain(0))),
    (libc::SYS_fremovexattr, Call::Change(DESCRIPTOR)),
    (libc::SYS_lsetxattr, Call::Rename(plain(0), None)),
    (libc::SYS_lremovexattr, Call::Rename(plain(0), None)),
    (libc::SYS_mkdirat, Call::Create(at(0))),
    (libc::SYS_mknodat, Call::Create(at(0))),
    (libc::SYS_symlinkat, Call::Create(at(1))),
    // A second name for a file is a way to write to it.
    (libc::SYS_linkat, Call::Rename(at(0), Some(at(2)))),
    (libc::SYS_unlinkat, Call::Rename(at(0), None)),
    (libc::SYS_renameat2, Call::Rename(at(0), Some(at(2)))),
    (libc::SYS_bind, Call::Bind),
    (libc::SYS_connect, Call::Connect),
    (libc::SYS_execve, Call::Start),
    (libc::SYS_statx, Call::Look(at(0))),
    (libc::SYS_io_uring_setup, Call::Unwatchable),
    #[cfg(target_arch = "aarch64")]
    (38, Call::Rename(at(0), Some(at(2)))), // renameat
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_renameat, Call::Rename(at(0), Some(at(2)))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Call::Open(plain(0), 1)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, Call::Change(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, Call::Change(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chown, Call::Change(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lchown, Call::Rename(plain(0), None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utime, Call::Change(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_utimes, Call::Change(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, Call::Create(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, Call::Create(plain(0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, Call::Create(plain(1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, Call::Rename(plain(0), Some(plain(1)))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_unlink, Call::Rename(plain(0), None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rmdir, Call::Rename(plain(0), None)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, Call::Rename(plain(0), Some(plain(1)))),
];
