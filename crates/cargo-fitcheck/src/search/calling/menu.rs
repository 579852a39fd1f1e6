//! The operations that a program really has, with their real types, and what each can make.

use std::collections::HashMap;
use std::ops::Index;

use fitcheck_source::api::{Access, Api, Form, Operation, Space};

use super::types::Types;
use super::{Head, Pick, Shape, Term, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EntryIndex(pub usize);

#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub ty: TypeId,
    pub is_makeable: bool,
    pub has_debug: bool,
    pub has_eq: bool,
}

pub struct Entry<'a> {
    pub operation: &'a Operation,
    pub parameters: Vec<Kind>,
    /// The whole result first.
    pub picks: Vec<(Pick, Kind)>,
    /// How deeply calls must nest to call it. `None` if an argument cannot be made.
    pub depth: Option<usize>,
}

pub struct Menu<'a> {
    pub api: &'a Api,
    pub types: Types,
    pub entries: Vec<Entry<'a>>,
    /// The ways to a value of each of the crate's types, the shallowest first.
    producers: HashMap<TypeId, Vec<(EntryIndex, Pick)>>,
    /// The entries that take each of the crate's types, with the parameter.
    consumers: HashMap<TypeId, Vec<(EntryIndex, usize)>>,
    depths: HashMap<TypeId, usize>,
}

impl<'a> Index<EntryIndex> for Menu<'a> {
    type Output = Entry<'a>;

    fn index(&self, index: EntryIndex) -> &Entry<'a> {
        &self.entries[index.0]
    }
}

impl Entry<'_> {
    pub fn kind(&self, pick: Pick) -> Option<Kind> {
        self.picks.iter().find(|&&(other, _)| other == pick).map(|&(_, kind)| kind)
    }

    pub fn result(&self) -> Kind {
        self.picks[0].1
    }
}

impl<'a> Menu<'a> {
    /// `listing` is the caller's, in which each operation has its index in the API as its id.
    pub fn read(api: &'a Api, crate_name: &str, listing: &str) -> Self {
        let mut types = Types::new(crate_name);
        let entry = |line: &str| {
            let mut fields = line.split('\t');
            let operation = api.operations.get(fields.next()?.parse::<usize>().ok()?)?;
            let mut kinds: Vec<Kind> = fields
                .map(|field| {
                    let [is_makeable, has_debug, has_eq] = [0, 1, 2].map(|at| field.as_bytes()[at] == b'1');
                    Kind { ty: types.read(&field[3..]), is_makeable, has_debug, has_eq }
                })
                .collect();
            let parameters = kinds.split_off(3);
            let changed = parameters.iter().enumerate().filter(|(_, kind)| types[kind.ty].name == "&mut");
            let changed =
                changed.map(|(index, &kind)| (Pick::Argument(index), Kind { ty: types.pointee(kind.ty), ..kind }));
            let results = [Pick::Whole, Pick::First, Pick::Second].into_iter().zip(kinds);
            let picks = results
                .filter(|(_, kind)| types[kind.ty].name != "Absent" || types.is_own(kind.ty))
                .chain(changed)
                .collect();
            Some(Entry { operation, parameters, picks, depth: None })
        };
        let entries = listing.lines().filter_map(entry).collect();
        let (producers, consumers, depths) = Default::default();
        let mut menu = Self { api, types, entries, producers, consumers, depths };
        while menu.open_more() {}
        menu
    }

    /// Finds the entries that have become callable, and says whether there were any.
    fn open_more(&mut self) -> bool {
        let depth = |entry: &Entry| {
            let mut depths = entry.parameters.iter().map(|kind| self.depth(kind.ty).filter(|_| kind.is_makeable));
            depths.try_fold(1, |most, depth| Some(most.max(depth? + 1)))
        };
        let closed = self.each().filter(|(_, entry)| entry.depth.is_none());
        let opened: Vec<_> = closed.filter_map(|(index, entry)| Some((index, depth(entry)?))).collect();
        for &(index, depth) in &opened {
            self.entries[index.0].depth = Some(depth);
            let Entry { operation, parameters, picks, .. } = &self.entries[index.0];
            for &(pick, Kind { ty, .. }) in picks {
                // A private function may break the rules of a public type.
                if let Shape::Own(path) = &self.types[ty].shape
                    && (operation.access == Access::Public
                        || self.api.names.access(path, Space::Types) < Some(Access::Public))
                    && operation.name != "clone"
                {
                    self.producers.entry(ty).or_default().push((index, pick));
                    self.depths.entry(ty).or_insert(depth);
                }
            }
            for (at, kind) in parameters.iter().enumerate().filter(|_| !matches!(operation.form, Form::Build { .. })) {
                let ty = self.types.pointee(kind.ty);
                self.consumers.entry(ty).or_default().extend(self.types.is_own(ty).then_some((index, at)));
            }
        }
        !opened.is_empty()
    }

