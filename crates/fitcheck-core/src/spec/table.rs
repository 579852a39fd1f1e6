//! A table that gives each distinct value an index.
//!
//! The values need not be `Hash` or `Ord`. The table hashes a value's `Debug` text instead, and calls that hash the
//! value's *key*.

use std::collections::HashMap;
use std::fmt::{self, Debug, Write};

pub struct Table<T> {
    pub values: Vec<T>,
    keys: Vec<u64>,
    /// The index of the latest value that has each key.
    latest: HashMap<u64, usize>,
    /// For each value, the index of the previous value that has the same key.
    earlier: Vec<Option<usize>>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { values: Vec::new(), keys: Vec::new(), latest: HashMap::new(), earlier: Vec::new() }
    }
}

impl<T: Debug + PartialEq + Clone> Table<T> {
    pub fn find(&self, value: &T) -> Option<usize> {
        self.find_by(key(value), value)
    }

    fn find_by(&self, key: u64, value: &T) -> Option<usize> {
        std::iter::successors(self.latest.get(&key).copied(), |&at| self.earlier[at])
            .find(|&at| may_be_same(&self.values[at], value))
    }

    /// Returns the value's index, adding the value if it is new.
    pub fn intern(&mut self, value: &T) -> usize {
        let key = key(value);
        self.find_by(key, value).unwrap_or_else(|| {
            self.earlier.push(self.latest.insert(key, self.values.len()));
            self.keys.push(key);
            self.values.push(value.clone());
            self.values.len() - 1
        })
    }

    /// Returns whether `value` is the value at `index`.
    pub fn is(&self, index: usize, value: &T) -> bool {
        may_be_same(&self.values[index], value) && self.keys[index] == key(value)
    }
}

/// Returns whether two results are equal, or both hold a NaN and print the same.
pub fn agree<T: Debug + PartialEq>(a: &T, b: &T) -> bool {
    a == b || may_be_same(a, b) && key(a) == key(b)
}

#[expect(clippy::eq_op, reason = "a value that holds a NaN differs from itself")]
fn may_be_same<T: PartialEq>(a: &T, b: &T) -> bool {
    a == b || a != a && b != b
}

/// Hashes a value's `Debug` text.
///
/// A `HashMap` prints its entries in any order. So if the text has braces, the order of the parts between commas is
/// ignored.
fn key(value: &impl Debug) -> u64 {
    #[derive(Default)]
    struct Hashes {
        /// The hash of the whole text.
        ordered: u64,
        /// The hash of the text since the last comma or brace.
        part: u64,
        /// The sum of the finished parts' hashes, which does not depend on their order.
        parts: u64,
        has_braces: bool,
    }
    impl Write for Hashes {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let mix = |hash: u64, byte: u8| (hash.rotate_left(5) ^ u64::from(byte)).wrapping_mul(0x517c_c1b7_2722_0a95);
            for &byte in text.as_bytes() {
                self.ordered = mix(self.ordered, byte);
                self.has_braces |= byte == b'{';
                match byte {
                    b',' | b'{' | b'}' => {
                        self.parts = self.parts.wrapping_add(self.part);
                        self.part = 0;
                    }
                    b' ' => {}
                    _ => self.part = mix(self.part, byte),
                }
            }
            Ok(())
        }
    }
    let mut hashes = Hashes::default();
    let _ = write!(hashes, "{value:?},");
    if hashes.has_braces { hashes.parts } else { hashes.ordered }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A value that prints as its text, and is compared by its number.
    #[derive(Clone)]
    struct Shown(&'static str, f64);

    impl Debug for Shown {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(self.0)
        }
    }

    impl PartialEq for Shown {
        fn eq(&self, other: &Self) -> bool {
            self.1 == other.1
        }
    }

    #[test]
    fn values_are_the_same_if_equal_or_both_nan_and_printed_alike_but_for_the_order_in_braces() {
        let texts = ["{a, b}", "{b, a}", "{a, c}", "{ab}", "{ba}", "[a, b]", "[b, a]", "[b, a]"];
        let values = [f64::NAN, 1.0, 2.0].map(|number| texts.map(|text| Shown(text, number))).concat();
        let mut table = Table::default();
        let indexes: Vec<usize> = values.iter().map(|value| table.intern(value)).collect();
        assert_eq!(indexes, [0, 6, 12].map(|first| [0, 0, 1, 2, 3, 4, 5, 5].map(|at| first + at)).concat());
        for (a, &at) in values.iter().zip(&indexes) {
            assert_eq!(table.find(a), Some(at));
            assert!(values.iter().zip(&indexes).all(|(b, &other)| table.is(at, b) == (at == other)));
            assert!(values.iter().zip(&indexes).all(|(b, &other)| agree(a, b) == (at == other || a == b)));
        }
    }
}
