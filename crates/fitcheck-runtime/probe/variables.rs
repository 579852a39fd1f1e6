//! Records which environment variables the program reads.
//!
//! That takes no system call, so the sandbox cannot see it. The probe therefore defines two functions of the C library
//! itself. `getenv` shows a read by name. `strlen` shows a walk through all the variables, as by `std::env::vars`, because
//! such a walk must measure each entry.

use core::ffi::{CStr, c_char};
use core::ptr::null;
use core::sync::atomic::Ordering::Relaxed;

use crate::HEADER;
use crate::overrides::{Original, define_weak};
use crate::shared_memory::variable_hash;

unsafe extern "C" {
    static mut environ: *const *const c_char;
}

type Measure = unsafe extern "C" fn(*const c_char) -> usize;

/// The C library's `strlen`. It is absent before [`start`], and in a statically linked program.
static mut MEASURE: Option<Measure> = None;
/// The first and the last entry of the environment with which the process started. They lie one after another.
static mut ENTRIES: (*const c_char, *const c_char) = (null(), null());

define_weak!("getenv", get);
define_weak!("strlen", measure);

/// # Safety
///
/// The program must have only one thread.
pub unsafe fn start() {
    // SAFETY: no other thread uses the statics, and `environ` is a list that ends in a null pointer.
    unsafe {
        MEASURE = core::mem::transmute::<*mut core::ffi::c_void, Option<Measure>>(Original::named(c"strlen").address());
        if let Some(first) = entries().next() {
            ENTRIES = (first, entries().last().unwrap_or(first));
        }
    }
}

/// In a statically linked program, the linker may have taken the C library's functions and not ours.
pub fn are_seen() -> bool {
    // SAFETY: `MEASURE` changes only before `main`.
    unsafe { MEASURE }.is_some()
}

unsafe fn entries() -> impl Iterator<Item = *const c_char> {
    // SAFETY: `environ` is null, or a list that ends in a null pointer.
    let list = unsafe { environ };
    (0..).map_while(move |index| {
        // SAFETY: the iterator ends at the list's null pointer.
        let entry = if list.is_null() { null() } else { unsafe { *list.add(index) } };
        (!entry.is_null()).then_some(entry)
    })
}

unsafe extern "C" fn get(name: *const c_char) -> *const c_char {
    // SAFETY: the name and each entry end in a zero byte, and the comparison stops at the first difference.
    unsafe {
        let name = CStr::from_ptr(name).to_bytes();
        record(name);
        let has_name =
            |entry: &*const c_char| name.iter().chain(b"=").enumerate().all(|(at, &byte)| *entry.add(at) as u8 == byte);
        entries().find(has_name).filter(|_| !name.is_empty()).map_or(null(), |entry| entry.add(name.len() + 1))
    }
}

fn record(name: &[u8]) {
    // SAFETY: `HEADER` is always valid.
    let header = unsafe { &*HEADER };
    let hash = u64::from(variable_hash(name));
    for slot in &header.variables {
        match slot.compare_exchange(0, hash << 32 | 1, Relaxed, Relaxed) {
            Ok(_) => return,
            Err(used) if used >> 32 == hash => {
                // The count must not run into the hash.
                slot.fetch_add((used & 0xffff_0000 == 0).into(), Relaxed);
                return;
            }
            Err(_) => {}
        }
    }
    header.read_all_variables.store(1, Relaxed);
}

unsafe extern "C" fn measure(text: *const c_char) -> usize {
    // SAFETY: the text ends in a zero byte. If it lies after the first entry, the byte before it is in the environment too.
    unsafe {
        let (first, last) = ENTRIES;
        // A value from `getenv` lies among the entries too, but after a `=`.
        if text == first || first < text && text <= last && *text.sub(1) == 0 {
            (*HEADER).read_all_variables.store(1, Relaxed);
        }
        match MEASURE {
            Some(original) => original(text),
            // Without the volatile read, the compiler would turn this loop into a call of `strlen`.
            None => (0..).take_while(|&at| text.add(at).read_volatile() != 0).count(),
        }
    }
}
