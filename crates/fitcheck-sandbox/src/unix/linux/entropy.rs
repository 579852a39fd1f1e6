//! Answers a job's requests for random bytes from a seed, so that the same source gives the same score.

use rustix::process::{Pid, getpgid};

use super::caller::Caller;
use super::family::numbered;
use crate::Entropy;
use crate::system::policy::{Draws, Record};

/// The kernel may also give fewer bytes than were asked for, so callers ask again.
const MOST_BYTES: u64 = 1 << 25;

/// Fills the buffer of a paused `getrandom`, and returns its length. `None` leaves the call to the kernel.
pub fn draw(caller: &Caller, job: &mut Record) -> Option<usize> {
    let Draws { count, test_thread } = &mut job.draws;
    let seed = match job.entropy {
        Entropy::Real => return None,
        Entropy::Fixed(seed) => seed,
        Entropy::FixedForEachTest(seed) => {
            if *test_thread != Some(caller.thread) {
                let current = current_test_thread(caller.thread);
                if current != *test_thread {
                    (*count, *test_thread) = (0, current);
                }
            }
            seed
        }
    };
    *count += 1;
    let mut bytes = vec![0; caller.args[1].min(MOST_BYTES) as usize];
    blake3::Hasher::new().update(&seed.to_le_bytes()).update(&count.to_le_bytes()).finalize_xof().fill(&mut bytes);
    caller.write_memory(caller.args[0], &bytes)
}

/// Libtest gives each test a new thread, which is then the second one of the job's first process.
fn current_test_thread(caller: i32) -> Option<i32> {
    let first_process = getpgid(Pid::from_raw(caller)).ok()?;
    numbered(&format!("/proc/{}/task", first_process.as_raw_nonzero())).nth(1)
}
