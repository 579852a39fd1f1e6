//! The operations that a call program really has, with their real types.
//!
//! The source only suggests which operations exist. Some of them do not compile, and their types are known only as
//! they are written. So the call program lists its operations when it starts, and this module reads that listing.

use std::collections::HashMap;
use std::ops::Index;

use fitcheck_source::api::{Access, Api, Form, Operation, Space};

use super::types::Types;
use super::{Head, Pick, Shape, StdType, Term, TypeId};

/// An operation's position in the call program's listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CallableIndex(pub usize);

/// What the compiler says about the type of a parameter or a result.
#[derive(Clone, Copy, Debug)]
pub struct TypeFacts {
    pub ty: TypeId,
    /// The call program can make a value of the type from a request.
    pub is_makeable: bool,
    pub has_debug: bool,
    pub has_eq: bool,
}

/// An operation that compiled.
pub struct Callable<'a> {
    pub operation: &'a Operation,
    pub parameters: Vec<TypeFacts>,
    /// The values that a call gives. The first is always the whole result.
    pub picks: Vec<(Pick, TypeFacts)>,
    /// How deeply calls must nest to call this operation: 1 if literals are enough for its arguments.
    /// `None` if one of the arguments cannot be made.
    pub depth: Option<usize>,
}

pub struct CallTable<'a> {
    pub api: &'a Api,
    pub types: Types,
    pub callables: Vec<Callable<'a>>,
    /// For each of the crate's own types, the calls that give a value of it. The least nested calls come first.
    producers: HashMap<TypeId, Vec<(CallableIndex, Pick)>>,
    /// For each of the crate's own types, the operations that take it, each with the position of the parameter.
    consumers: HashMap<TypeId, Vec<(CallableIndex, usize)>>,
    /// For each of the crate's own types, the depth of its first producer.
    depths: HashMap<TypeId, usize>,
}

impl<'a> Index<CallableIndex> for CallTable<'a> {
    type Output = Callable<'a>;

    fn index(&self, index: CallableIndex) -> &Callable<'a> {
        &self.callables[index.0]
    }
}

/// Whether code in this module of the crate may call the operation.
pub fn is_visible_from(operation: &Operation, module: &[String]) -> bool {
    operation.access > Access::Module || module.starts_with(&operation.place.module)
}

/// The type `Vec<u8>`, if the receiver is one of the crate's types that writes to such a buffer, as `Printer<Vec<u8>>` does.
fn buffer_in(receiver: TypeId, types: &Types) -> Option<TypeId> {
    let owner = if types[receiver].is_std(StdType::is_reference) { types[receiver].arguments[0] } else { receiver };
    let mut arguments = types[owner].arguments.iter().map(|&argument| types.pointee(argument));
    arguments.find(|&argument| types.is_bytes(argument)).filter(|_| types[owner].is_own())
}

impl<'a> Callable<'a> {
    /// Reads one line of the listing. Its fields are separated by tabs: the operation's index in the API, the types of
    /// the whole result, the inner value and the error, and then the type of each parameter.
    fn read(line: &str, api: &'a Api, types: &mut Types) -> Option<Self> {
        let mut fields = line.split('\t');
        let operation = api.operations.get(fields.next()?.parse::<usize>().ok()?)?;
        // Each field is three flags, written as `0` or `1`, and then the type's name.
        let read_field = |field: &str| {
            let [is_makeable, has_debug, has_eq] = [0, 1, 2].map(|flag| field.as_bytes()[flag] == b'1');
            TypeFacts { ty: types.read(&field[3..]), is_makeable, has_debug, has_eq }
        };
        let mut results: Vec<TypeFacts> = fields.map(read_field).collect();
        let parameters = results.split_off(3);

        let mut picks = Vec::new();
        for (pick, facts) in [Pick::Whole, Pick::Inner, Pick::Error].into_iter().zip(results) {
            // The listing names the runtime's type `Absent` for a part that the result does not have.
            if types[facts.ty].name != "Absent" || types[facts.ty].is_own() {
                picks.push((pick, facts));
            }
        }
        if types[picks[0].1.ty].is(StdType::Result) {
            let ty = types.read("alloc::string::String");
            picks.push((Pick::ErrorText, TypeFacts { ty, is_makeable: true, has_debug: true, has_eq: true }));
        }
        for (position, &facts) in parameters.iter().enumerate() {
            if types[facts.ty].is(StdType::RefMut) {
                picks.push((Pick::Argument(position), TypeFacts { ty: types.pointee(facts.ty), ..facts }));
            }
        }
        if let Some(ty) = parameters.first().and_then(|receiver| buffer_in(receiver.ty, types)) {
            picks.push((Pick::BorrowedBuffer, TypeFacts { ty, is_makeable: true, has_debug: true, has_eq: true }));
        }
        Some(Self { operation, parameters, picks, depth: None })
    }

