//! The literals in the tested package's source.
//!
//! A bug often depends on one of these values, as in `if x == 4242`, and a uniformly random value would never hit
//! it.

mod dependencies;
mod files;
mod lex;

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::OnceLock;

use super::Rng;
use lex::{Context, Literal};

/// How many literals a draw looks at to find one within its bounds.
const LOOKS: usize = 8;

pub struct Literals {
    integers: Ranked<i128>,
    /// Floats are stored as their bits, so that they can be hashed.
    floats: Ranked<u64>,
    chars: Ranked<char>,
    texts: Ranked<Vec<u8>>,
    /// What a binary format may start with: texts, arrays of bytes, and numbers with their bytes in either order.
    magics: Ranked<Vec<u8>>,
}

/// The literals of one type, sorted into tiers with the most promising tier first.
///
/// The tiers are: compared literals, their neighbours, plain literals, their neighbours, and listed literals.
struct Ranked<T> {
    values: Vec<T>,
    /// The index in `values` at which each tier ends.
    tier_ends: Vec<usize>,
}

impl<T: Clone + Eq + Hash> Ranked<T> {
    /// `exact` picks out the literals of this type, and `near` gives a literal's neighbours.
    fn of(found: &[(Literal, Context)], exact: impl Fn(&Literal) -> Option<T>, near: impl Fn(&T) -> Vec<T>) -> Self {
        let mut ranked = Self { values: Vec::new(), tier_ends: Vec::new() };
        let mut seen = HashSet::new();
        for context in [Context::Compared, Context::Plain, Context::Listed] {
            let own: Vec<T> =
                found.iter().filter(|(_, other)| *other == context).filter_map(|(literal, _)| exact(literal)).collect();
            let neighbours = own.iter().filter(|_| context != Context::Listed).flat_map(&near).collect();
            for tier in [own, neighbours] {
                ranked.values.extend(tier.into_iter().filter(|value| seen.insert(value.clone())));
                ranked.tier_ends.push(ranked.values.len());
            }
        }
        ranked
    }
}

impl Literals {
    /// Returns the tested package's literals. They are read once in each process, when first needed.
    pub fn of_package() -> &'static Self {
        static LITERALS: OnceLock<Literals> = OnceLock::new();
        LITERALS.get_or_init(|| {
            Self::of(files::sources().flat_map(|(source, origin)| in_source(&source, origin)).collect())
        })
    }

    pub fn none() -> &'static Self {
        static NONE: OnceLock<Literals> = OnceLock::new();
        NONE.get_or_init(|| Self::of(Vec::new()))
    }

    fn of(found: Vec<(Literal, Context)>) -> Self {
        // Integers from -2 to 2 are left out, because every run tries them anyway.
        let integer = |literal: &Literal| match *literal {
            Literal::Integer(number) => Some(number).filter(|number| number.unsigned_abs() > 2),
            _ => None,
        };
        let float =
            |literal: &Literal| if let Literal::Float(number) = literal { Some(number.to_bits()) } else { None };
        let char = |literal: &Literal| if let Literal::Char(letter) = literal { Some(*letter) } else { None };
        let text = |literal: &Literal| if let Literal::Text(bytes) = literal { Some(bytes.clone()) } else { None };
        // The sign is a bit of its own, so the neighbours of a float are those of its other bits.
        let around_float = |&bits: &u64| vec![bits + 1, if bits << 1 == 0 { (bits + 1) ^ 1 << 63 } else { bits - 1 }];
        let magic = |literal: &Literal| match literal {
            Literal::Text(bytes) | Literal::Bytes(bytes) => Some(bytes.clone()),
            _ => None,
        };
        let around_char = |&letter: &char| {
            [1, -1].iter().filter_map(|&step| char::from_u32((letter as u32).checked_add_signed(step)?)).collect()
        };
        Self {
            integers: Ranked::of(&found, integer, |number| vec![number.saturating_add(1), number.saturating_sub(1)]),
            floats: Ranked::of(&found, float, around_float),
            chars: Ranked::of(&found, char, around_char),
            texts: Ranked::of(&found, text, |text| vec![[text, &b"a"[..]].concat(), [b"a", &text[..]].concat()]),
            magics: Ranked::of(&found, magic, |_| Vec::new()),
        }
    }
}

