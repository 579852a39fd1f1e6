// What the tool and the caller say to each other. Both sides compile this text.
//
// A message is its length in 4 bytes, and then that many. The first gives the size of the stack and
// any seccomp filter, and is answered by the list of operations. Each further one is a call: the
// operation's place in that list, what to pick of it, and its arguments.

/// Where the caller keeps its end of the channel.
pub const CHANNEL_FD: i32 = 199;

/// Each argument starts with one of these, unless it is a pointer or the like.
pub const LITERAL: usize = 0;
pub const CALL: usize = 1;

/// A call of this place, or of a later one, is of a law. It returns whether the law's premises were met.
pub const FIRST_LAW: usize = 1 << 24;

/// What to pick of a call.
pub const WHOLE: usize = 0;
/// What is in an `Ok` or a `Some`, or an iterator's items.
pub const FIRST_PART: usize = 1;
/// What is in an `Err`.
pub const SECOND_PART: usize = 2;
/// From here on: a `&mut` argument, as the call left it.
pub const FIRST_ARGUMENT: usize = 3;

/// Each answer starts with one of these.
pub const RETURNED: char = 'r';
/// With the file, the line and the message, on lines of their own.
pub const PANICKED: char = 'p';
pub const UNFIT: char = 'u';
pub const TOO_LONG: char = 'l';
