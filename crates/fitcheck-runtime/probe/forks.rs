//! The messages between a supervisor and a fork server. Both sides compile this file.
//!
//! 1. The server sends one byte when it is ready.
//! 2. The supervisor sends a request. Its head is two numbers of 4 bytes each: the length of the body, and the number
//!    of arguments. Its body is the working folder, the arguments and the variables, each followed by a zero byte.
//! 3. The server forks, and sends the id of the new process.
//! 4. When that process has ended, the server sends an [`Ended`], and waits for the next request.

/// The first argument that makes a test program a fork server. The server's other arguments are only placeholders,
/// which a request's arguments replace.
pub const FORK_SERVER_ARGUMENT: &core::ffi::CStr = c"--fitcheck-fork-server";
/// The most bytes that a request may have.
pub const LONGEST_REQUEST: usize = 1 << 17;

/// How a forked process ended. The five numbers are its wait status, its CPU times outside and inside the kernel in
/// microseconds, its peak memory in KiB, and 1 if it left other processes behind.
pub type Ended = [i64; 5];
