//! Decides which types a law's arguments can have, and builds a [`Recipe`] for each.
//!
//! The recipes for std types follow from the types. For the crate's own types, constructors and mutators are tried out.

use std::collections::BTreeMap;
use std::sync::Arc;

use fitcheck::{Source, generate};
use fitcheck_source::api::Form;

use super::functions::{Argument, LawFunction, OwnedType, TypeClass};
use super::recipe::{Constructor, InputRange, Makers, Method, Mutator, Recipe};
use super::samples::Samples;
use crate::measure::harness::Arming;
use crate::search::calling::{Answer, CallInput, CallTable, Caller, Shape, StdType, Term, TypeId};

/// The most constructors of one type, not counting struct literals and enum variants.
const MOST_CONSTRUCTOR_FUNCTIONS: usize = 4;
/// The most constructors in all. `generate::one_of` takes no longer tuple.
const MOST_CONSTRUCTORS: usize = 12;
const MOST_MUTATORS: usize = 3;
/// A maker is tried on this many inputs. It must never panic, and must accept a tenth of them.
const MAKER_TRIES: usize = 200;
/// The types are gone through this many times, because one type's constructor may need another type.
const ROUNDS: usize = 4;

/// All that is needed to build recipes.
pub struct Domain<'a> {
    pub table: &'a CallTable<'a>,
    samples: Samples,
    /// The makers for the crate's own types. A type can be generated if it has makers on the plain range.
    makers: BTreeMap<(TypeId, InputRange), Arc<Makers<'a>>>,
    /// The keys of `makers` in the order in which they were added. Each entry uses only earlier entries.
    order: Vec<(TypeId, InputRange)>,
}

impl<'a> Domain<'a> {
    /// Finds makers for the crate's own types, the simplest types first.
    pub fn new(table: &'a CallTable, samples: Samples, functions: &'a [LawFunction], caller: &mut Caller) -> Self {
        let mut by_type: BTreeMap<TypeId, Vec<&LawFunction>> = BTreeMap::new();
        for function in functions.iter().filter(|function| is_constructor(table, function)) {
            by_type.entry(function.output.id).or_default().push(function);
        }
        let mut by_type: Vec<_> = by_type.into_iter().collect();
        by_type.sort_by_key(|(ty, candidates)| {
            (candidates.iter().map(|function| table[function.callable].depth).max(), *ty)
        });

        let mut domain = Self { table, samples, makers: BTreeMap::new(), order: Vec::new() };
        for _ in 0..ROUNDS {
            for (ty, candidates) in &by_type {
                if !domain.makers.contains_key(&(*ty, InputRange::Plain)) {
                    domain.add_type(*ty, candidates, functions, caller);
                }
            }
        }
        domain
    }

