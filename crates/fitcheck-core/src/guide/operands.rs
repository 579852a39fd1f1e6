//! Changes a case so that a comparison which it made may come out otherwise.
//!
//! The operand that came from the input is often there unchanged: as one number, as bytes or chars, or as decimal digits.

use crate::choice::Rng;
use crate::choice::chars::index_of_char;

/// Finds one operand among the choices, and returns a script that has the other operand, or a neighbour of it, in that place.
pub fn with_operand_replaced(rng: &mut Rng, choices: &[i128], [a, b]: [u64; 2]) -> Option<Vec<i128>> {
    let nudge = rng.among(&[0, 0, 0, 0, 0, 0, 1, -1]);
    let directions = if rng.one_in(2) { [(a, b), (b, a)] } else { [(b, a), (a, b)] };
    let first = rng.below(SPELLINGS.len());
    let in_turn = (0..SPELLINGS.len()).map(|step| SPELLINGS[(first + step) % SPELLINGS.len()]);
    in_turn.flat_map(|spell| directions.map(|direction| (spell, direction))).find_map(|(spell, (old, new))| {
        let new = new.wrapping_add_signed(nudge);
        let width = (old | new | 1).ilog2() as usize / 8 + 1;
        let (mut old_choices, mut new_choices) = (Spelt::default(), Spelt::default());
        spell(old, width, &mut old_choices)?;
        let at = position(rng, choices, old_choices.choices())?;
        spell(new, width, &mut new_choices)?;
        Some([&choices[..at], new_choices.choices(), &choices[at + old_choices.length..]].concat())
    })
}

/// Moves one choice by the operands' difference. That makes them equal if one of them is that choice plus something else.
pub fn with_difference_added(rng: &mut Rng, choices: &[i128], [a, b]: [u64; 2]) -> Option<Vec<i128>> {
    let at = rng.below(choices.len());
    // A 0 or a 1 is far more likely to be a "one more?" choice.
    let old = *choices.get(at).filter(|choice| !(0..=1).contains(*choice))?;
    let difference = rng.among(&[1, -1]) * (i128::from(a) - i128::from(b));
    let bits = ((a | b | 1).ilog2() + 1).next_power_of_two().max(8);
    let new = old.checked_add(difference)?;
    let mut script = choices.to_vec();
    // The sum may have wrapped around.
    script[at] = if rng.one_in(2) { new } else { new.rem_euclid(1 << bits) };
    Some(script)
}

/// Adds the operands' difference in elements to a list of numbers that ends the case. A parser may have found that list too short.
pub fn with_list_extended(rng: &mut Rng, choices: &[i128], [a, b]: [u64; 2]) -> Option<Vec<i128>> {
    const MOST_ADDED: u64 = 64;
    let [.., 1, last, 0] = *choices else { return None };
    let could_be_a_length = a.min(b) <= choices.len() as u64 / 2;
    let added = Some(a.abs_diff(b)).filter(|&added| added <= MOST_ADDED && could_be_a_length)?;
    let elements = [1, rng.among(&[0, 0, last])].repeat(added as usize);
    Some([&choices[..choices.len() - 1], &elements, &[0]].concat())
}

/// The choices that spell a number. They are not in a `Vec`, because most spellings are made in vain.
struct Spelt {
    room: [i128; MOST_CHOICES],
    length: usize,
}

const MOST_CHOICES: usize = 16;

impl Default for Spelt {
    fn default() -> Self {
        Self { room: [0; MOST_CHOICES], length: 0 }
    }
}

impl Spelt {
    fn choices(&self) -> &[i128] {
        &self.room[..self.length]
    }

    fn push(&mut self, choice: i128) -> Option<()> {
        *self.room.get_mut(self.length)? = choice;
        self.length += 1;
        Some(())
    }

    /// Adds the elements of a list. Each has its "one more?" choice.
    fn list(&mut self, mut elements: impl Iterator<Item = i128>) -> Option<()> {
        elements.try_for_each(|element| self.push(1).and_then(|()| self.push(element)))
    }
}

