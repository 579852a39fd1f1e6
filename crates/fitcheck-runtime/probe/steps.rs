//! Counts steps, and ends a process that takes too many. A step is a call of a function, or a turn of a loop.
//!
//! Unlike a time limit, a step limit does not depend on the machine's speed or load.

use core::sync::atomic::Ordering::Relaxed;

use crate::shared_memory::{DIGEST_BASE, Frame, Header, OPEN_STEP, SAMPLE_BUCKETS, STEP_KINDS};
use crate::{HEADER, system};

/// While a loop is sampled, its stack frame is copied once in this many turns.
const TURNS_BETWEEN_COPIES: u32 = 128;

/// Counts one step. `place` is a number that tells this step's place in the source from most other places. It also
/// gives the step's kind: see [`STEP_KINDS`].
#[inline]
pub extern "C" fn step(place: u32) {
    // SAFETY: `HEADER` is always valid. The access is not atomic, because without optimisation each atomic access would
    // be a call. Threads may therefore lose each other's steps, which only delays the limit.
    unsafe {
        let fuel = &raw const (*HEADER).fuel as *mut i64;
        *fuel -= 1;
        if *fuel < 0 {
            overrun(place)
        }
    }
}

/// Samples a step past the limit. Once enough steps are sampled, this function ends the process. It does not panic,
/// because a `should_panic` test would then pass.
#[cold]
#[inline(never)]
extern "C" fn overrun(place: u32) {
    // SAFETY: `HEADER` is always valid.
    let header = unsafe { &*HEADER };
    let steps_past_limit = header.fuel.load(Relaxed).wrapping_neg();
    if steps_past_limit > header.sampled_steps.load(Relaxed) {
        #[cfg(target_os = "linux")]
        if header.sampled_steps.load(Relaxed) > 0 && crate::threads::has_other_threads() {
            header.had_other_threads.store(1, Relaxed);
        }
        header.stopped.store(1, Relaxed);
        system::exit(124)
    }
    // The address of a local variable tells how deep the stack is.
    let height = &raw const place as u64;
    let kind = place as usize % STEP_KINDS;
    let hash = (height ^ (u64::from(place) << 48)).wrapping_mul(DIGEST_BASE);
    let count = &header.samples[kind][(hash >> 56) as usize % SAMPLE_BUCKETS];
    let highest = &header.sampled_heights[kind];
    count.store(count.load(Relaxed).wrapping_add(1), Relaxed);
    let is_outermost_so_far = height > highest.load(Relaxed);
    if is_outermost_so_far {
        highest.store(height, Relaxed);
    }
    let [early, halfway, late] = &header.loop_frames;
    if kind == OPEN_STEP && is_outermost_so_far {
        header.loop_place.store(place.into(), Relaxed);
        copy_frame(header, early, height);
    } else if kind == OPEN_STEP
        && count.load(Relaxed) % TURNS_BETWEEN_COPIES == 0
        && (height, place.into()) == (highest.load(Relaxed), header.loop_place.load(Relaxed))
    {
        // Each copy replaces the one before, so the last copy in each half of the sample remains.
        let is_second_half = steps_past_limit > header.sampled_steps.load(Relaxed) / 2;
        copy_frame(header, if is_second_half { late } else { halfway }, height);
    }
}

/// Copies the stack, from the address `height` upwards, into `frame`.
fn copy_frame(header: &Header, frame: &Frame, height: u64) {
    frame.fuel.store(header.fuel.load(Relaxed), Relaxed);
    for (index, word) in frame.words.iter().enumerate() {
        // SAFETY: this is the thread's own stack, and `FRAME_WORDS` stays within it. The words are used only as
        // numbers.
        word.store(unsafe { ((height & !7) as *const u64).add(index).read_volatile() }, Relaxed);
    }
}