    /// Adds makers for the type on the plain range if it can, and then on the full range if it can.
    fn add_type(
        &mut self,
        ty: TypeId,
        candidates: &[&'a LawFunction],
        functions: &'a [LawFunction],
        caller: &mut Caller,
    ) {
        let constructors = self.sound_constructors(ty, InputRange::Plain, candidates, caller);
        if constructors.is_empty() {
            return;
        }
        let mutators = self.sound_mutators(ty, &constructors, functions, caller);
        self.insert(ty, InputRange::Plain, self.combine(constructors, &mutators, InputRange::Plain));

        // The full range needs the same mutators. Otherwise it would miss values of the plain range, and a law could
        // hold on it just for that reason.
        let constructors = self.sound_constructors(ty, InputRange::Full, candidates, caller);
        let makers = self.combine(constructors, &mutators, InputRange::Full);
        if !makers.constructors.is_empty()
            && (mutators.is_empty() || is_sound(caller, |source| makers.draw(self.table, source)))
        {
            self.insert(ty, InputRange::Full, makers);
        }
    }

    fn insert(&mut self, ty: TypeId, range: InputRange, makers: Makers<'a>) {
        self.makers.insert((ty, range), Arc::new(makers));
        self.order.push((ty, range));
    }

    /// A few constructors that work: at most one parser, then other functions, then struct literals and variants.
    fn sound_constructors(
        &self,
        ty: TypeId,
        range: InputRange,
        candidates: &[&'a LawFunction],
        caller: &mut Caller,
    ) -> Vec<Constructor<'a>> {
        let is_parser = |constructor: &Constructor| constructor.function.is_parser();
        let is_literal = |constructor: &Constructor| matches!(constructor.function.operation.form, Form::Build { .. });
        let from_other_types =
            candidates.iter().filter(|function| function.inputs.iter().all(|input| input.ty.id != ty));
        let mut sound: Vec<Constructor> =
            from_other_types.filter_map(|function| self.constructor(function, range)).collect();
        sound.retain(|constructor| is_sound(caller, |source| constructor.draw(self.table, source)));
        sound.sort_by_key(|constructor| {
            (!is_parser(constructor), is_literal(constructor), constructor.arguments.is_empty())
        });

        let parsers = sound.iter().filter(|constructor| is_parser(constructor)).count();
        let functions = sound.iter().filter(|constructor| !is_literal(constructor)).count();
        sound.drain(functions.min(MOST_CONSTRUCTOR_FUNCTIONS)..functions);
        sound.drain(parsers.min(1)..parsers.min(MOST_CONSTRUCTOR_FUNCTIONS));
        sound.truncate(if range == InputRange::Plain && parsers > 0 { 1 } else { MOST_CONSTRUCTORS });
        sound
    }

    /// The first few mutators of the type that work together on what the constructors give.
    fn sound_mutators(
        &self,
        ty: TypeId,
        constructors: &[Constructor<'a>],
        functions: &'a [LawFunction],
        caller: &mut Caller,
    ) -> Vec<&'a LawFunction<'a>> {
        let mut chosen = Vec::new();
        for function in functions.iter().filter(|function| function.changes_first && function.inputs.len() > 1) {
            let takes_other_types =
                function.inputs[1..].iter().all(|input| input.ty.id != ty && self.can_generate(&input.ty));
            if chosen.len() < MOST_MUTATORS && function.inputs[0].ty.id == ty && takes_other_types {
                chosen.push(function);
                let makers = self.combine(constructors.to_vec(), &chosen, InputRange::Plain);
                if !is_sound(caller, |source| makers.draw(self.table, source)) {
                    chosen.pop();
                }
            }
        }
        chosen
    }

    /// `None` if one of the function's inputs cannot be generated.
    fn constructor(&self, function: &'a LawFunction, range: InputRange) -> Option<Constructor<'a>> {
        Some(Constructor { function, arguments: self.recipes(&function.inputs, range)? })
    }

    /// Leaves out each mutator with an input that cannot be generated.
    fn combine(
        &self,
        constructors: Vec<Constructor<'a>>,
        mutators: &[&'a LawFunction],
        range: InputRange,
    ) -> Makers<'a> {
        let mutator = |&function: &&'a LawFunction<'a>| {
            Some(Mutator {
                function,
                arguments: self.recipes(&function.inputs[1..], InputRange::Plain)?,
                tolerated_arguments: self.recipes(&function.inputs[1..], range)?,
            })
        };
        Makers { constructors, mutators: mutators.iter().filter_map(mutator).collect() }
    }

    /// Removes the constructors that `is_unwanted` selects, and every maker that cannot do without them.
    pub fn remove_makers(&mut self, is_unwanted: impl Fn(&LawFunction) -> bool) {
        let old = std::mem::take(&mut self.makers);
        for (ty, range) in std::mem::take(&mut self.order) {
            let Makers { constructors, mutators } = &*old[&(ty, range)];
            let wanted =
                constructors.iter().map(|constructor| constructor.function).filter(|function| !is_unwanted(function));
            let constructors: Vec<_> = wanted.filter_map(|function| self.constructor(function, range)).collect();
            let mutators: Vec<_> = mutators.iter().map(|mutator| mutator.function).collect();
            if !constructors.is_empty() {
                self.insert(ty, range, self.combine(constructors, &mutators, range));
            }
        }
    }

    /// The constructors of all the crate's types. One that serves both ranges comes twice.
    pub fn constructors(&self) -> impl Iterator<Item = &'a LawFunction<'a>> {
        self.makers.values().flat_map(|makers| &makers.constructors).map(|constructor| constructor.function)
    }

    /// The crate's own types that can be generated.
    pub fn own_types(&self) -> impl Iterator<Item = TypeId> {
        self.makers.keys().filter(|(_, range)| *range == InputRange::Plain).map(|&(ty, _)| ty)
    }

    pub fn can_generate(&self, ty: &OwnedType) -> bool {
        self.recipe(ty, InputRange::Plain).is_some()
    }

    /// A recipe for each argument. `None` if one of them cannot be generated.
    pub fn recipes(&self, arguments: &[Argument], range: InputRange) -> Option<Vec<Recipe<'a>>> {
        arguments.iter().map(|argument| self.recipe(&argument.ty, range)).collect()
    }

    /// A law holds any text as a `String` and any slice as a `Vec`, so at this outermost level a type may borrow.
    fn recipe(&self, ty: &OwnedType, range: InputRange) -> Option<Recipe<'a>> {
        let method = match (ty.class, &self.table.types[ty.id].shape) {
            (TypeClass::Text, _) => Method::Text(Arc::clone(self.samples.get(&ty.parsed_as)?)),
            (TypeClass::List, &Shape::List { element, length, .. }) => self.list(element, length, range)?,
            _ => return self.owning_recipe(ty.id, range),
        };
        Some(Recipe { ty: ty.id, range, method })
    }

    fn list(&self, element: TypeId, length: Option<usize>, range: InputRange) -> Option<Method<'a>> {
        Some(Method::List { element: Box::new(self.owning_recipe(element, range)?), length })
    }

