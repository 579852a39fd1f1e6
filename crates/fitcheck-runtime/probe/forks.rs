// What a supervisor and a fork server say to each other. Both sides compile this text.
//
// The server sends one byte when it is ready. A request is its length and its number of arguments, in
// 4 bytes each, and then the folder, the arguments and the variables, each with a zero after it. The
// answer is the new process's id, and later an `Ended`.

/// As its first argument, this makes a test program a server. Any others are room for a request's.
pub const SERVER_ARGUMENT: &core::ffi::CStr = c"--fitcheck-fork-server";
pub const LONGEST_REQUEST: usize = 1 << 17;

/// The wait status, the microseconds of CPU time, the peak KiB, and 1 if it left processes behind.
pub type Ended = [i64; 4];
