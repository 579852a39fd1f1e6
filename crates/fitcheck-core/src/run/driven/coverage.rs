//! Reads the coverage probe, which `cargo fitcheck fuzz` links into a test program.

#![allow(unsafe_code, reason = "the probe is found at run time, because most programs have none")]

/// The most features that one case can report.
const MOST_FEATURES: usize = 1 << 16;

/// Writes up to `room` features of the code that has run since the last call, and returns their number.
type TakeFeatures = unsafe extern "C" fn(features: *mut u32, room: usize) -> usize;
/// Writes the operands of the unequal comparison that is `age` comparisons old. Returns false if the last case had none so old.
type ReadComparison = unsafe extern "C" fn(age: usize, operands: *mut [u64; 2]) -> bool;

pub struct Coverage {
    take_features: TakeFeatures,
    read_comparison: ReadComparison,
    features: Vec<u32>,
}

impl Coverage {
    #[cfg(target_os = "linux")]
    pub fn of_program() -> Option<Self> {
        use std::ffi::{c_char, c_void};
        use std::mem::transmute;

        unsafe extern "C" {
            fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
        }
        // SAFETY: only the probe has functions of these names, and they have these types. A null pointer becomes `None`.
        unsafe {
            let find = |name: &std::ffi::CStr| dlsym(std::ptr::null_mut(), name.as_ptr());
            Some(Self {
                take_features: transmute::<*mut c_void, Option<TakeFeatures>>(find(c"fitcheck_take_features"))?,
                read_comparison: transmute::<*mut c_void, Option<ReadComparison>>(find(c"fitcheck_read_comparison"))?,
                features: vec![0; MOST_FEATURES],
            })
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn of_program() -> Option<Self> {
        None
    }

    /// Returns the features of the case that has just run. A feature stands for a branch, and roughly how often it was taken.
    pub fn take_features(&mut self) -> &[u32] {
        // SAFETY: the probe writes only within the room that it is given.
        let count = unsafe { (self.take_features)(self.features.as_mut_ptr(), self.features.len()) };
        &self.features[..count]
    }

    /// Returns the operands of one of that case's comparisons. The last has the age 0.
    pub fn comparison(&self, age: usize) -> Option<[u64; 2]> {
        let mut operands = [0; 2];
        // SAFETY: the probe writes only to `operands`.
        unsafe { (self.read_comparison)(age, &mut operands) }.then_some(operands)
    }
}
