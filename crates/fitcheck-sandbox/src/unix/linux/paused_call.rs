//! Reads the arguments of a paused system call, and works out what the call attempts.

#![allow(unsafe_code, reason = "access to another process's memory has no safe wrapper")]

use std::cell::Cell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

use super::process_tree::is_descendant;
use super::syscalls::{CallKind, PathArgument, WRITE_FLAGS, at, plain};
use crate::system::policy::Attempt;

/// The most symbolic links that are followed in a row. The kernel has the same limit.
const MAX_LINKS: usize = 40;
/// The number of bytes of a path that are read at first. Most paths are shorter, and reading less is quicker.
const SHORT_PATH_BYTES: usize = 256;
/// Paths whose meaning depends on the process that uses them, each with its equivalent under `/proc/PID`.
const SELF_PATHS: [(&str, &str); 6] = [
    ("/proc/self", ""),
    ("/proc/thread-self", ""),
    ("/dev/fd", "fd"),
    ("/dev/stdin", "fd/0"),
    ("/dev/stdout", "fd/1"),
    ("/dev/stderr", "fd/2"),
];

/// A system call that a job's thread has made, and that is waiting for a ruling.
pub struct PausedCall {
    pub thread: i32,
    pub args: [u64; 6],
    /// Whether the system has refused a read of the thread's memory.
    is_unreadable: Cell<bool>,
}

/// What a call does if the last name in its path is a symbolic link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LastLink {
    /// The call acts on the link's target.
    Follow,
    /// The call acts on the link itself.
    Keep,
}

impl PausedCall {
    pub fn new(thread: i32, args: [u64; 6]) -> Self {
        Self { thread, args, is_unreadable: Cell::new(false) }
    }

    /// Everything about this call that the policy must rule on.
    pub fn attempts(&self, kind: CallKind) -> Vec<Attempt> {
        let attempts = self.decode(kind).unwrap_or_default();
        if !self.is_unreadable.get() {
            return attempts;
        }
        let is_harmless = match kind {
            CallKind::Open { flags, .. } => self.args[flags] & WRITE_FLAGS == 0,
            CallKind::Look { .. } | CallKind::Start => true,
            _ => false,
        };
        if is_harmless { Vec::new() } else { vec![Attempt::Unreadable] }
    }

    /// Returns `None` for a call that concerns no file or address, or that the kernel will refuse by itself.
    fn decode(&self, kind: CallKind) -> Option<Vec<Attempt>> {
        let attempts = match kind {
            CallKind::Open { path, flags } => self.open_attempts(path, self.args[flags])?,
            CallKind::OpenHow => self.open_attempts(at(0), self.word_at(self.args[2])?)?,
            CallKind::Look { path, .. } => {
                let path = self.path(path)?;
                if path.is_dir() { vec![Attempt::FindFolder(path)] } else { reads(path) }
            }
            CallKind::Change(path) => vec![write(self.real_path(path, LastLink::Follow)?)],
            CallKind::ChangeByFlags { path, flags } => {
                let follows = self.args[flags] as i32 & libc::AT_SYMLINK_NOFOLLOW == 0;
                vec![write(self.real_path(path, if follows { LastLink::Follow } else { LastLink::Keep })?)]
            }
            CallKind::ChangeLink(path) => vec![write(self.real_path(path, LastLink::Keep)?)],
            CallKind::Create(path) => {
                let path = self.real_path(path, LastLink::Keep)?;
                if path.symlink_metadata().is_ok() {
                    return None;
                }
                vec![write(path)]
            }
            CallKind::Remove(path) => vec![write(self.real_path(path, LastLink::Keep)?)],
            CallKind::Rename { from, to } => self.rename_attempts(from, to),
            CallKind::Start => self.start_attempts()?,
            CallKind::Mount => vec![Attempt::Barred],
            CallKind::Signal => {
                let receiver = self.args[0] as i32;
                let is_stranger = Path::new(&format!("/proc/{receiver}")).exists() && !is_descendant(receiver);
                if is_stranger { vec![Attempt::Barred] } else { Vec::new() }
            }
            CallKind::Timer => vec![Attempt::ExpectEvent],
            CallKind::Unwatchable => vec![Attempt::Unwatchable],
            CallKind::Socket(call) => self.socket_attempts(call),
            CallKind::Entropy => Vec::new(),
        };
        Some(attempts)
    }

