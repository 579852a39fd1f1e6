//! Answers a job's requests for random bytes from a seed, so that the same source code always gets the same score.

use rustix::process::{Pid, getpgid};

use super::paused_call::PausedCall;
use super::process_tree::numbered_entries;
use crate::Entropy;
use crate::system::policy::{Draws, JobRecord};

/// The most bytes that one request gets. The kernel, too, may give fewer bytes than were asked for, so programs ask
/// again.
const MOST_BYTES: u64 = 1 << 25;

/// Fills the buffer of a paused `getrandom`, and returns the number of bytes. `None` leaves the call to the kernel.
pub fn draw(call: &PausedCall, job: &mut JobRecord) -> Option<usize> {
    let seed = match job.entropy {
        Entropy::Real => return None,
        Entropy::Fixed(seed) => seed,
        Entropy::FixedForEachTest(seed) => {
            restart_for_new_test(&mut job.draws, call.thread);
            seed
        }
    };
    job.draws.count += 1;
    let [buffer, length, ..] = call.args;
    let mut bytes = vec![0; length.min(MOST_BYTES) as usize];
    let mut hasher = blake3::Hasher::new();
    hasher.update(&seed.to_le_bytes()).update(&job.draws.count.to_le_bytes());
    hasher.finalize_xof().fill(&mut bytes);
    call.write_memory(buffer, &bytes)
}

/// Starts the stream again if another test has begun since the last draw. `thread` is the thread that is drawing.
fn restart_for_new_test(draws: &mut Draws, thread: i32) {
    if draws.test_thread == Some(thread) {
        return;
    }
    let test_thread = current_test_thread(thread);
    if test_thread != draws.test_thread {
        *draws = Draws { count: 0, test_thread };
    }
}

/// The thread of the test that is running in the same job as `thread`.
///
/// Libtest gives each test a new thread, which is then the second thread of the job's first process.
fn current_test_thread(thread: i32) -> Option<i32> {
    let first_process = getpgid(Pid::from_raw(thread)).ok()?;
    numbered_entries(&format!("/proc/{}/task", first_process.as_raw_nonzero())).nth(1)
}
