//! The messages between the command and the caller. Both sides compile this file.
//!
//! Each message is its length, in 4 bytes, and then that many bytes.
//!
//! The command's first message holds the size of the stack, in 4 bytes, and then the seccomp filter, if there is one.
//! The caller answers with its list of operations.
//!
//! Each later message is a call. A call has the operation's index in that list, a *pick* that says which value to
//! return, and the arguments. An argument can itself be a call.

/// The descriptor to which the caller moves its end of the channel.
pub const CHANNEL_FD: i32 = 199;

/// The tag before an argument that is given as a literal. A type that is sent as another type has no tag of its own:
/// `&T` and `Box<T>`, for example, are sent just as `T` is.
pub const LITERAL: usize = 0;
/// The tag before an argument that is the result of another call.
pub const CALL: usize = 1;

/// The index of the first law. A call with this index or a higher one runs a law in place of an operation. Its result
/// says whether the law's premises were met.
pub const FIRST_LAW: usize = 1 << 24;

/// The pick for the whole result.
pub const WHOLE: usize = 0;
/// The pick for the contents of an `Ok` or a `Some`, or for the list of an iterator's items.
pub const INNER_VALUE: usize = 1;
/// The pick for the contents of an `Err`.
pub const INNER_ERROR: usize = 2;
/// The pick for the first `&mut Vec<u8>` that was made for the call, at any depth, once the call's first argument is dropped.
pub const BORROWED_BUFFER: usize = 3;
/// The pick for the `Display` text of the contents of an `Err`.
pub const ERROR_TEXT: usize = 4;
/// The pick `FIRST_ARGUMENT + n` is for argument `n`, as the call left it. That argument must be a `&mut`.
pub const FIRST_ARGUMENT: usize = 5;

/// The first letter of an answer when the call returned. The printed value follows.
pub const RETURNED: char = 'r';
/// The first letter of an answer when the call panicked. The file, the line and the message follow, on lines of their
/// own.
pub const PANICKED: char = 'p';
/// The answer when an argument could not be made, or a result lacked the part that was picked.
pub const NO_VALUE: char = 'u';
/// The answer when the printed value is too long to send.
pub const TOO_LONG: char = 'l';
/// The message of the panic for a future that is not ready when it is first polled.
pub const NOT_READY: &str = "the future waits";

/// The variable that names the observer's folder. That folder holds the next two files.
pub const OBSERVER_FOLDER: &str = "FITCHECK_OBSERVER";
/// The file of the literals that get other values. Each line has a literal's number, a tab, and the value's characters
/// as decimal numbers with spaces between them.
pub const VARIATION_FILE: &str = "variation";
/// The file of what a test has seen. Each line has these fields, separated by tabs: a view's number, one of the next
/// letters, `1` if the type has `PartialEq`, the type's name, and the value's `Debug` text.
pub const OBSERVATIONS_FILE: &str = "observations";
/// The view had this one value.
pub const SHOWN: char = 's';
/// The view's type has no `Debug`.
pub const UNSHOWN: char = 'u';
/// The view had several values, or a value that is too long.
pub const UNUSABLE: char = 'x';
/// The view panicked.
pub const VIEW_PANICKED: char = 'p';