    /// How deeply calls must nest to make a value. `None` if none can be made.
    pub fn depth(&self, ty: TypeId) -> Option<usize> {
        match &self.types[ty].shape {
            Shape::Own(_) => self.depths.get(&ty).copied(),
            Shape::Foreign => None,
            &Shape::Pointer(inner, _) | &Shape::List { element: inner, length: Some(_), .. } => self.depth(inner),
            Shape::Variants(variants) => variants.iter().filter_map(|(_, fields)| self.deepest(fields)).min(),
            _ => Some(0),
        }
    }

    pub fn deepest(&self, types: &[TypeId]) -> Option<usize> {
        types.iter().try_fold(0, |most, &ty| Some(most.max(self.depth(ty)?)))
    }

    pub fn each(&self) -> impl Iterator<Item = (EntryIndex, &Entry<'a>)> {
        self.entries.iter().enumerate().map(|(index, entry)| (EntryIndex(index), entry))
    }

    pub fn producers(&self, ty: TypeId) -> &[(EntryIndex, Pick)] {
        self.producers.get(&ty).map_or(&[], Vec::as_slice)
    }

    pub fn consumers(&self, ty: TypeId) -> &[(EntryIndex, usize)] {
        self.consumers.get(&ty).map_or(&[], Vec::as_slice)
    }

    pub fn call(&self, entry: EntryIndex, pick: Pick, arguments: Vec<Term>) -> Term {
        let ty = self[entry].kind(pick).unwrap_or(self[entry].result()).ty;
        Term { ty, head: Head::Call(entry, pick), parts: arguments }
    }

    /// What is known of the value of a call.
    pub fn kind(&self, term: &Term) -> Option<Kind> {
        term.call().and_then(|(entry, pick)| self[entry].kind(pick))
    }

    /// The operations that a term calls, the outermost first.
    pub fn operations(&self, term: &Term) -> impl Iterator<Item = &'a Operation> {
        term.nodes().into_iter().filter_map(Term::call).map(|(entry, _)| self[entry].operation)
    }

    /// The first parameter's type that keeps an entry from being called.
    pub fn unmakeable(&self, entry: &Entry) -> Option<&str> {
        let kind = entry.parameters.iter().find(|kind| !kind.is_makeable || self.depth(kind.ty).is_none())?;
        let ty = &self.types[self.types.pointee(kind.ty)];
        Some(
            ty.arguments
                .first()
                .filter(|_| !ty.name.starts_with(char::is_alphabetic))
                .map_or(&ty.name, |&inner| &self.types[inner].name),
        )
    }

    /// The plainest value of a type.
    pub fn simplest(&self, ty: TypeId) -> Option<Term> {
        let ty = self.types.pointee(ty);
        let all = |types: &[TypeId]| types.iter().map(|&ty| self.simplest(ty)).collect::<Option<Vec<_>>>();
        let (head, parts) = match &self.types[ty].shape {
            &Shape::Integer { min, .. } => (Head::Integer(min.max(0)), Vec::new()),
            Shape::Float => (Head::Float(0.0), Vec::new()),
            Shape::Char => (Head::Char('a'), Vec::new()),
            Shape::Text(_) => (Head::Text(String::new()), Vec::new()),
            &Shape::List { element, length, .. } => (Head::List, all(&vec![element; length.unwrap_or(0)])?),
            Shape::Variants(variants) => {
                let index = variants.iter().position(|(_, fields)| self.deepest(fields) == self.depth(ty))?;
                (Head::Variant(index), all(&variants[index].1)?)
            }
            _ => {
                let &(entry, pick) = self.producers(ty).first()?;
                (Head::Call(entry, pick), all(&self[entry].parameters.iter().map(|it| it.ty).collect::<Vec<_>>())?)
            }
        };
        Some(Term { ty, head, parts })
    }
}