    fn open_attempts(&self, path: PathArgument, flags: u64) -> Option<Vec<Attempt>> {
        if flags & WRITE_FLAGS == 0 {
            return Some(reads(self.path(path)?));
        }
        let path = self.real_path(path, LastLink::Follow)?;
        // This flag makes a file without a name, which harms nobody and disappears by itself.
        let has_name = flags as i32 & libc::O_TMPFILE != libc::O_TMPFILE;
        has_name.then(|| vec![write(path)])
    }

    fn rename_attempts(&self, from: PathArgument, to: PathArgument) -> Vec<Attempt> {
        match (self.real_path(from, LastLink::Keep), self.real_path(to, LastLink::Keep)) {
            (Some(from), Some(to)) => vec![write(from.clone()), write(to.clone()), Attempt::Moved { from, to }],
            (Some(path), None) | (None, Some(path)) => vec![write(path)],
            (None, None) => Vec::new(),
        }
    }

    fn start_attempts(&self) -> Option<Vec<Attempt>> {
        let program = self.path(plain(0))?;
        let is_barred = would_gain_privileges(&program);
        let first_argument = self.first_program_argument().unwrap_or_default();
        let mut attempts = vec![Attempt::Start { program, first_argument }];
        if is_barred {
            attempts.push(Attempt::Barred);
        }
        Some(attempts)
    }

    /// For an `execve`, the beginning of the first argument after the program's name.
    fn first_program_argument(&self) -> Option<String> {
        let address = self.word_at(self.args[1] + 8)?;
        Some(until_zero(&self.memory(address, 32)).display().to_string())
    }

    fn real_path(&self, argument: PathArgument, last_link: LastLink) -> Option<PathBuf> {
        resolve_links(&self.path(argument)?, last_link)
    }

    /// Reads a path argument, and makes it absolute.
    fn path(&self, argument: PathArgument) -> Option<PathBuf> {
        let read = |length| argument.path.map(|index| self.memory(self.args[index], length)).unwrap_or_default();
        let mut bytes = read(SHORT_PATH_BYTES);
        if !bytes.contains(&0) {
            bytes = read(libc::PATH_MAX as usize);
        }
        self.absolute(argument.folder.map_or(libc::AT_FDCWD, |index| self.args[index] as i32), until_zero(&bytes))
    }

    /// Gives a path of the paused thread the form in which it means the same to the supervisor.
    ///
    /// A relative path starts at the thread's descriptor `folder`. The result is `None` if that descriptor has no path,
    /// as a pipe has none.
    pub fn absolute(&self, folder: i32, path: &Path) -> Option<PathBuf> {
        let process = PathBuf::from(format!("/proc/{}", self.thread));
        for (prefix, equivalent) in SELF_PATHS {
            if let Ok(rest) = path.strip_prefix(prefix) {
                return Some(process.join(equivalent).join(rest).components().collect());
            }
        }
        if path.is_absolute() {
            return Some(path.to_owned());
        }
        let link = if folder == libc::AT_FDCWD { process.join("cwd") } else { process.join(format!("fd/{folder}")) };
        let base = link.read_link().ok().filter(|base| base.is_absolute() && !has_no_name(base))?;
        Some(base.join(path).components().collect())
    }

    fn word_at(&self, address: u64) -> Option<u64> {
        Some(u64::from_ne_bytes(self.memory(address, 8).try_into().ok()?))
    }

