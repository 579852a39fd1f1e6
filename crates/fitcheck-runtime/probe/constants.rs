//! Computes constants at run time, so that a mutant in a `const fn` can change their values.
//!
//! Such a constant has become a function, which keeps its value in a [`Slot`]. The compiler would have rejected a mutant
//! that makes a constant panic or run for too long. To find those mutants, the command can ask for all the constants
//! to be *evaluated* before `main`.

use core::ffi::c_void;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use core::sync::atomic::{AtomicPtr, AtomicU64};

use crate::shared_memory::{ALWAYS_EVALUATED, EVALUATED_IF_USED, STEPS_PER_CONSTANT};
use crate::{HEADER, system};

unsafe extern "C" {
    fn malloc(length: usize) -> *mut c_void;
}

/// Counts how often another mutant has been switched on in this process. Only the caller does that.
static ARMINGS: AtomicU64 = AtomicU64::new(0);

/// Makes every slot compute its value again.
pub fn forget_values() {
    ARMINGS.fetch_add(1, Relaxed);
}

/// Holds the value of one constant, from its first use on. It has no type parameter, because a static inside an `impl`
/// block cannot name `Self`.
pub struct Slot {
    value: AtomicPtr<u8>,
    /// The value of [`ARMINGS`] when the value was computed.
    arming: AtomicU64,
}

impl Slot {
    #[allow(clippy::new_without_default, reason = "only a `const fn` can initialise a static")]
    pub const fn new() -> Self {
        Self { value: AtomicPtr::new(null_mut()), arming: AtomicU64::new(0) }
    }

    /// The constant's value, as an array of one element.
    ///
    /// # Safety
    ///
    /// `T` must be the same type in every call for one slot.
    pub unsafe fn place<T>(&self, compute: fn() -> T) -> &'static [T; 1] {
        let mut value = self.value.load(Acquire).cast::<T>();
        // SAFETY: the pointer is from `allocate`, for the same `T`. Only the caller overwrites a value, and it has one thread.
        unsafe {
            if value.is_null() {
                // Threads may race to compute the value. All of them then use the first result.
                let computed: *mut T = allocate(compute());
                let first = self.value.compare_exchange(null_mut(), computed.cast(), AcqRel, Acquire);
                value = first.map_or_else(<*mut u8>::cast, |_| computed);
                self.arming.store(ARMINGS.load(Relaxed), Relaxed);
            } else if self.arming.load(Relaxed) != ARMINGS.load(Relaxed) {
                value.write(compute());
                self.arming.store(ARMINGS.load(Relaxed), Relaxed);
            }
            &*value.cast()
        }
    }

    /// A bitwise copy of the constant's value. Each use of a `const` is such a copy, even if its type is not `Copy`.
    ///
    /// # Safety
    ///
    /// As for [`Self::place`].
    pub unsafe fn copy<T: 'static>(&self, compute: fn() -> T) -> T {
        // SAFETY: a value that the compiler could compute owns nothing, so it may exist any number of times.
        unsafe { self.place(compute).as_ptr().read() }
    }
}

/// Borrows a value for good. This stands in for the `&` in a constant, whose temporaries live for ever.
pub fn keep<'a, T>(value: T) -> &'a T {
    // SAFETY: the memory holds the value, and is never freed.
    unsafe { &*allocate(value) }
}

/// Moves a value to memory that is never freed. It does not use Rust's allocator, whose calls a test may count.
fn allocate<T>(value: T) -> *mut T {
    // SAFETY: the block has room for the value at an aligned address.
    unsafe {
        let block = malloc(size_of::<T>() + align_of::<T>()).cast::<u8>();
        if block.is_null() {
            system::exit(125);
        }
        let place = block.add(block.align_offset(align_of::<T>())).cast::<T>();
        place.write(value);
        place
    }
}

/// Evaluates constants before `main`, if the shared memory asks for that. Each argument is the call that has taken a
/// constant's place. The first argument says whether rustc evaluates these constants even if nothing uses them.
#[macro_export]
macro_rules! evaluate {
    ($is_always_evaluated:literal $(, $call:expr)*) => {
        const _: () = {
            extern "C" fn __evaluate() {
                $($crate::evaluate_one($is_always_evaluated, || ::core::mem::forget($call));)*
            }
            #[used]
            #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
            #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
            #[cfg_attr(not(any(target_vendor = "apple", windows)), unsafe(link_section = ".init_array"))]
            static __BEFORE_MAIN: extern "C" fn() = __evaluate;
        };
    };
}

/// Evaluates one constant within a limit on steps of its own, if the shared memory asks for that. If the constant panics
/// or passes the limit, the process ends, and the shared memory still says what kind of constant it was.
pub fn evaluate_one(is_always_evaluated: bool, evaluate: fn()) {
    // Not every linker runs the probe's constructor first.
    crate::start(0, null_mut());
    // SAFETY: `HEADER` is always valid.
    let header = unsafe { &*HEADER };
    if header.evaluates.load(Relaxed) == 0 {
        return;
    }
    header.evaluating.store(if is_always_evaluated { ALWAYS_EVALUATED } else { EVALUATED_IF_USED }, Relaxed);
    let fuel = header.fuel.swap(STEPS_PER_CONSTANT, Relaxed);
    evaluate();
    let steps = STEPS_PER_CONSTANT - header.fuel.load(Relaxed);
    header.fuel.store(fuel.saturating_sub(steps), Relaxed);
    header.evaluating.store(0, Relaxed);
}
