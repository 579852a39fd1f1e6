//! Short digests, by which a later run tells whether something has changed.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

/// A digest of 64 bits. That is far too many for two versions of one thing to get the same digest by chance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Digest(pub u64);

impl Digest {
    pub fn of(value: impl Hash) -> Self {
        let mut bytes = Bytes(Vec::new());
        value.hash(&mut bytes);
        Self(bytes.finish())
    }
}

/// Collects what is to be hashed, because BLAKE3 is much quicker on one long input than on many short ones.
struct Bytes(Vec<u8>);

impl Hasher for Bytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        u64::from_le_bytes(*blake3::hash(&self.0).as_bytes().first_chunk().expect("a hash has 32 bytes"))
    }
}
