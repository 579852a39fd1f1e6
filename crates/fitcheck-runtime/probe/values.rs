//! Digests the values that an expression has in a run. Equal digests show that a mutant changed none of the values.

use core::sync::atomic::Ordering::Relaxed;

use crate::shared_memory::{DIGEST_BASE, MAX_SITES, MOST_VALUES, Values};
use crate::{ARMED, HEADER, mark_reached};

/// Adds a value to the digest of an armed site.
///
/// Only numbers, `bool`, `char` and `&str` can be digested. A value of any other type marks the digest as incomplete.
pub fn watch<T>(site: usize, value: &T) {
    digest(site, (&raw const *value).cast(), size_of::<T>(), core::any::type_name::<T>());
}

/// The body of [`watch`]. This function is not generic, so the tested crate does not compile it again for each type.
#[inline(never)]
fn digest(site: usize, value: *const u8, size: usize, type_name: &str) {
    let is_number = matches!(type_name.as_bytes(), [b'i' | b'u' | b'f', digits @ ..] if digits == b"size"
        || !digits.is_empty() && digits.iter().all(u8::is_ascii_digit));
    // SAFETY: the site is armed, and so is below `SITES`. The types that are read as bytes have no padding.
    unsafe {
        let bytes = match type_name {
            "&str" => Some((*value.cast::<&str>()).as_bytes()),
            _ if is_number || matches!(type_name, "bool" | "char") => Some(core::slice::from_raw_parts(value, size)),
            _ => None,
        };
        mark_reached(site);
        let Values { digest, count } = &*HEADER.add(1).cast::<Values>().add(site);
        let mix = |hash: u64, &byte: &u8| (hash.rotate_left(23) ^ u64::from(byte)).wrapping_mul(DIGEST_BASE);
        let hash = bytes.unwrap_or_default().iter().fold(DIGEST_BASE, mix);
        digest.store(digest.load(Relaxed).wrapping_mul(DIGEST_BASE).wrapping_add(hash), Relaxed);
        count.store(if bytes.is_some() { count.load(Relaxed) + 1 } else { MOST_VALUES }, Relaxed);
        // More values would add nothing to an incomplete digest.
        ARMED[site % MAX_SITES] = count.load(Relaxed) < MOST_VALUES;
    }
}