/// One way to spell a number that takes so many bytes. It returns `None` if it does not suit the number.
type Spelling = fn(u64, usize, &mut Spelt) -> Option<()>;

const SPELLINGS: [Spelling; 8] = [
    // A lone 0 or 1 is far more likely to be a "one more?" choice.
    |number, _, spelt| spelt.push(Some(number).filter(|&number| number > 1)?.into()),
    |number, width, spelt| {
        spelt.push(Some((number as i64) << (64 - 8 * width) >> (64 - 8 * width)).filter(|&signed| signed < 0)?.into())
    },
    |number, width, spelt| spelt.list(bytes(number, width).map(i128::from)),
    |number, width, spelt| spelt.list(bytes(number, Some(width).filter(|&width| width > 1)?).rev().map(i128::from)),
    |number, width, spelt| {
        bytes(number, Some(width).filter(|&width| width > 1)?).try_for_each(|byte| spelt.push(byte.into()))
    },
    |number, width, spelt| spelt.list(bytes(number, width).map(char_index)),
    |number, _, spelt| spelt.list(digits(number).map(char_index)),
    |number, _, spelt| spelt.list(digits(number).map(i128::from)),
];

/// Returns a number's low bytes, the least first.
fn bytes(number: u64, width: usize) -> impl DoubleEndedIterator<Item = u8> {
    number.to_le_bytes().into_iter().take(width)
}

fn digits(number: u64) -> impl Iterator<Item = u8> {
    (0..=number.max(1).ilog10()).rev().map(move |place| b'0' + (number / 10u64.pow(place) % 10) as u8)
}

fn char_index(byte: u8) -> i128 {
    index_of_char(byte.into())
}

/// Returns the first position of `part` from a random place on, going round at the end.
fn position(rng: &mut Rng, choices: &[i128], part: &[i128]) -> Option<usize> {
    let places = (choices.len() + 1).checked_sub(part.len())?;
    let (start, last) = (rng.below(places), part.len() - 1);
    (start..places).chain(0..start).find(|&at| choices[at + last] == part[last] && choices[at..=at + last] == *part)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn can_give(choices: &[i128], operands: [u64; 2], wanted: &[i128]) -> bool {
        let mut rng = Rng(1);
        (0..200).any(|_| with_operand_replaced(&mut rng, choices, operands).is_some_and(|script| script == wanted))
    }

    #[test]
    fn a_difference_is_added_with_and_without_wrapping() {
        let mut rng = Rng(1);
        let scripts: Vec<_> = (0..100).filter_map(|_| with_difference_added(&mut rng, &[1, 5], [205, 100])).collect();
        assert!([110, -100, 156].iter().all(|&moved| scripts.contains(&vec![1, moved])));
    }

    #[test]
    fn a_list_grows_to_the_length_that_was_wanted() {
        assert_eq!(with_list_extended(&mut Rng(1), &[1, 0, 0], [3, 1]), Some(vec![1, 0, 1, 0, 1, 0, 0]));
        assert_eq!(with_list_extended(&mut Rng(1), &[1, 0, 0], [30, 31]), None);
    }

    #[test]
    fn an_operand_is_found_in_each_spelling() {
        assert!(can_give(&[5, 70_000], [9, 70_000], &[5, 9]));
        assert!(can_give(&[-3], [0xffff_fffd, 0xffff_ff00], &[-256]));
        assert!(can_give(&[1, 0x12, 1, 0x34, 0], [0x1234, 0xbeef], &[1, 0xbe, 1, 0xef, 0]));
        assert!(can_give(&[1, 0x12, 1, 0x34, 0], [0x3412, 0xbeef], &[1, 0xef, 1, 0xbe, 0]));
        let [seven, four, two] = [b'7', b'4', b'2'].map(char_index);
        assert!(can_give(&[1, seven, 0], [7, 42], &[1, four, 1, two, 0]));
    }
}
