//! The literals in the tested package's source. Bugs often sit on them, where chance never lands.

mod files;
mod lex;

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::OnceLock;

use super::Rng;
use lex::{Literal, Setting};

/// How many literals a draw looks at to find one within its bounds.
const LOOKS: usize = 8;

pub struct Literals {
    integers: Ranked<i128>,
    floats: Ranked<u64>,
    chars: Ranked<char>,
    texts: Ranked<Vec<u8>>,
}

/// The most promising first, in tiers.
struct Ranked<T> {
    values: Vec<T>,
    tier_ends: Vec<usize>,
}

impl<T: Clone + Eq + Hash> Ranked<T> {
    fn of(found: &[(Literal, Setting)], exact: impl Fn(&Literal) -> Option<T>, near: impl Fn(&T) -> Vec<T>) -> Self {
        let (mut ranked, mut seen) = (Self { values: Vec::new(), tier_ends: Vec::new() }, HashSet::new());
        for setting in [Setting::Compared, Setting::Plain, Setting::Listed] {
            let own: Vec<T> = found.iter().filter(|it| it.1 == setting).filter_map(|it| exact(&it.0)).collect();
            let neighbours = own.iter().filter(|_| setting != Setting::Listed).flat_map(&near).collect();
            for tier in [own, neighbours] {
                ranked.values.extend(tier.into_iter().filter(|value| seen.insert(value.clone())));
                ranked.tier_ends.push(ranked.values.len());
            }
        }
        ranked
    }
}

impl Literals {
    /// They are read once in each process, when first needed.
    pub fn of_package() -> &'static Self {
        static LITERALS: OnceLock<Literals> = OnceLock::new();
        LITERALS.get_or_init(|| Self::of_sources(files::sources()))
    }

    pub fn none() -> &'static Self {
        static NONE: OnceLock<Literals> = OnceLock::new();
        NONE.get_or_init(|| Self::of_sources([]))
    }

    pub fn of_sources(sources: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let found: Vec<_> = sources.into_iter().flat_map(|source| lex::literals(&source)).collect();
        // The smallest numbers are tried in any case.
        let integer = |literal: &Literal| match *literal {
            Literal::Integer(number) => Some(number).filter(|number| number.unsigned_abs() > 2),
            _ => None,
        };
        let float =
            |literal: &Literal| if let Literal::Float(number) = literal { Some(number.to_bits()) } else { None };
        let char = |literal: &Literal| if let Literal::Char(letter) = literal { Some(*letter) } else { None };
        let text = |literal: &Literal| if let Literal::Text(bytes) = literal { Some(bytes.clone()) } else { None };
        let around_float =
            |bits: &u64| [f64::next_up, f64::next_down].map(|step| step(f64::from_bits(*bits)).to_bits()).into();
        let around_char = |&letter: &char| {
            [1, -1].iter().filter_map(|&step| char::from_u32((letter as u32).checked_add_signed(step)?)).collect()
        };
        Self {
            integers: Ranked::of(&found, integer, |number| vec![number.saturating_add(1), number.saturating_sub(1)]),
            floats: Ranked::of(&found, float, around_float),
            chars: Ranked::of(&found, char, around_char),
            texts: Ranked::of(&found, text, |text| vec![[text, &b"a"[..]].concat(), [b"a", &text[..]].concat()]),
        }
    }
}

/// How far one run has come through the literals.
pub struct Cursors {
    load: fn() -> &'static Literals,
    offset: usize,
    /// For floats, chars, texts alone and texts to embed; then for integers of each number of bytes: a narrow one must
    /// not use up the turn of a literal that only a wide one can take.
    turns: [usize; 21],
    /// A draw has lately found that the most promising ones are not all tried yet.
    pub are_behind: bool,
}

impl Cursors {
    pub fn new(load: fn() -> &'static Literals, seed: u64) -> Self {
        Self { load, offset: Rng(seed).below(1 << 30), turns: [0; 21], are_behind: false }
    }

    /// Each in turn. A run that cannot try a whole tier starts it at a place of its own.
    #[inline]
    fn next<T>(&mut self, ranked: &'static Ranked<T>, cursor: usize) -> Option<&'static T> {
        let (turn, ends) = (self.turns[cursor] as u32, &ranked.tier_ends);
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
        let (integers, cursor) = (&(self.load)().integers, 4 + (max.abs_diff(min).leading_zeros() / 8) as usize);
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
        self.next(&(self.load)().floats, 0).copied().map(f64::from_bits)
    }

    pub fn char(&mut self) -> Option<char> {
        self.next(&(self.load)().chars, 1).copied()
    }

    pub fn text(&mut self, to_embed: bool) -> Option<&'static [u8]> {
        self.next(&(self.load)().texts, 2 + usize::from(to_embed)).map(Vec::as_slice)
    }
}