    /// The type of the picked value. `None` if a call gives no such value.
    pub fn picked(&self, pick: Pick) -> Option<TypeFacts> {
        self.picks.iter().find(|&&(other, _)| other == pick).map(|&(_, facts)| facts)
    }

    pub fn result(&self) -> TypeFacts {
        self.picks[0].1
    }

    pub fn parameter_types(&self) -> Vec<TypeId> {
        self.parameters.iter().map(|parameter| parameter.ty).collect()
    }
}

impl<'a> CallTable<'a> {
    /// Reads the listing of a call program in which each operation is registered under its index in the API.
    pub fn read(api: &'a Api, crate_name: &str, listing: &str) -> Self {
        let mut types = Types::new(crate_name);
        let callables = listing.lines().filter_map(|line| Callable::read(line, api, &mut types)).collect();
        let mut table = Self {
            api,
            types,
            callables,
            producers: HashMap::new(),
            consumers: HashMap::new(),
            depths: HashMap::new(),
        };
        // Each round may make values of further types, which lets the next round call further operations.
        loop {
            let unreached = table.iter().filter(|(_, callable)| callable.depth.is_none());
            let reached: Vec<_> =
                unreached.filter_map(|(index, callable)| Some((index, table.depth_of_call(callable)?))).collect();
            if reached.is_empty() {
                return table;
            }
            for (index, depth) in reached {
                table.mark_as_reachable(index, depth);
            }
        }
    }

    fn depth_of_call(&self, callable: &Callable) -> Option<usize> {
        if !callable.parameters.iter().all(|parameter| parameter.is_makeable) {
            return None;
        }
        Some(self.deepest(&callable.parameter_types())? + 1)
    }

    /// Records that the operation's arguments can be made, and with that the values that it produces and consumes.
    fn mark_as_reachable(&mut self, index: CallableIndex, depth: usize) {
        self.callables[index.0].depth = Some(depth);
        let Callable { operation, parameters, picks, .. } = &self.callables[index.0];
        for &(pick, TypeFacts { ty, .. }) in picks {
            let Shape::Own(path) = &self.types[ty].shape else { continue };
            // A private function may break the invariants of a public type, so it is not used to make values of one.
            let is_trusted =
                operation.access == Access::Public || self.api.names.access(path, Space::Types) < Some(Access::Public);
            if is_trusted && operation.name != "clone" {
                self.producers.entry(ty).or_default().push((index, pick));
                self.depths.entry(ty).or_insert(depth);
            }
        }
        if matches!(operation.form, Form::Build { .. }) {
            return;
        }
        for (position, parameter) in parameters.iter().enumerate() {
            let ty = self.types.pointee(parameter.ty);
            if self.types[ty].is_own() {
                self.consumers.entry(ty).or_default().push((index, position));
            }
        }
    }

    /// How deeply calls must nest to make a value of the type: 0 for a literal. `None` if no value can be made.
    pub fn depth(&self, ty: TypeId) -> Option<usize> {
        match &self.types[ty].shape {
            Shape::Own(_) => self.depths.get(&ty).copied(),
            Shape::Foreign => None,
            &Shape::Pointer { to: inner, .. } | &Shape::List { element: inner, length: Some(_), .. } => {
                self.depth(inner)
            }
            Shape::Variants(variants) => variants.iter().filter_map(|variant| self.deepest(&variant.fields)).min(),
            _ => Some(0),
        }
    }

