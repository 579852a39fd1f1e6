//! An expression that the caller can evaluate.

use super::{EntryIndex, TypeId, wire};

#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// Never a pointer, but at the root.
    pub ty: TypeId,
    pub head: Head,
    pub parts: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Head {
    Integer(i128),
    Float(f64),
    Char(char),
    Text(String),
    List,
    Variant(usize),
    Call(EntryIndex, Pick),
}

/// What a call stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Pick {
    Whole,
    /// What is in its `Ok` or its `Some`, or the items of its iterator.
    First,
    /// What is in its `Err`.
    Second,
    /// This `&mut` argument, afterwards.
    Argument(usize),
}

impl Term {
    pub fn leaf(ty: TypeId, head: Head) -> Self {
        Self { ty, head, parts: Vec::new() }
    }

    /// A check of the law with this id. Only its parts may be varied or spelled.
    pub fn law(id: usize, arguments: Vec<Self>) -> Self {
        Self {
            ty: TypeId(usize::MAX),
            head: Head::Call(EntryIndex(wire::FIRST_LAW + id), Pick::Whole),
            parts: arguments,
        }
    }

    pub fn call(&self) -> Option<(EntryIndex, Pick)> {
        if let Head::Call(entry, pick) = self.head { Some((entry, pick)) } else { None }
    }

    /// Itself and all that is in it, each before its own parts.
    pub fn nodes(&self) -> Vec<&Self> {
        let (mut nodes, mut pending) = (Vec::new(), vec![self]);
        while let Some(node) = pending.pop() {
            nodes.push(node);
            pending.extend(node.parts.iter().rev());
        }
        nodes
    }

    fn count(&self) -> usize {
        1 + self.parts.iter().map(Self::count).sum::<usize>()
    }

    /// By its place among the [`Self::nodes`].
    pub fn node_mut(&mut self, mut index: usize) -> &mut Self {
        if index == 0 {
            return self;
        }
        index -= 1;
        let holds_it = |part: &Self| index.checked_sub(part.count()).map(|rest| index = rest).is_none();
        let at = self.parts.iter().position(holds_it).unwrap_or_default();
        self.parts[at].node_mut(index)
    }

    /// About the length of its text.
    pub fn size(&self) -> usize {
        let own = match &self.head {
            Head::Integer(number) => number.unsigned_abs().checked_ilog10().map_or(0, |digits| digits as usize + 1),
            Head::Float(number) => number.to_string().len().min(20),
            Head::Text(text) => text.len(),
            Head::Variant(index) => *index,
            Head::Call(..) => 8,
            Head::Char(_) | Head::List => 0,
        };
        1 + own + self.parts.iter().map(Self::size).sum::<usize>()
    }

    /// It must be a call.
    pub fn request(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(256);
        self.write(&mut bytes);
        bytes.split_off(4)
    }

    /// For the operation at this place in the caller's list, which takes no arguments.
    pub fn request_for(place: usize) -> Vec<u8> {
        Self::leaf(TypeId(0), Head::Call(EntryIndex(place), Pick::Whole)).request()
    }

    fn write(&self, bytes: &mut Vec<u8>) {
        let mut number = |number: usize| bytes.extend((number as u32).to_le_bytes());
        number(if self.call().is_some() { wire::CALL } else { wire::LITERAL });
        match self.head {
            Head::Integer(value) => bytes.extend(value.to_le_bytes()),
            Head::Float(value) => bytes.extend(i128::from(value.to_bits()).to_le_bytes()),
            Head::Char(value) => bytes.extend(u128::from(value).to_le_bytes()),
            Head::Text(ref text) => {
                number(text.len());
                bytes.extend(text.bytes());
            }
            Head::List => number(self.parts.len()),
            Head::Variant(index) => number(index),
            Head::Call(entry, pick) => {
                number(entry.0);
                number(match pick {
                    Pick::Whole => wire::WHOLE,
                    Pick::First => wire::FIRST_PART,
                    Pick::Second => wire::SECOND_PART,
                    Pick::Argument(index) => wire::FIRST_ARGUMENT + index,
                });
            }
        }
        self.parts.iter().for_each(|part| part.write(bytes));
    }
}
