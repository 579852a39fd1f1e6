//! The start of a list of bytes that looks like a frame of a binary format: a magic number, and a field that holds a length.

use super::Random;

/// The widths of a length field. A width of 0 stands for no field.
const WIDTHS: [usize; 8] = [0, 1, 1, 2, 2, 2, 4, 4];
/// How many other bytes, such as a version or flags, stand between the magic and the length.
const GAPS: [usize; 8] = [0, 0, 0, 0, 1, 1, 2, 4];

/// Returns the first bytes of a frame, and its whole length. `whole_length` gives that length for a head of so many bytes.
pub fn head(random: &mut Random, whole_length: impl Fn(usize) -> usize) -> (Vec<u8>, usize) {
    let Random { rng, literals, .. } = random;
    let mut head = if rng.one_in(8) { Vec::new() } else { literals.magic(rng).into() };
    for _ in 0..rng.among(&GAPS) {
        let bound = rng.among(&[4, 4, 256]);
        head.push(rng.below(bound) as u8);
    }
    let width = if rng.one_in(32) { 8 } else { rng.among(&WIDTHS) };
    // In some formats, a second magic names the kind of the body.
    let tag = if rng.one_in(4) { literals.magic(rng) } else { &[] };
    let length = whole_length(head.len() + width + tag.len());
    let rest = length.saturating_sub(head.len() + width);
    // Some formats count the head too, or leave out a checksum at the end.
    let others = [length, rest + width, rest.saturating_sub(rng.among(&[1, 2, 4]))];
    let counted = if rng.one_in(4) { rng.among(&others) } else { rest } as u64;
    if rng.one_in(2) {
        head.extend(&counted.to_le_bytes()[..width]);
    } else {
        head.extend(&counted.to_be_bytes()[8 - width..]);
    }
    head.extend(tag);
    (head, length)
}
