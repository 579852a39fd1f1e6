//! The fork server: a test program that stops before `main`, and forks itself for each run.
//!
//! A fork takes half as long as starting the program. [`crate::forks`] describes the messages.

use core::ffi::{CStr, c_char, c_int, c_long, c_void};
use core::ptr::null_mut;

use crate::forks::{Ended, FORK_SERVER_ARGUMENT, LONGEST_REQUEST};
use crate::system::{close, exit, open};

unsafe extern "C" {
    fn fork() -> c_int;
    fn dup(fd: c_int) -> c_int;
    fn dup2(old: c_int, new: c_int) -> c_int;
    fn read(fd: c_int, buffer: *mut c_void, length: usize) -> isize;
    fn write(fd: c_int, buffer: *const c_void, length: usize) -> isize;
    fn wait4(id: c_int, status: *mut c_int, flags: c_int, usage: *mut [c_long; 18]) -> c_int;
    fn setpgid(id: c_int, group: c_int) -> c_int;
    fn chdir(path: *const c_char) -> c_int;
    fn putenv(setting: *mut c_char) -> c_int;
    fn prctl(option: c_int, ...) -> c_int;
}

const O_RDONLY: c_int = 0;
const WNOHANG: c_int = 1;
const PR_SET_CHILD_SUBREAPER: c_int = 36;

/// The body of the latest request. A forked process's arguments and variables point into this buffer.
static mut REQUEST: [u8; LONGEST_REQUEST] = [0; LONGEST_REQUEST];

/// Serves requests, if this program was started as a fork server. Otherwise this function returns at once.
///
/// In a server it returns only in the forked processes, which then go on to `main`.
///
/// # Safety
///
/// `count` and `arguments` must be the program's own, and the program must have only one thread.
pub unsafe fn serve(count: c_int, arguments: *mut *mut c_char) {
    // SAFETY: the supervisor sends no request longer than `REQUEST`, and no more arguments than the server started
    // with.
    unsafe {
        // The command searches the program's file for the argument's text, so the text must not be optimised away.
        if count < 2 || CStr::from_ptr(*arguments.add(1)) != core::hint::black_box(FORK_SERVER_ARGUMENT) {
            return;
        }
        // The channel arrives as standard input. Tests must find nothing to read there.
        let channel = dup(0);
        let nothing = open(c"/dev/null".as_ptr(), O_RDONLY);
        dup2(nothing, 0);
        close(nothing);
        // A test's orphans become the server's children, so that `wait` can see them.
        prctl(PR_SET_CHILD_SUBREAPER, 1usize);
        send(channel, &0u8);
        loop {
            let mut head = [0u32; 2];
            receive(channel, head.as_mut_ptr().cast(), size_of_val(&head));
            let [length, argument_count] = head.map(|number| number as usize);
            receive(channel, (&raw mut REQUEST).cast(), length);
            match fork() {
                0 => {
                    close(channel);
                    return apply_request(length, argument_count, arguments.add(1));
                }
                ..0 => exit(1),
                id => {
                    send(channel, &id);
                    send(channel, &wait(id));
                }
            }
        }
    }
}

/// Gives a forked process the request's working folder, arguments and variables, and a process group of its own.
unsafe fn apply_request(length: usize, argument_count: usize, arguments: *mut *mut c_char) {
    // SAFETY: as in `serve`. `std` takes a null pointer as the end of the arguments.
    unsafe {
        let request = core::slice::from_raw_parts_mut((&raw mut REQUEST).cast::<u8>(), length);
        let mut words = request.split_inclusive_mut(|&byte| byte == 0).map(|word| word.as_mut_ptr().cast::<c_char>());
        setpgid(0, 0);
        if words.next().is_none_or(|folder| chdir(folder) != 0) {
            exit(127);
        }
        for (index, word) in words.by_ref().take(argument_count).chain([null_mut()]).enumerate() {
            *arguments.add(index) = word;
        }
        for setting in words {
            putenv(setting);
        }
    }
}

/// Waits for a forked process to end.
fn wait(id: c_int) -> Ended {
    let mut status = 0;
    let mut usage = [0; 18];
    // SAFETY: `usage` is as large as `struct rusage`. No signal has a handler, so no signal interrupts the wait.
    let has_orphans = unsafe {
        wait4(id, &mut status, 0, &mut usage);
        wait4(-1, null_mut(), WNOHANG, null_mut()) >= 0
    };
    let [user_seconds, user_micros, system_seconds, system_micros, peak_kibibytes, ..] = usage.map(i64::from);
    let user = user_seconds * 1_000_000 + user_micros;
    let kernel = system_seconds * 1_000_000 + system_micros;
    [status.into(), user, kernel, peak_kibibytes, has_orphans.into()]
}

/// Reads exactly `length` bytes. If the supervisor has gone, the server exits.
unsafe fn receive(channel: c_int, buffer: *mut u8, length: usize) {
    let mut done = 0;
    while done < length {
        // SAFETY: `buffer` has room for `length` bytes.
        match unsafe { read(channel, buffer.add(done).cast(), length - done) } {
            ..=0 => exit(0),
            more => done += more as usize,
        }
    }
}

fn send<T>(channel: c_int, value: &T) {
    // SAFETY: `write` reads only the value, which consists of plain numbers.
    unsafe { write(channel, (&raw const *value).cast(), size_of::<T>()) };
}
