//! The tape, which holds the value of each choice in the current case. Nothing else is kept while cases pass.

/// A growable list of choices.
///
/// It is not a `Vec` because, without optimisation, indexing a boxed slice is several times as fast as `Vec::push`.
#[derive(Default)]
pub struct Tape {
    slots: Box<[i128]>,
    capacity: usize,
    pub length: usize,
}

impl Tape {
    #[inline(always)]
    pub fn push(&mut self, value: i128) {
        if self.length == self.capacity {
            self.grow(1);
        }
        self.slots[self.length] = value;
        self.length += 1;
    }

    /// Adds slots for the caller to fill.
    #[inline(always)]
    pub fn extend(&mut self, count: usize) -> &mut [i128] {
        if self.length + count > self.capacity {
            self.grow(count);
        }
        self.length += count;
        &mut self.slots[self.length - count..self.length]
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, value: i128) {
        self.slots[index] = value;
    }

    #[cold]
    fn grow(&mut self, count: usize) {
        self.capacity = 2 * self.capacity + count + 64;
        let mut slots = vec![0; self.capacity];
        slots[..self.length].copy_from_slice(self.values());
        self.slots = slots.into();
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> i128 {
        self.slots[index]
    }

    pub fn values(&self) -> &[i128] {
        &self.slots[..self.length]
    }
}

/// Returns a quick hash of some choices.
pub fn fingerprint(choices: &[i128]) -> u64 {
    let (mut hash, mut at) = (0u64, 0);
    let length = choices.len();
    while at < length {
        let folded = choices[at] as u64 ^ (choices[at] >> 61) as u64;
        hash = (hash.rotate_left(5) ^ folded ^ 1 << 40).wrapping_mul(0x517c_c1b7_2722_0a95);
        at += 1;
    }
    hash ^ hash >> 32
}
