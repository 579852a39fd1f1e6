//! The inputs that the call program evaluates, and their encoding as requests.

use super::{CallableIndex, TypeId, wire};

/// An expression: a literal, a list, an enum variant of a std type, or a call of one of the crate's operations.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// The type of the value. An argument is stored without pointers: the term for a `&u8` parameter has the type `u8`.
    /// Only the outermost call of a term can have a pointer type.
    pub ty: TypeId,
    pub head: Head,
    /// The items of a list, the fields of a variant, or the arguments of a call.
    pub parts: Vec<Term>,
}

/// The outermost node of a term.
#[derive(Clone, Debug, PartialEq)]
pub enum Head {
    Integer(i128),
    Float(f64),
    Char(char),
    Text(String),
    List,
    /// An index into the type's [`super::Shape::Variants`].
    Variant(usize),
    Call(CallableIndex, Pick),
}

/// The part of a call's outcome that is the value of the term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Pick {
    /// The result itself.
    Whole,
    /// The value inside a returned `Ok` or `Some`, or the items of a returned iterator.
    Inner,
    /// The value inside a returned `Err`.
    Error,
    /// The `Display` text of the value inside a returned `Err`. The call has no value if that type has no such text.
    ErrorText,
    /// The first `&mut Vec<u8>` at any depth in the arguments, once the call's receiver is dropped.
    BorrowedBuffer,
    /// The `&mut` argument at this position, as the call left it.
    Argument(usize),
}

/// The number under which a law is registered in the call program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LawId(pub usize);

/// The arguments for one check of a law.
#[derive(Clone, Debug, PartialEq)]
pub struct LawCase {
    pub law: LawId,
    pub arguments: Vec<Term>,
}

/// Something that the call program can run: a call of an operation, or a check of a law.
pub trait CallInput: Clone {
    /// The message that asks the call program to run this input.
    fn request(&self) -> Vec<u8>;

    /// Roughly the length of the input as source code.
    fn size(&self) -> usize;

    fn arguments_mut(&mut self) -> &mut [Term];
}

impl CallInput for Term {
    /// Panics unless the term is a call.
    fn request(&self) -> Vec<u8> {
        let (callable, pick) = self.call().expect("only a call can be requested");
        request(callable.0, pick, &self.parts)
    }

    fn size(&self) -> usize {
        let own = match &self.head {
            Head::Integer(number) => number.unsigned_abs().checked_ilog10().map_or(0, |digits| digits as usize + 1),
            Head::Float(number) => number.to_string().len().min(20),
            Head::Text(text) => text.len(),
            Head::Variant(index) => *index,
            Head::Call(..) => SIZE_OF_CALL,
            Head::Char(_) | Head::List => 0,
        };
        1 + own + size_of_all(&self.parts)
    }

    fn arguments_mut(&mut self) -> &mut [Term] {
        &mut self.parts
    }
}

impl CallInput for LawCase {
    fn request(&self) -> Vec<u8> {
        request(wire::FIRST_LAW + self.law.0, Pick::Whole, &self.arguments)
    }

    fn size(&self) -> usize {
        1 + SIZE_OF_CALL + size_of_all(&self.arguments)
    }

    fn arguments_mut(&mut self) -> &mut [Term] {
        &mut self.arguments
    }
}

/// What a call adds to a term's size: a guess at the length of a function's name.
const SIZE_OF_CALL: usize = 8;

impl Term {
    pub fn leaf(ty: TypeId, head: Head) -> Self {
        Self { ty, head, parts: Vec::new() }
    }

    /// The operation and the pick, if the term is a call.
    pub fn call(&self) -> Option<(CallableIndex, Pick)> {
        if let Head::Call(callable, pick) = self.head { Some((callable, pick)) } else { None }
    }

    /// The term and all the terms inside it. Each comes before its own parts.
    pub fn nodes(&self) -> Vec<&Self> {
        nodes_of(std::slice::from_ref(self))
    }

    fn node_count(&self) -> usize {
        1 + self.parts.iter().map(Self::node_count).sum::<usize>()
    }

    fn encode(&self, bytes: &mut Vec<u8>) {
        push_number(bytes, if self.call().is_some() { wire::CALL } else { wire::LITERAL });
        match self.head {
            Head::Integer(value) => bytes.extend(value.to_le_bytes()),
            Head::Float(value) => bytes.extend(i128::from(value.to_bits()).to_le_bytes()),
            Head::Char(value) => bytes.extend(u128::from(value).to_le_bytes()),
            Head::Text(ref text) => {
                push_number(bytes, text.len());
                bytes.extend(text.bytes());
            }
            Head::List => push_number(bytes, self.parts.len()),
            Head::Variant(index) => push_number(bytes, index),
            Head::Call(callable, pick) => push_call(bytes, callable.0, pick),
        }
        for part in &self.parts {
            part.encode(bytes);
        }
    }
}

/// The terms and all the terms inside them. Each comes before its own parts.
pub fn nodes_of(terms: &[Term]) -> Vec<&Term> {
    let mut nodes = Vec::new();
    let mut pending: Vec<&Term> = terms.iter().rev().collect();
    while let Some(node) = pending.pop() {
        nodes.push(node);
        pending.extend(node.parts.iter().rev());
    }
    nodes
}

/// The node at this position in the list that [`nodes_of`] gives.
pub(super) fn node_mut(terms: &mut [Term], mut position: usize) -> &mut Term {
    for term in terms {
        if position == 0 {
            return term;
        }
        let count = term.node_count();
        if position < count {
            return node_mut(&mut term.parts, position - 1);
        }
        position -= count;
    }
    panic!("the position is past the last node")
}

pub(super) fn size_of_all(terms: &[Term]) -> usize {
    terms.iter().map(Term::size).sum()
}

/// The message that calls the operation at this position in the call program's list.
pub(super) fn request(position: usize, pick: Pick, arguments: &[Term]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(256);
    push_call(&mut bytes, position, pick);
    for argument in arguments {
        argument.encode(&mut bytes);
    }
    bytes
}

fn push_call(bytes: &mut Vec<u8>, position: usize, pick: Pick) {
    push_number(bytes, position);
    let pick = match pick {
        Pick::Whole => wire::WHOLE,
        Pick::Inner => wire::INNER_VALUE,
        Pick::Error => wire::INNER_ERROR,
        Pick::ErrorText => wire::ERROR_TEXT,
        Pick::BorrowedBuffer => wire::BORROWED_BUFFER,
        Pick::Argument(index) => wire::FIRST_ARGUMENT + index,
    };
    push_number(bytes, pick);
}

fn push_number(bytes: &mut Vec<u8>, number: usize) {
    bytes.extend((number as u32).to_le_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_node_is_found_at_its_position() {
        let number = |number| Term::leaf(TypeId(0), Head::Integer(number));
        let list = |parts| Term { ty: TypeId(1), head: Head::List, parts };
        let terms = [list(vec![number(1), list(vec![number(2)])]), number(3), list(vec![number(4)])];
        let nodes = nodes_of(&terms);
        assert_eq!(nodes.len(), 7);
        for (position, node) in nodes.into_iter().enumerate() {
            assert_eq!(node_mut(&mut terms.clone(), position), node);
        }
    }
}
