//! Lets the probe define a function of the C library itself, and still call the library's own.

use core::ffi::{CStr, c_char, c_void};
use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

unsafe extern "C" {
    fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
}

const RTLD_NEXT: *mut c_void = usize::MAX as *mut c_void;

/// Defines the symbol `$name` as a jump to `$function`.
///
/// The symbol is weak, so that a tested crate can still define its own. On stable Rust, only assembly can define a weak
/// symbol.
macro_rules! define_weak {
    ($name:literal, $function:path) => {
        #[cfg(target_arch = "x86_64")]
        $crate::overrides::define_weak!($name, $function, "jmp {}");
        #[cfg(target_arch = "aarch64")]
        $crate::overrides::define_weak!($name, $function, "b {}");
    };
    ($name:literal, $function:path, $jump:literal) => {
        core::arch::global_asm!(
            concat!(".pushsection .text.", $name, ",\"ax\",%progbits"),
            concat!(".weak ", $name),
            concat!(".hidden ", $name),
            concat!(".type ", $name, ",%function"),
            ".p2align 2",
            concat!($name, ":"),
            $jump,
            ".popsection",
            sym $function,
        );
    };
}
pub(crate) use define_weak;

/// The C library's own version of a function that the probe defines too.
pub struct Original {
    name: &'static CStr,
    /// Null until the function is looked up.
    address: AtomicPtr<c_void>,
}

impl Original {
    pub const fn named(name: &'static CStr) -> Self {
        Self { name, address: AtomicPtr::new(null_mut()) }
    }

    /// The function's address. It is null in a statically linked program, which has no second function of that name.
    pub fn address(&self) -> *mut c_void {
        if self.address.load(Relaxed).is_null() {
            // SAFETY: the name ends in a zero byte.
            self.address.store(unsafe { dlsym(RTLD_NEXT, self.name.as_ptr()) }, Relaxed);
        }
        self.address.load(Relaxed)
    }
}