    /// The recipe for a type that is generated exactly as it is, and so must own its data.
    fn owning_recipe(&self, id: TypeId, range: InputRange) -> Option<Recipe<'a>> {
        let ty = &self.table.types[id];
        let method = match (&ty.shape, ty.std) {
            (&Shape::Integer { min, max, .. }, Some(std)) if std.is_integer() => Method::integer(min, max, range),
            (Shape::Float, _) => Method::Float,
            (Shape::Char, _) => Method::Char,
            (Shape::Text { .. }, Some(StdType::String)) => Method::Text(Arc::clone(self.samples.get(&None)?)),
            (_, Some(StdType::Ref | StdType::RefMut | StdType::VecIntoIter)) => return None,
            (&Shape::List { element, length, .. }, _) => self.list(element, length, range)?,
            (Shape::Variants(variants), Some(StdType::Bool | StdType::Ordering)) => {
                Method::UnitVariant { count: variants.len() }
            }
            (Shape::Variants(variants), Some(std @ (StdType::Duration | StdType::SystemTime))) => {
                Method::time(std, variants[0].fields[..].try_into().ok()?, range)
            }
            (Shape::Variants(_), Some(StdType::Range | StdType::RangeInclusive))
                if self.table.types[ty.arguments[0]].is_std(StdType::is_integer) =>
            {
                Method::Span(Box::new(self.owning_recipe(ty.arguments[0], InputRange::Plain)?))
            }
            (Shape::Variants(_), Some(StdType::Option)) => {
                Method::Option(Box::new(self.owning_recipe(ty.arguments[0], range)?))
            }
            (Shape::Variants(_), Some(StdType::Tuple)) if !ty.is_unit() => Method::Tuple(
                ty.arguments.iter().map(|&field| self.owning_recipe(field, range)).collect::<Option<_>>()?,
            ),
            (Shape::Own(_), _) => {
                // The plain range stands in for the full one if no constructor works on the full one.
                let plain = self.makers.get(&(id, InputRange::Plain))?;
                let widest = self.makers.get(&(id, InputRange::Full)).unwrap_or(plain);
                let makers = if range == InputRange::Plain { plain } else { widest };
                Method::Own { makers: Arc::clone(makers), widest: Arc::clone(widest) }
            }
            _ => return None,
        };
        Some(Recipe { ty: id, range, method })
    }
}

/// Whether the function returns a value of one of the crate's own types. A property's inputs must be `Debug`.
fn is_constructor(table: &CallTable, function: &LawFunction) -> bool {
    let result = table[function.callable].picked(function.pick());
    function.output.class == TypeClass::Own
        && result.is_some_and(|result| result.has_debug && result.ty == function.output.id)
        && !function.changes_first
        && function.operation.form != Form::Field
}

/// Whether the calls that `draw` gives never panic, and often enough give a value instead of `None` or `Err`.
fn is_sound(caller: &mut Caller, draw: impl Fn(&mut Source) -> Term) -> bool {
    let mut accepted = 0;
    for term in fitcheck::samples(generate::from_fn(draw)).take(MAKER_TRIES) {
        match caller.ask(&term.request(), Arming::Off) {
            Answer::Returned(_) => accepted += 1,
            Answer::MissingPart => {}
            _ => return false,
        }
    }
    accepted >= MAKER_TRIES / 10
}