    /// Reads up to `length` bytes of the thread's memory.
    pub fn memory(&self, address: u64, length: usize) -> Vec<u8> {
        let mut bytes = vec![0u8; length];
        let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: length };
        // SAFETY: the kernel writes at most `length` bytes to the buffer, and checks the other address itself.
        let read = unsafe { libc::process_vm_readv(self.thread, &ours, 1, &theirs, 1, 0) };
        // `EFAULT` means that the address is bad, and then the paused call will fail by itself.
        if read < 0 && io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT) {
            self.is_unreadable.set(true);
        }
        bytes.truncate(read.max(0) as usize);
        bytes
    }

    /// Writes to the thread's memory. Returns how many of the bytes were written.
    pub fn write_memory(&self, address: u64, bytes: &[u8]) -> Option<usize> {
        let ours = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: bytes.len() };
        // SAFETY: the kernel only reads the buffer, and checks the other address itself.
        usize::try_from(unsafe { libc::process_vm_writev(self.thread, &ours, 1, &theirs, 1, 0) }).ok()
    }
}

fn write(path: PathBuf) -> Attempt {
    Attempt::Write { exists: path.symlink_metadata().is_ok(), path }
}

/// The attempts that record a read of `path`.
///
/// The path is recorded as the job named it, since a link on the way may later point elsewhere. A Rust source file is
/// also recorded under its real path, by which mutants refer to it. So is a path with `..` in it. Other paths are not
/// resolved, since doing so for every library that a program loads would be slow.
fn reads(path: PathBuf) -> Vec<Attempt> {
    let mut attempts = Vec::new();
    let needs_real_path =
        path.extension() == Some("rs".as_ref()) || path.components().any(|part| part.as_os_str() == "..");
    if needs_real_path && let Some(real) = resolve_links(&path, LastLink::Follow) {
        attempts.push(Attempt::Read(real));
    }
    attempts.push(Attempt::Read(path));
    attempts
}

/// The path in a C string.
pub fn until_zero(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).as_ref()
}

/// Whether the program would run as another user, as `sudo` does. Under confinement, it runs without those privileges.
fn would_gain_privileges(program: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    program.metadata().is_ok_and(|file| file.mode() & libc::S_ISUID != 0 && file.uid() != user)
}

/// Whether this is the path that `/proc` shows for a memfd, or for an open file that has been removed.
fn has_no_name(path: &Path) -> bool {
    path.as_os_str().as_bytes().ends_with(b" (deleted)") && path.symlink_metadata().is_err()
}

/// The path with its links resolved. Its last name need not exist.
///
/// Returns `None` if the folder does not exist. Also returns `None` for things that disappear with the job, and so need
/// no ruling: a file without a name, and the entries of the job's own processes in `/proc`.
pub fn resolve_links(path: &Path, last_link: LastLink) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        path = match path.file_name() {
            Some(name) => real_folder(path.parent()?)?.join(name),
            None => path.canonicalize().ok()?,
        };
        if last_link == LastLink::Keep {
            break;
        }
        let Ok(target) = fs::read_link(&path) else { break };
        if path.starts_with("/proc") && has_no_name(&target) {
            return None;
        }
        path.set_file_name(target);
    }
    let process = path.strip_prefix("/proc").ok().and_then(|rest| rest.iter().next()?.to_str()?.parse().ok());
    if process.is_some_and(is_descendant) { None } else { Some(path) }
}

/// Like `canonicalize`, which makes a system call for each name in the path. Most paths need no change, and the kernel
/// can confirm that in one call.
fn real_folder(folder: &Path) -> Option<PathBuf> {
    let is_plain = folder.is_absolute() && !folder.components().any(|part| part == Component::ParentDir);
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    if is_plain && openat2(CWD, folder, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS).is_ok() {
        return Some(folder.components().collect());
    }
    folder.canonicalize().ok()
}
