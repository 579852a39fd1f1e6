//! The coverage probe, which `cargo fitcheck fuzz` links into each test program as an object file.
//!
//! With LLVM's SanitizerCoverage, rustc gives each branch a counter, and calls a function before each comparison of integers.
//! This file defines those functions, and the two by which the fitcheck library reads what they have gathered.
//!
//! The object is linked without any library, so its code must not panic. Threads may race here, which only blurs the guidance.

#![no_std]

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

/// How many of the latest comparisons are kept.
const KEPT: usize = 1024;

static COUNTERS: AtomicPtr<u8> = AtomicPtr::new(core::ptr::null_mut());
static COUNTER_COUNT: AtomicUsize = AtomicUsize::new(0);
static OPERANDS: [[AtomicU64; 2]; KEPT] = [const { [const { AtomicU64::new(0) }; 2] }; KEPT];
/// How many unequal comparisons there have been in all, and before the start and the end of the last case.
static COMPARISONS: AtomicUsize = AtomicUsize::new(0);
static CASE_START: AtomicUsize = AtomicUsize::new(0);
static CASE_END: AtomicUsize = AtomicUsize::new(0);

/// The linker puts all the counters of a program side by side. Each of its modules reports that same stretch before `main`.
#[unsafe(no_mangle)]
pub extern "C" fn __sanitizer_cov_8bit_counters_init(start: *mut u8, end: *mut u8) {
    COUNTERS.store(start, Relaxed);
    COUNTER_COUNT.store(end.addr().wrapping_sub(start.addr()), Relaxed);
}

#[inline(always)]
fn note(a: u64, b: u64) {
    let count = COMPARISONS.load(Relaxed);
    OPERANDS[count % KEPT][0].store(a, Relaxed);
    OPERANDS[count % KEPT][1].store(b, Relaxed);
    COMPARISONS.store(count.wrapping_add(usize::from(a != b)), Relaxed);
}

macro_rules! comparisons {
    ($($name:ident: $integer:ty),*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(a: $integer, b: $integer) {
            note(a.into(), b.into());
        }
    )*};
}

comparisons!(
    __sanitizer_cov_trace_cmp1: u8, __sanitizer_cov_trace_const_cmp1: u8,
    __sanitizer_cov_trace_cmp2: u16, __sanitizer_cov_trace_const_cmp2: u16,
    __sanitizer_cov_trace_cmp4: u32, __sanitizer_cov_trace_const_cmp4: u32,
    __sanitizer_cov_trace_cmp8: u64, __sanitizer_cov_trace_const_cmp8: u64
);

/// Notes a `match` as a comparison with one of its arms. The arm differs from call to call.
///
/// # Safety
///
/// `arms` must point to the number of arms, their width, and then their values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __sanitizer_cov_trace_switch(value: u64, arms: *const u64) {
    let turn = (COMPARISONS.load(Relaxed) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    // SAFETY: a `match` has at least one arm, and the index is below their number.
    note(value, unsafe { *arms.add(2 + (turn.wrapping_mul(*arms) >> 32) as usize) });
}

/// Ends a case: writes a feature for each counter that is not zero, and clears the counters. Returns the number of features.
///
/// A feature is the counter's index, with three bits for its rough value.
///
/// # Safety
///
/// `features` must have room for `room` numbers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fitcheck_take_features(features: *mut u32, room: usize) -> usize {
    CASE_START.store(CASE_END.load(Relaxed), Relaxed);
    CASE_END.store(COMPARISONS.load(Relaxed), Relaxed);
    let (counters, count) = (COUNTERS.load(Relaxed), COUNTER_COUNT.load(Relaxed));
    let mut taken = 0;
    let mut take = |index: usize, hits: u8| {
        if taken < room {
            // SAFETY: there is room.
            unsafe { features.add(taken).write((index as u32) << 3 | rough(hits)) };
            taken += 1;
        }
    };
    // SAFETY: every index is below the number of counters.
    unsafe {
        // Most counters are zero, so they are looked at 32 at a time.
        let mut at = 0;
        while at + 32 <= count {
            let words = counters.add(at).cast::<[u64; 4]>().read_unaligned();
            if words[0] | words[1] | words[2] | words[3] != 0 {
                counters.add(at).cast::<[u64; 4]>().write_unaligned([0; 4]);
                for (offset, word) in (0..).step_by(8).zip(words) {
                    let mut rest = u64::from_le(word);
                    while rest != 0 {
                        let shift = rest.trailing_zeros() & !7;
                        take(at + offset + shift as usize / 8, (rest >> shift) as u8);
                        rest &= !(0xff << shift);
                    }
                }
            }
            at += 32;
        }
        for index in at..count {
            if let hits @ 1.. = counters.add(index).replace(0) {
                take(index, hits);
            }
        }
    }
    taken
}

/// Sorts a number of hits into one of eight classes.
fn rough(hits: u8) -> u32 {
    match hits {
        ..=3 => u32::from(hits).wrapping_sub(1),
        4..=31 => 8 - hits.leading_zeros(),
        32..=127 => 6,
        128.. => 7,
    }
}

/// Gives the operands of the last case's comparison that is `age` comparisons old. Returns false if none is kept.
#[unsafe(no_mangle)]
pub extern "C" fn fitcheck_read_comparison(age: usize, operands: &mut [u64; 2]) -> bool {
    let end = CASE_END.load(Relaxed);
    let [a, b] = &OPERANDS[end.wrapping_sub(age).wrapping_sub(1) % KEPT];
    *operands = [a.load(Relaxed), b.load(Relaxed)];
    age < end.wrapping_sub(CASE_START.load(Relaxed)).min(KEPT - 1)
}
