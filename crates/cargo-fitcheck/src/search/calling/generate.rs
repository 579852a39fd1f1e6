//! Makes up terms.

use std::collections::HashMap;

use fastrand::Rng;
use fitcheck_source::api::{Access, Operation};

use super::{Entry, EntryIndex, Head, Literals, Menu, Pick, Shape, Term, TypeId};

/// Calls may nest this much deeper than they must.
const SPARE_DEPTH: usize = 3;
const POOL_SIZE: usize = 128;
const LARGEST_POOLED: usize = 400;

pub struct Generator<'a> {
    pub menu: &'a Menu<'a>,
    pub rng: Rng,
    pub(super) literals: &'a Literals,
    /// Those of the code that is being aimed at.
    pub nearby: &'a Literals,
    /// Whether an operation that is not public may be called.
    pub may_call: Box<dyn Fn(&Operation) -> bool + 'a>,
    /// Values that have led somewhere.
    pools: HashMap<TypeId, Vec<Term>>,
}

impl<'a> Generator<'a> {
    pub fn new(menu: &'a Menu, literals: &'a Literals, seed: u64) -> Self {
        let may_call = Box::new(|_: &Operation| false);
        Self { menu, rng: Rng::with_seed(seed), literals, nearby: literals, may_call, pools: HashMap::new() }
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn allows(&self, entry: &Entry) -> bool {
        entry.depth.is_some() && (entry.operation.access == Access::Public || (self.may_call)(entry.operation))
    }

    /// Keeps a term's values, to be used again.
    pub fn learn(&mut self, term: &Term) {
        let is_public = |node: &Term| self.menu.operations(node).all(|it| it.access == Access::Public);
        // The root is whatever was to be looked at, which may be no value for a caller to pass on.
        for node in term.nodes().into_iter().skip(1).filter(|node| node.size() <= LARGEST_POOLED && is_public(node)) {
            let pool = self.pools.entry(node.ty).or_default();
            if !pool.contains(node) {
                pool.push(node.clone());
                if pool.len() > POOL_SIZE {
                    pool.swap_remove(self.rng.usize(..POOL_SIZE));
                }
            }
        }
    }

    /// A call of this entry, and something that looks at what it did.
    pub fn observed_call(&mut self, entry: EntryIndex) -> Option<Term> {
        let arguments = self.arguments(entry, None, self.menu[entry].depth? + SPARE_DEPTH)?;
        Some(self.observe(entry, arguments))
    }

    pub(super) fn observe(&mut self, entry: EntryIndex, arguments: Vec<Term>) -> Term {
        let menu = self.menu;
        let picks = &menu[entry].picks;
        let is_iterator =
            menu[entry].kind(Pick::First).is_some() && !matches!(menu.types[picks[0].1.ty].shape, Shape::Variants(_));
        let is_telling = |&&(pick, kind): &&(Pick, super::menu::Kind)| match pick {
            Pick::Whole => !is_iterator && !menu.types.is_unit(kind.ty),
            Pick::First | Pick::Second => is_iterator || !picks[0].1.has_debug || menu.types.is_own(kind.ty),
            Pick::Argument(_) => true,
        };
        let telling: Vec<_> = picks.iter().filter(is_telling).collect();
        let &(pick, kind) = self.rng.choice(telling).unwrap_or(&picks[0]);
        let term = menu.call(entry, pick, arguments);
        if !kind.has_debug && self.chance(90) || self.chance(40) { self.consume(&term).unwrap_or(term) } else { term }
    }

    /// Hands a value to an operation that takes it.
    pub(super) fn consume(&mut self, value: &Term) -> Option<Term> {
        let menu = self.menu;
        value.call().filter(|call| menu.producers(value.ty).contains(call))?;
        let &(entry, at) = self.rng.choice(menu.consumers(value.ty)).filter(|(entry, _)| self.allows(&menu[*entry]))?;
        let arguments = self.arguments(entry, Some((at, value)), menu[entry].depth? + 1)?;
        Some(self.observe(entry, arguments))
    }

    pub fn arguments(&mut self, entry: EntryIndex, given: Option<(usize, &Term)>, depth: usize) -> Option<Vec<Term>> {
        let mut arguments: Vec<Term> = Vec::new();
        for (index, parameter) in self.menu[entry].parameters.iter().enumerate() {
            let ty = self.menu.types.pointee(parameter.ty);
            let twin = arguments.iter().chain(given.map(|(_, value)| value)).rfind(|other| other.ty == ty).cloned();
            arguments.push(match (given, twin) {
                (Some((at, value)), _) if at == index => value.clone(),
                // Comparisons are decided late only between values that are nearly the same.
                (_, Some(mut twin)) if self.chance(40) => {
                    (0..self.rng.usize(..3)).for_each(|_| self.vary_within(&mut twin, 0));
                    twin
                }
                _ => self.value(ty, depth.saturating_sub(1))?,
            });
        }
        Some(arguments)
    }

    pub fn value(&mut self, ty: TypeId, depth: usize) -> Option<Term> {
        let (menu, ty) = (self.menu, self.menu.types.pointee(ty));
        let depth = depth.max(menu.depth(ty)?);
        if self.chance(if menu.types.is_own(ty) { 55 } else { 20 })
            && let Some(known) = self.pools.get(&ty).and_then(|pool| self.rng.choice(pool))
        {
            return Some(known.clone());
        }
        let (head, parts) = match &menu.types[ty].shape {
            &Shape::Integer { min, max, .. } => (Head::Integer(self.integer(min, max)), Vec::new()),
            Shape::Float => (Head::Float(self.float()), Vec::new()),
            Shape::Char => (Head::Char(self.char()), Vec::new()),
            Shape::Text(_) => (Head::Text(self.text()), Vec::new()),
            &Shape::List { element, length, .. } => (Head::List, self.list(element, length, depth)?),
            Shape::Variants(variants) => {
                let fitting =
                    (0..variants.len()).filter(|&at| menu.deepest(&variants[at].1).is_some_and(|it| it <= depth));
                let index = self.rng.choice(fitting.collect::<Vec<_>>())?;
                (
                    Head::Variant(index),
                    variants[index].1.iter().map(|&ty| self.value(ty, depth)).collect::<Option<_>>()?,
                )
            }
            _ => {
                let fits =
                    |&&(entry, _): &&(EntryIndex, Pick)| menu[entry].depth <= Some(depth) && self.allows(&menu[entry]);
                let fitting: Vec<_> = menu.producers(ty).iter().filter(fits).collect();
                let &(entry, pick) = self.rng.choice(fitting)?;
                (Head::Call(entry, pick), self.arguments(entry, None, depth)?)
            }
        };
        Some(Term { ty, head, parts })
    }

    fn list(&mut self, element: TypeId, length: Option<usize>, depth: usize) -> Option<Vec<Term>> {
        if length.is_none() && self.menu.depth(element).is_none_or(|needed| needed > depth) {
            return Some(Vec::new());
        }
        let (name, is_narrow) = (self.menu.types[element].name.as_str(), self.chance(50));
        if length.is_none() && name == "u8" && self.chance(40) {
            return Some(self.text().bytes().map(|byte| Term::leaf(element, Head::Integer(byte.into()))).collect());
        }
        let longest = if self.chance(85) {
            5
        } else if self.menu.depth(element) == Some(0) {
            40
        } else {
            10
        };
        let mut items: Vec<Term> = Vec::new();
        for _ in 0..length.unwrap_or_else(|| self.rng.usize(..=longest)) {
            let repeat = if is_narrow && self.chance(40) { self.rng.choice(&items).cloned() } else { None };
            items.push(repeat.or_else(|| self.value(element, depth))?);
        }
        Some(items)
    }

    pub(super) fn literal<T: Clone>(&mut self, kind: fn(&Literals) -> &Vec<T>) -> Option<T> {
        let literals = if kind(self.nearby).is_empty() || self.chance(45) { self.literals } else { self.nearby };
        self.rng.choice(kind(literals)).cloned()
    }

    pub(super) fn integer(&mut self, min: i128, max: i128) -> i128 {
        let (literal, nudge) = (self.literal(|it| &it.integers).unwrap_or(10), self.rng.i128(-1..=1));
        let value = match self.rng.u8(..100) {
            0..35 => self.rng.i128(0..5),
            35..50 => self.rng.i128(0..40),
            50..75 => literal.saturating_add(nudge),
            75..81 => literal.saturating_mul(self.literal(|it| &it.integers).unwrap_or(2)).saturating_add(nudge),
            81..84 => [min, max, max - 1, max / 2][self.rng.usize(..4)],
            84..88 => (1 << self.rng.u32(..=max.ilog2())) + nudge,
            _ => self.rng.i128(0..=max) >> self.rng.u32(..=max.ilog2()),
        };
        let value = if min < 0 && self.chance(15) { value.saturating_neg() } else { value };
        if (min..=max).contains(&value) { value } else { self.rng.i128(min.max(0)..=max.min(9)) }
    }

    pub(super) fn float(&mut self) -> f64 {
        let literal = self.literal(|it| &it.floats).unwrap_or(0.5);
        match self.rng.u8(..20) {
            0..8 => self.integer(-1 << 40, 1 << 40) as f64,
            8..12 => literal,
            12..15 => literal * self.rng.f64() * 2.0,
            15..19 => f64::from(self.rng.i32(-40..400)) / 4.0,
            _ => [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, 1e-9][self.rng.usize(..5)],
        }
    }
}