/// Returns the literals of one file. Of a file that may not be under test, only the compared ones count, and as plain ones.
fn in_source(source: &[u8], origin: files::Origin) -> Vec<(Literal, Context)> {
    let mut found = lex::literals(source);
    if origin == files::Origin::MaybeTested {
        found.retain_mut(|(_, context)| std::mem::replace(context, Context::Plain) == Context::Compared);
    }
    found
}

// Indexes into `LiteralCursors::turns`.
const FLOAT_CURSOR: usize = 0;
const CHAR_CURSOR: usize = 1;
const WHOLE_TEXT_CURSOR: usize = 2;
const EMBEDDED_TEXT_CURSOR: usize = 3;
/// Integer ranges have a cursor for each width from 16 bytes down to 0. Otherwise a draw from a narrow range would
/// use up the turn of a literal that only a wide range can hold.
const FIRST_INTEGER_CURSOR: usize = 4;
const CURSORS: usize = FIRST_INTEGER_CURSOR + 17;

/// How a string literal is used in a generated string or list.
#[derive(Clone, Copy)]
pub enum TextUse {
    /// The literal is the whole value.
    Whole,
    /// The literal has random elements around it.
    Embedded,
}

/// One run's progress through the literals.
pub struct LiteralCursors {
    load: fn() -> &'static Literals,
    /// A random rotation of each tier, so that runs too short for a whole tier try different parts of it.
    offset: usize,
    /// How many literals each cursor has given.
    turns: [usize; CURSORS],
    /// Whether a recent draw found that the compared literals and their neighbours have not all been tried yet.
    pub are_behind: bool,
}

impl LiteralCursors {
    pub fn new(load: fn() -> &'static Literals, seed: u64) -> Self {
        Self { load, offset: Rng(seed).below(1 << 30), turns: [0; CURSORS], are_behind: false }
    }

    /// Returns the cursor's next literal. After the last literal, the cursor starts again.
    #[inline]
    fn next<T>(&mut self, ranked: &'static Ranked<T>, cursor: usize) -> Option<&'static T> {
        let turn = self.turns[cursor] as u32;
        let ends = &ranked.tier_ends;
        let at = turn.checked_rem(ranked.values.len() as u32)? as usize;
        self.turns[cursor] += 1;
        self.are_behind |= self.turns[cursor] <= ends[1];
        let mut tier = 0;
        while ends[tier] <= at {
            tier += 1;
        }
        let start = if tier == 0 { 0 } else { ends[tier - 1] };
        Some(&ranked.values[start + ((at + self.offset) as u32 % (ends[tier] - start) as u32) as usize])
    }

    pub fn integer(&mut self, min: i128, max: i128) -> Option<i128> {
        let integers = &(self.load)().integers;
        let cursor = FIRST_INTEGER_CURSOR + (max.abs_diff(min).leading_zeros() / 8) as usize;
        let mut looks = 0;
        while looks < LOOKS {
            let value = *self.next(integers, cursor)?;
            if min <= value && value <= max {
                return Some(value);
            }
            looks += 1;
        }
        None
    }

    pub fn float(&mut self) -> Option<f64> {
        self.next(&(self.load)().floats, FLOAT_CURSOR).copied().map(f64::from_bits)
    }

    pub fn char(&mut self) -> Option<char> {
        self.next(&(self.load)().chars, CHAR_CURSOR).copied()
    }

    /// Returns a random magic number, which is empty if there is none. Compared literals are the likeliest.
    pub fn magic(&self, rng: &mut Rng) -> &'static [u8] {
        let Ranked { values, tier_ends } = &(self.load)().magics;
        let count = if tier_ends[0] > 0 && !rng.one_in(4) { tier_ends[0] } else { values.len() };
        values.get(rng.below(count)).map_or(&[], Vec::as_slice)
    }

    pub fn text(&mut self, text_use: TextUse) -> Option<&'static [u8]> {
        let cursor = match text_use {
            TextUse::Whole => WHOLE_TEXT_CURSOR,
            TextUse::Embedded => EMBEDDED_TEXT_CURSOR,
        };
        self.next(&(self.load)().texts, cursor).map(Vec::as_slice)
    }
}
