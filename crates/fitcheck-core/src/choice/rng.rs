//! The random number generator. As in wyrand, 64 bits cost one addition and one wide multiplication.

pub struct Rng(pub u64);

impl Rng {
    #[inline(always)]
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x2d35_8dcc_aa6c_78a5);
        let wide = (self.0 as u128).wrapping_mul((self.0 ^ 0x8bb8_4b93_962e_acc9) as u128);
        (wide >> 64) as u64 ^ wide as u64
    }

    /// Returns a number in `0..bound`, or 0 if `bound` is 0.
    #[inline(always)]
    pub fn below(&mut self, bound: usize) -> usize {
        ((self.next() as u128).wrapping_mul(bound as u128) >> 64) as usize
    }

    #[inline(always)]
    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    /// Returns a number in `min..=max`.
    #[inline(always)]
    pub fn between(&mut self, min: i128, max: i128) -> i128 {
        let width = max.wrapping_sub(min) as u128;
        let offset =
            if width >> 64 == 0 { (self.next() as u128).wrapping_mul(width + 1) >> 64 } else { self.up_to(width) };
        min.wrapping_add(offset as i128)
    }

    /// Returns a number in `0..=most`, for a `most` that needs more than 64 bits.
    fn up_to(&mut self, most: u128) -> u128 {
        loop {
            let bits = (u128::from(self.next()) << 64 | u128::from(self.next())) >> most.leading_zeros();
            if bits <= most {
                return bits;
            }
        }
    }

    /// Returns a number in `0.0..1.0`.
    #[inline(always)]
    pub fn fraction(&mut self) -> f64 {
        (self.next() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn among<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())]
    }
}
