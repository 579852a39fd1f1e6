//! Makes up random terms.

use std::collections::HashMap;

use fastrand::Rng;
use fitcheck_source::api::Access;

use super::{
    CallInput, CallTable, Callable, CallableIndex, Head, Literals, Pick, Shape, StdType, Term, TypeFacts, TypeId,
    is_visible_from, nodes_of,
};

/// Calls may nest this much deeper than the least depth that makes their arguments.
const SPARE_DEPTH: usize = 3;
/// The most values of one type that are remembered for reuse.
const MOST_KNOWN_VALUES: usize = 128;
const LARGEST_KNOWN_VALUE: usize = 400;

pub struct TermGenerator<'a> {
    pub table: &'a CallTable<'a>,
    pub rng: Rng,
    /// The literals of the whole package.
    pub literals: &'a Literals,
    /// The literals of the code that the search is trying to reach. They are preferred.
    pub nearby_literals: &'a Literals,
    /// The module whose private operations may be called. With `None`, only public operations may be.
    pub calling_module: Option<&'a [String]>,
    /// For each type, values from inputs that did something new.
    known_values: HashMap<TypeId, Vec<Term>>,
}

impl<'a> TermGenerator<'a> {
    pub fn new(table: &'a CallTable, literals: &'a Literals, seed: u64) -> Self {
        let rng = Rng::with_seed(seed);
        Self { table, rng, literals, nearby_literals: literals, calling_module: None, known_values: HashMap::new() }
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn may_call(&self, callable: &Callable) -> bool {
        let is_visible = callable.operation.access == Access::Public
            || self.calling_module.is_some_and(|module| is_visible_from(callable.operation, module));
        callable.depth.is_some() && is_visible
    }

    /// Remembers the values in a call's arguments, to use them again in later terms.
    ///
    /// The call itself is not remembered. It picks whatever was worth looking at, which a user may be unable to pass
    /// on.
    pub fn remember_arguments(&mut self, call: &Term) {
        let is_public = |node: &Term| self.table.operations(node).all(|operation| operation.access == Access::Public);
        for node in nodes_of(&call.parts) {
            if node.size() > LARGEST_KNOWN_VALUE || !is_public(node) {
                continue;
            }
            let known = self.known_values.entry(node.ty).or_default();
            if !known.contains(node) {
                known.push(node.clone());
                if known.len() > MOST_KNOWN_VALUES {
                    known.swap_remove(self.rng.usize(..MOST_KNOWN_VALUES));
                }
            }
        }
    }

    /// A term that calls the operation with random arguments, and shows some effect of the call.
    pub fn observed_call(&mut self, callable: CallableIndex) -> Option<Term> {
        let arguments = self.arguments(callable, None, self.table[callable].depth? + SPARE_DEPTH)?;
        Some(self.observe(callable, arguments))
    }

    /// A term that makes this call and shows some effect: its result, a `&mut` argument, or a further call on either.
    pub(super) fn observe(&mut self, index: CallableIndex, arguments: Vec<Term>) -> Term {
        let table = self.table;
        let callable = &table[index];
        let result = callable.result();
        let is_iterator =
            callable.picked(Pick::Inner).is_some() && !matches!(table.types[result.ty].shape, Shape::Variants(_));
        let is_informative = |&&(pick, facts): &&(Pick, TypeFacts)| match pick {
            Pick::Whole => !is_iterator && !table.types[facts.ty].is_unit(),
            Pick::Inner | Pick::Error => is_iterator || !result.has_debug || table.types[facts.ty].is_own(),
            Pick::ErrorText => !result.has_debug,
            Pick::BorrowedBuffer | Pick::Argument(_) => true,
        };
        let informative: Vec<_> = callable.picks.iter().filter(is_informative).collect();
        let &(pick, facts) = self.rng.choice(informative).unwrap_or(&callable.picks[0]);
        let term = table.call(index, pick, arguments);
        // A value without `Debug` shows nothing by itself.
        if !facts.has_debug && self.chance(90) || self.chance(40) { self.pass_on(&term).unwrap_or(term) } else { term }
    }

    /// A term that passes the value to a random operation that takes it.
    fn pass_on(&mut self, value: &Term) -> Option<Term> {
        let table = self.table;
        if !table.producers(value.ty).contains(&value.call()?) {
            return None;
        }
        let &(consumer, position) = self.rng.choice(table.consumers(value.ty))?;
        if !self.may_call(&table[consumer]) {
            return None;
        }
        let arguments = self.arguments(consumer, Some((position, value)), table[consumer].depth? + 1)?;
        Some(self.observe(consumer, arguments))
    }

    /// Random arguments for a call that nests up to `depth` deep. `given` fixes the argument at one position.
    pub fn arguments(
        &mut self,
        callable: CallableIndex,
        given: Option<(usize, &Term)>,
        depth: usize,
    ) -> Option<Vec<Term>> {
        let mut arguments: Vec<Term> = Vec::new();
        for (position, parameter) in self.table[callable].parameters.iter().enumerate() {
            let ty = self.table.types.pointee(parameter.ty);
            let twin = arguments.iter().chain(given.map(|(_, value)| value)).rfind(|other| other.ty == ty).cloned();
            arguments.push(match (given, twin) {
                (Some((given_position, value)), _) if given_position == position => value.clone(),
                // Only two values that are nearly the same reach the later steps of a comparison.
                (_, Some(mut twin)) if self.chance(40) => {
                    for _ in 0..self.rng.usize(..3) {
                        self.vary_one_node(std::slice::from_mut(&mut twin));
                    }
                    twin
                }
                _ => self.value(ty, depth.saturating_sub(1))?,
            });
        }
        Some(arguments)
    }

    /// A random value of the type. Calls in it nest up to `depth` deep, or deeper if the type needs that.
    pub fn value(&mut self, ty: TypeId, depth: usize) -> Option<Term> {
        let table = self.table;
        let ty = table.types.pointee(ty);
        let depth = depth.max(table.depth(ty)?);
        if self.chance(if table.types[ty].is_own() { 55 } else { 20 })
            && let Some(known) = self.known_values.get(&ty).and_then(|values| self.rng.choice(values))
        {
            return Some(known.clone());
        }
        let (head, parts) = match &table.types[ty].shape {
            &Shape::Integer { min, max, .. } => (Head::Integer(self.integer(min, max)), Vec::new()),
            Shape::Float => (Head::Float(self.float()), Vec::new()),
            Shape::Char => (Head::Char(self.char()), Vec::new()),
            Shape::Text { .. } => (Head::Text(self.text()), Vec::new()),
            &Shape::List { element, length, .. } => (Head::List, self.list(element, length, depth)?),
            Shape::Variants(variants) => {
                let fitting = (0..variants.len())
                    .filter(|&index| table.deepest(&variants[index].fields).is_some_and(|needed| needed <= depth));
                let index = self.rng.choice(fitting.collect::<Vec<_>>())?;
                (
                    Head::Variant(index),
                    variants[index].fields.iter().map(|&ty| self.value(ty, depth)).collect::<Option<_>>()?,
                )
            }
            _ => {
                let fits = |&&(callable, _): &&(CallableIndex, Pick)| {
                    table[callable].depth <= Some(depth) && self.may_call(&table[callable])
                };
                let fitting: Vec<_> = table.producers(ty).iter().filter(fits).collect();
                let &(callable, pick) = self.rng.choice(fitting)?;
                (Head::Call(callable, pick), self.arguments(callable, None, depth)?)
            }
        };
        Some(Term { ty, head, parts })
    }

    fn list(&mut self, element: TypeId, length: Option<usize>, depth: usize) -> Option<Vec<Term>> {
        if length.is_none() && self.table.depth(element).is_none_or(|needed| needed > depth) {
            return Some(Vec::new());
        }
        let has_repeats = self.chance(50);
        if length.is_none() && self.table.types[element].is(StdType::U8) && self.chance(40) {
            return Some(self.text().bytes().map(|byte| Term::leaf(element, Head::Integer(byte.into()))).collect());
        }
        let longest = if self.chance(85) {
            5
        } else if self.table.depth(element) == Some(0) {
            40
        } else {
            10
        };
        let mut items: Vec<Term> = Vec::new();
        for _ in 0..length.unwrap_or_else(|| self.rng.usize(..=longest)) {
            let repeat = if has_repeats && self.chance(40) { self.rng.choice(&items).cloned() } else { None };
            items.push(repeat.or_else(|| self.value(element, depth))?);
        }
        Some(items)
    }

    /// A random literal of the source, from the list that `list_of` selects.
    pub(super) fn literal<T: Clone>(&mut self, list_of: fn(&Literals) -> &Vec<T>) -> Option<T> {
        let nearby = list_of(self.nearby_literals);
        let list = if nearby.is_empty() || self.chance(45) { list_of(self.literals) } else { nearby };
        self.rng.choice(list).cloned()
    }

    /// A random integer. Most are small, or next to a literal of the source, to a bound or to a power of two.
    pub(super) fn integer(&mut self, min: i128, max: i128) -> i128 {
        let literal = self.literal(|literals| &literals.integers).unwrap_or(10);
        let nudge = self.rng.i128(-1..=1);
        let value = match self.rng.u8(..100) {
            0..35 => self.rng.i128(0..5),
            35..50 => self.rng.i128(0..40),
            50..75 => literal.saturating_add(nudge),
            75..81 => {
                literal.saturating_mul(self.literal(|literals| &literals.integers).unwrap_or(2)).saturating_add(nudge)
            }
            81..84 => [min, max, max - 1, max / 2][self.rng.usize(..4)],
            84..88 => (1 << self.rng.u32(..=max.ilog2())) + nudge,
            _ => self.rng.i128(0..=max) >> self.rng.u32(..=max.ilog2()),
        };
        let value = if min < 0 && self.chance(15) { value.saturating_neg() } else { value };
        if (min..=max).contains(&value) { value } else { self.rng.i128(min.max(0)..=max.min(9)) }
    }

    pub(super) fn float(&mut self) -> f64 {
        let literal = self.literal(|literals| &literals.floats).unwrap_or(0.5);
        match self.rng.u8(..20) {
            0..8 => self.integer(-1 << 40, 1 << 40) as f64,
            8..12 => literal,
            12..15 => literal * self.rng.f64() * 2.0,
            15..19 => f64::from(self.rng.i32(-40..400)) / 4.0,
            _ => [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, 1e-9][self.rng.usize(..5)],
        }
    }
}