    /// The greatest [`Self::depth`] of the types. `None` if no value of one of them can be made.
    pub fn deepest(&self, types: &[TypeId]) -> Option<usize> {
        types.iter().try_fold(0, |deepest, &ty| Some(deepest.max(self.depth(ty)?)))
    }

    pub fn iter(&self) -> impl Iterator<Item = (CallableIndex, &Callable<'a>)> {
        self.callables.iter().enumerate().map(|(index, callable)| (CallableIndex(index), callable))
    }

    pub fn producers(&self, ty: TypeId) -> &[(CallableIndex, Pick)] {
        self.producers.get(&ty).map_or(&[], Vec::as_slice)
    }

    pub fn consumers(&self, ty: TypeId) -> &[(CallableIndex, usize)] {
        self.consumers.get(&ty).map_or(&[], Vec::as_slice)
    }

    /// The term that calls the operation with these arguments.
    pub fn call(&self, index: CallableIndex, pick: Pick, arguments: Vec<Term>) -> Term {
        let ty = self[index].picked(pick).unwrap_or(self[index].result()).ty;
        Term { ty, head: Head::Call(index, pick), parts: arguments }
    }

    /// The facts about a term's value. `None` unless the term is a call.
    pub fn facts_of(&self, term: &Term) -> Option<TypeFacts> {
        term.call().and_then(|(index, pick)| self[index].picked(pick))
    }

    /// The bytes of a list. `None` unless each item is a literal `u8`.
    pub fn bytes(&self, items: &[Term]) -> Option<Vec<u8>> {
        let byte = |item: &Term| match item.head {
            Head::Integer(byte) if self.types[item.ty].is(StdType::U8) => u8::try_from(byte).ok(),
            _ => None,
        };
        items.iter().map(byte).collect()
    }

    /// The operations that a term calls, the outermost first.
    pub fn operations(&self, term: &Term) -> impl Iterator<Item = &'a Operation> {
        term.nodes().into_iter().filter_map(Term::call).map(|(index, _)| self[index].operation)
    }

    /// The name of the first parameter type of which no value can be made. For `&[Socket]`, the name is `Socket`.
    pub fn unmakeable_type(&self, callable: &Callable) -> Option<&str> {
        let is_unmakeable = |parameter: &&TypeFacts| !parameter.is_makeable || self.depth(parameter.ty).is_none();
        let ty = &self.types[self.types.pointee(callable.parameters.iter().find(is_unmakeable)?.ty)];
        match ty.arguments.first() {
            Some(&inner) if !ty.name.starts_with(char::is_alphabetic) => Some(&self.types[inner].name),
            _ => Some(&ty.name),
        }
    }

    /// The simplest value of a type, such as `0`, `""` or `None`.
    pub fn simplest(&self, ty: TypeId) -> Option<Term> {
        let ty = self.types.pointee(ty);
        let simplest_of_each = |types: &[TypeId]| types.iter().map(|&ty| self.simplest(ty)).collect::<Option<Vec<_>>>();
        let (head, parts) = match &self.types[ty].shape {
            &Shape::Integer { min, .. } => (Head::Integer(min.max(0)), Vec::new()),
            Shape::Float => (Head::Float(0.0), Vec::new()),
            Shape::Char => (Head::Char('a'), Vec::new()),
            Shape::Text { .. } => (Head::Text(String::new()), Vec::new()),
            &Shape::List { element, length, .. } => {
                (Head::List, simplest_of_each(&vec![element; length.unwrap_or(0)])?)
            }
            Shape::Variants(variants) => {
                let index = variants.iter().position(|variant| self.deepest(&variant.fields) == self.depth(ty))?;
                (Head::Variant(index), simplest_of_each(&variants[index].fields)?)
            }
            _ => {
                let &(index, pick) = self.producers(ty).first()?;
                (Head::Call(index, pick), simplest_of_each(&self[index].parameter_types())?)
            }
        };
        Some(Term { ty, head, parts })
    }
}
